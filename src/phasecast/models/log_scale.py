"""Any model on a compressed scale, for series whose amplitude grows with their level."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phasecast.base.arrays import Array
from phasecast.base.model_file import require_shapes, storable
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.wrappers import Wrapper

SWITCH_CHANCE = 0.2
_SOFTNESS = 0.4  # in standard deviations: the scale is logarithmic well above this, and linear below
_MAX_FOLDS = 300  # the square of e to this power is still finite
_MOST_ERROR_FOLDS = 2.0  # a doubt about the slope would otherwise grow exponentially, and long paths with it


@storable("warped", "inner floor softness")
@dataclass(frozen=True, eq=False)
class LogScalePredictor(Predictor):
    """Runs `inner` on asinh((x − floor) / softness)."""

    inner: Predictor
    floor: Array
    softness: Array

    def __post_init__(self) -> None:
        shape = (len(self.floor),)
        require_shapes("the warp", floor=(self.floor, shape), softness=(self.softness, shape))

    @property
    def context(self) -> int:
        return self.inner.context

    @property
    def min_history(self) -> int:
        return self.inner.min_history

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self._unwarp(self.inner.forecast(self.warp(histories), horizon))

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        signals = histories.shape[2] - exog.shape[2]
        warped = np.arcsinh((exog - self.floor[signals:]) / self.softness[signals:])
        return self._unwarp(self.inner.forecast_with_exog(self.warp(histories), warped))

    def _standard_errors(self, history: Array, horizon: int) -> Array:
        warped = self.warp(history)
        middle, errors = self.inner.forecast(warped[None], horizon)[0], self.inner._standard_errors(warped, horizon)
        errors = np.minimum(errors, _MOST_ERROR_FOLDS)
        return (self._unwarp(middle + errors) - self._unwarp(middle - errors)) / 2

    def warp(self, values: Array) -> Array:
        return np.arcsinh((values - self.floor) / self.softness)

    def _unwarp(self, warped: Array) -> Array:
        return np.sinh(np.clip(warped, -_MAX_FOLDS, _MAX_FOLDS)) * self.softness + self.floor

    def __str__(self) -> str:
        return f"{self.inner}, on a log scale"


class LogScale(Wrapper):
    """Fits `inner` on a scale that is logarithmic above the lowest values."""

    def fit(self, data: Recordings) -> list[Predictor]:
        floor, softness = np.array([_scale(channel) for channel in data.values.T]).T
        warped = replace(data, values=np.arcsinh((data.values - floor) / softness))
        return [LogScalePredictor(inner, floor, softness) for inner in self.inner.fit(warped)]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        varied = vary_model_or_scale(self.inner, profile, rng)
        return varied if isinstance(varied, LogScale) else LogScale(varied)


def vary_model_or_scale(model: Model, profile: Profile, rng: np.random.Generator) -> Model:
    """A variation of a model or, at times on a skewed series, the same model on the other scale."""
    if profile.is_skewed and not profile.is_clean and rng.random() < SWITCH_CHANCE:
        return model.inner if isinstance(model, LogScale) else LogScale(model)
    return model.vary(profile, rng)


def natural_zero(signal: Array) -> float | None:
    """The level at which the steps would vanish, if they grow steadily with the level."""
    length = max(len(signal) // 12, 8)
    if len(signal) < 4 * length:
        return None
    parts = sliding_window_view(signal, length)[:: length // 2]
    levels, steps = parts.mean(axis=1), np.abs(np.diff(parts)).mean(axis=1) + 1e-12
    if min(levels.std(), steps.std()) < 1e-9 or np.corrcoef(levels, steps)[0, 1] < 0.7:
        return None
    slope, intercept = np.polyfit(levels, steps, 1, w=1 / np.maximum(steps, 0.01 * steps.mean()))
    return float(-intercept / slope) if slope > 0 else None


def _scale(signal: Array) -> tuple[float, float]:
    """The floor and the softness."""
    zero, lowest = natural_zero(signal), float(signal.min())
    if zero is None:
        return lowest, _SOFTNESS
    return min(zero, lowest), max((lowest - zero) / 2, _SOFTNESS / 4)
