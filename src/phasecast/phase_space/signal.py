"""One signal made ready for an estimate, and its time scales."""

from math import comb

import numpy as np
import scipy

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.errors import InputError
from phasecast.base.series import Series, as_samples

MIN_SAMPLES = 100
NOISE_ORDER = 6
_NORMAL_MEDIAN = 0.6745


def standardised_signal(series: Series) -> Array:
    """The first channel with mean 0 and standard deviation 1, and NaN for each gap."""
    samples = as_samples(series)[:, :1]
    observed = np.count_nonzero(~np.isnan(samples))
    if observed < MIN_SAMPLES:
        raise InputError(f"The series is too short: it has {observed} samples, and the minimum is {MIN_SAMPLES}.")
    centre, spread = centre_and_spread(samples)
    if not spread[0]:
        raise InputError(f"The series is constant at {centre[0]:g}, so it has no phase space to reconstruct.")
    return (samples[:, 0] - centre) / spread


def fullest_stretch(signal: Array, length: int) -> Array:
    """The first stretch of at most `length` samples that has the fewest gaps."""
    if len(signal) <= length:
        return signal
    gaps = np.concatenate([[0], np.cumsum(np.isnan(signal))])
    start = int((gaps[length:] - gaps[:-length]).argmin())
    return signal[start : start + length]


def autocorrelation(signal: Array, max_lag: int) -> Array:
    """The autocorrelation at lags 0 to `max_lag`, over the pairs in which both samples are present."""
    size = scipy.fft.next_fast_len(len(signal) + max_lag + 1, real=True)
    present = ~np.isnan(signal)
    centred = np.where(present, signal - signal[present].mean(), 0.0)
    products, pairs = scipy.fft.irfft(np.abs(scipy.fft.rfft([centred, present], size)) ** 2, size)[:, : max_lag + 1]
    covariance = products / np.maximum(pairs, 1)
    return covariance / max(covariance[0], np.finfo(np.float64).tiny)


def noise_levels(samples: Array) -> Array:
    """Each channel's white noise, as a standard deviation. High-order differences cancel a smooth signal."""
    roughness = np.median(np.abs(np.diff(samples, NOISE_ORDER, axis=0)), axis=0) / _NORMAL_MEDIAN
    return roughness / np.sqrt(comb(2 * NOISE_ORDER, NOISE_ORDER))
