"""The Lyapunov spectrum of a law, by the method of Benettin, Galgani, Giorgilli and Strelcyn (1980)."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics.simulation import Simulator

_APART = 1e-7  # in standard deviations: far above rounding errors, and far below the attractor's size
_DELAY_EXPONENTS = 6  # a law with a delay has infinitely many
_ALIGNING = 0.1  # the share of a run in which the twins find the directions, which does not count
_FAR = 1e3  # standard deviations


@np.errstate(all="ignore")
def twin_exponents(
    simulator: Simulator, histories: Array, drives: Array, spread: Array, steps: int, anchors: Array | None = None
) -> Array:
    """The exponents (runs, exponents) of each run through `drives`, per unit of time; NaN where it escapes.

    Each run has a twin for each exponent, and after every few `steps` their offsets are made orthonormal again. With
    `anchors` (runs, all steps, states), the run is also put back on that path then.
    """
    runs, memory, states = histories.shape
    count = states if memory == 1 else min(max(_DELAY_EXPONENTS, 2 * states), memory * states)
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((runs, memory * states, count)))[0]
    growths, durations, origin = [], [], histories[:, -1].copy()
    for first in range(0, drives.shape[1] - steps + 1, steps):
        offsets = np.pad(basis.mT, ((0, 0), (1, 0), (0, 0))).reshape(runs, -1, memory, states) * (_APART * spread)
        twins, part = (histories[:, None] + offsets).reshape(-1, memory, states), drives[:, first : first + steps]
        paths = simulator.run(twins, part if len(part) == 1 else part.repeat(1 + count, axis=0))
        ends = np.concatenate([twins, paths], axis=1)[:, -memory:].reshape(runs, -1, memory, states)
        apart = ((ends[:, 1:] - ends[:, :1]) / (_APART * spread)).reshape(runs, count, -1).mT
        has_escaped = ~(np.abs(ends[:, :, -1] - origin[:, None]) < _FAR * spread).all(axis=(1, 2))
        basis, triangle = np.linalg.qr(np.where(has_escaped[:, None, None], basis, apart))
        growth = np.log(np.abs(np.diagonal(triangle, axis1=1, axis2=2)).clip(1e-10))
        growths.append(np.where(has_escaped[:, None], np.nan, growth))
        durations.append(part[0, :, 0, 0].sum())
        later = ends[:, 0] if anchors is None else np.hstack([histories, anchors[:, first : first + steps]])
        histories = later[:, -memory:]
    counted = slice(int(_ALIGNING * len(growths)), None)
    return np.sort(np.sum(growths[counted], axis=0) / np.sum(durations[counted]), axis=1)[:, ::-1]


def kaplan_yorke(exponents: Array) -> float:
    """The dimension of the volume that neither grows nor shrinks, for exponents with the largest first."""
    sums = np.append(0.0, np.cumsum(exponents))
    whole = int(np.count_nonzero(sums[1:] >= 0))
    return float(whole if whole == len(exponents) else whole + sums[whole] / -exponents[whole])
