"""Plain twins of the kernels that integrate a tape and that filter and smooth a linear model."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag


def step_with_sensitivities(field, state, parameters, duration):
    """The state after `duration`, and its derivatives by the start and the parameters, by central differences."""

    def end(values):
        rates = lambda time, s: field(time, s, values[len(state) :])  # noqa: E731
        return solve_ivp(rates, (0, duration), values[: len(state)], "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]

    values = np.append(state, parameters)
    slopes = [(end(values + nudge) - end(values - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(len(values))]
    return np.column_stack([end(values), *slopes])


def smooth(transitions, forcing, disturbances, prior, observed, noise):
    """One stretch as one large Gaussian: the mean of its states, and minus twice the log likelihood."""
    nodes, states = forcing.shape
    chain = np.eye(nodes * states)
    chain[states:, :-states] -= block_diag(*transitions[:-1])
    spreading = np.linalg.inv(chain)
    mean = spreading @ np.append(np.zeros(states), forcing[:-1])
    covariance = spreading @ np.diag(np.append(prior, disturbances[:-1])) @ spreading.T
    node, channel = np.nonzero(~np.isnan(observed))
    seen = node * states + channel
    total, errors = covariance[np.ix_(seen, seen)] + np.diag(noise[channel]), observed[node, channel] - mean[seen]
    weights = np.linalg.solve(total, errors)
    return (mean + covariance[:, seen] @ weights).reshape(nodes, states), errors @ weights + np.linalg.slogdet(total)[1]
