"""Dividing a recording into segments, and those into regimes that may recur."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, bridged, centre_and_spread, run_lengths, spread_evenly
from phasecast.phase_space.affinity import (
    FEATURES,
    RandomFeatures,
    affinities,
    block_features,
    marginals,
    recurrences,
    scales_of,
)
from phasecast.phase_space.blocks import Blocks, LevelBlocks
from phasecast.phase_space.one_law import obeys_one_law
from phasecast.phase_space.periods import cycle_length
from phasecast.phase_space.wandering import steps_and_jumps, wandering

MIN_SAMPLES = 60
_BLOCKS, _MOST_BLOCKS = 250, 1200
_BLOCK = 6, 24  # samples: the fewest, and the most until there are too many blocks
_PLAIN_BLOCK = 3  # the fewest for levels and spreads, which need no window
_FEWEST_BLOCKS = 30  # in which states can be compared
_OVERLAP = 20  # samples within which blocks are alike merely by being near
_CYCLE_A_UNIT = 200  # a slower signal is read in longer steps
_MEMORY, _FEWEST_MEMORY_BLOCKS = 64, 2  # samples over which a block's evidence is taken to depend on its neighbours'
_FEATURE_WEIGHT = 0.5  # against the recurrences
_ABRUPT = 0.5  # the least abruptness of regimes that recur
_STEPS, _DRIFTING = 4, 2.0  # a drift shows as at least so many borders, most of them less sharp than this
_SHARP = 4.0  # the sharpness of a switch within a drift
_OUTLIERS = 0.002  # the share on each side that is too brief for a segment, and must not set the scale
_LONGEST_BRIDGE = 8  # longer gaps are cut out
_NEARBY = 12  # blocks on each side that describe a switch within a drift
_DISTINCT, _SHRINKAGE = 2.0, 0.02  # the Mahalanobis distance between two sides, and a variance added in finding it
_REFINED = 4000  # samples around a border that are read to place it


class Partition(NamedTuple):
    """Where each segment but the first begins, how clear each of these borders is, and each segment's regime."""

    change_points: Indices = np.zeros(0, np.int64)
    separations: Array = np.zeros(0)
    regimes: Indices = np.zeros(1, np.int64)
    drifts: bool = False  # whether the signal also changes gradually

    def labels(self, length: int) -> Indices:
        """The regime of each sample."""
        return np.repeat(self.regimes, np.diff(np.r_[0, self.change_points, length]))


class _Reading(NamedTuple):
    """A recording as blocks of `block` samples, and the features from which `whitening` gives theirs."""

    blocks: Blocks
    block: int
    features: Callable[[Indices], Array]
    whitening: Array


class _Borders(NamedTuple):
    """The clear borders of a standardised signal, in the first reading that shows any."""

    values: Array
    cycle: float
    reading: _Reading
    edges: Indices
    separations: Array


def partition(samples: Array, seed: int, most_regimes: int | None = None) -> Partition:
    """The segments of a recording (samples, channels), which may have gaps."""
    return partitions(samples, seed)(most_regimes)


def partitions(samples: Array, seed: int) -> Callable[[int | None], Partition]:
    """The same for any limit on the number of regimes. The borders are found once, when they are first needed."""
    missing = np.isnan(samples).all(axis=1)
    kept = np.flatnonzero(run_lengths(missing) + run_lengths(missing[::-1])[::-1] <= _LONGEST_BRIDGE + 1)

    @cache
    def borders() -> tuple[_Borders | None, bool]:
        """And whether a channel wanders. It is then read by its steps."""
        found = _borders(bridged(samples[kept]), seed) if len(kept) >= MIN_SAMPLES else None
        if not found or not (wanders := wandering(found.values, found.reading.block * found.edges)).any():
            return found, False
        return _borders(np.where(wanders, steps_and_jumps(found.values), found.values), seed), True

    def limited(most_regimes: int | None) -> Partition:
        clear, wanders = (None, False) if most_regimes == 1 else borders()
        if not clear:
            return Partition(drifts=wanders)
        found = _described(clear.reading, clear.edges, clear.separations, most_regimes)
        if len(found.change_points) and obeys_one_law(clear.values, found.labels(len(kept)), clear.cycle):
            found = Partition()
        return found._replace(change_points=kept[found.change_points], drifts=found.drifts or wanders)

    return limited


