"""Outliers: single values far outside all others, as a sensor's glitch or a typing slip makes."""

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.phase_space.seasons import CALENDAR_PERIODS

_RANGES = 4.0
_MIN_SAMPLES = 20
_MAX_SHARE = 0.005
_APART = 2.0  # times as far as any ordinary sample stands out: the highest of many peaks is no glitch
_JITTER = 0.05  # of a spacing, which allows for months of unequal length
_REPEATING_SHARE = 0.7


def outlier_jumps(samples: Array, ranges: float = _RANGES) -> Array:
    """For each channel, how far a sample must stand out from both its neighbours to be an outlier; 0 if none can be.

    That is some `ranges` of the channel without its most extreme samples. Spikes that are common, or that keep a
    rhythm, are part of the signal.
    """
    jumps = np.zeros(samples.shape[1])
    for channel, values in enumerate(samples.T):
        ordered = values[:: len(values) // 100_000 + 1]
        ordered = np.sort(ordered[~np.isnan(ordered)])
        if len(ordered) < _MIN_SAMPLES:
            continue
        extremes = 1 + int(_MAX_SHARE * len(ordered))
        jump = jumps[channel] = min(ordered[-1 - extremes] / 4 - ordered[extremes] / 4, 1e300) * 4 * ranges
        if _may_jump(values, jump / 2):
            times, heights = _prominences(values)
            ordinary = np.partition(heights, rank := -2 - int(_MAX_SHARE * len(times)))[rank]
            is_signal = _keep_a_rhythm(times[heights > jump / 4], len(values))
            jumps[channel] = 0.0 if is_signal else max(jump, min(ordinary, 1e300) * 2 * _APART)
    return jumps


def drop_outliers(samples: Array, jumps: Array) -> int:
    """Turn each sample that stands out by more than `jumps` from both its neighbours into a gap, and count them."""
    dropped = 0
    for values, jump in zip(samples.T, jumps, strict=True):
        if _may_jump(values, jump):
            times, heights = _prominences(values)
            spikes = times[heights > jump / 2]
            # The jumps may be those of other data, in which such spikes were rare and had no rhythm.
            if len(spikes) <= 1 + _MAX_SHARE * len(times) and not _keep_a_rhythm(spikes, len(values)):
                values[spikes] = np.nan
                dropped += len(spikes)
    return dropped


def outlier_note(outliers: int) -> str:
    return f"Outliers, left out as gaps: {outliers:,}. Each is a lone sample far outside all others."


def _may_jump(values: Array, jump: float) -> bool:
    return bool(jump and len(values) > 2 and np.nanmax(values) / 2 - np.nanmin(values) / 2 >= jump / 2)


def _prominences(values: Array) -> tuple[Indices, Array]:
    """The samples' times, and half of how far each stands out from both its neighbours. Halves cannot overflow."""
    times = np.flatnonzero(~np.isnan(values))
    padded = np.pad(values[times] / 2, 1, mode="reflect")
    before, after = padded[1:-1] - padded[:-2], padded[1:-1] - padded[2:]
    heights = np.maximum(np.maximum(np.minimum(before, after), -np.maximum(before, after)), 0)
    # An end seems to stand out when its only neighbour does.
    heights[[0, -1]] = np.maximum(heights[[0, -1]] - heights[[1, -2]], 0)
    return times, heights


def _keep_a_rhythm(times: Indices, length: int) -> bool:
    """Whether most spikes are followed by another after one same spacing. Two count only if that is a calendar's."""
    if len(times) < 3:
        return len(times) == 2 and any(
            abs(times[1] - times[0] - each) <= 1 and length < 3 * each for each in CALENDAR_PERIODS
        )
    early = times[:8]
    for spacing in np.concatenate([early[skip:] - early[:-skip] for skip in (1, 2, 3)]):
        due = times[times + spacing < length] + spacing
        reach = max(_JITTER * min(spacing, length / len(times)), 1)
        kept = np.searchsorted(times, due + reach, side="right") > np.searchsorted(times, due - reach)
        if kept.sum() >= max(_REPEATING_SHARE * len(due), 2, len(times) / 2):
            return True
    return False
