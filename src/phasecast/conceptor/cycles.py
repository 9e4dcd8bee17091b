"""Holding a typical stretch of a signal as a limit cycle.

One-step prediction cannot sustain a heartbeat or a geyser: between events the signal says too little about when the
next is due. Here the state carries a clock as well, and the conceptor keeps the clock and the waveform in step.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from phasecast.base.arrays import Array, run_lengths, spread_evenly
from phasecast.conceptor.compartment import Compartment, Pattern, steadied_on
from phasecast.conceptor.signals import Signal, window_errors
from phasecast.reservoir import Reservoir

_CLOCK_HARMONICS = np.array([1, 2, 3, 5, 8, 13])
CLOCK_SIZE = 2 * len(_CLOCK_HARMONICS)
_CLOCK_AMPLITUDE = 1.4  # in each unit
CYCLE_GAIN = 1e-5  # the waveform is scaled down so far that it does not disturb the clock
_STARTS = 48
_SEAM = 8
_UNITS_A_HARMONIC = 3
_PHASES = 1500
_PERTURBATION = 0.012


def typical_cycles(signal: Signal, units: int, count: int) -> list[Array]:
    """Stretches that end much as they begin and that, repeated, have most nearly the signal's spectrum and levels."""
    values, longest = signal.values, min(max(2 * units, int(1.5 * signal.period)), len(signal) // 4)
    span = longest + _SEAM
    whole = np.flatnonzero(run_lengths(signal.observed) >= span)
    ends = spread_evenly(whole if len(whole) else np.arange(span - 1, len(signal)), _STARTS)
    edges = np.unique(np.geomspace(max(0.8 * min(signal.period, longest / 2), longest / 8), longest, 4).astype(int))
    cycles = []
    for stretch in (values[end + 1 - span : end + 1] for end in ends):
        seams = window_errors(stretch[:_SEAM].T[None], stretch)[0]
        for shortest, beyond in pairwise(edges):
            length = shortest + int(seams[shortest : beyond + 1].argmin())
            closed = stretch[:length] - np.outer(np.arange(length) / length - 0.5, stretch[length] - stretch[0])
            cycles.append(fft.irfft(fft.rfft(closed, axis=0)[: units // _UNITS_A_HARMONIC + 1], length, axis=0))

    return sorted(cycles, key=lambda cycle: signal.mismatch(np.resize(cycle, values.shape)))[:count]


def hold_cycle(
    reservoir: Reservoir, centre: Array, spread: Array, limits: Array, index: int, cycle: Array
) -> tuple[Compartment, Pattern]:
    """A compartment, with an axis for each hand of the clock and each channel, and the pattern that runs `cycle`."""
    length, channels = cycle.shape
    rng = np.random.default_rng([index, length])
    axes = np.linalg.qr(rng.standard_normal((reservoir.units, CLOCK_SIZE + channels)))[0].T.copy()
    compartment = Compartment(centre, spread, 1.0, axes, np.eye(channels, len(axes), CLOCK_SIZE), limits)
    terms = fft.rfft(cycle, axis=0)[: reservoir.units // _UNITS_A_HARMONIC + 1] / length
    terms[1 : (length + 1) // 2] *= 2

    def states(angles: Array) -> Array:
        hands = np.outer(angles, _CLOCK_HARMONICS)
        clock = _CLOCK_AMPLITUDE * np.sqrt(reservoir.units / len(_CLOCK_HARMONICS))
        waveform = (np.exp(1j * np.outer(angles, np.arange(len(terms)))) @ terms).real
        return np.column_stack([clock * np.cos(hands), clock * np.sin(hands), waveform])

    angles = 2 * np.pi * np.arange(_PHASES) / _PHASES
    now, following = states(angles), states(angles + 2 * np.pi / length)
    return compartment, steadied_on(reservoir, compartment, index, axes, now, following, _PERTURBATION)
