"""Any model on a compressed scale, for series whose swings grow with their level."""

from dataclasses import dataclass, replace

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings

_SOFTNESS = 0.4  # in standard deviations: the scale is logarithmic well above this, and linear below


@storable("warped")
@dataclass(frozen=True, eq=False)
class WarpedPredictor(Predictor):
    """Runs `inner` on asinh((x − floor) / softness)."""

    inner: Predictor
    floor: Array
    softness: float

    def __post_init__(self) -> None:
        require_shapes("the warp", floor=(self.floor, (len(self.floor),)))

    @property
    def context(self) -> int:
        return self.inner.context

    @property
    def min_history(self) -> int:
        return self.inner.min_history

    def forecast(self, histories: Array, horizon: int) -> Array:
        warped = self.inner.forecast(np.arcsinh((histories - self.floor) / self.softness), horizon)
        return np.sinh(np.clip(warped, -30, 30)) * self.softness + self.floor

    def __str__(self) -> str:
        return f"{self.inner}, on a log scale"


@dataclass(frozen=True)
class Warped(Recipe):
    inner: Recipe

    @property
    def family(self) -> str:  # type: ignore[override]
        return self.inner.family

    def work(self, samples: int, channels: int) -> float:
        return self.inner.work(samples, channels)

    def variants(self, data: Recordings) -> list[Predictor]:
        floor = data.values.min(axis=0)
        warped = replace(data, values=np.arcsinh((data.values - floor) / _SOFTNESS))
        return [WarpedPredictor(inner, floor, _SOFTNESS) for inner in self.inner.variants(warped)]
