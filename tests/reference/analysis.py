import numpy as np
from scipy.spatial.distance import pdist


def log_distances(signal, pairs, steps, dimension, delay, across):
    """For each pair and step, the logarithm of the RMS distance; NaN where a window meets a gap or an end."""
    padded = np.append(signal, np.full(steps[-1] + dimension * delay + 1, np.nan))
    i, j = (pairs[:, side, None, None] + steps[:, None] + delay * np.arange(dimension) for side in (0, 1))
    gap = padded[i] - padded[j]
    if across:
        flow = padded[i + 1] - padded[i - 1] + padded[j + 1] - padded[j - 1]
        gap -= flow * np.sum(gap * flow, axis=2, keepdims=True) / np.sum(flow**2, axis=2, keepdims=True)
    logs = np.log(np.sqrt(np.mean(gap**2, axis=2)))
    inside = (np.minimum(i, j)[:, :, 0] > 0) & (np.maximum(i, j)[:, :, -1] + 1 < len(signal))
    return np.where(inside, logs, np.nan)


def pair_counts(vectors, theiler, radii):
    distances = pdist(vectors)[pdist(np.arange(len(vectors))[:, None]) > theiler]
    return (distances[:, None] < radii).sum(axis=0)


def lomb_scargle(times, values, frequencies):
    """The share of the variance that a constant and a sinusoid explain, by least squares at each frequency."""
    angles = 2 * np.pi * np.outer(frequencies, times)
    bases = np.linalg.qr(np.stack([np.ones_like(angles), np.cos(angles), np.sin(angles)], axis=2))[0]
    centred = values - values.mean()
    return ((centred @ bases) ** 2).sum(axis=1) / (centred @ centred)


def comb_sums(heights, teeth):
    multiples = np.outer(np.arange(1, teeth + 1) / teeth, np.arange(1, len(heights) + 1))
    return heights[np.maximum(np.floor(multiples + 0.5).astype(int) - 1, 0)].sum(axis=0)


def noise_factor(times, memory, white, smooth):
    """The Cholesky factor of the covariance of an Ornstein-Uhlenbeck or Matérn 3/2 process plus white noise."""
    lags = np.abs(times[:, None] - times) / memory
    return np.linalg.cholesky((1 + smooth * lags) * np.exp(-lags) + white * np.eye(len(times)))
