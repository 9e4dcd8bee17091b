"""The frequencies at which something outside may be driving a system."""

from collections.abc import Sequence
from math import log

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices
from phasecast.dynamics.law import Law, Term
from phasecast.laws import library
from phasecast.laws.points import Points
from phasecast.numerics.normal_equations import residuals
from phasecast.phase_space.periods import periodogram

_FEWEST_CYCLES = 3  # a slower wave could stand in for any trend
_A_PHASE, _SHORT = 3.0, 1500
_PADDING, _MOST_RATES = 8, 9
_MAX_BINS = 100_000


def forcing_terms(points: Points, law: Law, equations: Sequence[int], variables: Sequence[int]) -> list[Term]:
    """Waves at the peaks of the spectra of the variables, and of what a polynomial leaves of their changes."""
    record, terms = points.record, library.monomials(variables, 3)
    bins = np.round((record.times - record.times.min()) / record.usual_step).astype(np.int64)
    inside = ~record.lasts & (bins < _MAX_BINS)
    columns = np.array([points.values(term)[0] for term in terms[: len(record) // 4]]).T[inside]
    frequencies = []
    for equation in equations:
        values = points.variables[equation, 0]
        changes = (np.roll(values, -1) - values)[inside] / record.steps[inside]
        left = residuals(np.column_stack([changes, columns]))
        frequencies += [*_peaks(bins[inside], left, 2), *_peaks(bins[inside], values[inside], 1)]
    rates = [2 * np.pi * each / record.usual_step for each in list(dict.fromkeys(frequencies))[:_MOST_RATES]]
    # Forcing fixes the phase in every stretch, which a free oscillation must pay for.
    surprise = log(len(record)) + _A_PHASE * (len(record.stretches) - 1) * (len(record) < _SHORT)
    atoms = library.forcing_atoms(law.variables.time, rates, float(record.times.mean()), surprise)
    angles = library.angle_atoms({at: points.variables[at, 0] for at in variables[:2]})
    swung = [Term((), (angle, atom)) for atom in atoms for angle in angles]  # as a pendulum on a moving pivot is
    return [*swung, *(term for atom in atoms for term in library.times_monomials(atom, variables[:4], 1))]


def _peaks(bins: Indices, values: Array, count: int) -> list[float]:
    """In cycles a bin, the highest first."""
    if len(values) < 4 * _FEWEST_CYCLES:
        return []
    signal = np.bincount(bins, values - values.mean())
    size = scipy.fft.next_fast_len(_PADDING * len(signal), real=True)
    power = periodogram(signal, np.ones(len(signal)), size)
    tops = scipy.signal.find_peaks(power, distance=3 * _PADDING)[0]
    tops = tops[tops >= _FEWEST_CYCLES * size / len(signal)]
    return (tops[np.argsort(-power[tops])[:count]] / size).tolist()
