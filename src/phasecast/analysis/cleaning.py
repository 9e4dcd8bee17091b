"""Outliers and short gaps, either of which would hide the structure of all the rest."""

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, gap_lengths
from phasecast.forecast.screening.outliers import drop_outliers, outlier_jumps
from phasecast.phase_space.signal import fullest_stretch

_GAP_LENGTHS = (1, 2, 3, 5, 8)
_TOLERANCE = 0.15  # in standard deviations


def without_outliers(samples: Array) -> Array:
    """A copy with a gap for each lone sample that lies a whole range from both of its neighbours."""
    screened = samples.copy()
    drop_outliers(screened, outlier_jumps(screened, ranges=1))
    return screened


def with_short_gaps_filled(signal: Array) -> Array:
    """Fills gaps by a spline, up to the length at which that still restores samples that are hidden from it."""
    gaps = np.isnan(signal)
    if not gaps.any():
        return signal
    stretch, longest = fullest_stretch(signal, 20_000), 0
    for length in _GAP_LENGTHS:
        hidden = (np.arange(len(stretch)) - 10) % (length + 22) < length
        errors = (_filled(np.where(hidden, np.nan, stretch)) - stretch)[hidden]
        errors = errors[~np.isnan(errors)]
        if not len(errors) or np.sqrt(np.mean(errors**2)) > _TOLERANCE:
            break
        longest = length
    lengths = gap_lengths(gaps)
    return np.where(lengths <= longest, _filled(signal), np.nan) if longest else signal


def _filled(signal: Array) -> Array:
    gaps, filled = np.isnan(signal), signal.copy()
    if gaps.any() and np.count_nonzero(~gaps) > 1:
        spline = scipy.interpolate.CubicSpline(np.flatnonzero(~gaps), signal[~gaps], extrapolate=False)
        filled[gaps] = spline(np.flatnonzero(gaps))
    return filled
