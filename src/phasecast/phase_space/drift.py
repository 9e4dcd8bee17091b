"""Whether a signal's level wanders, so that its future may lie outside its past."""

import numpy as np
import scipy

from phasecast.base.arrays import Array, bridged

_OUTLINE = 64
_SLOW_SHARE = 0.6  # of the variance
_SINUSOID = 0.8  # of the slow variance; under 1% of random walks come so close to one


def drifts(signal: Array, cycles: int = 3, slow_share: float = _SLOW_SHARE) -> bool:
    """Whether most of the variance, over all channels, is in changes too slow for so many `cycles` in the record."""
    values = bridged(signal)
    # Unlike Fourier's, the cosine transform puts nearly all of a trend in its slowest term.
    slow = scipy.fft.dct(_outline(values), axis=0, norm="forward")[1 : 2 * cycles]
    return bool(2 * (slow**2).sum() > slow_share * values.var(axis=0).sum() + 1e-24)


def slow_period(signal: Array, cycles: int) -> float | None:
    """The period in samples of a drift that is up to so many `cycles` of one sinusoid, too few for a spectral line."""
    outline, counts = _outline(bridged(signal)), np.arange(1, cycles + 1, 0.05)
    angles = 2 * np.pi * np.outer(counts, np.arange(len(outline)) / len(outline))
    waves = np.linalg.qr(np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=2))[0]
    shares = (((outline - outline.mean()) @ waves) ** 2).sum(axis=1) / (len(outline) * outline.var())
    best = shares.argmax()
    return float(len(signal) / counts[best]) if counts[best] > 1.5 and shares[best] > _SINUSOID else None


def _outline(values: Array) -> Array:
    edges = np.linspace(0, len(values), min(_OUTLINE, len(values)) + 1).round().astype(np.int64)
    return (np.add.reduceat(values, edges[:-1]).T / np.diff(edges)).T
