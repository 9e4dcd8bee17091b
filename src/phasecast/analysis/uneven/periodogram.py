"""The floating-mean Lomb-Scargle periodogram (Zechmeister and Kürster 2009), by non-uniform Fourier transforms."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from phasecast.base.arrays import Array, Indices
from phasecast.numerics.jit import kernel

OVERSAMPLING = 5  # frequencies to the width of a peak, so that the grid misses at most 3% of its height
_REACH = 6  # cells on each side of a sample; the sums are then right to about 1e-6
_SHARPNESS = 0.75 * math.pi / _REACH  # of the Gaussian, which balances its cut-off tails against its aliases
_RIDGE = 1e-5  # above the error of the sums, for frequencies at which all samples have the same or opposite phases


class Periodogram:
    """The share of a signal's variance that a sinusoid explains, up to `highest` cycles in `times` from 0 to 1."""

    def __init__(self, times: Array, highest: float) -> None:
        count = int(highest * OVERSAMPLING)
        self.frequencies = np.arange(1, count + 1) / OVERSAMPLING
        self._size = fft.next_fast_len(max(4 * count, 16 * _REACH), real=True)
        self._cells = times * (self._size / OVERSAMPLING) + _REACH  # a shift in time changes no power
        blur = (self.frequencies * (OVERSAMPLING * np.pi / self._size)) ** 2 / _SHARPNESS
        self._gain = np.exp(blur) * (math.sqrt(_SHARPNESS / math.pi) / len(times))
        self._once = self._means(self._cells, np.ones(len(times)))

    @cached_property
    def _twice(self) -> NDArray[np.complex128]:
        return self._means(2 * self._cells, np.ones(len(self._cells)))

    def window(self) -> Array:
        """How alike the samples' phases are at each frequency, from 0 to 1. Its peaks make aliases."""
        return np.abs(self._once)

    def power(self, values: Array) -> Array:
        centred = values - values.mean()
        centred /= centred.std() or 1.0
        return _explained(self._means(self._cells, centred), self._once, self._twice)

    def _means(self, cells: Array, weights: Array) -> NDArray[np.complex128]:
        """The mean of the weights times each complex wave, by Gaussian gridding (Greengard and Lee 2004)."""
        grid = np.zeros(self._size)
        _spread(cells, weights, grid)
        return fft.rfft(grid, overwrite_x=True)[1 : len(self._gain) + 1] * self._gain


@kernel
def _spread(cells: Array, weights: Array, grid: Array) -> None:
    bell = np.empty(2 * _REACH)
    for tap in range(2 * _REACH):
        bell[tap] = math.exp(-_SHARPNESS * tap * tap)
    for i in range(len(cells)):
        first = int(cells[i]) - _REACH + 1
        offset = cells[i] - first
        height, ratio = weights[i] * math.exp(-_SHARPNESS * offset * offset), math.exp(2 * _SHARPNESS * offset)
        for tap in range(2 * _REACH):
            grid[first + tap] += height * bell[tap]
            height *= ratio


@kernel
def _explained(signal: NDArray[np.complex128], once: NDArray[np.complex128], twice: NDArray[np.complex128]) -> Array:
    power = np.empty(len(signal))
    for k in range(len(signal)):
        # The variance and the pseudo-variance of the complex wave over the samples.
        size, skew = 1 + _RIDGE - (once[k] * once[k].conjugate()).real, twice[k] - once[k] * once[k]
        fitted = size * (signal[k] * signal[k].conjugate()).real - (skew.conjugate() * signal[k] * signal[k]).real
        power[k] = min(max(2 * fitted / (size * size - (skew * skew.conjugate()).real), 0.0), 1.0)
    return power


@kernel
def comb_sums(heights: Array, teeth: int) -> Array:
    """For each frequency, the sum of the heights at the first `teeth` multiples of that frequency over `teeth`."""
    sums = np.zeros(len(heights))
    for tooth in range(1, teeth + 1):
        ratio = tooth / teeth
        for k in range(len(heights)):
            sums[k] += heights[max(int((k + 1) * ratio + 0.5) - 1, 0)]
    return sums


def highest_peaks(heights: Array, count: int) -> Indices:
    """The positions of up to `count` local maxima, the highest first. The last position can be one."""
    rising = np.diff(heights) > 0
    peaks = np.flatnonzero(rising & ~np.append(rising[1:], False)) + 1
    if len(peaks) > count:
        peaks = peaks[np.argpartition(-heights[peaks], count)[:count]]
    return peaks[np.argsort(-heights[peaks])]
