"""New units and states for a network, drawn at random on the scale of its path."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.dynamics import units
from phasecast.dynamics.networks.network import StateSpaceNetwork

_FAINT = 1e-3  # a new part's first effect, so that the network starts as good as it was
_MEMORIES = 2.0, 100.0  # of a new state, in steps


class Layer(NamedTuple):
    """Some units of one kind. `gain` is the standard deviation of their first drives."""

    activation: int
    size: int
    gain: float = 1.0
    is_gated: bool = False


# Saturation and friction; stops, diodes and dead zones; stiffening springs; flows and losses that depend on a level.
STEPS, RAMPS = Layer(units.TANH, 6), Layer(units.RAMP, 6, 2.0)
CUBES, GATED_RAMPS = Layer(units.CUBE, 3), Layer(units.RAMP, 4, 2.0, is_gated=True)
LAYERS: tuple[Layer, ...] = (RAMPS, STEPS, GATED_RAMPS, CUBES)


def sources_of(path: Array, inputs: Array) -> Array:
    return np.hstack([path, inputs, np.ones((len(path), 1))])


def with_layer(network: StateSpaceNetwork, layer: Layer, sources: Array, rng: np.random.Generator) -> StateSpaceNetwork:
    """Each new unit bends at a point of the path."""

    def drawn(gain: float) -> Array:
        weights = rng.standard_normal((sources.shape[1], layer.size))
        drives = sources @ weights
        weights[-1] -= drives[rng.integers(len(drives), size=layer.size), range(layer.size)]
        return gain * weights / (drives.std(axis=0) + 1e-9)

    # The gated units come first.
    at = [0 if layer.is_gated else network.units] * layer.size
    return replace(
        network,
        outer=np.insert(network.outer, at, _FAINT * rng.standard_normal((network.states, layer.size)), axis=1),
        inner=np.insert(network.inner, at, drawn(layer.gain), axis=1),
        gates=np.hstack([drawn(1.0), network.gates]) if layer.is_gated else network.gates,
        activations=np.insert(network.activations, at, layer.activation),
    )


def with_state(network: StateSpaceNetwork, sources: Array, rng: np.random.Generator) -> StateSpaceNetwork:
    """The new state is a leaky integral of a mixture of the sources."""
    at, leak = network.states, np.exp(-rng.uniform(*np.log(_MEMORIES)))
    mixture = rng.standard_normal(sources.shape[1:])
    mixture[-1] -= (sources @ mixture).mean()
    rates = np.insert(leak * mixture / (sources @ mixture).std(), at, -leak)
    linear = np.insert(network.linear, at, leak * _FAINT * rng.standard_normal(at), axis=1)
    return replace(
        network,
        linear=np.vstack([linear, rates]),
        outer=np.vstack([network.outer, np.zeros(network.units)]),
        inner=np.insert(network.inner, at, 0.0, axis=0),
        gates=np.insert(network.gates, at, 0.0, axis=0),
    )


def unit_outputs(network: StateSpaceNetwork, sources: Array) -> Array:
    """(samples, units)."""
    outputs = sources @ network.inner
    units.activate(network.field.activations, outputs)
    outputs[:, : network.gates.shape[1]] *= sources @ network.gates
    return outputs
