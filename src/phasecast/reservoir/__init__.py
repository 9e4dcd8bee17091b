"""Reservoirs: their topologies and their state update."""

from phasecast.reservoir.reservoir import Links, Reservoir
from phasecast.reservoir.topologies import MAX_UNITS, TOPOLOGIES, recurrent_weights

__all__ = ["MAX_UNITS", "TOPOLOGIES", "Links", "Reservoir", "recurrent_weights"]
