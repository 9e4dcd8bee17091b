"""What the reference model adds to a backtest: errors that follow from the history itself, at any lead."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.forecast.intervals.bands import normal_width
from phasecast.models.protocol import Predictor
from phasecast.models.validation import lead_bands, rmse_by_lead
from phasecast.phase_space.embedding import delay_windows

_ALIKE = 2.0  # the errors of models that are within this factor of each other grow alike
_DRIFTING_LUCK = 0.03  # on a drifting series, a model tested inside its training range may seem so much better
_EXACT = 1e-3  # standard deviations: smaller errors are as good as each other
_RECENT_STEPS = 16
_QUANTILE = 0.7
_CHANCE_RATIO = 1.2  # by which that quantile of so few errors passes the usual one, one time in five
_CHANCE_BIAS = 2.0  # standard errors
_ENOUGH_STRETCHES = 50  # with so many independent errors, the backtest counts for as much as the reference's theory
_MOST_SHARE = 0.6  # real series change in ways that no trend model expects, and a backtest shows some of that
_LEAST_SHARE = 0.25  # a backtest in which nothing happened says nothing of the errors when something does


class Expectation(NamedTuple):
    half_widths: Array  # (leads, channels)
    liveliness: Array  # the latest errors' size over the backtest's
    lag: Array  # by how much a step the series has lately outrun the reference, as when a trend sets in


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
    def is_telling(self) -> bool:
        """Whether the reference's errors bear on the forecaster's, which they do not if that is truly far better."""
        return self.gain > (_DRIFTING_LUCK if self.is_drifting else 1 / _ALIKE)

    def expectation(self, history: Array, leads: int, level: float) -> Expectation:
        """What the reference's errors will be after a history, and what they have lately been."""
        errors = self.reference._standard_errors(history[-self.reference.context :], leads)[:, : len(self.usual_error)]
        errors, latest = errors + 1e-12, self._latest_errors(history)
        size, bias = np.quantile(np.abs(latest), _QUANTILE, axis=0) / _CHANCE_RATIO, np.abs(latest.mean(axis=0))
        surprise = bias * np.sqrt(len(latest)) / np.maximum(errors[0], latest.std(axis=0))
        return Expectation(
            normal_width(level) * errors * np.maximum(size / errors[0] / normal_width(_QUANTILE), 1),
            # Where most steps are exactly foreseen, as between sales, the usual error is no yardstick.
            size / np.maximum(self.usual_error, _LEAST_SHARE * errors[0]),
            bias * np.clip(surprise - _CHANCE_BIAS, 0, 1),
        )

    def forecast(self, history: Array, leads: int) -> Array:
        return self.reference.forecast(history[None, -self.reference.context :], leads)[0, :, : len(self.usual_error)]

    def checked(self, tested: Array, expected: Array, tested_samples: int) -> Array:
        """Half-widths from a backtest, set against those that the reference `expected`. Both start at lead 1.

        The fewer the backtest's independent errors, the less it counts: it may have been far too lucky or too harsh.
        """
        # Errors that pile up over the leads are shared by neighbouring origins.
        shared = np.clip((expected / expected[0]).clip(max=1e6) ** 2, 1, np.arange(1, len(expected) + 1)[:, None])
        share = 1 / (1 + (tested_samples / shared / _ENOUGH_STRETCHES) ** 2)
        if self.is_alike:
            tested = tested ** (1 - _MOST_SHARE * share) * expected ** (_MOST_SHARE * share)
        least = self.gain ** (1 - share) * np.maximum(share, _LEAST_SHARE) * expected
        return np.maximum(tested, least) if self.is_telling else tested

    def _latest_errors(self, history: Array) -> Array:
        signals, length = len(self.usual_error), min(self.reference.context, len(history) - _RECENT_STEPS)
        if length < _RECENT_STEPS:
            return np.zeros((1, signals))
        pasts = delay_windows(history, len(history) - 1 + np.arange(-_RECENT_STEPS, 0), length)
        return (self.reference.forecast(pasts, 1)[:, 0] - history[-_RECENT_STEPS:])[:, :signals]
