"""A state-space network in plain NumPy."""

import numpy as np

ACTIVATIONS = np.tanh, lambda z: (z + np.hypot(z, 1)) / 2, lambda z: z**3


def rates(network, state, inputs):
    sources = np.r_[state, inputs, 1]
    units = np.array(
        [ACTIVATIONS[kind](z) for kind, z in zip(network.activations, sources @ network.inner, strict=True)]
    )
    units[: network.gates.shape[1]] *= sources @ network.gates
    return network.linear @ sources + network.outer @ units


def free_run(network, state, inputs):
    path = []
    for drive in inputs:
        change = a = rates(network, state, drive)
        if network.is_flow:
            b = rates(network, state + a / 2, drive)
            c = rates(network, state + b / 2, drive)
            change = (a + 2 * b + 2 * c + rates(network, state + c, drive)) / 6
        state = state + change
        state[: network.channels] = state[: network.channels].clip(*network.stops)
        path.append(state)
    return np.array(path)
