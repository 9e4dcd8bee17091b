"""What training yields."""

from abc import ABC, abstractmethod

from phasecast.base.arrays import Array

MAX_CONTEXT = 20_000


class Predictor(ABC):
    """A trained rule that continues scaled, gap-free histories. It never changes, so threads may share it.

    Each kind is a frozen, storable dataclass whose constructor checks its arrays' shapes.
    """

    @property
    @abstractmethod
    def context(self) -> int:
        """How many recent samples it reads: at most `MAX_CONTEXT`."""

    @property
    def min_history(self) -> int:
        """The fewest that it can do with."""
        return self.context

    @abstractmethod
    def forecast(self, histories: Array, horizon: int) -> Array:
        """(origins, horizon, channels) from (origins, length, channels), where length is at least `min_history`.

        A trajectory that has run away is NaN from there on.
        """

    def for_history(self, length: int) -> "Predictor":
        """The predictor to use on a history of this length: itself, unless it has a stand-in for short ones."""
        return self
