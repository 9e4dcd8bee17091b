"""Forecasts of held-back data, by which models are chosen."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.forecast.predictor import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scores import TOLERANCE, distances, valid_steps

_RUNAWAY_ERROR = 10.0
_FIRST_STAGE = 48
# A forecast that is still valid at the horizon earns one more horizon for being this many e-folds below the tolerance.
_FOLDS_A_HORIZON = 10.0


@dataclass(frozen=True, eq=False)
class Trials:
    """Origins whose futures lie in the held-back part of `data`. A predictor under trial was trained on the rest."""

    data: Recordings
    origins: Indices
    futures: Array

    @classmethod
    def of(cls, data: Recordings, count: int, horizon: int, context: int) -> "Trials":
        origins = data.origins(count, horizon, context)
        return cls(data, origins, data.futures(origins, horizon))

    @property
    def horizon(self) -> int:
        return self.futures.shape[1]

    def histories(self, predictor: Predictor) -> Array:
        return self.data.windows(self.origins, predictor.context)

    def errors(self, predictor: Predictor) -> Array:
        """(origins, leads, channels). A runaway has a large error, so NaN marks only unknown futures."""
        return _errors(predictor.forecast(self.histories(predictor), self.horizon), self.futures)

    def valid_times(self, predictor: Predictor) -> Array:
        """How long each origin's forecast stays valid, with fractions and extensions that break ties."""
        histories, times = self.histories(predictor), np.zeros(len(self.origins))
        alive, horizon = np.arange(len(self.origins)), _FIRST_STAGE
        # Most candidates fail early, so only the origins that are still valid are run further.
        while len(alive):
            horizon = self.horizon if 2 * horizon > self.horizon else horizon
            errors = _errors(predictor.forecast(histories[alive], horizon), self.futures[alive, :horizon])
            times[alive] = graded_valid_steps(errors)
            alive = alive[(times[alive] >= horizon) & (horizon < self.horizon)]
            horizon *= 4
        return times


def graded_valid_steps(errors: Array) -> Array:
    """`valid_steps`, plus a fraction for how narrowly the next lead fails, or an extension if none does."""
    steps, distance = valid_steps(errors), np.nan_to_num(distances(errors))
    horizon = errors.shape[1]
    failing = distance[np.arange(len(steps)), np.minimum(steps, horizon - 1).astype(np.int64)]
    margin = np.log(TOLERANCE / np.maximum(distance.max(axis=1), 1e-14))
    extension = horizon * np.maximum(margin, 0) / _FOLDS_A_HORIZON
    return steps + np.where(steps < horizon, TOLERANCE / np.maximum(failing, TOLERANCE), 1 + extension)


def _errors(forecasts: Array, futures: Array) -> Array:
    return np.clip(np.where(np.isnan(forecasts), np.inf, forecasts) - futures, -_RUNAWAY_ERROR, _RUNAWAY_ERROR)
