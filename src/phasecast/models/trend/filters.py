"""A bank of small state-space models of a trend (Harvey 1989), and their Kalman filters.

In each, `sample = level + red noise + white noise`, and the level may wander and may have a slope that lasts, fades or
bends. The mean, the last value, the drift method, a straight line and exponential smoothing are all among them.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.numerics import kernel

CONTEXT = 1000
_UNKNOWN = 1e7  # the variance of a level that the first sample is to settle
OBSERVED = np.array([1.0, 0.0, 0.0, 1.0])  # of the state: level, slope, bend, red noise


class TrendModel(NamedTuple):
    """One model. Sizes are standard deviations, up to a common factor that the history settles."""

    white: float = 0.0
    walk: float = 0.0
    red: float = 0.0
    red_memory: float = 0.0
    slope: float = 0.0
    slope_memory: float = 1.0
    bend_memory: float = 0.0
    is_renewed: bool = False  # the slope is disturbed as much as it fades, and so never dies out

    def matrices(self) -> tuple[Array, Array, Array]:
        """The transition, the covariance of a step's disturbance, and that of the first state."""
        transition = np.diag([1.0, self.slope_memory, self.bend_memory, self.red_memory])
        transition[0, 1] = transition[1, 2] = 1.0
        steps = np.diag([self.walk**2, 0.0, 0.0, self.red**2 * (1 - self.red_memory**2)])
        start = np.diag([_UNKNOWN, self.slope**2, 0.0, self.red**2])
        if self.is_renewed:  # the slope and its bend start as they go on
            block = transition[1:3, 1:3]
            settled = np.linalg.solve(np.eye(4) - np.kron(block, block), [0.0, 0.0, 0.0, 1.0]).reshape(2, 2)
            steps[2, 2] = self.slope**2 / settled[0, 0]
            start[1:3, 1:3] = settled * steps[2, 2]
        return transition, steps, start


def kinds() -> list[tuple[float, list[TrendModel]]]:
    """Each kind of series, with its prior weight. The random walk, which is the easiest to overfit, is first."""
    walk, white = TrendModel(walk=1), TrendModel(white=1)
    smoothed = [TrendModel(white=1, walk=size) for size in (0.03, 0.08, 0.2, 0.4, 0.8, 1.6)]
    red = [TrendModel(red=1, red_memory=memory) for memory in (-0.5, 0.3, 0.5, 0.65, 0.8, 0.88, 0.93, 0.96)]
    noisy_red = [TrendModel(white=size, red=1, red_memory=memory) for size, memory in product((0.4, 1), (0.8, 0.93))]
    red_walks = [TrendModel(walk=size, red=1, red_memory=memory) for size, memory in product((0.1, 0.3), (0.5, 0.8))]
    drifting = [
        base._replace(slope=size) for base, size in product([*smoothed[1::2], *red[1::2], red_walks[0]], (0.1, 3))
    ]
    fading = [
        base._replace(slope=size, slope_memory=memory, is_renewed=True)
        for base, size, memory in product((walk, white, smoothed[3]), (0.03, 0.12, 0.4, 1, 2.5, 8), (0.7, 0.93, 0.99))
    ]
    wandering = [
        TrendModel(white=1, slope=size, slope_memory=0.999, is_renewed=True) for size in (0.3, 0.8, 1.7, 3, 6, 15)
    ]
    settling = [
        TrendModel(white=1, slope=size, slope_memory=memory)
        for size, memory in product((1, 10), (0.85, 0.91, 0.945, 0.965, 0.98, 0.99))
    ]
    bending = [
        TrendModel(white=1, slope=size, slope_memory=memory, bend_memory=memory, is_renewed=True)
        for size, memory in product((0.1, 0.4, 1.5, 6, 40), (0.85, 0.94, 0.98))
    ]
    return [
        (0.3, [walk]),
        (0.3, [TrendModel(walk=1, slope=size) for size in (0.2, 0.5, 1, 2, 30)]),
        (0.12, [white]),
        (0.08, [TrendModel(white=1, slope=size) for size in (0.02, 0.3, 30)]),
        (0.08, smoothed),
        (0.35, red),
        (0.04, noisy_red),
        (0.02, red_walks),
        (0.06, drifting),
        (0.14, fading),
        (0.1, wandering),
        (0.1, settling),
        (0.05, bending),
    ]


_MODELS = sum(len(kind) for _, kind in kinds())
_SAMPLES_A_PASS = 4  # for which a state stays in the registers


