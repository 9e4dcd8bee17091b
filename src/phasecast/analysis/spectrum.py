"""Periodic components and trends, which the other tests would mistake for determinism."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from phasecast.base.arrays import Array, bridge_gaps
from phasecast.phase_space.signal import fullest_stretch

_MIN_CYCLES = 5
_PROMINENCE = 30  # times the median power nearby; noise reaches that in one frequency of a billion


@dataclass(frozen=True)
class Spectrum:
    """The share of the variance in sharp lines, and the strongest line's period in samples."""

    line_share: float
    period: float | None


def drifts(signal: Array) -> bool:
    """Whether most of the variance is in changes that take a fifth of the record or more."""
    bridged = signal.copy()
    bridge_gaps(bridged[:, None])
    means = np.array([part.mean() for part in np.array_split(bridged, 64)])
    slow = 2 * np.sum(np.abs(fft.rfft(means, norm="forward")[1:_MIN_CYCLES]) ** 2)
    return bool(slow > 0.5 * bridged.var())


def describe_spectrum(signal: Array) -> Spectrum:
    stretch = fullest_stretch(signal, 2**16).copy()
    bridge_gaps(stretch[:, None])
    power = np.abs(fft.rfft((stretch - stretch.mean()) * np.hanning(len(stretch)))) ** 2
    # A line stands above both of its sides, which the steep slope of a red spectrum does not.
    sides = np.pad(ndimage.median_filter(power, 9, mode="mirror"), 7, mode="reflect")
    peaks = power > _PROMINENCE * np.max([sides[:-14], sides[14:], ndimage.median_filter(power, 41, mode="mirror")], 0)
    peaks[:_MIN_CYCLES] = False
    lines = ndimage.binary_dilation(peaks, iterations=2)
    period = None
    if peaks.any():
        top = int(np.argmax(power * peaks))
        near = np.arange(top - 2, min(top + 3, len(power)))
        period = len(stretch) / float(np.average(near, weights=power[near]))
    return Spectrum(float(power[lines].sum() / max(power.sum(), 1e-300)), period)
