"""How alike the blocks of a recording are: a recurrence plot of blocks, and the mean features of their states."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.seeds import stream
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.library import Library

_SCALES = (1, 2, 4, 8)
_WINDOWS_A_RECORD = 8  # a scale is left out unless so many of its windows fit
_NEIGHBOUR_TAPS, _MOST_COORDINATES = 12, 96
_QUERIES_A_BLOCK, _LIBRARY, _NEIGHBOURS = 5, 800, 3
_FEATURE_TAPS, FEATURES, _FREQUENCY = 8, 32, 1.5  # the frequency is in radians for each standard deviation
_SAMPLES_A_BLOCK = 24  # from which its mean features are taken
_SHRINKAGE = 0.2  # of the features' local scatter


class Scale(NamedTuple):
    """A signal's moving means over `delay` samples."""

    means: Array
    delay: int

    def around(self, times: Indices, taps: int) -> Array:
        """The delay vector that is centred on each time, as far as the record's ends allow: (times, taps, channels)."""
        span = (taps - 1) * self.delay
        return delay_windows(self.means, np.clip(times + span // 2, span, len(self.means) - 1), taps, self.delay)


def scales_of(values: Array, unit: int) -> list[Scale]:
    delays = [unit * scale for scale in _SCALES if unit * scale * _FEATURE_TAPS * _WINDOWS_A_RECORD <= len(values)]
    return [Scale(ndimage.uniform_filter1d(values, delay, axis=0), delay) for delay in delays or [1]]


def recurrences(scales: list[Scale], block: int, seed: int) -> Array:
    """For each pair of blocks, how often a state in one has its nearest neighbour in the other.

    States are compared as they are, and by their shape alone. Those that overlap in time are not neighbours.
    """
    length, channels = scales[0].means.shape
    count, rng = length // block, stream(seed, "neighbours")
    taps = int(np.clip(_MOST_COORDINATES // channels, 2, _NEIGHBOUR_TAPS))
    queries = spread_evenly(np.arange(count * block), max(_QUERIES_A_BLOCK * count, _LIBRARY))
    total = np.zeros((count, count))
    for scale in scales[:1] + [each for each in scales[1:] if each.delay * taps * _WINDOWS_A_RECORD <= length]:
        # Each neighbour comes from a library of its own, which is faster than ranking them.
        size = min(_LIBRARY, count * block // _NEIGHBOURS)
        libraries = [np.sort(rng.choice(count * block, size, replace=False)) for _ in range(_NEIGHBOURS)]
        windows = scale.around(np.concatenate([queries, *libraries]), taps)
        shapes = windows - windows.mean(axis=1, keepdims=True)
        sizes = np.sqrt(np.einsum("ijk,ijk->ik", shapes, shapes))[:, None]
        for vectors in (windows, shapes * np.sqrt(taps) / (sizes + np.median(sizes, axis=0) / 2 + 1e-6)):
            asked, *known = np.split(vectors.reshape(len(vectors), -1), len(queries) + size * np.arange(_NEIGHBOURS))
            pairs = []
            for times, points in zip(libraries, known, strict=True):
                rows = Library(points, times).nearest(asked, queries, taps * scale.delay + block)[0]
                pairs.append(queries // block * count + times[rows] // block)
            links = np.bincount(np.concatenate(pairs), minlength=count**2).reshape(count, count)
            links = links + links.T
            degrees = np.sqrt(links.sum(axis=1) + 1e-9)
            total += links / degrees / degrees[:, None]
    return total


@dataclass(frozen=True, eq=False)
class RandomFeatures:
    """Cosines of random projections of delay vectors, whose means describe the distribution of the states."""

    scales: list[Scale]
    projections: list[Array]
    phases: Array

    @classmethod
    def drawn(cls, scales: list[Scale], seed: int) -> RandomFeatures:
        (length, channels), rng, projections = scales[0].means.shape, stream(seed, "features"), []
        for scale in scales:
            weights = rng.standard_normal((_FEATURE_TAPS, channels, FEATURES))
            weights[..., : FEATURES // 2] -= weights[..., : FEATURES // 2].mean(axis=0)  # these ignore the level
            # Each reads one channel or two, so that a change in one is not lost among the others.
            weights *= rng.random((channels, FEATURES)).argsort(axis=0) <= np.arange(FEATURES) % 2
            windows = scale.around(spread_evenly(np.arange(length), _LIBRARY), _FEATURE_TAPS)
            spreads = np.tensordot(windows, weights, 2).std(axis=0)
            projections.append(weights * _FREQUENCY / (spreads + 1e-9))
        return cls(scales, projections, rng.uniform(0, 2 * np.pi, len(scales) * FEATURES))

    def at(self, times: Indices) -> Array:
        parts = zip(self.scales, self.projections, strict=True)
        angles = np.hstack([np.tensordot(scale.around(times, _FEATURE_TAPS), weights, 2) for scale, weights in parts])
        return np.cos((angles + self.phases).astype(np.float32))


def marginals(values: Array) -> Array:
    """For each sample and channel, the ranks of its level, of its distance from the median, and of its step."""
    kinds = values, np.abs(values - np.median(values, axis=0)), np.abs(np.gradient(values, axis=0))
    return scipy.stats.rankdata(np.hstack(kinds), axis=0) / len(values)


def block_features(features: Callable[[Indices], Array], count: int, block: int) -> tuple[Array, Array]:
    """Each block's mean features, whitened by how they differ from one pair of blocks to the next; and that map."""
    times = block * np.arange(count)[:, None] + spread_evenly(np.arange(block), _SAMPLES_A_BLOCK)
    means = features(times.ravel()).reshape(*times.shape, -1).mean(axis=1, dtype=np.float64)
    pairs = means[1:] + means[:-1]
    steps = pairs[2:] - pairs[:-2]
    spreads = steps.std(axis=0) + 1e-6
    variances, axes = np.linalg.eigh((steps / spreads).T @ (steps / spreads) / len(steps))
    whitening = axes / np.sqrt(variances + _SHRINKAGE) / spreads[:, None]
    return (means - means.mean(axis=0)) @ whitening, whitening


def far_pairs(count: int, band: int) -> Array:
    """1 for each pair of blocks that are more than `band` apart, and else 0."""
    return (np.abs(np.arange(count)[:, None] - np.arange(count)) > band).astype(np.float64)


def affinities(likeness: Array, band: int) -> Array:
    """A likeness of blocks, standardised to be about 0 for unrelated ones. It is 0 for those within `band`."""
    is_far = far_pairs(len(likeness), band)
    for _ in range(2):  # a block that is like all others says nothing of regimes
        means = (likeness * is_far).sum(axis=1) / is_far.sum(axis=1)
        likeness = likeness - means[:, None] - means + means.mean()
    return likeness * is_far / ((likeness * is_far).std() + 1e-9)
