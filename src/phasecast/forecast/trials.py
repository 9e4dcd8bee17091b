"""Forecasts of validation data, by which models are chosen and intervals are set."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.forecast.predictors.base import Predictor
from phasecast.forecast.recordings import Recordings
from phasecast.forecast.scores import TOLERANCE, distances, valid_steps

_RUNAWAY_ERROR = 10.0
_GAP_FREE_CONTEXT = 50
# A forecast that is still valid at the horizon earns one more horizon for being this many e-folds below the tolerance.
_FOLDS_A_HORIZON = 10.0


@dataclass(frozen=True, eq=False)
class Trials:
    """Origins whose futures lie in the validation part of `data`. A predictor under trial was trained on the rest."""

    data: Recordings
    origins: Indices
    futures: Array

    @classmethod
    def of(cls, data: Recordings, count: int, horizon: int, reach: int | None = None) -> Trials:
        """Each origin has, if possible, `reach` validation samples after it: by default the whole horizon."""
        origins = data.origins(count, reach or horizon, _GAP_FREE_CONTEXT)
        return cls(data, origins, data.futures(origins, horizon))

    def thinned(self, count: int) -> Trials:
        kept = spread_evenly(np.arange(len(self.origins)), count)
        return Trials(self.data, self.origins[kept], self.futures[kept])

    def histories(self, predictor: Predictor) -> Array:
        """As much as the predictor reads and a typical recording has before its first origin."""
        available = int(np.quantile(self.data.past(self.origins), 0.1))
        return self.data.windows(self.origins, max(min(predictor.context, available), predictor.min_history))

    def forecasts(self, predictor: Predictor) -> Array:
        return predictor.steered(self.histories(predictor), self.data.known(self.origins, self.futures.shape[1]))


def capped(forecasts: Array, futures: Array) -> Array:
    """Errors, where a runaway counts as a large one, so that NaN marks only unknown futures."""
    return np.clip(np.where(np.isnan(forecasts), np.inf, forecasts) - futures, -_RUNAWAY_ERROR, _RUNAWAY_ERROR)


def graded_valid_steps(errors: Array) -> Array:
    """`valid_steps`, plus a fraction for how narrowly the next lead fails, or an extension if none does."""
    steps, distance = valid_steps(errors), np.nan_to_num(distances(errors))
    horizon = errors.shape[1]
    failing = distance[np.arange(len(steps)), np.minimum(steps, horizon - 1).astype(np.int64)]
    margin = np.log(TOLERANCE / np.maximum(distance.max(axis=1), 1e-14))
    extension = horizon * np.maximum(margin, 0) / _FOLDS_A_HORIZON
    return steps + np.where(steps < horizon, TOLERANCE / np.maximum(failing, TOLERANCE), 1 + extension)
