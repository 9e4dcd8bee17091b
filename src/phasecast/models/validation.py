"""Forecasts of validation data, and their scores.

Errors are scaled, of shape (origins, leads, channels), and NaN where the future is not known.
"""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.models.protocol import Predictor, forecast_signals
from phasecast.models.recordings import Recordings

TOLERANCE = 0.4  # a forecast is valid until its error passes this many standard deviations
_RUNAWAY_ERROR = 10.0
_GAP_FREE_CONTEXT = 50
# A forecast that is still valid at the horizon earns one more horizon for being this many e-folds below the tolerance.
_FOLDS_A_HORIZON = 10.0


@dataclass(frozen=True, eq=False)
class Validation:
    """Origins whose futures lie in the validation part of `data`. Predictors are fitted to the rest."""

    data: Recordings
    origins: Indices
    futures: Array

    @classmethod
    def of(cls, data: Recordings, count: int, horizon: int, reach: int | None = None) -> Validation:
        """Each origin has, if possible, `reach` validation samples after it: by default the whole horizon."""
        origins = data.origins(count, reach or horizon, _GAP_FREE_CONTEXT)
        return cls(data, origins, data.futures(origins, horizon))

    def thinned(self, count: int) -> Validation:
        kept = spread_evenly(np.arange(len(self.origins)), count)
        return Validation(self.data, self.origins[kept], self.futures[kept])

    def histories(self, predictor: Predictor) -> Array:
        """As much as the predictor reads and a typical recording has before its first origin."""
        available = int(np.quantile(self.data.past(self.origins), 0.1))
        return self.data.windows(self.origins, max(min(predictor.context, available), predictor.min_history))

    def forecasts(self, predictor: Predictor) -> Array:
        return forecast_signals(
            predictor, self.histories(predictor), self.data.known(self.origins, self.futures.shape[1])
        )


def clipped_errors(forecasts: Array, futures: Array) -> Array:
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


def mean_known(values: Array, axis: int | tuple[int, ...]) -> Array:
    """The mean of the values that are not NaN; NaN, without a warning, where there are none."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)


def rmse_by_lead(errors: Array) -> Array:
    return np.sqrt(mean_known(errors**2, axis=(0, 2)))


def distances(errors: Array) -> Array:
    """The root mean square over the channels: (origins, leads)."""
    return np.sqrt(np.mean(errors**2, axis=2))


def valid_steps(errors: Array) -> Array:
    """For each origin, the number of leads before the error first passes the tolerance."""
    outside = distances(errors) > TOLERANCE
    return np.where(outside.any(axis=1), outside.argmax(axis=1), errors.shape[1]).astype(np.float64)


def lead_bands(horizon: int) -> list[slice]:
    """The leads in bands that widen by a fifth each, so that each has enough errors and they are alike."""
    bands, start = [], 0
    while start < horizon:
        bands.append(slice(start, min(max(start + 1, int(start * 1.2)), horizon)))
        start = bands[-1].stop
    return bands
