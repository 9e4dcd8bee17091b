"""The course of one search: the polynomials first, and then the other forms for the equations that need them."""

import numpy as np

from phasecast.discovery import library
from phasecast.discovery.forcing import forcing_terms
from phasecast.discovery.points import Points
from phasecast.discovery.residuals import is_deterministic
from phasecast.discovery.search import FEW_VALUES, Search

# Limits of effort. It is counted and not timed, so that no result depends on the machine.
CLIMB, _VARY, _MOST = 1.2e6, 0.6e6, 20e6
_ROUNDS = 6
_FAINT = 1e-4  # a disturbance, as a share of the noise's variance
_PLAIN_TERMS = 5  # more in one equation may be standing in for another function


def deepen(search: Search, rival: float = np.inf) -> None:
    """Go on for as long as the search gains, and may yet beat the `rival` score."""
    count, variables = search.start.record.count, search.variables
    polynomials = library.monomials(variables, 5 if len(variables) < 3 else 3)
    search.propose(Points(search.best), polynomials, list(search.targets), rounds=2 * bool(search.own_terms))
    search.climb(CLIMB)
    if count < FEW_VALUES:
        search.vary(_VARY / 2)
        search.climb(CLIMB / 2)
    is_coupled, idle = count >= FEW_VALUES and is_deterministic(search.best), 0
    for _ in range(_ROUNDS):
        if search.work > _MOST or not (equations := _doubtful(search)):
            break
        earlier, points = search.score, Points(search.best)
        terms = library.beyond_polynomials({at: points.variables[at, 0] for at in variables}, search.prices)
        terms += forcing_terms(points, search.best.law, equations, variables)
        search.propose(points, [*library.monomials(variables, 5), *terms], equations, 2, is_coupled)
        search.climb(CLIMB)
        if count < FEW_VALUES or not is_deterministic(search.best):
            search.vary(_VARY if count < FEW_VALUES else _VARY / 2)
            search.climb(CLIMB / 2)
        gain = earlier - search.score
        idle = 0 if gain > search.prices.parameter / 2 else idle + 1
        is_exact = count >= FEW_VALUES and is_deterministic(search.best)
        if idle > (not (is_exact and is_coupled)) or search.score - 3 * gain > rival + count / 50:
            break
        is_coupled = is_exact or not is_coupled


def _doubtful(search: Search) -> list[int]:
    """The equations that may have another form: the disturbed ones, and all but short quadratic ones."""
    fit = search.best
    if fit.record.count < FEW_VALUES:
        return list(search.targets)
    is_exact, doubtful = is_deterministic(fit), []
    disturbances = fit.disturbance / fit.noise_of_states
    for equation in search.targets:
        terms = [entry.term for entry in fit.law.entries if entry.equation == equation]
        is_plain = len(terms) <= _PLAIN_TERMS and all(len(term.factors) < 3 and not term.atoms for term in terms)
        if not is_plain or not (
            is_exact or disturbances[equation] < min(_FAINT, disturbances[list(search.targets)].max())
        ):
            doubtful.append(equation)
    return doubtful
