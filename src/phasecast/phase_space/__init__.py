"""Reconstruct a phase space from one signal: its delay, its dimension, and a network on its points."""

from phasecast.phase_space.delay import DelayEstimate, estimate_delay
from phasecast.phase_space.dimension import DimensionEstimate, estimate_dimension
from phasecast.phase_space.embedding import embed
from phasecast.phase_space.network import PhaseSpaceNetwork, phase_space_network

__all__ = [
    "DelayEstimate",
    "DimensionEstimate",
    "PhaseSpaceNetwork",
    "embed",
    "estimate_delay",
    "estimate_dimension",
    "phase_space_network",
]
