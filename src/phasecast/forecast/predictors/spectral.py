"""The linear forecast that a spectrum implies."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.windows.regression import WindowRegression


@storable("spectral", "autocovariance")
@dataclass(frozen=True, eq=False)
class SpectralPredictor(Predictor):
    """The best linear forecast of each channel, given the autocovariance of its increments, from any history."""

    autocovariance: Array  # (channels, lags)

    def __post_init__(self) -> None:
        shape = len(self.autocovariance), max(self.context, 2)
        require_shapes("the seasonal model", autocovariance=(self.autocovariance, shape))

    @property
    def context(self) -> int:
        return self.autocovariance.shape[1]

    @property
    def min_history(self) -> int:
        return 2

    def forecast(self, histories: Array, horizon: int) -> Array:
        filters = enumerate(_filters(self, min(histories.shape[1], self.context)))
        return np.concatenate([each.forecast(histories[:, :, [channel]], horizon) for channel, each in filters], axis=2)

    def __str__(self) -> str:
        return "trend and seasons"


@lru_cache(maxsize=16)
def _filters(model: SpectralPredictor, length: int) -> list[WindowRegression]:
    """For each channel, the Yule-Walker autoregression of the increments that reads `length` samples."""
    filters = []
    for covariance in model.autocovariance:
        column = covariance[: length - 1].copy()
        column[0] *= 1 + 1e-9
        on_increments = linalg.solve_toeplitz(column, covariance[1:length])
        on_samples = np.diff(on_increments, prepend=-1.0, append=0.0)
        filters.append(WindowRegression("", 1, np.nan_to_num(on_samples[None, ::-1]), np.zeros(1)))
    return filters
