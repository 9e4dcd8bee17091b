"""The chance that noise would give a wave as good as one that the search found."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from phasecast.analysis.uneven.fitting import Wave, WaveFit

SIGNIFICANCE = 0.01  # the probabilities are approximate, and this keeps the measured rates well under 5%
MIN_CYCLES = 3  # a trend or a slow swell can pass for fewer
_SIDE = np.arange(1, 7) + 0.25  # cycles from a line to the frequencies at which the noise beside it is measured
_RAISED = 2.5  # times the noise model's level, which the median of a side seldom passes by chance
_MOSTLY_SMOOTH = 0.1  # a ratio of white noise under which the spectrum is too steep to trust its model
_CORNER = 0.3  # of the frequency at which the spectrum bends; below this it is flat
_LEVELS = 64  # of a wave, which stand for all its values
_PULSE_REACH = 0.15  # in cycles from its top
_LEVEL_FREEDOM = 12  # two for each frequency of a side


@dataclass(frozen=True)
class Line:
    """The grounds for one wave: false-alarm probabilities, and other frequencies that fit nearly as well."""

    p: float
    local_p: float  # against the noise at neighbouring frequencies
    cycles: int  # that hold a sample
    aliases: tuple[float, ...] = ()
    steady: bool = True  # false if it changes much in size or timing through the record

    @property
    def certain(self) -> bool:
        return self.local_p < SIGNIFICANCE and self.cycles >= MIN_CYCLES


def judge_line(before: WaveFit, after: WaveFit, lines: list[Line], aliases: tuple[float, ...], highest: float) -> Line:
    """The grounds for the last wave of `after`. `lines` has those for the others."""
    wave = after.waves[-1]
    log_p = local = log_false_alarm(before, after, highest)
    if log_p < math.log(SIGNIFICANCE):
        if not all(line.certain for line in lines):
            # Doubtful waves may be part of the noise, and taking them out would leave the next one standing alone.
            kept = [each for each, line in zip(after.waves, lines, strict=False) if line.certain]
            before = before.with_waves(*kept).settled()
            after = after.with_waves(*kept, wave, steps=0).with_waves(*kept, wave, steps=0)
        log_p = max(log_p, _log_shuffled_false_alarm(before, after, highest))
        local = log_false_alarm(before, after, highest, _gain_over_neighbours(before, after))
    cycles = min(int(wave.frequency), len(np.unique(np.floor(wave.frequency * after.times))))
    return Line(math.exp(min(log_p, 0)), math.exp(min(max(log_p, local), 0)), cycles, aliases)


def log_false_alarm(before: WaveFit, after: WaveFit, highest: float, gain: float | None = None) -> float:
    """The logarithm of the false-alarm probability of the last wave of `after`, which `before` lacks.

    Each fit has its own likeliest noise, and the ratio of their likelihoods is read as in an F test. The number of
    trials is Baluev's (2008), but each octave has an equal part of the risk: a search for very short periods then
    costs the long ones little. `gain` replaces the fall in the deviance.
    """
    wave = after.waves[-1]
    count = after.count_for(wave)
    if (half := (after.freedom - len(after.times) + count) / 2) < 0.5:
        return math.inf
    gain = max(before.deviance - after.deviance if gain is None else gain, 1e-9)
    explained, terms = -math.expm1(-gain / count), np.arange(wave.harmonics)
    # The tail of the beta distribution as a finite sum, since it is often too small for a float.
    counts = special.gammaln(half + terms) - special.gammaln(half) - special.gammaln(terms + 1)
    single = -half * gain / count + np.logaddexp.reduce(counts + terms * math.log(explained))
    peaks = max(wave.frequency, 1) * math.log(highest) * wave.harmonics * math.sqrt(1 + count * explained / 2)
    shapes = wave.harmonics * (wave.harmonics + 1)  # their reciprocals add up to 1
    return float(single + math.log(peaks * shapes))


def _gain_over_neighbours(before: WaveFit, after: WaveFit) -> float:
    """The fall in the deviance that the last wave brings, if the noise is as strong as at the frequencies beside it.

    Noise that is smooth or lies in a narrow band is stronger there than the noise model allows.
    """
    wave = after.waves[-1]
    line = wave.frequency * (1 + int(np.abs(after.weights[-1].view(np.complex128)).argmax()))
    left, taken = after.whitened(after.residual, after.curve(-1, after.times))
    variance = left @ left / after.freedom + 1e-300
    sides = [side for side in (line + _SIDE, line - _SIDE[line - _SIDE > 0.5]) if len(side)]
    powers = [np.median([after.gains(Wave(frequency))[0][0] for frequency in side]) for side in sides]
    level = max(powers) / (2 * math.log(2) * variance)
    gain = before.deviance - after.deviance
    noise, freedom = after.noise, _LEVEL_FREEDOM * wave.harmonics
    steep = noise.smooth and noise.white < _MOSTLY_SMOOTH and 2 * math.pi * noise.memory * line > _CORNER
    if level < _RAISED and not steep:
        return gain
    # The level is itself uncertain, as the denominator of an F ratio is.
    return min(gain, freedom * math.log1p(taken @ taken / (level * variance * freedom)))


def _log_shuffled_false_alarm(before: WaveFit, after: WaveFit, highest: float) -> float:
    """`log_false_alarm` against noise that takes the signal's own values in any order, where that is a risk.

    Normal noise seldom has a few large values or many equal ones, so any wave through them would seem significant.
    """
    harmonics, values = after.waves[-1].harmonics, before.residual
    tied = len(np.unique(after.values)) < len(values) / 2
    if harmonics == 1 and not tied and stats.kurtosis(values) < 0:
        return -math.inf
    shuffled = log_false_alarm(before, after, highest, _gain_over_shuffled(after))
    return min(shuffled, _log_pulse_false_alarm(after, highest)) if harmonics > 2 else shuffled


def _gain_over_shuffled(fit: WaveFit) -> float:
    """The fall in the deviance that the last wave brings, over a random draw from its values for each sample."""
    left, taken = fit.whitened(fit.residual, fit.curve(-1, fit.times))
    counts, edges = np.histogram(taken, _LEVELS)
    width = max(float(left.std()), float(edges[1] - edges[0]))
    levels = ((edges[1:] + edges[:-1]) / 2)[counts > 0]
    shuffled = np.full(len(left), -np.inf)
    for level, share in zip(levels, counts[counts > 0] / len(left), strict=True):
        shuffled = np.logaddexp(shuffled, math.log(share) - ((left + taken - level) / width) ** 2 / 2)
    return float(-2 * shuffled.sum() - left @ left / width**2)


def _log_pulse_false_alarm(fit: WaveFit, highest: float) -> float:
    """`log_false_alarm` for a narrow pulse, by ranks: the chance that so many of the extreme samples fall within it.

    A pulse needs many harmonics, but it has only a place and a width.
    """
    curve, frequency, count = fit.curve(-1, fit.times), fit.waves[-1].frequency, len(fit.times)
    curve -= np.median(curve)
    top = int(np.abs(curve).argmax())
    cycles = frequency * (fit.times - fit.times[top])
    distances = np.abs(cycles - np.round(cycles))
    inside = (curve / curve[top] > 0.5) & (distances < _PULSE_REACH)
    size, heights = int(inside.sum()), (curve + fit.residual) / curve[top]
    hits = inside & (heights > np.partition(heights, -size - 1)[-size - 1])
    # Samples of one and the same pulse may share its noise.
    independent = len(np.unique(np.round(cycles[hits]))) / max(hits.sum(), 1)
    single = stats.hypergeom.logpmf(np.arange(hits.sum(), size + 1), count, size, size)
    trials = frequency * math.log(highest) * count * size**2
    return float(independent * np.logaddexp.reduce(single) + math.log(trials))


def alternation_p(fit: WaveFit) -> float:
    """The chance that noise makes the odd and the even cycles of the last wave differ in size as much as they do."""
    curve = fit.curve(-1, fit.times)
    curve -= np.median(curve)
    phases = fit.waves[-1].frequency * fit.times
    signs = 1 - 2 * (np.round(phases - phases[np.abs(curve).argmax()]) % 2)  # each cycle is centred on the extreme
    whitened = fit.whitened(np.ones(len(curve)), curve, signs * curve, fit.residual)
    basis, sizes = np.linalg.qr(whitened.T)
    squares = (basis[:, 3] * sizes[3, 3]) ** 2
    # A sharp shape is fitted worst just where its cycles would differ, so the errors there count most.
    variance = max(squares.sum(), len(squares) * squares @ basis[:, 2] ** 2) / (fit.freedom - 1)
    return float(special.fdtrc(1, fit.freedom - 1, sizes[2, 3] ** 2 / (variance + 1e-300)))
