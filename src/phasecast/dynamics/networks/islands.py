"""Train a recurrent network with competing islands, as Nand and Chandra train feedforward ones.

Gradient descent is one island. The others evolve groups of weights in cooperation, and read no derivative.
"""

from collections.abc import Callable, Sequence

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.dynamics.networks.criteria import FIRST_DAMPING, Criterion, Position
from phasecast.dynamics.networks.network import StateSpaceNetwork
from phasecast.evolution.competition import Island, compete
from phasecast.evolution.general import GeneralIsland
from phasecast.evolution.pool import Pace, ThreadPool

ISLANDS = ("gradient", "neuron", "synapse")
_PHASES = 5
_SPREAD = 0.3  # of a first population, in the weights' own sizes and their priors' scales


def descend_with(
    islands: Sequence[str], criterion: Criterion, start: Position, steps: int, rng: np.random.Generator
) -> Position:
    """The islands share the effort that so many `steps` of gradient descent would take."""
    if tuple(islands) == ("gradient",) or not np.isfinite(start.loss):
        return criterion.descend(start, steps)
    size, before = len(start.network.weights), criterion.effort

    def position(genes: Array) -> Position:
        return criterion.at(start.network.with_weights(genes[:size].copy()), genes[size:].reshape(start.starts.shape))

    position(genes := _genes(start))
    evaluation, before = criterion.effort - before, criterion.effort
    criterion.step(start, FIRST_DAMPING)
    step_cost, criterion.effort = int(np.ceil((criterion.effort - before) / evaluation)), before
    scales = np.append(criterion.scales(start.network).clip(None, 1.0), np.ones(start.starts.size))
    built: list[Island] = [
        _GradientIsland(criterion, start, position, step_cost)
        if name == "gradient"
        else GeneralIsland(
            lambda genes: float(np.exp(position(genes).loss)),
            genes,
            _SPREAD * np.minimum(np.abs(genes) + 0.1 * scales, scales),
            _groups(name, start),
            rng.spawn(1)[0],
        )
        for name in islands
    ]
    budget = steps * step_cost
    outcome = compete(built, islands, budget, budget // (_PHASES * len(built)), True, ThreadPool(lambda _: None))
    return position(outcome.weights)


def _genes(position: Position) -> Array:
    return np.append(position.network.weights, position.starts)


def _groups(level: str, start: Position) -> list[Indices]:
    """Each weight alone, or those that feed one state or one unit. Each stretch's start is a group too."""
    size = len(start.network.weights)
    starts = [each for each in size + np.arange(start.starts.size).reshape(start.starts.shape) if len(each)]
    if level == "synapse":
        return [*np.arange(size)[:, None], *starts]
    places: StateSpaceNetwork = start.network.with_weights(np.arange(size, dtype=np.float64))
    rows = [*np.hstack([places.linear, places.outer]), *places.inner.T, *places.gates.T]
    return [*(each.astype(np.int64) for each in rows), *starts]


class _GradientIsland(Island):
    def __init__(self, criterion: Criterion, start: Position, position: Callable[[Array], Position], cost: int) -> None:
        self._criterion, self._position, self._damping, self.cycle_cost = criterion, position, FIRST_DAMPING, cost
        self._arrive(start)

    def _arrive(self, here: Position) -> None:
        self._here, self.weights, self.fitness = here, _genes(here), float(np.exp(here.loss))

    def advance(self, allowance: float, pace: Pace) -> None:
        while self.spent + self.cycle_cost <= allowance:
            here, self._damping = self._criterion.step(self._here, self._damping)
            self._arrive(here)
            self.spent += self.cycle_cost

    def adopt(self, weights: Array, fitness: float) -> None:
        self._arrive(self._position(weights))
