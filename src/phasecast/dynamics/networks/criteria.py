"""Train a network by Levenberg-Marquardt steps, on the errors of its free run or on its filter's innovations.

The filter keeps a poor network on the data, so it finds the way from far off. But it also hides a network's
instability and drift, which only the free run shows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from phasecast.base.arrays import Array
from phasecast.dynamics.networks.experiment import Experiment
from phasecast.dynamics.networks.network import StateSpaceNetwork

_LOST = 4.0  # standard deviations: from such an error on, a free run counts as that far off, and teaches nothing
_SETTLING = 20  # the first samples of a stretch, in which the filter finds the state
_FILTERED_STEPS = 1000
_START_PRIOR = 0.01  # holds a starting state that the outputs say nothing of
# A Student prior on the units' weights restrains them on a short record, and still lets one unit become a sharp step.
_PRIOR_POWER, _INNER_SCALE, _OUTER_SCALE = 8.0, 2.0, 1.0
FIRST_DAMPING, _LEAST_DAMPING, _TRIES = 1e-3, 1e-14, 8
_REVIEW, _STALLED = 5, 1e-3  # a descent ends once so many steps gain less than this in the logarithm of the error


@dataclass(frozen=True, eq=False)
class Position:
    """A network with the free starting states of the stretches, if any. `loss` is the logarithm of a typical error."""

    network: StateSpaceNetwork
    starts: Array
    loss: float
    errors: Array  # (stretches, values), zero where they do not count
    weights: Array
    mean_square: float


class Criterion(ABC):
    """What a network is to minimise on an experiment. It keeps account of its `effort`, in about microseconds."""

    def __init__(self, experiment: Experiment, steps: int, skipped: int) -> None:
        self.stretches, self.effort = experiment.stretches(steps), 0.0
        self.scored = ~np.isnan(self.stretches.values)
        self.scored[:, :skipped] = False
        self._usual_change = float(np.sqrt(np.nanmean(np.diff(self.stretches.values, axis=1) ** 2)))
        self.count = max(int(self.scored.sum()), 1)

    @abstractmethod
    def at(self, network: StateSpaceNetwork, starts: Array) -> Position: ...

    @abstractmethod
    def jacobian(self, position: Position) -> Array:
        """(stretches, values, columns), whose last columns are for the start, if it is free, and then the weights."""

    def _position(
        self, network: StateSpaceNetwork, starts: Array, errors: Array, weights: Array, extra: float
    ) -> Position:
        """`extra` adds to the sum of squares."""
        errors, weights = errors.reshape(len(errors), -1), weights.reshape(len(errors), -1)
        mean_square = (float(np.square(errors * weights).sum()) + extra) / self.count + 1e-30
        prior = _PRIOR_POWER * np.log1p(np.square(network.weights / self.scales(network))).sum()
        loss = np.log(mean_square) / 2 + (prior + _START_PRIOR * np.square(starts).sum() / 2) / self.count
        self.effort += 150 + self._stages(network) * (0.05 + 0.001 * len(network.weights))
        return Position(network, starts, float(loss) if np.isfinite(loss) else np.inf, errors, weights, mean_square)

    def scales(self, network: StateSpaceNetwork) -> Array:
        """Of each weight's prior. The linear part is free, and a unit's effect is measured in usual changes."""
        sizes = network.linear.size, network.outer.size, network.inner.size + network.gates.size
        return np.repeat([np.inf, _OUTER_SCALE * self._usual_change, _INNER_SCALE], sizes)

    def _stages(self, network: StateSpaceNetwork) -> int:
        return self.stretches.times.size * len(network.scheme.step_weights)

    def descend(self, here: Position, steps: int) -> Position:
        """Take up to `steps` steps down."""
        damping, losses = FIRST_DAMPING, [here.loss]
        while len(losses) <= steps and np.isfinite(here.loss):
            there, damping = self.step(here, damping)
            losses.append(there.loss)
            is_over = there is here or (len(losses) > _REVIEW and losses[-1 - _REVIEW] - there.loss < _STALLED)
            here = there
            if is_over:
                break
        return here

    @np.errstate(all="ignore")
    def step(self, here: Position, damping: float) -> tuple[Position, float]:
        """A better position, or else this one, and the damping for the next step."""
        network, size = here.network, len(here.network.weights)
        normal = _NormalEquations(self.jacobian(here), here, self.scales(network))
        self.effort += 300 + size * (
            self._stages(network) * (8 + network.states**2) * 1.6e-4 + self.count * size * 3e-5
        )
        for _ in range(_TRIES):
            self.effort += 150 + size**3 * 2e-5 + self.count * size * 1e-3
            if solve := normal.solver(damping):
                trial = self.at(*solve(here))
                # The valley is curved: a second step with the same Jacobian returns to its floor.
                if np.isfinite(trial.loss):
                    trial = min(trial, self.at(*solve(trial)), key=lambda each: each.loss)
                if trial.loss < here.loss:
                    return trial, max(damping / 3, _LEAST_DAMPING)
            damping *= 4
        return here, FIRST_DAMPING


class FreeRun(Criterion):
    """The errors of free runs of so many `steps`, each from a starting state of its own (multiple shooting)."""

    def __init__(self, experiment: Experiment, steps: int) -> None:
        super().__init__(experiment, steps, skipped=1)
        self._inputs, self._values = self.stretches.inputs[:, :-1], self.stretches.values[:, 1:]

    def start(self, network: StateSpaceNetwork, path: Array) -> Position:
        return self.at(network, path[self.stretches.times[:, 0]])

    def at(self, network: StateSpaceNetwork, starts: Array) -> Position:
        scored = self.scored[:, 1:]
        errors = np.where(scored, self._values - network.run(starts, self._inputs), 0.0)
        is_lost = np.logical_or.accumulate(~(np.abs(errors) < _LOST).all(axis=2, keepdims=True), axis=1)
        lost = _LOST**2 * np.count_nonzero(scored & is_lost)
        return self._position(network, starts, np.where(is_lost, 0.0, errors), np.where(is_lost, 0.0, scored), lost)

    def jacobian(self, position: Position) -> Array:
        bundles = position.network.run(position.starts, self._inputs, gradients=True)
        bundles = bundles.reshape(len(bundles), -1, bundles.shape[3])
        bundles[position.weights == 0] = 0.0
        return bundles

    def path(self, position: Position, earlier: Array) -> Array:
        """The states at all times. Where a run has escaped they stay as in an `earlier` path."""
        path, network, times = earlier.copy(), position.network, self.stretches.times
        path[times[:, :0:-1]] = network.run(position.starts, self._inputs, network.states)[:, ::-1]
        path[times[:, 0]] = position.starts
        return np.where(np.abs(path) < 5 * _LOST, path, earlier)


class Innovations(Criterion):
    """The filter's errors one step ahead, as a likelihood whose scale is free."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment, _FILTERED_STEPS, _SETTLING)
        self._samples = len(experiment)

    def start(self, network: StateSpaceNetwork) -> Position:
        return self.at(network, np.empty((len(self.scored), 0)))

    @np.errstate(all="ignore")
    def at(self, network: StateSpaceNetwork, starts: Array) -> Position:
        _, values, inputs = self.stretches
        errors, variances = np.stack([network.filter(*each)[1:3] for each in zip(values, inputs, strict=True)], axis=1)
        # Weights whose geometric mean is 1 make the sum of squares stand for the whole likelihood.
        weights = np.sqrt(np.exp(np.log(variances[self.scored]).sum() / self.count) / variances)
        self.effort += self._stages(network) * (0.05 + 0.0012 * network.states**3)
        return self._position(network, starts, np.where(self.scored, errors, 0), np.where(self.scored, weights, 0), 0)

    def jacobian(self, position: Position) -> Array:
        network, (_, values, inputs) = position.network, self.stretches
        gradients = np.zeros((*values.shape, len(network.weights)))
        for each in zip(values, inputs, gradients, strict=True):
            network.filter(*each)
        gradients = gradients.reshape(len(gradients), -1, len(network.weights))
        gradients *= position.weights[:, :, None]
        return gradients

    def path(self, network: StateSpaceNetwork) -> Array:
        path = np.zeros((self._samples, network.states))
        for times, values, inputs in reversed(list(zip(*self.stretches, strict=True))):
            path[times[::-1]] = network.filter(values, inputs).path[::-1]
        return np.nan_to_num(path).clip(-5 * _LOST, 5 * _LOST)


