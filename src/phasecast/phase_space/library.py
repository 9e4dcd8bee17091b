"""The nearest of a few thousand states to each of very many, in a dozen dimensions or more.

A tree that is searched for one query at a time is slower there than a scan. Here like queries go side by side in lanes
through the leaves of a k-d tree, and skip each leaf whose box is too far from them all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Indices
from phasecast.numerics import kernel
from phasecast.numerics.lanes import LANES, Lanes, all_less, load, store, where_less

Floats = NDArray[np.float32]

_GROUP = 2 * LANES  # queries in a line of single precision
_LEAF = 24  # points, at the least: the test of a box costs as much as three of them
_FEWEST_SPLIT = 1000  # fewer points are scanned in less time than it takes to sort them into leaves
_ROUNDING = 1e-4  # a margin, relative to the terms of a squared distance


class _Leaves(NamedTuple):
    """Some points stand twice, so that all leaves have the same multiple of four."""

    terms: Floats  # (leaves, points, coordinates + 1): −2 p and |p|², which give |q − p|² − |q|²
    rows: Floats  # of those points in the library
    lows: Floats  # (leaves, coordinates)
    highs: Floats


class Library:
    """States, as the rows of `points`, and their sorted `times`."""

    def __init__(self, points: Array, times: Indices) -> None:
        self._times, self._centre = times, points.mean(axis=0)
        self.dimension = points.shape[1]
        depth = int(np.log2(len(points) / _LEAF)) if len(points) >= _FEWEST_SPLIT else 0
        # Boxes along the principal axes are the tightest.
        self._axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))[1] if depth else np.eye(points.shape[1])
        turned = self._turned(points)
        rows = (np.arange(len(points) + -len(points) % (4 << depth)) % len(points))[None]
        self._splits: list[tuple[Indices, Floats]] = []
        for _ in range(depth):
            some = turned[rows[:, :: max(rows.shape[1] // _LEAF, 1)]]
            widest = some.var(axis=1).argmax(axis=1)
            order = turned[rows, widest[:, None]].argsort(axis=1)
            rows = np.take_along_axis(rows, order, axis=1).reshape(2 * len(rows), -1)
            self._splits.append((widest, turned[rows[1::2, 0], widest]))
        boxed, terms = turned[rows.T], np.column_stack([-2 * turned, np.einsum("ij,ij->i", turned, turned)])
        parts = terms[rows], rows, boxed.min(axis=0), boxed.max(axis=0)
        self._leaves = _Leaves(*(np.array(part, np.float32, order="C") for part in parts))
        self._places = np.empty(len(points), np.int32)  # of each row among the leaves' points
        self._places[rows.ravel()] = np.arange(rows.size)

    def nearest(self, queries: Array, times: Indices, theiler: int) -> tuple[Indices, Array]:
        """The row of the point nearest to each query, and its distance: infinite where there is none.

        Points less than `theiler` from a query's time do not count.
        """
        turned, homes, each = self._turned(queries), np.zeros(len(queries), np.int64), np.arange(len(queries))
        for widest, borders in self._splits:
            homes = 2 * homes + (turned[each, widest[homes]] >= borders[homes])
        firsts, stops = self._times.searchsorted(times - theiler, "right"), self._times.searchsorted(times + theiler)
        order = homes.astype(np.uint16).argsort(kind="stable")
        order = np.append(order, order[-1:].repeat(-len(order) % _GROUP))
        # The excluded rows, by their middle and their reach, follow the coordinates.
        excluded = np.array([firsts + stops - 1, stops - firsts], np.float32).T / 2
        groups = np.hstack([turned, excluded])[order].reshape(-1, _GROUP, turned.shape[1] + 2).mT.copy()
        found, rows = np.zeros((len(groups), _GROUP), np.float32), np.empty(len(queries), np.int64)
        _search(self._leaves, groups, homes[order[_GROUP // 2 :: _GROUP]], bool(theiler), found)
        rows[order] = found.ravel()
        # The search's sum of terms finds the neighbour, but would blur a small distance.
        misses = turned + self._leaves.terms.reshape(-1, self.dimension + 1).take(self._places[rows], 0)[:, :-1] / 2
        distances = np.sqrt(np.einsum("ij,ij->i", misses, misses), dtype=np.float64)
        return rows, np.where((firsts <= rows) & (rows < stops), np.inf, distances)

    def _turned(self, points: Array) -> Floats:
        return ((points - self._centre) @ self._axes).astype(np.float32)


@kernel(inline=True, borrow=True)
def _nearer(
    squared: Lanes, row: float, group: Floats, excludes: bool, least: Lanes, rows: Lanes
) -> tuple[Lanes, Lanes]:
    """The least `squared` and its row in each lane, with one more point."""
    if excludes:
        squared = where_less(abs(load(group, len(group) - 2) - row), load(group, len(group) - 1), np.inf, squared)
    return where_less(squared, least, squared, least), where_less(squared, least, row, rows)


@kernel(borrow=True)
def _search(leaves: _Leaves, groups: Floats, homes: Indices, excludes: bool, found: Floats) -> None:
    """`found`, which starts as zeros, receives the nearest row for each query of `groups` (groups, columns, lanes)."""
    terms, point_rows, lows, highs = leaves
    dimension = lows.shape[1]
    for index in range(len(groups)):
        group = groups[index]
        rows = size = zero = load(found, index)
        least = zero + np.inf
        for axis in range(dimension):
            size += load(group, axis) * load(group, axis)
        for visit in range(0 if len(terms) > 1 else 1, len(terms) + 1):
            # The group's own leaf gives only a bound, so that a tie ends the same way in any group.
            leaf, gaps = visit - 1 if visit else homes[index], zero
            if visit == 1:
                least += abs(least) * _ROUNDING + 1e-30
            for axis in range(dimension):
                query, low, high = load(group, axis), lows[leaf, axis], highs[leaf, axis]
                inside = where_less(low, query, query, low)
                gap = query - where_less(inside, high, inside, high)
                gaps += gap * gap
            if all_less(least, gaps * (1 - _ROUNDING) - size * (1 + _ROUNDING)):
                continue
            for four in range(terms.shape[1] // 4):
                own, own_rows = terms[leaf, 4 * four :], point_rows[leaf, 4 * four :]
                a, b = zero + own[0, dimension], zero + own[1, dimension]
                c, d = zero + own[2, dimension], zero + own[3, dimension]
                for axis in range(dimension):
                    query = load(group, axis)
                    a, b = a + query * own[0, axis], b + query * own[1, axis]
                    c, d = c + query * own[2, axis], d + query * own[3, axis]
                least, rows = _nearer(a, own_rows[0], group, excludes, least, rows)
                least, rows = _nearer(b, own_rows[1], group, excludes, least, rows)
                least, rows = _nearer(c, own_rows[2], group, excludes, least, rows)
                least, rows = _nearer(d, own_rows[3], group, excludes, least, rows)
        store(found, index, rows)
