"""Wild samples: single values far outside all others, as a sensor's glitch or a typing slip makes."""

import numpy as np

from phasecast.base.arrays import Array

_RANGES = 4.0
_MIN_SAMPLES = 20
_MAX_SHARE = 0.005


def wild_jumps(samples: Array) -> Array:
    """For each channel, a few times its range without its most extreme samples."""
    jumps = np.zeros(samples.shape[1])
    for channel, values in enumerate(samples.T):
        values = values[:: len(values) // 100_000 + 1]
        values = np.sort(values[~np.isnan(values)])
        if len(values) >= _MIN_SAMPLES:
            extremes = 1 + int(_MAX_SHARE * len(values))
            jumps[channel] = min(values[-1 - extremes] / 4 - values[extremes] / 4, 1e300) * 4 * _RANGES
    return jumps


def drop_wild(samples: Array, jumps: Array) -> int:
    """Turn each sample that stands out by more than `jumps` from both its neighbours into a gap, and count them.

    Where they are common they are part of the signal, and stay.
    """
    dropped = 0
    for values, jump in zip(samples.T, jumps, strict=True):
        if not jump or len(values) < 3 or np.nanmax(values) / 2 - np.nanmin(values) / 2 < jump / 2:
            continue
        times = np.flatnonzero(~np.isnan(values))
        padded = np.pad(values[times] / 2, 1, mode="reflect")
        before, after = padded[1:-1] - padded[:-2], padded[1:-1] - padded[2:]
        wild = (np.minimum(before, after) > jump / 2) | (np.maximum(before, after) < -jump / 2)
        # An end looks wild when its only neighbour is.
        wild[0], wild[-1] = wild[0] and not wild[1], wild[-1] and not wild[-2]
        if wild.sum() <= 1 + _MAX_SHARE * len(times):
            values[times[wild]] = np.nan
            dropped += int(wild.sum())
    return dropped
