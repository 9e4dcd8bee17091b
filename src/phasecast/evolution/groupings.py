"""Decompositions of a network's weights into the groups that cooperate."""

from collections.abc import Callable, Sequence

import numpy as np

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError
from phasecast.evolution.network import Architecture

# The name of a level, or groups of positions in the weight vector.
Grouping = str | Sequence[Sequence[int]]

# Where each level cuts the weight vector.
LEVELS: dict[str, Callable[[Architecture], range]] = {
    "synapse": lambda net: range(1, net.size),
    "neuron": lambda net: range(net.inputs + 1, net.hidden_size + 1, net.inputs + 1),
    "network": lambda net: range(0),
}


def groups_of(grouping: Grouping, architecture: Architecture) -> list[Indices]:
    """The sorted positions of each group's weights. Every weight is in exactly one group."""
    positions = np.arange(architecture.size)
    if isinstance(grouping, str):
        return np.split(positions, LEVELS[grouping](architecture))
    try:
        groups = [np.sort(group) for group in grouping]
        whole = all(group.dtype.kind in "iu" and group.size for group in groups)
        valid = whole and np.array_equal(np.sort(np.concatenate(groups)), positions)
    except TypeError, ValueError:
        valid = False
    if not valid:
        raise InputError(
            f"An island's own grouping must be lists of weight positions that hold each of 0 to {positions[-1]} once."
        )
    return [group.astype(np.int64) for group in groups]
