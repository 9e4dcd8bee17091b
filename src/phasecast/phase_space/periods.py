"""The periods of a signal, all read from one periodogram: its sharp lines, its mean period and its strongest band."""

from dataclasses import dataclass

import numpy as np
import scipy

from phasecast.base.arrays import Array, bridged, whole_blocks

MIN_CYCLES = 5  # of a strict line
_PROMINENCE = 30  # times the median power nearby; noise reaches that in one frequency of a billion
_RIVAL = 0.7  # of the strongest line's power
_SIGNIFICANT, _PLAIN = 4.5, 0.5  # standard errors, and a correlation that counts also among few cycles
_LEAST_RISE = 0.15  # of the autocorrelation, from a trough to a later peak
_BANDS_AN_E_FOLD = 50
_SMOOTHING = 3  # in bands: frequencies within about 6% are alike
_FEWEST_BAND_CYCLES = 3


def periodogram(signals: Array, taper: Array, size: int | None = None) -> Array:
    """The power at each frequency along the last axis, about the mean, and with zeros appended up to `size`."""
    return np.abs(scipy.fft.rfft((signals - signals.mean(axis=-1, keepdims=True)) * taper, size)) ** 2


def tukey_taper(count: int, share: float) -> Array:
    """A window of which `share` rises and falls as a cosine."""
    from_edge = (np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5) / count
    return np.sin(np.pi * np.minimum(from_edge / share, 0.5)) ** 2


def mean_period(signal: Array) -> float:
    """The reciprocal of the mean frequency, in samples."""
    power = periodogram(bridged(signal), np.hanning(len(signal)))[1:]
    return float(power.sum() / (power @ scipy.fft.rfftfreq(len(signal))[1:])) if power.any() else float(len(signal))


def speed_period(values: Array) -> float:
    """The period of a sine with the amplitude and speed of a signal (samples, channels), which may have no peak."""
    speed = np.diff(values, axis=0).var(axis=0).mean()
    return float(2 * np.pi * np.sqrt(values.var(axis=0).mean() / speed)) if speed else 0.0


def autocorrelation(values: Array) -> Array:
    """At each lag, of a signal (samples, channels) without gaps, over all channels. It tapers to 0 at the last lag."""
    size = scipy.fft.next_fast_len(2 * len(values), real=True)
    covariance = scipy.fft.irfft(periodogram(values.T, np.ones(1), size).sum(axis=0), size)[: len(values)]
    return covariance / max(covariance[0], 1e-300)


def rhythm(values: Array, cycle: float) -> float:
    """By how much a signal (samples, channels) is more like itself a `cycle` later than at its least alike before."""
    likeness = autocorrelation(values)[: round(cycle) + 1]
    return float(likeness[-1] - likeness.min())


def cycle_length(values: Array) -> float | None:
    """The first lag at which a signal (samples, channels) is about as like itself as at any, after it has been unlike.

    Unlike a spectral peak, this is the interval between heartbeats also where a harmonic is stronger.
    """
    for each in (values, np.diff(values, axis=0)):  # a wandering level hides a cycle that the steps show
        likeness = autocorrelation(each)[: len(each) // 3 + 2]
        lags = 1 + np.flatnonzero((likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] >= likeness[2:]))
        troughs = np.minimum.accumulate(likeness)[lags]
        # Bartlett's standard error of a correlation, were there none from this lag on.
        chance = _SIGNIFICANT * np.sqrt((2 * np.cumsum(likeness**2)[lags // 2] - 1) / len(each))
        rises = likeness[lags] - troughs
        if (rises := rises * (rises > _LEAST_RISE) * (likeness[lags] > np.minimum(chance, _PLAIN))).any():
            lag = lags[(rises > _RIVAL * rises.max()).argmax()]
            before, top, after = likeness[lag - 1 : lag + 2]
            return float(lag + (after - before) / (2 * (2 * top - before - after)))
    return None


@dataclass(frozen=True, eq=False)
class Lines:
    """The sharp lines of a spectrum, the strongest first, and their share of the variance. Times are in samples."""

    frequencies: Array
    powers: Array
    share: float

    @property
    def period(self) -> float | None:
        """The main one. The harmonics of narrow pulses are all about as strong, and the lowest is their rate."""
        return float(1 / self.frequencies[self.powers > _RIVAL * self.powers[0]].min()) if len(self.powers) else None


def find_lines(signal: Array, is_strict: bool = True) -> Lines:
    """The peaks that stand far above the median power around them.

    A verdict wants strict ones, which chance cannot explain. A model that weighs each line wants all that may be real.
    """
    count, ndimage = len(signal), scipy.ndimage
    size = 2 * scipy.fft.next_fast_len((count + 1) // 2)
    power = periodogram(bridged(signal), np.hanning(count) if is_strict else tukey_taper(count, 0.5), size)
    floor = ndimage.median_filter(power, 41, mode="mirror")
    if is_strict:  # a line stands above both of its sides, which the steep slope of a red spectrum does not
        sides = np.pad(ndimage.median_filter(power, 9, mode="mirror"), 7, mode="reflect")
        peaks = power > _PROMINENCE * np.max([sides[:-14], sides[14:], floor], axis=0)
    else:  # the median of noise's periodogram is ln 2 of its mean, and its highest peak about ln(count) of it
        peaks = power > (np.log(count) + 1) / np.log(2) * floor
    peaks[: MIN_CYCLES if is_strict else 2] = False
    share = power[ndimage.binary_dilation(peaks, iterations=2)].sum() / max(power.sum(), 1e-300)
    tops = np.flatnonzero(peaks & (power == ndimage.maximum_filter(power, 3, mode="mirror")))
    near = tops[np.argsort(-power[tops]), None] + np.arange(-2, 3)
    weights = np.pad(power, (0, 2), mode="reflect")[near]
    return Lines((near * weights).sum(axis=1) / weights.sum(axis=1) / size, weights.sum(axis=1), float(share))


class BandSpectrum:
    """A spectrum so coarse that two stretches of one signal agree on it, from its segments of `length`.

    `shares` holds each channel's share of the power in bands of equal width in log frequency. `period` is that of the
    strongest band, in samples.
    """

    def __init__(self, values: Array, length: int) -> None:
        size, smoothed = scipy.fft.next_fast_len(max(length, 1024), real=True), scipy.ndimage.gaussian_filter1d
        power = periodogram(whole_blocks(values, length).mT, tukey_taper(length, 0.25), size).sum(axis=0)
        cycles = np.maximum(np.arange(power.shape[1]) * length / size, _FEWEST_BAND_CYCLES)
        bands = np.rint(np.log(cycles / _FEWEST_BAND_CYCLES) * _BANDS_AN_E_FOLD).astype(np.int64)
        shares = np.array([np.bincount(bands, channel) for channel in power]) / max(power.sum(), 1e-300)
        self.shares, total = smoothed(shares, _SMOOTHING, axis=1), shares.sum(axis=0)
        total[0] *= (
            total[0] > 0.5
        )  # the first band gathers all that is slower, so it must hold most of the power to win
        strongest = smoothed(total, _SMOOTHING, mode="constant").argmax()
        self.period = length / _FEWEST_BAND_CYCLES * float(np.exp(-strongest / _BANDS_AN_E_FOLD))

    def distance(self, other: BandSpectrum) -> float:
        """The share of the power that lies in other bands: from 0 to 1."""
        return float(np.abs(self.shares - other.shares).sum() / 2)
