"""A smooth model of a signal's spectrum: trend, cycles, seasons and noise, fitted by Whittle's likelihood.

It describes the signal's increments, so that a trend or a wandering level is allowed. Each component is an
autocovariance with a free weight. The weights are few, so a long memory can be learned from a short series.
"""

import numpy as np
from scipy import fft, ndimage, signal

from phasecast.base.arrays import Array

_MAX_LINES = 24
_HARMONICS = 60
_ITERATIONS = 150


def spectral_lines(increments: Array) -> Array:
    """The frequencies, in cycles a sample, of the peaks that stand clear of their surroundings, the strongest first."""
    count = len(increments)
    size = fft.next_fast_len(16 * count, real=True)
    power = np.abs(fft.rfft((increments - increments.mean()) * signal.windows.tukey(count, 0.7), size)) ** 2
    coarse = power[::16]
    floor = np.repeat(ndimage.median_filter(coarse, max(min(count // 25, 101), 15), mode="mirror"), 16)[: len(power)]
    peaks, _ = signal.find_peaks(power, distance=32)
    # The median of noise's periodogram is ln 2 of its mean, and its highest peak about ln(count) of it.
    peaks = peaks[(power[peaks] * np.log(2) > floor[peaks] * (np.log(count) + 1)) & (peaks > 2 * size / count)]
    in_signal = power[peaks] / np.sin(np.pi * peaks / size)
    peaks = peaks[np.argsort(-in_signal, kind="stable")[:_MAX_LINES]]
    return peaks / size


def increment_autocovariance(increments: Array, lags: int, period: float | None = None) -> Array:
    """The fitted autocovariance at lags 0 to `lags`. Seasons of `period`, if given, join those that are found."""
    count = len(increments)
    components = _components(increments, max(count, lags + 1), period)
    # The periodogram that each component would have on average, with the leakage of a record of this length.
    tapered = components[:, :count] * (1 - np.arange(count) / count)
    expected = np.maximum(2 * fft.rfft(tapered).real - tapered[:, :1], 0) + 1e-12 * tapered[:, :1]
    observed = np.abs(fft.rfft(increments)) ** 2 / count + 1e-24
    totals = expected.sum(axis=1)
    weights = totals / (expected**2 @ (1 / ndimage.uniform_filter1d(observed, 5).clip(1e-24))) / len(components)
    for _ in range(_ITERATIONS):  # multiplicative steps keep the weights positive
        inverse = 1 / (weights @ expected)
        weights *= (expected @ (observed * inverse**2)) / (expected @ inverse)
    return weights @ components[:, : lags + 1]


def _components(increments: Array, length: int, period: float | None) -> Array:
    count, lags = len(increments), np.arange(length + 1)
    times = np.geomspace(1, 4 * count, 8)

    def fading(memory: float) -> Array:
        return np.exp(-lags / memory)

    # Components of the signal itself: noise, red noise, broad cycles, and lines of several widths.
    levels = [(lags == 0).astype(np.float64), *map(fading, times)]
    for frequency in np.geomspace(min(4 / count, 0.1), 0.45, 14):
        levels.append(np.cos(2 * np.pi * frequency * lags) * fading(0.8 / frequency))
    lines = spectral_lines(increments)
    for frequency in lines:
        wave = np.cos(2 * np.pi * frequency * lags)
        levels += [wave * fading(memory) for memory in np.geomspace(3 / frequency, 30 * count, 4)]
    for season in [period] if period else 1 / lines[:1]:
        orders = np.arange(1, max(min(int(season / 2), _HARMONICS), 1) + 1)
        waves = np.cos(2 * np.pi * np.outer(orders / season, lags))
        for slope in (0.5, 2.0, 4.0):
            shape = orders**-slope @ waves
            levels += [shape * fading(memory) for memory in np.geomspace(2 * season, 30 * count, 4)]
    level = np.array(levels)
    differenced = 2 * level[:, :-1] - level[:, 1:] - np.concatenate([level[:, 1:2], level[:, :-2]], axis=1)
    # Components of the increments: a random walk, slopes that fade, and a lasting drift.
    slopes = [lags == 0, *map(fading, times[::2]), np.ones(len(lags))]
    return np.concatenate([differenced, np.array(slopes)[:, :-1]])
