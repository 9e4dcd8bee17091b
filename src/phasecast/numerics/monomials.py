"""All monomials of some variables up to a degree, in an order in which each is an earlier one times a variable."""

import heapq
from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array


def monomial_count(variables: int, degree: int) -> int:
    return comb(variables + degree, degree)


@cache
def _terms(variables: int, degree: int) -> dict[tuple[int, ...], int]:
    terms = (term for order in range(degree + 1) for term in combinations_with_replacement(range(variables), order))
    return {term: position for position, term in enumerate(terms)}


@cache
def monomial_factors(variables: int, degree: int) -> NDArray[np.uint32]:
    """Row m holds the earlier monomial and the variable whose product is monomial m. Monomial 0 is 1."""
    terms = _terms(variables, degree)
    return np.array([(terms[term[:-1]], term[-1] if term else 0) for term in terms], np.uint32)


def graded_factors(costs: Array, count: int) -> NDArray[np.uint32]:
    """As `monomial_factors`, for the `count` monomials whose variables have the least sum of `costs`, which rise."""
    factors, waiting = [(0, 0)], [(float(costs[0]), 0, 0)]
    while len(factors) < count:
        cost, earlier, variable = heapq.heappop(waiting)
        heapq.heappush(waiting, (cost + costs[variable], len(factors), variable))
        if variable + 1 < len(costs):
            heapq.heappush(waiting, (cost - costs[variable] + costs[variable + 1], earlier, variable + 1))
        factors.append((earlier, variable))
    return np.array(factors, np.uint32)


@cache
def monomial_derivatives(variables: int, degree: int) -> Array:
    """Entry [m, j, k] is the coefficient of monomial k in the derivative of monomial m by variable j."""
    terms = _terms(variables, degree)
    table = np.zeros((len(terms), variables, monomial_count(variables, degree - 1)))
    for term, position in terms.items():
        for place, variable in enumerate(term):
            table[position, variable, terms[term[:place] + term[place + 1 :]]] += 1
    return table


def monomials(points: Array, degree: int) -> Array:
    """The monomials of each row of `points`."""
    factors = monomial_factors(points.shape[1], degree)
    values = np.ones((len(factors), len(points)))
    for position, (earlier, variable) in enumerate(factors[1:], start=1):
        values[position] = values[earlier] * points[:, variable]
    return values.T
