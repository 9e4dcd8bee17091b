"""Trend models averaged by their likelihood on the history itself.

Nothing is trained, so the average cannot overfit a backtest, and it follows a series that changes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.models.protocol import Predictor
from phasecast.models.trend.filters import CONTEXT, OBSERVED, bank, extrapolate, filter_all

_NEGLIGIBLE = 2e-3  # models with less weight are left out of a forecast
_FEWEST_FOR_SPIKES = 20
_SPIKE_SHARE = 0.02  # leaving out so few adds at most 1% to the RMSE, if they go on coming
_SPIKE_HEIGHT = 3.0  # times the highest of the others, which for normal noise is 7 standard deviations
_RESTARTS = (120, 65, 36, 20)  # samples ago, at which a series may have changed
_RESTART_LOG_ODDS = -4.0  # of each. Higher ones cost steady trends their precision
_SLOPE_DOUBT = 3.0  # a slope of this many squared standard errors is halved
# Slopes change more than a record shows, so their errors count double from this share of its length ahead.
_SLOPE_LIFE, _CHANGING_SLOPE_LIFE = 1.5, 0.3  # the second for one that is new, or has been changing
_LEAD_IN = 4  # samples that give a restart its level and its scale
_MOST_REPEATS = 0.3


class Posterior(NamedTuple):
    """What some histories of one channel say of the models."""

    states: Array  # (histories, 5, models)
    weights: Array  # (histories, models)
    log_evidence: Array  # (histories,)
    samples: int

    @classmethod
    def of(cls, histories: Array) -> Posterior:
        return cls.along(without_spikes(histories), [histories.shape[1]])[0]

    @classmethod
    def along(cls, histories: Array, counts: Sequence[int]) -> list[Posterior]:
        """After each of some rising numbers of samples."""
        filters, posteriors = bank(), []
        states = np.zeros((len(histories), 5, len(filters.white)))
        states[:, 0] = histories[:, :1]
        for start, count in pairwise([0, *counts]):
            samples, gains = np.array(histories[:, start:count], order="C"), filters.gains[start:count]
            filter_all(filters.memories.ravel(), gains.ravel(), samples, states.reshape(len(states), -1))
            weights, evidence = normalised(_scores(states, count))
            posteriors.append(cls(states.copy(), weights, evidence + math.lgamma(max(count - 1, 1) / 2), count))
        return posteriors

    @property
    def scores(self) -> Array:
        """The log of each model's odds: (histories, models)."""
        return _scores(self.states, self.samples)

    @property
    def variances(self) -> Array:
        """The common factor of each model's squared sizes: (histories, models)."""
        return self.states[:, 4] / max(self.samples - 3, 1)

    def cautious_states(self) -> Array:
        """The states, less much of a changing slope that is within its own error: real trends often just end."""
        filters, states = bank(), self.states.copy()
        doubt = _SLOPE_DOUBT * filters.is_renewed * self.variances * filters.covariances[self.samples - 1, :, 1, 1]
        states[:, 1:3] *= (1 - doubt / (states[:, 1] ** 2 + doubt + 1e-300))[:, None]
        return states


def _scores(states: Array, count: int) -> Array:
    return bank().log_priors[count - 1] - (count - 1) / 2 * np.log(np.pi * states[:, 4] + 1e-24)


def normalised(scores: Array) -> tuple[Array, Array]:
    """Weights from the logs of odds along the last axis, without the negligible ones, and the log of their sum."""
    best = scores.max(axis=-1, keepdims=True)
    odds = np.exp(scores - best)
    total = odds.sum(axis=-1, keepdims=True)
    odds[odds < _NEGLIGIBLE * total] = 0.0
    return odds / odds.sum(axis=-1, keepdims=True), (best + np.log(total))[..., 0]


def with_restarts(samples: Array) -> list[Posterior]:
    """Posteriors on the whole histories and on their ends alone, in case a series has changed. All weights sum to 1.

    An end counts by how much better its own first samples foresee the rest of it than all the earlier ones do.
    """
    length = samples.shape[1]
    ends = [count for count in _RESTARTS if count <= length / 2]
    *before, whole = Posterior.along(samples, [*(length - count + _LEAD_IN for count in ends), length])
    posteriors, scores = [whole], [np.zeros(len(samples))]
    for count, earlier in zip(ends, before, strict=True):
        first, end = Posterior.along(samples[:, -count:], [_LEAD_IN, count])
        gain = (end.log_evidence - first.log_evidence) - (whole.log_evidence - earlier.log_evidence)
        # A normal model's evidence means little where samples often repeat, as between sales or showers.
        repeats = (np.diff(samples[:, -count:]) == 0).mean(axis=1) > _MOST_REPEATS
        posteriors.append(end)
        scores.append(np.where(repeats, -np.inf, gain + _RESTART_LOG_ODDS))
    shares = normalised(np.column_stack(scores))[0].T[:, :, None]
    return [each._replace(weights=each.weights * share) for each, share in zip(posteriors, shares, strict=True)]


