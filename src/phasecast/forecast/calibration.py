"""What a backtest inside the training data says about a predictor: its intervals, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.intervals import ErrorBands
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scaling import RECENT, tamed
from phasecast.forecast.scores import mean_known
from phasecast.forecast.trials import Trials
from phasecast.forecast.trust import Trust

MAX_TESTED_LEADS = 4000
# Intervals widen where the history's last few forecasts went worse than the backtest's did, or its steps are larger.
_CHECKS, _CHECKED_LEADS, _CHECKED_QUANTILE = 12, 48, 0.7
CHECKED_SAMPLES = _CHECKS * _CHECKED_LEADS
_ORIGINS, _FIRST_LEADS = 240, 64
_VALUES = 120_000  # origins × leads × channels

# Errors and futures (origins, leads, channels), and the samples that they follow.
_Part = tuple[Array, Array, Array]


@storable("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    bands: ErrorBands
    trust: Trust
    checked_leads: int
    usual_error: Array  # for each channel, a quantile over the origins of the mean absolute error in those leads
    usual_step: Array  # and the same of the mean absolute step before them

    def __post_init__(self) -> None:
        shape = (self.bands.spread.shape[1],)
        require_shapes("the intervals", error=(self.usual_error, shape), step=(self.usual_step, shape))

    def half_widths(self, predictor: Predictor, history: Array, horizon: int, level: float, first_lead: int) -> Array:
        """Of the intervals after a scaled history: (horizon, channels)."""
        widening = self._widening(predictor, history)
        usual, widened = (self.bands.half_widths(horizon, level, each, first_lead) for each in (1.0, widening))
        # Against a backtest with almost no early errors the widening can be anything, so the history's range bounds it.
        return np.minimum(widened, np.maximum(usual, 2 * np.ptp(history[:, : len(widening)], axis=0)))

    def _widening(self, predictor: Predictor, history: Array) -> Array:
        """Each channel's factor on the intervals after a scaled history. It is never below 1: the history may be what
        the predictor learned from.
        """
        ratio = self._recent_error(predictor, history) / np.maximum(self.usual_error, 1e-12)
        if len(history) > 1:
            step = _typical(np.diff(history[None, -RECENT:, : len(ratio)], axis=1))
            ratio = np.maximum(ratio, step / np.where(self.usual_step > 1e-12, self.usual_step, np.inf))
        return np.sqrt(0.3 + 0.7 * np.clip(ratio, 1, 1e12) ** 2)

    def _recent_error(self, predictor: Predictor, history: Array) -> Array:
        leads = self.checked_leads
        ends = len(history) - leads - max(leads, 8) * np.arange(_CHECKS)
        ends = ends[ends >= max(predictor.min_history, len(history) // 4)]
        if len(ends) < 3 or not leads:
            return np.zeros(len(self.usual_error))
        pasts = history[ends[:, None] + np.arange(-min(predictor.context, ends.min()), 0)]
        futures, known = np.split(history[ends[:, None] + np.arange(leads)], [len(self.usual_error)], axis=2)
        return _typical(np.nan_to_num(predictor.steered(pasts, known)) - futures)

    @classmethod
    def of(
        cls, folds: Sequence[tuple[Predictor, Recordings]], leads: int = MAX_TESTED_LEADS, optimism: float = 1.0
    ) -> "Calibration":
        """Each predictor forecasts what is held back of its data. `optimism` scales errors that chose the model."""
        whole = folds[0][1]
        leads = max(min(leads, whole.held_back_length * 2 // 3), 1)
        # Many origins test the first leads, and as many as the work allows test them all.
        count = int(np.clip(_VALUES / (leads * np.sqrt(whole.signals)), 24, _ORIGINS))
        tiers = [(count, leads)] if 2 * count > _ORIGINS else [(count, leads), (2 * _ORIGINS, min(leads, _FIRST_LEADS))]
        parts = [
            _backtest(predictor, data, count // len(folds), reach, optimism)
            for predictor, data in folds
            for count, reach in tiers
        ]
        tested = sum(int(data.held_back.sum()) for _, data in folds)
        if not any(len(part[0]) for part in parts):
            bands = ErrorBands.from_errors([np.empty((0, 0, whole.signals))], whole, 0)
            return cls(bands, Trust(np.empty((0, 3)), 0), 0, *np.zeros((2, whole.signals)))
        shared, checked = tiers[-1][1], min(max(leads // 4, 1), _CHECKED_LEADS)
        early = _joined(parts, slice(shared))
        rmse = Trust.from_errors(*early, tested).rmse
        if len(rmse) == shared < leads:
            late = _joined(parts[:: len(tiers)], slice(shared, None))
            rmse = np.concatenate([rmse, Trust.from_errors(*late, tested).rmse])
        bands = ErrorBands.from_errors([errors for errors, _, _ in parts], whole, tested)
        # A held-back part in which nothing happens says nothing about the errors when something does.
        every = np.concatenate([futures.reshape(-1, whole.signals) for _, futures, _ in parts])
        quiet = np.nanmax(every, axis=0) == np.nanmin(every, axis=0)
        bands = replace(bands, widths=np.where(quiet, np.maximum(bands.widths, bands.spread), bands.widths))
        steps = np.concatenate([np.diff(recent, axis=1) for _, _, recent in parts])
        # The bands allow for the backtest's worst stretches, so a history that is no worse must not multiply them.
        usual = [np.maximum(_typical(each), _typical(each, 0.95) / 2) for each in (early[0][:, :checked], steps)]
        return cls(bands, Trust(rmse, tested), checked, *np.where(quiet, np.maximum(usual, 1.0), usual))


def _backtest(predictor: Predictor, data: Recordings, count: int, reach: int, optimism: float) -> _Part:
    # Origins run to the end, so that the first leads are tested on all that is held back.
    trials = Trials.of(data, count, reach, reach=1)
    recent = data.windows(trials.origins, RECENT)[:, :, : data.signals]
    forecasts = trials.futures
    if len(recent):
        span = np.ptp(data.limits, axis=0)[: data.signals] / 2
        forecasts = tamed(trials.forecasts(predictor), recent, span, len(data.values))
    return (forecasts - trials.futures) * optimism, trials.futures, recent


def _joined(parts: Sequence[_Part], leads: slice) -> _Part:
    errors, futures, recent = zip(*parts, strict=True)
    errors_ahead, futures_ahead = (np.concatenate([each[:, leads] for each in arrays]) for arrays in (errors, futures))
    return errors_ahead, futures_ahead, np.concatenate([each[:, -1:] for each in recent])


def _typical(errors: Array, quantile: float = _CHECKED_QUANTILE) -> Array:
    return np.quantile(np.nan_to_num(mean_known(np.abs(errors), axis=1)), quantile, axis=0)
