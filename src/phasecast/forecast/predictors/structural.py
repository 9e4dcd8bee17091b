"""Trend models averaged by their likelihood on the history itself (Harvey 1989; Hoeting and others 1999).

Each is a small state-space model, `sample = level + red noise + white noise`, whose level may wander and may have a
slope that lasts, fades or bends. The mean, the last value, the drift method, a straight line and exponential smoothing
are all among them. Nothing is trained, so the average cannot overfit a backtest, and it follows a series that changes.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.forecast.predictors.base import Predictor
from phasecast.numerics import kernel

CONTEXT = 1000
_UNKNOWN = 1e7  # the variance of a level that the first sample is to settle
_NEGLIGIBLE = 2e-3  # models with less weight are left out of a forecast
_FEWEST_FOR_SPIKES = 20
_SPIKE_SHARE = 0.02  # leaving out so few adds at most 1% to the RMSE, if they go on coming
_SPIKE_HEIGHT = 3.0  # times the highest of the others, which for normal noise is 7 standard deviations
_OBSERVED = np.array([1.0, 0.0, 0.0, 1.0])  # of the state: level, slope, bend, red noise


class Trend(NamedTuple):
    """One model. Sizes are standard deviations, up to a common factor that the history settles."""

    white: float = 0.0
    walk: float = 0.0
    red: float = 0.0
    red_memory: float = 0.0
    slope: float = 0.0
    slope_memory: float = 1.0
    bend_memory: float = 0.0

    def matrices(self) -> tuple[Array, Array, Array]:
        """The transition, the covariance of a step's disturbance, and that of the first state."""
        transition = np.diag([1.0, self.slope_memory, self.bend_memory, self.red_memory])
        transition[0, 1] = transition[1, 2] = 1.0
        steps = np.diag([self.walk**2, 0.0, 0.0, self.red**2 * (1 - self.red_memory**2)])
        start = np.diag([_UNKNOWN, self.slope**2, 0.0, self.red**2])
        if self.slope_memory < 1:  # the slope and its bend start as they go on
            block = transition[1:3, 1:3]
            settled = np.linalg.solve(np.eye(4) - np.kron(block, block), [0.0, 0.0, 0.0, 1.0]).reshape(2, 2)
            steps[2, 2] = self.slope**2 / settled[0, 0]
            start[1:3, 1:3] = settled * steps[2, 2]
        return transition, steps, start


def kinds() -> list[tuple[float, list[Trend]]]:
    """Each kind of series, with its prior weight. The random walk, which is the easiest to overfit, is first."""
    walk, white = Trend(walk=1), Trend(white=1)
    smoothed = [Trend(white=1, walk=size) for size in (0.03, 0.08, 0.2, 0.4, 0.8, 1.6)]
    red = [Trend(red=1, red_memory=memory) for memory in (-0.5, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95)]
    noisy_red = [Trend(white=size, red=1, red_memory=memory) for size, memory in product((0.4, 1), (0.8, 0.93))]
    red_walks = [Trend(walk=size, red=1, red_memory=memory) for size, memory in product((0.1, 0.3), (0.5, 0.8))]
    others = [*smoothed[1::2], *red[1::2], red_walks[0]]
    fading = product((walk, white, smoothed[3]), (0.03, 0.12, 0.4, 1, 2.5, 8), (0.7, 0.93, 0.99))
    bending = product((0.1, 0.4, 1.5, 6, 40), (0.85, 0.94, 0.98))
    return [
        (0.25, [walk]),
        (0.12, [white]),
        (0.08, smoothed),
        (0.14, red),
        (0.04, noisy_red),
        (0.02, red_walks),
        (0.15, [walk._replace(slope=size) for size in (0.15, 0.4, 1, 30)]),
        (0.08, [white._replace(slope=size) for size in (0.02, 0.3, 30)]),
        (0.06, [base._replace(slope=size) for base, size in product(others, (0.1, 3))]),
        (0.14, [base._replace(slope=size, slope_memory=memory) for base, size, memory in fading]),
        (0.05, [white._replace(slope=size, slope_memory=memory, bend_memory=memory) for size, memory in bending]),
    ]


class Bank(NamedTuple):
    """The Kalman filters of all the models, whose gains do not depend on the data. The last axis is the model's."""

    memories: Array  # (3, models): of the slope, the bend and the red noise
    gains: Array  # (samples, 5, models): one for each part of the state, then the precision of the innovation
    log_priors: Array  # (samples, models): with the part of the log likelihood that no datum enters
    covariances: Array  # (samples, models, 4, 4): of the state that follows each sample
    transitions: Array
    disturbances: Array
    white: Array


