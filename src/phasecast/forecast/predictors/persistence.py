"""The predictor that needs no training."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.forecast.predictors.base import Predictor


@storable("persistence")
@dataclass(frozen=True)
class Persistence(Predictor):
    """Repeats the last sample."""

    @property
    def context(self) -> int:
        return 1

    def forecast(self, histories: Array, horizon: int) -> Array:
        return np.repeat(histories[:, -1:], horizon, axis=1)

    def __str__(self) -> str:
        return "last value"
