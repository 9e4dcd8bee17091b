"""What a backtest inside the training data says about a predictor: its errors, and how far to trust it."""

from dataclasses import dataclass, field

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.forecast.distribution.analogues import Matching
from phasecast.forecast.distribution.archive import Archive
from phasecast.forecast.distribution.bands import LEVELS, SIGMAS, ErrorBands
from phasecast.forecast.distribution.correlation import ErrorCorrelation
from phasecast.forecast.distribution.ensembles import EnsembleWeights
from phasecast.forecast.distribution.reference_errors import ReferenceErrors
from phasecast.forecast.distribution.resampling import Resampling
from phasecast.forecast.distribution.trust import Trust
from phasecast.forecast.distribution.volatility import Scales, Volatility
from phasecast.models.protocol import Predictor, forecast_signals
from phasecast.phase_space.embedding import delay_windows

# Past the tested leads, a forecast may lose the truth within as many again, and a season its phase within three times
# as many. A level and trend have no phase to lose, and covariates keep that of a driven system.
_CHAOTIC_SPANS, _SEASONAL_SPANS = 1.0, 3.0
_DENSE_LEADS, _SPARSE_GROWTH = 4096, 1.02
_ONE_SIGMA = 4  # its place among the levels
_OTHER_KIND = 1.5  # times the largest surprises in the backtest
_RETESTS, _RETEST_STEP, _RETESTED_LEADS = 16, 2, 4  # all within the last few dozen samples
_THEORY_ROOM = 1.2  # times the backtest's errors, where these are already as wide as the history
_RUNAWAY = 1e6
_WIDEST = 0.5  # of the history's range: the standard error of a forecast that has lost a sine