@cache
def bank() -> Bank:
    models = [model for _, kind in kinds() for model in kind]
    transitions, disturbances, covariance = map(np.array, zip(*(model.matrices() for model in models), strict=True))
    white = np.array([model.white**2 for model in models])
    gains, covariances = np.empty((CONTEXT, 5, len(models))), np.empty((CONTEXT, len(models), 4, 4))
    for time in range(CONTEXT):
        shared = covariance @ _OBSERVED
        precision = 1 / (shared @ _OBSERVED + white)
        gains[time, :4], gains[time, 4] = shared.T * precision, precision
        covariance = covariance - shared[:, :, None] * shared[:, None] * precision[:, None, None]
        covariance = covariances[time] = transitions @ covariance @ transitions.mT + disturbances
    priors = np.concatenate([np.full(len(kind), prior / len(kind)) for prior, kind in kinds()])
    log_priors = np.log(priors) + np.log(gains[:, 4]).cumsum(axis=0) / 2
    memories = np.array(np.einsum("mii->im", transitions)[1:], order="C")
    return Bank(memories, gains, log_priors, covariances, transitions, disturbances, white)


@kernel
def filter_all(memories: Array, gains: Array, histories: Array, states: Array) -> None:
    """Add to `states` (histories, 5, models) the state after each history, and its sum of squared innovations."""
    for row in range(len(histories)):
        level, slope, bend, red, squares = (
            states[row, 0],
            states[row, 1],
            states[row, 2],
            states[row, 3],
            states[row, 4],
        )
        for time in range(histories.shape[1]):
            sample, gain = histories[row, time], gains[time]
            for m in range(len(level)):
                error = sample - level[m] - red[m]
                squares[m] += error * error * gain[4, m]
                slope_now, bend_now = slope[m] + gain[1, m] * error, bend[m] + gain[2, m] * error
                level[m] += gain[0, m] * error + slope_now
                slope[m] = memories[0, m] * slope_now + bend_now
                bend[m] = memories[1, m] * bend_now
                red[m] = memories[2, m] * (red[m] + gain[3, m] * error)


@kernel
def extrapolate(memories: Array, states: Array, weights: Array, forecasts: Array) -> None:
    """Add to `forecasts` (histories, leads) the weighted paths of the models from their `states`."""
    for row in range(len(states)):
        for m in range(weights.shape[1]):
            if weights[row, m] > 0:
                level, slope, bend, red = states[row, 0, m], states[row, 1, m], states[row, 2, m], states[row, 3, m]
                for lead in range(forecasts.shape[1]):
                    forecasts[row, lead] += weights[row, m] * (level + red)
                    level, bent = level + slope, memories[0, m] * slope + bend
                    # A trend that slows comes to rest. That it will turn round is more than its slowing shows.
                    slope, bend = (bent, bend) if bent * slope > 0 else (0.0, 0.0)
                    bend, red = memories[1, m] * bend, memories[2, m] * red


class Posterior(NamedTuple):
    """What some histories of one channel say of the models."""

    states: Array  # (histories, 5, models)
    weights: Array  # (histories, models)
    log_evidence: Array  # (histories,)

    @classmethod
    def of(cls, histories: Array) -> "Posterior":
        filters, count = bank(), histories.shape[1]
        states = np.zeros((len(histories), 5, len(filters.white)))
        samples = without_spikes(histories)
        filter_all(filters.memories, filters.gains, samples - samples[:, :1], states)
        states[:, 0] += samples[:, :1]
        scores = filters.log_priors[count - 1] - (count - 1) / 2 * np.log(states[:, 4] + 1e-24)
        best = scores.max(axis=1, keepdims=True)
        weights = np.exp(scores - best)
        total = weights.sum(axis=1, keepdims=True)
        weights[weights < _NEGLIGIBLE * total] = 0.0
        return cls(states, weights / weights.sum(axis=1, keepdims=True), (best + np.log(total))[:, 0])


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
        posterior, forecasts = Posterior.of(rows), np.zeros((len(rows), horizon))
        extrapolate(bank().memories, posterior.states, posterior.weights, forecasts)
        return forecasts.reshape(len(histories), -1, horizon).mT

    def _steered(self, histories: Array, known: Array) -> Array:
        return self.forecast(histories, known.shape[1])

    def standard_errors(self, history: Array, horizon: int) -> Array:
        rows, filters = history[-CONTEXT:].T, bank()
        (states, weights, _), count = Posterior.of(rows), rows.shape[1]
        states, sizes = states[:, :4], states[:, 4] / max(count - 3, 1)
        # The state is already one step on, so a lead of 2^k takes 1 + 2 + ... + 2^(k - 1) steps more.
        covariance, jump, disturbance = filters.covariances[count - 1], filters.transitions, filters.disturbances
        leads, variances = 2 ** np.arange(int(horizon).bit_length() + 1), []
        for _ in leads:
            means, within = _OBSERVED @ states, sizes * (covariance @ _OBSERVED @ _OBSERVED + filters.white)
            between = (means - (weights * means).sum(axis=1, keepdims=True)) ** 2
            variances.append((weights * (within + between)).sum(axis=1))
            states, covariance = np.einsum("mij,cjm->cim", jump, states), jump @ covariance @ jump.mT + disturbance
            jump, disturbance = jump @ jump, jump @ disturbance @ jump.mT + disturbance
        every = np.arange(1, horizon + 1)
        return np.column_stack([np.interp(every, leads, each) for each in np.sqrt(np.maximum(variances, 0)).T])

    def __str__(self) -> str:
        return "level and trend"
