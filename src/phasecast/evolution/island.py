"""What the competition needs of an island."""

from abc import ABC, abstractmethod

from phasecast.base.arrays import Array
from phasecast.evolution.pool import Pace


class Island(ABC):
    """A search for one network's weights. It shares nothing, so islands can run side by side."""

    weights: Array  # its best network
    fitness: float
    cycle_cost: int  # the evaluations that one round over all weights is charged
    spent = 0  # evaluations charged to the budget
    computed = 0  # networks scored

    @abstractmethod
    def advance(self, allowance: float, pace: Pace) -> None:
        """IslandSearch in whole cycles, as long as `spent` stays within `allowance`."""

    @abstractmethod
    def adopt(self, weights: Array, fitness: float) -> None:
        """Take the winner's network as the best one."""
