"""A model with its settings fixed, as a search tries it."""

from abc import ABC, abstractmethod
from typing import ClassVar

from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings


class Recipe(ABC):
    """Each kind is a frozen dataclass of settings."""

    family: ClassVar[str]

    @abstractmethod
    def work(self, samples: int, channels: int) -> float:
        """A fixed estimate of what one trial costs, in units of about a millisecond on one modern core."""

    @abstractmethod
    def variants(self, data: Recordings) -> list[Predictor]:
        """The predictors that one training yields, such as those along a path of ridges, the simplest first."""

    def final(self, data: Recordings, variant: int, tried: Predictor) -> Predictor:
        """One variant, trained on all the data. `tried` is that variant as it was trained for its trial."""
        return self.variants(data)[variant]
