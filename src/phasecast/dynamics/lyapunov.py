"""The Lyapunov spectrum of a law, by the method of Benettin, Galgani, Giorgilli and Strelcyn (1980)."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.fit import Fit

_APART = 1e-7  # in standard deviations: far above rounding errors, and far below the attractor's size
_DELAY_EXPONENTS = 6  # a law with a delay has infinitely many
_ALIGNING = 0.1  # the share of a run in which the twins find the directions, which does not count
_ROUNDS_A_PERIOD = 6
_FAR = 1e3  # standard deviations


@np.errstate(all="ignore")
def twin_growths(fit: Fit, histories: Array, drives: Array, period: float) -> tuple[Array, Array]:
    """Some times, and how much each run's axes have grown by then (runs, times, axes), in natural logarithms.

    Each run through `drives` has a twin for each axis. Several times a `period`, which is in steps, their offsets are
    made orthonormal again. Runs that escape are left out.
    """
    runs, memory, states = histories.shape
    steps = 1 if fit.law.is_map else max(int(period / _ROUNDS_A_PERIOD / max(fit.substeps / 2, 1)), memory - 4, 1)
    axes = states if memory == 1 else min(max(_DELAY_EXPONENTS, 2 * states), memory * states)
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((runs, memory * states, axes)))[0]
    growths, origin, unit = [], histories[:, -1], _APART * fit.spread
    for first in range(0, len(drives) - steps + 1, steps):
        offsets = np.pad(basis.mT, ((0, 0), (1, 0), (0, 0))).reshape(runs, -1, memory, states) * unit
        twins = (histories[:, None] + offsets).reshape(-1, memory, states)
        paths = fit.simulator.run(twins, drives[None, first : first + steps])
        ends = np.concatenate([twins, paths], axis=1)[:, -memory:].reshape(runs, -1, memory, states)
        apart, histories = ((ends[:, 1:] - ends[:, :1]) / unit).reshape(runs, axes, -1).mT, ends[:, 0]
        has_escaped = ~(np.abs(ends[:, :, -1] - origin[:, None]) < _FAR * fit.spread).all(axis=(1, 2))
        basis, triangle = np.linalg.qr(np.where(has_escaped[:, None, None], basis, apart))
        growth = np.log(np.abs(np.diagonal(triangle, axis1=1, axis2=2)).clip(1e-10))
        growths.append(np.where(has_escaped[:, None], np.nan, growth))
    totals = np.cumsum(growths[int(_ALIGNING * len(growths)) :], axis=0).swapaxes(0, 1)
    return np.arange(1, totals.shape[1] + 1) * steps * drives[0, 0, 0], totals[~np.isnan(totals[:, -1, 0])]


def kaplan_yorke(exponents: Array) -> float:
    """The dimension of the volume that neither grows nor shrinks, for exponents with the largest first."""
    sums = np.append(0.0, np.cumsum(exponents))
    whole = int(np.count_nonzero(sums[1:] >= 0))
    return float(whole if whole == len(exponents) else whole + sums[whole] / -exponents[whole])
