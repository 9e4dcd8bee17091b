"""The frequency and the shape of the wave that best explains what a fit leaves."""

import math
from dataclasses import replace

import numpy as np

from phasecast.analysis.uneven.fitting import UNRESOLVED, Wave, WaveFit, is_harmonic
from phasecast.analysis.uneven.periodogram import OVERSAMPLING, Periodogram, comb_sums, highest_peaks
from phasecast.analysis.uneven.significance import MIN_CYCLES, log_false_alarm
from phasecast.base.arrays import Array

_SLOWEST = 0.5  # cycles; the straight line stands for anything slower
_PEAKS = 6  # of each periodogram that are fitted: a line, its nearest aliases and a harmonic
_COMBS = (3, 8)  # harmonics whose powers are added up to find a sharp shape
_MAX_HARMONICS = 24  # enough for a dip of a twenty-fifth of the cycle
_FIRST_HARMONICS = 4  # a cheap first look, which settles most shapes
SAMPLES_PER_HARMONIC = 5  # with fewer, a wave of any period can be bent through the samples
_FAINT = 0.01  # of the strongest harmonic's power; other lines leak this much
_ABOVE_NOISE = 5.0  # a harmonic's sum of squares in variances of the noise, which gives 2 on average
_RELATIVES = (1 / 2, 1 / 3, 1 / 4, 2, 3)  # the highest peak may be a harmonic, and a comb may have twice the period
_RIVAL = math.log(100)  # an alias is named unless its false-alarm probability is 100 times higher
_FAR_BEHIND = 0.25  # of the best candidate's height, below which another is not worth a fit


def next_wave(
    fit: WaveFit, periodogram: Periodogram, rhythms: Array, highest: float
) -> tuple[WaveFit, tuple[float, ...]]:
    """The fit with one more wave, and its aliases. `rhythms` are the frequencies at which the times repeat."""
    tried: dict[WaveFit, float] = {}

    def best_with(frequencies: list[float]) -> WaveFit:
        for frequency in frequencies:
            known = (each.waves[-1] for each in tried)
            new = all(abs(frequency - wave.frequency) * wave.harmonics > UNRESOLVED for wave in known)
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
    rivals = [each.waves[-1].frequency for each in ranked if tried[each] <= tried[best] + _RIVAL]
    best = _shortest(fit, best.settled(), highest)
    frequency = best.waves[-1].frequency
    aliases: list[float] = []
    for rival in rivals:
        if not any(is_harmonic(rival, other) or is_harmonic(other, rival) for other in (frequency, *aliases)):
            aliases.append(rival)
    return best, tuple(aliases)


def _shortest(fit: WaveFit, best: WaveFit, highest: float) -> WaveFit:
    """Any multiple of a period fits as well as the period, so it must fit clearly better to be kept."""
    *others, wave = best.waves
    for parts in (2, 3):
        if parts <= wave.harmonics and parts * wave.frequency <= highest:
            shorter = best.with_waves(*others, Wave(parts * wave.frequency, wave.harmonics // parts)).settled()
            if log_false_alarm(fit, shorter, highest) < min(log_false_alarm(fit, best, highest) + _RIVAL, 0):
                return _shortest(fit, shorter, highest)
    return best


def _candidates(fit: WaveFit, periodogram: Periodogram) -> list[float]:
    """Peaks of what the fit leaves. Whitening shows a fast wave under slow noise, but may hide a slow one."""
    signals = [fit.residual]
    if fit.noise.memory:
        signals.append(fit.whitened(fit.residual)[0])
    found, cost = [], np.log(np.maximum(periodogram.frequencies, 1))
    for signal in signals:
        heights = -fit.freedom / 2 * np.log(1.001 - periodogram.power(signal))
        peaks = highest_peaks(heights - cost, _PEAKS)
        found += [*periodogram.frequencies[peaks[heights[peaks] > _FAR_BEHIND * heights.max()]]]
        for teeth in (teeth for teeth in _COMBS if teeth <= fit.freedom / SAMPLES_PER_HARMONIC):
            # The last tooth runs over the grid, so that the fundamental is found as finely as it needs.
            sums = comb_sums(heights, teeth)
            sums[: MIN_CYCLES * teeth * OVERSAMPLING] = 0
            found += [*periodogram.frequencies[highest_peaks(sums - cost, 2)] / teeth]
    return [frequency for frequency in found if frequency > _SLOWEST and not _is_taken(fit, frequency)]


def _most_harmonics(fit: WaveFit, frequency: float) -> int:
    freedom = fit.freedom - len(fit.times) + fit.count_for(Wave(frequency, _FIRST_HARMONICS))
    most = min(int(freedom / SAMPLES_PER_HARMONIC), _MAX_HARMONICS) if frequency >= MIN_CYCLES else 1
    # Two waves could share a line in any proportion, as a weekly one would share the daily line.
    return next((order - 1 for order in range(2, most + 1) if _is_taken(fit, order * frequency)), max(most, 1))


def _is_taken(fit: WaveFit, frequency: float) -> bool:
    return any(is_harmonic(frequency, wave.frequency, wave.harmonics) for wave in fit.waves)


def _with_shape(fit: WaveFit, frequency: float) -> WaveFit:
    """The fit with a further wave near this frequency, of as many harmonics as it needs."""
    harmonics = _harmonics(fit, frequency)
    better = fit.with_waves(*fit.waves, Wave(frequency, harmonics))
    # A sharper frequency and noise that no longer has to cover the wave can both change the count.
    rest = replace(fit, noise=better.noise)
    frequency = better.waves[-1].frequency
    needed = _harmonics(rest, frequency)
    return better if needed == harmonics else better.with_waves(*better.waves[:-1], Wave(frequency, needed))


def _harmonics(fit: WaveFit, frequency: float) -> int:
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
