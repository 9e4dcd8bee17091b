"""Islands that compete in phases and pass the winner's network on (Nand and Chandra)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.model_file import require_shapes, storable
from phasecast.evolution.pool import Pace, ThreadPool

_REAL_GAIN = 1e-3  # the share of the fitness that a win must gain to count
_SHIFT = 0.5  # the part of the contested budget that moves to a winner
_RESERVED = 0.3  # the part of the budget that stays evenly split, so that a loser can come back
_PATIENCE = 1 / 3  # of the budget
_VALIDATION_GAIN = 0.01  # the share of the validation error that a phase must gain to count
_VALIDATION_PATIENCE = 2  # phases

# The validation error of a network's weights, on rows that no island sees.
Validator = Callable[[Array], float]


class Island(ABC):
    """A search for one network's weights. It shares nothing, so islands can run side by side."""

    weights: Array  # its best network
    fitness: float
    cycle_cost: int  # the evaluations that one round over all weights is charged
    spent = 0  # evaluations charged to the budget
    computed = 0  # networks scored

    @abstractmethod
    def advance(self, allowance: float, pace: Pace) -> None:
        """Search in whole cycles, as long as `spent` stays within `allowance`."""

    @abstractmethod
    def adopt(self, weights: Array, fitness: float) -> None:
        """Take the winner's network as the best one."""


@storable("island history", "islands fitness spent winners")
@dataclass(frozen=True, eq=False)
class History:
    """The course of a competition between islands, as in `CoevolvedRegressor.history_`.

    Attributes
    ----------
    islands : tuple of str
        The islands' names.
    fitness, spent : ndarray of shape (phases, islands)
        Each island's fitness before the exchange, where lower is better, and the evaluations that it has spent so far.
    winners : ndarray of shape (phases,)
        The position of the island whose network was passed on.

    Examples
    --------
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> history = pc.CoevolvedRegressor.as_published(evaluations=20_000).fit(X, X[:, 0] ** 2).history_
    >>> history.islands, np.array_equal(history.winners, history.fitness.argmin(axis=1))
    (('synapse', 'neuron'), True)
    """

    islands: tuple[str, ...]
    fitness: Array
    spent: Indices
    winners: Indices

    def __post_init__(self) -> None:
        shape = (len(self.winners), len(self.islands))
        require_shapes("the history", fitness=(self.fitness, shape), spent=(self.spent, shape))

    @property
    def evaluations(self) -> Indices:
        """The total over the islands at the end of each phase."""
        return self.spent.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Outcome:
    history: History
    weights: Array  # the last winner's
    computed: int


def compete(
    islands: Sequence[Island],
    names: Sequence[str],
    evaluations: int,
    phase_length: int,
    adaptive: bool,
    pool: ThreadPool,
    validator: Validator | None = None,
) -> Outcome:
    """Spend at most `evaluations`, in phases of `phase_length` an island on average, and at least a cycle.

    If `adaptive`, each real win moves budget to the winner, and a third of the budget without one ends the run.
    With a `validator`, the run also ends once the winners' validation error has stalled.
    """
    count = len(islands)
    phase_length = max(phase_length, *(island.cycle_cost for island in islands))
    contested, allowances = np.full(count, 1 / count), np.full(count, 1e-6)  # so that thirds add up to a whole
    fitness, spent, winners = [], [], []
    validation_errors: list[float] = []
    winner, record, last_gain, granted = 0, np.inf, 0, 0
    while granted < evaluations and not (adaptive and granted - last_gain > _PATIENCE * evaluations):
        grant = min(count * phase_length, evaluations - granted)
        granted += grant
        allowances[:] += grant * (_RESERVED / count + (1 - _RESERVED) * contested)
        pool.map(lambda place, threads: islands[place].advance(allowances[place], threads.pace), range(count))

        fitness.append([island.fitness for island in islands])
        spent.append([island.spent for island in islands])
        if min(fitness[-1]) < fitness[-1][winner]:  # a tie leaves the title where it is
            winner = int(np.argmin(fitness[-1]))
        winners.append(winner)
        best = islands[winner]
        for island in islands:
            if island is not best:
                island.adopt(best.weights, best.fitness)
        if adaptive and best.fitness < record * (1 - _REAL_GAIN):
            record, last_gain = best.fitness, granted
            contested *= 1 - _SHIFT
            contested[winner] += _SHIFT
        if validator:
            validation_errors.append(validator(best.weights))
            if has_stalled(validation_errors):
                break
    pool.pace(evaluations - sum(spent[-1]))
    history = History(tuple(names), np.array(fitness), np.array(spent), np.array(winners))
    return Outcome(history, islands[winner].weights, sum(island.computed for island in islands))


def has_stalled(errors: Sequence[float]) -> bool:
    """Whether the later half of the phases, and at least two, gained next to nothing on the earlier ones."""
    recent = max(len(errors) // 2, _VALIDATION_PATIENCE)
    return len(errors) > recent and min(errors[-recent:]) >= (1 - _VALIDATION_GAIN) * min(errors[:-recent])
