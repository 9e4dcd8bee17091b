"""Integrate a polynomial vector field with its sensitivities, and filter observations through it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.numerics import kernel

_ESCAPED = 30.0  # states are whitened, so one this large has left the attractor


class Field(NamedTuple):
    """ds/dt = coefficients @ monomials(s), with a Runge-Kutta scheme that crosses one sample in `substeps` steps."""

    factors: NDArray[np.uint32]
    coefficients: Array  # (states, monomials)
    jacobian: Array  # (states, states, monomials of lower degree)
    stage_weights: Array
    step_weights: Array
    substeps: int


@kernel
def _step(field: Field, bundle: Array, slopes: Array, trial: Array, terms: Array) -> None:
    """Advance `bundle` by one sample.

    It is a flattened matrix with a row for each state variable: the variable, then optionally its derivatives by the
    starting state, then optionally those by the coefficients.
    """
    factors, coefficients, jacobian, stage_weights, step_weights, substeps = field
    states, count = coefficients.shape
    size = len(bundle)
    width = np.uint64(size // states)
    for _ in range(substeps):
        for stage in range(len(step_weights)):
            for i in range(size):
                trial[i] = bundle[i]
            for earlier in range(stage):
                weight = stage_weights[stage, earlier]
                if weight != 0.0:
                    for i in range(size):
                        trial[i] += weight * slopes[earlier, i]
            for m in range(1, count):
                terms[m] = terms[factors[m, 0]] * trial[factors[m, 1] * width]
            for i in range(states):
                row = np.uint64(i) * width
                if width > 1:
                    for k in range(width):
                        slopes[stage, row + k] = 0.0
                    for j in range(states):
                        partial = 0.0
                        for m in range(jacobian.shape[2]):
                            partial += jacobian[i, j, m] * terms[m]
                        other = np.uint64(j) * width
                        for k in range(width):
                            slopes[stage, row + k] += partial * trial[other + k]
                if width > 1 + states:
                    own = row + np.uint64(1 + states + i * count)
                    for k in range(np.uint64(count)):
                        slopes[stage, own + k] += terms[k]
                velocity = 0.0
                for m in range(count):
                    velocity += coefficients[i, m] * terms[m]
                slopes[stage, row] = velocity
        for stage in range(len(step_weights)):
            weight = step_weights[stage]
            for i in range(size):
                bundle[i] += weight * slopes[stage, i]


@kernel
def integrate(field: Field, starts: Array, paths: Array) -> None:
    """Fill `paths` (starts, steps, channels) with the first state variables. A path that escapes is left as it is."""
    states, count = field.coefficients.shape
    state, trial, terms = np.empty(states), np.empty(states), np.ones(count)
    slopes = np.empty((len(field.step_weights), states))
    for origin in range(len(starts)):
        for i in range(states):
            state[i] = starts[origin, i]
        for step in range(paths.shape[1]):
            _step(field, state, slopes, trial, terms)
            if not abs(state[0]) < _ESCAPED:
                break
            for channel in range(paths.shape[2]):
                paths[origin, step, channel] = state[channel]


@kernel
def kalman_filter(
    field: Field, observed: Array, disturbance: Array, noise: float, path: Array, surprises: Array, gradients: Array
) -> None:
    """The extended Kalman filter, where the first state variables are observed with variance `noise`.

    `path` receives the filtered states and `surprises` (2, times, channels) the innovations and their variances. If
    `gradients` (times, channels, coefficients) has a last axis, it receives the predictions' derivatives by the
    coefficients, with the gain held fixed. A NaN observation is skipped.
    """
    states, count = field.coefficients.shape
    width = 1 + states + gradients.shape[2]
    flat, trial, terms = np.zeros(states * width), np.empty(states * width), np.ones(count)
    bundle, slopes = flat.reshape(states, width), np.empty((len(field.step_weights), states * width))
    covariance, product, column = np.zeros((states, states)), np.empty((states, states)), np.empty(states)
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
            for i in range(states):
                column[i] = covariance[i, channel]
            for i in range(states):
                gain = column[i] / variance
                bundle[i, 0] += gain * innovation
                for k in range(gradients.shape[2]):
                    bundle[i, np.uint64(1 + states + k)] -= gain * gradients[t, channel, k]
                for j in range(states):
                    covariance[i, j] -= gain * column[j]
        for i in range(states):
            path[t, i] = bundle[i, 0]
            for j in range(states):
                bundle[i, 1 + j] = 1.0 * (i == j)
        _step(field, flat, slopes, trial, terms)
        bounded = True
        for i in range(states):
            bounded &= abs(bundle[i, 0]) < _ESCAPED
            for j in range(states):
                product[i, j] = 0.0
                for k in range(states):
                    product[i, j] += bundle[i, 1 + k] * covariance[k, j]
        for i in range(states):
            for j in range(i + 1):
                entry = (disturbance[i] + doubt + slow_doubt) * (i == j)
                for k in range(states):
                    entry += product[i, k] * bundle[j, 1 + k]
                covariance[i, j] = covariance[j, i] = entry if bounded else 0.01 * (i == j)
        if not bounded:
            for i in range(len(flat)):
                flat[i] = 0.0
