"""A power spectrum coarse enough that two stretches of one signal agree on it."""

import numpy as np
from scipy import fft, ndimage

from phasecast.base.arrays import Array

_BANDS_AN_E_FOLD = 50
_SMOOTHING = 3  # in bands: frequencies within about 6% are alike
_FEWEST_CYCLES = 3


class BandSpectrum:
    """Each channel's share of the power in bands of equal width in log frequency, over segments of `length`.

    `drifts` says that over half of the power is too slow for three cycles in a segment. `period` is that of the
    strongest band, in samples.
    """

    def __init__(self, values: Array, length: int) -> None:
        segments = values[len(values) % length :].reshape(-1, length, values.shape[1])
        edge = np.minimum(np.arange(length) + 0.5, length - 0.5 - np.arange(length)) / (length / 8)
        tapered = (segments - segments.mean(axis=1, keepdims=True)) * np.sin(np.pi / 2 * edge.clip(0, 1))[:, None] ** 2
        size = fft.next_fast_len(max(length, 1024), real=True)
        power = (np.abs(fft.rfft(tapered, size, axis=1)) ** 2).sum(axis=0)
        cycles = np.maximum(np.arange(len(power)) * length / size, _FEWEST_CYCLES)
        bands = np.rint(np.log(cycles / _FEWEST_CYCLES) * _BANDS_AN_E_FOLD).astype(np.int64)
        shares = np.array([np.bincount(bands, channel) for channel in power.T]) / max(power.sum(), 1e-300)
        self.shares = ndimage.gaussian_filter1d(shares, _SMOOTHING, axis=1)

        total = shares.sum(axis=0)
        self.drifts = bool(total[0] > 0.5)
        total[0] *= self.drifts
        strongest = ndimage.gaussian_filter1d(total, _SMOOTHING, mode="constant").argmax()
        self.period = length / _FEWEST_CYCLES * float(np.exp(-strongest / _BANDS_AN_E_FOLD))

    def distance(self, other: BandSpectrum) -> float:
        """The share of the power that lies in other bands: from 0 to 1."""
        return float(np.abs(self.shares - other.shares).sum() / 2)