class _Curvatures(NamedTuple):
    weights: Array
    starts: Array  # a block for each stretch
    mixed: Array


class _NormalEquations:
    """Each stretch's start concerns it alone, so the starts are eliminated block by block."""

    def __init__(self, jacobian: Array, here: Position, scales: Array) -> None:
        network, free = here.network, here.starts.shape[1]
        self.jacobian, self.here = jacobian, here
        self.own = slice(-len(network.weights), None)
        self.free = slice(self.own.start - free, self.own.start)
        self.decay = here.mean_square * 2 * _PRIOR_POWER / (scales**2 + network.weights**2)
        self.hold = here.mean_square * _START_PRIOR
        rows, by_start = jacobian.reshape(-1, jacobian.shape[2]), jacobian[:, :, self.free].mT @ jacobian
        self.curvatures = _Curvatures(
            (rows.T @ rows)[self.own, self.own] + np.diag(self.decay),
            by_start[:, :, self.free] + self.hold * np.eye(free),
            by_start[:, :, self.own],
        )

    def solver(self, damping: float) -> Callable[[Position], tuple[StateSpaceNetwork, Array]] | None:
        """What gives the damped step from this position, or on from one that it has led to. None if it is singular."""
        (of_weights, of_starts, mixed), here = self.curvatures, self.here
        diagonal, free = np.diag(of_weights), of_starts.shape[1]
        on_weights = damping * (np.median(diagonal) + 1e-3 * diagonal.mean())
        on_starts = 0.1 * damping * np.einsum("kii", of_starts).mean() / max(free, 1)
        try:
            roots = np.linalg.inv(np.linalg.cholesky(of_starts + on_starts * np.eye(free)))
            coupling = (roots @ mixed).reshape(-1, len(diagonal))
            factor = scipy.linalg.cho_factor(of_weights - coupling.T @ coupling + on_weights * np.eye(len(diagonal)))
        except ValueError:  # not finite or not positive
            return None

        def solve(at: Position) -> tuple[StateSpaceNetwork, Array]:
            weights, pulls = at.network.weights, ((at.errors * here.weights)[:, None] @ self.jacobian)[:, 0]
            pull = pulls[:, self.own].sum(axis=0) - self.decay * weights - on_weights * (weights - here.network.weights)
            by_start = pulls[:, self.free] - self.hold * at.starts - on_starts * (at.starts - here.starts)
            reduced = np.matvec(roots, by_start).ravel()
            change = scipy.linalg.cho_solve(factor, pull - reduced @ coupling, check_finite=False)
            moves = np.vecmat((reduced - coupling @ change).reshape(by_start.shape), roots)
            return at.network.with_weights(weights + change), at.starts + moves

        return solve
