"""Trend and seasons."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phasecast.base.checks import check_real, is_auto
from phasecast.base.model_file import storable
from phasecast.forecast.contract import Forecaster
from phasecast.forecast.fitted import STORED
from phasecast.forecast.limits import Bounds
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.predictors.spectral import SpectralPredictor
from phasecast.forecast.recipe import Recipe
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.spectrum import increment_autocovariance

_MAX_FITTED = 9000
_MAX_MEMORY = 3000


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


@storable("SeasonalForecaster", STORED)
class SeasonalForecaster(Forecaster):
    """A Gaussian process of trend, wandering level, cycles, slowly changing seasons and noise, for each channel.

    `period` is the season's length in samples, and need not be whole. Seasons and cycles are found without it.
    """

    def __init__(self, period: float | Literal["auto"] = "auto", *, bounds: Bounds = "auto") -> None:
        self.period = period
        self.bounds = bounds

    def _check_options(self) -> None:
        if not is_auto(self.period):
            check_real("period", self.period, at_least=2)

    def _train(self, data: Recordings) -> Predictor:
        return Seasonal(None if isinstance(self.period, str) else float(self.period)).variants(data)[0]
