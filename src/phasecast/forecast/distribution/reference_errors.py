"""What the reference model adds to a backtest: errors that follow from the history itself, at any lead."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import storable
from phasecast.forecast.distribution.bands import LEVELS
from phasecast.forecast.distribution.trust import Trust
from phasecast.models.log_scale import LogScalePredictor
from phasecast.models.protocol import Predictor
from phasecast.models.validation import lead_bands, rmse_by_lead
from phasecast.phase_space.embedding import delay_windows

_ALIKE = 2.0  # the errors of models that are within this factor of each other grow alike
_DRIFTING_LUCK = 0.03  # on a drifting series, a model tested inside its training range may seem so much better
_EXACT = 1e-3  # standard deviations: smaller errors are as good as each other
_QUANTILE = 0.7
_RECENT_STEPS, _CHANCE_BIAS = 16, 1.5  # the second in standard errors
_FREEDOM = 7  # of Student's t: measured series have more large errors than a normal model expects
_ENOUGH_STRETCHES = 50  # with so many independent errors, the backtest counts for as much as the reference's theory
_MOST_SHARE = 0.75  # real series change in ways that no trend model expects, and a backtest shows some of that
_LEAST_SHARE = 0.25  # a backtest in which nothing happened says nothing of the errors when something does
_ALIKE_SHARE = 0.8  # of that least, where the theory has had its say already
_LEAST_KEPT = 0.95  # of the backtest's errors, which are partly those of shorter histories
_LUCKY_GROWTH = 2.0  # by which the errors may truly grow faster than they did in the backtest
_MOST_LUCK = 2.0  # the log of the factor by which a backtest may have been lucky, times the root of its stretches


@storable("reference errors", "reference gain is_alike is_drifting usual_error")
@dataclass(frozen=True, eq=False)
class ReferenceErrors:
    """The reference model, and how a forecaster's errors compared with its in the backtest."""

    reference: Predictor
    gain: float  # the forecaster's error as a share of the reference's, at the leads where that is least
    is_alike: bool
    is_drifting: bool  # of its own accord, and not by covariates
    usual_error: Array  # for each channel, a quantile of the reference's absolute error one step ahead

    @classmethod
    def of(cls, reference: Predictor, own_errors: Array, model_errors: Array, is_drifting: bool) -> ReferenceErrors:
        """From the errors (origins, leads, channels) of the reference and of the forecaster, at the same origins."""
        by_lead = np.nan_to_num([rmse_by_lead(own_errors), rmse_by_lead(model_errors)])
        own, model = np.array([by_lead[:, band].mean(axis=1) for band in lead_bands(by_lead.shape[1])]).T
        ratios = (model + _EXACT) / (own + _EXACT)
        is_alike = bool(ratios.min() > 1 / _ALIKE and np.median(ratios) < _ALIKE)
        usual = np.quantile(np.abs(np.nan_to_num(own_errors[:, 0])), _QUANTILE, axis=0)
        gain = min(float((model / (own + 1e-12)).min()), 1.0)
        return cls(reference, gain, is_alike, is_drifting, usual)

    @property
    def signals(self) -> int:
        return len(self.usual_error)

    @property
    def is_telling(self) -> bool:
        """Whether the reference's errors bear on the forecaster's, which they do not if that is truly far better."""
        return self.gain > (_DRIFTING_LUCK if self.is_drifting else 1 / _ALIKE)

    def half_widths(self, history: Array, leads: Indices) -> Array:
        """Those (leads, levels, channels) that the reference's filters expect after a history."""
        errors = self.reference._standard_errors(history[-self.reference.context :], int(leads[-1]))
        shape = scipy.special.stdtrit(_FREEDOM, (1 + LEVELS) / 2) * np.sqrt(1 - 2 / _FREEDOM)
        return shape[:, None] * (errors[leads - 1, None, : self.signals] + 1e-12)

    def skew(self, departures: Array, ahead: Array) -> Array:
        """What makes symmetric `departures` (leads, scores, channels) log-normal, if the reference's scale is."""
        log, share = getattr(self.reference, "log", self.reference), getattr(self.reference, "log_share", 1.0)
        if not isinstance(log, LogScalePredictor):
            return np.zeros_like(departures)
        heights = np.maximum(ahead - log.floor[: self.signals], 0)[:, None]
        return share * (np.hypot(heights, departures) - heights)

    def lag(self, history: Array) -> Array:
        """By how much a step the series has lately outrun the reference, as when a trend sets in."""
        length = min(self.reference.context, len(history) - _RECENT_STEPS)
        if length < _RECENT_STEPS:
            return np.zeros(self.signals)
        pasts = delay_windows(history, len(history) - 1 + np.arange(-_RECENT_STEPS, 0), length)
        errors = (self.reference.forecast(pasts, 1)[:, 0] - history[-_RECENT_STEPS:])[:, : self.signals]
        bias, spread = np.abs(errors.mean(axis=0)), np.maximum(self.usual_error, errors.std(axis=0) + 1e-12)
        return bias * np.clip(bias * np.sqrt(_RECENT_STEPS) / spread - _CHANCE_BIAS, 0, 1)

    def forecast(self, history: Array, leads: int) -> Array:
        return self.reference.forecast(history[None, -self.reference.context :], leads)[0, :, : self.signals]

    def checked(self, tested: Array, expected: Array, spread: Array, leads: Indices, trust: Trust) -> Array:
        """Half-widths from a backtest, set against those that the reference `expected`, and the series' own `spread`.

        The fewer the backtest's independent errors, the less it counts: it may have been far too lucky or too harsh.
        """
        # Errors that pile up over the leads are shared by neighbouring origins.
        growths = [each[:, -1:] / (each[0, -1] + 1e-30) for each in (expected, tested)]
        shared = np.clip(np.minimum(growths[0], _LUCKY_GROWTH * growths[1]).clip(max=1e6) ** 2, 1, leads[:, None, None])
        stretches, is_seasonal = trust.tested_samples / shared, trust.period is not None
        share = 1 / (1 + (stretches / _ENOUGH_STRETCHES) ** 2)
        least = self.gain ** (1 - share) * np.maximum(share, _LEAST_SHARE) * np.minimum(expected, spread)
        if self.is_alike:
            mixed = tested ** (1 - _MOST_SHARE * share) * expected ** (_MOST_SHARE * share)
            # The theory takes a changing season for a wandering level, and a changing slope for a steady one.
            most = tested * np.exp(_MOST_LUCK / np.sqrt(stretches + 1e-2))
            tested = np.minimum(mixed, most) if is_seasonal else np.maximum(mixed, _LEAST_KEPT * tested)
            least *= _ALIKE_SHARE
        return np.maximum(tested, least) if self.is_telling else tested
