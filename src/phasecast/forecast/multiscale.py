"""A long record read at two scales: its latest samples as they are, and all of it in the means of blocks."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.calibration import Calibration
from phasecast.forecast.intervals import ErrorBands, normal_width
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings, block_means
from phasecast.forecast.trust import Trust

# The slow part of the forecast passes to the coarse model over some blocks, from some blocks ahead at the earliest.
FIRST_HANDOVER, _HANDOVER_BLOCKS = 3, 9
_AS_GOOD = 1.25  # times the fine model's error
_BLOCKS = 2000  # enough to search on, and few enough for a window to span a quarter of them
_MAX_FACTOR = 30  # a still longer record is averaged again
_LEAST_MEMORY = 0.3  # the correlation of successive blocks, below which nothing slow is there to forecast
_MAX_TABLE = 100_000


def coarse_view(data: Recordings) -> tuple[int, Recordings] | None:
    """A block's length and the averaged data, if anything in it outlasts a block."""
    factor, period = min(-(-data.length // _BLOCKS), _MAX_FACTOR), data.period
    if period and period <= 2 * _MAX_FACTOR:  # whole seasons average out, where parts of them would beat
        factor = period * max(round(factor / period), 1)
    if factor < 2:
        return None
    coarse = data.averaged(factor)
    blocks = coarse.values[coarse.longest]
    centred = blocks - blocks.mean(axis=0)
    has_memory = np.abs((centred[1:] * centred[:-1]).sum(axis=0)) > _LEAST_MEMORY * (centred**2).sum(axis=0) + 1e-12
    return (factor, coarse) if has_memory.any() or coarse.period else None


def handover_block(fine: Trust, coarse: Trust, factor: int) -> int | None:
    """From how many blocks ahead the coarse model is as good as the fine one, if it still has skill then."""
    near = fine.rmse[factor - 1 :: factor, 0][: len(coarse.rmse)]
    is_worse = coarse.rmse[: len(near), 0] > _AS_GOOD * near
    block = max(FIRST_HANDOVER, int(np.flatnonzero(is_worse).max(initial=0)) + 1)
    return block if coarse.steps > block + _HANDOVER_BLOCKS else None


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
        return (self.handover + _HANDOVER_BLOCKS) * self.factor

    @property
    def fallback(self) -> Predictor | None:
        return getattr(self.fine, "fallback", None)

    def for_history(self, length: int) -> Predictor:
        return self if length >= self.min_history else self.fine.for_history(length)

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


@storable("multiscale calibration", "fine coarse detail trust")
@dataclass(frozen=True, eq=False)
class MultiscaleCalibration:
    """The fine model's intervals and then the coarse one's, widened by the `detail` that a block's mean hides."""

    fine: Calibration
    coarse: Calibration | MultiscaleCalibration
    detail: Array
    trust: Trust

    def __post_init__(self) -> None:
        require_shapes("the intervals", detail=(self.detail, self.bands.spread.shape[1:]))

    @classmethod
    def of(
        cls, model: Multiscale, fine: Calibration, coarse: Calibration | MultiscaleCalibration, data: Recordings
    ) -> MultiscaleCalibration:
        values, factor = data.values[data.longest], model.factor
        within = np.sqrt(np.maximum(values.var(axis=0) - block_means(values, factor).var(axis=0), 0))
        near = fine.trust.rmse[: model.fine_leads]
        detail = np.minimum(within, near[-1, 0]) if len(near) else within
        far = model.by_lead(coarse.trust.rmse, min(len(coarse.trust.rmse) * factor, _MAX_TABLE))[len(near) :]
        # The last value misses the detail twice, at the origin and at the lead, and the mean once.
        hidden = np.mean([detail**2, 2 * within**2, within**2], axis=1)
        rmse, tested = np.concatenate([near, np.sqrt(far**2 + hidden)]), coarse.trust.tested_samples * factor
        return cls(fine, coarse, detail, Trust(rmse, tested).with_season(fine.trust.period, fine.trust.seasonal_rmse))

    @property
    def bands(self) -> ErrorBands:
        return self.fine.bands

    def half_widths(self, predictor: Predictor, history: Array, ahead: Array, level: float, first_lead: int) -> Array:
        if not isinstance(predictor, Multiscale):
            return self.fine.half_widths(predictor, history, ahead, level, first_lead)
        horizon, factor = len(ahead), predictor.factor
        near = self.fine.half_widths(predictor.fine, history, ahead[: predictor.fine_leads], level, first_lead)
        near = np.pad(near, ((0, horizon - len(near)), (0, 0)), "edge")
        blocks = block_means(np.pad(ahead, ((0, 2 * factor - horizon % factor), (0, 0)), "edge"), factor)
        far = self.coarse.half_widths(
            predictor.coarse, block_means(history, factor), blocks, level, 1 + (first_lead - 1) // factor
        )
        far = np.hypot(predictor.by_lead(far, horizon), normal_width(level) * self.detail)
        return np.maximum.accumulate(near + predictor.coarse_share(horizon) * (far - near))
