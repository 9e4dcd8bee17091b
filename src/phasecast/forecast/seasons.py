"""Seasons: the whole number of samples after which a series repeats itself, and its mean cycle."""

from dataclasses import dataclass

import numpy as np
import scipy  # loads each subpackage on first use

from phasecast.base.arrays import Array, whole_blocks
from phasecast.base.checks import check_count
from phasecast.base.model_file import storable
from phasecast.forecast.predictors.base import MAX_CONTEXT, Predictor

# Days, weeks and years at the usual steps of clocks and calendars. They need less evidence than any other period.
CALENDAR_PERIODS = (4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 1008, 1440, 2016, 8760)
_CALENDAR_CHANCE, _OTHER_CHANCE = 2e-4, 1e-7  # the p-values that a season must reach
_WANDERING, _MANY_CYCLES = 0.1, 8  # the squared correlation of neighbouring residuals, and a number of cycles
_PEAKS = 5  # of the autocorrelation, that are tried as periods
_AGREEING_SHARE = 0.7  # of the cycles: two chance spikes are no season
_NEARLY = 1.05  # a period that leaves at most this many times the least variance is preferred to a longer one
_CYCLES = 40  # the mean of more would gain under 1%, and seasons change


def find_period(signal: Array) -> int | None:
    """The period whose mean cycle best predicts each cycle from the others, if chance cannot explain that.

    Both the signal and its steps are tried: a smooth season shows in one, and a sharp one on a wandering level in the
    other.
    """
    signal = signal[-MAX_CONTEXT:]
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
    cycles = _detrended_cycles(values[None, :, None], period)[0, :, :, 0]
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
    # The few swings of a wandering level resemble each other far more often than the test allows for.
    is_likely = period in CALENDAR_PERIODS and (memory < _WANDERING or count >= _MANY_CYCLES)
    needed = _CALENDAR_CHANCE if is_likely else _OTHER_CHANCE
    return float(left.sum() / own.sum()) if chance < needed else 1.0


def _detrended_cycles(histories: Array, period: int) -> Array:
    cycles = whole_blocks(histories, period)
    levels = cycles.mean(axis=2, keepdims=True)
    slopes = np.gradient(levels, axis=1) if levels.shape[1] > 1 else 0.0
    return cycles - levels - slopes * ((np.arange(period)[:, None] + 0.5) / period - 0.5)


def seasonal_context(period: int) -> int:
    """How many samples the mean cycle is taken over."""
    return min(_CYCLES * period, MAX_CONTEXT)


def seasonal_mean(histories: Array, period: int, horizon: int) -> Array:
    """The baseline that knows only the calendar: the mean of the samples at the same point of earlier cycles."""
    if histories.shape[1] < period:
        return np.repeat(histories.mean(axis=1, keepdims=True), horizon, axis=1)
    cycle = whole_blocks(histories[:, -seasonal_context(period) :], period).mean(axis=1)
    return cycle[:, np.arange(horizon) % period]


@storable("seasonally adjusted", "inner period")
@dataclass(frozen=True, eq=False)
class SeasonallyAdjusted(Predictor):
    """Runs `inner` on the history less its own mean cycle, and adds that cycle to the forecast."""

    inner: Predictor
    period: int

    def __post_init__(self) -> None:
        check_count("period", self.period, maximum=MAX_CONTEXT)

    @property
    def context(self) -> int:
        return max(self.inner.context, seasonal_context(self.period))

    @property
    def min_history(self) -> int:
        return self.inner.min_history

    def forecast(self, histories: Array, horizon: int) -> Array:
        adjusted, cycle = self.adjust(histories)
        return self.inner.forecast(adjusted, horizon) + cycle[:, np.arange(horizon) % self.period]

    def _steered(self, histories: Array, known: Array) -> Array:
        return self.forecast(histories, known.shape[1])

    def standard_errors(self, history: Array, horizon: int) -> Array:
        # The mean of few cycles fits them better than it will fit the next.
        count = max(min(len(history), self.context) // self.period, 2)
        return self.inner.standard_errors(self.adjust(history[None])[0][0], horizon) * np.sqrt(
            (count + 1) / (count - 1)
        )

    def adjust(self, histories: Array) -> tuple[Array, Array]:
        """As much of the histories as `inner` reads, less their mean cycles, and those cycles."""
        cycle = np.zeros((len(histories), self.period, histories.shape[2]))
        if histories.shape[1] >= self.period:
            cycle = _detrended_cycles(histories[:, -seasonal_context(self.period) :], self.period).mean(axis=1)
        recent = histories[:, -self.inner.context :]
        return recent - cycle[:, np.arange(-recent.shape[1], 0) % self.period], cycle

    def __str__(self) -> str:
        return f"{self.inner}, with a season of {self.period:,}"
