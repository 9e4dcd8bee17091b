"""Models whose code is not phasecast's: a user's own, scikit-learn's regressors and sktime's forecasters."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.models.protocol import Model, Predictor, Profile
from phasecast.models.recordings import Recordings
from phasecast.models.windows.view import View, fitting_window, training_times

_WINDOWS = (8, 24, 3, 72)
_MAX_ROWS = 5000
_REGRESSOR_COST = 150.0  # which leaves a budget of 1 room for the first few windows
_LOCAL_CONTEXT = 2000


class Foreign(Model):
    """Each is its own model, whatever its settings, and no model file can hold it."""


def wrap_foreign(member: Any) -> Foreign:
    if isinstance(member, type):
        raise InputError(f"A model must be an instance, such as {member.__name__}(), and not the class itself.")
    if isinstance(member, Model):
        return UserModel(member)
    if hasattr(member, "get_tag") and "forecaster" in member.get_tag("object_type", "", raise_error=False):
        return SktimeModel(member)
    if hasattr(member, "__sklearn_tags__") and is_regressor(member):
        return RegressorModel(member)
    raise InputError(
        "A model must be the name of a family, a phasecast forecaster, a scikit-learn regressor, an sktime forecaster "
        f"or a phasecast.Model, not a {type(member).__name__}."
    )


class UserModel(Foreign):
    """Hands a user's model copies of the data, and checks what comes back."""

    def __init__(self, inner: Model) -> None:
        self.inner, self.family, self.takes_exog = inner, inner.family or type(inner).__name__, inner.takes_exog
        self.variation_weight = 0.0 if type(inner).vary is Model.vary else inner.variation_weight
        self.is_slow = inner.is_slow

    def fit(self, data: Recordings) -> list[Predictor]:
        # A model may keep what it learns in itself, and must not carry that from fold to fold.
        fitted: Any = deepcopy(self.inner).fit(replace(data, values=data.values.copy()))
        predictors = fitted if isinstance(fitted, list | tuple) else [fitted]
        if not all(isinstance(each, Predictor) and getattr(each, "context", 0) >= 1 for each in predictors):
            raise TypeError(f"{self.family}.fit must return a list of Predictors, each with a context of at least 1.")
        return [_CheckedPredictor(each, self.family) for each in predictors]

    def cost(self, samples: int, channels: int) -> float:
        return max(float(self.inner.cost(samples, channels)), 1.0)  # so that variations come to an end

    def candidates(self, profile: Profile) -> list[Model]:
        return [self._wrap(each) for each in self.inner.candidates(profile)]

    def vary(self, profile: Profile, rng: np.random.Generator) -> Model:
        return self._wrap(self.inner.vary(profile, rng))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserModel) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> Hashable:
        try:
            return hash(self.inner), self.inner
        except TypeError:  # its settings are mutable, so it is only the same as itself
            return id(self.inner)

    def _wrap(self, model: Model) -> Model:
        return self if model is self.inner else UserModel(model)


@dataclass(frozen=True, eq=False)
class _CheckedPredictor(Predictor):
    inner: Predictor
    family: str

    @property
    def context(self) -> int:
        return int(self.inner.context)

    @property
    def min_history(self) -> int:
        return int(self.inner.min_history)

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self._checked(self.inner.forecast(histories.copy(), horizon), histories, horizon)

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        return self._checked(self.inner.forecast_with_exog(histories.copy(), exog.copy()), histories, exog.shape[1])

    def _checked(self, forecasts: Array, histories: Array, horizon: int) -> Array:
        if np.shape(forecasts) != (shape := (len(histories), horizon, histories.shape[2])):
            raise ValueError(
                f"The forecast of {self.family} has the shape {np.shape(forecasts)}, and it must be "
                f"(origins, horizon, channels), here {shape}."
            )
        return np.where(np.isfinite(forecasts), forecasts, np.nan)

    def __str__(self) -> str:
        is_named = type(self.inner).__str__ is not object.__str__
        return str(self.inner) if is_named else self.family


class RegressorModel(Foreign):
    """A regressor for each channel's next sample, from a window of the last ones, in closed loop."""

    takes_exog, variation_weight = True, 0.0

    def __init__(self, regressor: Any, view: View | None = None, seed: int = 0) -> None:
        self.regressor, self.view, self.seed = regressor, view or View(), seed
        self.family = type(regressor[-1] if hasattr(regressor, "steps") else regressor).__name__

    def cost(self, samples: int, channels: int) -> float:
        return _REGRESSOR_COST

    def candidates(self, profile: Profile) -> list[Model]:
        seasonal = [profile.season + 1] if profile.season else []
        windows = dict.fromkeys(fitting_window(profile, window) for window in (*seasonal, *_WINDOWS))
        # Trees and neighbours cannot go beyond their training data, so a drifting series counts from its last sample.
        levels = (1,) if profile.is_drifting else (0, 1)
        return [RegressorModel(self.regressor, View(size, level), profile.seed) for size in windows for level in levels]

    def fit(self, data: Recordings) -> list[Predictor]:
        times = training_times(data, self.view.window, 1, _MAX_ROWS)
        features, level = _features(data.windows(times, self.view.window), self.view, data.signals)
        targets = data.values[times + 1, : data.signals] - level
        with _blaming(self.family):
            fitted = [_seeded(clone(self.regressor), self.seed).fit(features, each) for each in targets.T]
        limits = data.limits if not self.view.level else np.outer([-1e30, 1e30], np.ones(data.channels))
        return [_RegressorPredictor(fitted, self.view, limits, self.family)]


