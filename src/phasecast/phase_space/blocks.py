"""The best partitions of a recording's blocks, and the tests that say which of their borders are real."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices
from phasecast.numerics import kernel
from phasecast.phase_space.affinity import far_pairs

# The separation that every border needs, and what the borders together need beyond that: a lone one, and several.
# A stationary signal has rare episodes, which make two borders that just pass.
_SEPARATE, _LONE_EXCESS, _JOINT_EXCESS = 5.0, 1.3, 10.0
_FAINT, _FAINT_SHARE = 4.0, 0.2  # among many clear borders, so many may be only this clear
_DROPPED_SHARE = 0.25  # of a partition's edges: with more unclear ones, the rest have been picked from noise
_BIAS = 4  # times the first-order bias of an autocorrelation, since the borders were chosen to lower it
_LEVEL_EXCESS = 0.7  # for each border in levels and spreads, which have few ways to differ by chance
_LEVEL_SEGMENTS = 12  # the most of those: a briefer stay at one level is an episode
_MOST_LAGS, _LEAST_CORRELATION = 25, 0.02  # of the residual affinities, which inflate the pooled error
_SAME_REGIME = 0.45  # the share of their recurrences that two segments of one regime may lack between them


@dataclass(frozen=True, eq=False)
class Blocks:
    """A recording's blocks. Those within `band` are not compared, and evidence is correlated over `memory` blocks."""

    affinity: Array
    links: Array
    features: Array
    band: int
    memory: int
    _pooled_share: ClassVar[float] = 0.7  # of the pooled error in a separation, as an exponent

    def best_edges(self) -> tuple[Indices, Array]:
        """The finest of the best partitions whose borders are all clear, and their separations."""
        count, shortest, separation = len(self.affinity), self._shortest(), cache(self.separation)

        def cleared(edges: list[int]) -> tuple[list[int], Array] | None:
            """The edges without the unclear borders, of which the least clear goes first; None if many are."""
            for _ in range(int(_DROPPED_SHARE * len(edges)) + 1):
                found = np.array([separation(*triple) for triple in zip(edges, edges[1:], edges[2:], strict=False)])
                if found.min() > _FAINT and np.mean(found < _SEPARATE) <= _FAINT_SHARE:
                    return edges, found
                del edges[found.argmin() + 1]
            return None

        partitions = best_partitions(self.affinity, max(count // (shortest + 2), 1), shortest)
        finest, borders = ([0, count], np.zeros(0)), 1
        while borders < len(partitions):
            result = cleared(partitions[borders].tolist())
            if result and len(result[0]) > len(finest[0]) and self._are_evident(result[1]):
                finest = result
            borders += 1 if result else max(int(_DROPPED_SHARE * borders), 1)  # a later one can drop those skipped
        return np.array(finest[0]), finest[1]

    def _are_evident(self, separations: Array) -> bool:
        return bool((separations - _SEPARATE).sum() > self._needed_excess(len(separations)))

    def _shortest(self) -> int:
        return 2 * self.band + 2

    def _needed_excess(self, borders: int) -> float:
        return _LONE_EXCESS if borders == 1 else _JOINT_EXCESS

    def _least_variance(self, sides: list[Array]) -> float:
        return 0.0

    def _contrasts(self, first: int, border: int, stop: int) -> tuple[list[Array], float]:
        """For each block of two segments, how much more it is like the first than the second; and the pooled error."""
        preferences = np.empty(stop - first)
        error = _compare(self.affinity[first:stop, first:stop].copy(), border - first, self.band, preferences)
        return [preferences[: border - first], preferences[border - first :]], error

    def abruptness(self, edges: Indices) -> float:
        """The mean share of the contrast between two segments that shows right at their border."""
        shares = []
        for first, border, stop in zip(edges, edges[1:], edges[2:], strict=False):
            left, right = self._contrasts(first, border, stop)[0]
            near = max(min(len(left), len(right)) // 5, 1)
            shares.append((left[-near:].mean() - right[:near].mean()) / (left.mean() - right.mean()))
        return float(np.mean(shares))

    def sharpness(self, edges: Indices) -> Array:
        """For each border, the contrast between the half segments beside it, over that within the two segments.

        It is about 1 in a steady drift, where any other place would serve as well for a border.
        """
        halves = np.split(np.arange(edges[-1]), np.sort(np.r_[edges[1:-1], (edges[1:] + edges[:-1]) // 2]))
        members = np.repeat(np.eye(len(halves)), [len(half) for half in halves], axis=0)
        centres = members.T @ self.features / members.sum(axis=0)[:, None]
        contrasts = (np.diff(centres, axis=0) ** 2).sum(axis=1)
        return contrasts[1::2] / ((contrasts[:-1:2] + contrasts[2::2]) / 2 + 1e-12)

    def separation(self, first: int, border: int, stop: int) -> float:
        """By how many standard errors two adjacent segments are more like themselves than like each other.

        One estimate of the error is from each block's preference for a side, and one is pooled from all pairs.
        """
        (left, right), pooled_error = self._contrasts(first, border, stop)
        width = max((stop - first) // 25, self.memory)
        variances = _long_run_variance(left, width), _long_run_variance(right, width)
        least = (variances[0] * len(left) + variances[1] * len(right)) / (stop - first)
        least = max(least, self._least_variance([left, right]))
        error = np.sqrt(max(variances[0], least) / len(left) + max(variances[1], least) / len(right) + 1e-12)
        contrast = max(left.sum() / len(left) - right.sum() / len(right), 0.0)
        return float(contrast / error ** (1 - self._pooled_share) / pooled_error**self._pooled_share)

    def regimes(self, edges: Indices, centres: Array, most: int | None) -> Indices:
        """Joins the segments that recur in each other, and then, down to `most` regimes, those with like features."""
        count = len(edges) - 1
        is_far = far_pairs(len(self.links), self.band)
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


class LevelBlocks(Blocks):
    """Blocks whose features are only levels and spreads. These have a longer memory, and few ways to differ."""

    _pooled_share = 0.45

    def _shortest(self) -> int:
        return max(super()._shortest(), len(self.affinity) // _LEVEL_SEGMENTS)

    def _needed_excess(self, borders: int) -> float:
        return _LEVEL_EXCESS * borders

    def _least_variance(self, sides: list[Array]) -> float:
        return _autoregressive_variance(sides)


@kernel(reorder=True)
def _compare(affinity: Array, border: int, band: int, preferences: Array) -> float:
    """Fills `preferences`, turns `affinity` into residuals about its four means, and gives the error from those."""
    size, totals, pairs = len(affinity), np.zeros((2, 2)), np.zeros((2, 2))
    for row in range(size):
        preferences[row] = 0.0
        for side in range(2):
            first, stop = (border, size) if side else (0, border)
            count, total = stop - first - max(min(stop, row + band + 1) - max(first, row - band), 0), 0.0
            for value in affinity[row, first:stop]:
                total += value
            preferences[row] += (1 - 2 * side) * total / max(count, 1)
            totals[int(row >= border), side] += total
            pairs[int(row >= border), side] += count
    for row in range(size):
        own = int(row >= border)
        left, right = totals[own, 0] / max(pairs[own, 0], 1), totals[own, 1] / max(pairs[own, 1], 1)
        for column in range(size):
            affinity[row, column] -= (left if column < border else right) * (abs(row - column) > band)
    residuals, energy, inflation = affinity.reshape(-1), 1e-9, 1.0
    for lag in range(max(min(size // 6, _MOST_LAGS), 1)):
        later, product = residuals[lag * size :], 0.0
        for place in range(len(later)):
            product += later[place] * residuals[place]
        if not lag:
            energy += product
        elif product < _LEAST_CORRELATION * energy:
            break
        else:
            inflation += 2 * product / energy
    count = pairs[0, 0] + pairs[0, 1] + pairs[1, 0] + pairs[1, 1]
    return float(2 * inflation * np.sqrt(energy / count) * (1 / border + 1 / (size - border)))


def _long_run_variance(values: Array, width: int) -> float:
    """The variance of a sum of correlated values, for each value, from the sums of `width` in a row."""
    width = max(min(width, len(values) // 3), 1)
    sums = np.convolve(values - values.sum() / len(values), np.ones(width))
    return float(sums @ sums) / width / max(len(values) - width, 1)


def _autoregressive_variance(parts: list[Array]) -> float:
    """The same, were all parts one autoregression about their own means. A fit to few values understates its memory."""
    centred = [part - part.mean() for part in parts]
    count, energy = sum(map(len, parts)), sum(part @ part for part in centred) + 1e-12
    correlation = sum(part[1:] @ part[:-1] for part in centred) / energy
    correlation = min(correlation + _BIAS * (1 + 3 * max(correlation, 0)) / count, 0.98)
    return float(energy / count * (1 + correlation) / (1 - correlation))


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
