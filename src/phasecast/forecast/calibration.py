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
        if self.reference:
            require_shapes("the reference", error=(self.reference.usual_error, shape))

    def half_widths(self, predictor: Predictor, history: Array, ahead: Array, level: float, first_lead: int) -> Array:
        """Half-widths (horizon, channels) of the prediction interval around the scaled forecast `ahead`."""
        leads, tested, reference = np.arange(1, first_lead + len(ahead)), self.bands.tested_leads, self.reference
        is_driven = history.shape[1] > ahead.shape[1]
        expected, (livelier, lag) = None, np.zeros((2, ahead.shape[1]))
        if reference and (reference.is_telling or reference.is_alike):
            expected, livelier, lag = reference.expectation(history, len(leads), level)
        half = self._widened(leads, level, predictor, history, livelier)
        if reference and expected is not None:
            half = reference.checked(half, expected, self.trust.tested_samples)
        if len(leads) > tested:
            growth, spans = None, _CHAOTIC_SPANS
            if reference and reference.is_alike and expected is not None:
                growth = expected[tested:] / expected[tested - 1]  # which a short backtest shows less well
                spans = _SEASONAL_SPANS if self.trust.period and not reference.is_drifting else np.inf
            last, spans = half[max(tested - 1, 0)], np.inf if is_driven else spans
            half[tested:] = np.maximum(
                half[tested:], self.bands.extrapolated(last, leads[tested:], level, spans, growth)
            )
        if reference and reference.is_alike:
            half = np.hypot(half, normal_width(level) * lag * leads[:, None])
        half, leads = half[first_lead - 1 :], leads[first_lead - 1 :]
        if reference and not is_driven and leads[-1] > tested:
            # No test says whether the model or the reference is right so far ahead.
            apart = np.abs(ahead - reference.forecast(history, leads[-1])[first_lead - 1 :])
            half = np.maximum(half, level * apart * (1 - tested / leads)[:, None])
        return np.maximum.accumulate(half)

    def _widened(self, leads: Indices, level: float, predictor: Predictor, history: Array, ratio: Array) -> Array:
        """The backtest's half-widths, widened by `ratio` or as far as the history is harder than the backtest was.

        They never narrow: the predictor may have learned from this history.
        """
        usual, errors = self.bands.half_widths(leads, level), self._recent_errors(predictor, history)
        worse, history = _typical(errors) / np.maximum(self.usual_error, 1e-12), history[:, : len(ratio)]
        if len(history) > 1:
            step = _typical(np.diff(history[None, -RECENT:], axis=1))
            ratio = np.maximum(ratio, step / np.where(self.usual_step > 1e-12, self.usual_step, np.inf))
        widened = usual * np.sqrt(0.3 + 0.7 * np.clip(np.maximum(ratio, worse), 1, 1e12) ** 2)
        if (worse > _FAR_WORSE).any():
            # Such errors, as of a precise model on a noisy history, do not have the backtest's shape by lead.
            reach = np.minimum(leads, errors.shape[1])
            own = np.quantile(np.abs(errors), _CHECKED_QUANTILE, axis=0)[reach - 1] * usual / (usual[reach - 1] + 1e-30)
            widened = np.maximum(
                widened, own * (worse > _FAR_WORSE) * normal_width(level) / normal_width(_CHECKED_QUANTILE)
            )
        # Against a backtest with almost no early errors the widening can be anything, so the history's range bounds it.
        return np.minimum(widened, np.maximum(usual, 2 * np.ptp(history, axis=0)))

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
            trust = trust.with_season(reference.period, rmse_by_lead(np.concatenate(seasonal)))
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