@storable("error model", "bands trust volatility correlation reference archive matchings analogues runs resampling")
@dataclass(frozen=True, eq=False)
class Calibration:
    bands: ErrorBands  # of the errors over their volatility
    trust: Trust
    volatility: Volatility
    correlation: ErrorCorrelation
    reference: ReferenceErrors | None = None
    archive: Archive | None = None
    matchings: list[Matching] = field(default_factory=list)
    analogues: EnsembleWeights | None = None
    runs: EnsembleWeights | None = None  # of the predictor's own
    resampling: Resampling | None = None

    def __post_init__(self) -> None:
        channels = {self.bands.spread.shape[1], len(self.volatility.floor), len(self.correlation.mixing)}
        channels |= {each.stretch.shape[1] for each in (self.analogues, self.runs) if each}
        channels |= {self.reference.signals} if self.reference else set()
        length, width = self.archive.values.shape if self.archive else (0, len(self.volatility.floor))
        is_fitting = not self.resampling or len(self.resampling.crossings) == length
        if channels != {width} or not is_fitting or (self.analogues and not (length and self.matchings)):
            raise InputError("The parts of its distribution do not fit together.")

    @property
    def finest(self) -> Calibration:
        return self

    def scales(self, predictor: Predictor, history: Array) -> Scales:
        """The backtest says nothing of a history of another kind, so that gets a small one of its own."""
        scale, _, excess = scales = self.volatility.scales(history)
        leads = min(max(self.bands.tested_leads, 1), _RETESTED_LEADS)
        ends = len(history) - leads - _RETEST_STEP * np.arange(_RETESTS)
        ends = ends[ends >= max(predictor.min_history, len(history) // 4)]
        if excess.max() < _OTHER_KIND or len(ends) < _RETESTS // 2:
            return scales
        pasts = delay_windows(history, ends - 1, min(predictor.context, int(ends.min())))
        futures, known = np.split(delay_windows(history, ends + leads - 1, leads), [len(scale)], axis=2)
        errors = np.nan_to_num(
            np.abs(forecast_signals(predictor, pasts, known) - futures), nan=_RUNAWAY, posinf=_RUNAWAY
        )
        usual = scale * self.bands.half_widths(np.arange(leads) + 1)[:, _ONE_SIGMA] + 1e-16
        ratios = np.quantile(errors, LEVELS[_ONE_SIGMA], axis=0) / usual
        own = np.maximum(ratios[0], ratios.mean(axis=0))
        return scales._replace(excess=np.maximum(own, np.minimum(excess, _OTHER_KIND)))

    def half_widths(self, predictor: Predictor, history: Array, ahead: Array) -> Array:
        """The usual errors (leads, levels, channels) of the scaled forecast `ahead`, at its `tabled_leads`."""
        leads, tested, reference = tabled_leads(len(ahead)), self.bands.tested_leads, self.reference
        signals, is_driven = ahead.shape[1], history.shape[1] > ahead.shape[1]
        usual, expected, scales = self.bands.half_widths(leads), None, self.scales(predictor, history)
        # Against a backtest with almost no early errors the scale can be anything, so the history's range bounds it.
        widest = np.maximum(usual, SIGMAS[:, None] * _WIDEST * np.ptp(history[:, :signals], axis=0))
        half = np.minimum(usual * scales.usual * scales.excess, widest)
        if reference and (reference.is_telling or reference.is_alike):
            expected = reference.half_widths(history, leads)
            expected = np.maximum(expected, np.minimum(expected * scales.surge, half))  # it may have seen the surge too
            checked = reference.checked(half, expected, self.bands.spread, leads, self.trust)
            half = np.maximum(checked, half * (scales.excess >= _OTHER_KIND))  # its own errors are beyond dispute
        if len(ahead) > tested:
            half[tested:] = np.maximum(half[tested:], self._untested(half, expected, leads[tested:], is_driven))
        if reference and reference.is_alike and not self.trust.period:
            half = np.hypot(half, SIGMAS[:, None] * reference.lag(history) * leads[:, None, None])
        if reference and not reference.is_drifting and _is_within_its_past(history[:, :signals]):
            # The trend models take each half of an oscillation for a trend.
            half[:tested] = np.minimum(half[:tested], np.maximum(_THEORY_ROOM * usual, widest)[:tested])
        if reference and not is_driven and len(ahead) > tested:
            # No test says whether the model or the reference is right so far ahead.
            apart = np.abs(ahead - reference.forecast(history, len(ahead)))
            apart = np.maximum.accumulate(apart * (1 - tested / np.arange(1, len(ahead) + 1))[:, None])
            half = np.maximum(half, LEVELS[:, None] * apart[leads - 1, None])
        return np.maximum.accumulate(np.maximum.accumulate(half), axis=1)

    def _untested(self, half: Array, expected: Array | None, leads: Indices, is_driven: bool) -> Array:
        """The half-widths at `leads` past the tested, from those of all leads and those that the reference expected."""
        tested, growth, spans = self.bands.tested_leads, None, _CHAOTIC_SPANS
        if self.reference and self.reference.is_alike and expected is not None:
            growth = expected[tested:] / expected[tested - 1]  # which a short backtest shows less well
            spans = _SEASONAL_SPANS if self.trust.period and not self.reference.is_drifting else np.inf
        return self.bands.extrapolated(half[max(tested - 1, 0)], leads, np.inf if is_driven else spans, growth)


def _is_within_its_past(history: Array) -> bool:
    """Whether the last sample lies among those from before any trend that may have set in."""
    earlier = history[: max(len(history) * 3 // 4, 1)]
    return bool(((earlier.min(axis=0) <= history[-1]) & (history[-1] <= earlier.max(axis=0))).all())


def tabled_leads(horizon: int) -> Indices:
    """Every lead that can have been tested, and ever fewer after those, where the errors change slowly."""
    count = int(np.log(max(horizon / _DENSE_LEADS, 1)) / np.log(_SPARSE_GROWTH))
    sparse = (_DENSE_LEADS * _SPARSE_GROWTH ** np.arange(1, count + 1)).astype(np.int64)
    return np.unique(np.concatenate([np.arange(1, min(horizon, _DENSE_LEADS) + 1), sparse, [horizon]]))
