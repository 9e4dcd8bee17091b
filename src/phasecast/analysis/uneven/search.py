"""Take waves out of a signal one by one, for as long as noise cannot explain the next."""

from dataclasses import dataclass, replace

from phasecast.analysis.uneven.candidates import SAMPLES_PER_HARMONIC, next_wave
from phasecast.analysis.uneven.fitting import Wave, WaveFit, fit_waves, is_harmonic
from phasecast.analysis.uneven.noise import Noise
from phasecast.analysis.uneven.periodogram import Periodogram, highest_peaks
from phasecast.analysis.uneven.significance import MIN_CYCLES, SIGNIFICANCE, Line, alternation_p, judge_line
from phasecast.base.arrays import Array

_ROUNDS = 6  # a tide has about as many strong lines
_SIDEBAND = 1.0  # cycles from a wave, within which another is no period of its own
_UNSTEADY = 0.2  # of a wave's variance; a sideband so strong means that the wave all but dies out or slips
_WINDOW_PEAKS = 3  # such as a day, a year and half a day
_ALTERNATES, _MAY_ALTERNATE = 0.001, 0.1  # the p-values at which twice the period is taken, and at which it is named
_FEW = 100  # samples; among more, eclipses that differ would show it clearly


@dataclass(frozen=True, eq=False)
class Detection:
    """The joint fit, and a line for each of its waves. If none is significant, the one wave is the best there was."""

    fit: WaveFit
    lines: tuple[Line, ...]
    frequencies: Array
    power: Array


def search_waves(times: Array, values: Array, highest: float) -> Detection:
    """The periodic waves, of up to `highest` cycles, in standardised values at rising times from 0 to 1."""
    periodogram = Periodogram(times, highest)
    rhythms = periodogram.frequencies[highest_peaks(periodogram.window(), _WINDOW_PEAKS)]
    fit = fit_waves(times, values, (), Noise(), 0)
    power = periodogram.power(fit.residual)
    fit = fit.settled()
    lines: list[Line] = []
    while len(lines) < _ROUNDS and fit.freedom >= SAMPLES_PER_HARMONIC:
        better, line = _shaped(fit, *next_wave(fit, periodogram, rhythms, highest), lines, highest)
        if line.p >= SIGNIFICANCE:
            fit, lines = (fit, lines) if lines else (better, [line])
            break
        frequency = better.waves[-1].frequency
        beside = [i for i, wave in enumerate(fit.waves) if abs(wave.frequency - frequency) < _SIDEBAND]
        if beside and lines[beside[0]].cycles >= MIN_CYCLES:
            # The earlier wave changes its size or its timing, and more sidebands would only describe how.
            if fit.residual.var() - better.residual.var() > _UNSTEADY * fit.curve(beside[0], times).var():
                lines[beside[0]] = replace(lines[beside[0]], local_p=1.0, steady=False)
            break
        if line.certain and (twice := [wave for wave in fit.waves if is_harmonic(wave.frequency, 2 * frequency, 1)]):
            harmonics = max(2 * twice[0].harmonics, better.waves[-1].harmonics)
            if (merged := _doubled(fit, lines, fit.waves.index(twice[0]), harmonics)) is not None:
                fit, lines = merged
                continue
        fit, lines = better, [*lines, line]
    return Detection(fit, _reviewed(fit, lines, highest), periodogram.frequencies, power)


def _shaped(
    fit: WaveFit, better: WaveFit, aliases: tuple[float, ...], lines: list[Line], highest: float
) -> tuple[WaveFit, Line]:
    """The last wave of `better` with the grounds for it, in a simpler or a longer form if they call for one."""
    line, wave = judge_line(fit, better, lines, aliases, highest), better.waves[-1]
    if not line.certain and line.cycles >= MIN_CYCLES and wave.harmonics > 1:
        # Few samples may establish a sinusoid, but not the further parameters of a shape.
        plain = better.with_waves(*better.waves[:-1], Wave(wave.frequency)).settled()
        plain_line = judge_line(fit, plain, lines, aliases, highest)
        return (plain, plain_line) if plain_line.certain else (better, line)
    # Unequal eclipses have most of their power at half the period, and few samples can leave the true one behind.
    if not line.certain or wave.harmonics == 1 or (p := alternation_p(better)) > _MAY_ALTERNATE:
        return better, line
    if p < _ALTERNATES and (doubled := _doubled(better, [*lines, line], len(lines), 2 * wave.harmonics)):
        return doubled[0], doubled[1][-1]
    doubtful = p < _ALTERNATES or (wave.harmonics > 2 and better.freedom < _FEW)
    return better, replace(line, aliases=(*aliases, wave.frequency / 2)) if doubtful else line


def _doubled(fit: WaveFit, lines: list[Line], position: int, harmonics: int) -> tuple[WaveFit, list[Line]] | None:
    """The fit with one wave at twice its period, or None if the record has too few cycles or samples for that."""
    waves, lines, wave = list(fit.waves), list(lines), fit.waves[position]
    if wave.frequency < 2 * MIN_CYCLES or fit.freedom - 2 * (harmonics - wave.harmonics) < SAMPLES_PER_HARMONIC:
        return None
    waves[position] = Wave(wave.frequency / 2, harmonics)
    lines[position] = replace(lines[position], aliases=tuple(alias / 2 for alias in lines[position].aliases))
    return fit.with_waves(*waves).settled(), lines


def _reviewed(fit: WaveFit, lines: list[Line], highest: float) -> tuple[Line, ...]:
    """In a signal that is periodic anyway, judge each doubtful wave again: later ones may have been its noise."""
    reviewed = list(lines)
    for i, line in enumerate(lines):
        if line.steady and not line.certain and any(other.certain for other in lines):
            others = (*fit.waves[:i], *fit.waves[i + 1 :])
            before, after = fit.with_waves(*others, steps=0), fit.with_waves(*others, fit.waves[i], steps=0)
            reviewed[i] = judge_line(before, after, [], line.aliases, highest)
    return tuple(reviewed)
