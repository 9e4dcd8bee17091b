"""The reservoirs that Xu, Zhong and Zhang (2019) compare, and a control for their gain."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.seeds import stream
from phasecast.phase_space import PhaseSpaceNetwork, estimate_delay, estimate_dimension, phase_space_network
from phasecast.reservoir import Links, recurrent_weights
from phasecast.reservoir.topologies import SOURCE_DELAYS, network_weights, simulate_source

UNITS = 200
THRESHOLDS = {"lorenz": 15.0, "mackey-glass": 0.3, "white-noise": 0.5, "brownian": 12.0}  # the paper's
CONTROL = "random at lorenz gain"
RESERVOIRS = (*THRESHOLDS, "cortex", "random", CONTROL)
_ESTIMATED_SAMPLES = 3000
_FALLBACK_DIMENSION = 3


@dataclass(frozen=True)
class Embedding:
    delay: int
    dimension: int
    rule: str


def source_series(source: str, seed: int) -> Array:
    return simulate_source(source, _ESTIMATED_SAMPLES, seed)


@cache
def embedding(source: str) -> Embedding:
    """By C-C and false neighbours on one long run. Where either has no answer, the library's default for the source."""
    series = source_series(source, 0)
    found = estimate_delay(series, "cc").delay
    delay = found or SOURCE_DELAYS[source]
    dimension = estimate_dimension(series, delay).dimension
    delay_rule = "delay by C-C" if found else "default delay"
    dimension_rule = "dimension by false neighbours" if dimension else "default dimension"
    return Embedding(delay, dimension or _FALLBACK_DIMENSION, f"{delay_rule}; {dimension_rule}")


def network(source: str, seed: int, threshold_factor: float = 1.0) -> PhaseSpaceNetwork:
    """The network on the first `UNITS` delay vectors of a run."""
    delay, dimension = embedding(source).delay, embedding(source).dimension
    series, threshold = source_series(source, seed)[: UNITS + (dimension - 1) * delay], THRESHOLDS[source]
    return phase_space_network(series, UNITS, threshold=threshold * threshold_factor, delay=delay, dimension=dimension)


def reservoir_links(name: str, seed: int, threshold_factor: float = 1.0) -> Links:
    """Spectral radius 1, except for the control: random links with the Frobenius norm of the same seed's Lorenz."""
    if name in THRESHOLDS:
        return network_weights(network(name, seed, threshold_factor), "signed", stream(seed, "links"))
    if name != CONTROL:
        return recurrent_weights(name, UNITS, random_state=seed)
    links = reservoir_links("random", seed)
    return links.scaled(float(np.linalg.norm(reservoir_links("lorenz", seed).weights) / np.linalg.norm(links.weights)))
