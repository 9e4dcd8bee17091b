"""A backtest of a spectrum's lines. A short stretch of a sweep, a decay or a wandering rhythm has sharp lines too."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from phasecast.base.arrays import Array
from phasecast.phase_space.periods import Lines
from phasecast.phase_space.signal import autocorrelation

_MAX_LINES = 400  # enough for a yearly pulse in daily data
_SEARCH = np.arange(-3, 4)  # half-bins around each line in which its peak is sought


@dataclass(frozen=True)
class Cycle:
    """How the lines, fitted to the first two thirds of a standardised signal, forecast the last third.

    `share` is of that third's variance, and `error` is the RMS error. `memory` is the lag at which the
    autocorrelation of what the lines leave falls below 1/e.
    """

    share: float
    error: float
    memory: int


def backtest_cycle(signal: Array, lines: Lines) -> Cycle:
    present = ~np.isnan(signal)
    times = np.flatnonzero(present)
    early, late = np.split(times, [2 * len(times) // 3])
    centred = signal - signal[early].mean()
    tapered = np.nan_to_num(centred[: late[0]]) * np.hanning(late[0])
    cycle = _continued(tapered, _refined(tapered, lines.frequencies[:_MAX_LINES]), len(signal))
    # The taper and any gaps lower all amplitudes alike.
    cycle *= cycle[early] @ centred[early] / np.maximum(cycle[early] @ cycle[early], 1e-300)
    rest = centred - cycle
    correlated = autocorrelation(rest[: late[0]], late[0] // 2) > 1 / np.e
    share = 1 - rest[late].var() / max(centred[late].var(), 1e-12)
    return Cycle(float(share), float(np.sqrt(np.mean(rest[late] ** 2))), int(np.append(correlated, False).argmin()))


def _refined(tapered: Array, frequencies: Array) -> Array:
    """The distinct peaks of this stretch's own spectrum next to `frequencies`, each from a parabola at its top."""
    size = 2 * fft.next_fast_len(len(tapered), real=True)
    heights = np.log(np.pad(np.abs(fft.rfft(tapered, size)), (0, 1), mode="reflect") + 1e-300)
    near = np.clip(np.round(frequencies * size).astype(np.int64)[:, None] + _SEARCH, 1, size // 2)
    tops = np.unique(near[np.arange(len(near)), heights[near].argmax(axis=1)])
    tops = tops[(heights[tops] > heights[tops - 1]) & (heights[tops] >= heights[tops + 1])]
    left, middle, right = heights[tops - 1], heights[tops], heights[tops + 1]
    return (tops + (right - left) / (2 * (2 * middle - left - right))) / size


def _continued(tapered: Array, frequencies: Array, length: int) -> Array:
    """The sum of the stretch's components at these frequencies over `length` samples, up to a factor."""
    # With time laid out as a square, each wave is an outer product, and the sums are matrix products.
    side = int(np.ceil(np.sqrt(length)))
    across, down = (np.exp(2j * np.pi * np.outer(step * np.arange(side), frequencies)) for step in (1, side))
    square = np.pad(tapered, (0, side**2 - len(tapered))).reshape(side, side)
    amplitudes = ((square @ across) * down).sum(axis=0).conj()
    amplitudes[frequencies == 0.5] /= 2  # this line is its own mirror image
    return ((down * amplitudes) @ across.T).real.ravel()[:length]
