"""Forecasts of validation data, and their scores.

Errors are scaled, of shape (origins, leads, channels), and NaN where the future is not known.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, run_lengths, spread_evenly
from phasecast.models.protocol import Predictor, forecast_signals
from phasecast.models.recordings import Recordings, samples_after, samples_up_to, select

TOLERANCE = 0.4  # a forecast is valid until its error passes this many standard deviations
LAST_QUARTER = 3
_RUNAWAY_ERROR = 10.0
_GAP_FREE_CONTEXT = 50
CHANNELS_AT_FULL_COUNT, _FEWEST_ORIGINS = 24, 8
# A forecast that is still valid at the horizon earns one more horizon for being this many e-folds below the tolerance.
_FOLDS_A_HORIZON = 10.0


def validation_mask(data: Recordings, quarter: int = LAST_QUARTER) -> Mask:
    """One quarter of each recording, from 0, counted in observed samples."""
    mask = np.zeros(len(data.values), bool)
    for start, end in pairwise(data.edges):
        present = np.flatnonzero(data.observed[start:end])
        if count := len(present) // 4:
            last = len(present) - 1 - (LAST_QUARTER - quarter) * count
            mask[start + present[last - count + 1] : start + present[last] + 1] = True
    return mask


def affordable_origins(count: int, signals: int) -> int:
    """So many origins or, where many channels make up for them, fewer: their errors must fit in memory."""
    return min(count, max(count * CHANNELS_AT_FULL_COUNT // signals, _FEWEST_ORIGINS))


def training_part(data: Recordings, quarter: int = LAST_QUARTER) -> Recordings:
    return select(data, ~validation_mask(data, quarter))


@dataclass(frozen=True, eq=False)
class Validation:
    """Origins whose futures lie in one quarter of `data`. Predictors are fitted to the rest."""

    data: Recordings
    quarter: int
    origins: Indices
    futures: Array  # (origins, leads, signals): NaN unless observed and in that quarter

    @classmethod
    def of(
        cls, data: Recordings, count: int, horizon: int, quarter: int = LAST_QUARTER, reach: int | None = None
    ) -> Validation:
        """Up to `count` origins, evenly spread, each if possible with `reach` leads: by default the whole horizon."""
        inside = validation_mask(data, quarter)
        for context in (min(_GAP_FREE_CONTEXT, data.length // 4 + 1), 1):
            if len(times := (rows := data.rows(context))[inside[rows + 1]]):
                room = run_lengths(inside[::-1])[::-1][times + 1]
                times = spread_evenly(times[room >= min(reach or horizon, np.median(room))], count)
                break
        ahead = _times_ahead(data, times, horizon)
        is_known = (ahead - times[:, None] > np.arange(horizon)) & data.observed[ahead] & inside[ahead]
        return cls(data, quarter, times, np.where(is_known[:, :, None], data.values[ahead, : data.signals], np.nan))

    def thinned(self, count: int) -> Validation:
        kept = spread_evenly(np.arange(len(self.origins)), count)
        return replace(self, origins=self.origins[kept], futures=self.futures[kept])

    def histories(self, predictor: Predictor) -> Array:
        """As much as the predictor reads and a typical recording has before its first origin."""
        return self.data.windows(self.origins, max(min(predictor.context, self._available), predictor.min_history))

    @cached_property
    def _available(self) -> int:
        return int(np.quantile(samples_up_to(self.data, self.origins), 0.1))

    def covariates(self) -> Array:
        """Their values (origins, leads, none or some) over each future."""
        if not self.data.exog:
            return self.futures[:, :, :0]
        return self.data.values[_times_ahead(self.data, self.origins, self.futures.shape[1]), self.data.signals :]

    def forecasts(self, predictor: Predictor) -> Array:
        return forecast_signals(predictor, self.histories(predictor), self.covariates())


def _times_ahead(data: Recordings, times: Indices, horizon: int) -> Indices:
    """The times of the leads after each time. A recording's last stands in for any after it."""
    return times[:, None] + np.minimum(np.arange(1, horizon + 1), samples_after(data, times)[:, None])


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
