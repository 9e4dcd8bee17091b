"""Array types, and the few helpers that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

HUGE = 1e100  # beyond any measurement, and its square is still finite
ROUNDING = 3e-13  # a channel that varies by less of its size is constant


def spread_evenly[Item: np.generic](items: NDArray[Item], count: int) -> NDArray[Item]:
    """At most `count` of the items, evenly spaced and including both ends."""
    if len(items) <= count:
        return items
    return items[np.linspace(0, len(items) - 1, count).round().astype(np.int64)]


def complete_rows(samples: Array) -> Mask:
    """Whether each row has no gap in any channel."""
    complete = np.ones(len(samples), bool)
    for values in samples.T:  # many times faster than reducing along a short axis
        complete &= ~np.isnan(values)
    return complete


def run_lengths(flags: Mask) -> Indices:
    """For each position, how many consecutive flags are set up to and including it."""
    ordinal = np.arange(1, len(flags) + 1)
    return ordinal - np.maximum.accumulate(np.where(flags, 0, ordinal))


def gap_lengths(gaps: Mask) -> Indices:
    """For each position, the length of the whole gap that it is in, or 0."""
    return np.maximum(run_lengths(gaps) + run_lengths(gaps[::-1])[::-1] - 1, 0)


def whole_blocks(samples: NDArray[Any], size: int) -> NDArray[Any]:
    """Samples (..., length, channels) as (..., blocks, size, channels). The last block ends with the last row."""
    *batch, length, channels = samples.shape
    return samples[..., length % size :, :].reshape(*batch, -1, size, channels)


def centre_and_spread(samples: Array) -> tuple[Array, Array]:
    """Each channel's mean and standard deviation, gaps aside. The spread is 0 where it is only rounding error."""
    centre, spread = np.empty((2, samples.shape[1]))
    for channel, values in enumerate(samples.T):
        relative = values[~np.isnan(values)]
        # Dividing first keeps the squares of very large or small values in range.
        magnitude = max(relative.max(), -relative.min()) or 1.0
        relative /= magnitude
        deviation = relative.std()
        centre[channel], spread[channel] = relative.mean() * magnitude, deviation * magnitude * (deviation > ROUNDING)
    return centre, spread


def bridge_gaps(samples: Array) -> None:
    """Fill each channel's gaps in place, by a straight line or, at an end, with the nearest value."""
    for values in samples.T:
        gaps = np.isnan(values)
        if gaps.any():
            present = np.flatnonzero(~gaps)
            values[gaps] = np.interp(np.flatnonzero(gaps), present, values[present]) if len(present) else 0.0


def bridged(samples: Array) -> Array:
    """A copy of one signal or several with `bridge_gaps` applied."""
    copy = samples.copy()
    bridge_gaps(copy.reshape(len(copy), -1))
    return copy


def edges_of_selection(edges: Indices, keep: Mask) -> Indices:
    """Of recordings that lie end to end, where the unbroken stretches of the kept samples do."""
    starts = keep.copy()
    starts[1:] &= ~keep[:-1]
    starts[edges[:-1]] = True
    return np.flatnonzero(np.append(starts[keep], True))
