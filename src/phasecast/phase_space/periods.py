"""The periods of a signal."""

import numpy as np
import scipy

from phasecast.base.arrays import Array, whole_blocks

MAX_SEARCHED = 20_000
# Days, weeks and years at the usual steps of clocks and calendars. They need less evidence than any other period.
CALENDAR_PERIODS = (4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 1008, 1440, 2016, 8760)
_CALENDAR_CHANCE, _OTHER_CHANCE = 2e-4, 1e-7  # the p-values that a season must reach
_WANDERING, _MANY_CYCLES = 0.1, 8  # the squared correlation of neighbouring residuals, and a number of cycles
_PEAKS = 5  # of the autocorrelation, that are tried as periods
_AGREEING_SHARE = 0.7  # of the cycles: two chance spikes are no season
_NEARLY = 1.05  # a period that leaves at most this many times the least variance is preferred to a longer one


def find_period(signal: Array) -> int | None:
    """The period whose mean cycle best predicts each cycle from the others, if chance cannot explain that.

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
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * len(values))) ** 2
    covariance = np.fft.irfft(power)[: longest + 2]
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
