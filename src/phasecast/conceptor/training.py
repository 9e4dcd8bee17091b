"""Driving the reservoir with a signal, and the regression that lets the network go on without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Indices
from phasecast.conceptor.algebra import principal_axes
from phasecast.conceptor.drives import CircleDrive, WindowDrive
from phasecast.conceptor.network import LoadedNetwork
from phasecast.conceptor.pattern import WASHOUT
from phasecast.conceptor.signals import Signal
from phasecast.numerics import Ridge

ROWS = 4000  # of a regression
AXIS_ROWS = 400  # from which principal axes are found
_RIDGE = 1e-12  # for each row, against states of a drive with gain 1


def open_states(network: LoadedNetwork, drive: WindowDrive | CircleDrive, inputs: Array) -> Array:
    """The states of the reservoir without a conceptor."""
    return replace(network.reservoir, inputs=network.reservoir.inputs[drive.inputs]).drive(inputs)


def driven_axes(network: LoadedNetwork, drive: WindowDrive, scaled: Sequence[Signal]) -> tuple[Array, Array]:
    """The energies and the principal axes of the states that these signals drive."""
    rows = []
    for signal in (each.fullest(ROWS) for each in scaled):
        # The reservoir first comes to rest, since a weak drive would drown in the transient.
        states = open_states(network, drive, drive(np.pad(signal.values, ((2 * WASHOUT, 0), (0, 0)))))[2 * WASHOUT :]
        rows.append(states[sample(learnable_times(signal, drive), max(AXIS_ROWS // len(scaled), 30))])
    return principal_axes(np.concatenate(rows))


def learnable_times(signal: Signal, drive: WindowDrive) -> Indices:
    return signal.settled(min(WASHOUT + drive.span, 2 * len(signal) // 5))


def sample[Number: np.generic](rows: NDArray[Number], count: int) -> NDArray[Number]:
    """Up to `count` rows. An even stride could fall in step with the period."""
    return rows if len(rows) <= count else rows[np.random.default_rng(0).choice(len(rows), count, replace=False)]


def next_step_rows(states: Array, drive: WindowDrive, scaled: Signal, count: int = ROWS) -> Array:
    """Up to `count` states, each with the inputs and the sample that follow it."""
    times = sample(learnable_times(scaled, drive), count)
    return np.column_stack([states[times], drive(scaled.values)[times + 1], scaled.values[times + 1]])


def regress(rows: Array, size: int, gain: float = 1.0) -> Array:
    """The weights from the first `size` columns to the others, a row for each of those."""
    return Ridge(size, rows.shape[1] - size).add(rows).solve(gain**2 * _RIDGE * len(rows)).T


def output_errors(rows: Array, weights: Array, channels: int) -> Array:
    return rows[:, -channels:] - rows[:, : weights.shape[1]] @ weights[-channels:].T
