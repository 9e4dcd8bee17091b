"""Finding the regimes of a recording without labels, and telling which one a stretch ends in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster import hierarchy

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
_ROUNDS = 4
_MAX_WINDOWS, _MAX_ROWS = 400, 5000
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


class RegimeSearch:
    """Clusters windows by their conceptors, then refits the regimes and relabels the steps in turn."""

    def __init__(self, values: Array, usable: Mask, seed: int) -> None:
        """`usable[t]` says whether the step from sample t to the next may be learned."""
        links, channels = recurrent_weights("random", _PROBE_UNITS, random_state=seed), values.shape[1]
        self.probe = normal_reservoir(links, channels, 0.7, 0.5 / np.sqrt(channels), 0.5, seed)
        self.rows, self.usable = _rows(self.probe, values), usable[:-1]
        times = np.flatnonzero(self.usable)
        length = int(np.clip(len(times) // 60, 40, 150))
        starts = spread_evenly(np.arange(0, len(times) - length + 1, length), _MAX_WINDOWS)
        self.windows = times[starts[:, None] + np.arange(length)]

    @cached_property
    def _tree(self) -> Array:
        states = self.rows[self.windows, :_WATCHED_UNITS]
        energies, axes = np.linalg.eigh(states.mT @ states / states.shape[1])
        logarithms = axes * np.log1p(_APERTURE**2 * np.maximum(energies, 0))[:, None] @ axes.mT  # −log ¬C
        return hierarchy.linkage(logarithms.reshape(len(states), -1), "ward")

    def find(self, count: int) -> tuple[Regimes, Indices]:
        """Up to `count` regimes, and the regime of each step. One that holds too few steps is dropped."""
        labels = np.zeros(len(self.rows), np.int64)
        if count == 1 or len(self.windows) < 2:
            return self._fitted(labels), labels
        labels[:] = -1
        labels[self.windows] = hierarchy.fcluster(self._tree, count, "maxclust")[:, None] - 1
        for _ in range(_ROUNDS):
            regimes = self._fitted(labels)
            labels = regimes.label(self.rows, self.usable)
        return regimes, labels

    def _fitted(self, labels: Indices) -> Regimes:
        channels, sizes = self.probe.channels, np.bincount(labels[self.usable & (labels >= 0)])
        moments, readouts, errors = [], [], []
        for regime in np.flatnonzero(sizes >= min(_FEWEST_STEPS, int(sizes.max()))):
            rows = self.rows[spread_evenly(np.flatnonzero(self.usable & (labels == regime)), _MAX_ROWS)]
            readout, misses = _regress(rows, channels)
            # The steps just after a switch fit no regime, and would blunt the predictor.
            readout, misses = _regress(rows[misses <= np.quantile(misses, 0.9)], channels)
            moments.append(Moments.of(rows[:, :_WATCHED_UNITS]))
            readouts.append(readout)
            errors.append(np.sqrt(misses.mean()) + 1e-6)
        return Regimes(self.probe, tuple(moments), np.array(readouts), np.array(errors))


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
