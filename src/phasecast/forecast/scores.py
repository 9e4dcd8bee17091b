"""How good a batch of forecasts is. Errors are scaled, of shape (origins, leads, channels), and NaN in gaps."""

import numpy as np

from phasecast.base.arrays import Array

TOLERANCE = 0.4  # a forecast is valid until its error passes this many standard deviations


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
