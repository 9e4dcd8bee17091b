"""The tests of all causes of one effect."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.closed_flow import links_in_closed_flow
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.score_test import FINEST, Link, score_test
from phasecast.analysis.drivers.terms import ScaledChannel, cause_terms, fit_groups, lag_bands, own_terms, standardised
from phasecast.base.arrays import Array
from phasecast.numerics.autoregression import autoregress
from phasecast.numerics.relevance import Relevance
from phasecast.phase_space.periods import cycle_length

_SUSPECT = 0.1  # the p-value below which a cause is taken into account in the tests of the others
_ROUNDS, _A_ROUND, _WEIGHING_ROUNDS = 4, 3, 2
_SMOOTH, _DETERMINED = 0.1, 30 * FINEST  # shares of a channel's variance that its own past leaves unexplained
_CYCLIC, _CYCLIC_NOISES = 0.005, 3  # a mere cycle departs from itself by no more than this, or so many such errors
_JOINT_CHANNELS = 10  # up to so many, the products of two causes are tested too
_LEAST_VARIANCE = 0.15  # of the mean: no row's weight may grow without limit
_OUTLYING = 3.75  # mean absolute errors, which are three standard deviations, past which a residual counts no more
_VOLATILITY_MEMORIES = (0.0, 0.9)


class CauseTests(NamedTuple):
    links: dict[int, Link]  # by cause
    surprises: Array  # what all causes leave unexplained at each time, and NaN at the others
    is_determined: bool  # by its own past or a cycle, so that no cause could improve its forecast
    is_closed: bool  # its links are those of a closed flow


def links_to(effect: int, panel: Panel, clock: SharedClock, signals: Sequence[ScaledChannel]) -> CauseTests:
    """Each cause is tested on what the effect's own past, the clock and the other suspects leave unexplained."""
    times, own = panel.times(effect), signals[effect]
    latest, target = [standardised(each.scaled[times - 1]) for each in signals], standardised(own.scaled[times])
    courses = [standardised(each) for each in clock.terms(times)]
    base = [*own_terms(panel, own, times), *courses, *([courses[0] * latest[effect][:, None]] * bool(clock.periods))]
    fit, surprises = fit_groups(base, target), np.full(len(panel.values), np.nan)
    is_determined = fit.variance < _DETERMINED
    if fit.variance < _SMOOTH:
        # On one cycle any channel is a function of any other, whether or not it drives it.
        irregular = min(fit_groups(courses, target).variance, _unrepeated(own.scaled[panel.longest]))
        if irregular < max(_CYCLIC_NOISES * fit.variance, _CYCLIC):
            is_determined = True
        elif closed := links_in_closed_flow(effect, panel):
            return CauseTests(closed, surprises, False, True)
    others, causes = [each for each in range(len(signals)) if each != effect], {}
    for cause in others:
        partners = {each: latest[each] for each in others if each != cause and len(signals) <= _JOINT_CHANNELS}
        causes[cause] = cause_terms(panel, signals[cause], times, latest[effect], partners)
    roots, suspects = np.ones(len(times)), dict[int, Link]()

    def without(cause: int | None) -> Relevance:
        groups = list(base)
        for number in (each for each in suspects if each != cause):
            columns, forms = causes[number][0], [each for each in suspects[number].forms if each.cell >= 0]
            groups += lag_bands(columns[:, : len(panel.cells) - 1])
            groups += [columns[:, each.columns] for each in forms if cause is None or each.partner != cause]
        return fit_groups(groups, target, roots)

    def test(cause: int, fit: Relevance) -> Link:
        columns, forms = causes[cause]
        return score_test(fit, columns * roots[:, None], forms)

    for number in range(_ROUNDS + 1):
        if number < _WEIGHING_ROUNDS:
            roots = _roots(fit.residuals / roots, target, latest[effect], courses[0])
            fit = without(None)
        links = {cause: test(cause, fit) for cause in others if cause not in suspects}
        ranked = sorted((link.p_value, -abs(link.strength), cause) for cause, link in links.items())
        new = [cause for p_value, _, cause in ranked[:_A_ROUND] if p_value < _SUSPECT]
        if not new or number == _ROUNDS:
            break
        # Two causes that act only as a product come in together.
        new += [each.partner for cause in new for each in links[cause].forms if each.partner in links]
        suspects |= {cause: links[cause] for cause in new}
        fit = without(None)
    surprises[times] = np.nan if fit.variance < _DETERMINED else fit.residuals
    links |= {cause: test(cause, without(cause)) for cause in suspects}
    return CauseTests(
        links, surprises, is_determined and min(each.p_value for each in links.values()) > _SUSPECT, False
    )


def _unrepeated(signal: Array) -> float:
    """The share of a signal's variance that does not come back after its cycle, if it has one."""
    if not (cycle := cycle_length(signal[:, None])):
        return 1.0
    times = np.arange(np.ceil(cycle), len(signal))
    earlier = np.interp(times - cycle, np.arange(len(signal)), signal)
    return float(np.mean((signal[-len(times) :] - earlier) ** 2) / (2 * signal.var()))


def _roots(residuals: Array, target: Array, latest: Array, course: Array) -> Array:
    """The reciprocal of each row's expected error, from the state, the forecast, the clock and the errors before it."""
    sizes = np.minimum(np.abs(residuals) / (np.abs(residuals).mean() + 1e-300), 2 * _OUTLYING)
    ranks = 2 * np.argsort(np.argsort([latest, target - residuals], kind="stable")) / len(target) - 1
    groups = [scipy.special.eval_legendre(np.arange(1, 5), each[:, None]) for each in ranks]
    groups += [autoregress(kept, np.append(0, sizes[:-1] - 1))[:, None] for kept in _VOLATILITY_MEMORIES]
    expected = sizes - fit_groups([*map(standardised, groups), course], sizes).residuals
    roots = 1 / np.sqrt(np.maximum(expected, 0) ** 2 + _LEAST_VARIANCE)
    scores = np.abs(residuals * roots) + 1e-300
    return roots * np.minimum(_OUTLYING * scores.mean() / scores, 1)
