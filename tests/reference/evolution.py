"""Plain NumPy twins of the kernels of phasecast.evolution."""

import numpy as np
from scipy.special import expit

ACTIVATIONS = {"linear": lambda total: total, "logistic": expit, "tanh": np.tanh}


def outputs(architecture, weights, inputs):
    x = np.column_stack([inputs, np.ones(len(inputs))])
    split = architecture.hidden * x.shape[1]
    hidden = expit(x @ weights[:split].reshape(architecture.hidden, -1).T)
    signals = np.column_stack([x if architecture.shortcuts else x[:, -1], hidden])
    return ACTIVATIONS[architecture.output](signals @ weights[split:])


def fitness(problem, weights):
    errors = outputs(problem.architecture, weights, problem.inputs) - problem.targets
    exponent = problem.penalty * len(weights) / (2 * len(errors))
    return np.sqrt(np.mean(errors**2)) * (1 + np.mean(weights**2)) ** exponent


def two_of(places, picks):
    places = list(places)
    return [places.pop(int(pick * len(places))) for pick in picks]


def child(best, p, q, noise):
    d = (best + p + q) / 3 - best
    unit = d / np.linalg.norm(d) if d.any() else d

    def across(vector):
        return vector - (vector @ unit) * unit

    distance = np.mean([np.linalg.norm(across(parent - best)) for parent in (p, q)])
    return best + 0.1 * (noise @ unit) * d + 0.1 * distance * across(noise)


def cooperate(problem, groups, members, stored, schedule, picks, noise, published):
    """Steps on `members[g]` of shape (population, genes) and their `stored[g]` fitness. Returns the best network."""
    noise = iter(noise)

    def network():
        weights = np.empty(problem.architecture.size)
        for group, population, values in zip(groups, members, stored, strict=True):
            weights[group] = population[values.argmin()]
        return weights

    def score(g, genes):
        weights = network()
        weights[groups[g]] = genes
        return fitness(problem, weights)

    for g, pick in zip(schedule, picks, strict=True):
        best, everyone = stored[g].argmin(), range(len(stored[g]))
        if not published:
            stored[g][best] = fitness(problem, network())
        p, q = members[g][two_of([place for place in everyone if place != best], pick[:2])]
        family = two_of(everyone, pick[2:])
        children = [child(members[g][best], p, q, np.array([next(noise) for _ in p])) for _ in range(2)]
        brood = np.array([*members[g][family], *children])
        scores = np.array([score(g, genes) for genes in brood])
        if not published:
            scores[:2] = stored[g][family]
        survivors = scores.argsort(kind="stable")[:2]
        members[g][family], stored[g][family] = brood[survivors], scores[survivors]
    return network()


def predict(network, inputs):
    x = np.column_stack([(inputs - network.centre) / network.spread, np.ones(len(inputs))])
    total = np.column_stack([x, expit(x @ network.inner.T)]) @ network.outer
    return x @ network.linear + np.clip(ACTIVATIONS[network.output](total), *network.bounds)


def iterate(predictor, history, horizon):
    path, (low, high) = list(history), predictor.limits
    low, high = np.minimum(low, path[-1] - (high - low) / 4), np.maximum(high, path[-1] + (high - low) / 4)
    for _ in range(horizon):
        inputs = np.ravel(path[-predictor.context :: predictor.delay])[None]
        sample = path[-1] + [predict(net, inputs)[0] for net in predictor.networks]
        path.append(np.where((low <= sample) & (sample <= high), sample, np.nan))
    return np.array(path[len(history) :])
