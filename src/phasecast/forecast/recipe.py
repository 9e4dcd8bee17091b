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

    def finals(self, data: Recordings, tried: dict[int, Predictor]) -> dict[int, Predictor]:
        """Some variants, by number, trained on all the data. `tried` holds them as they were trained for trial."""
        return dict(enumerate(self.variants(data)))
