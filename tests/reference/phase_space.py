"""Plain twins of the phase-space kernels."""

from itertools import combinations, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import pdist


def cc_spread(signal, lag):
    radii = np.array([0.5, 1.0, 1.5, 2.0])

    def share(subseries, dimension):
        vectors = sliding_window_view(subseries, dimension)
        distances = pdist(vectors[~np.isnan(vectors).any(axis=1)], "chebyshev")
        return (distances[:, None] <= radii).mean(axis=0)

    dealt = [signal[start::lag][: len(signal) // lag] for start in range(lag)]
    dependence = [np.mean([share(each, m) - share(each, 1) ** m for each in dealt], axis=0) for m in range(2, 6)]
    return np.ptp(dependence, axis=1).mean()


def best_partition(affinity, count, shortest):
    """By trying every set of edges."""

    def gain(edges):
        return sum(affinity[a:b, a:b].sum() / (b - a) for a, b in pairwise(edges))

    every = ([0, *inner, len(affinity)] for inner in combinations(range(1, len(affinity)), count - 1))
    return max((edges for edges in every if np.diff(edges).min() >= shortest), key=gain)


def compare_segments(affinity, border, band):
    """Each block's preference for the first of two segments, and the pooled error of their contrast."""
    size = len(affinity)
    is_far, sides = np.abs(np.subtract.outer(*[np.arange(size)] * 2)) > band, np.eye(2)[1 * (np.arange(size) >= border)]
    sums, counts = affinity @ sides, is_far @ sides
    residuals = affinity - sides @ (sides.T @ sums / (sides.T @ counts)) @ sides.T * is_far
    correlations = np.array([np.vdot(residuals[lag:], residuals[:-lag]) for lag in range(1, size // 6)]) / np.sum(
        residuals**2
    )
    inflation = 1 + 2 * correlations @ np.cumprod(correlations >= 0.02)
    error = 2 * inflation * np.sqrt(np.sum(residuals**2) / is_far.sum()) * (1 / sides.sum(axis=0)).sum()
    return sums / counts @ [1, -1], error
