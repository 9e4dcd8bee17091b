"""Nearest neighbours in phase space that are not merely neighbours in time."""

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices

_RESOLUTION = 1e-9  # standardised points closer than this are one point


def twins(points: Array) -> Indices:
    """For each row, the one that stands for all rows identical to it. It is a random one, so these spread over time."""
    shuffled = np.random.default_rng(0).permutation(len(points))
    rounded = np.ascontiguousarray(np.round(points[shuffled] / _RESOLUTION).astype(np.int64))
    _, first, group = np.unique(rounded.view(f"V{8 * points.shape[1]}").ravel(), return_index=True, return_inverse=True)
    standing = np.empty_like(shuffled)
    standing[shuffled] = shuffled[first[group]]
    return standing


def quantisation_step(signal: Array) -> float:
    """The smallest difference between two values of a standardised signal."""
    steps = np.diff(np.unique(signal[~np.isnan(signal)]))
    steps = steps[steps > _RESOLUTION]
    return float(steps.min()) if len(steps) else _RESOLUTION


def nearest_neighbours(
    points: Array, times: Indices, distinct: Indices, queries: Indices, theiler: int
) -> tuple[Indices, Array]:
    """For each queried row, the nearest `distinct` row that differs from it and is over `theiler` samples away.

    Returns the rows and their distances, which are −1 and infinite where there is none.
    """
    tree = scipy.spatial.KDTree(points[distinct])
    rows, distances = np.full(len(queries), -1), np.full(len(queries), np.inf)
    pending, count = np.arange(len(queries)), 4
    while len(pending):
        count = min(count, len(distinct))
        distance, found = tree.query(points[queries[pending]], k=np.arange(1, count + 1))
        found = distinct[found]
        allowed = (distance > 2 * _RESOLUTION) & (np.abs(times[found] - times[queries[pending], None]) > theiler)
        settled = allowed.any(axis=1)
        first = settled, allowed[settled].argmax(axis=1)
        rows[pending[settled]], distances[pending[settled]] = found[first], distance[first]
        if count == len(distinct):
            break
        pending, count = pending[~settled], 4 * count
    return rows, distances
