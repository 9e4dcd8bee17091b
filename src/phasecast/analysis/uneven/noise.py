"""The noise against which a period is judged: a correlated process plus white noise.

The process is Ornstein-Uhlenbeck's, which runs from white noise to a random walk, or its smooth relative, the Matérn
process of order 3/2. A Kalman filter on the value and its rate gives the exact likelihood of either at any times.
"""

import math
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.numerics.jit import kernel

_WHITE_RATIOS = 4.0 ** np.arange(-13, 3)  # from none that matters to so much that the rest is hardly seen
_MEMORY_FACTOR = 3.0  # between the time constants that are tried; the likelihood is flat enough for coarse steps
_LONGEST = 3.0  # in lengths of the record: a random walk, as far as the record can tell
_FORGOTTEN = 50.0  # time constants; longer intervals would only bring slow subnormal numbers
_RESCALE = 32  # variances that can be multiplied without underflow, which saves a logarithm for each
_EXACT = 1e-14  # of the variance: what is left below this is rounding error


@dataclass(frozen=True)
class Noise:
    """`memory` is the time constant of the correlated part, and `white` the other part's variance over its own."""

    memory: float = 0.0
    white: float = 0.0
    smooth: bool = False

    def whitened(self, times: Array, columns: Array) -> Array:
        """The columns in a basis in which this noise is white."""
        if not self.memory:
            return columns
        decays, turns = _transitions(times, self.memory)
        return _innovations(decays, turns * self.smooth, np.ascontiguousarray(columns), self.white)


def likeliest_noise(times: Array, residual: Array) -> tuple[Noise, float]:
    """The noise that fits best, and its deviance: -2 times the log-likelihood, up to a constant."""
    count, ratios = len(times), len(_WHITE_RATIOS)
    shortest = np.partition(np.diff(times), count // 10)[count // 10]
    memories = _LONGEST / _MEMORY_FACTOR ** np.arange(math.log(_LONGEST / shortest, _MEMORY_FACTOR) + 1)
    whites, smooths = np.tile(_WHITE_RATIOS, 2).astype(float), np.repeat([0.0, 1.0], ratios)
    sums = np.array([_likelihood_sums(*_transitions(times, each), residual, whites, smooths) for each in memories])
    deviances = count * np.log(sums[:, 0] * np.exp(sums[:, 1] / count) / count + _EXACT)
    row, column = np.unravel_index(deviances.argmin(), deviances.shape)
    if (plain := count * math.log(residual @ residual / count + _EXACT)) <= deviances[row, column]:
        return Noise(), plain
    return Noise(float(memories[row]), float(whites[column]), bool(smooths[column])), float(deviances[row, column])


def _transitions(times: Array, memory: float) -> tuple[Array, Array]:
    """How much of the state is left from the previous sample, and how far its value and its rate have mixed."""
    steps = np.full(len(times), _FORGOTTEN)
    np.minimum((times[1:] - times[:-1]) / memory, _FORGOTTEN, out=steps[1:])
    decays = np.exp(-steps)
    return decays, decays * steps


@kernel(inline=True)
def _advanced(decay: float, turn: float, value: float, rate: float) -> tuple[float, float]:
    mixed = turn * (value + rate)
    return decay * value + mixed, decay * rate - mixed


@kernel(inline=True)
def _known(decay: float, turn: float, value: float, both: float, rate: float) -> tuple[float, float, float]:
    """Advance the part of the state's covariance that earlier samples explain. The whole of it is the identity."""
    (a, c), (b, d) = _advanced(decay, turn, value, both), _advanced(decay, turn, both, rate)
    value, both = _advanced(decay, turn, a, b)
    return value, both, _advanced(decay, turn, c, d)[1]


@kernel
def _innovations(decays: Array, turns: Array, columns: Array, white: float) -> Array:
    result, values, rates = np.empty_like(columns), np.zeros(columns.shape[1]), np.zeros(columns.shape[1])
    a = b = c = 0.0
    for i in range(len(decays)):
        a, b, c = _known(decays[i], turns[i], a, b, c)
        precision = 1 / (1 - a + white)
        gain, rate_gain, scale = (1 - a) * precision, -b * precision, math.sqrt(precision)
        for j in range(len(values)):
            value, rate = _advanced(decays[i], turns[i], values[j], rates[j])
            surprise = columns[i, j] - value
            values[j], rates[j], result[i, j] = value + gain * surprise, rate + rate_gain * surprise, scale * surprise
        a, b, c = a + gain * (1 - a), b - gain * b, c - rate_gain * b
    return result


@kernel
def _likelihood_sums(decays: Array, turns: Array, signal: Array, whites: Array, smooths: Array) -> tuple[Array, Array]:
    """For each noise, the sum of the squared innovations and the covariance's log-determinant."""
    count = len(whites)
    values, rates, squares, logs = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    aa, bb, cc, products = np.zeros(count), np.zeros(count), np.zeros(count), np.ones(count)
    for i in range(len(decays)):
        decay, turn, sample = decays[i], turns[i], signal[i]
        for j in range(count):
            a, b, c = _known(decay, turn * smooths[j], aa[j], bb[j], cc[j])
            value, rate = _advanced(decay, turn * smooths[j], values[j], rates[j])
            precision, surprise = 1 / (1 - a + whites[j]), sample - value
            gain, rate_gain = (1 - a) * precision, -b * precision
            values[j], rates[j] = value + gain * surprise, rate + rate_gain * surprise
            aa[j], bb[j], cc[j] = a + gain * (1 - a), b - gain * b, c - rate_gain * b
            squares[j] += precision * surprise * surprise
            products[j] *= 1 - a + whites[j]
        if i % _RESCALE == _RESCALE - 1 or i == len(decays) - 1:
            for j in range(count):
                logs[j] += math.log(products[j])
                products[j] = 1.0
    return squares, logs
