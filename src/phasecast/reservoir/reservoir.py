"""A reservoir and its recurrent weights: state in, state out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from phasecast.base.arrays import Array, Indices
from phasecast.base.checks import check_real
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.numerics.lanes import aligned, panels
from phasecast.reservoir.update import Sparse, Wiring, growth_rate, run, sliced

_POWER_STEPS = 300
_UNIT_STEPS_A_CALL = 20_000_000  # about 0.1 s: Ctrl-C waits for a kernel


@storable("links", "starts sources weights")
@dataclass(frozen=True, eq=False)
class Links:
    """A reservoir's recurrent weights, as a square matrix in compressed sparse rows.

    Parameters
    ----------
    starts, sources, weights : ndarray
        Unit i has links from the units `sources[starts[i]:starts[i + 1]]`, with the same slice of `weights`.

    Attributes
    ----------
    units : int
        The number of units.
    matrix : scipy.sparse.csr_array
        The matrix, whose row i holds the weights into unit i.

    Examples
    --------
    >>> round(pc.reservoir.Links.from_matrix(np.diag([0.5, 2.0])).scaled(0.45).spectral_radius(), 3)
    0.9
    """

    starts: Indices
    sources: Indices
    weights: Array

    def __post_init__(self) -> None:
        count = int(self.starts[-1])
        require_shapes("the links", sources=(self.sources, (count,)), weights=(self.weights, (count,)))
        in_order = self.units > 0 and self.starts[0] == 0 and (np.diff(self.starts) >= 0).all()
        if not in_order or ((self.sources < 0) | (self.sources >= self.units)).any():
            raise InputError("A link refers to a unit that does not exist.")

    @classmethod
    def from_matrix(cls, matrix: Array | sparse.sparray) -> Links:
        """Make links from a matrix.

        Parameters
        ----------
        matrix : ndarray or sparse array of shape (units, units)
            Row i holds the weights into unit i.

        Returns
        -------
        Links
        """
        rows = sparse.csr_array(matrix, dtype=np.float64)
        if rows.shape[0] != rows.shape[1]:
            raise InputError(f"The recurrent weights must be a square matrix, not one of shape {rows.shape}.")
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.copy())

    @property
    def units(self) -> int:
        return len(self.starts) - 1

    @property
    def matrix(self) -> sparse.csr_array:
        return sparse.csr_array((self.weights, self.sources, self.starts), shape=(self.units, self.units))

    @cached_property
    def _packed(self) -> Sparse:
        """The form that kernels take."""
        return sliced(self.starts, self.sources, self.weights)

    def scaled(self, factor: float) -> Links:
        """Make a copy with all weights multiplied.

        Parameters
        ----------
        factor : float
            The factor on the weights, and so on the spectral radius.

        Returns
        -------
        Links
        """
        return replace(self, weights=self.weights * factor)

    def spectral_radius(self) -> float:
        """The largest eigenvalue's modulus, to about 1%.

        Power iteration is used because the eigenvalues of a random matrix crowd the rim of a disc, where ARPACK
        takes longer than the rest of a fit.
        """
        vector = aligned(np.random.default_rng(0).standard_normal(self.units))
        return growth_rate(self._packed, vector, aligned(0 * vector), aligned(vector), _POWER_STEPS)


@storable("reservoir", "links inputs bias leak")
@dataclass(frozen=True, eq=False)
class Reservoir:
    """The fixed network x ← (1 − leak) x + leak tanh(W x + W_in u + b). It holds no state of its own.

    Parameters
    ----------
    links : Links
        The recurrent weights W, such as those of `recurrent_weights`.
    inputs, bias : ndarray
        W_in transposed, of shape (channels, units), and b, of shape (units,).
    leak : float
        The leak rate, above 0 and at most 1. A smaller one makes the network slower.

    Examples
    --------
    >>> ring = pc.reservoir.Reservoir(pc.reservoir.recurrent_weights("ring", 3), np.eye(1, 3), np.zeros(3))
    >>> ring.drive(np.array([[0.1], [0], [0]])).round(2).tolist()  # a pulse goes round the ring
    [[0.1, 0.0, 0.0], [0.0, 0.1, 0.0], [0.0, 0.0, 0.1]]
    """

    links: Links
    inputs: Array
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
    def _wiring(self) -> Wiring:
        """The form that kernels take."""
        inputs, bias = panels(_owned(self.inputs)), aligned(_owned(self.bias))
        return Wiring(self.links._packed, inputs, bias, float(self.leak), self.units)

    def drive(self, inputs: Array, state: Array | None = None, out: Array | None = None) -> Array:
        """Compute the state after each input.

        Parameters
        ----------
        inputs : ndarray of shape (steps, channels)
            The input at each step.
        state : ndarray of shape (units,), optional
            The state to start from, by default zero.
        out : ndarray, optional
            An array, such as a block of a regression, that receives the states in its first columns and is returned.

        Returns
        -------
        ndarray of shape (steps, units)
        """
        states = np.zeros((1, self.units)) if state is None else _owned(state[None])
        trace = np.empty((len(inputs), self.units)) if out is None else out
        if len(trace) != len(inputs) or trace.shape[1] < self.units:
            raise InputError(f"out needs {len(inputs)} rows of at least {self.units} columns.")
        self._check(states, inputs[None])
        chunk, nothing = _UNIT_STEPS_A_CALL // self.units, np.empty((0, 0))
        work, no_outputs = self._work(states), np.empty((1, 0, 0))
        for start in range(0, len(inputs), chunk):
            block = _owned(inputs[None, start : start + chunk])
            run(self._wiring, work, block, trace[start : start + chunk], nothing, nothing, no_outputs)
        return trace

    def generate(
        self, histories: Array, readout: Array, steps: int, limits: Array, known: Array | None = None
    ) -> Array:
        """Continue several histories in closed loop.

        Parameters
        ----------
        histories : ndarray of shape (origins, length, channels)
            The inputs that drive the network, from the zero state, up to each origin.
        readout : ndarray of shape (channels, units + channels + 1)
            The map from the state, the input and 1 to the input's next increment.
        steps : int
            The number of samples to generate.
        limits : ndarray of shape (2, channels)
            A row of lows and one of highs. An origin's output is NaN from the step at which it leaves them.
        known : ndarray of shape (origins, steps, count), optional
            Exogenous values that are fed in for the last channels, in place of their forecast.

        Returns
        -------
        ndarray of shape (origins, steps, channels)
        """
        states = np.zeros((len(histories), self.units))
        self._check(states, histories)
        shapes = (self.channels, self.units + self.channels + 1), (2, self.channels)
        if (readout.shape, limits.shape) != shapes or not histories.shape[1]:
            raise InputError(f"The readout and limits must have the shapes {shapes}, and a history one sample or more.")
        readout = aligned(np.hstack([aligned(part) for part in np.hsplit(_owned(readout), [self.units])]))
        work, limits, no_trace = self._work(states), _owned(limits), np.empty((0, 0))
        chunk = max(_UNIT_STEPS_A_CALL // (self.units * len(histories)), 1)
        pieces, inputs = [], _owned(histories)
        for start in range(0, steps, chunk):
            outputs = np.full((len(histories), min(chunk, steps - start), self.channels), np.nan)
            if known is not None:
                outputs[:, :, -known.shape[2] :] = known[:, start : start + chunk]
            run(self._wiring, work, inputs, no_trace, readout, limits, outputs)
            pieces.append(outputs)
            inputs = outputs[:, -1:].copy()
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)

    def _drive_each(self, stretches: Array) -> Array:
        """The states (stretches, steps, units) that each of several short stretches drives from zero."""
        (count, steps, _), nothing = stretches.shape, np.empty((0, 0))
        self._check(states := np.zeros((count, self.units)), stretches)
        trace = np.empty((count * steps, self.units))
        run(self._wiring, self._work(states), _owned(stretches), trace, nothing, nothing, np.empty((count, 0, 0)))
        return trace.reshape(count, steps, self.units)

    def _work(self, states: Array) -> Array:
        """The rows that `update.run` works in."""
        work = aligned(np.zeros((len(states) + 1, len(self._wiring.bias) + self.channels + 1)))
        work[:-1, : self.units] = states
        return work

    def _check(self, states: Array, inputs: Array) -> None:
        if states.shape[1:] != (self.units,) or inputs.shape[2:] != (self.channels,):
            raise InputError(f"This reservoir has {self.units} units and takes rows of {self.channels} channels.")


def _owned(array: Array) -> Array:
    return np.array(array, np.float64, order="C")
