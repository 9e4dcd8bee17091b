"""Take waves out of a signal one by one, for as long as noise cannot explain the next."""

import math
from dataclasses import dataclass, replace

import numpy as np

from phasecast.analysis.uneven.fitting import Fit, Wave, fit_waves
from phasecast.analysis.uneven.noise import Noise
from phasecast.analysis.uneven.periodogram import OVERSAMPLING, Periodogram, comb_sums, highest_peaks
from phasecast.analysis.uneven.significance import (
    alternation_p,
    gain_over_neighbours,
    log_false_alarm,
    log_shuffled_false_alarm,
)
from phasecast.base.arrays import Array

SIGNIFICANCE = 0.01  # the probabilities are approximate, and this keeps the measured rates well under 5%
MIN_CYCLES = 3  # a trend or a slow swell can pass for fewer
_SLOWEST = 0.5  # cycles; the straight line stands for anything slower
_ROUNDS = 6  # a tide has about as many strong lines
_PEAKS = 6  # of each periodogram that are fitted: a line, its nearest aliases and a harmonic
_COMBS = (3, 8)  # harmonics whose powers are added up to find a sharp shape
_MAX_HARMONICS = 24  # enough for a dip of a twenty-fifth of the cycle
_FIRST_HARMONICS = 4  # a cheap first look, which settles most shapes
_SAMPLES_PER_HARMONIC = 5  # with fewer, a wave of any period can be bent through the samples
_FAINT = 0.01  # of the strongest harmonic's power; other lines leak this much
_ABOVE_NOISE = 5.0  # a harmonic's sum of squares in variances of the noise, which gives 2 on average
_RELATIVES = (1 / 2, 1 / 3, 1 / 4, 2, 3)  # the highest peak may be a harmonic, and a comb may have twice the period
_RIVAL = math.log(100)  # an alias is named unless its false-alarm probability is 100 times higher
_FAR_BEHIND = 0.25  # of the best candidate's height, below which another is not worth a fit
_UNRESOLVED = 0.4  # cycles in the record, within which two frequencies are one
_WINDOW_PEAKS = 3  # such as a day, a year and half a day
_ALTERNATES, _MAY_ALTERNATE = 0.001, 0.1  # the p-values at which twice the period is taken, and at which it is named


@dataclass(frozen=True)
class Line:
    """The grounds for one wave: false-alarm probabilities, and other frequencies that fit nearly as well."""

    p: float
    local_p: float  # against the noise at neighbouring frequencies
    cycles: int  # that hold a sample
    aliases: tuple[float, ...] = ()

    @property
    def certain(self) -> bool:
        return self.local_p < SIGNIFICANCE and self.cycles >= MIN_CYCLES


@dataclass(frozen=True, eq=False)
class Search:
    """The joint fit, and a line for each of its waves. If none is significant, the one wave is the best there was."""

    fit: Fit
    lines: tuple[Line, ...]
    frequencies: Array
    power: Array


def search_waves(times: Array, values: Array, highest: float) -> Search:
    """The periodic waves, of up to `highest` cycles, in standardised values at rising times from 0 to 1."""
    periodogram = Periodogram(times, highest)
    rhythms = periodogram.frequencies[highest_peaks(periodogram.window(), _WINDOW_PEAKS)]
    fit = fit_waves(times, values, (), Noise(), 0)
    power = periodogram.power(fit.residual)
    fit = fit.with_waves()
    lines: list[Line] = []
    while len(lines) < _ROUNDS and fit.freedom >= _SAMPLES_PER_HARMONIC:
        better, aliases = _next_wave(fit, periodogram, rhythms, highest)
        line = _judged(fit, better, lines, aliases, highest)
        if not line.certain and line.cycles >= MIN_CYCLES and better.waves[-1].harmonics > 1:
            # Few samples may establish a sinusoid, but not the further parameters of a shape.
            plain = better.with_waves(*better.waves[:-1], Wave(better.waves[-1].frequency))
            if (plain_line := _judged(fit, plain, lines, aliases, highest)).certain:
                better, line = plain, plain_line
        if line.certain:
            better, line = _doubled_if_alternating(better, line)
        if line.p < SIGNIFICANCE or not lines:
            fit, lines = better, [*lines, line]
        if line.p >= SIGNIFICANCE:
            break
    return Search(fit, tuple(lines), periodogram.frequencies, power)


def _next_wave(fit: Fit, periodogram: Periodogram, rhythms: Array, highest: float) -> tuple[Fit, tuple[float, ...]]:
    tried: dict[Fit, float] = {}

    def best_with(frequencies: list[float]) -> Fit:
        for frequency in frequencies:
            known = (each.waves[-1] for each in tried)
            new = all(abs(frequency - wave.frequency) * wave.harmonics > _UNRESOLVED for wave in known)
            if new and _SLOWEST < frequency <= highest:
                candidate = _with_shape(fit, frequency)
                tried[candidate] = log_false_alarm(fit, candidate, highest)
        return min(tried, key=tried.__getitem__)

    best = best_with(_candidates(fit, periodogram) or [1.0])
    if tried[best] < 0:
        found = best.waves[-1].frequency
        best = best_with([abs(found + sign * rhythm) for rhythm in rhythms for sign in (1, -1)])
        best = best_with([best.waves[-1].frequency * ratio for ratio in _RELATIVES])
    ranked = sorted(tried, key=tried.__getitem__)
    rivals = {each.waves[-1].frequency: each for each in ranked if tried[each] <= tried[best] + _RIVAL}
    # Any multiple of a period fits as well as the period, so it must fit clearly better to be taken.
    best = rivals[max(rival for rival in rivals if is_harmonic(rival, best.waves[-1].frequency))]
    best = best.with_waves(*best.waves, steps=4)
    frequency = best.waves[-1].frequency
    aliases: list[float] = []
    for rival in rivals:
        if not any(is_harmonic(rival, other) or is_harmonic(other, rival) for other in (frequency, *aliases)):
            aliases.append(rival)
    return best, tuple(aliases)


