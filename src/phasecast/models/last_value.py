"""The naive baseline."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import storable
from phasecast.models.protocol import MAX_CHANNELS, Model, Predictor, Profile
from phasecast.models.recordings import Recordings


@storable("persistence")
@dataclass(frozen=True)
class Persistence(Predictor):
    """Repeats the last sample."""

    context = 1

    def forecast(self, histories: Array, horizon: int) -> Array:
        return np.repeat(histories[:, -1:], horizon, axis=1)

    def __str__(self) -> str:
        return "last value"


@dataclass(frozen=True)
class LastValue(Model):
    family, role, variation_weight = "last value", "baseline", 0.0
    takes_exog = True  # and ignores them, as a baseline must

    max_channels = MAX_CHANNELS

    def cost(self, samples: int, channels: int) -> float:
        return 1.0

    def fit(self, data: Recordings) -> list[Predictor]:
        return [Persistence()]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"scout": [self], "baseline": [self]}
