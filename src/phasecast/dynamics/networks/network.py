"""A state-space network: a recurrent network with a linear part, whose first states are what is measured."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phasecast.base.arrays import Array, Indices
from phasecast.base.errors import InputError
from phasecast.base.model_file import require_shapes, storable
from phasecast.dynamics.flow import Filtered
from phasecast.dynamics.integrator import Scheme, integrate_dense, runge_kutta
from phasecast.dynamics.kalman import extended_filter
from phasecast.dynamics.units import ACTIVATIONS, NetworkField

_LEAST_VARIANCE = 1e-6  # of a hidden state that has died out, so that whitening stays finite


@storable("state-space network", "linear outer inner gates activations stops delays is_flow disturbance noise")
@dataclass(frozen=True, eq=False)
class StateSpaceNetwork:
    """The rates of `NetworkField`, as each step's change or, if it `is_flow`, as a differential equation.

    Each input acts `delays` steps late. The filter allows each state a `disturbance` variance a step, and each
    observation one of `noise`.
    """

    linear: Array
    outer: Array
    inner: Array
    gates: Array
    activations: Indices
    stops: Array
    delays: Indices
    is_flow: bool = False
    disturbance: float = 1e-3
    noise: float = 1e-2

    @classmethod
    def from_record(cls, **fields: Array) -> StateSpaceNetwork:
        network = cls(**fields)  # type: ignore[arg-type]
        states, units, sources = network.states, network.units, network.states + len(network.delays) + 1
        shapes = {"linear": (states, sources), "outer": (states, units), "inner": (sources, units)}
        shapes |= {"gates": (sources, min(network.gates.shape[1], units)), "stops": (2, min(network.channels, states))}
        require_shapes("the network", **{name: (fields[name], shape) for name, shape in shapes.items()})
        if not set(network.activations.tolist()) <= set(range(len(ACTIVATIONS))) or (network.delays < 0).any():
            raise InputError("It has an unknown activation, or a negative delay.")
        return network

    @classmethod
    def without_units(cls, linear: Array, stops: Array, delays: Indices, is_flow: bool) -> StateSpaceNetwork:
        none = np.zeros((linear.shape[1], 0))
        return cls(linear, none[: len(linear)], none, none, np.zeros(0, np.int64), stops, delays, is_flow)

    @property
    def states(self) -> int:
        return len(self.linear)

    @property
    def channels(self) -> int:
        return self.stops.shape[1]

    @property
    def units(self) -> int:
        return len(self.activations)

    @property
    def scheme(self) -> Scheme:
        return runge_kutta(4 if self.is_flow else 1)

    @cached_property
    def field(self) -> NetworkField:
        linear, outer, inner, gates, stops = (
            np.ascontiguousarray(each, np.float64) for each in (*self._matrices, self.stops)
        )
        return NetworkField(linear, outer, inner, gates, np.ascontiguousarray(self.activations, np.int64), stops)

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([each.ravel() for each in self._matrices])

    @property
    def _matrices(self) -> tuple[Array, ...]:
        return self.linear, self.outer, self.inner, self.gates

    def with_weights(self, weights: Array) -> StateSpaceNetwork:
        matrices, start = [], 0
        for each in self._matrices:
            matrices.append(weights[start : (start := start + each.size)].reshape(each.shape))
        return replace(self, linear=matrices[0], outer=matrices[1], inner=matrices[2], gates=matrices[3])

    def whitened(self, path: Array) -> tuple[StateSpaceNetwork, Array]:
        """The same system, and its path, in hidden states of unit variance that are correlated with no other."""
        states, seen = self.states, slice(self.channels)
        centre, covariance = path.mean(axis=0), np.atleast_2d(np.cov(path.T))
        factor = np.linalg.cholesky(covariance + _LEAST_VARIANCE * np.eye(states))
        factor[self.channels :, seen] = np.linalg.solve(factor[seen, seen].T, factor[self.channels :, seen].T).T
        centre[self.channels :] -= factor[self.channels :, seen] @ centre[seen]
        centre[seen], factor[seen, seen] = 0.0, np.eye(self.channels)
        inverse, sources = np.linalg.inv(factor), np.eye(len(self.inner))
        sources[:states, :states], sources[:states, -1] = factor, centre
        linear, inner, gates = inverse @ self.linear @ sources, sources.T @ self.inner, sources.T @ self.gates
        network = replace(self, linear=linear, outer=inverse @ self.outer, inner=inner, gates=gates)
        return network, (path - centre) @ inverse.T

    def filter(self, observed: Array, inputs: Array, gradients: Array | None = None) -> Filtered:
        """Run the filter over observations (times, channels). Each row of `inputs` drives the step after it."""
        path, surprises = np.empty((len(observed), self.states)), np.empty((2, *observed.shape))
        slopes = np.empty((*observed.shape, 0)) if gradients is None else gradients
        observed, inputs = (np.array(each, np.float64, order="C") for each in (observed, inputs))
        variances = np.full(self.states, float(self.disturbance)), float(self.noise)
        last = np.empty((self.states, self.states))
        extended_filter(
            None, self.field, self.scheme, observed, inputs, *variances, path, surprises, slopes, last, False
        )
        return Filtered(path, surprises[0], surprises[1], slopes, last)

    def run(self, starts: Array, inputs: Array, variables: int | None = None, gradients: bool = False) -> Array:
        """The channels, or more `variables`, after each step of `inputs` (starts, steps, inputs), NaN once escaped.

        With `gradients` a last axis holds each value, then its derivatives by the start, then those by the weights.
        """
        shape = (*inputs.shape[:2], variables or self.channels)
        paths = np.zeros((*shape, 1 + self.states + len(self.weights))) if gradients else np.full((*shape, 1), np.nan)
        starts, inputs = (np.array(each, np.float64, order="C") for each in (starts, inputs))
        integrate_dense(None, self.field, self.scheme, starts, inputs, paths)
        return paths if gradients else paths[..., 0]
