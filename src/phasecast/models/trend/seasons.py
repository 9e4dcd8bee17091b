"""The mean cycle of a season."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, whole_blocks
from phasecast.base.checks import check_count
from phasecast.base.model_file import storable
from phasecast.models.protocol import MAX_CONTEXT, Predictor
from phasecast.phase_space.seasons import detrended_cycles

_CYCLES = 40  # the mean of more would gain under 1%, and seasons change
_MEMORIES = (0.8, 0.65, 0.9, 1.0)  # the first suits the quarters and months of the M3 competition
_CYCLES_TO_CHOOSE = 13


def seasonal_context(period: int) -> int:
    """How many samples the mean cycle is taken over."""
    return min(_CYCLES * period, MAX_CONTEXT)


def seasonal_mean(histories: Array, period: int, horizon: int) -> Array:
    """The baseline that knows only the calendar: the mean of the samples at the same point of earlier cycles."""
    if histories.shape[1] < period:
        return np.repeat(histories.mean(axis=1, keepdims=True), horizon, axis=1)
    cycle = whole_blocks(histories[:, -seasonal_context(period) :], period).mean(axis=1)
    return cycle[:, np.arange(horizon) % period]


def mean_cycle(histories: Array, period: int, memory: float) -> tuple[Array, Array]:
    """The mean cycles (histories, period, channels), and the share of each that is no noise (James and Stein 1961)."""
    cycles = detrended_cycles(histories[:, -seasonal_context(period) :], period)
    weights = memory ** np.arange(cycles.shape[1])[::-1]
    weights /= weights.sum()
    mean, overlap = np.einsum("k,hkpc->hpc", weights, cycles), weights @ weights
    noise = np.einsum("k,hkpc->hc", weights, (cycles - mean[:, None]) ** 2) * overlap / max(1 - overlap, 1e-9)
    return mean, np.maximum(1 - noise / ((mean**2).sum(axis=1) + 1e-300), 0)[:, None]


def best_memory(values: Array, period: int) -> float:
    """That with which earlier cycles foresee each next one best. With few cycles, the usual one."""
    cycles = detrended_cycles(values[None, -seasonal_context(period) :], period)[0]
    if len(cycles) < _CYCLES_TO_CHOOSE:
        return _MEMORIES[0]
    ages = np.subtract.outer(np.arange(1, len(cycles)), np.arange(len(cycles)))

    def error(memory: float) -> float:
        weights = (ages > 0) * memory ** np.abs(ages)
        return float(((np.tensordot(weights / weights.sum(1, keepdims=True), cycles, 1) - cycles[1:]) ** 2).sum())

    return min(_MEMORIES, key=error)


@storable("seasonally adjusted", "inner period memory shrinks")
@dataclass(frozen=True, eq=False)
class SeasonallyAdjusted(Predictor):
    """Runs `inner` on the history less its own mean cycle, and adds that cycle to the forecast.

    Each cycle weighs `memory` times as much as the next. If it `shrinks`, the mean loses the share that may be noise.
    """

    inner: Predictor
    period: int
    memory: float = 1.0
    shrinks: bool = False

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

    def forecast_with_exog(self, histories: Array, exog: Array) -> Array:
        return self.forecast(histories, exog.shape[1])

    def _standard_errors(self, history: Array, horizon: int) -> Array:
        # The mean of few cycles fits them better than it will fit the next.
        count = max(min(len(history), self.context) // self.period, 2)
        return self.inner._standard_errors(self.adjust(history[None])[0][0], horizon) * np.sqrt(
            (count + 1) / (count - 1)
        )

    def adjust(self, histories: Array) -> tuple[Array, Array]:
        """As much of the histories as `inner` reads, less their mean cycles, and those cycles."""
        cycle = np.zeros((len(histories), self.period, histories.shape[2]))
        if histories.shape[1] >= self.period:
            cycle, signal = mean_cycle(histories, self.period, self.memory)
            cycle *= signal if self.shrinks else 1.0
        recent = histories[:, -self.inner.context :]
        return recent - cycle[:, np.arange(-recent.shape[1], 0) % self.period], cycle

    def __str__(self) -> str:
        return f"{self.inner}, with a season of {self.period:,}"
