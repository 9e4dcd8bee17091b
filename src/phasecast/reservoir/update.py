"""The reservoir's kernels. Every state in phasecast comes from `advance`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.numerics import kernel, tanh


class Sparse(NamedTuple):
    """A square matrix: the links from each unit to the next, which vectorise, plus all others in compressed rows."""

    cycle: Array
    starts: NDArray[np.uint32]  # unsigned indices spare Numba its test for negative ones
    sources: NDArray[np.uint32]
    weights: Array


class Wiring(NamedTuple):
    """A reservoir in the form that kernels take."""

    links: Sparse
    inputs: Array  # (channels, units)
    bias: Array
    leak: float


@kernel(inline=True)
def multiply_add(links: Sparse, state: Array, offset: Array, out: Array) -> None:
    """out = offset + W state."""
    cycle, starts, sources, weights = links
    out[0] = offset[0] + cycle[0] * state[len(state) - 1]
    for unit in range(1, len(out)):
        out[unit] = offset[unit] + cycle[unit] * state[np.uint64(unit - 1)]
    if len(sources):
        for unit in range(len(out)):
            total = out[unit]
            for link in range(starts[unit], starts[unit + 1]):
                total += weights[link] * state[sources[link]]
            out[unit] = total


@kernel(inline=True)
def advance(wiring: Wiring, state: Array, value: Array, scratch: Array) -> None:
    """state ← (1 − leak) state + leak tanh(W state + W_in value + bias), in place. `scratch` has the state's size."""
    links, inputs, bias, leak = wiring
    multiply_add(links, state, bias, scratch)
    for channel in range(len(value)):
        drive = value[channel]
        for unit in range(len(state)):
            scratch[unit] += inputs[channel, unit] * drive
    for unit in range(len(state)):
        state[unit] = (1.0 - leak) * state[unit] + leak * tanh(scratch[unit])


@kernel(reorder=True)
def _read_out(readout: Array, state: Array, value: Array, out: Array) -> None:
    """out = readout · (state, value, 1)."""
    units, channels = len(state), len(value)
    for target in range(channels):
        increment = readout[target, units + channels]
        for unit in range(units):
            increment += readout[target, unit] * state[unit]
        for channel in range(channels):
            increment += readout[target, units + channel] * value[channel]
        out[target] = increment


@kernel
def run(
    wiring: Wiring, states: Array, inputs: Array, trace: Array, readout: Array, limits: Array, outputs: Array
) -> None:
    """Drive each origin's state with its inputs, then let it run in closed loop for as long as `outputs` is.

    states (origins, units) is updated in place; inputs is (origins, steps, channels). If `trace` has rows, their first
    columns receive the driven states. A closed loop stops once it leaves `limits` (2, channels).
    `outputs` starts as NaN, but for values that are known and take the forecast's place.
    """
    units, channels, driven = states.shape[1], inputs.shape[2], inputs.shape[1]
    scratch, value, increment = np.empty(units), np.empty(channels), np.empty(channels)
    for origin in range(len(states)):
        state = states[origin]
        for step in range(driven + outputs.shape[1]):
            if step < driven:
                for channel in range(channels):
                    value[channel] = inputs[origin, step, channel]
            else:
                _read_out(readout, state, value, increment)
                inside = True
                for channel in range(channels):
                    given = outputs[origin, step - driven, channel]
                    value[channel] = given if given == given else value[channel] + increment[channel]
                    inside &= given == given or limits[0, channel] <= value[channel] <= limits[1, channel]
                if not inside:
                    break
                for channel in range(channels):
                    outputs[origin, step - driven, channel] = value[channel]
                if step - driven == outputs.shape[1] - 1:
                    break  # the last output is the input of a call that goes on from here
            advance(wiring, state, value, scratch)
            if step < len(trace):
                for unit in range(units):
                    trace[step, unit] = state[unit]


@kernel
def growth_rate(links: Sparse, vector: Array, steps: int) -> float:
    """The mean factor by which W stretches `vector`, over the last three quarters of `steps` multiplications."""
    zero, image = np.zeros(len(vector)), np.empty(len(vector))
    log_growth = 0.0
    for step in range(steps):
        multiply_add(links, vector, zero, image)
        length = 0.0
        for unit in range(len(image)):
            length += image[unit] ** 2
        if length == 0.0:
            return 0.0
        for unit in range(len(image)):
            vector[unit] = image[unit] / np.sqrt(length)
        if step >= steps // 4:
            log_growth += np.log(length) / 2
    return np.exp(log_growth / (steps - steps // 4))
