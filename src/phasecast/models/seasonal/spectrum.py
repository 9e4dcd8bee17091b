"""A smooth model of a signal's spectrum: trend, cycles, seasons and noise, fitted by Whittle's likelihood.

It describes the signal's increments, so that a trend or a wandering level is allowed. Each component is an
autocovariance with a free weight. The weights are few, so a long memory can be learned from a short series.
"""

import numpy as np
from scipy import fft, ndimage

from phasecast.base.arrays import Array
from phasecast.phase_space.periods import tukey_taper
from phasecast.phase_space.seasons import harmonic_orders, lines_and_seasons

_ITERATIONS = 50
_PRIOR = 0.1  # every component counts as seen in this many frequencies, so that chance switches none off


def increment_autocovariance(increments: Array, lags: int, period: float | None = None) -> Array:
    """The fitted autocovariance at lags 0 to `lags`. A season of `period`, if given, replaces the one found."""
    count, taper = len(increments), tukey_taper(len(increments), 0.3)
    components = _components(increments, max(count, lags + 1), period)
    # The periodogram that each component would have on average, with the leakage of this record's length and taper.
    overlap = fft.irfft(np.abs(fft.rfft(taper, 2 * count)) ** 2)[:count]
    tapered = components[:, :count] * overlap
    expected = np.maximum(2 * fft.rfft(tapered).real - tapered[:, :1], 0) + 1e-13 * tapered[:, :1]
    observed = np.abs(fft.rfft(increments * taper)) ** 2 + 1e-24
    # Each component starts as high as it can be while it stays below the spectrum.
    weights = 1 / (expected / ndimage.uniform_filter1d(observed, 5).clip(1e-24)).max(axis=1)
    for _ in range(_ITERATIONS):  # multiplicative steps keep the weights positive
        inverse = 1 / (weights @ expected)
        weights = (weights * (expected @ (observed * inverse**2)) + _PRIOR) / (expected @ inverse)
    return weights @ components[:, : lags + 1]


def _components(increments: Array, length: int, period: float | None) -> Array:
    count, lags = len(increments), np.arange(length + 1)
    times = np.geomspace(1, 4 * count, 8)

    def fading(memory: float | Array) -> Array:
        return np.exp(-lags / np.reshape(memory, (-1, 1)))

    def waves(frequencies: Array) -> Array:
        return np.cos(2 * np.pi * np.outer(frequencies, lags))

    # Components of the signal itself: noise, red noise, broad cycles, seasons and lines of several widths.
    broad = np.geomspace(min(4 / count, 0.1), 0.45, 14)
    levels = [(lags == 0)[None], fading(times), waves(broad) * fading(0.8 / broad)]
    # A smooth signal's spectrum falls more steeply than any of those.
    levels += [np.exp(-((lags / times[:5, None] / 1.5) ** 2)), waves(broad) * np.exp(-((lags * broad[:, None]) ** 2))]
    lines, seasons = lines_and_seasons(increments, period)
    for season in seasons:
        harmonics = harmonic_orders(season) / season
        for shape in harmonic_orders(season) ** -np.array([[0.0], [2.0], [4.0]]) @ waves(harmonics):
            levels.append(shape * fading(np.geomspace(2 * season, 100 * count, 4)))
        nearest = harmonics[np.abs(lines[:, None] - harmonics).argmin(axis=1)]
        lines = np.where(np.abs(lines - nearest) < 0.3 / count, nearest, lines)
    for frequency, wave in zip(lines, waves(lines), strict=True):
        levels.append(wave * fading(np.geomspace(3 / frequency, 100 * count, 4)))
    level = np.concatenate(levels)
    differenced = 2 * level[:, :-1] - level[:, 1:] - np.concatenate([level[:, 1:2], level[:, :-2]], axis=1)
    # Components of the increments: a random walk, slopes that fade, and a lasting drift.
    slopes = np.concatenate([(lags == 0)[None], fading(times[::2]), np.ones((1, len(lags)))])
    return np.concatenate([differenced, slopes[:, :-1]])
