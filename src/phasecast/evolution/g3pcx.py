"""G3-PCX: the generalised generation gap model with parent-centric crossover (Deb, Anand and Joshi 2002).

A step is `breed`, the scoring of the brood, and `replace`. The kernels take their random numbers as arguments, and work
on the columns `low:high` of a population, so that one array can hold the populations of many groups.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count
from phasecast.base.errors import InputError
from phasecast.base.seeds import Seed, stream
from phasecast.numerics import kernel

SIGMA = 0.1
CHILDREN = 2
BROOD = 4  # the two children, then the two members of the family
PICKS = 4  # uniform numbers a step: two for the parents and two for the family
MIN_POPULATION, MAX_POPULATION = 3, 10_000


@kernel(inline=True)
def _two_of(count: int, first_pick: float, second_pick: float) -> tuple[int, int]:
    first, second = int(first_pick * count), int(second_pick * (count - 1))
    return first, second + (second >= first)


@kernel(inline=True, borrow=True)
def breed(members: Array, low: int, high: int, best: int, picks: Array, noise: Array, brood: Array) -> tuple[int, int]:
    """Fill `brood` with two children of the best member and with a random family, and return the family's places.

    `noise` holds a standard normal number for each gene of each child.
    """
    p, q = _two_of(len(members) - 1, picks[0], picks[1])
    p, q = p + (p >= best), q + (q >= best)
    family = _two_of(len(members), picks[2], picks[3])
    size, centre, first, second = high - low, members[best, low:high], members[p, low:high], members[q, low:high]
    axis, length2, along = brood[CHILDREN, low:high], 0.0, 0.0  # d, in a row that the family fills only at the end
    for gene in range(size):
        axis[gene] = ((first[gene] - centre[gene]) + (second[gene] - centre[gene])) * (1 / 3)
        length2 += axis[gene] ** 2
        along += axis[gene] * (first[gene] - centre[gene])
    length = math.sqrt(length2)
    inverse = 1 / length if length > 1e-150 else 0.0
    # The line runs through the midpoint of p and q, so they are equally far from it.
    distance2 = 0.0
    for gene in range(size):
        axis[gene] *= inverse
        distance2 += (first[gene] - centre[gene] - along * inverse * axis[gene]) ** 2
    distance = math.sqrt(distance2)
    for row in range(CHILDREN):
        # The part of the noise that lies along d is itself standard normal, and independent of the rest.
        child, normal, z = brood[row, low:high], noise[row * size :], 0.0
        for gene in range(size):
            z += normal[gene] * axis[gene]
        for gene in range(size):
            child[gene] = centre[gene] + SIGMA * (distance * normal[gene] + (length - distance) * z * axis[gene])
    for gene in range(low, high):
        brood[CHILDREN, gene], brood[CHILDREN + 1, gene] = members[family[0], gene], members[family[1], gene]
    return family


@kernel(inline=True, borrow=True)
def replace(
    members: Array, low: int, high: int, best: int, fitness: Array, family: tuple[int, int], brood: Array, scores: Array
) -> int:
    """Put the best two of the brood in the family's places, and return the place of the best member."""
    first, second = (2, 3) if scores[2] <= scores[3] else (3, 2)
    for child in range(CHILDREN):
        if scores[child] < scores[first]:
            first, second = child, first
        elif scores[child] < scores[second]:
            second = child
    for gene in range(low, high):
        members[family[0], gene], members[family[1], gene] = brood[first, gene], brood[second, gene]
    fitness[family[0]], fitness[family[1]] = scores[first], scores[second]
    if best != family[0] and best != family[1]:
        return family[0] if scores[first] < fitness[best] else best
    best = family[0]
    for member in range(len(fitness)):  # a new score may have raised the best member's above another's
        if fitness[member] < fitness[best]:
            best = member
    return best


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best point that a search found, its value, and how many times it called the function."""

    point: Array
    value: float
    evaluations: int


def minimise(
    function: Callable[[Array], float],
    low: Sequence[float] | Array,
    high: Sequence[float] | Array,
    *,
    population: int = 150,
    evaluations: int = 100_000,
    target: float = -math.inf,
    random_state: Seed = 0,
) -> Minimum:
    """Minimise any function by G3-PCX, an evolutionary search that needs no gradient.

    Parameters
    ----------
    function : callable
        From a point to a number. NaN is the worst of values.
    low, high : sequence of float
        The corners of the box in which the first population is drawn uniformly. They do not bound the search.
    population, evaluations : int
        The number of members, and the most calls of `function`.
    target : float
        A value at or below which the search ends early.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Minimum
        The best `point`, its `value`, and the number of `evaluations` spent.

    References
    ----------
    Deb, Anand and Joshi (2002), "A computationally efficient evolutionary algorithm for real-parameter optimization",
    Evolutionary Computation 10(4), 371-395.

    Examples
    --------
    >>> pc.evolution.minimise(lambda p: np.sum((p - [1, 2]) ** 2), [-5, -5], [5, 5], target=1e-10).point.round(3)
    array([1., 2.])
    """
    population = check_count("population", population, MIN_POPULATION, MAX_POPULATION)
    evaluations = check_count("evaluations", evaluations, minimum=population + CHILDREN)
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    if low.ndim != 1 or low.shape != high.shape or not low.size or not np.isfinite(np.r_[low, high]).all():
        raise InputError("low and high must be finite points of the same length.")

    def score(points: Array) -> Array:
        return np.fmin([float(function(point)) for point in points.copy()], np.inf)

    random, size = stream(random_state, "G3-PCX"), len(low)
    members, brood = random.uniform(low, high, (population, size)), np.empty((BROOD, size))
    fitness, spent = score(members), population
    best = int(fitness.argmin())
    while fitness[best] > target and spent + CHILDREN <= evaluations:
        family = breed(members, 0, size, best, random.random(PICKS), random.standard_normal(CHILDREN * size), brood)
        scores = np.concatenate([score(brood[:CHILDREN]), fitness[list(family)]])
        best = replace(members, 0, size, best, fitness, family, brood, scores)
        spent += CHILDREN
    return Minimum(members[best].copy(), float(fitness[best]), spent)
