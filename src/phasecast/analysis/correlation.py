"""The correlation dimension (Grassberger and Procaccia 1983), with Theiler's window."""

from dataclasses import replace

import numpy as np

from phasecast.analysis.estimate import BLOCKS, SlopeEstimate, interval_around, slope
from phasecast.analysis.reconstruction import Reconstruction
from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.numerics import kernel
from phasecast.phase_space.embedding import delay_vectors
from phasecast.phase_space.neighbours import quantisation_step

_EMBEDDINGS = 3
_BUDGET = 15_000_000  # pairs of points to examine
_REACH = 1.0  # the largest radius, in standard deviations
# A double's exponent and first mantissa bit give two bins an octave of the squared distance, with no logarithm.
_SHIFT, _BINS = 51, 64
_TOP_BIN = int(np.float64(_REACH**2).view(np.int64)) >> _SHIFT
RADII = np.sqrt(((np.arange(_TOP_BIN - _BINS, _TOP_BIN) + 1) << _SHIFT).view(np.float64))
_LOG_RADII = np.log(RADII)
_MIN_BINS = 8  # a factor of over 3 in the radius
_PAIRS_AT_START = 10_000  # fewer make the slope noisy, but a short series must make do with a share of its pairs
_TOLERANCE = 0.08
_MAX_RIPPLE = 0.07  # of ln C about its line; a cycle of a whole number of samples is a few points, and C a staircase
_BIAS = 0.07  # an uneven density lowers the slope by up to this share at every radius within reach


def fit_dimension(space: Reconstruction) -> SlopeEstimate:
    """The slope of log C(r) against log r, where it is steady in r and in the embedding dimension.

    The curves are C(r), the share of pairs of points within r standard deviations of each other.
    """
    # A flow's slope goes on rising until the window spans two or three of its cycles.
    lowest = space.dimension + (5 if space.smooth else 1)
    space = replace(space, delay=round(1.3 * space.delay)) if space.smooth else space
    dimensions = tuple(range(lowest, lowest + _EMBEDDINGS))
    if not space.has_vectors(dimensions[-1]):
        return SlopeEstimate(None, "The series, or each stretch between its gaps, is too short to embed.")
    counts, pairs = pair_counts(*delay_vectors(space.signal, dimensions[-1], space.delay), space.theiler)
    fewest = counts[:, -1].sum(axis=0)
    enough = np.clip(fewest[-1] / 100, 200, _PAIRS_AT_START)
    usable = np.flatnonzero((fewest >= enough) & (2 * quantisation_step(space.signal[:20_000]) < RADII))
    return fit_counts(counts, pairs, dimensions, _widest_first(int(usable[0])) if len(usable) else [])


def fit_counts(
    counts: Array, pairs: float, dimensions: tuple[int, ...], ranges: list[slice], tolerance: float = _TOLERANCE
) -> SlopeEstimate:
    """The slope over the first of `ranges` in which it is steady. `counts` is by block, embedding and radius."""
    totals = counts.sum(axis=0)
    shown = np.flatnonzero(totals[0] >= 10)
    unfitted = SlopeEstimate(None, "", dimensions=dimensions, x=RADII[shown], curves=totals[:, shown] / pairs)
    if not ranges:
        return replace(unfitted, note="Too few distinct points lie close together to measure it.")
    logs = np.log(np.maximum(totals, 1))
    for fitted in ranges:
        slopes = slope(_LOG_RADII[fitted], logs[:, fitted])
        value, bend = float(slopes.mean()), _bend(logs, fitted)
        if bend < tolerance * value and 0.5 < value < dimensions[0] - 0.5 and _ripple(logs, fitted) < _MAX_RIPPLE:
            left_out = slope(_LOG_RADII[fitted], np.log(np.maximum(totals - counts, 1))[:, :, fitted]).mean(axis=1)
            radii = float(RADII[fitted][0]), float(RADII[fitted][-1])
            note = f"The slope is steady from {radii[0]:.2g} to {radii[1]:.2g} standard deviations."
            interval = interval_around(value, left_out, float(np.hypot(bend, _BIAS * value)))
            return replace(unfitted, value=value, interval=interval, fit_range=radii, note=note)
    return replace(unfitted, note="The slope settles over no range of radii.")


