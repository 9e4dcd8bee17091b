"""A user's pattern made ready for a reservoir, and how closely a generated signal resembles it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from phasecast.base.arrays import (
    HUGE,
    Array,
    Indices,
    Mask,
    bridged,
    centre_and_spread,
    complete_rows,
    run_lengths,
    spread_evenly,
)
from phasecast.base.errors import InputError
from phasecast.phase_space.embedding import delay_windows
from phasecast.phase_space.periods import BandSpectrum, cycle_length, periodogram, rhythm, tukey_taper

_MAX_DETUNING = 0.12
_RHYTHMIC = 0.25  # the rise of the autocorrelation to the next cycle
_WINDOWS = 16
_SUBSTEPS = 8
_MIDDLE = np.array([0.4, 0.5, 0.6])
_SEARCHED = 1024
_QUANTILES = np.linspace(0.02, 0.98, 25)


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples of shape (T, channels) with their gaps bridged, and which rows were observed."""

    values: Array
    observed: Mask

    @classmethod
    def of(cls, samples: Array, name: str, minimum: int) -> Signal:
        """From samples with NaN for gaps, of which `minimum` must be complete."""
        observed = complete_rows(samples)
        if observed.sum() < minimum:
            raise InputError(f"There are {observed.sum()} complete samples in {name}, and the minimum is {minimum}.")
        if np.nanmax(np.abs(samples)) > HUGE:
            raise InputError(f"There are values beyond {HUGE:g} in {name}. Mark them as gaps, or change the units.")
        return cls(bridged(samples), observed)

    def __len__(self) -> int:
        return len(self.values)

    def last(self, count: int) -> Signal:
        return Signal(self.values[-count:], self.observed[-count:])

    def fullest(self, count: int) -> Signal:
        """The latest stretch of at most `count` samples with the fewest gaps."""
        if len(self) <= count:
            return self
        totals = np.cumsum(np.concatenate([[0], self.observed]))
        end = len(self) - int((totals[count:] - totals[:-count])[::-1].argmax())
        return Signal(self.values[end - count : end], self.observed[end - count : end])

    def scaled(self, centre: Array, spread: Array) -> Signal:
        return Signal((self.values - centre) / spread, self.observed)

    def settled(self, washout: int) -> Indices:
        """The times from which the next step may be learned.

        There a driven state has forgotten its start and, unless gaps are too frequent for that, the last gap.
        """
        times = washout + np.flatnonzero(self.observed[washout:-1] & self.observed[washout + 1 :])
        since_gap = run_lengths(self.observed)[times]
        return times[since_gap >= min(washout, np.median(since_gap))] if len(times) else times

    @cached_property
    def spread(self) -> float:
        """The root of the channels' mean variance."""
        return float(np.sqrt(self.values.var(axis=0).mean())) or float(np.finfo(np.float64).tiny)

    @cached_property
    def spectrum(self) -> BandSpectrum:
        return self._spectrum_of_segments(len(self))

    @property
    def period(self) -> float:
        return self.spectrum.period

    @cached_property
    def cycle_length(self) -> float:
        """The samples after which the whole shape comes back, of which `period` may be a harmonic."""
        return self._found_cycle or min(self.period, len(self) / 3)

    @cached_property
    def _found_cycle(self) -> float | None:
        return cycle_length(self.values)

    @cached_property
    def peaks(self) -> Array:
        return self.peaks_of(self.values)

    def peaks_of(self, values: Array) -> Array:
        """Three middle quantiles of the troughs and of the crests in stretches of one cycle: (3, 2, channels)."""
        length = int(np.ceil(self.cycle_length))
        cycles = sliding_window_view(values, length, axis=0)[:: max(length // 3, 1)]
        return _levels(np.hstack([cycles.min(axis=2), cycles.max(axis=2)]), _MIDDLE).T.reshape(3, 2, -1)

    def peak_error(self, other: Array) -> float:
        """The larger error of the typical trough and crest, against half of the distance between them."""
        misses = np.abs(self.peaks_of(other) - self.peaks).mean(axis=0).max(axis=0)
        return float(2 * misses.sum() / max(np.ptp(self.peaks[1], axis=0).sum(), self.spread))

    @cached_property
    def _quantiles(self) -> Array:
        return _levels(self.values)

    def spectral_distance(self, other: Array) -> float:
        """The share of the power that lies in other bands in `other`: from 0 to 1."""
        return BandSpectrum.distance(*self._spectra(other))

    def mismatch(self, other: Array) -> float:
        """One figure for how `other` differs in spectrum, main period and levels."""
        own, spectrum = self._spectra(other)
        detuning = min(abs(np.log(spectrum.period / own.period)), _MAX_DETUNING)
        return float(own.distance(spectrum) + detuning + self.level_distance(other) / 2)

    def _spectra(self, other: Array) -> tuple[BandSpectrum, BandSpectrum]:
        length = min(len(self), len(other))
        return self._spectrum_of_segments(length), BandSpectrum(other, length)

    @cached_property
    def _spectrum_of_segments(self) -> Callable[[int], BandSpectrum]:
        return cache(partial(BandSpectrum, self.values))

    @cached_property
    def scatter(self) -> float:
        """For a signal without a rhythm, about how far chance has moved its spectrum from that of its source."""
        if rhythm(self.values, self._found_cycle or 0) > _RHYTHMIC:
            return 0.0
        half = len(self) // 2
        return BandSpectrum(self.values[:half], half).distance(BandSpectrum(self.values[half:], half)) / 2

    @cached_property
    def noise(self) -> Array:
        """Each channel's standard deviation of white noise, were all of the spectrum's upper half that."""
        taper = tukey_taper(len(self), 1.0)
        upper = periodogram(self.values.T, taper)[:, len(self) // 4 :]
        return np.sqrt(np.median(upper, axis=1) / np.log(2) / (taper @ taper))

    def level_distance(self, other: Array) -> float:
        """The RMS difference between the quantiles, against the spread."""
        difference = _levels(other) - self._quantiles
        return float(np.sqrt(np.mean(difference**2))) / self.spread

    def stretch_ends(self, length: int, count: int) -> Indices:
        """The last samples of up to `count` evenly spread stretches, which have no gap if any stretch has none."""
        whole = np.flatnonzero(run_lengths(self.observed) >= length)
        return spread_evenly(whole if len(whole) else np.arange(length - 1, len(self)), count)

    def shape_distance(self, other: Array, cycles: int = 1) -> float:
        """The NRMSE between runs of this signal's cycles and the most similar stretches near the end of `other`."""
        length = int(min(max(cycles * self.period, 20), 200, len(self) // 2))
        windows = delay_windows(self.values, self.stretch_ends(length, _WINDOWS), length).mT
        tail = other[-max(_SEARCHED, int(3 * self.period)) :]
        # Shifts by part of a step matter where the period is a simple fraction, so that few phases occur.
        turns = np.arange(_SUBSTEPS)[:, None, None] / _SUBSTEPS * fft.rfftfreq(len(tail))[:, None]
        shifted = fft.irfft(fft.rfft(tail, axis=0) * np.exp(2j * np.pi * turns), len(tail), axis=1)
        errors = np.min([window_errors(windows, signal).min(axis=1) for signal in shifted], axis=0)
        return float(np.sqrt(errors.mean())) / self.spread


def learnable(samples: Array, name: str, minimum: int) -> Signal:
    """A signal in which gaps leave most steps whole."""
    signal = Signal.of(samples, name, minimum)
    if np.mean(signal.observed[1:] & signal.observed[:-1]) < 0.5:
        raise InputError(f"Gaps break over half of the steps in {name}. Use a fuller stretch.")
    return signal


def varying(samples: Array, name: str, minimum: int) -> Signal:
    """A learnable signal that is not constant."""
    signal = learnable(samples, name, minimum)
    if centre_and_spread(samples)[1].max() < 1 / HUGE:
        raise InputError(f"There is no oscillation in {name}: it is constant, or varies by less than {1 / HUGE:g}.")
    return signal


def window_errors(windows: Array, signal: Array, emphasis: Array | float = 1.0) -> Array:
    """The mean squared difference of each window (count, channels, length) from each stretch of `signal`.

    Each difference is first multiplied by the `emphasis` of its place in the window.
    """
    length, size = windows.shape[2], fft.next_fast_len(len(signal), real=True)
    weights = np.broadcast_to(np.square(emphasis), length)
    # Correlations by FFT: a table of all stretches would be `length` times the signal's size.
    products = np.einsum("wcf,cf->wf", fft.rfft(windows * weights, size).conj(), fft.rfft(signal.T, size))
    energies = fft.rfft(weights, size).conj() * fft.rfft(np.einsum("tc,tc->t", signal, signal), size)
    errors = fft.irfft(energies - 2 * products, size)[:, : len(signal) - length + 1]
    errors += (windows**2 @ weights).sum(axis=1, keepdims=True)
    return np.maximum(errors, 0) / windows[0].size


def _levels(values: Array, shares: Array = _QUANTILES) -> Array:
    """Each channel's quantiles. One sort is several times faster than `np.quantile`'s partition for each."""
    ordered, places = np.sort(np.ascontiguousarray(values.T)), shares * (len(values) - 1)
    below, above = ordered[:, np.floor(places).astype(int)], ordered[:, np.ceil(places).astype(int)]
    return below + places % 1 * (above - below)
