"""Cooperative coevolution for any fitness, where no cache can spare the part of a network that has not changed."""

from collections.abc import Callable, Sequence

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.evolution.competition import Island
from phasecast.evolution.g3pcx import BROOD, CHILDREN, PICKS, breed, replace
from phasecast.evolution.pool import Pace

_POPULATION = 12  # an evaluation is a run through the whole record, so few members are ever scored


class GeneralIsland(Island):
    """A G3-PCX population for each group of weights, drawn around `weights` with the standard deviations `spread`.

    The groups take turns across phases, since one round over all of them may cost more than a phase.
    """

    cycle_cost = CHILDREN

    def __init__(
        self,
        fitness_of: Callable[[Array], float],
        weights: Array,
        spread: Array,
        groups: Sequence[Indices],
        random: np.random.Generator,
    ) -> None:
        self._fitness_of, self._groups, self._random = fitness_of, groups, random
        shapes = [(_POPULATION, len(group)) for group in groups]
        self._members = [
            random.normal(weights[at], spread[at], shape) for at, shape in zip(groups, shapes, strict=True)
        ]
        self._scores = np.full((len(groups), _POPULATION), np.inf)
        self._best, self._turn = np.zeros(len(groups), np.int64), 0
        self.adopt(weights, fitness_of(weights))

    def adopt(self, weights: Array, fitness: float) -> None:
        """Each population moves with its best member, and so keeps its spread."""
        self.weights, self.fitness = weights.copy(), fitness
        for members, group, best in zip(self._members, self._groups, self._best, strict=True):
            members += weights[group] - members[best]

    def advance(self, allowance: float, pace: Pace) -> None:
        while self.spent + CHILDREN <= allowance:
            self._step(self._turn % len(self._groups))
            self._turn, self.spent, self.computed = self._turn + 1, self.spent + CHILDREN, self.computed + CHILDREN
            pace(CHILDREN)

    def _step(self, number: int) -> None:
        members, group, scores, best = (
            self._members[number],
            self._groups[number],
            self._scores[number],
            int(self._best[number]),
        )
        size, trial, brood = len(group), self.weights.copy(), np.empty((BROOD, len(group)))
        scores[best] = self.fitness
        family = breed(
            members, 0, size, best, self._random.random(PICKS), self._random.standard_normal(CHILDREN * size), brood
        )
        results = np.append(np.empty(CHILDREN), scores[list(family)])
        for child in range(CHILDREN):
            trial[group] = brood[child]
            results[child] = self._fitness_of(trial)
        best = self._best[number] = replace(members, 0, size, best, scores, family, brood, results)
        self.weights[group], self.fitness = members[best], float(scores[best])
