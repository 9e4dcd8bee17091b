"""The noise against which a period is judged: an Ornstein-Uhlenbeck process plus white noise.

The family runs from white noise to a random walk. A Kalman filter gives its exact likelihood at any times.
"""

import math
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.numerics.jit import kernel

_WHITE_RATIOS = 3.0 ** np.arange(-12, 4)
_MEMORY_FACTOR = 3.0  # between the time constants that are tried; finer steps changed no rate of the benchmark
_LONGEST = 3.0  # in lengths of the record: a random walk, as far as the record can tell
_RESCALE = 16  # variances that can be multiplied without underflow, which saves a logarithm for each
_EXACT = 1e-14  # of the variance: what is left below this is rounding error


@dataclass(frozen=True)
class Noise:
    """`memory` is the time constant of the correlated part, and `white` the other part's variance over its own."""

    memory: float = 0.0
    white: float = 0.0

    def whitened(self, times: Array, columns: Array) -> Array:
        """The columns in a basis in which this noise is white."""
        if not self.memory:
            return columns
        return _innovations(_decays(times, self.memory), np.ascontiguousarray(columns), self.white)


def likeliest_noise(times: Array, residual: Array) -> tuple[Noise, float]:
    """The noise that fits best, and its deviance: -2 times the log-likelihood, up to a constant."""
    count = len(times)
    best, least = Noise(), count * math.log(residual @ residual / count + _EXACT)
    shortest = np.quantile(np.diff(times), 0.1, method="lower")
    for memory in _LONGEST / _MEMORY_FACTOR ** np.arange(math.log(_LONGEST / shortest, _MEMORY_FACTOR) + 1):
        squares, logs = _likelihood_sums(_decays(times, memory), residual, _WHITE_RATIOS)
        deviances = count * np.log(squares / count + _EXACT * np.exp(-logs / count)) + logs
        if deviances.min() < least:
            best, least = Noise(float(memory), float(_WHITE_RATIOS[deviances.argmin()])), float(deviances.min())
    return best, least


def _decays(times: Array, memory: float) -> Array:
    """How much of the state is left from the previous sample. The floor keeps subnormal numbers out of the filter."""
    decays = np.zeros(len(times))
    decays[1:] = np.exp(np.maximum((times[:-1] - times[1:]) / memory, -50.0))
    return decays


@kernel
def _innovations(decays: Array, columns: Array, white: float) -> Array:
    result, states, variance = np.empty_like(columns), np.zeros(columns.shape[1]), 1.0
    for i in range(len(decays)):
        variance = 1 + decays[i] ** 2 * (variance - 1)
        gain, scale = variance / (variance + white), 1 / math.sqrt(variance + white)
        for j in range(len(states)):
            surprise = columns[i, j] - decays[i] * states[j]
            states[j] = decays[i] * states[j] + gain * surprise
            result[i, j] = scale * surprise
        variance = gain * white
    return result


@kernel
def _likelihood_sums(decays: Array, values: Array, whites: Array) -> tuple[Array, Array]:
    """For each ratio of white noise, the sum of the squared innovations and the covariance's log-determinant."""
    count = len(whites)
    states, squares, logs = np.zeros(count), np.zeros(count), np.zeros(count)
    variances, products = np.ones(count), np.ones(count)
    for i in range(len(decays)):
        decay, value = decays[i], values[i]
        for j in range(count):
            variance = 1 + decay * decay * (variances[j] - 1)
            precision, surprise = 1 / (variance + whites[j]), value - decay * states[j]
            states[j] = decay * states[j] + variance * precision * surprise
            variances[j] = variance * precision * whites[j]
            squares[j] += precision * surprise * surprise
            products[j] *= variance + whites[j]
        if i % _RESCALE == _RESCALE - 1 or i == len(decays) - 1:
            for j in range(count):
                logs[j] += math.log(products[j])
                products[j] = 1.0
    return squares, logs
