"""The course of one search: the polynomials first, and then the other forms for the equations that need them."""

from collections.abc import Iterator

import numpy as np

from phasecast.laws import library
from phasecast.laws.forcing import forcing_terms
from phasecast.laws.points import Points
from phasecast.laws.residuals import is_deterministic
from phasecast.laws.search import Search

# Limits of effort. It is counted and not timed, so that no result depends on the machine.
CLIMB, _VARY = 1.2e6, 0.3e6
_ROUNDS = 6
_HOPELESS = 0.25  # in log likelihood a value
_FAINT = 1e-4  # a disturbance, as a share of the noise's variance
_PLAIN_TERMS = 5  # more in one equation may be standing in for another function


def rounds_of(search: Search, rival: float = np.inf) -> Iterator[float]:
    """Carry the search on, a round at a time, for as long as it gains. Each round gives its gain in score.

    Proposals that are far from the `rival` score are not worth refining.
    """
    variables, is_long = search.variables, search.is_long
    if search.targets:
        polynomials = library.monomials(variables, 5 if len(variables) < 3 else 3)
        search.propose(Points(search.best), polynomials, list(search.targets), rounds=2 * bool(search.own_terms))
    elif not search.fits:
        search.fit(search.start.law, search.start)
    search.climb(CLIMB if search.score < rival + 4 * _HOPELESS * search.start.record.count else CLIMB / 4)
    if not is_long:
        search.vary(_VARY)
        search.climb(CLIMB / 2)
    if search.targets and search.score < rival and (equations := doubtful_equations(search)):
        search.widen(equations)
        search.climb(CLIMB)
    yield 0.0
    is_coupled, idle = _is_exact(search), 0
    for _ in range(_ROUNDS):
        if not (equations := doubtful_equations(search)):
            return
        earlier, points, is_coupled = search.score, Points(search.best), is_coupled or not search.targets
        terms = library.beyond_polynomials({at: points.variables[at, 0] for at in variables}, search.prices)
        terms += forcing_terms(points, search.best.law, equations, variables) if search.targets else []
        search.propose(points, [*library.monomials(variables, 5), *terms], equations, 2, is_coupled)
        if search.score > rival + _HOPELESS * search.start.record.count:
            yield earlier - search.score
            return
        search.climb(CLIMB)
        is_exact = _is_exact(search)
        if not is_exact:
            search.vary(_VARY if is_long else 2 * _VARY)
            search.climb(CLIMB / 2)
        yield earlier - search.score
        # The two regressions fail in different ways, so each gets a turn.
        idle = 0 if earlier - search.score > search.prices.parameter / 2 else idle + 1
        if idle > 1 or (idle and is_coupled and (is_exact or not search.targets)):
            return
        is_coupled = is_exact or not is_coupled


def _is_exact(search: Search) -> bool:
    """Whether the record leaves no room for doubt. A delay always does, since it is read from the smoothed path."""
    return search.is_long and not search.best.law.is_delayed and is_deterministic(search.best)


def doubtful_equations(search: Search) -> list[int]:
    """The equations that may have another form: the disturbed ones, and all but short quadratic ones."""
    fit = search.best
    if not fit.law.entries or not search.is_long:
        return search.equations
    is_exact, disturbances = _is_exact(search), fit.disturbance / fit.noise_of_states
    if (
        is_exact and not search.targets and not search.readable
    ):  # the hidden variables' coordinates can absorb any small gain
        return []
    faint, doubtful = min(_FAINT, disturbances[search.equations].max()), []
    for equation in search.equations:
        terms = [entry.term for entry in fit.law.entries if entry.equation == equation]
        is_plain = len(terms) <= _PLAIN_TERMS and all(len(term.factors) < 3 and not term.atoms for term in terms)
        if not (is_plain and (is_exact or disturbances[equation] < faint)):
            doubtful.append(equation)
    return doubtful
