"""Kalman filters and the smoother. Each observes the first state variables, one channel at a time, and skips a NaN."""

import numpy as np

from phasecast.base.arrays import Array, Mask
from phasecast.dynamics.integrator import ESCAPED, DenseField, Scheme, dense_workspace, midpoint_sensitivities, step
from phasecast.dynamics.units import NetworkField
from phasecast.numerics import kernel


@kernel(inline=True)
def _observe(covariance: Array, channel: int, variance: float, column: Array, gain: Array) -> None:
    """Fill in the `gain` of one observation, whose innovation has this `variance`, and reduce the covariance."""
    for i in range(len(gain)):
        column[i] = covariance[i, channel]
    for i in range(len(gain)):
        gain[i] = column[i] / variance
        for j in range(len(gain)):
            covariance[i, j] -= gain[i] * column[j]


@kernel(inline=True)
def _propagate(covariance: Array, bundle: Array, disturbance: Array, product: Array) -> None:
    """Carry the covariance through the transition matrix, which starts in column 1 of the bundle."""
    states = len(covariance)
    for i in range(states):
        for j in range(states):
            entry = 0.0
            for k in range(states):
                entry += bundle[i, 1 + k] * covariance[k, j]
            product[i, j] = entry
    for i in range(states):
        for j in range(i + 1):
            entry = disturbance[i] * (i == j)
            for k in range(states):
                entry += product[i, k] * bundle[j, 1 + k]
            covariance[i, j] = covariance[j, i] = entry


@kernel
def extended_filter(
    polynomial: DenseField | None,
    network: NetworkField | None,
    scheme: Scheme,
    observed: Array,
    inputs: Array,
    disturbance: Array,
    noise: float,
    path: Array,
    surprises: Array,
    gradients: Array,
    last_covariance: Array,
    is_rough: bool,
) -> None:
    """The extended Kalman filter, which needs no guess at the path. Observations have the variance `noise`.

    `path` receives the filtered states and `surprises` (2, times, channels) the innovations and their variances. If
    `gradients` (times, channels, coefficients) has a last axis, it receives the predictions' derivatives by the
    coefficients, with the gain held fixed. `last_covariance` receives that of the last state. A network reads a row of
    `inputs` in the step after each time. If it `is_rough`, a polynomial's derivatives are `midpoint_sensitivities`.
    """
    states, work = path.shape[1], dense_workspace(polynomial, network)
    width = 1 + states + gradients.shape[2]
    flat, trial = np.zeros(states * width), np.empty(states * width)
    bundle, slopes = flat.reshape(states, width), np.empty((len(scheme.step_weights), states * width))
    covariance, product = np.zeros((states, states)), np.empty((states, states))
    column, gain, state, spare = np.empty(states), np.empty(states), np.empty(states), trial.reshape(states, width)
    for i in range(states):
        covariance[i, i] = 1.0
    # A filter that trusts the flow from the start may lock on to a wrong state, so at first the disturbance is larger.
    doubt, slow_doubt = 1e-4, noise
    for t in range(len(observed)):
        doubt, slow_doubt = (0.8 * doubt, 0.95 * slow_doubt) if t < 1000 else (0.0, 0.0)
        for channel in range(observed.shape[1]):
            innovation, variance = observed[t, channel] - bundle[channel, 0], covariance[channel, channel] + noise
            surprises[0, t, channel], surprises[1, t, channel] = innovation, variance
            if innovation != innovation:
                continue
            for k in range(gradients.shape[2]):
                gradients[t, channel, k] = bundle[channel, np.uint64(1 + states + k)]
            _observe(covariance, channel, variance, column, gain)
            for i in range(states):
                bundle[i, 0] += gain[i] * innovation
                for k in range(gradients.shape[2]):
                    bundle[i, np.uint64(1 + states + k)] -= gain[i] * gradients[t, channel, k]
        for i in range(states):
            path[t, i] = state[i] = bundle[i, 0]
            for j in range(states):
                bundle[i, 1 + j], last_covariance[i, j] = 1.0 * (i == j), covariance[i, j]
        for i in range(inputs.shape[1]):
            work[0, states + i] = inputs[t, i]
        if polynomial is not None and is_rough:
            step(polynomial, network, None, scheme, state, slopes, column, work)
            midpoint_sensitivities(polynomial, state, bundle, spare, work)
        else:
            step(polynomial, network, None, scheme, flat, slopes, trial, work)
        bounded = True
        for i in range(states):
            bounded &= abs(bundle[i, 0]) < ESCAPED
            column[i] = disturbance[i] + doubt + slow_doubt
        _propagate(covariance, bundle, column, product)
        if not bounded:
            for i in range(len(flat)):
                flat[i] = 0.0
            for i in range(states):
                for j in range(states):
                    covariance[i, j] = 0.01 * (i == j)


