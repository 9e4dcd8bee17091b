"""Nearest neighbours in phase space."""

from collections.abc import Callable

import numpy as np
import scipy

from phasecast.base.arrays import Array, Indices, Mask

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
    points: Array,
    queries: Array,
    count: int = 1,
    allows: Callable[[Indices, Indices, Array], Mask] | None = None,
    most_examined: int | None = None,
) -> tuple[Indices, Array]:
    """The rows of the `count` points nearest to each query, and their distances: −1 and infinite where there are fewer.

    `allows` says which of the points found may be neighbours, from the queries' rows, the points' and the distances.
    """
    tree = scipy.spatial.KDTree(points, balanced_tree=False, compact_nodes=False)
    rows, distances = np.full((len(queries), count), -1), np.full((len(queries), count), np.inf)
    pending, examined, most = np.arange(len(queries)), count, min(most_examined or len(points), len(points))
    while len(pending):
        examined = min(4 * examined if allows else examined, most)
        distance, found = tree.query(queries[pending], k=np.arange(1, examined + 1))
        allowed = allows(pending[:, None], found, distance) if allows else np.ones(found.shape, bool)
        ranks = allowed.cumsum(axis=1)
        query, place = np.nonzero(allowed & (ranks <= count))
        slots = pending[query], ranks[query, place] - 1
        rows[slots], distances[slots] = found[query, place], distance[query, place]
        pending = pending[(ranks[:, -1] < count) & (examined < most)]
    return rows, distances


def nearest_recurrence(
    points: Array, times: Indices, distinct: Indices, queries: Indices, theiler: int
) -> tuple[Indices, Array]:
    """For each queried row, the nearest `distinct` row that differs from it and is over `theiler` samples away."""

    def allows(query: Indices, found: Indices, distance: Array) -> Mask:
        return (distance > 2 * _RESOLUTION) & (np.abs(times[distinct[found]] - times[queries[query]]) > theiler)

    rows, distances = nearest_neighbours(points[distinct], points[queries], 1, allows)
    return np.where(rows[:, 0] < 0, -1, distinct[rows[:, 0]]), distances[:, 0]


def nearest_by_scan(points: Array, lengths: Array, queries: Array, count: int) -> Indices:
    """The `count` nearest points, in no order, by one matrix product: faster than a tree in a dozen dimensions or more.

    `points` (sets, coordinates, points) has one set for all queries or one for each, and `lengths` their squared norms.
    """
    squared = ((-2 * queries).astype(points.dtype).reshape(len(points), -1, queries.shape[1]) @ points).reshape(
        len(queries), -1
    )
    squared += lengths
    return np.argpartition(squared, count - 1, axis=1)[:, :count]
