"""Seasons: the periods after which a signal's whole shape repeats."""

import numpy as np
import scipy

from phasecast.base.arrays import Array, whole_blocks
from phasecast.phase_space.periods import autocorrelation, find_lines, periodogram, tukey_taper

MAX_SEARCHED = 20_000
# Days, weeks and years at the usual steps of clocks and calendars. They need less evidence than any other period.
CALENDAR_PERIODS = (4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 1008, 1440, 2016, 8760)
_CALENDAR_CHANCE, _OTHER_CHANCE = 2e-4, 1e-7  # the p-values that a season must reach
_WANDERING, _MANY_CYCLES = 0.1, 8  # the squared correlation of neighbouring residuals, and a number of cycles
_PEAKS = 5  # of the autocorrelation, that are tried as periods
_AGREEING_SHARE = 0.7  # of the cycles: two chance spikes are no season
_NEARLY = 1.05  # a period that leaves at most this many times the least variance is preferred to a longer one
_FINE = 16  # spectra are padded this many times, to place a line between two Fourier frequencies
_MAX_LINES = 48
_HARMONICS = 60


def find_season(signal: Array) -> int | None:
    """The whole period whose mean cycle best predicts each cycle from the others, if chance cannot explain that.

    Both the signal and its steps are tried: a smooth season shows in one, and a sharp one on a wandering level in the
    other.
    """
    signal = signal[-MAX_SEARCHED:]
    for values in (np.diff(signal), signal):
        calendar = [period for period in CALENDAR_PERIODS if 2 * period <= len(signal)]
        periods = sorted({*calendar, *_peaks(values, len(values) // 3)})
        unexplained = {period: _unexplained_share(values, period) for period in periods}
        if (least := min(unexplained.values(), default=1.0)) < 1:
            return next(period for period, share in unexplained.items() if share < min(_NEARLY * least + 1e-9, 1))
    return None


def _peaks(values: Array, longest: int) -> list[int]:
    if longest < 2:
        return []
    covariance = autocorrelation(values[:, None])[: longest + 2]
    lags = 2 + np.flatnonzero((covariance[2:-1] > covariance[1:-2]) & (covariance[2:-1] >= covariance[3:]))
    return lags[np.argsort(-covariance[lags], kind="stable")[:_PEAKS]].tolist()


def _unexplained_share(values: Array, period: int) -> float:
    """The share of the variance that is left when each cycle is predicted by the others; 1 if that may be luck."""
    if len(values) + 1 in (2 * period, 3 * period):  # steps are one fewer than samples, and no cycle can be spared
        values = np.append(np.median(values), values)
    cycles = detrended_cycles(values[None, :, None], period)[0, :, :, 0]
    count, mean = len(cycles), cycles.mean(axis=0)
    residuals = cycles - mean
    own, left = (cycles**2).sum(axis=1), (residuals**2).sum(axis=1) * (count / (count - 1)) ** 2
    # Two or three cycles must agree closely: a single step in the level can make them roughly alike.
    if np.mean(left < own) < _AGREEING_SHARE or left.sum() > own.sum() * count / 6 or own.sum() < 1e-18 * len(values):
        return 1.0
    # An analysis of variance, in which neighbouring residuals that resemble each other count as one.
    noise = (residuals**2).sum() + 1e-300
    memory = min(((residuals[:, 1:] * residuals[:, :-1]).sum() / noise) ** 2, 1.0)
    freedom = max((period - 1) * (1 - memory) / (1 + memory), 1.0)
    ratio = count * (count - 1) * (mean**2).sum() / max(noise, 1e-30 * own.sum())
    chance = scipy.special.fdtrc(freedom, freedom * (count - 1), ratio)
    # The few oscillations of a wandering level resemble each other far more often than the test allows for.
    is_likely = period in CALENDAR_PERIODS and (memory < _WANDERING or count >= _MANY_CYCLES)
    needed = _CALENDAR_CHANCE if is_likely else _OTHER_CHANCE
    return float(left.sum() / own.sum()) if chance < needed else 1.0


def detrended_cycles(histories: Array, period: int) -> Array:
    cycles = whole_blocks(histories, period)
    levels = cycles.mean(axis=2, keepdims=True)
    slopes = np.gradient(levels, axis=1) if levels.shape[1] > 1 else 0.0
    return cycles - levels - slopes * ((np.arange(period)[:, None] + 0.5) / period - 0.5)


def lines_and_seasons(increments: Array, period: float | None) -> tuple[Array, list[float]]:
    """The frequencies of a signal's lines, and the seasons, whole or not, of which most of them are harmonics."""
    count = len(increments)
    size = _FINE * count
    power = periodogram(increments, tukey_taper(count, 0.5), size)
    median = scipy.ndimage.median_filter(power[::_FINE], max(min(count // 25, 101), 15), mode="mirror")
    height = power * np.log(2) / (np.repeat(median, _FINE)[: len(power)] + 1e-30 * power.max() + 1e-300)  # 1 in noise
    near = np.round(size * find_lines(increments, is_strict=False).frequencies).astype(np.int64)
    near = (near[:, None] + np.arange(-_FINE // 2, _FINE // 2 + 1)).clip(1, len(power) - 1)
    peaks = np.unique(near[np.arange(len(near)), power[near].argmax(axis=1)])
    in_signal = power[peaks] / np.sin(np.pi * peaks / size)
    lines = peaks[np.argsort(-in_signal, kind="stable")[:_MAX_LINES]] / size

    def merit(period: float, multiple: int = 1) -> float:
        """Each harmonic counts for the period if it is well above the noise, and against it otherwise."""
        orders = harmonic_orders(period * multiple)
        orders = orders[orders % multiple > 0] if multiple > 1 else orders
        harmonics = np.round(size * orders / period / multiple).astype(int).clip(max=len(height) - 1)
        return float(np.log((1 + height[harmonics]) / 3).sum()) + 1.5 * (period == round(period))

    # The strongest line may be any harmonic of the season, whose period is often a whole number.
    periods = np.outer(1 / lines[:2], np.arange(1, 13)).ravel()
    candidates = [float(each) for each in np.append(periods, periods.round()) if 2 <= each <= count / 2.5]
    season = period or max(candidates, key=merit, default=None)
    if season is None:
        return lines, []
    # Seasons nest, as days do in weeks. The one found may be the inner or the outer.
    inner = [season / parts for parts in range(2, 13) if season / parts >= 4]
    outer = {season * parts: merit(season, parts) for parts in range(2, 13) if season * parts <= count / 2.5}
    seasons = [season, *sorted(inner, key=lambda each: -merit(each) / len(harmonic_orders(each)))[:1]]
    return lines, seasons + [each for each in sorted(outer, key=outer.__getitem__)[-1:] if outer[each] > 3]


def harmonic_orders(period: float) -> Array:
    return np.arange(1.0, min(int(period / 2), _HARMONICS) + 1)