@kernel
def filter_gains(
    bundles: Array, disturbances: Array, noises: Array, firsts: Mask, prior: Array, gains: Array, covariances: Array
) -> None:
    """The part of a linear filter that does not depend on the data. `noises` (times, channels) is NaN in gaps.

    `gains` (times, channels, states + 1) receives each gain and then the variance of its innovation, and `covariances`
    the state's before each time's observations. At each of `firsts` the state starts afresh, with variances `prior`.
    """
    states = len(prior)
    covariance, product, transition = (
        np.empty((states, states)),
        np.empty((states, states)),
        np.empty((states, 1 + states)),
    )
    column, gain = np.empty(states), np.empty(states)
    for t in range(len(noises)):
        for i in range(states):
            for j in range(states):
                if firsts[t]:
                    covariance[i, j] = prior[i] * (i == j)
                covariances[t, i, j], transition[i, 1 + j] = covariance[i, j], bundles[t, i, 1 + j]
        for channel in range(noises.shape[1]):
            variance = gains[t, channel, states] = covariance[channel, channel] + noises[t, channel]
            if variance == variance:
                _observe(covariance, channel, variance, column, gain)
                for i in range(states):
                    gains[t, channel, i] = gain[i]
        for i in range(states):
            column[i] = disturbances[t, i]
        _propagate(covariance, transition, column, product)


@kernel
def filter_columns(
    bundles: Array, forcing: Array, observed: Array, firsts: Mask, gains: Array, innovations: Array, means: Array
) -> None:
    """Filter several problems with the same gains: each has a column of `forcing` (times, states, columns).

    The first column has the observations `observed`, and the others zeros. `innovations` (times, channels, columns)
    are divided by their standard deviations. `means` receives the first column's state before each time's observations.
    """
    _, states, columns = forcing.shape
    mean, moved = np.empty((states, columns)), np.empty((states, columns))
    for t in range(len(observed)):
        for i in range(states):
            for k in range(columns):
                mean[i, k] = 0.0 if firsts[t] else moved[i, k]
            means[t, i] = mean[i, 0]
        for channel in range(observed.shape[1]):
            deviation = np.sqrt(gains[t, channel, states])
            if deviation != deviation:
                continue
            inverse = 1 / deviation
            for k in range(columns):
                innovations[t, channel, k] = -mean[channel, k] * inverse
            innovations[t, channel, 0] += observed[t, channel] * inverse
            for i in range(states):
                weight = gains[t, channel, i] * deviation
                for k in range(columns):
                    mean[i, k] += weight * innovations[t, channel, k]
        for i in range(states):
            for k in range(columns):
                moved[i, k] = forcing[t, i, k]
            for j in range(states):
                weight = bundles[t, i, 1 + j]
                for k in range(columns):
                    moved[i, k] += weight * mean[j, k]


@kernel
def smooth_backwards(
    bundles: Array, firsts: Mask, gains: Array, covariances: Array, innovations: Array, means: Array, scores: Array
) -> None:
    """Turn the filter's `means` into the smoothed states, by the recursion of Durbin and Koopman (2012, 6.4).

    `scores` (2, times, states + channels) receives, for each disturbance and then each observation's noise, the square
    of its smoothed value and the expectation of that square, both divided by its squared variance.
    """
    states = means.shape[1]
    pull, stiffness = np.zeros(states), np.zeros((states, states))
    moved, nothing = np.empty(states), np.zeros(states)
    product, transposed = np.empty((states, states)), np.empty((states, 1 + states))
    for t in range(len(means) - 1, -1, -1):
        is_last = t == len(means) - 1 or firsts[t + 1]
        for i in range(states):
            moved[i] = 0.0
            for j in range(states):
                transposed[i, 1 + j] = 0.0 if is_last else bundles[t, j, 1 + i]
                moved[i] += transposed[i, 1 + j] * pull[j]
            if not is_last:
                scores[0, t, i], scores[1, t, i] = pull[i] ** 2, stiffness[i, i]
        for i in range(states):
            pull[i] = moved[i]
        _propagate(stiffness, transposed, nothing, product)
        for channel in range(gains.shape[1] - 1, -1, -1):
            precision = 1 / gains[t, channel, states]
            if precision != precision:
                continue
            error = innovations[t, channel] * np.sqrt(precision)
            for i in range(states):
                moved[i] = 0.0
                for j in range(states):
                    moved[i] += stiffness[i, j] * gains[t, channel, j]
                error -= gains[t, channel, i] * pull[i]
                precision += gains[t, channel, i] * moved[i]
            scores[0, t, states + channel], scores[1, t, states + channel] = error**2, precision
            pull[channel] += error
            for i in range(states):
                stiffness[i, channel] -= moved[i]
                stiffness[channel, i] -= moved[i]
            stiffness[channel, channel] += precision
        for i in range(states):
            for j in range(states):
                means[t, i] += covariances[t, i, j] * pull[j]
