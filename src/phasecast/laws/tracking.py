"""Follow a known law through another record, and run it on from there with all that is uncertain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices, bridged
from phasecast.base.errors import InputError
from phasecast.dynamics.fit import Fit
from phasecast.dynamics.fitting import Learns, improve
from phasecast.dynamics.linearisation import Linearisation
from phasecast.dynamics.mending import mended, without_glitches
from phasecast.dynamics.record import Record
from phasecast.laws.outline import Outline
from phasecast.numerics.draws import correlated_normals, paired_normals
from phasecast.phase_space.neighbours import nearest_neighbours

_FEWEST_FOR_NOISE = 15  # a shorter record is taken to have the noise of the law's own
# In periods: the windows by which a first guess at the hidden variables is looked up.
_AROUND, _BEFORE = np.linspace(-0.5, 0.5, 11), np.linspace(-1, 0, 11)
_CHUNK, _OVERLAP = 40_000, 1000
_GAP_RUNS = 32
_LOST = 15.0  # standard deviations beyond where most runs are


def track(known: Fit, record: Record, period: float) -> tuple[Fit, Indices]:
    """The most likely path under the law of `known`, and the nodes that it covers: all but those in long gaps."""
    law, record = known.law, replace(record, spread=known.record.spread)
    if law.is_map and not np.allclose(record.steps[~record.lasts], known.record.usual_step, rtol=1e-3, atol=0):
        raise InputError(f"A map holds only at its own step, {known.record.usual_step:g}, and this series has another.")
    nodes = trackable(known, record, period)
    record, noise = record.taken(nodes), known.noise
    path, is_short = bridged(record.values), record.observed.sum(axis=0).min() < _FEWEST_FOR_NOISE
    if not (is_short or law.is_map):
        outline = Outline.of(record)
        record, path, noise = outline.record, outline.path, outline.noise
    lowest, highest = np.nanmin(record.values, axis=0), np.nanmax(record.values, axis=0)
    path = np.hstack([path := path.clip(lowest, highest), _hidden_guess(known, record, path, period * _AROUND)])
    start = replace(known, record=record, path=path, noise=noise, known_spread=known.spread)
    learns: Learns = "path" if is_short else "variances"
    return mended(improve(start if is_short else start.loosened(0.1), learns=learns), known.path, period, learns), nodes


def trackable(known: Fit, record: Record, period: float) -> Indices:
    return np.flatnonzero(record.gap_lengths() <= (1 if known.law.is_map else period / 5))


def causal_guess(known: Fit, record: Record, period: float) -> Array:
    """A rough path, in which no state owes anything to a later value."""
    values = pd.DataFrame(record.values).ffill().to_numpy()
    values = np.where(np.isnan(values), known.path[0, : record.channels], values)
    return np.hstack([values, _hidden_guess(known, record, values, period * _BEFORE)])


def weights_at(fit: Fit, values: Array) -> Array:
    """The noise's weights, which are linear in the square of the signal."""
    squares = fit.path[:, : fit.record.channels] ** 2
    slopes = np.ptp(fit.record.weights, axis=0) / (np.ptp(squares, axis=0) + 1e-300)
    least = fit.record.weights.min(axis=0)
    return np.maximum(least + slopes * (values**2 - squares.min(axis=0)), least / 4)


def _hidden_guess(known: Fit, record: Record, path: Array, offsets: Array) -> Array:
    channels = record.channels
    if known.law.states == channels:
        return path[:, :0]
    if known.law.is_map:
        return np.hstack(
            [path[np.maximum(np.arange(len(path)) - lag, 0)] for lag in range(1, known.law.states // channels)]
        )

    def windows(of: Record, values: Array) -> Array:
        times = of.clock[:, None] + offsets * known.record.usual_step
        return np.hstack(
            [np.interp(times, of.clock, each / size) for each, size in zip(values.T, of.spread, strict=False)]
        )

    rows = nearest_neighbours(windows(known.record, known.path), windows(record, path))[0][:, 0]
    return known.path[rows, channels:]


def futures(
    fit: Fit, covariance: Array, ends: Sequence[int], drives: Sequence[Array], runs: int, rng: np.random.Generator
) -> Iterator[Array]:
    """For each node of `ends`, the last of its stretch, `runs` paths through its `drives`.

    They differ by the uncertain state and parameters, and by the disturbances. A run that escapes is NaN.
    """
    law, record = fit.law, fit.record
    smoother, simulator = Linearisation(fit, is_frozen=True).smoother(fit), fit.simulator
    # With hidden variables, another set of parameters would have other states too. Those alone are drawn.
    covariance = covariance * (law.is_map or law.states == record.channels)
    for end, drive in zip(ends, drives, strict=True):
        first = end - min(record.ages[end], 2 * simulator.memory(record.usual_step))
        histories = np.tile(fit.path[first : end + 1], (runs, 1, 1))
        histories[:, -1] += correlated_normals(smoother.filtered_covariance(end), runs, rng)
        sizes = np.sqrt(np.multiply.outer(drive[:, 0, 0] / record.usual_step, fit.applied_disturbance))
        kicks = paired_normals(runs, sizes.shape, rng) * sizes
        ages, parameters = (
            record.times[end] - record.times[first : end + 1],
            law.parameters + correlated_normals(covariance, runs, rng),
        )
        paths = simulator.run(histories, drive[None], ages, parameters, kicks)
        distances = np.nan_to_num(np.abs(paths - fit.path[end]) / fit.spread, nan=np.inf).max(axis=2)
        is_lost = ~(distances < _LOST + 3 * np.median(distances, axis=0)) | (distances > 1e12)
        yield np.where(np.logical_or.accumulate(is_lost, axis=1)[:, :, None], np.nan, paths)


def mean_of_runs(paths: Array, fallback: Array) -> Array:
    """Where every run has escaped, the `fallback`."""
    counts = np.isfinite(paths).sum(axis=0)
    return np.where(counts > 0, np.nansum(paths, axis=0) / np.maximum(counts, 1), fallback)


@np.errstate(all="ignore")
def smoothed_path(known: Fit, covariance: Array, record: Record, period: float) -> Array:
    """The state at every node. A long gap gets the mean forecast from before it; one at the start is level."""
    path = np.full((len(record), known.law.states), np.nan)
    for first in range(0, len(record), _CHUNK):
        window = np.arange(max(first - _OVERLAP, 0), min(first + _CHUNK + _OVERLAP, len(record)))
        part = record.taken(window)
        if not part.observed.any(axis=0).all():
            continue
        fit, nodes = track(known, part, period)
        fit = without_glitches(fit)
        states = np.full((len(part), known.law.states), np.nan)
        states[nodes] = fit.path
        stops = np.append(nodes[1:], len(part))
        ends = np.flatnonzero((stops > nodes + 1) & ~part.lasts[nodes])
        drives = [part.drives[nodes[end] : stops[end] - 1] for end in ends]
        runs = futures(fit, covariance, ends.tolist(), drives, _GAP_RUNS, np.random.default_rng(0))
        for end, paths in zip(ends, runs, strict=False):
            states[nodes[end] + 1 : stops[end]] = mean_of_runs(paths, known.path.mean(axis=0))
        path[first : first + _CHUNK] = states[first - window[0] :][:_CHUNK]
    return bridged(path)
