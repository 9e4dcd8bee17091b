"""A user's pattern made ready for a reservoir, and how closely a generated signal resembles it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from phasecast.base.arrays import Array, Mask, bridge_gaps, complete_rows, run_lengths, spread_evenly
from phasecast.base.errors import InputError

_BANDS_AN_E_FOLD = 50
_BAND_SMOOTHING = 3  # in bands: frequencies within about 6% are alike
_FEWEST_CYCLES = 3
_WINDOWS = 16
_SUBSTEPS = 4
_SEARCHED = 1024
_QUANTILES = np.linspace(0.02, 0.98, 25)


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples of shape (T, channels) with their gaps bridged, and which rows were observed."""

    values: Array
    observed: Mask

    @classmethod
    def of(cls, samples: Array, name: str, minimum: int) -> "Signal":
        """From samples with NaN for gaps, of which `minimum` must be complete."""
        observed = complete_rows(samples)
        if observed.sum() < minimum:
            raise InputError(f"There are {observed.sum()} complete samples in {name}, and the minimum is {minimum}.")
        values = samples.copy()
        bridge_gaps(values)
        return cls(values, observed)

    def __len__(self) -> int:
        return len(self.values)

    def last(self, count: int) -> "Signal":
        return Signal(self.values[-count:], self.observed[-count:])

    def scaled(self, centre: Array, spread: Array) -> "Signal":
        return Signal((self.values - centre) / spread, self.observed)

    def settled(self, washout: int) -> Mask:
        """Whether a driven state has forgotten its start and, unless gaps are too frequent for that, the last gap."""
        since_gap = run_lengths(self.observed)
        enough = max(min(washout, np.median(since_gap[self.observed])), 1)
        return (since_gap >= enough) & (np.arange(len(self)) >= washout)

    @cached_property
    def spread(self) -> float:
        """The root of the channels' mean variance."""
        return float(np.sqrt(self.values.var(axis=0).mean())) or float(np.finfo(np.float64).tiny)

    @cached_property
    def spectrum(self) -> Array:
        return _banded_power(self.values, len(self))

    @cached_property
    def period(self) -> float:
        """The period of the strongest band, in samples. A trend has the longest that the bands hold."""
        return len(self) / _FEWEST_CYCLES * float(np.exp(-self.spectrum.sum(axis=0).argmax() / _BANDS_AN_E_FOLD))

    @property
    def cycles_enough(self) -> bool:
        return self.period < 0.9 * len(self) / _FEWEST_CYCLES

    @cached_property
    def _quantiles(self) -> Array:
        return np.quantile(self.values, _QUANTILES, axis=0)

    def spectral_distance(self, other: Array) -> float:
        """The share of the power that lies in other bands in `other`, which is at least as long: from 0 to 1."""
        return float(np.abs(self.spectrum - _banded_power(other, len(self))).sum() / 2)

    def level_distance(self, other: Array) -> float:
        """The RMS difference between the quantiles, against the spread."""
        difference = np.quantile(other, _QUANTILES, axis=0) - self._quantiles
        return float(np.sqrt(np.mean(difference**2))) / self.spread

    def shape_distance(self, other: Array) -> float:
        """The NRMSE between this signal's cycles and the most similar stretches near the end of `other`."""
        length = int(min(max(self.period, 20), 200, len(self) // 2))
        whole = np.flatnonzero(run_lengths(self.observed) >= length)
        ends = spread_evenly(whole if len(whole) else np.arange(length - 1, len(self)), _WINDOWS)
        windows = sliding_window_view(self.values, length, axis=0)[ends - (length - 1)]
        tail = other[-max(_SEARCHED, int(3 * self.period)) :]
        # Shifts by part of a step matter where the period is a simple fraction, so that few phases occur.
        turns = np.arange(_SUBSTEPS)[:, None, None] / _SUBSTEPS * fft.rfftfreq(len(tail))[:, None]
        shifted = fft.irfft(fft.rfft(tail, axis=0) * np.exp(2j * np.pi * turns), len(tail), axis=1)
        errors = np.min([window_errors(windows, signal).min(axis=1) for signal in shifted], axis=0)
        return float(np.sqrt(errors.mean())) / self.spread


def in_order(samples: Array, names: tuple[Any, ...], wanted: tuple[Any, ...], channels: int, words: str) -> Array:
    """Channels are matched by name where both sides have the same names, and by position otherwise."""
    if samples.shape[1] != channels:
        raise InputError(f"The number of channels in {words} is {samples.shape[1]}, and it must be {channels}.")
    if set(names) == set(wanted) and len(set(names)) == channels:
        return np.ascontiguousarray(samples[:, [names.index(name) for name in wanted]])
    return samples


def window_errors(windows: Array, signal: Array) -> Array:
    """The mean squared difference of each window (count, channels, length) from each stretch of `signal`."""
    wanted = windows.reshape(len(windows), -1)
    offered = np.ascontiguousarray(sliding_window_view(signal, windows.shape[2], axis=0)).reshape(-1, wanted.shape[1])
    squares = np.einsum("ij,ij->i", wanted, wanted)[:, None] + np.einsum("ij,ij->i", offered, offered)
    return np.maximum(squares - 2 * wanted @ offered.T, 0) / wanted.shape[1]


def _banded_power(values: Array, length: int) -> Array:
    """Each channel's share of the power in bands of equal width in log frequency, over segments of `length`."""
    segments = values[len(values) % length :].reshape(-1, length, values.shape[1])
    edge = np.minimum(np.arange(length) + 0.5, length - 0.5 - np.arange(length)) / (length / 8)
    taper = np.sin(np.pi / 2 * np.minimum(edge, 1))[:, None] ** 2
    size = fft.next_fast_len(max(length, 1024), real=True)
    power = (np.abs(fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * taper, size, axis=1)) ** 2).sum(axis=0)
    cycles = np.maximum(np.arange(len(power)) * length / size, _FEWEST_CYCLES)
    bands = np.rint(np.log(cycles / _FEWEST_CYCLES) * _BANDS_AN_E_FOLD).astype(np.int64)
    banded = np.array([np.bincount(bands, channel) for channel in power.T])
    return ndimage.gaussian_filter1d(banded, _BAND_SMOOTHING, axis=1) / max(banded.sum(), 1e-300)
