"""An island that follows the gradient, by the method of Levenberg and Marquardt."""

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.evolution.competition import Island
from phasecast.evolution.fitness import Problem, linearise, load, new_cache, score
from phasecast.evolution.pool import Pace
from phasecast.numerics import Ridge

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-15, 1e6  # for each row
_REVIEW = 10  # iterations between looks at whether a descent is still worth its cost
_STALLED = 0.002  # the share of the fitness that a descent must gain between reviews
_CATCH_UP = 10  # the reviews within which a descent, at its present rate, must reach the best network
_SETTLED, _SETTLING = 0.001, 3  # a lone descent ends when it gains less than this share in this many iterations


class GradientIsland(Island):
    """When a descent stalls, the next starts from the best network with one, two or all of its units redrawn.

    An iteration is charged one evaluation for each weight, the cost of a Jacobian by differences, and one for each step
    that it tries.
    """

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self._architecture, self._random, self._cache = problem.architecture, random, new_cache(problem)
        size = problem.architecture.size
        self.cycle_cost = size + 1
        self._rows = np.empty((self._cache.targets.shape[1], size + 2))
        self.weights, self.fitness = np.zeros(size), np.inf
        self._start_from(self._redrawn(np.arange(problem.architecture.hidden)))

    def advance(self, allowance: float, pace: Pace) -> None:
        while self.spent + self.cycle_cost <= allowance:
            before = self.spent
            if not (self._iterate(allowance, pace) and self._is_promising()) and self.spent + 1 <= allowance:
                hidden = self._architecture.hidden
                count = self._random.choice([1, min(2, hidden), hidden])
                self._start_from(self._redrawn(self._random.choice(hidden, count, replace=False)))
                self.spent += 1
                self.computed += 1
            pace(self.spent - before)

    def adopt(self, weights: Array, fitness: float) -> None:
        # A slight gain on a finished descent is no reason to give up the one under way.
        if fitness < self.fitness * (1 - _STALLED):
            self._start_from(weights)
        self.weights, self.fitness = weights.copy(), fitness

    def descend(self, weights: Array, allowance: float, pace: Pace) -> None:
        """Go down from `weights` until that gains little, with no restart."""
        self.fitness = np.inf
        self._start_from(weights)
        self._damping, path = _LEAST_DAMPING, [self.fitness]  # more would hide the last gains on exact rows
        while self.spent + self.cycle_cost <= allowance and self._iterate(allowance, pace):
            path.append(self.fitness)
            if len(path) > _SETTLING and path[-1] > (1 - _SETTLED) * path[-1 - _SETTLING]:
                break

    def _redrawn(self, units: Indices) -> Array:
        """The best network with new incoming weights for some units, and weak outgoing ones."""
        net, weights = self._architecture, self.weights.copy()
        if len(units) == net.hidden:
            weights[:] = 0
        incoming = self._random.normal(0, 1.5 / np.sqrt(net.inputs), (len(units), net.inputs + 1))
        incoming[:, -1] = self._random.normal(0, 1.5, len(units))
        weights[: net.hidden_size].reshape(net.hidden, -1)[units] = incoming
        weights[units - net.hidden] = self._random.normal(0, 0.3, len(units))
        return weights

    def _start_from(self, weights: Array) -> None:
        self._damping, self._iterations = _FIRST_DAMPING, 0
        self._arrive(load(self._cache, weights))
        self._reviewed = self._current

    def _arrive(self, fitness: float) -> None:
        self._current = fitness
        if fitness < self.fitness:
            self.weights, self.fitness = self._cache.weights.copy(), fitness

    def _iterate(self, allowance: float, pace: Pace) -> bool:
        """Take one step down, and say whether there was one."""
        cache, size = self._cache, self._architecture.size
        regression, squares = Ridge(size, 2, "cholesky"), 0.0
        for block in range(len(cache.targets)):
            squares += linearise(cache, block, self._rows)
            regression.add(self._rows)
            pace(0)
        # Near these weights, the penalty acts as a weight decay of this strength.
        decay = 2 * cache.exponent * squares / (size + float(cache.weights @ cache.weights))
        self.spent += size
        while self._damping < _MOST_DAMPING and self.spent + 1 <= allowance:
            # The damping pulls toward the present weights and the decay toward 0: one ridge, centred between them.
            ridge = self._damping * cache.rows + decay
            downhill, determined = regression.solve(ridge).T
            trial = cache.weights + downhill - decay / ridge * (cache.weights - determined)
            pace(0)
            self.spent += 1
            self.computed += 1
            if score(cache, trial, 0, size, False) < self._current:
                self._arrive(load(cache, trial))
                self._damping = max(self._damping / 3, _LEAST_DAMPING)
                return True
            self._damping *= 4
        return self._damping < _MOST_DAMPING

    def _is_promising(self) -> bool:
        self._iterations += 1
        if self._iterations % _REVIEW:
            return True
        rate, self._reviewed = self._current / self._reviewed, self._current
        return rate < 1 - _STALLED and self._current * rate**_CATCH_UP < self.fitness