class Bank(NamedTuple):
    """The Kalman filters of all the models, whose gains do not depend on the data. The last axis is the model's."""

    memories: Array  # (3, models): of the slope, the bend and the red noise
    gains: Array  # (samples, 5, models): one for each part of the state, then the precision of the innovation
    log_priors: Array  # (samples, models): with the part of the log likelihood that no datum enters
    covariances: Array  # (samples, models, 4, 4): of the state that follows each sample
    transitions: Array
    disturbances: Array
    white: Array
    has_slope: Mask
    is_renewed: Mask


@cache
def bank() -> Bank:
    models = [model for _, kind in kinds() for model in kind]
    transitions, disturbances, covariance = map(np.array, zip(*(model.matrices() for model in models), strict=True))
    white = np.array([model.white**2 for model in models])
    gains, covariances = np.empty((CONTEXT, 5, len(models))), np.empty((CONTEXT, len(models), 4, 4))
    memories = np.array(np.einsum("mii->im", transitions)[1:], order="C")
    riccati(memories, disturbances, white, covariance, gains, covariances)
    priors = np.concatenate([np.full(len(kind), prior / len(kind)) for prior, kind in kinds()])
    log_priors = np.log(priors) + np.log(gains[:, 4]).cumsum(axis=0) / 2
    has_slope, is_renewed = np.array([(model.slope > 0, model.is_renewed) for model in models]).T
    return Bank(memories, gains, log_priors, covariances, transitions, disturbances, white, has_slope, is_renewed)


@kernel(borrow=True)
def riccati(memories: Array, disturbances: Array, white: Array, covariance: Array, gains: Array, after: Array) -> None:
    """Fill in the bank's `gains`, and the covariance `after` each sample. The first `covariance` is overwritten."""
    for time in range(len(gains)):
        for m in range(len(white)):
            old, new, gain = covariance[m], after[time, m], gains[time, :, m]
            precision = gain[4] = 1 / (old[0, 0] + old[0, 3] + old[3, 0] + old[3, 3] + white[m])
            for i in range(4):
                gain[i] = (old[i, 0] + old[i, 3]) * precision
            for i in range(4):
                shared = old[i, 0] + old[i, 3]
                for j in range(4):
                    old[i, j] -= shared * gain[j]
            for side in range(2):  # the transition acts on the rows, and then on the columns
                given, moved = (new, old) if side else (old, new)
                for j in range(4):
                    moved[j, 0], moved[j, 1] = given[0, j] + given[1, j], memories[0, m] * given[1, j] + given[2, j]
                    moved[j, 2], moved[j, 3] = memories[1, m] * given[2, j], memories[2, m] * given[3, j]
            for i in range(4):
                for j in range(4):
                    new[i, j] = old[i, j] = old[i, j] + disturbances[m, i, j]


@kernel(inline=True)
def _filter(memories: Array, gains: Array, samples: Array, count: int, state: Array) -> None:
    """Take in the first `count` samples. The arrays are flat, since constant offsets let the loop vectorise."""
    n = _MODELS
    for m in range(n):
        level, slope, bend, red, total = state[m], state[n + m], state[2 * n + m], state[3 * n + m], state[4 * n + m]
        for time in range(count):
            at, error = 5 * n * time + m, samples[time] - level - red
            slope, bend = slope + gains[n + at] * error, bend + gains[2 * n + at] * error
            level, red = level + gains[at] * error + slope, memories[2 * n + m] * (red + gains[3 * n + at] * error)
            slope, bend = memories[m] * slope + bend, memories[n + m] * bend
            total += error * error * gains[4 * n + at]
        state[m], state[n + m], state[2 * n + m], state[3 * n + m], state[4 * n + m] = level, slope, bend, red, total


@kernel(borrow=True)
def filter_all(memories: Array, gains: Array, histories: Array, states: Array) -> None:
    """Add to `states` (histories, 5 × models) the state after each history, and its sum of squared innovations.

    `memories` and `gains` are those of the bank, flattened.
    """
    length = histories.shape[1]
    for start in range(0, length, _SAMPLES_A_PASS):
        for row in range(len(histories)):
            if start + _SAMPLES_A_PASS <= length:
                _filter(memories, gains[5 * _MODELS * start :], histories[row, start:], _SAMPLES_A_PASS, states[row])
            else:
                _filter(memories, gains[5 * _MODELS * start :], histories[row, start:], length - start, states[row])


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
