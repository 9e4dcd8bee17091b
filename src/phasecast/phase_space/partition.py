"""Dividing a recording into segments, and those into regimes that may recur."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices, bridged, centre_and_spread, run_lengths, spread_evenly
from phasecast.numerics import kernel
from phasecast.phase_space.affinity import RandomFeatures, affinities, recurrences, scales_of
from phasecast.phase_space.periods import cycle_length

MIN_SAMPLES = 60
_BLOCKS, _MOST_BLOCKS = 250, 1200
_BLOCK = 6, 24  # samples: the fewest, and the most until there are too many blocks
_OVERLAP = 20  # samples within which blocks are alike merely by being near
_CYCLE_A_UNIT = 200  # a slower signal is read in longer steps
_MEMORY, _FEWEST_MEMORY_BLOCKS = 64, 2  # samples over which a block's evidence is taken to depend on its neighbours'
_POOLED_SHARE = 0.45  # of the separation, as an exponent
# The separation that every border needs, and what the borders together need beyond that: a lone one, and several.
# A stationary signal has rare episodes, which make two borders that just pass.
_SEPARATE, _LONE_EXCESS, _JOINT_EXCESS = 5.3, 1.2, 10.0
_FAINT, _FAINT_SHARE = 4.0, 0.2  # among many clear borders, so many may be only this clear
_DROPPED_SHARE = 0.25  # of a partition's edges: with more unclear ones, the rest have been picked from noise
_SAME_REGIME = 0.45  # the share of their recurrences that two segments of one regime may lack between them
_ABRUPT = 0.5  # the share of the contrast between two segments that shows right at their border
_LONGEST_BRIDGE = 8  # longer gaps are cut out
_REFINED = 4000  # samples around a border that are read to place it


class Partition(NamedTuple):
    """Where each segment but the first begins, how clear each of these borders is, and each segment's regime."""

    change_points: Indices
    separations: Array
    regimes: Indices

    def labels(self, length: int) -> Indices:
        """The regime of each sample."""
        return np.repeat(self.regimes, np.diff(np.r_[0, self.change_points, length]))


