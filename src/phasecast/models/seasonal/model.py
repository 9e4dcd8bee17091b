"""The linear forecast that a spectrum implies."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.log_scale import LogScale
from phasecast.models.protocol import MAX_CHANNELS, Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.seasonal.spectrum import increment_autocovariance
from phasecast.models.windows.regression import WindowRegression

_MAX_FITTED = 9000
_MAX_MEMORY = 3000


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


@dataclass(frozen=True)
class Seasonal(Model):
    """Fits the spectrum of each channel of the longest recording."""

    family, role, variation_weight = "seasonal", "hedge", 0.0
    max_channels = MAX_CHANNELS
    period: float | None = None

    def cost(self, samples: int, channels: int) -> float:
        return channels * (10 + min(samples, _MAX_FITTED) / 80)

    def fit(self, data: Recordings) -> list[Predictor]:
        values = data.values[data.longest][-_MAX_FITTED:]
        lags = min(2 * len(values), _MAX_MEMORY)
        covariances = [increment_autocovariance(np.diff(channel), lags, self.period) for channel in values.T]
        return [SpectralPredictor(np.array(covariances))]

    def candidates(self, profile: Profile) -> list[Model]:
        return [self, *([LogScale(self)] if profile.is_skewed else [])]

    def _by_stage(self, profile: Profile) -> dict[str, list[Model]]:
        return {"season": [] if profile.is_clean else [self], "insurance": [self], "noisy": self.candidates(profile)}
