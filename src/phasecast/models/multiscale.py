"""A long record read at two scales: its latest samples as they are, and all of it in the means of blocks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phasecast.base.arrays import Array, Mask, whole_blocks
from phasecast.base.checks import check_count
from phasecast.base.model_file import storable
from phasecast.models.protocol import Predictor
from phasecast.models.recordings import Recordings, join

# The slow part of the forecast passes to the coarse model over some blocks, from some blocks ahead at the earliest.
FIRST_HANDOVER, HANDOVER_BLOCKS = 3, 9
_BLOCKS = 2000  # enough to search on, and few enough for a window to span a quarter of them
_MAX_FACTOR = 30  # a still longer record is averaged again
_LEAST_MEMORY = 0.3  # the correlation of successive blocks, below which nothing slow is there to forecast


def coarse_view(data: Recordings) -> tuple[int, Recordings] | None:
    """A block's length and the averaged data, if anything in it outlasts a block."""
    factor, period = min(-(-data.length // _BLOCKS), _MAX_FACTOR), data.period
    if period and period <= 2 * _MAX_FACTOR:  # whole seasons average out, where parts of them would beat
        factor = period * max(round(factor / period), 1)
    if factor < 2:
        return None
    coarse = averaged(data, factor)
    blocks = coarse.values[coarse.longest]
    centred = blocks - blocks.mean(axis=0)
    has_memory = np.abs((centred[1:] * centred[:-1]).sum(axis=0)) > _LEAST_MEMORY * (centred**2).sum(axis=0) + 1e-12
    return (factor, coarse) if has_memory.any() or coarse.period else None


@storable("multiscale", "fine coarse factor handover")
@dataclass(frozen=True, eq=False)
class Multiscale(Predictor):
    """The forecast of `fine`, whose means over blocks of `factor` pass to those of `coarse` after `handover`."""

    fine: Predictor
    coarse: Predictor
    factor: int
    handover: int  # in blocks

    def __post_init__(self) -> None:
        check_count("factor", self.factor)

    @property
    def context(self) -> int:
        return max(self.fine.context, self.factor * self.coarse.context)

    @property
    def min_history(self) -> int:
        return max(self.fine.min_history, self.factor * self.coarse.min_history)

    @property
    def fine_leads(self) -> int:
        """How far ahead the fine model has a share in the slow part."""
        return (self.handover + HANDOVER_BLOCKS) * self.factor

    @property
    def fallback(self) -> Predictor | None:
        return getattr(self.fine, "fallback", None)

    def _for_history(self, length: int) -> Predictor:
        return self if length >= self.min_history else self.fine._for_history(length)

    def forecast(self, histories: Array, horizon: int) -> Array:
        recent, blocks = histories[:, -self.fine.context :], horizon // self.factor + 2
        if horizon <= self.handover * self.factor:
            return self.fine.forecast(recent, horizon)
        fine = self.fine.forecast(recent, blocks * self.factor)
        coarse = self.coarse.forecast(block_means(histories, self.factor)[:, -self.coarse.context :], blocks)
        fine = np.where(np.isfinite(fine), fine, np.repeat(coarse, self.factor, axis=1))
        corrections = np.array([self.by_lead(each, horizon) for each in coarse - block_means(fine, self.factor)])
        return fine[:, :horizon] + self.coarse_share(horizon) * corrections

    def by_lead(self, blocks: Array, horizon: int) -> Array:
        """A value for each lead (horizon, columns) from one for each block."""
        middles = (np.arange(len(blocks)) + 0.5) * self.factor - 0.5
        return np.column_stack([np.interp(np.arange(horizon), middles, column) for column in blocks.T])

    def coarse_share(self, horizon: int) -> Array:
        return np.interp(np.arange(1, horizon + 1), [self.handover * self.factor, self.fine_leads], [0.0, 1.0])[:, None]

    def __str__(self) -> str:
        return f"{self.fine}; and further ahead, on means of {self.factor} samples, {self.coarse}"


def averaged(data: Recordings, factor: int) -> Recordings:
    """The means of blocks of `factor` samples. A block is a gap if most of its samples are."""
    parts = []
    for start, end in pairwise(data.edges):
        if end - start >= factor:
            means = block_means(data.values[start:end], factor)
            means[block_means(data.observed[start:end, None], factor)[:, 0] < 0.5] = np.nan
            parts.append(means)
    return join(parts, data.exog, data.zero, data.spread)


def block_means(samples: Array | Mask, factor: int) -> Array:
    """Means of `factor` rows each, of samples (..., length, channels). The last block ends with the last row."""
    return whole_blocks(samples, factor).mean(axis=-2)
