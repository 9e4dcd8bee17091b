"""One signal made ready for an estimate, and its time scales."""

from math import comb
from statistics import NormalDist

import numpy as np
import scipy

from phasecast.base.arrays import Array, centre_and_spread
from phasecast.base.errors import InputError
from phasecast.base.series import Series, as_samples

MIN_SAMPLES = 100
NOISE_ORDER = 6
QUIET_ORDER, QUIET_SHARE = 10, 0.3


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


def noise_levels(samples: Array, order: int = NOISE_ORDER, share: float = 0.5) -> Array:
    """Each channel's white noise, as a standard deviation, from the smallest `share` of its differences of some order.

    Those cancel a smooth signal. A higher order and a smaller share see past more spikes, and need more samples.
    """
    roughness = np.quantile(np.abs(np.diff(samples, order, axis=0)), share, axis=0) / NormalDist().inv_cdf(
        (1 + share) / 2
    )
    return roughness / np.sqrt(comb(2 * order, order))


def rests_on(values: Array, lowest: float, is_natural: bool) -> bool:
    """Whether samples pile up at the lowest value. Unless that is a natural bound, they must also come back to it."""
    resting = values == lowest
    if np.count_nonzero(resting) < 2:  # which spares most signals a sort
        return False
    visits = np.count_nonzero(np.diff(resting, prepend=False) & resting)
    counts = np.unique(values[~resting], return_counts=True)[1][:10]
    return bool(resting.sum() > 2 * counts.max(initial=0) + 1 and (is_natural or visits >= 2))