def mean_paths(posteriors: Sequence[Posterior], horizon: int) -> Array:
    """The weighted mean forecast (histories, leads) of all their models."""
    forecasts = np.zeros((len(posteriors[0].states), horizon))
    for posterior in posteriors:
        extrapolate(bank().memories, posterior.cautious_states(), posterior.weights, forecasts)
    return forecasts


def without_spikes(rows: Array) -> Array:
    """Rare spikes of a sample or two, replaced by the median around them: a normal filter takes each for news."""
    if rows.shape[1] < _FEWEST_FOR_SPIKES:
        return np.array(rows, order="C")
    inner = scipy.ndimage.median_filter(rows.ravel(), 5).reshape(rows.shape)[:, 2:-2]
    medians = np.pad(inner, ((0, 0), (2, 2)), "edge")
    heights, rank = np.abs(rows - medians), int((1 - _SPIKE_SHARE) * (inner.shape[1] - 1))
    ordinary = np.partition(heights[:, 2:-2], rank)[:, [rank]]
    # Where nothing else moves, as between sales, the spikes are the series.
    is_spike = (heights > _SPIKE_HEIGHT * ordinary) & (ordinary > 1e-9)
    # At an end, a spike might be a move that lasts. It counts as one if the series has made any such.
    ends = [0, 1, -2, -1]
    is_spike[:, ends] &= heights[:, ends] > _SPIKE_HEIGHT * np.abs(np.diff(inner)).max(axis=1, keepdims=True)
    return np.array(np.where(is_spike, medians, rows), order="C")


@storable("structural")
@dataclass(frozen=True)
class Structural(Predictor):
    """The average of the trend models, for each channel alone."""

    @property
    def context(self) -> int:
        return CONTEXT

    @property
    def min_history(self) -> int:
        return 1

    def forecast(self, histories: Array, horizon: int) -> Array:
        rows = histories[:, -CONTEXT:].mT.reshape(len(histories) * histories.shape[2], -1)
        return self._forecasts(without_spikes(rows), horizon).reshape(len(histories), -1, horizon).mT

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        return self.forecast(histories, exog.shape[1])

    def _standard_errors(self, history: Array, horizon: int) -> Array:
        posteriors, filters = self._posteriors(without_spikes(history[-CONTEXT:].T)), bank()
        # A row for each model of each posterior that has any weight.
        weights = np.array([each.weights for each in posteriors])
        which, models = np.nonzero(weights.any(axis=1))
        weights, counts = weights[which, :, models], np.array([each.samples for each in posteriors])[which]
        states = np.array([each.states[:, :4] for each in posteriors])[which, :, :, models]
        sizes = np.array([each.variances for each in posteriors])[which, :, models]
        covariance, white = filters.covariances[counts - 1, models], filters.white[models]
        is_changing = (counts < min(len(history), CONTEXT)) | filters.is_renewed[models]
        lives = counts * np.where(is_changing, _CHANGING_SLOPE_LIFE, _SLOPE_LIFE)
        # The state is already one step on, so a lead of 2^k takes 1 + 2 + ... + 2^(k - 1) steps more.
        jump, disturbance = filters.transitions[models], filters.disturbances[models]
        leads, variances = 2 ** np.arange(int(horizon).bit_length() + 1), []
        for lead, forecast in zip(leads, mean_paths(posteriors, leads[-1]).T[leads - 1], strict=True):
            caution = (1 + filters.has_slope[models] * np.minimum(lead / lives, 1)) ** 2
            within = sizes * ((covariance @ OBSERVED @ OBSERVED + white) * caution)[:, None]
            variances.append((weights * (within + (states @ OBSERVED - forecast) ** 2)).sum(axis=0))
            states, covariance = states @ jump.mT, jump @ covariance @ jump.mT + disturbance
            jump, disturbance = jump @ jump, jump @ disturbance @ jump.mT + disturbance
        every = np.arange(1, horizon + 1)
        return np.column_stack([np.interp(every, leads, each) for each in np.sqrt(np.maximum(variances, 0)).T])

    def _forecasts(self, rows: Array, horizon: int) -> Array:
        return mean_paths(with_restarts(rows), horizon)

    def _posteriors(self, rows: Array) -> list[Posterior]:
        return with_restarts(rows)

    def __str__(self) -> str:
        return "level and trend"
