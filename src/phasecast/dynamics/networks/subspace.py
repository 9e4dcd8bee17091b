"""First guesses for a network: the states that best foretell the outputs, a linear model of them, and dead times."""

import numpy as np

from phasecast.base.arrays import Array, Indices, bridged
from phasecast.dynamics.networks.experiment import Experiment

_RIDGE = 1e-4  # a smooth input's lags are all but collinear
_FARTHEST = 5.0  # standard deviations
_OWN_LAGS, _INPUT_LAGS, _LONGEST_DELAY, _SHORTEST_DELAY = 6, 6, 100, 5


def _lagged(experiment: Experiment, values: Array, steps: range) -> Array:
    return values[experiment.shifted(np.array(steps))].reshape(len(experiment), -1)


def _solve(gram: Array, pulls: Array, ridge: float = 1e-10) -> Array:
    """A constant input gives a column of zeros."""
    return np.linalg.solve(gram + np.diag(ridge * (np.diag(gram) + 1)), pulls)


def _regress(columns: Array, targets: Array, ridge: float = 1e-10) -> Array:
    return _solve(columns.T @ columns, columns.T @ targets, ridge)


def predictive_states(experiment: Experiment, window: int) -> Array:
    """The outputs, and then hidden states in order of how much they add to a linear forecast of the next `window`.

    This is subspace identification (Van Overschee and De Moor 1994). Without inputs the future is as good a guide to
    the state as the past, so the states are the principal components of a window to both sides.
    """
    values, inputs, ones = bridged(experiment.values), experiment.inputs, np.ones((len(experiment), 1))
    if inputs.size:
        past = [_lagged(experiment, values, range(0, -window, -1)), _lagged(experiment, inputs, range(-window, 0))]
        known, size = np.hstack([*past, _lagged(experiment, inputs, range(window)), ones]), sum(len(p.T) for p in past)
        ahead = known[:, :size] @ _regress(known, _lagged(experiment, values, range(1, window + 1)), _RIDGE)[:size]
    else:
        ahead = _lagged(experiment, values, range(-window // 2, window // 2 + 1))
    present = np.hstack([values, ones])
    ahead -= present @ _regress(present, ahead)
    hidden = ahead @ np.linalg.eigh(ahead.T @ ahead)[1][:, ::-1]
    return np.hstack([values, (hidden / (hidden.std(axis=0) + 1e-30)).clip(-_FARTHEST, _FARTHEST)])


def regress_rates(experiment: Experiment, path: Array, features: Array, is_flow: bool, ridge: float = 1e-10) -> Array:
    """The weights (states, features) that best give the path's changes or, for a flow, its velocities."""
    earlier, later = experiment.shifted(np.array([-int(is_flow), 1])).T
    inside = later - earlier == 1 + is_flow
    return _regress(features[inside], (path[later] - path[earlier])[inside] / (1 + is_flow), ridge).T


def dead_times(experiment: Experiment) -> Indices:
    """For each input, how many of its latest values a linear model can do without, by Schwarz's criterion.

    A few are left to the states, since a filter's slow start looks the same.
    """
    values, count = bridged(experiment.values), experiment.inputs.shape[1]
    longest = min(_LONGEST_DELAY, len(experiment) // (10 * max(count, 1)))
    lags = longest + _INPUT_LAGS
    own = _lagged(experiment, values, range(0, -_OWN_LAGS, -1))
    columns = np.hstack([_lagged(experiment, experiment.inputs, range(0, -lags, -1)), own, np.ones((len(own), 1))])
    following, delays = _lagged(experiment, values, range(1, 2)), np.zeros(count, np.int64)
    gram, pulls, price = columns.T @ columns, columns.T @ following, np.log(len(own)) / len(own) * values.shape[1]
    for at in range(count):
        scores = []
        for delay in range(longest + 1):
            kept = np.delete(np.arange(len(gram)), at + count * np.arange(delay))
            explained = np.diag(pulls[kept].T @ _solve(gram[np.ix_(kept, kept)], pulls[kept]))
            scores.append(np.log(np.abs(np.square(following).sum(axis=0) - explained) + 1e-30).sum() - price * delay)
        best = int(np.argmin(scores))
        delays[at] = best - 1 if _SHORTEST_DELAY <= best < longest else 0
    return delays
