"""A signal without a law: noise on a random walk, or on one that has been integrated once or twice."""

from dataclasses import replace
from math import factorial
from typing import NamedTuple

import numpy as np
import scipy

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import RESOLUTION
from phasecast.dynamics.record import Record
from phasecast.dynamics.smoother import Smoother

_BANDWIDTHS = np.geomspace(1e-3, 5.0, 8)  # in radians a sample
_TUNING_NODES = 6000
# Where noise is in proportion to the signal, the signal's size counts as no less than one of these shares of its mean.
_NOISE_FLOORS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_PROPORTIONAL_EVIDENCE = 2.0  # the gain in log likelihood that pays for such a floor


class Spline(NamedTuple):
    """One channel's smoothed value and derivatives, the variance of its noise, and minus the log likelihood."""

    derivatives: Array
    noise: float
    loss: float


class Chain:
    """One channel of a record, whose derivative of some `order` is white noise plus any forcing."""

    def __init__(self, record: Record, channel: int, order: int) -> None:
        self.centre = float(np.nanmean(record.values[:, channel]))
        values, weights = record.values[:, [channel]] - self.centre, record.weights[:, [channel]]
        self.record, self.order = (
            replace(record, values=values, weights=weights, spread=record.spread[[channel]]),
            order,
        )
        self.steps = record.steps / record.usual_step
        self.bundles = np.zeros((len(record), order, 1 + order))
        for row, column in zip(*np.triu_indices(order), strict=True):
            self.bundles[:, row, 1 + column] = self.steps ** (column - row) / factorial(column - row)

    def smoother(self, bandwidth: float, noise: float) -> Smoother:
        disturbances = np.zeros((len(self.steps), self.order))
        disturbances[:, -1] = self.steps * noise * bandwidth ** (2 * self.order)
        prior = self.record.spread**2 * min(bandwidth + 0.1, 1.0) ** (2 * np.arange(self.order))
        return Smoother(self.record, self.bundles, disturbances, np.array([noise]), prior)

    def _loss(self, bandwidth: float, noise: float) -> tuple[float, float]:
        """Minus the log likelihood at the best scale of all variances, and the noise at that scale."""
        smoother, count = self.smoother(bandwidth, noise), self.record.count
        squares = float(
            np.square(smoother.whiten(np.zeros((len(self.steps), self.order, 1)), self.record.values)).sum()
        )
        scale = max(squares / count, (RESOLUTION * self.record.spread[0]) ** 2 / noise)
        loss = (squares / scale + count * np.log(scale) + smoother.log_determinant) / 2
        return float(np.nan_to_num(loss, nan=np.inf)), noise * scale

    def spline(self, most_noise: float = np.inf) -> Spline:
        """The most likely one of those whose noise has no more variance than `most_noise`, if any has."""
        first = int(self.record.observed.argmax())
        nodes = np.arange(first, min(first + _TUNING_NODES, len(self.steps)))
        part = self if len(self.steps) <= _TUNING_NODES else Chain(self.record.taken(nodes), 0, self.order)

        def rank(log_bandwidth: float) -> float:
            loss, found = part._loss(np.exp(log_bandwidth), noise)
            return loss + len(nodes) * np.log(max(found / most_noise, 1.0))

        noise = float(self.record.spread[0]) ** 2 / 100
        best = min(np.log(_BANDWIDTHS), key=rank)
        noise = part._loss(np.exp(best), noise)[1]  # the prior is then on its true scale
        search = scipy.optimize.minimize_scalar(rank, bounds=(best - 1.2, best + 1.2), options={"xatol": 0.15})
        bandwidth, still = float(np.exp(search.x)), np.zeros((len(self.steps), self.order))
        loss, noise = self._loss(bandwidth, self._loss(bandwidth, noise)[1])
        states = self.smoother(bandwidth, noise).smooth(still, self.record.values).states
        states[:, 0] += self.centre
        return Spline(states / self.record.usual_step ** np.arange(self.order), noise, loss)


def noise_weights(record: Record, path: Array) -> Array:
    """The `weights` under which the errors of `path` are most likely: even, or growing with the signal's square."""
    weights = np.ones(record.values.shape)
    for channel, (values, seen) in enumerate(zip(record.values.T, record.observed.T, strict=True)):
        squares = path[:, channel] ** 2 / np.mean(path[:, channel] ** 2)
        errors = (values - path[:, channel])[seen] ** 2 + (RESOLUTION * record.spread[channel]) ** 2
        shapes = np.array([np.ones(len(squares)), *((squares + floor**2) / (1 + floor**2) for floor in _NOISE_FLOORS)])
        losses = len(errors) * np.log((errors / shapes[:, seen]).mean(axis=1)) + np.log(shapes[:, seen]).sum(axis=1)
        losses[0] -= 2 * _PROPORTIONAL_EVIDENCE
        weights[:, channel] = shapes[losses.argmin()]
    return weights
