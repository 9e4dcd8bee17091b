"""How lively a history has lately been, and by how much that scales the errors that follow it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.recordings import Recordings, usable_steps
from phasecast.models.validation import affordable_origins, mean_known
from phasecast.numerics.autoregression import autoregress
from phasecast.phase_space.embedding import delay_windows

MEMORY = 576  # samples of a history that count
_SPANS = (8, 40, 200)  # over which the surprises are averaged
# The first three are about the mean of those that measured signals show. The last is that of a surge: surprises larger
# than most in the backtest, which has few of them to show whether the errors grow alike.
_PRIOR_POWERS, _SURGE_QUANTILE = np.array([0.1, 0.2, 0.2, 0.7]), 0.9
_LEAST_DOUBT, _DOUBT = 0.05, 3.0  # the pull of the prior, and its addition over the number of independent errors
_MAX_ORDER, _SAMPLES_A_LAG, _FITTED_ROWS = 24, 20, 4000
_FLOOR = 0.1  # of the usual surprise: a pause between sales or showers is no promise of calm


class Scales(NamedTuple):
    """Factors on the errors of each channel."""

    usual: Array  # as the backtest suggests
    surge: Array  # the part of that which is due to a surge
    excess: Array  # a further one, for surprises past all in the backtest


@storable("volatility", "order filters floor powers usual limits")
@dataclass(frozen=True, eq=False)
class Volatility:
    """The errors are in proportion to powers of a history's surprises: the recent errors of an autoregression."""

    order: int
    filters: Array  # (channels, 2 + order): the intercept, then the weights of the samples, the newest first
    floor: Array
    powers: Array  # of the surprises over each span, and of a surge
    usual: Array  # (spans, channels): the mean log of the surprises in the backtest
    limits: Array  # (3, spans, channels): the least there, that where a surge starts, and the most

    def __post_init__(self) -> None:
        shape = len(_SPANS), len(self.floor)
        require_shapes(
            "the volatility",
            filters=(self.filters, (len(self.floor), 2 + self.order)),
            powers=(self.powers, _PRIOR_POWERS.shape),
            usual=(self.usual, shape),
            limits=(self.limits, (3, *shape)),
        )

    @classmethod
    def of(cls, data: Recordings, origins: Indices, errors: Array, stretches: float) -> tuple[Volatility, Array]:
        """From errors (origins, leads, channels) that are worth so many independent ones; and each origin's scale."""
        order = int(np.clip(data.length // _SAMPLES_A_LAG, 1, _MAX_ORDER))
        rows = max(affordable_origins(_FITTED_ROWS, data.signals), _SAMPLES_A_LAG * _MAX_ORDER)
        values, times = data.values[:, : data.signals], spread_evenly(data.rows(order), rows)
        filters = np.array([_whitening_filter(each, times, order) for each in values.T])
        usable = np.roll(usable_steps(data, order), 1)
        surprises = _surprises(filters, values, usable)
        floor = _FLOOR * surprises[-1].mean(axis=0) + 1e-12
        logs = np.log(surprises[:, origins] + floor)
        limits = np.quantile(logs, [0, _SURGE_QUANTILE, 1], axis=1)
        prior = cls(filters.shape[1] - 2, filters, floor, _PRIOR_POWERS, logs.mean(axis=1), limits)
        features = prior._features(logs)
        powers = _powers(features, errors, stretches)
        return replace(prior, powers=powers), np.exp(_wary(np.tensordot(powers, features, 1)))

    @classmethod
    def untested(cls, data: Recordings) -> Volatility:
        """Without a backtest, errors scale only with surprises past all of those in the record."""
        origins = np.arange(len(data.values))
        fitted, _ = cls.of(data, origins, np.ones((len(origins), 1, data.signals)), 1.0)
        return replace(fitted, powers=0 * _PRIOR_POWERS)

    def scales(self, history: Array) -> Scales:
        values, order = history[-MEMORY:, : len(self.floor)], self.order
        if len(values) <= order:
            return Scales(*np.ones((3, len(self.floor))))
        logs = np.log(_surprises(self.filters, values, np.arange(len(values)) >= order)[:, -1] + self.floor)
        terms = self.powers[:, None] * self._features(np.clip(logs, *self.limits[::2])[:, None])[:, 0]
        return Scales(*np.exp([_wary(terms.sum(axis=0)), terms[-1], np.maximum(logs - self.limits[2], 0).max(axis=0)]))

    def _features(self, logs: Array) -> Array:
        surge = np.maximum(logs - self.limits[1, :, None], 0).max(axis=0, keepdims=True)
        return np.concatenate([logs - self.usual[:, None], surge])


def _wary(logs: Array) -> Array:
    """A calm counts by half, since shocks may come out of it as often as ever."""
    return np.maximum(logs, logs / 2)


def _whitening_filter(signal: Array, times: Indices, order: int) -> Array:
    """From the steps after some times. With too few, it takes steps."""
    if len(times) <= 2:
        return np.array([0.0, 1.0, -1.0])
    windows = delay_windows(signal[:, None], times + 1, order + 1)[:, :, 0].T
    features = np.vstack([np.ones(windows.shape[1]), windows[-2::-1]])
    weights = np.linalg.lstsq(features.T, windows[-1], rcond=1e-9)[0]
    return np.concatenate([-weights[:1], [1.0], -weights[1:]])


def _surprises(filters: Array, values: Array, usable: np.ndarray) -> Array:
    """The running means (spans, samples, channels) of the filters' absolute errors at the usable samples."""
    errors = [np.convolve(each, row[1:])[: len(each)] + row[0] for row, each in zip(filters, values.T, strict=True)]
    rows = np.vstack([np.abs(errors) * usable, usable])
    sums = np.array([autoregress(1 - 1 / span, rows) for span in _SPANS])
    overall = rows[:-1].sum(axis=1, keepdims=True) / max(usable.sum(), 1)  # stands in before the first
    return ((sums[:, :-1] + 1e-6 * overall) / (sums[:, -1:] + 1e-6)).mT


def _powers(logs: Array, errors: Array, stretches: float) -> Array:
    """By ridge regression of the log of each forecast's relative error on `logs` (powers, origins, channels)."""
    sizes = mean_known(np.abs(errors) / (mean_known(np.abs(errors), axis=0) + 1e-300), axis=1)
    logs = logs - logs.mean(axis=1, keepdims=True)
    features, targets = logs.reshape(len(logs), -1), np.log(np.nan_to_num(sizes, nan=1.0) + _FLOOR).ravel()
    doubt = (_LEAST_DOUBT + _DOUBT / stretches) * len(targets)
    gram = features @ features.T + doubt * np.eye(len(logs))
    return np.linalg.solve(gram, features @ targets + doubt * _PRIOR_POWERS)
