"""The chance that noise would give a wave as good as one that the search found."""

import math

import numpy as np
from scipy import special

from phasecast.analysis.uneven.fitting import Fit, Wave

_SIDE = np.arange(1, 7) + 0.25  # cycles from a line to the frequencies at which the noise beside it is measured
_RAISED = 2.5  # times the noise model's level; by chance one side of a true line in twenty is higher


def log_false_alarm(before: Fit, after: Fit, highest: float, gain: float | None = None) -> float:
    """The logarithm of the false-alarm probability of the last wave of `after`, which `before` lacks.

    Each fit has its own likeliest noise, and the ratio of their likelihoods is read as in an F test. The number of
    trials is Baluev's (2008), but each octave has an equal part of the risk: a search for very short periods then
    costs the long ones little. `gain` replaces the fall in the deviance.
    """
    wave, count = after.waves[-1], len(after.times)
    gain = max(before.deviance - after.deviance if gain is None else gain, 1e-9)
    explained, half, terms = -math.expm1(-gain / count), after.freedom / 2, np.arange(wave.harmonics)
    # The tail of the beta distribution as a finite sum, since it is often too small for a float.
    counts = special.gammaln(half + terms) - special.gammaln(half) - special.gammaln(terms + 1)
    single = -half * gain / count + np.logaddexp.reduce(counts + terms * math.log(explained))
    peaks = max(wave.frequency, 1) * math.log(highest) * wave.harmonics * math.sqrt(1 + count * explained / 2)
    shapes = wave.harmonics * (wave.harmonics + 1)  # their reciprocals add up to 1
    return float(single + math.log(peaks * shapes))


def gain_over_neighbours(before: Fit, after: Fit) -> float:
    """The fall in the deviance that the last wave brings, if the noise is as strong as at the frequencies beside it.

    Noise that is smooth or lies in a narrow band is stronger there than the noise model allows.
    """
    wave, count = after.waves[-1], len(after.times)
    line = wave.frequency * (1 + int(np.abs(after.weights[-1].view(np.complex128)).argmax()))
    left, taken = after.noise.whitened(after.times, np.column_stack([after.residual, after.curve(-1, after.times)])).T
    variance = left @ left / after.freedom + 1e-300
    sides = [side for side in (line + _SIDE, line - _SIDE[line - _SIDE > 0.5]) if len(side)]
    powers = [np.median([after.gains(Wave(frequency))[0][0] for frequency in side]) for side in sides]
    level = max(powers) / (2 * math.log(2) * variance)
    gain = before.deviance - after.deviance
    return gain if level < _RAISED else min(gain, count * math.log1p(taken @ taken / (level * variance * count)))
