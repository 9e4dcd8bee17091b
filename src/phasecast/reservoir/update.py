"""The reservoir's kernels. Every state in phasecast comes from `_advance`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Indices
from phasecast.numerics import kernel, tanh
from phasecast.numerics.lanes import LANES, aligned, combination, gather, load, multiply, store, zeros


class Sparse(NamedTuple):
    """A square matrix whose rows lie side by side in lanes (sliced ELLPACK). Short rows end in links of weight 0."""

    starts: Indices  # for each line of units, its first row in the arrays below
    sources: NDArray[np.uint32]  # (rows, lanes)
    weights: Array


def sliced(starts: Indices, sources: Indices, weights: Array) -> Sparse:
    """From compressed sparse rows."""
    counts = np.diff(starts)
    depths = np.maximum.reduceat(counts, np.arange(0, len(counts), LANES))
    firsts, units = np.r_[0, depths.cumsum()].astype(np.int64), np.repeat(np.arange(len(counts)), counts)
    places = firsts[units // LANES] + np.arange(len(units)) - starts[units], units % LANES
    packed = Sparse(firsts, np.zeros((firsts[-1], LANES), np.uint32), aligned(np.zeros((firsts[-1], LANES))))
    packed.sources[places], packed.weights[places] = sources, weights
    return packed


class Wiring(NamedTuple):
    """A reservoir in the form that kernels take. Its arrays are `aligned`, and so are its states."""

    links: Sparse
    inputs: Array  # in `panels`
    bias: Array
    leak: float
    units: int


@kernel(borrow=True)
def _multiply_add(links: Sparse, state: Array, offset: Array, out: Array) -> None:
    """out = offset + W state."""
    starts, sources, weights = links
    for line in range(len(starts) - 1):
        received = load(offset, line)
        for row in range(starts[line], starts[line + 1]):
            received += load(weights, row) * gather(state, sources, row)
        store(out, line, received)


@kernel(borrow=True)
def _advance(wiring: Wiring, state: Array, value: Array, scratch: Array) -> None:
    """state ← (1 − leak) state + leak tanh(W state + W_in value + bias), in place. `scratch` has the bias's size."""
    links, inputs, bias, leak, _ = wiring
    _multiply_add(links, state, bias, scratch)
    drive = zeros()
    for line in range(len(inputs) + 1):  # each line's tanh is computed while the next one's weights arrive
        earlier = drive
        if line < len(inputs):
            drive = combination(inputs, line, value, load(scratch, line))
        if line:
            store(state, line - 1, (1.0 - leak) * load(state, line - 1) + leak * tanh(earlier))


@kernel(borrow=True)
def run(
    wiring: Wiring, work: Array, inputs: Array, trace: Array, readout: Array, limits: Array, outputs: Array
) -> None:
    """Drive each origin's state with its inputs, then let it run in closed loop for as long as `outputs` is.

    `work` has a row for each origin, and a spare one. A row holds what `readout` reads: the state, which is updated in
    place, and from the next line on the input and 1. `inputs` is (origins, steps, channels). If `trace` has rows, their
    first columns receive the driven states of each origin in turn. A closed loop stops once it leaves `limits`
    (2, channels). `outputs` starts as NaN, but for values that are known and take the forecast's place.
    """
    channels, driven, scratch = inputs.shape[2], inputs.shape[1], work[-1]
    for origin in range(len(inputs)):
        state, value = work[origin], work[origin, len(wiring.bias) :]
        value[channels] = 1.0
        for step in range(driven + outputs.shape[1]):
            if step < driven:
                for channel in range(channels):
                    value[channel] = inputs[origin, step, channel]
            else:
                multiply(readout, state, scratch)
                inside = True
                for channel in range(channels):
                    given = outputs[origin, step - driven, channel]
                    value[channel] = given if given == given else value[channel] + scratch[channel]
                    inside &= given == given or limits[0, channel] <= value[channel] <= limits[1, channel]
                if not inside:
                    break
                for channel in range(channels):
                    outputs[origin, step - driven, channel] = value[channel]
                if step - driven == outputs.shape[1] - 1:
                    break  # the last output is the input of a call that goes on from here
            _advance(wiring, state, value, scratch)
            if len(trace):
                for unit in range(np.uint64(wiring.units)):
                    trace[origin * driven + step, unit] = state[unit]


@kernel(borrow=True)
def growth_rate(links: Sparse, vector: Array, zero: Array, image: Array, steps: int) -> float:
    """The mean factor by which W stretches `vector`, over the last three quarters of `steps` multiplications."""
    log_growth = 0.0
    for step in range(steps):
        _multiply_add(links, vector, zero, image)
        length = 0.0
        for unit in range(len(image)):
            length += image[unit] * image[unit]
        if length == 0.0:
            return 0.0
        for line in range(len(vector) // LANES):
            store(vector, line, load(image, line) / np.sqrt(length))
        if step >= steps // 4:
            log_growth += np.log(length) / 2
    return np.exp(log_growth / (steps - steps // 4))