@dataclass(frozen=True, eq=False)
class _RegressorPredictor(Predictor):
    regressors: list[Any]
    view: View
    limits: Array
    family: str

    @property
    def context(self) -> int:
        return self.view.window

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.forecast_with_exog(histories, np.empty((len(histories), horizon, 0)))

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        signals, window = len(self.regressors), self.context
        ahead = np.pad(exog, ((0, 0), (0, 0), (signals, 0)), constant_values=np.nan)
        paths, alive = np.concatenate([histories[:, -window:], ahead], axis=1), np.arange(len(histories))
        margin = np.ptp(self.limits[:, :signals], axis=0) / 4  # a history may lie beyond the training data
        low = np.minimum(self.limits[0, :signals], histories[:, -1, :signals] - margin)
        high = np.maximum(self.limits[1, :signals], histories[:, -1, :signals] + margin)
        for now in range(window, paths.shape[1]):
            features, level = _features(paths[alive, now - window : now], self.view, signals)
            with _blaming(self.family):
                values = level + np.column_stack([each.predict(features) for each in self.regressors])
            inside = ((values >= low[alive]) & (values <= high[alive])).all(axis=1)
            if not len(alive := alive[inside]):
                break
            paths[alive, now, :signals] = values[inside]
        return paths[:, window:]

    def __str__(self) -> str:
        return f"{self.family}, {self.view}"


def _features(windows: Array, view: View, signals: int) -> tuple[Array, Array]:
    """Flat windows, and the level that their signals count from: zero, or the last sample."""
    level = windows[:, -1] * (np.arange(windows.shape[2]) < signals) * view.level
    return (windows - level[:, None]).reshape(len(windows), -1), level[:, :signals]


class SktimeModel(Foreign):
    """An sktime forecaster, fitted anew to each history: many of them can only continue the series that they saw."""

    variation_weight, is_slow = 0.0, True

    def __init__(self, forecaster: Any, seed: int = 0) -> None:
        self.forecaster, self.seed, self.family = forecaster, seed, type(forecaster).__name__
        self.takes_exog = bool(forecaster.get_tag("capability:exogenous", False, raise_error=False))

    def candidates(self, profile: Profile) -> list[Model]:
        return [SktimeModel(self.forecaster, profile.seed)]

    def fit(self, data: Recordings) -> list[Predictor]:
        assert data.zero is not None
        assert data.spread is not None
        spread, least = np.where(data.spread > 0, data.spread, 1.0), max(min(data.length // 2, _LOCAL_CONTEXT), 2)
        return [_SktimePredictor(_seeded(self.forecaster.clone(), self.seed), data.zero, spread, least)]


@dataclass(frozen=True, eq=False)
class _SktimePredictor(Predictor):
    """It sees the user's own units, which a multiplicative season or a logarithm needs."""

    context = _LOCAL_CONTEXT
    forecaster: Any
    zero: Array
    spread: Array
    least_history: int

    @property
    def min_history(self) -> int:
        return self.least_history

    def forecast(self, histories: Array, horizon: int) -> Array:
        return self.forecast_with_exog(histories, np.empty((len(histories), horizon, 0)))

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        length, horizon, signals = histories.shape[1], exog.shape[1], histories.shape[2] - exog.shape[2]
        paths = np.concatenate([histories, np.pad(exog, ((0, 0), (0, 0), (signals, 0)))], axis=1)
        for path in paths:
            table = pd.DataFrame((path - self.zero) * self.spread)
            y, past, future = table.iloc[:length, :signals], None, None
            if exog.shape[2]:  # they are one step early, so those of the first sample are not known
                y, drivers = y[1:], table.iloc[:, signals:].shift()
                past, future = drivers[1:length], drivers[length:]
            with _blaming(str(self)):
                fitted = self.forecaster.clone().fit(y.squeeze(axis=1), X=past, fh=np.arange(1, horizon + 1))
                values = np.reshape(np.asarray(fitted.predict(X=future)), (horizon, signals))
            path[length:, :signals] = values / self.spread[:signals] + self.zero[:signals]
        return np.where(np.isfinite(paths), paths, np.nan)[:, length:]

    def __str__(self) -> str:
        return type(self.forecaster).__name__


def _seeded(estimator: Any, seed: int) -> Any:
    """Any seed that the user has left open follows the search's."""
    open_seeds = [
        name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(open_seeds, seed % 2**32))


@contextmanager
def _blaming(family: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This error is from {family}, which phasecast was given as a model.")
        raise
