"""The naive baseline."""

from dataclasses import dataclass

from phasecast.base.model_file import storable
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.fitted import STORED
from phasecast.forecast.limits import Bounds
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.predictors.persistence import Persistence
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings


@dataclass(frozen=True)
class LastValue(Recipe):
    family = "last value"

    def work(self, samples: int, channels: int) -> float:
        return 1.0

    def variants(self, data: Recordings) -> list[Predictor]:
        return [Persistence()]


@storable("LastValueForecaster", STORED)
class LastValueForecaster(Forecaster):
    """Forecasts the last value at every lead. Nothing beats it on a random walk."""

    min_samples = 1
    drops_outliers = False
    takes_exog = True  # and ignores them, as a baseline must

    def __init__(self, *, bounds: Bounds = "auto") -> None:
        self.bounds = bounds

    def _train(self, data: Recordings) -> Persistence:
        return Persistence()
