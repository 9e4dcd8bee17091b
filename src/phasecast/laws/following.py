"""The states of a known flow in many histories at once, each as if it were alone."""

from dataclasses import replace

import numpy as np
import scipy

from phasecast.base.arrays import Array, bridged
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import settled
from phasecast.dynamics.integrator import runge_kutta
from phasecast.dynamics.record import Record
from phasecast.dynamics.simulation import advance
from phasecast.laws.clock import forcing_period, with_clock

_PHASES = 8
_SMOOTHING = 1 / 25  # of a period


@np.errstate(all="ignore")
def followed(known: Fit, histories: Record, period: float) -> Fit:
    """`histories` are evenly spaced stretches of one length. A forced law gets its time as a last state."""
    count, law = len(histories.stretches), known.law
    values = bridged(histories.values).reshape(count, -1, histories.channels)
    layers = [values]
    while len(layers) * histories.channels < law.states:  # each hidden variable is the rate of an earlier one
        smooth = scipy.ndimage.gaussian_filter1d(layers[-1], _SMOOTHING * period, axis=1, mode="nearest")
        layers.append(np.gradient(smooth, axis=1) / histories.usual_step)
    path = np.concatenate(layers, axis=2).reshape(len(histories), -1)
    fit = replace(known, record=histories, path=path, known_spread=known.spread)
    if cycle := forcing_period(law):
        fit = with_clock(fit)
        fit.path[:, -1] += np.repeat(_best_shifts(fit, cycle, count), len(histories) // count)
    return settled(fit)


def _best_shifts(fit: Fit, cycle: float, count: int) -> Array:
    """For each history, the shift of its clock under which the law's steps miss the first guess least."""
    shifts, misses = cycle * np.arange(_PHASES) / _PHASES, []
    for shift in shifts:
        path, ends = fit.path.copy(), np.zeros((len(fit.path), 1, fit.law.states, 1))
        path[:, -1] += shift
        advance(fit.law, runge_kutta(4, fit.substeps), path, fit.drives[:, None], ends)
        errors = ((ends[:, 0, :, 0] - np.roll(path, -1, axis=0)) / fit.spread).reshape(count, -1, fit.law.states)
        misses.append(np.nansum(errors[:, :-1] ** 2, axis=(1, 2)))
    return shifts[np.argmin(misses, axis=0)]
