"""Whether some columns would improve a regression that lacks them, in any of several forms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.terms import Form
from phasecast.base.arrays import Array, Indices
from phasecast.numerics.relevance import Relevance

_RIDGE = 1e-9
FINEST = 1e-7  # of the target's variance: in an exact record, what is left below this is the regression's own misfit
_RIVAL_LAG = 0.7  # of the best lag's merit, from which an earlier peak is the lag
ONE_SIGN = 0.25  # of a link's gain must be that of a straight line for it to have a sign
_USEFUL_FORMS, _USEFUL_MERIT = 3, 6.0  # the second is how far behind the best a form may be


class Link(NamedTuple):
    p_value: float
    strength: float  # the signed root of the share of the errors' variance that it explains
    cell: int
    sign: str  # "+", "-" or "varies"
    forms: list[Form]  # those that are worth taking into account


def score_test(fit: Relevance, columns: Array, forms: Sequence[Form]) -> Link:
    """An F test of each form, and Simes's combination of them, weighted by their chances beforehand."""
    left = fit.unexplained(columns)
    pulls, gram = columns.T @ fit.residuals, columns.T @ left
    gram += np.diag(_RIDGE * (np.abs(np.diag(gram)) + 1))
    sizes, priors, cells = (
        np.array(each) for each in zip(*((len(f.columns), f.chance, f.cell) for f in forms), strict=True)
    )
    # Where the errors are largest just when a column is, its score scatters more than their variance suggests.
    squares = left**2
    scatter = (fit.residuals**2 @ squares) / ((fit.residuals**2).mean() * squares.sum(axis=0) + 1e-300)
    gains, inflation = np.empty((2, len(forms)))
    for size in np.unique(sizes):
        chosen = np.array([each.columns for each in forms if len(each.columns) == size])
        gains[sizes == size] = _gains(pulls, gram, chosen)
        inflation[sizes == size] = np.maximum(scatter[chosen].mean(axis=1), 1)
    total, freedom = (fit.variance + FINEST) * fit.freedom, np.maximum(fit.freedom - sizes, 1)
    gains = np.clip(gains / total, 0, 1 - 1e-12)
    chances = scipy.special.fdtrc(sizes, freedom, gains / (1 - gains) * freedom / sizes / inflation)
    order = np.argsort(chances, kind="stable")
    p_value = min((chances[order] * priors.sum() / priors[order].cumsum()).min(), 1.0)

    merits = -fit.freedom * np.log1p(-gains) / inflation - 2 * sizes + 2 * np.log(priors)
    ranked = np.argsort(-merits, kind="stable")[:_USEFUL_FORMS]
    cell = _first_peak(np.array([merits[cells == each].max() for each in range(cells.max() + 1)]))
    is_linear = pulls[cell] ** 2 / gram[cell, cell] / total > ONE_SIGN * gains[cells == cell].max()
    strength = np.sqrt(max(1 - (1 - gains[ranked[0]]) * fit.freedom / freedom[ranked[0]], 0))
    sign = "varies" if not is_linear else "+" if pulls[cell] > 0 else "-"
    useful = [forms[each] for each in ranked if merits[each] > merits[ranked[0]] - _USEFUL_MERIT]
    return Link(float(p_value), float(np.copysign(strength, pulls[cell]) + 0.0), cell, sign, useful)


def _gains(pulls: Array, gram: Array, chosen: Indices) -> Array:
    """The fall in the sum of squares for each row of chosen columns."""
    weights = np.linalg.solve(gram[chosen[:, :, None], chosen[:, None, :]], pulls[chosen][:, :, None])
    return (pulls[chosen] * weights[:, :, 0]).sum(axis=1)


def _first_peak(merits: Array) -> int:
    """A cause that oscillates tells about as much half a cycle earlier, with the other sign."""
    padded = np.pad(merits, 1, constant_values=-np.inf)
    is_peak = (merits >= padded[:-2]) & (merits >= padded[2:])
    return int((is_peak & (merits >= min(_RIVAL_LAG * merits.max(), merits.max()))).argmax())
