"""The conceptor network with dense matrices, a step at a time."""

from itertools import product

import numpy as np

from phasecast import Conceptor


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
    loaded = weights + reservoir.inputs.T @ store.feedback
    for _ in range(recipe.adaptation_steps):
        activity = np.tanh(loaded @ state + reservoir.bias)
        state = conceptor @ (activity + noise * rng.standard_normal(len(state)) if rng else activity)
        conceptor += rate * (np.outer(state - conceptor @ state, state) - conceptor / recipe.aperture**2)
    return published_run(store, conceptor, state, steps)


def published_run(store, conceptor, state, steps):
    """The published network under a fixed conceptor."""
    reservoir, outputs = store.reservoir, []
    loaded = reservoir.links.matrix.toarray() + reservoir.inputs.T @ store.feedback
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


def layer_features(samples, plan, sources, weights, levels, aperture=10.0):
    """One layer's conceptor, as the factors of I + aperture² R = L D Lᵀ, and its rates and extremes."""
    (stride, delay, of_steps), last = plan, len(samples) - 1
    width, margin = max(stride * delay // 2, 1), 4 * delay
    firsts = np.maximum(np.arange(0, len(samples), stride) - width // 2, 0)
    if of_steps:
        means = np.pad(
            (samples[np.minimum(firsts + width, last)] - samples[firsts]) / width, ((margin, margin), (0, 0))
        )
    else:
        means = np.pad(
            [samples[first : first + width].mean(axis=0) for first in firsts], ((margin, margin), (0, 0)), "edge"
        )
    windows = np.lib.stride_tricks.sliding_window_view(means, 8 * delay + 1, axis=0)[..., ::delay]
    inputs = np.einsum("turk,urk->ut", windows[:, sources], weights)
    above = inputs[:, None] > levels[..., None]
    rates = np.stack([above.mean(axis=2), np.sqrt(np.diff(above).sum(axis=2) / len(firsts))], axis=2)
    drive = inputs - levels[:, :1]
    states = np.vstack([np.ones(len(firsts)), drive / np.sqrt(1 + drive**2)])
    negation = np.eye(len(states)) - Conceptor.from_states(states.T, aperture).matrix
    factor = np.linalg.cholesky(np.linalg.inv(negation))
    entries = factor / factor.diagonal()
    np.fill_diagonal(entries, np.log(factor.diagonal()))
    return (
        entries.T[np.triu_indices(len(states))][1:],
        rates.ravel(),
        np.ravel([inputs.min(axis=1), inputs.max(axis=1)], "F"),
    )
