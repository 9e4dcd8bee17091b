"""The two papers' networks as recipes. Each tunes itself, so one trial costs as much as dozens of others."""

from dataclasses import dataclass

from phasecast.base.errors import InputError
from phasecast.forecast.models import coevolved
from phasecast.forecast.models.conceptor import ConceptorForecaster
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings


@dataclass(frozen=True)
class Regimes(Recipe):
    family = "conceptor"
    seed: int

    def work(self, samples: int, channels: int) -> float:
        return 600 + 0.2 * samples

    def variants(self, data: Recordings) -> list[Predictor]:
        if data.length < ConceptorForecaster.min_samples:
            raise InputError("The recordings are too short to find regimes in.")
        return [ConceptorForecaster(200, random_state=self.seed)._train(data)]


@dataclass(frozen=True)
class Coevolution(Recipe):
    family = "coevolved"
    seed: int

    def work(self, samples: int, channels: int) -> float:
        return channels * (300 + 0.5 * min(samples, 4000))

    def variants(self, data: Recordings) -> list[Predictor]:
        if data.channels > coevolved.MAX_CHANNELS:
            raise InputError("There are too many channels to give each a network.")
        model = coevolved.CoevolvedForecaster(8, islands=("gradient",), evaluations=60_000, random_state=self.seed)
        return [model._train(data)]
