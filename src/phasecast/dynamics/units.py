"""The field of a state-space network, a linear part plus one layer of units, with its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.numerics import kernel, tanh

ACTIVATIONS = ("tanh", "ramp", "cube")
TANH, RAMP, CUBE = range(len(ACTIVATIONS))


class NetworkField(NamedTuple):
    """With v = [states, inputs, 1], the rates are `linear` @ v + `outer` @ (activation(v @ `inner`) × gate).

    The first units have the gates v @ `gates`, and the others 1. The weights are numbered in the order of the fields.
    """

    linear: Array  # (states, sources)
    outer: Array  # (states, units)
    inner: Array  # (sources, units)
    gates: Array  # (sources, gated units)
    activations: Indices
    stops: Array  # (2, channels): the lows and highs at which the first states saturate


@kernel(inline=True)
def _activate(activation: int, drive: float) -> tuple[float, float]:
    """The value and the slope."""
    if activation == TANH:
        value = tanh(drive)
        return value, 1.0 - value * value
    if activation == RAMP:  # a hyperbola, which is flat on one side and straight on the other
        root = math.sqrt(drive * drive + 1.0)
        return (drive + root) / 2, (1.0 + drive / root) / 2
    return drive * drive * drive, 3.0 * drive * drive


@kernel
def activate(activations: Indices, drives: Array) -> None:
    """Turn `drives` (samples, units) into the units' values."""
    for row in range(len(drives)):
        for unit in range(len(activations)):
            drives[row, unit] = _activate(activations[unit], drives[row, unit])[0]


@kernel(inline=True)
def workspace(field: NetworkField) -> Array:
    """Row 0 holds v, whose inputs the caller sets before each step."""
    return np.ones((6, max(field.inner.shape)))


@kernel(inline=True, reorder=True)
def network_slopes(field: NetworkField, trial: Array, slopes: Array, stage: int, work: Array) -> None:
    """Row `stage` of `slopes` receives the rates of the flat bundle `trial`."""
    linear, outer, inner, gates, activations, _ = field
    states, sources = linear.shape
    units, gated, width = np.uint64(len(activations)), np.uint64(gates.shape[1]), np.uint64(len(trial) // states)
    # The rows of `work` after v: each unit's output, its derivatives by its drive and by its gate, and both for a rate.
    for j in range(states):
        work[0, j] = trial[np.uint64(j) * width]
    for unit in range(units):
        drive = 0.0
        for j in range(sources):
            drive += inner[j, unit] * work[0, j]
        work[1, unit], work[2, unit] = _activate(activations[unit], drive)
    for unit in range(gated):
        gate = 0.0
        for j in range(sources):
            gate += gates[j, unit] * work[0, j]
        work[1, unit], work[2, unit], work[3, unit] = work[1, unit] * gate, work[2, unit] * gate, work[1, unit]
    for i in range(states):
        row = np.uint64(i) * width
        if width > 1:
            for unit in range(units):
                work[4, unit] = outer[i, unit] * work[2, unit]
            for unit in range(gated):
                work[5, unit] = outer[i, unit] * work[3, unit]
            for k in range(width):
                slopes[stage, row + k] = 0.0
            for j in range(states):
                partial, other = linear[i, j], np.uint64(j) * width
                for unit in range(units):
                    partial += work[4, unit] * inner[j, unit]
                for unit in range(gated):
                    partial += work[5, unit] * gates[j, unit]
                for k in range(width):
                    slopes[stage, row + k] += partial * trial[other + k]
        if width > 1 + states:
            first = row + np.uint64(1 + states)
            for j in range(sources):
                slopes[stage, first + np.uint64(i * sources + j)] += work[0, j]
            own = first + np.uint64(linear.size) + np.uint64(i) * units
            for unit in range(units):
                slopes[stage, own + unit] += work[1, unit]
            for j in range(sources):
                source, own = work[0, j], first + np.uint64(linear.size + outer.size) + np.uint64(j) * units
                for unit in range(units):
                    slopes[stage, own + unit] += work[4, unit] * source
                own = first + np.uint64(linear.size + outer.size + inner.size) + np.uint64(j) * gated
                for unit in range(gated):
                    slopes[stage, own + unit] += work[5, unit] * source
        rate = 0.0
        for j in range(sources):
            rate += linear[i, j] * work[0, j]
        for unit in range(units):
            rate += outer[i, unit] * work[1, unit]
        slopes[stage, row] = rate


@kernel(inline=True)
def saturate(field: NetworkField, bundle: Array) -> None:
    """A state at a stop no longer depends on anything."""
    width = len(bundle) // len(field.linear)
    for i in range(field.stops.shape[1]):
        value = bundle[i * width]
        if value < field.stops[0, i] or value > field.stops[1, i]:
            for k in range(width):
                bundle[i * width + k] = 0.0
            bundle[i * width] = field.stops[0, i] if value < field.stops[0, i] else field.stops[1, i]
