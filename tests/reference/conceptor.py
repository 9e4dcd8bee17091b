"""The conceptor network with dense matrices, a step at a time."""

from itertools import product

import numpy as np


def run_loop(reservoir, conceptor, loaded, state, steps, noise=None):
    """The output of the closed loop. A row of `noise` is added to the last units at each step."""
    weights, outputs = reservoir.links.matrix.toarray(), []
    for step in range(steps):
        if noise is not None:
            state = state + conceptor[:, -noise.shape[1] :] @ noise[step]
        outputs.append(loaded.readout @ state)
        inputs = np.clip(loaded.feedback @ state, *loaded.limits)
        state = conceptor @ np.tanh(weights @ state + inputs @ reservoir.inputs + reservoir.bias)
    return np.array(outputs)


def format_1_run(reservoir, compartment, pattern, steps, kicks):
    """What a pattern of a memory of format 1 generated, by that design's equations."""
    weights, state, outputs = reservoir.links.matrix.toarray(), pattern.start @ pattern.axes, []
    for kick in kicks[:steps] @ pattern.noise:
        outputs.append(np.clip(compartment.feedback @ compartment.axes @ state + kick, *compartment.limits))
        activity = np.tanh(weights @ state + outputs[-1] @ reservoir.inputs + reservoir.bias)
        state = pattern.reads @ ((1 - compartment.leak) * state + compartment.leak * activity) @ pattern.axes
    return np.array(outputs) * compartment.spread + compartment.centre


def published_recall(store, cue, steps, rng=None):
    """Equations 9 and 10 of Xu, Zhong and Zhang (2019), corrected. With `rng`, adaptation is noisy."""
    reservoir, recipe = store.reservoir, store.recipe
    weights, rate = reservoir.links.matrix.toarray(), min(recipe.rate, 2 / reservoir.units)
    noise = np.sqrt(recipe.noise * np.mean([pattern.variance for pattern in store.patterns]))
    state, conceptor = np.zeros(reservoir.units), np.zeros_like(weights)
    for step, value in enumerate(cue):
        state = np.tanh(weights @ state + value @ reservoir.inputs + reservoir.bias)
        if step >= len(cue) - recipe.cue_steps:
            conceptor += rate * (np.outer(state - conceptor @ state, state) - conceptor / recipe.aperture**2)
    loaded, outputs = weights + reservoir.inputs.T @ store.feedback, []
    for _ in range(recipe.adaptation_steps):
        activity = np.tanh(loaded @ state + reservoir.bias)
        state = conceptor @ (activity + noise * rng.standard_normal(len(state)) if rng else activity)
        conceptor += rate * (np.outer(state - conceptor @ state, state) - conceptor / recipe.aperture**2)
    for _ in range(steps):
        activity = np.tanh(loaded @ state + reservoir.bias)
        state = conceptor @ activity
        outputs.append(store.readout @ activity)
    return np.array(outputs)


def likeliest_path(evidence, switch_cost):
    """By trying every path."""
    paths = np.array(list(product(range(evidence.shape[1]), repeat=len(evidence))))
    totals = evidence[np.arange(len(evidence)), paths].sum(axis=1) - switch_cost * (np.diff(paths) != 0).sum(axis=1)
    return paths[totals.argmax()]
