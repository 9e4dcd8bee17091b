"""Whether stretches that look different are one chaotic system, which has only stayed in one part of its attractor."""

import numpy as np
from scipy import ndimage

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.base.seeds import stream
from phasecast.numerics import Ridge
from phasecast.numerics.monomials import monomials
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.periods import rhythm, speed_period

_COORDINATES, _CHANNELS, _DEGREE = 3, 3, 5
_STEPS_A_PERIOD = 12
_ROWS = 4000
_JITTER = 0.02  # of the spread: without it, any local fit to clean data is many times better than a global one
_TYPICAL = 0.98  # errors beyond this quantile count as that
_RHYTHMIC = 0.7  # the rise of the autocorrelation to the next cycle, above which the signal is no broadband chaos
_NONLINEAR = 0.35  # the law's error against a linear model's
_ALIKE = 1.2  # and against that of a law for each regime


def obeys_one_law(values: Array, labels: Indices, cycle: float) -> bool:
    """Whether one polynomial map predicts a standardised signal well, and about as well as one for each label."""
    if rhythm(values[: _ROWS * 10], cycle) > _RHYTHMIC:
        return False
    values = values[:, :_CHANNELS] + _JITTER * stream(0, "jitter").standard_normal(values[:, :_CHANNELS].shape)
    delay = max(round(speed_period(ndimage.uniform_filter1d(values, 5, axis=0)) / _STEPS_A_PERIOD), 1)
    taps, means = -(-_COORDINATES // values.shape[1]), ndimage.uniform_filter1d(values, delay, axis=0)
    times = spread_evenly(np.arange(taps * delay, len(values) - delay), _ROWS)
    if not len(times):
        return False
    states = delay_windows(means, times, taps, delay).reshape(len(times), -1)
    terms, targets, labels = monomials(states, _DEGREE), means[times + delay], labels[times]
    sizes = np.bincount(labels)  # a regime that is too brief for a law of its own goes with the largest
    labels = np.where(sizes[labels] < 2 * terms.shape[1], sizes.argmax(), labels)
    shared, linear = _error(terms, targets), _error(terms[:, : states.shape[1] + 1], targets)
    own = sum(
        np.mean(labels == each) * np.log(_error(terms[labels == each], targets[labels == each]))
        for each in np.unique(labels)
    )
    return bool(shared < _NONLINEAR * linear and shared < _ALIKE * np.exp(own))


def _error(terms: Array, targets: Array) -> float:
    """The typical RMS error of a regression, raised by what its terms would gain on noise."""
    weights = Ridge(terms.shape[1], targets.shape[1]).add(np.hstack([terms, targets])).solve(1e-4)
    squares = np.mean((terms @ weights - targets) ** 2, axis=1)
    spare = max(1 - terms.shape[1] / len(terms), 0.1)
    return float(np.sqrt(np.minimum(squares, np.quantile(squares, _TYPICAL)).mean())) / spare + 1e-12
