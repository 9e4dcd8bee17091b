"""Recordings as the tests read them: each channel's past, lag by lag."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array, Indices, bridged
from phasecast.base.seeds import stream
from phasecast.phase_space.periods import speed_period
from phasecast.phase_space.seasons import MAX_SEARCHED

_MOST_ROWS, _MOST_VALUES = 10_000, 200_000  # the second is rows × channels
_SAMPLES_A_LAG, _FEWEST_LAGS, _SINGLE_LAGS = 15, 2, 24
_PERIODS_BACK, _CELL_GROWTH, _MOST_BACK = 2.0, 1.25, 500
_FILL_ORDER = 3


@dataclass(frozen=True, eq=False)
class Panel:
    """`values` (samples, channels) holds the recordings end to end, each channel over its standard deviation.

    A gap is NaN. Times are rows of it.
    """

    values: Array
    edges: Indices
    max_lag: int | None = None
    seed: int = 0

    @cached_property
    def ages(self) -> Indices:
        """How many samples of its recording come before each."""
        return np.arange(len(self.values)) - np.repeat(self.edges[:-1], np.diff(self.edges))

    @cached_property
    def longest(self) -> Indices:
        """The latest times of the longest recording."""
        number = np.diff(self.edges).argmax()
        return np.arange(self.edges[number], self.edges[number + 1])[-MAX_SEARCHED:]

    @cached_property
    def cells(self) -> Indices:
        """The lags at which cells start, and the one after the last. Past the first few, a cell averages ever more."""
        if self.max_lag:
            return np.arange(1, self.max_lag + 2)
        observed = np.median(np.count_nonzero(~np.isnan(self.values), axis=0))
        usual = max(int(min(observed / _SAMPLES_A_LAG, len(self.longest) / 5)), _FEWEST_LAGS)
        edges = list(range(1, min(usual, _SINGLE_LAGS) + 2))
        period = np.median([speed_period(each[:, None]) for each in bridged(self.values[self.longest]).T])
        while edges[-1] < min(_PERIODS_BACK * period, usual, _MOST_BACK):
            edges.append(round(edges[-1] * _CELL_GROWTH))
        return np.array(edges)

    @property
    def most_rows(self) -> int:
        return min(_MOST_ROWS, _MOST_VALUES // self.values.shape[1])

    def times(self, channel: int) -> Indices:
        """When a channel has been observed, and one step before too. Of very many such times, a random choice."""
        known = ~np.isnan(self.values[:, channel])
        is_late = self.ages >= min(self.cells[-1] - 1, max(len(self.longest) // _SAMPLES_A_LAG, 1))
        times = np.flatnonzero(known & np.roll(known, 1) & is_late)
        if len(times) <= self.most_rows:
            return times
        return np.sort(stream(self.seed, "rows").choice(times, self.most_rows, replace=False))

    def past(self, signal: Array, times: Indices) -> Array:
        """The means (times, cells) of a signal without gaps. A recording's first sample stands in for earlier ones."""
        lags = np.minimum(np.arange(1, self.cells[-1]), self.ages[times, None])
        past = signal[times[:, None] - lags]
        if len(self.cells) == self.cells[-1]:
            return past
        return np.add.reduceat(past, self.cells[:-1] - 1, axis=1) / np.diff(self.cells)

    def filled(self, signal: Array) -> Array:
        """With each gap forecast from the samples before it. Interpolation would let the future into the past."""
        if not len(gaps := np.flatnonzero(np.isnan(signal))):
            return signal
        filled, lags = signal - (mean := np.nanmean(signal)), np.arange(_FILL_ORDER + 1)
        rows = filled[np.flatnonzero(self.ages >= _FILL_ORDER)[:, None] - lags]
        gram = (rows := rows[~np.isnan(rows).any(axis=1)]).T @ rows
        weights = np.linalg.solve(gram[1:, 1:] + np.nanvar(signal) * np.eye(_FILL_ORDER), gram[1:, 0])
        low, high = np.nanmin(filled), np.nanmax(filled)
        for time in gaps:
            before = filled[time - np.minimum(lags[1:], self.ages[time])]
            filled[time] = min(max(before @ weights, low), high) if self.ages[time] else 0.0
        return filled + mean
