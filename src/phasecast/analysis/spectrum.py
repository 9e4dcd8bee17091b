"""Periodic components and trends, which the other tests would mistake for determinism."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from phasecast.base.arrays import Array, bridge_gaps

_MIN_CYCLES = 5
_PROMINENCE = 30  # times the median power nearby; noise reaches that in one frequency of a billion
_SINUSOID = 0.8  # of the slow variance; under 1% of random walks come so close to one
_RIVAL = 0.7  # of the strongest line's power


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The share of the variance in sharp lines, and their frequencies, the strongest first. Times are in samples."""

    line_share: float
    lines: Array
    period: float | None


def drifts(signal: Array) -> bool:
    """Whether most of the variance is in changes that take a fifth of the record or more."""
    bridged = _bridged(signal)
    slow = 2 * np.sum(np.abs(fft.rfft(_outline(bridged), norm="forward")[1:_MIN_CYCLES]) ** 2)
    return bool(slow > 0.5 * bridged.var())


def slow_period(signal: Array) -> float | None:
    """The period in samples of a drift that is a few cycles of one sinusoid, which is too few for a line."""
    outline = _outline(_bridged(signal))
    cycles = np.arange(1, _MIN_CYCLES + 1, 0.05)
    angles = 2 * np.pi * np.outer(cycles, np.arange(len(outline)) / len(outline))
    waves = np.linalg.qr(np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=2))[0]
    shares = (((outline - outline.mean()) @ waves) ** 2).sum(axis=1) / (len(outline) * outline.var())
    best = shares.argmax()
    return float(len(signal) / cycles[best]) if cycles[best] > 1.5 and shares[best] > _SINUSOID else None


def _bridged(signal: Array) -> Array:
    bridged = signal.copy()
    bridge_gaps(bridged[:, None])
    return bridged


def _outline(signal: Array) -> Array:
    return np.array([part.mean() for part in np.array_split(signal, 64)])


def describe_spectrum(signal: Array) -> Spectrum:
    bridged, size = _bridged(signal), 2 * fft.next_fast_len((len(signal) + 1) // 2)
    power = np.abs(fft.rfft((bridged - bridged.mean()) * np.hanning(len(bridged)), size)) ** 2
    # A line stands above both of its sides, which the steep slope of a red spectrum does not.
    sides = np.pad(ndimage.median_filter(power, 9, mode="mirror"), 7, mode="reflect")
    peaks = power > _PROMINENCE * np.max([sides[:-14], sides[14:], ndimage.median_filter(power, 41, mode="mirror")], 0)
    peaks[:_MIN_CYCLES] = False
    share = power[ndimage.binary_dilation(peaks, iterations=2)].sum() / max(power.sum(), 1e-300)
    tops = np.flatnonzero(peaks & (power == ndimage.maximum_filter(power, 3, mode="mirror")))
    near = tops[np.argsort(-power[tops]), None] + np.arange(-2, 3)
    weights = np.pad(power, (0, 2), mode="reflect")[near]
    strengths = weights.sum(axis=1)
    lines = (near * weights).sum(axis=1) / strengths / size
    # The harmonics of narrow pulses are all about as strong, and the lowest is their rate.
    period = float(1 / lines[strengths > _RIVAL * strengths[0]].min()) if len(lines) else None
    return Spectrum(float(share), lines, period)
