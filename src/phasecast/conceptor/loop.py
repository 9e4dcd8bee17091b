"""A reservoir with a conceptor in its loop, in the coordinates of the conceptor's range: O(units × rank) a step.

The network is r = tanh(W z + W_in p + b), z = C r, and it predicts its next input as p = D z. With C = Qᵀ M P, where
P is called `reads`, the state stays in the span of Q's rows: z = Qᵀ u. Only u is kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.numerics import kernel, tanh
from phasecast.reservoir import Reservoir

_PRODUCTS_A_CALL = 100_000_000  # about 30 ms: Ctrl-C waits for a kernel
_NOTHING = np.empty((0, 0))


class _Weights(NamedTuple):
    recurrent: Array  # (rank, units): (W + W_in D) Qᵀ, transposed, without the inputs below
    inputs: Array  # (count, units): those that are given, or else those that have limits
    feedback: Array  # (count, rank)
    limits: Array
    bias: Array
    reads: Array  # (rank, units)
    readout: Array  # (channels, rank), or no rows
    ungated_readout: Array  # (channels, units), or no rows


class LoadedWeights(NamedTuple):
    """D and the readout, as they act on some coordinates of the state z."""

    feedback: Array  # (inputs, coordinates)
    readout: Array  # (channels, coordinates), or on the units' activity r if `is_ungated`
    limits: Array | None = None  # of the predicted inputs: a row of lows and one of highs
    is_ungated: bool = False

    def on(self, axes: Array) -> LoadedWeights:
        """The same weights on the coordinates along the rows of `axes`."""
        readout = self.readout if self.is_ungated else self.readout @ axes.T
        return self._replace(feedback=self.feedback @ axes.T, readout=readout)


@dataclass(frozen=True)
class Adaptation:
    """Lets the conceptor learn as it runs: M += rate ((u − M u) uᵀ − M / aperture²), with noise added after tanh."""

    rate: float
    aperture: float
    noise: float
    rng: np.random.Generator


class Loop:
    """A running network. `axes` is Q, `loaded` acts on u and `gate` is M; `state` is u, which running changes.

    `reads` is Q and M is the identity unless given. The inputs `given` are not predicted, but passed to `follow`.
    """

    def __init__(
        self,
        reservoir: Reservoir,
        axes: Array,
        loaded: LoadedWeights,
        *,
        reads: Array | None = None,
        gate: Array | None = None,
        given: Indices | None = None,
    ) -> None:
        (feedback, readout, limits, is_ungated), rank, units = loaded, len(axes), reservoir.units
        reads = axes if reads is None else reads
        limits = np.tile([[-np.inf], [np.inf]], reservoir.channels) if limits is None else limits
        shapes = [(axes, (rank, units)), (reads, (rank, units)), (feedback, (reservoir.channels, rank))]
        shapes += [(limits, (2, reservoir.channels)), (readout, (len(readout), units if is_ungated else rank))]
        if any(array.shape != shape for array, shape in shapes) or (gate is not None and gate.shape != (rank, rank)):
            raise InputError("The conceptor and the weights do not fit the reservoir.")
        apart = np.flatnonzero(np.isfinite(limits).any(axis=0) & feedback.any(axis=1)) if given is None else given
        folded = np.setdiff1d(np.arange(reservoir.channels), apart)
        parts = (
            (reservoir.links.matrix @ axes.T).T + feedback[folded].T @ reservoir.inputs[folded],
            reservoir.inputs[apart],
            feedback[apart],
            limits[:, apart],
            reservoir.bias,
            reads,
            _NOTHING if is_ungated else readout,
            readout if is_ungated else _NOTHING,
        )
        self._weights, self._channels = _Weights(*map(_aligned, parts)), len(readout)
        self.gate, self.state = _aligned(_NOTHING if gate is None else gate), np.zeros(rank)

    def start(self, state: Array) -> Loop:
        self.state[:] = state
        return self

    def ungated(self, states: Array) -> Array:
        """For each row u, the activity r that the conceptor receives one free step later."""
        weights = self._weights
        return np.tanh(states @ (weights.recurrent + weights.feedback.T @ weights.inputs) + weights.bias)

    def follow(self, inputs: Array) -> Array:
        """Let `inputs` (steps, given) take the place of the predictions. Returns u after each."""
        if inputs.shape[1:] != (len(self._weights.inputs),):
            raise InputError(f"The inputs must have the shape (steps, {len(self._weights.inputs)}).")
        trace = np.empty((len(inputs), len(self.state)))
        self._run(len(inputs), inputs=inputs, trace=trace)
        return trace

    def run(self, steps: int, noise: np.random.Generator | None = None) -> Array:
        """The output (steps, channels) of the closed loop. With `noise`, the last unit for each channel is noise."""
        heard = self._weights.reads[:, -self._channels :].T
        if noise is None or not heard.any():
            return self._run(steps)
        self.state += noise.standard_normal(len(heard)) @ heard
        return self._run(steps, noise=lambda count: noise.standard_normal((count, len(heard))) @ heard)

    def adapt(self, steps: int, adaptation: Adaptation) -> None:
        """Run while the conceptor learns."""

        def noise(count: int) -> Array:
            return adaptation.noise * adaptation.rng.standard_normal((count, len(self.state)))

        self._run(steps, noise=noise if adaptation.noise else None, rates=(adaptation.rate, adaptation.aperture**-2.0))

    def trace(self, steps: int) -> tuple[Array, Array]:
        """The output of the closed loop, and u after each step."""
        trace = np.empty((steps, len(self.state)))
        return self._run(steps, trace=trace), trace

    def _run(
        self,
        steps: int,
        inputs: Array = _NOTHING,
        trace: Array = _NOTHING,
        noise: Callable[[int], Array] | None = None,
        rates: tuple[float, float] = (0.0, 0.0),
    ) -> Array:
        outputs = np.empty((steps, self._channels))
        chunk = max(min(_PRODUCTS_A_CALL // max(self._weights.reads.size, 1), 2048), 1)
        for start in range(0, steps, chunk):
            part = slice(start, start + chunk)
            given, added = (
                np.array(inputs[part], np.float64, order="C"),
                noise(len(outputs[part])) if noise else _NOTHING,
            )
            _iterate(self._weights, self.gate, self.state, given, added, rates, trace[part], outputs[part])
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
    inputs: Array,
    noise: Array,
    rates: tuple[float, float],
    trace: Array,
    outputs: Array,
) -> None:
    """A step for each row of `outputs`. `inputs`, `noise` and `trace` have as many rows, or none.

    A matrix with no rows leaves the result of its product as it was.
    """
    recurrent, input_weights, feedback, limits, bias, reads, readout, ungated_readout = weights
    (rate, shrinkage), rank = rates, len(state)
    activity, seen = np.empty(len(bias)), np.empty(rank)
    value, output = np.empty(len(feedback)), np.empty(outputs.shape[1])
    for step in range(len(outputs)):
        _multiply(feedback, state, value)
        for row in range(len(value)):
            value[row] = inputs[step, row] if len(inputs) else min(max(value[row], limits[0, row]), limits[1, row])
        for unit in range(len(bias)):
            activity[unit] = bias[unit]
        _add_combination(recurrent, state, activity)
        _add_combination(input_weights, value, activity)
        for unit in range(len(bias)):
            activity[unit] = tanh(activity[unit])
        _multiply(readout, state, output)
        _multiply(ungated_readout, activity, output)
        for channel in range(len(output)):
            outputs[step, channel] = output[channel]

        _multiply(reads, activity, seen)
        if len(noise):
            for i in range(rank):
                seen[i] += noise[step, i]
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