def partition(samples: Array, seed: int, most_regimes: int | None = None) -> Partition:
    """The segments of a recording (samples, channels), which may have gaps."""
    missing = np.isnan(samples).all(axis=1)
    kept = np.flatnonzero(run_lengths(missing) + run_lengths(missing[::-1])[::-1] <= _LONGEST_BRIDGE + 1)
    values = bridged(samples[kept]) if len(kept) >= MIN_SAMPLES else np.zeros((1, 1))
    centre, spread = centre_and_spread(values)
    unchanged = Partition(np.zeros(0, np.int64), np.zeros(0), np.zeros(1, np.int64))
    if not spread.any() or most_regimes == 1:
        return unchanged
    values = (values - centre)[:, spread > 0] / spread[spread > 0]
    block = max(int(np.clip(-(-len(values) // _BLOCKS), *_BLOCK)), -(-len(values) // _MOST_BLOCKS))
    cycle = cycle_length(values[: _MOST_BLOCKS * _BLOCK[1]]) or 0.0
    unit = max(min(int(cycle / _CYCLE_A_UNIT), block), 1)
    scales = scales_of(values, unit)
    features, links, band = (
        RandomFeatures.drawn(scales, seed),
        recurrences(scales, block, seed),
        _OVERLAP * unit // block + 2,
    )
    means, whitening = features.of_blocks(block)
    blocks = _Blocks(affinities(links, means, band), links, band, max(_MEMORY * unit // block, _FEWEST_MEMORY_BLOCKS))
    edges, separations = blocks.best_edges()
    centres = np.array([means[first:stop].mean(axis=0) for first, stop in pairwise(edges)])
    regimes = blocks.regimes(edges, centres, most_regimes)
    if len(regimes) > regimes.max() + 1 and blocks.abruptness(edges) < _ABRUPT:
        return unchanged  # a signal that glides to and fro, as in beats, does not switch
    borders = np.flatnonzero(np.diff(regimes))
    contrasts = -np.diff(centres, axis=0)
    points = [
        _refined(features, whitening @ contrasts[border], block * edges[border : border + 3], block)
        for border in borders
    ]
    return Partition(kept[np.array(points, np.int64)], separations[borders], regimes[np.r_[0, borders + 1]])


def _refined(features: RandomFeatures, direction: Array, edges: Indices, block: int) -> int:
    """The sample near the middle one of three `edges` at which the features turn from one segment's to the next's."""
    first, border, stop = edges
    sides = [features.at(spread_evenly(np.arange(*side), _REFINED // 8)) @ direction for side in pairwise(edges)]
    reach = min(2 * block, (border - first) // 3, (stop - border) // 3)
    times = spread_evenly(np.arange(border - reach, border + reach), _REFINED)
    leaning = features.at(times) @ direction - (sides[0].mean() + sides[1].mean()) / 2
    return int(times[leaning.cumsum().argmax()]) + 1


@dataclass(frozen=True, eq=False)
class _Blocks:
    """A recording's blocks. Those within `band` are not compared, and evidence is correlated over `memory` blocks."""

    affinity: Array
    links: Array
    band: int
    memory: int

    def best_edges(self) -> tuple[Indices, Array]:
        """The finest of the best partitions whose borders are all clear, and their separations."""
        count, shortest = len(self.affinity), 2 * self.band + 2

        @cache
        def separation(first: int, border: int, stop: int) -> float:
            return self.separation(np.arange(first, border), np.arange(border, stop))

        def cleared(edges: list[int]) -> tuple[list[int], Array]:
            """The edges without the unclear borders, of which the least clear goes first."""
            while True:
                found = np.array([separation(*triple) for triple in zip(edges, edges[1:], edges[2:], strict=False)])
                if not len(found) or (found.min() > _FAINT and np.mean(found < _SEPARATE) <= _FAINT_SHARE):
                    return edges, found
                del edges[found.argmin() + 1]

        finest = [0, count], np.zeros(0)
        for best in best_partitions(self.affinity, max(count // (shortest + 2), 1), shortest)[1:]:
            edges, found = cleared(best.tolist())
            is_evident = (found - _SEPARATE).sum() > (_LONE_EXCESS if len(found) == 1 else _JOINT_EXCESS)
            if is_evident and len(edges) > len(finest[0]) and len(best) - len(edges) <= _DROPPED_SHARE * len(best):
                finest = edges, found
        return np.array(finest[0]), finest[1]

    def _by_side(self, matrix: Array, left: Indices, right: Indices) -> tuple[Array, Array, Array]:
        """A matrix on two sets of blocks, which of its pairs count, and for each block a 1 in the column of its set."""
        both = np.r_[left, right]
        is_far = 1.0 * (np.abs(both[:, None] - both) > self.band)
        return matrix[both][:, both] * is_far, is_far, np.repeat(np.eye(2), [len(left), len(right)], axis=0)

    def _preferences(self, left: Indices, right: Indices) -> list[Array]:
        """For the blocks of each set, how much more they are like the left one than like the right."""
        affinity, is_far, sides = self._by_side(self.affinity, left, right)
        return np.split(affinity @ sides / np.maximum(is_far @ sides, 1) @ [1, -1], [len(left)])

    def abruptness(self, edges: Indices) -> float:
        shares = []
        for first, border, stop in zip(edges, edges[1:], edges[2:], strict=False):
            left, right = self._preferences(np.arange(first, border), np.arange(border, stop))
            near = max(min(len(left), len(right)) // 5, 1)
            shares.append((left[-near:].mean() - right[:near].mean()) / (left.mean() - right.mean()))
        return float(np.mean(shares))

    def separation(self, left: Indices, right: Indices) -> float:
        """By how many standard errors two sets of blocks are more like themselves than like each other.

        One estimate of the error is from each block's preference for a side, and one is pooled from all pairs.
        """
        affinity, is_far, sides = self._by_side(self.affinity, left, right)
        sums, counts = affinity @ sides, is_far @ sides
        preferences = self._preferences(left, right)
        width, sizes = max(len(sides) // 25, self.memory), sides.sum(axis=0)
        variances = np.array([_long_run_variance(each, width) for each in preferences])
        error = np.sqrt((np.maximum(variances, variances @ sizes / sizes.sum()) / sizes).sum() + 1e-12)
        contrast = max(preferences[0].mean() - preferences[1].mean(), 0.0)

        residuals = affinity - sides @ (sides.T @ sums / np.maximum(sides.T @ counts, 1)) @ sides.T * is_far
        energy, inflation = np.vdot(residuals, residuals) + 1e-9, 1.0
        for lag in range(1, min(len(sides) // 6, 25)):
            if (correlation := np.vdot(residuals[lag:], residuals[:-lag]) / energy) < 0.02:
                break
            inflation += 2 * correlation
        pooled_error = 2 * inflation * np.sqrt(energy / is_far.sum()) * (1 / sizes).sum()
        return float(contrast / error ** (1 - _POOLED_SHARE) / pooled_error**_POOLED_SHARE)

    def regimes(self, edges: Indices, centres: Array, most: int | None) -> Indices:
        """Joins the segments that recur in each other, and then, down to `most` regimes, those with like features."""
        count = len(edges) - 1
        is_far = 1.0 * (np.abs(np.subtract.outer(*[np.arange(len(self.links))] * 2)) > self.band)
        members = np.repeat(np.eye(count), np.diff(edges), axis=0)
        rates = members.T @ (self.links * is_far) @ members / np.maximum(members.T @ is_far @ members, 1)
        lacking = 1 - rates / (np.add.outer(*[rates.diagonal()] * 2) / 2 + 1e-12)
        regimes, distances = np.arange(count), scipy.spatial.distance.cdist(centres, centres)
        while len(names := np.unique(regimes)) > 1:
            groups = 1.0 * (regimes[:, None] == names)
            groups /= groups.sum(axis=0)
            # Two segments with a clear border between them are not one regime.
            borders, same = groups[1:].T @ groups[:-1], np.diag(np.full(len(names), np.inf))
            apart = np.where(borders + borders.T > 0, np.inf, groups.T @ lacking @ groups + same)
            if apart.min() > _SAME_REGIME:
                if most is None or len(names) <= most:
                    break
                apart = groups.T @ distances @ groups + same
            first, second = sorted(divmod(int(apart.argmin()), len(names)))
            regimes[regimes == names[second]] = names[first]
        return np.unique(regimes, return_inverse=True)[1]


def _long_run_variance(values: Array, width: int) -> float:
    """The variance of a sum of correlated values, for each value, from the sums of `width` in a row."""
    width = max(min(width, len(values) // 3), 1)
    sums = np.convolve(values - values.mean(), np.ones(width))
    return float(sums @ sums) / width / max(len(values) - width, 1)


def best_partitions(affinity: Array, most: int, shortest: int) -> list[Indices]:
    """For 1 to `most` segments, the edges that maximise the sum over segments of their affinity over their length."""
    sums, places = np.pad(affinity.cumsum(axis=0).cumsum(axis=1), (1, 0)), np.arange(len(affinity) + 1)
    gains = (np.add.outer(*[sums.diagonal()] * 2) - 2 * sums) / np.maximum(np.abs(places[:, None] - places), 1)
    starts = np.zeros((most, len(places)), np.int64)
    _last_starts(gains, shortest, starts)
    found = []
    for count in range(most):
        edges = [len(affinity)]
        for row in starts[count::-1]:
            edges.append(int(row[edges[-1]]))
        found.append(np.array(edges[::-1]))
    return found


@kernel
def _last_starts(gains: Array, shortest: int, starts: Indices) -> None:
    """starts[k, j] becomes the start of the last segment in the best partition of the first j blocks into k + 1."""
    best = gains[0].copy()
    for stop in range(min(shortest, len(best))):
        best[stop] = -np.inf
    for count in range(1, len(starts)):
        for stop in range(len(best) - 1, -1, -1):
            top = -np.inf
            for start in range(count * shortest, stop - shortest + 1):
                if best[start] + gains[stop, start] > top:
                    top, starts[count, stop] = best[start] + gains[stop, start], start
            best[stop] = top
