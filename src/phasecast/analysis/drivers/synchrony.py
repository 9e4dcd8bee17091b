"""Pairs of channels that move so alike that no forecast can tell which leads."""

from collections.abc import Sequence

import numpy as np

from phasecast.analysis.drivers.clock import SharedClock
from phasecast.analysis.drivers.panel import Panel
from phasecast.analysis.drivers.terms import ScaledChannel, fit_groups, standardised
from phasecast.base.arrays import Array, Indices, Mask, spread_evenly

_IN_STEP = 0.9  # the correlation of two channels that are most alike at no lag
_LOCKED = 0.97  # and that at any lag, of two that each seem to drive the other
_ROWS = 4000
_SURE, _NOTABLE = 4.0, 0.3  # standard errors, and the least correlation of two channels' surprises that is mentioned


def synchronised(panel: Panel, clock: SharedClock, signals: Sequence[ScaledChannel], is_link: Mask) -> Mask:
    """Two noisy copies of one state each improve the other's forecast, though neither need drive the other."""
    times = np.arange(len(panel.values))
    rows = spread_evenly(times[panel.ages > 0], _ROWS)
    lagged = [np.maximum(rows - lag, rows - panel.ages[rows]) for lag in (0, *panel.cells[:-1])]
    read = np.unique(lagged)
    courses, left = [standardised(each) for each in clock.terms(read)], np.zeros(panel.values.shape)
    for channel, signal in enumerate(signals):
        left[read, channel] = fit_groups(courses, signal.scaled[read]).residuals
    left[np.isnan(panel.values)] = np.nan
    likeness = np.abs([_correlations(left[each], left[rows])[0] for each in lagged])
    at_a_lag = np.maximum(likeness[1], likeness[1].T)
    is_locked = (np.maximum(likeness, likeness.mT).max(axis=0) > _LOCKED) & is_link & is_link.T
    return (((likeness[0] > _IN_STEP) & (likeness[0] >= at_a_lag)) | is_locked) & ~np.eye(len(signals), dtype=bool)


def simultaneous(surprises: Array) -> Mask:
    """Whether what is left unexplained (times, channels) of two channels goes together within a step."""
    correlations, counts = _correlations(surprises, surprises)
    return (np.abs(correlations) > np.maximum(_SURE / np.sqrt(counts + 1), _NOTABLE)) & ~np.eye(len(counts), dtype=bool)


def _correlations(first: Array, second: Array) -> tuple[Array, Indices]:
    """Of each column of the first with each of the second, about zero, over the rows of both; and their number."""
    has_first, has_second = (1.0 * ~np.isnan(each) for each in (first, second))
    first, second = np.nan_to_num(first), np.nan_to_num(second)
    norms = np.sqrt(((first**2).T @ has_second) * (has_first.T @ second**2))
    return first.T @ second / (norms + 1e-300), (has_first.T @ has_second).astype(np.int64)
