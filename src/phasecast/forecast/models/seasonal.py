"""Trend and seasons."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real, is_auto
from phasecast.base.model_file import require_shapes, storable
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.spectrum import increment_autocovariance
from phasecast.forecast.windows.regression import WindowRegression

_MAX_FITTED = 9000
_MAX_MEMORY = 3000


@storable("spectral")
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


@dataclass(frozen=True)
class Seasonal(Recipe):
    """Fits the spectrum of each channel of the longest recording."""

    family = "seasonal"
    period: float | None = None

    def work(self, samples: int, channels: int) -> float:
        return channels * (10 + min(samples, _MAX_FITTED) / 80)

    def variants(self, data: Recordings) -> list[Predictor]:
        values = data.values[data.longest][-_MAX_FITTED:]
        lags = min(2 * len(values), _MAX_MEMORY)
        covariances = [increment_autocovariance(np.diff(channel), lags, self.period) for channel in values.T]
        return [SpectralPredictor(np.array(covariances))]


@storable("SeasonalForecaster")
class SeasonalForecaster(Forecaster):
    """A Gaussian process of trend, wandering level, cycles, slowly changing seasons and noise, for each channel.

    `period` is the season's length in samples, and need not be whole. Seasons and cycles are found without it.
    """

    def __init__(self, period: float | Literal["auto"] = "auto") -> None:
        self.period = period

    def _check_options(self) -> None:
        if not is_auto(self.period):
            check_real("period", self.period, at_least=2)

    def _train(self, data: Recordings) -> Predictor:
        return Seasonal(None if isinstance(self.period, str) else float(self.period)).variants(data)[0]
