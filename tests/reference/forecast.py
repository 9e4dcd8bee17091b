"""Plain twins of the forecasters' kernels."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.integrate import solve_ivp


def monomials(point, degree):
    orders = (combinations_with_replacement(point, order) for order in range(degree + 1))
    return np.array([np.prod(factors) for order in orders for factors in order])


def features(spec, window):
    point = spec.axes @ window + spec.shift
    if spec.kind == "polynomial":
        return monomials(point, spec.degree)
    distance = np.linalg.norm(spec.centres - point, axis=1)
    return np.exp(-(distance**2)) if spec.kind == "gaussian" else (1 + distance) * np.exp(-distance)


def iterate(model, history, horizon):
    path = list(history[-model.context :])
    while len(path) < model.context + horizon:
        window = np.ravel(path[-model.context :])
        block = model.intercept + model.linear @ window + model.weights @ features(model.features, window)
        path += list(block.reshape(-1, model.channels))
    return np.array(path[model.context :][:horizon])


def flow_step(flow, state):
    def velocity(_, point):
        return flow.coefficients @ monomials(point, flow.degree)

    return solve_ivp(velocity, (0, 1), state, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]


def midpoint_sensitivities(flow, state):
    """The second-order derivatives of a step by its start and by the coefficients, from the Jacobian halfway."""
    middle, same = (state + flow_step(flow, state)) / 2, np.eye(flow.states)
    differences = [monomials(middle + h, flow.degree) - monomials(middle - h, flow.degree) for h in 1e-5 * same]
    jacobian = flow.coefficients @ np.transpose(differences) / 2e-5
    return same + jacobian + jacobian @ jacobian / 2, np.kron(same + jacobian / 2, monomials(middle, flow.degree))


def kalman_filter(flow, observed):
    """The filtered states and the innovations of one observed channel, with Jacobians by central differences."""
    state, covariance, path, innovations = np.zeros(flow.states), np.eye(flow.states), [], []
    for step, value in enumerate(observed[:, 0], start=1):
        disturbance = flow.disturbance + 1e-4 * 0.8**step + flow.noise * 0.95**step
        innovations.append(value - state[0])
        if not np.isnan(value):
            gain = covariance[:, 0] / (covariance[0, 0] + flow.noise)
            state, covariance = state + gain * innovations[-1], covariance - np.outer(gain, covariance[0])
        path.append(state)
        nudges = 1e-5 * np.eye(flow.states)
        jacobian = np.array([flow_step(flow, state + h) - flow_step(flow, state - h) for h in nudges]).T / 2e-5
        state, covariance = flow_step(flow, state), jacobian @ covariance @ jacobian.T + np.diag(disturbance)
    return np.array(path), np.array(innovations)


def kalman_forecast(trend, history, horizon):
    """One trend model's forecasts with slopes that stop and that turn, their variances, and its squared innovations."""
    transition, disturbance, covariance = trend.matrices()
    observed, state, squares = np.array([1.0, 0.0, 0.0, 1.0]), np.zeros(4), 0.0
    for sample in history:
        variance, error = observed @ covariance @ observed + trend.white**2, sample - observed @ state
        gain = covariance @ observed / variance
        squares += error**2 / variance
        state = transition @ (state + gain * error)
        covariance = transition @ (covariance - np.outer(gain, gain) * variance) @ transition.T + disturbance
    resting, rows = state, []
    for _ in range(horizon):
        rows.append([observed @ resting, observed @ state, observed @ covariance @ observed + trend.white**2])
        state, covariance = transition @ state, transition @ covariance @ transition.T + disturbance
        moved = transition @ resting
        resting = moved * ([1, 1, 1, 1] if moved[1] * resting[1] > 0 else [1, 0, 0, 1])
    return *np.transpose(rows), squares


def walk(values, crossings, returns, entry, chances, fade):
    """One walk along a record. After a crossing the old course goes on, with a weight that falls to nothing."""
    now, old, weights, path = entry, entry, [], []
    for chance in chances:
        target = returns[-1 - crossings[now], chance] if crossings[now] < 0 else (now, crossings[now])[chance % 2]
        if target != now:
            old, now, weights = now, target, list(np.arange(1, fade) / fade)
        now, old, weight = now + 1, min(old + 1, len(values) - 1), weights.pop() if weights else 0.0
        path.append((1 - weight) * values[now] + weight * values[old])
    return np.array(path)
