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
from phasecast.numerics.lanes import LANES, aligned, combination, load, multiply, panels, store, zeros
from phasecast.reservoir import Reservoir

_PRODUCTS_A_CALL = 100_000_000  # about 30 ms: Ctrl-C waits for a kernel
_NOTHING = np.empty((0, 0))
_WORK_ROWS = 4  # the state, the inputs, the activity, and what the conceptor reads of that


class _Weights(NamedTuple):
    """All are `aligned`, and the first two are in `panels`."""

    recurrent: Array  # (rank, units): (W + W_in D) Qᵀ, transposed, without the inputs below
    inputs: Array  # (count, units): those that are given, or else those that have limits
    feedback: Array  # (count, rank)
    limits: Array
    bias: Array
    reads: Array  # (rank, units)
    readout: Array  # (channels, rank), or no rows
    ungated_readout: Array  # (channels, units), or no rows


def unbounded(count: int) -> Array:
    """Limits that leave so many inputs free."""
    return np.tile([[-np.inf], [np.inf]], count)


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
        limits = unbounded(reservoir.channels) if limits is None else limits
        shapes = [(axes, (rank, units)), (reads, (rank, units)), (feedback, (reservoir.channels, rank))]
        shapes += [(limits, (2, reservoir.channels)), (readout, (len(readout), units if is_ungated else rank))]
        if any(array.shape != shape for array, shape in shapes) or (gate is not None and gate.shape != (rank, rank)):
            raise InputError("The conceptor and the weights do not fit the reservoir.")
        apart = np.flatnonzero(np.isfinite(limits).any(axis=0) & feedback.any(axis=1)) if given is None else given
        folded = np.setdiff1d(np.arange(reservoir.channels), apart)
        recurrent = (reservoir.links.matrix @ axes.T).T + feedback[folded].T @ reservoir.inputs[folded]
        self._loaded = recurrent, feedback[apart], reservoir.inputs[apart], reservoir.bias
        parts = (
            feedback[apart],
            limits[:, apart],
            reservoir.bias,
            reads,
            _NOTHING if is_ungated else readout,
            readout if is_ungated else _NOTHING,
        )
        self._weights = _Weights(panels(recurrent), panels(reservoir.inputs[apart]), *map(aligned, parts))
        self._channels = len(readout)
        self._gate = panels(_NOTHING if gate is None else gate.T)
        self._work = aligned(np.zeros((_WORK_ROWS, max(units, rank, len(apart)))))
        self.state, self._units = self._work[0, :rank], units

    def start(self, state: Array) -> Loop:
        self.state[:] = state
        return self

    def ungated(self, states: Array) -> Array:
        """For each row u, the activity r that the conceptor receives one free step later."""
        recurrent, feedback, inputs, bias = self._loaded
        return np.tanh(states @ (recurrent + feedback.T @ inputs) + bias)

    def follow(self, inputs: Array) -> Array:
        """Let `inputs` (steps, given) take the place of the predictions. Returns u after each."""
        if inputs.shape[1:] != (len(self._weights.feedback),):
            raise InputError(f"The inputs must have the shape (steps, {len(self._weights.feedback)}).")
        trace = np.empty((len(inputs), len(self.state)))
        self._run(len(inputs), inputs=inputs, trace=trace)
        return trace

    def run(self, steps: int, noise: np.random.Generator | None = None) -> Array:
        """The output (steps, channels) of the closed loop. With `noise`, the last unit for each channel is noise."""
        heard = self._weights.reads[:, self._units - self._channels : self._units].T
        if noise is None or not heard.any():
            return self._run(steps)
        self.state += noise.standard_normal(len(heard)) @ heard
        return self._run(steps, noise=lambda count: noise.standard_normal((count, len(heard))) @ heard)

    def adapt(self, steps: int, adaptation: Adaptation) -> None:
        """Run while the conceptor learns."""

        def noise(count: int) -> Array:
            _draw_normals(adaptation.rng, adaptation.noise, drawn := np.empty((count, len(self.state))))
            return drawn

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
            _iterate(self._weights, self._gate, self._work, given, added, rates, trace[part], outputs[part])
        return outputs


@kernel
def _draw_normals(rng: np.random.Generator, spread: float, out: Array) -> None:
    """The numbers of `rng.normal(0, spread, out.shape)`, a fifth faster."""
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = spread * rng.standard_normal()


@kernel(borrow=True)
def _iterate(
    weights: _Weights,
    gate: Array,
    work: Array,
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
    (rate, shrinkage), rank, width = rates, len(reads), feedback.shape[1] // LANES
    state, value, activity, seen = work[0], work[1], work[2], work[3]
    for step in range(len(outputs)):
        multiply(feedback, state, value)
        for row in range(len(feedback)):
            value[row] = inputs[step, row] if len(inputs) else min(max(value[row], limits[0, row]), limits[1, row])
        drive = zeros()
        for line in range(len(recurrent) + 1):  # each line's tanh is computed while the next one's weights arrive
            earlier = drive
            if line < len(recurrent):
                drive = combination(recurrent, line, state, combination(input_weights, line, value, load(bias, line)))
            if line:
                store(activity, line - 1, tanh(earlier))
        if not rate:  # nothing reads the output while the conceptor learns
            multiply(readout, state, outputs[step])
            multiply(ungated_readout, activity, outputs[step])

        multiply(reads, activity, seen)
        if len(noise):
            for i in range(rank):
                seen[i] += noise[step, i]
        for line in range(width):
            store(state, line, combination(gate, line, seen, zeros()) if len(gate) else load(seen, line))
        if len(trace):
            for i in range(rank):
                trace[step, i] = state[i]
        keep = 1.0 - rate * shrinkage
        for line in range(len(gate) if rate else 0):
            error = rate * (load(state, line) - combination(gate, line, state, zeros()))
            for i in range(rank):
                store(gate, line * rank + i, keep * load(gate, line * rank + i) + error * state[i])
