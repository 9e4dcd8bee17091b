"""What a backtest inside the training data says about a predictor: its intervals, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.intervals.bands import ErrorBands, normal_width
from phasecast.forecast.intervals.reference_errors import ReferenceErrors
from phasecast.forecast.intervals.trust import Trust
from phasecast.forecast.screening.limits import RECENT
from phasecast.models.protocol import Predictor, forecast_signals
from phasecast.models.validation import mean_known
from phasecast.phase_space.embedding import delay_windows

# Intervals widen where the history's last few forecasts went worse than the backtest's did, or its steps are larger.
_CHECKS, CHECKED_LEADS, _CHECKED_QUANTILE = 12, 48, 0.7
_FAR_WORSE = 10.0  # times the backtest's errors: those of another kind of history, which grow in another way
CHECKED_SAMPLES = _CHECKS * CHECKED_LEADS
# Past the tested leads, a forecast may lose the truth within as many again, and a season its phase within three times
# as many. A level and trend have no phase to lose, and covariates keep that of a driven system.
_CHAOTIC_SPANS, _SEASONAL_SPANS = 1.0, 3.0


@storable("calibration", "bands trust checked_leads usual_error usual_step reference")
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
            half[tested:] = np.maximum(half[tested:], self._untested(half, expected, level, is_driven))
        if reference and reference.is_alike:
            half = np.hypot(half, normal_width(level) * lag * leads[:, None])
        half, leads = half[first_lead - 1 :], leads[first_lead - 1 :]
        if reference and not is_driven and leads[-1] > tested:
            # No test says whether the model or the reference is right so far ahead.
            apart = np.abs(ahead - reference.forecast(history, leads[-1])[first_lead - 1 :])
            half = np.maximum(half, level * apart * (1 - tested / leads)[:, None])
        return np.maximum.accumulate(half)

    def _untested(self, half: Array, expected: Array | None, level: float, is_driven: bool) -> Array:
        """The half-widths past the tested leads, from those of all leads and those that the reference `expected`."""
        tested, growth, spans = self.bands.tested_leads, None, _CHAOTIC_SPANS
        if self.reference and self.reference.is_alike and expected is not None:
            growth = expected[tested:] / expected[tested - 1]  # which a short backtest shows less well
            spans = _SEASONAL_SPANS if self.trust.period and not self.reference.is_drifting else np.inf
        leads = np.arange(tested, len(half)) + 1
        return self.bands.extrapolated(half[max(tested - 1, 0)], leads, level, np.inf if is_driven else spans, growth)

    def _widened(self, leads: Indices, level: float, predictor: Predictor, history: Array, ratio: Array) -> Array:
        """The backtest's half-widths, widened by `ratio` or as far as the history is harder than the backtest was.

        They never narrow: the predictor may have learned from this history.
        """
        usual, errors = self.bands.half_widths(leads, level), self._recent_errors(predictor, history)
        worse, history = typical_size(errors) / np.maximum(self.usual_error, 1e-12), history[:, : len(ratio)]
        if len(history) > 1:
            step = typical_size(np.diff(history[None, -RECENT:], axis=1))
            ratio = np.maximum(ratio, step / np.where(self.usual_step > 1e-12, self.usual_step, np.inf))
        widened = usual * np.sqrt(0.3 + 0.7 * np.clip(np.maximum(ratio, worse), 1, 1e12) ** 2)
        if (worse > _FAR_WORSE).any():
            reach = np.minimum(leads, errors.shape[1]) - 1
            own = np.quantile(np.abs(errors), _CHECKED_QUANTILE, axis=0)[reach] * usual / (usual[reach] + 1e-30)
            own *= normal_width(level) / normal_width(_CHECKED_QUANTILE)
            widened = np.where(worse > _FAR_WORSE, np.maximum(widened, own), widened)
        # Against a backtest with almost no early errors the widening can be anything, so the history's range bounds it.
        return np.minimum(widened, np.maximum(usual, 2 * np.ptp(history, axis=0)))

    def _recent_errors(self, predictor: Predictor, history: Array) -> Array:
        leads = self.checked_leads
        ends = len(history) - leads - max(leads, 8) * np.arange(_CHECKS)
        ends = ends[ends >= max(predictor.min_history, len(history) // 4)]
        if len(ends) < 3 or not leads:
            return np.zeros((1, 1, len(self.usual_error)))
        pasts = delay_windows(history, ends - 1, min(predictor.context, int(ends.min())))
        futures, known = np.split(delay_windows(history, ends + leads - 1, leads), [len(self.usual_error)], axis=2)
        return np.nan_to_num(forecast_signals(predictor, pasts, known), posinf=0.0, neginf=0.0) - futures


def typical_size(errors: Array, quantile: float = _CHECKED_QUANTILE) -> Array:
    """For each channel, a quantile over the origins of the mean absolute value over the leads."""
    return np.quantile(np.nan_to_num(mean_known(np.abs(errors), axis=1)), quantile, axis=0)
