"""Telling in which of a recording's regimes a stretch ends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array, Indices, Mask, spread_evenly
from phasecast.base.model_file import require_shapes, storable
from phasecast.conceptor.evidence import Gate, Moments, make_gates
from phasecast.conceptor.wiring import normal_reservoir
from phasecast.numerics import Ridge, kernel
from phasecast.reservoir import Reservoir, recurrent_weights

WASHOUT = 10
_PROBE_UNITS, _WATCHED_UNITS = 40, 12
_APERTURE = 30.0
_STATE_WEIGHT = 0.25  # successive states are far from independent
_MOST_A_STEP, _SWITCH_COST = 4.0, 50.0  # of evidence: a switch needs at least a dozen steps to show
_RIDGE_A_ROW = 1e-9
_ROUNDS = 3
_MAX_ROWS = 5000
_FEWEST_STEPS = 100


@storable("regimes", "probe moments readouts errors")
@dataclass(frozen=True, eq=False)
class Regimes:
    """Each regime's conceptor on a small reservoir, and a one-step predictor with its typical error.

    The conceptors tell regimes apart by where the states go. The predictors also separate two that share a region.
    """

    probe: Reservoir
    moments: tuple[Moments, ...]
    readouts: Array  # (regimes, units + channels + 1, channels)
    errors: Array

    def __post_init__(self) -> None:
        count, channels = len(self.moments), self.probe.channels
        shape = count, self.probe.units + channels + 1, channels
        require_shapes("the regimes", readouts=(self.readouts, shape), errors=(self.errors, (count,)))

    @cached_property
    def _gates(self) -> list[Gate]:
        return make_gates(self.moments, np.ones(len(self.moments[0].mean)), _APERTURE, sharing=0.02)

    def current(self, history: Array) -> int:
        """The regime at the end of a history (samples, channels)."""
        rows = _rows(self.probe, history)[min(WASHOUT, len(history) // 2) :]
        return int(self.label(rows, np.ones(len(rows), bool))[-1]) if len(rows) and len(self.moments) > 1 else 0

    def label(self, rows: Array, usable: Mask) -> Indices:
        """The likeliest regime of each step, given that switches are rare."""
        features, increments = np.split(rows, [self.readouts.shape[1]], axis=1)
        channels, evidence = self.probe.channels, np.empty((len(rows), len(self.moments)))
        for regime, (gate, readout, error) in enumerate(zip(self._gates, self.readouts, self.errors, strict=True)):
            surprise = (((increments - features @ readout) / error) ** 2).sum(axis=1)
            fit = -channels * np.log(error) - (3 + channels) / 2 * np.log1p(surprise / 3)  # Student's t: outliers occur
            evidence[:, regime] = fit + _STATE_WEIGHT * gate.evidence(features[:, : len(gate.mean)])
        evidence = np.maximum(evidence - evidence.max(axis=1, keepdims=True), -_MOST_A_STEP) * usable[:, None]
        return likeliest_path(evidence, _SWITCH_COST)


def learn_regimes(values: Array, usable: Mask, labels: Indices, seed: int) -> tuple[Regimes, Indices]:
    """How to recognise the regimes that `labels` gives each sample, and the labels as these then place their borders.

    `usable[t]` says whether the step from sample t to the next may be learned. A regime that is too brief is dropped.
    """
    links, channels = recurrent_weights("random", _PROBE_UNITS, random_state=seed), values.shape[1]
    probe = normal_reservoir(links, channels, 0.7, 0.5 / np.sqrt(channels), 0.5, seed)
    rows, usable, labels = _rows(probe, values), usable[:-1], labels[1:]
    for _ in range(_ROUNDS if labels.any() else 1):
        regimes = _fitted(probe, rows, np.where(usable, labels, -1))
        labels = regimes.label(rows, usable)
    return regimes, np.r_[labels[0], labels]


def _fitted(probe: Reservoir, steps: Array, labels: Indices) -> Regimes:
    sizes, moments, readouts, errors = np.bincount(labels[labels >= 0]), [], [], []
    for regime in np.flatnonzero(sizes >= min(_FEWEST_STEPS, int(sizes.max()))):
        rows = steps[spread_evenly(np.flatnonzero(labels == regime), _MAX_ROWS)]
        readout, misses = _regress(rows, probe.channels)
        # The steps just after a switch fit no regime, and would blunt the predictor.
        readout, misses = _regress(rows[misses <= np.quantile(misses, 0.9)], probe.channels)
        moments.append(Moments.of(rows[:, :_WATCHED_UNITS]))
        readouts.append(readout)
        errors.append(np.sqrt(misses.mean()) + 1e-6)
    return Regimes(probe, tuple(moments), np.array(readouts), np.array(errors))


def _regress(rows: Array, channels: int) -> tuple[Array, Array]:
    readout = Ridge(rows.shape[1] - channels, channels, "cholesky").add(rows).solve(_RIDGE_A_ROW * len(rows))
    return readout, ((rows[:, -channels:] - rows[:, :-channels] @ readout) ** 2).mean(axis=1)


def _rows(probe: Reservoir, values: Array) -> Array:
    """For each step: the state, the sample, 1, and the increment to the next sample."""
    return np.column_stack([probe.drive(values[:-1]), values[:-1], np.ones(len(values) - 1), np.diff(values, axis=0)])


def likeliest_path(evidence: Array, switch_cost: float) -> Indices:
    """The column for each row that gives the greatest sum, less `switch_cost` for each change (Viterbi)."""
    totals, path = np.array(evidence, np.float64, order="C"), np.empty(len(evidence), np.int64)
    _viterbi(totals, float(switch_cost), path)
    return path


@kernel
def _viterbi(totals: Array, switch_cost: float, path: Indices) -> None:
    steps, count = totals.shape
    for step in range(steps):
        path[step] = 0  # first the best column so far, and in the second pass the path
        for column in range(count):
            if step:
                totals[step, column] += max(totals[step - 1, column], totals[step - 1, path[step - 1]] - switch_cost)
            if totals[step, column] > totals[step, path[step]]:
                path[step] = column
    for step in range(steps - 2, -1, -1):
        if totals[step, path[step + 1]] >= totals[step, path[step]] - switch_cost:
            path[step] = path[step + 1]
