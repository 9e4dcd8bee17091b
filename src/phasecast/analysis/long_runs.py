"""The exponent and the dimension of a clean flow, from long runs of its models."""

from dataclasses import replace

import numpy as np
from scipy import stats

from phasecast.analysis.correlation import RADII, fit_counts, pair_counts
from phasecast.analysis.estimate import BLOCKS, SlopeEstimate
from phasecast.analysis.models import Models
from phasecast.base.arrays import Array
from phasecast.forecast.windows.regression import WindowRegression

_TWINS, _ROUNDS, _ALIGNING, _ROUND = 16, 70, 6, 16  # pairs of runs; rounds that count and that do not; steps a round
_APART = 1e-5  # far above a model's rounding errors, and far below the attractor's size
_MIN_GROWTH = 5.0  # in natural logarithms over a run; on a cycle or a torus twins stay together
_MODEL_BIAS = 0.03  # a share of the exponent, for the errors that models of one record have in common
_POINTS, _RUNS = 300_000, 4 * BLOCKS
_DIMENSIONS, _LAG = (5, 6, 7), 4
_KEPT, _REACH, _BUDGET = 0.25, 0.1, 150_000_000
_FITTED_BINS = 11  # a factor of nearly 6 in the radius


def twin_exponent(models: Models, dt: float) -> SlopeEstimate | None:
    """The rate at which twin runs part (Benettin and others 1980), or None unless the models agree that they do.

    The curve is the mean logarithm of the twins' distance, had it never been scaled back.
    """
    growths = [growth for loop in models.loops if len(growth := _twin_growth(models, loop)) > _TWINS / 2]
    totals = np.array([growth[:, -1].mean() for growth in growths])
    if len(totals) < 2:
        return None
    # A slight error can put one model into a periodic window of the system.
    agreeing = np.abs(totals / np.median(totals) - 1) < 0.15
    if agreeing.sum() < 2 or np.median(totals) < _MIN_GROWTH:
        return None
    growth = np.concatenate([each for each, agrees in zip(growths, agreeing, strict=True) if agrees])
    curve, times = (
        np.log(_APART) + np.append(0, growth.mean(axis=0)),
        np.arange(_ROUNDS + 1) * (_ROUND * models.step * dt),
    )
    value = float(growth[:, -1].mean() / times[-1])
    spreads = 2 * stats.sem(growth[:, -1]), 2 * totals[agreeing].std(ddof=1), _MODEL_BIAS * growth[:, -1].mean()
    reach = float(np.linalg.norm(spreads) / times[-1])
    note = f"Twin runs part at this rate in {_described(models, int(agreeing.sum()))}."
    interval, span = (value - reach, value + reach), (0.0, float(times[-1]))
    return SlopeEstimate(value, note, interval, span, x=times, curves=curve[None], modelled=True)


def _twin_growth(models: Models, loop: WindowRegression) -> Array:
    """For each pair of runs that does not escape, the logarithm of its growth up to the end of each round."""
    states = models.run(loop, _TWINS, loop.context)
    offsets, logs = np.random.default_rng(0).standard_normal(states.shape), []
    for _ in range(_ALIGNING + _ROUNDS):
        offsets *= _APART / np.linalg.norm(offsets, axis=(1, 2), keepdims=True).clip(1e-300)
        ends = loop.forecast(np.concatenate([states, states + offsets]), _ROUND)[:, -loop.context :]
        states, offsets = ends[: len(states)], ends[len(states) :] - ends[: len(states)]
        logs.append(np.log(np.linalg.norm(offsets, axis=(1, 2)).clip(1e-300) / _APART))
    growth = np.cumsum(logs[_ALIGNING:], axis=0).T
    return growth[np.isfinite(growth[:, -1])]


def run_dimension(models: Models) -> SlopeEstimate | None:
    """The slope of the correlation sum at radii that the record is too short to reach, or None if it is unsteady."""
    steps = _POINTS // (_RUNS * len(models.loops))
    paths = np.concatenate([models.run(loop, _RUNS, steps)[:, :, 0] for loop in models.loops])
    vectors = np.lib.stride_tricks.sliding_window_view(paths, _LAG * (_DIMENSIONS[-1] - 1) + 1, axis=1)[:, :, ::_LAG]
    whole = ~np.isnan(vectors[:, :, -1])
    # Successive points of a run repeat the same close encounters, so a random few of them tell nearly as much.
    kept = whole & (np.random.default_rng(0).random(whole.shape) < _KEPT)
    counts, pairs = pair_counts(vectors[kept], np.nonzero(kept)[0], 0, _REACH, _BUDGET)
    top = int(np.searchsorted(RADII, _REACH, side="right"))
    estimate = fit_counts(counts[:, :, :top], pairs, _DIMENSIONS, [slice(top - _FITTED_BINS, top)])
    note = f"{estimate.note} The points are from long runs of {_described(models, len(models.loops))}."
    return None if estimate.value is None else replace(estimate, note=note, modelled=True)


def _described(models: Models, count: int) -> str:
    return f"{count} fitted models, which forecast held-back data to {models.error:.1g} standard deviations"
