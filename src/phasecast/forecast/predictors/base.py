"""What training yields."""

from abc import ABC, abstractmethod

import numpy as np

from phasecast.base.arrays import Array

MAX_CONTEXT = 20_000


class Predictor(ABC):
    """A trained rule that continues scaled, gap-free histories. It never changes, so threads may share it.

    Each kind is a frozen, storable dataclass whose constructor checks its arrays' shapes.
    """

    @property
    @abstractmethod
    def context(self) -> int:
        """How many recent samples it reads: at most `MAX_CONTEXT`, unless it reads them in averages."""

    @property
    def min_history(self) -> int:
        """The fewest that it can do with."""
        return self.context

    @abstractmethod
    def forecast(self, histories: Array, horizon: int) -> Array:
        """(origins, horizon, channels) from (origins, length, channels), where length is at least `min_history`.

        A trajectory that has run away is NaN from there on.
        """

    def steered(self, histories: Array, known: Array) -> Array:
        """Forecast the first channels, given the future of the others: (origins, horizon, their number or none)."""
        _, horizon, count = known.shape
        return self._steered(histories, known)[:, :, :-count] if count else self.forecast(histories, horizon)

    def _steered(self, histories: Array, known: Array) -> Array:
        """All channels, a step at a time."""
        length, signals = histories.shape[1], histories.shape[2] - known.shape[2]
        paths = np.concatenate([histories, np.pad(known, ((0, 0), (0, 0), (signals, 0)))], axis=1)
        for now in range(length, paths.shape[1]):
            paths[:, now, :signals] = self.forecast(paths[:, max(now - self.context, 0) : now], 1)[:, 0, :signals]
        return paths[:, length:]

    def standard_errors(self, history: Array, horizon: int) -> Array:
        """The error (horizon, channels) that the model itself expects after one history; zero if it cannot say."""
        return np.zeros((horizon, history.shape[1]))

    def for_history(self, length: int) -> Predictor:
        """The predictor to use on a history of this length: itself, unless it has a stand-in for short ones."""
        return self
