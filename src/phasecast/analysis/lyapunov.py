"""The largest Lyapunov exponent, from the parting of nearest neighbours (Rosenstein, Collins and De Luca 1993)."""

from dataclasses import replace

import numpy as np

from phasecast.analysis.estimate import SlopeEstimate, block_sums, interval_around, slope
from phasecast.analysis.folding import doubt_of_chaos
from phasecast.analysis.reconstruction import MIN_VECTORS, Reconstruction
from phasecast.base.arrays import Array, Indices, spread_evenly
from phasecast.numerics import kernel
from phasecast.phase_space.embedding import delay_vectors
from phasecast.phase_space.neighbours import nearest_recurrence, quantisation_step, twins

_PAIRS = 4000
_POINTS = 80
MIN_RISE = 1.0  # in natural logarithms
_CLEAN_RISE = 1.2
# In a steady signal over half of all neighbours lie a quarter of the record apart, and in a sweep or a decay none.
_FAR, _MIN_FAR = 0.25, 0.1
_BODY = 0.08, 0.6  # shares of the rise: at the curve's foot noise dominates, and at its top the attractor's size
_TOO_SHORT = SlopeEstimate(None, "Too few distinct states can be followed for long enough, without a gap.")


def fit_exponent(space: Reconstruction, dt: float) -> SlopeEstimate:
    """The exponent per unit of `dt`. The curve is the mean logarithm of the neighbours' distance, against time."""
    dimension = space.dimension + 2 if space.smooth else min(space.dimension + 1, max(space.dimension - 1, 3))
    window = (dimension - 1) * space.delay
    pairs = _neighbour_pairs(space, dimension) if space.has_vectors(dimension) else np.empty((0, 2), np.int64)
    steps = _steps_to_saturation(space, dimension, pairs) if len(pairs) >= MIN_VECTORS else None
    if steps is None:
        return _TOO_SHORT
    recurrent = bool(np.mean(np.abs(np.diff(pairs)) > _FAR * np.ptp(pairs)) > _MIN_FAR)
    pairs = pairs[pairs.max(axis=1) + steps[-1] + window + 1 < len(space.signal)]
    logs = _follow(space, dimension, pairs, steps)
    seen = np.count_nonzero(~np.isnan(logs), axis=0) >= MIN_VECTORS / 2
    steps, logs = steps[seen], logs[:, seen]
    # Until the window has passed, the vectors still hold the samples for which they were chosen.
    settled = int(np.searchsorted(steps, window))
    if len(steps) < settled + 3:
        return _TOO_SHORT
    estimate = _fit_curve(steps * (dt * space.stride), logs, settled, space.smooth)
    if estimate.value is not None:
        end = max(_reaching(estimate.curves[0], settled, _BODY[1]), 1) + 1
        backward = _follow(space, dimension, pairs, -steps[:end])
        doubt = doubt_of_chaos(logs[:, :end], backward, settled, len(space.signal) / steps[end - 1])
        estimate = replace(estimate, doubt=doubt)
    return replace(estimate, dimensions=(dimension,), recurrent=recurrent)


def _reaching(curve: Array, settled: int, share: float) -> int:
    """The first point at which the curve has made this share of its rise."""
    growth = curve[settled:] - curve[settled]
    return settled + int(np.argmax(growth >= share * growth.max()))


def _fit_curve(times: Array, logs: Array, settled: int, smooth: bool) -> SlopeEstimate:
    sums, counts = block_sums(np.nan_to_num(logs)), block_sums(~np.isnan(logs))
    curve = sums.sum(axis=0) / counts.sum(axis=0)
    rise = float(curve[settled:].max() - curve[settled])
    unfitted = SlopeEstimate(None, "", x=times, curves=curve[None], rise=rise, closest=float(curve[0]))
    if rise < MIN_RISE:
        apart = curve[settled] > -1.5
        return replace(unfitted, note="Neighbours part at once, as in noise." if apart else "Neighbours hardly part.")

    def between(low: float, high: float) -> slice:
        """At least three points that cover these shares of the rise."""
        first, last = _reaching(curve, settled, low), _reaching(curve, settled, high)
        return slice(max(min(first - 1, last - 2), 0), last + 1)

    def rate(part: slice) -> float:
        return float(slope(times[part], curve[part]))

    body = between(*_BODY)
    middle = (body.start + body.stop - 1) // 2
    rates = [rate(slice(body.start, middle + 1)), rate(slice(middle, body.stop))]
    unsteady = replace(unfitted, note="Neighbours part, but not at a steady exponential rate.")
    if rates[1] < 0.5 * rates[0]:
        return unsteady
    start = _clean_start(times, curve, rate(body)) if smooth else None
    # Noise and saturation each only flatten the curve, so its steepest stretch is the least affected.
    fitted = start or max((between(low, low + 0.35) for low in np.linspace(0.05, 0.4, 8)), key=rate)
    value = rate(fitted)
    with np.errstate(invalid="ignore"):
        left_out = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)
    low, high = interval_around(value, slope(times[fitted], left_out[:, fitted]), max(abs(r - value) for r in rates))
    if low <= 0:
        return unsteady
    if not start:  # the distance at the foot may be all noise, whose square adds to the true distance's
        high /= max(1 - np.exp(2 * (curve[settled] - curve[fitted].mean())), 0.5)
    note = f"Neighbours part exponentially, by a factor of {np.exp(np.ptp(curve[fitted])):.1f} over the fitted range."
    span = float(times[fitted][0]), float(times[fitted][-1])
    return replace(unfitted, value=value, interval=(low, float(high)), fit_range=span, note=note)


