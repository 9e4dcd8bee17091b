"""A reservoir with a conceptor in its loop, in the coordinates of the conceptor's range: O(units × rank) a step.

The network is r = tanh(W z + W_in p + b), z ← C ((1 − leak) z + leak r), and it predicts its next input as p = D z.
With C = Qᵀ M P, where P is called `reads`, the state stays in the span of Q's rows: z = Qᵀ u. Only u is kept.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.numerics import kernel, tanh
from phasecast.reservoir import Reservoir

_PRODUCTS_A_CALL = 100_000_000  # about 30 ms: Ctrl-C waits for a kernel
_NOTHING = np.empty((0, 0))


class _Weights(NamedTuple):
    recurrent: Array  # (rank, units): W Qᵀ, transposed
    inputs: Array  # (channels, units)
    bias: Array
    reads: Array  # (rank, units): leak × P
    carry: Array  # (rank, rank): (1 − leak) Q Pᵀ, or no rows
    feedback: Array  # (channels, rank)
    limits: Array
    readout: Array  # (channels, units), or no rows


@dataclass(frozen=True)
class Adaptation:
    """Lets the conceptor learn as it runs: M += rate ((u − M u) uᵀ − M / aperture²), with noise added after tanh."""

    rate: float
    aperture: float
    noise: float
    rng: np.random.Generator


class Loop:
    """A running network. `axes` is Q, `feedback` is D Qᵀ and `gate` is M; `state` is u, which running changes.

    `reads` is Q and M is the identity unless given. Predictions are kept within `limits`, a row of lows and one of
    highs. The output is the predicted input or, given a `readout`, that times r.
    """

    def __init__(
        self,
        reservoir: Reservoir,
        axes: Array,
        feedback: Array,
        *,
        reads: Array | None = None,
        gate: Array | None = None,
        limits: Array | None = None,
        readout: Array | None = None,
    ) -> None:
        rank, units, channels, leak = len(axes), reservoir.units, reservoir.channels, reservoir.leak
        wanted = (rank, units), (channels, rank), (rank, units), (rank, rank), (2, channels), (channels, units)
        given = axes, feedback, reads, gate, limits, readout
        if any(array is not None and array.shape != shape for array, shape in zip(given, wanted, strict=True)):
            raise InputError("The conceptor and the weights do not fit the reservoir.")
        reads = axes if reads is None else reads
        parts = (
            (reservoir.links.matrix @ axes.T).T,
            reservoir.inputs,
            reservoir.bias,
            leak * reads,
            (1 - leak) * axes @ reads.T if leak < 1 else _NOTHING,
            feedback,
            np.tile([[-np.inf], [np.inf]], channels) if limits is None else limits,
            _NOTHING if readout is None else readout,
        )
        self._weights, self._leak, self._axes = _Weights(*map(_aligned, parts)), leak, axes
        self.gate, self.state = _aligned(_NOTHING if gate is None else gate), np.zeros(rank)

    def start(self, state: Array) -> Loop:
        self.state[:] = state
        return self

    def ungated(self, states: Array) -> Array:
        """For each row u, what the conceptor receives one free step later: (1 − leak) z + leak r."""
        weights = self._weights
        activity = np.tanh(states @ (weights.recurrent + weights.feedback.T @ weights.inputs) + weights.bias)
        return activity if self._leak == 1 else self._leak * activity + (1 - self._leak) * states @ self._axes

    def follow(self, inputs: Array) -> Array:
        """Let `inputs` (steps, channels) take the place of the predictions. Returns u after each."""
        trace = np.empty((len(inputs), len(self.state)))
        self._run(len(inputs), inputs, closed=False, trace=trace)
        return trace

    def run(self, steps: int, kicks: Array = _NOTHING, adaptation: Adaptation | None = None) -> Array:
        """The output (steps, channels) of the closed loop. A row of `kicks` is added to each prediction."""
        return self._run(steps, kicks, closed=True, adaptation=adaptation)

    def trace(self, steps: int) -> tuple[Array, Array]:
        """The output of the closed loop, and u after each step."""
        trace = np.empty((steps, len(self.state)))
        return self._run(steps, _NOTHING, closed=True, trace=trace), trace

    def _run(
        self, steps: int, inputs: Array, closed: bool, trace: Array = _NOTHING, adaptation: Adaptation | None = None
    ) -> Array:
        outputs = np.empty((steps, len(self._weights.inputs)))
        if len(inputs) and inputs.shape != outputs.shape:
            raise InputError(f"The inputs must have the shape {outputs.shape}, not {inputs.shape}.")
        chunk = max(min(_PRODUCTS_A_CALL // max(self._weights.reads.size, 1), 2048), 1)
        rates = (adaptation.rate, adaptation.aperture**-2.0, adaptation.noise) if adaptation else (0.0, 0.0, 0.0)
        for start in range(0, steps, chunk):
            part, noise = slice(start, start + chunk), _NOTHING
            if adaptation and adaptation.noise:
                noise = adaptation.rng.standard_normal((len(outputs[part]), len(self.state)))
            given = np.array(inputs[part], np.float64, order="C")
            _iterate(self._weights, self.gate, self.state, closed, given, noise, rates, trace[part], outputs[part])
        return outputs


def _aligned(array: Array) -> Array:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    buffer = np.empty(array.size + 7)
    start = -buffer.ctypes.data % 64 // 8
    copy = buffer[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy


@kernel(reorder=True)
def _add_combination(rows: Array, weights: Array, out: Array) -> None:
    """out += weights · rows, four rows at a time to spare loads and stores of `out`."""
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(len(out)):
            out[j] += a * rows[i, j] + b * rows[i + 1, j] + c * rows[i + 2, j] + d * rows[i + 3, j]
    for i in range(whole, len(rows)):
        a = weights[i]
        for j in range(len(out)):
            out[j] += a * rows[i, j]


@kernel(reorder=True)
def _multiply(rows: Array, vector: Array, out: Array) -> None:
    """out = rows · vector, four rows at a time so that their sums overlap."""
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a = b = c = d = 0.0
        for j in range(len(vector)):
            a += rows[i, j] * vector[j]
            b += rows[i + 1, j] * vector[j]
            c += rows[i + 2, j] * vector[j]
            d += rows[i + 3, j] * vector[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d
    for i in range(whole, len(rows)):
        a = 0.0
        for j in range(len(vector)):
            a += rows[i, j] * vector[j]
        out[i] = a


@kernel
def _iterate(
    weights: _Weights,
    gate: Array,
    state: Array,
    closed: bool,
    inputs: Array,
    noise: Array,
    rates: tuple[float, float, float],
    trace: Array,
    outputs: Array,
) -> None:
    """A step for each row of `outputs`. `inputs`, `noise` and `trace` have as many rows, or none.

    A matrix with no rows leaves the result of its product as it was.
    """
    recurrent, input_weights, bias, reads, carry, feedback, limits, readout = weights
    rate, shrinkage, noise_level = rates
    rank, channels = len(state), outputs.shape[1]
    activity, seen, value = np.empty(len(bias)), np.empty(rank), np.empty(channels)
    for step in range(len(outputs)):
        _multiply(feedback, state, value)
        for channel in range(channels):
            given = inputs[step, channel] if len(inputs) else 0.0
            low, high, predicted = limits[0, channel], limits[1, channel], value[channel] + given
            # A state that has overflowed predicts NaN, which comes out as the lower limit.
            value[channel] = (min(predicted, high) if predicted > low else low) if closed else given
        for unit in range(len(bias)):
            activity[unit] = bias[unit]
        _add_combination(recurrent, state, activity)
        _add_combination(input_weights, value, activity)
        for unit in range(len(bias)):
            activity[unit] = tanh(activity[unit])
        _multiply(readout, activity, value)
        for channel in range(channels):
            outputs[step, channel] = value[channel]

        _multiply(reads, activity, seen)
        _add_combination(carry, state, seen)
        if len(noise):
            for i in range(rank):
                seen[i] += noise_level * noise[step, i]
        for i in range(rank):
            state[i] = seen[i]
        _multiply(gate, seen, state)
        if len(trace):
            for i in range(rank):
                trace[step, i] = state[i]
        if rate and len(gate):
            _multiply(gate, state, seen)
            keep = 1.0 - rate * shrinkage
            for i in range(rank):
                error = rate * (state[i] - seen[i])
                for j in range(rank):
                    gate[i, j] = keep * gate[i, j] + error * state[j]
