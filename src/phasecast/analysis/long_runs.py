"""The exponent and the dimension of a clean flow, from long runs of its models."""

from dataclasses import replace

import numpy as np
from scipy import stats

from phasecast.analysis.correlation import RADII, fit_counts, pair_counts
from phasecast.analysis.estimate import BLOCKS, SlopeEstimate
from phasecast.analysis.models import Models
from phasecast.base.arrays import Array
from phasecast.models.windows.regression import WindowRegression
from phasecast.phase_space.embedding import delay_windows

_TWINS, _ROUNDS, _ALIGNING, _ROUND = 16, 70, 6, 16  # pairs of runs; rounds that count and that do not; steps a round
_APART = 1e-5  # far above a model's rounding errors, and far below the attractor's size
_MIN_GROWTH = 5.0  # in natural logarithms over a run; on a cycle or a torus twins stay together
_AGREEMENT = 0.07
_MODEL_BIAS = 0.03  # a share of the exponent, for the errors that models of one record have in common
_POINTS, _RUNS = 300_000, 4 * BLOCKS
_DIMENSIONS = (5, 6, 7)
# Lags in steps, and how steady the slope must be. A long window resolves finer structure, but models' errors too.
_LAGS = ((5, 0.035), (2, 0.08))
_KEPT, _REACH, _BUDGET = 0.25, 0.1, 150_000_000
_FITTED_BINS = 11  # a factor of nearly 6 in the radius


def twin_exponent(models: Models, dt: float) -> tuple[SlopeEstimate, Models] | None:
    """The rate at which twin runs part (Benettin and others 1980), and the models that agree on it; or None.

    The curve is the mean logarithm of the twins' distance, had it never been scaled back.
    """
    growths = {loop: growth for loop in models.loops if len(growth := _twin_growth(models, loop)) > _TWINS / 2}
    totals = {loop: growth[:, -1].mean() for loop, growth in growths.items()}
    # A slight error can put a model in or near a periodic window of the system, which lowers its exponent.
    usual = sorted(totals.values())[len(totals) // 2] if totals else 0.0
    agreeing = [loop for loop, total in totals.items() if abs(total - usual) < _AGREEMENT * usual]
    if len(agreeing) < 2 or usual < _MIN_GROWTH:
        return None
    models, growth = replace(models, loops=agreeing), np.concatenate([growths[loop] for loop in agreeing])
    curve, times = (
        np.log(_APART) + np.append(0, growth.mean(axis=0)),
        np.linspace(0, _ROUNDS * _ROUND * models.step * dt, _ROUNDS + 1),
    )
    value = float(growth[:, -1].mean() / times[-1])
    spreads = (
        2 * stats.sem(growth[:, -1]),
        2 * np.std(list(totals.values()), ddof=1),
        _MODEL_BIAS * growth[:, -1].mean(),
    )
    reach = float(np.linalg.norm(spreads) / times[-1])
    note = f"Twin runs part at this rate in {_described(models)}."
    interval, span = (value - reach, value + reach), (0.0, float(times[-1]))
    return SlopeEstimate(value, note, interval, span, x=times, curves=curve[None], modelled=True), models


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
    top = int(np.searchsorted(RADII, _REACH, side="right"))
    for lag, tolerance in _LAGS:
        span = lag * (_DIMENSIONS[-1] - 1)
        # Successive points of a run repeat the same close encounters, so a random few of them tell nearly as much.
        is_kept = np.random.default_rng(0).random((len(paths), steps - span)) < _KEPT
        runs, starts = np.nonzero(is_kept & ~np.isnan(paths[:, span:]))
        vectors = delay_windows(paths.reshape(-1, 1), runs * steps + starts + span, _DIMENSIONS[-1], lag)[:, :, 0]
        counts, pairs = pair_counts(vectors, runs, 0, _REACH, _BUDGET)
        estimate = fit_counts(counts[:, :, :top], pairs, _DIMENSIONS, [slice(top - _FITTED_BINS, top)], tolerance)
        if estimate.value is not None:
            note = f"{estimate.note} The points are from long runs of {_described(models)}."
            return replace(estimate, note=note, modelled=True)
    return None


def _described(models: Models) -> str:
    return (
        f"{len(models.loops)} fitted models, which forecast validation data to {models.error:.1g} standard deviations"
    )
