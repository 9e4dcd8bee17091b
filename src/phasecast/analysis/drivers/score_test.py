"""Whether some columns would improve a regression that lacks them, in any of several forms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.terms import Form
from phasecast.base.arrays import Array
from phasecast.numerics.normal_equations import subset_gains
from phasecast.numerics.relevance import Relevance

_RIDGE = 1e-9
FINEST = 1e-7  # of the target's variance: in an exact record, what is left below this is the regression's own misfit
# Below the second share of the variance, what is left is mostly misfit, and a channel that merely shares the state
# explains up to the first share of it.
_MISFIT, _PRECISE = 0.02, 3e-4
_RIVAL, _RIVAL_CHANCE = 0.2, 0.05  # the share of the gain, and the p-value, of an earlier lag of the other sign
_ONSET_ERRORS = 3.0  # standard errors by which any other earlier lag must add to the best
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
        gains[sizes == size] = subset_gains(gram, pulls, chosen)
        inflation[sizes == size] = np.maximum(scatter[chosen].mean(axis=1), 1)
    total, freedom = (fit.variance + FINEST) * fit.freedom, np.maximum(fit.freedom - sizes, 1)
    gains = np.clip(gains / total - _MISFIT / (1 + (fit.variance / _PRECISE) ** 2), 0, 1 - 1e-12)
    chances = scipy.special.fdtrc(sizes, freedom, gains / (1 - gains) * freedom / sizes / inflation)
    order = np.argsort(chances, kind="stable")
    p_value = min((chances[order] * priors.sum() / priors[order].cumsum()).min(), 1.0)

    merits = -fit.freedom * np.log1p(-gains) / inflation - 2 * sizes + 2 * np.log(priors)
    ranked = np.argsort(-merits, kind="stable")[:_USEFUL_FORMS]
    best = int(np.where(cells >= 0, merits, -np.inf).argmax())
    cell, direction, is_linear = _onset(pulls, gram, forms, forms[best], gains[best] * total, total / fit.freedom)
    strength = np.sqrt(max(1 - (1 - gains[ranked[0]]) * fit.freedom / freedom[ranked[0]], 0))
    sign = "varies" if not is_linear else "+" if direction > 0 else "-"
    useful = [forms[each] for each in ranked if merits[each] > merits[ranked[0]] - _USEFUL_MERIT]
    return Link(float(p_value), float(np.copysign(strength, direction) + 0.0), cell, sign, useful)


def _onset(
    pulls: Array, gram: Array, forms: Sequence[Form], best: Form, gain: float, variance: float
) -> tuple[int, float, bool]:
    """The cell at which an influence sets in, its direction there, and whether it keeps to that.

    The `best` form, with its `gain`, may be of a later echo: a cause that oscillates tells about as much half a cycle
    earlier, with the other sign.
    """
    lines = [each for each in forms if each.is_line and each.cell <= best.cell]
    scores = [
        max((_score(pulls, gram, each) for each in lines if each.cell == cell), key=abs)
        for cell in range(best.cell + 1)
    ]
    runs = np.split(np.arange(len(scores)), np.flatnonzero(np.diff(np.sign(scores))) + 1)
    peaks = [int(max(run, key=lambda cell: abs(scores[cell]))) for run in runs[:-1]]
    needed = max(_RIVAL * gain, scipy.special.chdtri(1, _RIVAL_CHANCE / max(best.cell, 1)) * variance)
    onsets = [(cell, scores[cell]) for cell in peaks if scores[cell] ** 2 > needed]
    added = [(each.cell, _score(pulls, gram, each, best)) for each in lines if each.cell < best.cell]
    onsets += [(cell, score) for cell, score in added if score**2 > _ONSET_ERRORS**2 * variance]
    if onsets:
        return *min(onsets, key=lambda each: each[0]), True
    return best.cell, scores[-1], scores[-1] ** 2 > ONE_SIGN * gain


def _score(pulls: Array, gram: Array, line: Form, given: Form | None = None) -> float:
    """The signed root of the fall in the sum of squares that one column brings, beside those of another form."""
    (column,), others = line.columns, given.columns if given else line.columns[:0]
    weights = np.linalg.solve(gram[np.ix_(others, others)], gram[others, column])
    new = max(gram[column, column] - weights @ gram[others, column], _RIDGE)
    return float((pulls[column] - weights @ pulls[others]) / np.sqrt(new))
