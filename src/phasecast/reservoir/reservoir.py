"""A reservoir: state in, state out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.reservoir.links import Links
from phasecast.reservoir.update import Wiring, run

_UNIT_STEPS_A_CALL = 20_000_000  # about 0.1 s: Ctrl-C waits for a kernel


@storable("reservoir", "links inputs bias leak")
@dataclass(frozen=True, eq=False)
class Reservoir:
    """The fixed network x ← (1 − leak) x + leak tanh(W x + W_in u + b). It holds no state of its own."""

    links: Links
    inputs: Array  # W_in transposed: (channels, units)
    bias: Array
    leak: float = 1.0

    def __post_init__(self) -> None:
        check_real("leak", self.leak, above=0, at_most=1)
        require_shapes(
            "the reservoir", inputs=(self.inputs, (self.channels, self.units)), bias=(self.bias, (self.units,))
        )

    @property
    def units(self) -> int:
        return self.links.units

    @property
    def channels(self) -> int:
        return len(self.inputs)

    @cached_property
    def wiring(self) -> Wiring:
        """The form that `update.advance` takes."""
        return Wiring(self.links.packed, _owned(self.inputs), _owned(self.bias), float(self.leak))

    def drive(self, inputs: Array, state: Array | None = None, out: Array | None = None) -> Array:
        """The state after each row of `inputs` (steps, channels), starting from `state` or from zero.

        If given, `out` receives the states in its first columns and is returned: it may be a block of a regression.
        """
        states = np.zeros((1, self.units)) if state is None else _owned(state[None])
        trace = np.empty((len(inputs), self.units)) if out is None else out
        if len(trace) != len(inputs) or trace.shape[1] < self.units:
            raise InputError(f"out needs {len(inputs)} rows of at least {self.units} columns.")
        self._check(states, inputs[None])
        chunk, nothing = _UNIT_STEPS_A_CALL // self.units, np.empty((0, 0))
        for start in range(0, len(inputs), chunk):
            block = _owned(inputs[None, start : start + chunk])
            run(self.wiring, states, block, trace[start : start + chunk], nothing, nothing, np.empty((1, 0, 0)))
        return trace

    def generate(
        self, histories: Array, readout: Array, steps: int, limits: Array, known: Array | None = None
    ) -> Array:
        """Continue each of `histories` (origins, length, channels) in closed loop; gives (origins, steps, channels).

        `readout` (channels, units + channels + 1) maps the state, the input and 1 to the input's next increment. An
        origin's output is NaN from the step at which it leaves `limits`, which holds a row of lows and one of highs.
        If given, `known` (origins, steps, count) is fed in for the last channels, in place of their forecast.
        """
        states = np.zeros((len(histories), self.units))
        self._check(states, histories)
        shapes = (self.channels, self.units + self.channels + 1), (2, self.channels)
        if (readout.shape, limits.shape) != shapes or not histories.shape[1]:
            raise InputError(f"The readout and limits must have the shapes {shapes}, and a history one sample or more.")
        readout, limits, no_trace = _owned(readout), _owned(limits), np.empty((0, 0))
        chunk = max(_UNIT_STEPS_A_CALL // (self.units * len(histories)), 1)
        pieces, inputs = [], _owned(histories)
        for start in range(0, steps, chunk):
            outputs = np.full((len(histories), min(chunk, steps - start), self.channels), np.nan)
            if known is not None:
                outputs[:, :, -known.shape[2] :] = known[:, start : start + chunk]
            run(self.wiring, states, inputs, no_trace, readout, limits, outputs)
            pieces.append(outputs)
            inputs = outputs[:, -1:].copy()
        return np.concatenate(pieces, axis=1)

    def _check(self, states: Array, inputs: Array) -> None:
        if states.shape[1:] != (self.units,) or inputs.shape[2:] != (self.channels,):
            raise InputError(f"This reservoir has {self.units} units and takes rows of {self.channels} channels.")


def _owned(array: Array) -> Array:
    return np.array(array, np.float64, order="C")
