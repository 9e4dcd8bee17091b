"""Which frequencies a set of times can tell apart."""

import numpy as np

from phasecast.analysis.uneven.periodogram import Periodogram
from phasecast.base.arrays import Array

# Uneven times have no Nyquist frequency, so the cost of the search sets the limit. It is counted in cycles.
_PER_SAMPLE, _USUAL = 500, 50_000  # periods of a few hours in some years of nightly data
_PER_INTERVAL = 3  # a long or clustered record gets periods down to a third of its median interval
MOST_CYCLES = 400_000
ON_LATTICE = 0.01  # RMS offset in steps, below which times are a lattice's but for the rounding of their digits
_ALIKE = 0.9  # the least height of a lattice's peak in the window, on a grid that may miss its top
_TRIED = 20  # peaks of the window


def highest_frequency(times: Array) -> tuple[float, bool]:
    """The end of the search, and whether that is the Nyquist frequency of a lattice on which the times lie."""
    usual = float(np.median(np.diff(times)))
    highest = min(max(min(_PER_SAMPLE * len(times), _USUAL), _PER_INTERVAL / usual), MOST_CYCLES)
    sampling = Periodogram(times, 2 * highest)
    window = sampling.window()
    peaks = np.flatnonzero((window[1:-1] > np.maximum(window[:-2], _ALIKE)) & (window[1:-1] >= window[2:])) + 1
    rates = sampling.frequencies[peaks]
    # Tight clusters of times also have alike phases at slower rates, which say nothing of the times within them.
    for rate in rates[rates > 0.9 / usual][:_TRIED]:
        phase = np.angle(np.exp(2j * np.pi * rate * times).mean()) / (2 * np.pi)
        nodes = np.round(rate * times - phase)
        slope, origin = np.polyfit(times, nodes, 1)
        if np.std(slope * times + origin - nodes) < ON_LATTICE:
            return float(slope / 2), True
    return highest, False