def _widest_first(first: int) -> list[slice]:
    """Ranges of bins. Of two that are as wide, the one of smaller radii comes first."""
    widths = range(_BINS - first, _MIN_BINS - 1, -1)
    return [slice(start, start + width) for width in widths for start in range(first, _BINS - width + 1)]


def _bend(logs: Array, fitted: slice) -> float:
    """How far the slope strays over the thirds of a range and over the embeddings."""
    edges = np.linspace(fitted.start, fitted.stop - 1, 4).round().astype(np.int64)
    thirds = np.diff(logs[:, edges].mean(axis=0)) / np.diff(_LOG_RADII[edges])
    return float(np.hypot(np.ptp(thirds) / 2, np.ptp(slope(_LOG_RADII[fitted], logs[:, fitted]))))


def _ripple(logs: Array, fitted: slice) -> float:
    x, y = _LOG_RADII[fitted], logs[:, fitted]
    return float((y - np.outer(slope(x, y), x)).std(axis=1).mean())


def pair_counts(
    vectors: Array, times: Indices, theiler: int, reach: float = _REACH, budget: int = _BUDGET
) -> tuple[Array, float]:
    """How many pairs lie within each radius up to `reach`, by block and embedding, and of how many pairs in all.

    The last embedding has all coordinates of `vectors`, and each before it one fewer.
    """
    # In order of the first coordinate, a point's near neighbours all follow it closely.
    order = np.argsort(vectors[:, 0], kind="stable")
    coordinates, times = np.ascontiguousarray(vectors[order].T), times[order]
    ends = np.searchsorted(coordinates[0], coordinates[0] + reach)
    examined = np.mean(ends - np.arange(len(ends)))
    centres = spread_evenly(np.arange(len(ends)), max(int(budget / examined), 400))
    blocks = (times[centres] - times.min()) * BLOCKS // (np.ptp(times) + 1)
    counts = np.zeros((BLOCKS, _EMBEDDINGS, _BINS + 1), np.int64)
    _count_pairs(coordinates, times, np.column_stack([centres, ends[centres], blocks]), theiler, reach, counts)
    return counts[:, :, :_BINS].cumsum(axis=2).astype(np.float64), len(centres) * (len(ends) - 1) / 2


@kernel
def _count_pairs(
    coordinates: Array, times: Indices, centres: Indices, theiler: int, reach: float, counts: Indices
) -> None:
    """For each row (point, end, block) of `centres`, bins the distances to the points between that one and `end`."""
    embeddings, shared = counts.shape[1], len(coordinates) - counts.shape[1] + 1
    squares, near, scratch = np.empty(1024), np.empty(1024, np.int64), np.empty(1)
    bits = scratch.view(np.int64)
    for row in range(len(centres)):
        i, end, block = centres[row, 0], centres[row, 1], centres[row, 2]
        for start in range(i + 1, end, 1024):
            size = min(1024, end - start)
            for k in range(size):
                squares[k] = 0.0
            for axis in range(shared):
                centre, others = coordinates[axis, i], coordinates[axis, start : start + size]
                for k in range(size):
                    squares[k] += (others[k] - centre) ** 2
            found = 0
            for k in range(size):
                near[found] = k
                found += squares[k] < reach**2
            for n in range(found):
                j, square = start + near[n], squares[near[n]]
                if abs(times[j] - times[i]) <= theiler:
                    continue
                for embedding in range(embeddings):
                    if embedding:
                        axis = shared + embedding - 1
                        square += (coordinates[axis, j] - coordinates[axis, i]) ** 2
                    scratch[0] = square
                    counts[block, embedding, min(max((bits[0] >> _SHIFT) - _TOP_BIN + _BINS, 0), _BINS)] += 1
