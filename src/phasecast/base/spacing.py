"""The even grid behind a list of rising times, which may have gaps, jitter or both."""

from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array, Indices

_MAX_JITTER = 8.0  # in steps: a coarse clock stamps several samples alike
_MOST_STEPS = 2.0**53  # floats count no further
_FEW_LATE = 0.02  # of the times: more are a pattern, and no hiccups of a logger


@dataclass(frozen=True)
class Grid:
    """Each time's position, the step, and the most that a time lies off the grid, in steps."""

    positions: Indices
    step: float
    jitter: float


def find_grid(elapsed: Array) -> Grid | None:
    """The grid of times that count from 0, or None where they are truly uneven."""
    intervals = np.diff(elapsed)
    if not elapsed[-1]:
        return None
    if np.ptp(intervals) <= 1e-6 * intervals[0]:
        return Grid(np.arange(len(elapsed)), float(elapsed[-1] / len(intervals)), 0.0)
    if elapsed[-1] / _MOST_STEPS > (short := _short_interval(intervals)):
        return None
    if grid := _by_intervals(elapsed, intervals / _mean_near(intervals, short)):
        return grid
    # An exact clock cannot blame jitter for a repeated or misplaced time.
    rises = intervals[intervals > 0]
    exact = np.mean(np.abs(rises / np.quantile(rises, 0.5, method="lower") - 1) < 1e-3) > 0.9
    for attempt in [_by_ticks] if exact else [_by_phase, _by_count]:
        if (positions := attempt(elapsed, intervals)) is not None:
            return _grid_at(positions, elapsed)
    return None


def usual_interval(intervals: Array) -> float:
    """The interval between times that have no gap between them."""
    return _mean_near(intervals, _short_interval(intervals))


def _short_interval(intervals: Array) -> float:
    return float(np.quantile(intervals[intervals > 0], 0.25, method="lower", overwrite_input=True))


def _mean_near(intervals: Array, short: float) -> float:
    return float(np.mean(intervals, where=(intervals > 0.5 * short) & (intervals < 1.5 * short)))


def _grid_at(positions: Indices, elapsed: Array) -> Grid:
    step = float(elapsed[-1] / positions[-1])
    offsets = elapsed / step
    offsets -= positions
    return Grid(positions, step, float(max(offsets.max(), -offsets.min())))


def _accumulated(strides: Array) -> Indices:
    positions = np.zeros(len(strides) + 1, np.int64)
    positions[1:] = strides
    return np.cumsum(positions, out=positions)


def _mostly_single(strides: Array | Indices) -> bool:
    return bool(strides.min() >= 1 and 2 * np.count_nonzero(strides == 1) >= len(strides))


def _by_intervals(elapsed: Array, steps: Array) -> Grid | None:
    """Every interval is near a whole number of steps. The clock may drift, and may restart after a long pause."""
    strides = np.round(steps)
    if not _mostly_single(strides):
        return None
    grid = _grid_at(_accumulated(strides), elapsed)
    return grid if grid.jitter < 0.3 or np.abs(steps - strides)[strides < 5].max() < 0.25 else None


def _by_ticks(elapsed: Array, intervals: Array) -> Indices | None:
    """Nearly all times lie on an exact clock's ticks, and each of the others is nearest to a tick that has none."""
    ticks = elapsed / np.median(intervals[intervals > 0])
    positions = np.round(ticks).astype(np.int64)
    on_time = np.mean(np.abs(ticks - positions) > 0.01) < _FEW_LATE
    return positions if on_time and _mostly_single(np.diff(positions)) else None


def _by_phase(elapsed: Array, intervals: Array) -> Indices | None:
    """Each time is under half a step off a steady clock. Lock on to its start, then follow ever longer stretches."""
    if len(elapsed) < 20 or not intervals.all():
        return None
    count = 200
    trials = np.median(intervals) * np.linspace(0.75, 1.25, 1001)
    resonance = np.exp(2j * np.pi * elapsed[:count] / trials[:, None]).mean(axis=1)
    best = np.abs(resonance).argmax()
    step, origin = trials[best], np.angle(resonance[best]) / (2 * np.pi) * trials[best]
    while True:
        positions = np.round((elapsed[:count] - origin) / step)
        if not _mostly_single(np.diff(positions)):
            return None
        step, origin = np.polyfit(positions, elapsed[:count], 1)
        if count >= len(elapsed):
            steady = np.std((elapsed - origin) / step - positions) < 0.24
            return (positions - positions[0]).astype(np.int64) if steady else None
        count *= 2


def _by_count(elapsed: Array, intervals: Array) -> Indices | None:
    """The stamps are coarse or late, but never stray from the count of samples as truly uneven times would."""
    pause = intervals > max(3 * np.quantile(intervals, 0.98), 2 * _MAX_JITTER * np.median(intervals))
    step = intervals[~pause].mean()
    if not step:
        return None
    positions = _accumulated(np.where(pause, np.round(intervals / step), 1))
    offsets = elapsed / elapsed[-1] * positions[-1] - positions
    # Independent intervals would add up to a random walk, whose spread is about 0.29 of this.
    wandering = np.std(intervals[~pause] / step) * np.sqrt(len(intervals))
    return positions if np.abs(offsets).max() < _MAX_JITTER and offsets.std() < 0.1 * wandering else None