def _borders(values: Array, seed: int) -> _Borders | None:
    low, high = np.quantile(values, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
    values = values.clip(1.5 * low - high / 2, 1.5 * high - low / 2)
    centre, spread = centre_and_spread(values)
    if not spread.any():
        return None
    values = (values - centre)[:, spread > 0] / spread[spread > 0]
    cycle = cycle_length(values[: _MOST_BLOCKS * _BLOCK[1]]) or 0.0
    for reading in _readings(values, cycle, seed):
        edges, separations = reading.blocks.best_edges()
        if len(separations):
            return _Borders(values, cycle, reading, edges, separations)
    return None


def _readings(values: Array, cycle: float, seed: int) -> Iterator[_Reading]:
    """By the states in phase space; and then by level and spread alone, whose changes show in fewer samples."""
    length = len(values)
    block = max(min(-(-length // _BLOCKS), _BLOCK[1]), -(-length // _MOST_BLOCKS))
    unit = max(min(int(cycle / _CYCLE_A_UNIT), block), 1)
    if length // (wide := max(block, _BLOCK[0])) >= _FEWEST_BLOCKS:
        scales, band = scales_of(values, unit), _OVERLAP * unit // wide + 2
        features, links = RandomFeatures.drawn(scales, seed).at, recurrences(scales, wide, seed)
        means, whitening = block_features(features, len(links), wide)
        affinity = affinities(links, band) + _FEATURE_WEIGHT * affinities(means @ means.T, band)
        memory = max(_MEMORY * unit // wide, _FEWEST_MEMORY_BLOCKS)
        yield _Reading(Blocks(affinity, links, means, band, memory), wide, features, whitening)
    block, features = max(block, _PLAIN_BLOCK), partial(np.take, marginals(values), axis=0)
    means, whitening = block_features(features, length // block, block)
    squares = (means**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * means @ means.T
    links = np.exp(-distances / (2 * np.diag(distances, 1).mean() + 1e-12))
    blocks = LevelBlocks(affinities(means @ means.T, 1), links, means, 1, _FEWEST_MEMORY_BLOCKS)
    yield _Reading(blocks, block, features, whitening)


def _described(reading: _Reading, edges: Indices, separations: Array, most_regimes: int | None) -> Partition:
    """The clear borders that are switches, and not places in a gradual change."""
    blocks = reading.blocks
    sharpness = blocks.sharpness(edges)
    if drifts := bool(len(sharpness) >= _STEPS and np.median(sharpness) < _DRIFTING):
        edges, separations = edges[np.r_[True, sharpness > _SHARP, True]], separations[sharpness > _SHARP]
    centres = np.array([blocks.features[first:stop].mean(axis=0) for first, stop in pairwise(edges)])
    regimes = blocks.regimes(edges, centres, most_regimes)
    if len(regimes) > regimes.max() + 1 and blocks.abruptness(edges) < _ABRUPT:
        return Partition()  # a signal that glides to and fro, as in beats, does not switch
    borders = np.flatnonzero(np.diff(regimes))
    points = [_refined(reading, edges[border : border + 3], drifts) for border in borders]
    return Partition(np.array(points, np.int64), separations[borders], regimes[np.r_[0, borders + 1]], drifts)


def _refined(reading: _Reading, edges: Indices, drifts: bool) -> int:
    """The sample near the middle one of three `edges` at which the features turn from one segment's to the next's."""
    blocks, block, features, whitening = reading
    edges = edges.clip(edges[1] - _NEARBY, edges[1] + _NEARBY) if drifts else edges
    before, after = (blocks.features[first:stop].mean(axis=0) for first, stop in pairwise(edges))
    direction, (first, border, stop) = whitening @ (before - after), block * edges
    sides = [features(spread_evenly(np.arange(*side), _REFINED // 8)) for side in pairwise(block * edges)]
    reach = min(2 * block, (border - first) // 3, (stop - border) // 3)
    times = spread_evenly(np.arange(border - reach, border + reach), _REFINED)
    near = features(times)
    # Long windows blur a border, so the shortest place it alone where they tell the two sides apart.
    finest = [side[:, :FEATURES] for side in sides]
    difference, scatter = finest[0].mean(axis=0) - finest[1].mean(axis=0), sum(np.cov(side.T) for side in finest) / 2
    discriminant = np.linalg.solve(scatter + _SHRINKAGE * np.eye(len(difference)), difference)
    if discriminant @ difference > _DISTINCT**2 and not isinstance(blocks, LevelBlocks):
        sides, near, direction = finest, near[:, :FEATURES], discriminant
    leaning = (near - (sides[0].mean(axis=0) + sides[1].mean(axis=0)) / 2) @ direction
    return int(times[leaning.cumsum().argmax()]) + 1
