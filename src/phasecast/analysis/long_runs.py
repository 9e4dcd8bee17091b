"""The exponent and the dimension of a flow, from long runs of its kernel models or of its equations."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from phasecast.analysis.correlation import RADII, fit_counts, pair_counts
from phasecast.analysis.estimate import BLOCKS, SlopeEstimate
from phasecast.analysis.models import STEP, Models
from phasecast.analysis.reconstruction import Reconstruction
from phasecast.base.arrays import Array, spread_evenly
from phasecast.dynamics.integrator import ESCAPED
from phasecast.dynamics.lyapunov import twin_growths
from phasecast.dynamics.record import drives_of
from phasecast.dynamics.simulation import Simulator
from phasecast.laws.exact import exact_law
from phasecast.models.windows.regression import WindowRegression
from phasecast.phase_space.embedding import delay_windows

_TWINS, _ROUNDS, _ALIGNING, _ROUND = 16, 70, 6, 16  # pairs of runs; rounds that count and that do not; steps a round
_APART = 1e-5  # far above a model's rounding errors, and far below the attractor's size
_MIN_GROWTH = 5.0  # in natural logarithms over a run; on a cycle or a torus twins stay together
_AGREEMENT = 0.07
_MODEL_BIAS = 0.03  # a share of the exponent, for the errors that models of one record have in common
_LAW_PERIODS = 100
_POINTS, _RUNS = 300_000, 4 * BLOCKS
_DIMENSIONS = (5, 6, 7)
# Lags in steps, and how steady the slope must be. A long window resolves finer structure, but models' errors too.
_LAGS = ((5, 0.035), (2, 0.08))
_KEPT, _REACH, _BUDGET = 0.25, 0.1, 150_000_000
_FITTED_BINS = 11  # a factor of nearly 6 in the radius


class LongRuns(NamedTuple):
    """What has given the exponent. `paths` makes its runs (runs, steps) of the first channel."""

    description: str
    channels: int
    paths: Callable[[], Array]


def twin_exponent(models: Models, dt: float) -> tuple[SlopeEstimate, LongRuns] | None:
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
    times = np.linspace(0, _ROUNDS * _ROUND * models.step * dt, _ROUNDS + 1)[1:]
    runs = LongRuns(_described(models), models.starts.shape[2], partial(_model_paths, models))
    return _estimate(times, growth, 2 * np.std(list(totals.values()), ddof=1), runs), runs


def law_exponent(space: Reconstruction, dt: float) -> tuple[SlopeEstimate, LongRuns] | None:
    """Likewise from equations that leave only noise, if such are quickly found and are chaotic."""
    if not space.smooth or space.measured is None or not (found := exact_law(space.measured)):
        return None
    fit, period = found

    def free(steps: int, step: float) -> Array:
        return drives_of(np.zeros(steps), np.full(steps, step), np.zeros((steps, 0, 4)))

    def starts(count: int) -> Array:
        return fit.path[spread_evenly(np.arange(len(fit.path)), count), None]

    def paths() -> Array:
        step = max(round(STEP * space.delay), 1)
        drives = free(_POINTS // _RUNS, step)[None]
        values = Simulator(fit.law, fit.substeps * step).run(starts(_RUNS), drives)[:, :, 0]
        return np.where(np.abs(values) < ESCAPED, values, np.nan)

    times, growths = twin_growths(fit, starts(_TWINS), free(round(_LAW_PERIODS * period), 1.0), period)
    if len(growths) <= _TWINS / 2 or growths[:, -1, 0].mean() < _MIN_GROWTH:
        return None
    description = f"fitted equations in {fit.law.states} variables, which leave only noise"
    runs = LongRuns(description, fit.record.channels, paths)
    return _estimate(times * dt, growths[:, :, 0], 0.0, runs), runs


def _estimate(times: Array, growth: Array, disagreement: float, runs: LongRuns) -> SlopeEstimate:
    """`growth` (runs, times) is in natural logarithms, and so is the `disagreement` between models at its end."""
    total, curve = growth[:, -1], np.log(_APART) + np.append(0, growth.mean(axis=0))
    value = float(total.mean() / times[-1])
    standard_error = total.std(ddof=1) / np.sqrt(len(total))
    reach = float(np.linalg.norm([2 * standard_error, disagreement, _MODEL_BIAS * total.mean()]) / times[-1])
    note, span = f"Twin runs part at this rate in {runs.description}.", (0.0, float(times[-1]))
    interval = value - reach, value + reach
    return SlopeEstimate(value, note, interval, span, x=np.append(0, times), curves=curve[None], modelled=True)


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


def _model_paths(models: Models) -> Array:
    steps = _POINTS // (_RUNS * len(models.loops))
    return np.concatenate([models.run(loop, _RUNS, steps)[:, :, 0] for loop in models.loops])


def run_dimension(source: LongRuns) -> SlopeEstimate | None:
    """The slope of the correlation sum at radii that the record is too short to reach, or None if it is unsteady."""
    paths = source.paths()
    steps = paths.shape[1]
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
            note = f"{estimate.note} The points are from long runs of {source.description}."
            return replace(estimate, note=note, modelled=True)
    return None


def _described(models: Models) -> str:
    return (
        f"{len(models.loops)} fitted models, which forecast validation data to {models.error:.1g} standard deviations"
    )