def _judged(before: Fit, after: Fit, lines: list[Line], aliases: tuple[float, ...], highest: float) -> Line:
    """The grounds for the last wave of `after`. `lines` has those for the others."""
    wave = after.waves[-1]
    log_p = local = log_false_alarm(before, after, highest)
    if log_p < math.log(SIGNIFICANCE):
        if not all(line.certain for line in lines):
            # Doubtful waves may be part of the noise, and taking them out would leave the next one standing alone.
            kept = [each for each, line in zip(after.waves, lines, strict=False) if line.certain]
            before, after = before.with_waves(*kept, steps=0), after.with_waves(*kept, wave, steps=0)
            before, after = (each.with_waves(*each.waves, steps=0) for each in (before, after))
        log_p = max(log_p, log_shuffled_false_alarm(before, after, highest))
        local = log_false_alarm(before, after, highest, gain_over_neighbours(before, after))
    cycles = min(int(wave.frequency), len(np.unique(np.floor(wave.frequency * after.times))))
    return Line(math.exp(min(log_p, 0)), math.exp(min(max(log_p, local), 0)), cycles, aliases)


def _doubled_if_alternating(fit: Fit, line: Line) -> tuple[Fit, Line]:
    """Unequal eclipses have most of their power at half the period, and few samples can leave the true one behind."""
    *others, wave = fit.waves
    if wave.harmonics == 1 or wave.frequency < 2 * MIN_CYCLES or (p := alternation_p(fit)) > _MAY_ALTERNATE:
        return fit, line
    if p > _ALTERNATES or fit.freedom - 2 * wave.harmonics < _SAMPLES_PER_HARMONIC:
        return fit, replace(line, aliases=(*line.aliases, wave.frequency / 2))
    doubled = fit.with_waves(*others, Wave(wave.frequency / 2, 2 * wave.harmonics))
    return doubled, replace(line, aliases=tuple(alias / 2 for alias in line.aliases))


def is_harmonic(frequency: float, fundamental: float, most: int = 2 * _MAX_HARMONICS) -> bool:
    """Whether the record cannot tell a frequency from a low multiple of another, or from that itself."""
    order = round(frequency / fundamental)
    return 1 <= order <= most and abs(frequency - order * fundamental) < _UNRESOLVED


def _candidates(fit: Fit, periodogram: Periodogram) -> list[float]:
    """Peaks of what the fit leaves. Whitening shows a fast wave under slow noise, but may hide a slow one."""
    signals = [fit.residual]
    if fit.noise.memory:
        signals.append(fit.whitened(fit.residual)[0])
    found, cost = [], np.log(np.maximum(periodogram.frequencies, 1))
    for signal in signals:
        heights = -fit.freedom / 2 * np.log(1.001 - periodogram.power(signal))
        peaks = highest_peaks(heights - cost, _PEAKS)
        found += [*periodogram.frequencies[peaks[heights[peaks] > _FAR_BEHIND * heights.max()]]]
        for teeth in (teeth for teeth in _COMBS if teeth <= fit.freedom / _SAMPLES_PER_HARMONIC):
            # The last tooth runs over the grid, so that the fundamental is found as finely as it needs.
            sums = comb_sums(heights, teeth)
            sums[: MIN_CYCLES * teeth * OVERSAMPLING] = 0
            found += [*periodogram.frequencies[highest_peaks(sums - cost, 2)] / teeth]
    return [frequency for frequency in found if frequency > _SLOWEST and not _is_taken(fit, frequency)]


def _most_harmonics(fit: Fit, frequency: float) -> int:
    freedom = fit.freedom - len(fit.times) + fit.count_for(Wave(frequency, _FIRST_HARMONICS))
    most = min(int(freedom / _SAMPLES_PER_HARMONIC), _MAX_HARMONICS) if frequency >= MIN_CYCLES else 1
    # Two waves could share a line in any proportion, as a weekly one would share the daily line.
    return next((order - 1 for order in range(2, most + 1) if _is_taken(fit, order * frequency)), max(most, 1))


def _is_taken(fit: Fit, frequency: float) -> bool:
    return any(is_harmonic(frequency, wave.frequency, wave.harmonics) for wave in fit.waves)


def _with_shape(fit: Fit, frequency: float) -> Fit:
    """The fit with a further wave near this frequency, of as many harmonics as it needs."""
    harmonics = _harmonics(fit, frequency)
    better = fit.with_waves(*fit.waves, Wave(frequency, harmonics))
    # A sharper frequency and noise that no longer has to cover the wave can both change the count.
    rest = replace(fit, noise=better.noise)
    frequency = better.waves[-1].frequency
    needed = _harmonics(rest, frequency)
    return better if needed == harmonics else better.with_waves(*better.waves[:-1], Wave(frequency, needed))


def _harmonics(fit: Fit, frequency: float) -> int:
    """The harmonics up to the first two in a row that are faint. Beyond such a gap lies another line."""
    most = _most_harmonics(fit, frequency)
    for count in sorted({min(_FIRST_HARMONICS, most), most}):
        gains, total = fit.gains(Wave(frequency, count))
        variance = (total - gains.sum()) / (fit.freedom - 2 * count)
        faint = np.append(gains < max(_FAINT * gains.max(), _ABOVE_NOISE * variance), [True, True])
        needed = int((faint[:-1] & faint[1:]).argmax())
        if needed < count - 1:
            break
    return max(needed, 1)
