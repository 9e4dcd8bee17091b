"""The tests of all causes of one effect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.clock import Clock
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.score_test import Link, score_test
from phasecast.analysis.drivers.terms import Signal, cause_terms, fit_groups, lag_bands, own_terms, standardised
from phasecast.base.arrays import Array
from phasecast.numerics.relevance import Relevance

_SUSPECT = 0.1  # the p-value below which a cause is taken into account in the tests of the others
_ROUNDS, _A_ROUND, _WEIGHING_ROUNDS = 4, 3, 2
_LEAST_VARIANCE = 0.15  # of the mean: no row's weight may grow without limit
_OUTLYING = 3.75  # mean absolute errors, which are three standard deviations, past which a residual counts no more
_VOLATILITY_MEMORIES = (0.0, 0.9)


class Tests(NamedTuple):
    links: dict[int, Link]  # by cause
    surprises: Array  # what all causes leave unexplained at each time, and NaN at the others


def links_to(effect: int, panel: Panel, clock: Clock, signals: Sequence[Signal]) -> Tests:
    """Each cause is tested on what the effect's own past, the clock and the other suspects leave unexplained."""
    times = panel.times(effect)
    target, latest = standardised(signals[effect].scaled[times]), standardised(signals[effect].scaled[times - 1])
    courses = [standardised(each) for each in clock.terms(times)]
    base = [*own_terms(panel, signals[effect], times), *courses]
    base += [courses[0] * latest[:, None]] if clock.periods else []
    causes = {
        number: cause_terms(panel, each, times, latest) for number, each in enumerate(signals) if number != effect
    }
    roots, suspects = np.ones(len(times)), dict[int, list[Array]]()

    def without(cause: int | None) -> Relevance:
        others = [each for number, groups in suspects.items() if number != cause for each in groups]
        return fit_groups([*base, *others], target, roots)

    def test(cause: int, fit: Relevance) -> Link:
        columns, forms = causes[cause]
        return score_test(fit, columns * roots[:, None], forms)

    for number in range(_ROUNDS + 1):
        fit = without(None)
        if number < _WEIGHING_ROUNDS:
            roots = _roots(fit.residuals / roots, target, latest, courses[0])
            fit = without(None)
        links = {cause: test(cause, fit) for cause in causes if cause not in suspects}
        ranked = sorted((link.p_value, -abs(link.strength), cause) for cause, link in links.items())
        new = [cause for p_value, _, cause in ranked if p_value < _SUSPECT]
        if not new or number == _ROUNDS:
            break
        for cause in new[:_A_ROUND]:
            columns = causes[cause][0]
            linear = lag_bands(columns[:, : len(panel.cells) - 1])
            suspects[cause] = [*linear, *(columns[:, each.columns] for each in links[cause].forms if each.cell >= 0)]
    surprises = np.full(len(panel.values), np.nan)
    surprises[times] = fit.residuals
    return Tests(links | {cause: test(cause, without(cause)) for cause in suspects}, surprises)


def _roots(residuals: Array, target: Array, latest: Array, course: Array) -> Array:
    """The reciprocal of each row's expected error, from the state, the forecast, the clock and the errors before it."""
    sizes = np.minimum(np.abs(residuals) / (np.abs(residuals).mean() + 1e-300), 2 * _OUTLYING)
    ranks = 2 * np.argsort(np.argsort([latest, target - residuals], kind="stable")) / len(target) - 1
    groups = [scipy.special.eval_legendre(np.arange(1, 5), each[:, None]) for each in ranks]
    groups += [scipy.signal.lfilter([0, 1], [1, -kept], sizes - 1)[:, None] for kept in _VOLATILITY_MEMORIES]
    expected = sizes - fit_groups([*map(standardised, groups), course], sizes).residuals
    roots = 1 / np.sqrt(np.maximum(expected, 0) ** 2 + _LEAST_VARIANCE)
    scores = np.abs(residuals * roots) + 1e-300
    return roots * np.minimum(_OUTLYING * scores.mean() / scores, 1)
