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
