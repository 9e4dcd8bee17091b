"""Cooperative coevolution (Potter and De Jong 1994): a G3-PCX population for each group of weights."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.evolution.competition import Island
from phasecast.evolution.fitness import Cache, Problem, load, new_cache, score
from phasecast.evolution.g3pcx import BROOD, CHILDREN, PICKS, breed, replace
from phasecast.evolution.pool import Pace
from phasecast.numerics import kernel

LEAN_STEP_COST = CHILDREN
PUBLISHED_STEP_COST = 6  # the authors also score the two survivors again, which changes nothing
_PUBLISHED_RANGE = 5.0
_WORK_A_CALL = 2e7  # in rows × weights changed: a small part of a second


class Populations(NamedTuple):
    """Group g owns the columns edges[g]:edges[g + 1] of `members`, which stand for the weights at those `positions`."""

    members: Array  # (population, weights)
    fitness: Array  # (groups, population), as last scored
    best: Indices
    edges: Indices
    positions: Indices
    brood: Array
    scores: Array
    trial: Array  # the cached weights, but for the group on trial


@kernel(borrow=True)
def _score_rows(
    cache: Cache,
    trial: Array,
    positions: Indices,
    low: int,
    high: int,
    genes: Array,
    scores: Array,
    keep: bool | np.bool_,
) -> None:
    """Score each row's columns `low:high` in the place of one group's weights."""
    for row in range(len(genes)):
        for gene in range(low, high):
            trial[positions[gene]] = genes[row, gene]
        scores[row] = score(cache, trial, positions[low], positions[high - 1] + 1, bool(keep))


@kernel(borrow=True)
def _evolve(
    cache: Cache, state: Populations, schedule: Indices, picks: Array, noise: Array, scored: int, current: float
) -> float:
    """Give each group in `schedule` a step that scores `scored` of the brood. Take and return the best fitness."""
    members, fitness, best, edges, positions, brood, scores, trial = state
    used = 0
    for step in range(len(schedule)):
        group = schedule[step]
        low, high = edges[group], edges[group + 1]
        if scored == CHILDREN:
            fitness[group, best[group]] = current
        family = breed(members, low, high, best[group], picks[step], noise[used:], brood)
        used += CHILDREN * (high - low)
        scores[CHILDREN], scores[CHILDREN + 1] = fitness[group, family[0]], fitness[group, family[1]]
        moved = np.bool_(False)  # a bare False would have the callees compiled a second time
        _score_rows(cache, trial, positions, low, high, brood[:scored], scores, moved)
        best[group] = replace(members, low, high, best[group], fitness[group], family, brood, scores)
        for gene in range(low, high):
            trial[positions[gene]] = members[best[group], gene]
            moved |= trial[positions[gene]] != cache.weights[positions[gene]]
        if moved:
            _score_rows(cache, trial, positions, low, high, members[best[group] : best[group] + 1], scores, moved)
        current = fitness[group, best[group]]
    return current


class CooperativeIsland(Island):
    """A member is scored among the other groups' best members. A cycle gives each group `depth` steps.

    The published step scores the children and the family, and the best member's stored fitness goes stale. The lean
    step scores only the children, and replaces a best member only by a real improvement.
    """

    def __init__(
        self,
        problem: Problem,
        groups: list[Indices],
        random: np.random.Generator,
        *,
        population: int,
        depth: int,
        published: bool,
    ) -> None:
        size, reach = problem.architecture.size, _PUBLISHED_RANGE if published else 1.0
        self._published, self._step_cost = published, PUBLISHED_STEP_COST if published else LEAN_STEP_COST
        self._cycle = np.repeat(np.arange(len(groups)), depth)
        self.cycle_cost = len(self._cycle) * self._step_cost
        self._picks, self._noise = random.spawn(2)
        self._cache = new_cache(problem)
        self._state = Populations(
            members=random.uniform(-reach, reach, (population, size)),
            fitness=np.full((len(groups), population), np.inf),
            best=np.zeros(len(groups), np.int64),
            edges=np.cumsum([0, *map(len, groups)]),
            positions=np.concatenate(groups),
            brood=np.zeros((BROOD, size)),
            scores=np.zeros(BROOD),
            trial=np.zeros(size),
        )
        self._sizes = np.diff(self._state.edges)
        self._batch = max(int(_WORK_A_CALL / (self._cache.targets.size * BROOD * (4 + self._sizes.max()))), 1)
        self._unscored = published
        self.weights = self._state.trial
        self.weights[self._state.positions] = self._state.members[0]
        self.fitness = load(self._cache, self.weights)

    def advance(self, allowance: float, pace: Pace) -> None:
        if self._unscored:
            self._score_populations(pace)
        steps = int((allowance - self.spent) // self.cycle_cost) * len(self._cycle)
        scored = BROOD if self._published else CHILDREN
        for start in range(0, steps, self._batch):
            schedule = self._cycle[np.arange(start, min(start + self._batch, steps)) % len(self._cycle)]
            picks = self._picks.random((len(schedule), PICKS))
            noise = self._noise.standard_normal(CHILDREN * self._sizes[schedule].sum())
            self.fitness = _evolve(self._cache, self._state, schedule, picks, noise, scored, self.fitness)
            self.spent += len(schedule) * self._step_cost
            self.computed += len(schedule) * scored
            pace(len(schedule) * self._step_cost)
        self.fitness = load(self._cache, self.weights)

    def adopt(self, weights: Array, fitness: float) -> None:
        state = self._state
        state.members[np.repeat(state.best, self._sizes), np.arange(len(weights))] = weights[state.positions]
        state.fitness[np.arange(len(state.best)), state.best] = fitness
        self.weights[:] = weights
        self.fitness = load(self._cache, weights)

    def _score_populations(self, pace: Pace) -> None:
        """Score every member once, free of charge. A group's best member joins the network before the next group."""
        state, batch = self._state, BROOD * self._batch
        for group, (low, high) in enumerate(pairwise(state.edges)):
            score_rows = partial(_score_rows, self._cache, state.trial, state.positions, low, high)
            for start in range(0, len(state.members), batch):
                score_rows(state.members[start : start + batch], state.fitness[group, start:], False)
                pace(0)
            state.best[group] = best = state.fitness[group].argmin()
            score_rows(state.members[best : best + 1], state.scores, True)
        self.computed += state.fitness.size
        self._unscored = False
