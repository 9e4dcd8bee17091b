"""Plain twins of the reservoir's kernels."""

import numpy as np


def drive(reservoir, inputs, state=None):
    weights = reservoir.links.matrix.toarray()
    state = np.zeros(reservoir.units) if state is None else state
    states = []
    for value in inputs:
        activation = np.tanh(weights @ state + value @ reservoir.inputs + reservoir.bias)
        state = (1 - reservoir.leak) * state + reservoir.leak * activation
        states.append(state)
    return np.array(states)


def generate(reservoir, history, readout, steps):
    state, value, outputs = drive(reservoir, history)[-1], history[-1], []
    for _ in range(steps):
        value = value + readout @ np.concatenate([state, value, [1.0]])
        state = drive(reservoir, [value], state)[0]
        outputs.append(value)
    return np.array(outputs)
