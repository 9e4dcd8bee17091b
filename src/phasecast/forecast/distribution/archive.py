"""The record that a forecaster keeps, and the search in it for stretches like a given one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices, Mask, gap_lengths, run_lengths
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.recordings import Recordings

ROUNDING = 1e-9  # a value that is to end on a bound is put so far beyond it, or scaling might leave it just inside
_BRIDGED_GAP = 3  # samples
_BLOCKS = 8
_RECOGNISED = 8  # samples, by which a history is seen to hold the record's end


@storable("archive", "values joined")
@dataclass(frozen=True, eq=False)
class Archive:
    """Scaled samples (length, channels). A sample is `joined` to the one before unless the record breaks there."""

    values: Array
    joined: Mask

    def __post_init__(self) -> None:
        shape = len(self.joined), self.values.shape[-1]
        require_shapes("the archive", values=(self.values, shape), joints=(self.joined, shape[:1]))

    @classmethod
    def of(cls, data: Recordings) -> Archive:
        gaps = ~data.observed
        joined = gap_lengths(gaps) <= _BRIDGED_GAP
        joined[1:] &= joined[:-1].copy()
        joined[data.edges[:-1]] = False
        return cls(data.values[:, : data.signals].copy(), joined)

    def extended(self, history: Array) -> Archive:
        """With whatever a history adds: what follows the record's end in it, or all of it as another recording."""
        tail, follows = self.values[-_RECOGNISED:], False
        for end in np.flatnonzero((history == tail[-1]).all(axis=1))[::-1] + 1:
            if follows := np.array_equal(history[max(end - len(tail), 0) : end], tail):
                history = history[end:]
                break
        return Archive(
            np.vstack([self.values, history]), np.append(self.joined, follows | (np.arange(len(history)) > 0))
        )

    @cached_property
    def limits(self) -> Array:
        """A row of lows and one of highs: the range, and beyond it as much again as its parts' extremes differ."""
        blocks = np.array_split(self.values, _BLOCKS)
        lows, highs = np.array([(block.min(axis=0), block.max(axis=0)) for block in blocks]).swapaxes(0, 1)
        low, high = 2 * lows.min(axis=0) - np.median(lows, 0), 2 * highs.max(axis=0) - np.median(highs, 0)
        return np.array([low - ROUNDING, high + ROUNDING])

    def has_room(self, before: int, after: int) -> Mask:
        """Whether each sample ends an unbroken stretch of `before` samples that goes on for `after` more."""
        following = np.append(run_lengths(self.joined[::-1])[::-1][1:], 0)
        return (run_lengths(self.joined) + 1 >= before) & (following >= after)

    def distances(self, queries: Array, weights: Array, after: int) -> tuple[Array, Array]:
        """The weighted mean squares (queries, samples) of the differences from the stretch around each sample.

        `queries` (count, length, channels) end `after` samples past it. Also the same between their shapes alone.
        """
        size = scipy.fft.next_fast_len(len(self.values) + len(weights), real=True)
        spectrum = scipy.fft.rfft(self.values.astype(np.float32), size, axis=0)

        def correlated(signal: np.ndarray, patterns: Array) -> Array:
            product = np.einsum(
                "fc,qfc->qf", signal, scipy.fft.rfft(patterns[:, ::-1].astype(np.float32), size, axis=1)
            )
            return scipy.fft.irfft(product, size)[:, after : after + len(self.values)]

        squares = scipy.fft.rfft((self.values**2).sum(axis=1, keepdims=True).astype(np.float32), size, axis=0)
        plain = correlated(squares, weights[None, :, None]) - 2 * correlated(spectrum, queries * weights[:, None])
        plain += ((queries**2).sum(axis=2) @ weights)[:, None].astype(np.float32)
        shapes = plain.copy()
        for channel, level in enumerate((weights @ queries).T.astype(np.float32)):
            shapes -= (correlated(spectrum[:, [channel]], weights[None, :, None]) - level[:, None]) ** 2
        return plain, shapes


def nearest(distances: Array, allowed: Mask, count: int) -> Indices:
    """For each row the `count` nearest of the allowed, in order. Where fewer are allowed, the nearest stands in."""
    distances = np.where(allowed, distances, np.inf)
    found = np.argpartition(distances, count - 1, axis=1)[:, :count]
    found = np.take_along_axis(found, np.take_along_axis(distances, found, 1).argsort(axis=1, kind="stable"), 1)
    return np.where(np.isinf(np.take_along_axis(distances, found, 1)), found[:, :1], found)
