"""What a backtest inside the training data says about a predictor: its intervals, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.intervals import ErrorBands, normal_width
from phasecast.forecast.limits import RECENT, contain, envelope_of
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.reference import Reference
from phasecast.forecast.reference_errors import ReferenceErrors
from phasecast.forecast.scores import mean_known, rmse_by_lead
from phasecast.forecast.seasons import seasonal_mean
from phasecast.forecast.trials import Trials
from phasecast.forecast.trust import Trust

MAX_TESTED_LEADS = 4000
# Intervals widen where the history's last few forecasts went worse than the backtest's did, or its steps are larger.
_CHECKS, _CHECKED_LEADS, _CHECKED_QUANTILE = 12, 48, 0.7
_FAR_WORSE = 10.0
CHECKED_SAMPLES = _CHECKS * _CHECKED_LEADS
_ORIGINS, _FIRST_LEADS = 240, 64
# Past the tested leads, a forecast may lose the truth within as many again, and a season its phase within three times
# as many. A level and trend have no phase to lose, and covariates keep that of a driven system.
_CHAOTIC_SPANS, _SEASONAL_SPANS = 1.0, 3.0
_REFERENCE_SERIES = 96  # origins × channels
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
    reference: ReferenceErrors | None = None

    def __post_init__(self) -> None:
        shape = (self.bands.spread.shape[1],)
        require_shapes("the intervals", error=(self.usual_error, shape), step=(self.usual_step, shape))

    def half_widths(self, predictor: Predictor, history: Array, ahead: Array, level: float, first_lead: int) -> Array:
        """Half-widths (horizon, channels) of the prediction interval around the scaled forecast `ahead`."""
        leads, signals = np.arange(first_lead, first_lead + len(ahead)), ahead.shape[1]
        tested, is_driven = self.bands.tested_leads, history.shape[1] > signals
        usual, untested = self.bands.half_widths(leads, level), leads > tested
        least = np.zeros_like(usual)
        if self.reference and (self.reference.is_telling or self.reference.is_alike):
            expected = normal_width(level) * self.reference.standard_errors(history, leads[-1])
            if self.reference.is_telling:
                least = self.reference.least_errors(expected, self.trust.tested_samples)[first_lead - 1 :]
        if untested.any():
            is_plain = bool(self.reference and self.reference.is_alike)
            spans = _CHAOTIC_SPANS if not is_plain else _SEASONAL_SPANS if self.trust.period else np.inf
            # A short backtest shows how the error grows less well than the reference does, where that is as good.
            growth = expected[leads[untested] - 1] / expected[tested - 1] if is_plain else None
            usual[untested] = self.bands.extrapolated(leads[untested], level, np.inf if is_driven else spans, growth)
            if self.reference and not is_driven:
                # No test says which of the two is right so far ahead.
                apart = np.abs(ahead - self.reference.forecast(history, leads[-1])[first_lead - 1 :])
                least = np.maximum(least, level * apart * np.maximum(1 - tested / leads, 0)[:, None])
        # Against a backtest with almost no early errors the widening can be anything, so the history's range bounds it.
        widened = np.minimum(
            self._widened(usual, leads, level, predictor, history), 2 * np.ptp(history[:, :signals], axis=0)
        )
        return np.maximum.accumulate(np.max([usual, widened, least], axis=0))

    def _widened(self, usual: Array, leads: Indices, level: float, predictor: Predictor, history: Array) -> Array:
        """The `usual` half-widths after a scaled history. They never narrow: the predictor may have learned from it."""
        errors = self._recent_errors(predictor, history)
        ratio = worse = _typical(errors) / np.maximum(self.usual_error, 1e-12)
        if len(history) > 1:
            step = _typical(np.diff(history[None, -RECENT:, : len(ratio)], axis=1))
            ratio = np.maximum(ratio, step / np.where(self.usual_step > 1e-12, self.usual_step, np.inf))
        if self.reference:
            ratio = np.maximum(ratio, self.reference.recent_ratio(history))
        # Errors far above the backtest's, as of a precise model on a noisy history, do not have its shape by lead.
        own = np.quantile(np.abs(errors), _CHECKED_QUANTILE, axis=0)[np.minimum(leads, errors.shape[1]) - 1]
        own *= np.maximum(usual / (self.bands.half_widths(np.array([errors.shape[1]]), level) + 1e-30), 1)
        own *= (worse > _FAR_WORSE) * normal_width(level) / normal_width(_CHECKED_QUANTILE)
        return np.maximum(usual * np.sqrt(0.3 + 0.7 * np.clip(ratio, 1, 1e12) ** 2), own)

    def _recent_errors(self, predictor: Predictor, history: Array) -> Array:
        leads = self.checked_leads
        ends = len(history) - leads - max(leads, 8) * np.arange(_CHECKS)
        ends = ends[ends >= max(predictor.min_history, len(history) // 4)]
        if len(ends) < 3 or not leads:
            return np.zeros((1, 1, len(self.usual_error)))
        pasts = history[ends[:, None] + np.arange(-min(predictor.context, ends.min()), 0)]
        futures, known = np.split(history[ends[:, None] + np.arange(leads)], [len(self.usual_error)], axis=2)
        return np.nan_to_num(predictor.steered(pasts, known), posinf=0.0, neginf=0.0) - futures

    @classmethod
    def of(
        cls,
        folds: Sequence[tuple[Predictor, Recordings]],
        reference: Reference,
        leads: int = MAX_TESTED_LEADS,
        optimism: float = 1.0,
    ) -> "Calibration":
        """Each predictor forecasts what is held back of its data. `optimism` scales errors that chose the model."""
        whole = folds[0][1]
        leads = max(min(leads, whole.held_back_length * 2 // 3), 1)
        # Many origins test the first leads, and as many as the work allows test them all.
        count = int(np.clip(_VALUES / (leads * np.sqrt(whole.signals)), 24, _ORIGINS))
        tiers = [(count, leads)] if 2 * count > _ORIGINS else [(count, leads), (2 * _ORIGINS, min(leads, _FIRST_LEADS))]
        # Origins run to the end, so that the first leads are tested on all that is held back.
        tests = [
            (predictor, Trials.of(data, count // len(folds), reach, reach=1))
            for predictor, data in folds
            for count, reach in tiers
        ]
        parts = [_backtest(predictor, trials, optimism) for predictor, trials in tests]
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
        error, step = np.where(quiet, np.maximum(usual, 1.0), usual)
        longest = [(trials, errors) for (_, trials), (errors, _, _) in zip(tests, parts, strict=True) if len(errors)]
        longest = [(trials, errors) for trials, errors in longest if errors.shape[1] == leads]
        trust = Trust(rmse, tested)
        if reference.period:
            seasonal = [
                seasonal_mean(trials.histories(reference.predictor)[:, :, : whole.signals], reference.period, leads)
                - trials.futures
                for trials, _ in longest
            ]
            trust = replace(trust, period=reference.period, seasonal_rmse=rmse_by_lead(np.concatenate(seasonal)))
        return cls(bands, trust, checked, error, step, _compared(reference.predictor, longest))


def _backtest(predictor: Predictor, trials: Trials, optimism: float) -> _Part:
    data = trials.data
    recent = data.windows(trials.origins, RECENT)[:, :, : data.signals]
    forecasts = trials.futures
    if len(recent):
        envelope = envelope_of(data.values[:, : data.signals], driven=data.exog > 0)
        forecasts = contain(trials.forecasts(predictor), envelope, recent)
    return (forecasts - trials.futures) * optimism, trials.futures, recent


def _compared(reference: Predictor, tests: Sequence[tuple[Trials, Array]]) -> ReferenceErrors:
    own, model = [], []
    for trials, errors in tests:
        count = max(_REFERENCE_SERIES // (len(tests) * errors.shape[2]), 4)
        few = trials.thinned(count)
        own.append(few.forecasts(reference) - few.futures)
        model.append(errors[spread_evenly(np.arange(len(errors)), count)])
    data = tests[0][0].data
    return ReferenceErrors.of(reference, np.concatenate(own), np.concatenate(model), data.is_drifting and not data.exog)


def _joined(parts: Sequence[_Part], leads: slice) -> _Part:
    errors, futures, recent = zip(*parts, strict=True)
    errors_ahead, futures_ahead = (np.concatenate([each[:, leads] for each in arrays]) for arrays in (errors, futures))
    return errors_ahead, futures_ahead, np.concatenate([each[:, -1:] for each in recent])


def _typical(errors: Array, quantile: float = _CHECKED_QUANTILE) -> Array:
    return np.quantile(np.nan_to_num(mean_known(np.abs(errors), axis=1)), quantile, axis=0)