def _clean_start(times: Array, curve: Array, rate: float) -> slice | None:
    """The curve's start, if it is straight and near the later `rate`: the smallest distances are the least biased."""
    start = slice(0, max(int(np.argmax(curve >= curve[0] + _CLEAN_RISE)), 3) + 1)
    early = slope(times[start], curve[start])
    straight = np.ptp(curve[start] - early * times[start]) < 0.15
    return start if straight and 0.75 < early / rate < 1.3 else None


def _neighbour_pairs(space: Reconstruction, dimension: int) -> Indices:
    """Pairs of start times, in rising order of the first."""
    vectors, times = delay_vectors(space.signal, dimension, space.delay)
    # A flat run, as of padding or a stuck sensor, is one state that would outvote all others.
    queries = spread_evenly(np.flatnonzero((vectors[:, 1:] != vectors[:, :1]).any(axis=1)), _PAIRS)
    # Only a signal with few levels, or an exactly periodic one, repeats vectors often enough to slow the search.
    keys = np.round(vectors[spread_evenly(np.arange(len(vectors)), _PAIRS)] @ np.sqrt(np.arange(2, dimension + 2)), 8)
    repeats = len(np.unique(keys)) < 0.9 * len(keys)
    distinct = np.unique(twins(vectors)) if repeats else np.arange(len(vectors))
    rows = nearest_recurrence(vectors, times, distinct, queries, space.theiler)[0]
    pairs = np.column_stack([times[queries], times[rows]])[rows >= 0]
    return pairs[pairs.min(axis=1) > 0]


def _steps_to_saturation(space: Reconstruction, dimension: int, pairs: Indices) -> Indices | None:
    """Even steps that run a little past the time at which the neighbours have finished parting."""
    window = (dimension - 1) * space.delay
    limit = len(space.signal) // 6
    if limit < window + 3:
        return None
    trial = window + np.unique(np.geomspace(1, limit - window, 48).astype(np.int64)) - 1
    logs = _follow(space, dimension, pairs[::2].copy(), trial)
    sums, counts = np.nansum(logs, axis=0), np.count_nonzero(~np.isnan(logs), axis=0)
    trial, curve = trial[counts > 10], sums[counts > 10] / counts[counts > 10]
    if not len(trial):
        return None
    # Phases drift apart for long after the exponential growth has ended, so look for the bend, not for the top.
    doubled = np.interp(2 * trial, trial, curve)
    bent = (curve - curve[0] > MIN_RISE) & (doubled - curve < 0.4 * (curve - curve[0]))
    end = trial[bent.argmax()] if bent.any() else trial[np.argmax(curve >= curve.max() - 0.1 * np.ptp(curve))]
    end = min(max(round(1.5 * end), 3 * window, window + 10), limit)
    return np.unique(np.linspace(0, end, _POINTS).round().astype(np.int64))


def _follow(space: Reconstruction, dimension: int, pairs: Indices, steps: Indices) -> Array:
    """The logarithm of each pair's RMS distance after each step, or NaN where it meets a gap or an end."""
    squares = np.full((len(pairs), len(steps)), np.nan)
    _square_distances(space.signal, pairs, steps, dimension, space.delay, space.smooth, squares)
    return 0.5 * np.log(np.maximum(squares, (quantisation_step(space.signal[:20_000]) / 4) ** 2))


@kernel
def _square_distances(
    signal: Array, pairs: Indices, steps: Indices, dimension: int, delay: int, across: bool, squares: Array
) -> None:
    """With `across`, only the distance across the flow counts: the part along it neither grows nor shrinks."""
    for pair in range(len(pairs)):
        for column in range(len(steps)):
            i, j = pairs[pair, 0] + steps[column], pairs[pair, 1] + steps[column]
            if min(i, j) < 1 or max(i, j) + (dimension - 1) * delay + 1 >= len(signal):
                continue
            square = along = speed = 0.0
            for lag in range(0, dimension * delay, delay):
                gap = signal[i + lag] - signal[j + lag]
                square += gap * gap
                if across:
                    flow = signal[i + lag + 1] - signal[i + lag - 1] + signal[j + lag + 1] - signal[j + lag - 1]
                    along += gap * flow
                    speed += flow * flow
            squares[pair, column] = (square - along * along / (speed + 1e-300)) / dimension
