"""Runge-Kutta steps with their sensitivities, for a dense polynomial, a network, or any field on a tape."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.dynamics.tape import Tape, tape_slopes
from phasecast.dynamics.units import NetworkField, network_slopes, saturate, workspace
from phasecast.numerics import kernel

ESCAPED = 30.0  # a dense field's states are whitened, so one this large has left the attractor
_LANES = 64  # few enough that a bundle's stages stay in the cache


class Scheme(NamedTuple):
    """A Butcher tableau that crosses one step in `substeps` parts."""

    stage_weights: Array
    step_weights: Array
    substeps: int


@cache
def runge_kutta(order: int, substeps: int = 1) -> Scheme:
    """Euler's scheme (1), the classical one (4) or that of Dormand and Prince (8)."""
    if order == 8:
        from scipy.integrate import DOP853

        stages, weights = DOP853.A[:12, :12], DOP853.B
    else:
        stages, weights = (np.diag([0.5, 0.5, 1.0], -1), np.array([1, 2, 2, 1]) / 6) if order == 4 else ([[0]], [1])
    return Scheme(np.ascontiguousarray(stages) / substeps, np.array(weights) / substeps, substeps)


class DenseField(NamedTuple):
    """ds/dt = coefficients @ monomials(s). For one state at a time it is several times faster than a tape."""

    factors: NDArray[np.uint32]
    coefficients: Array  # (states, monomials)
    jacobian: Array  # (states, states, monomials of lower degree)


@kernel(inline=True)
def _polynomial_slopes(field: DenseField, trial: Array, slopes: Array, stage: int, work: Array) -> None:
    factors, coefficients, jacobian = field
    terms = work[0]
    states, count = coefficients.shape
    width = np.uint64(len(trial) // states)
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


@kernel(borrow=True)
def step(
    polynomial: DenseField | None,
    network: NetworkField | None,
    driven: tuple[Tape, Array] | None,
    scheme: Scheme,
    bundle: Array,
    slopes: Array,
    trial: Array,
    work: Array,
) -> None:
    """Advance `bundle` by one step of a polynomial, of a network, or of a tape with its inputs.

    It is a flattened matrix with a row for each state variable: the variable, then optionally its derivatives by the
    starting state, then optionally those by the parameters.
    """
    stage_weights, step_weights, substeps = scheme
    size = len(bundle)
    for substep in range(substeps):
        for stage in range(len(step_weights)):
            fraction = substep / substeps
            for i in range(size):
                trial[i] = bundle[i]
            for earlier in range(stage):
                weight = stage_weights[stage, earlier]
                if weight != 0.0:
                    fraction += weight
                    for i in range(size):
                        trial[i] += weight * slopes[earlier, i]
            if polynomial is not None:
                _polynomial_slopes(polynomial, trial, slopes, stage, work)
            if network is not None:
                network_slopes(network, trial, slopes, stage, work)
            if driven is not None:
                tape_slopes(driven[0], driven[1], fraction, trial, slopes, stage, work)
        for stage in range(len(step_weights)):
            weight = step_weights[stage]
            for i in range(size):
                bundle[i] += weight * slopes[stage, i]
    if network is not None:
        saturate(network, bundle)


@kernel(borrow=True)
def midpoint_sensitivities(field: DenseField, state: Array, bundle: Array, spare: Array, work: Array) -> None:
    """Move `bundle` (states, width) on to the next `state`, by the Jacobian halfway there. `spare` has its shape.

    That is right to the second order, and makes a filter about a quarter cheaper than exact derivatives do.
    """
    factors, _, jacobian = field
    terms, states, count = work[0], len(state), len(factors)
    first, width = np.uint64(1 + states), np.uint64(bundle.shape[1])
    for m in range(1, count):
        terms[m] = terms[factors[m, 0]] * (bundle[factors[m, 1], 0] + state[factors[m, 1]]) * 0.5
    for i in range(states):
        for j in range(states):
            partial = 0.0
            for m in range(jacobian.shape[2]):
                partial += jacobian[i, j, m] * terms[m]
            spare[i, 1 + j] = partial
        for k in range(first, width):
            spare[i, k] = bundle[i, k]
    for i in range(states):
        bundle[i, 0] = state[i]
        for j in range(states):
            square = 0.0
            for m in range(states):
                square += spare[i, 1 + m] * spare[m, 1 + j]
            bundle[i, 1 + j] = (i == j) + spare[i, 1 + j] + 0.5 * square
        for j in range(states if width > first else 0):
            change, half = bundle[i, 1 + j] - (i == j), (i == j) + 0.5 * spare[i, 1 + j]
            for k in range(first, width):
                bundle[i, k] += change * spare[j, k]
            own = first + np.uint64(j * count)
            for k in range(np.uint64(count)):
                bundle[i, own + k] += half * terms[k]


@kernel(inline=True)
def dense_workspace(polynomial: DenseField | None, network: NetworkField | None) -> Array:
    """What `step` needs for the one of them that is given."""
    work = np.ones((1, 1))
    if polynomial is not None:
        work = np.ones((1, len(polynomial.factors)))
    if network is not None:
        work = workspace(network)
    return work


@kernel
def integrate_dense(
    polynomial: DenseField | None,
    network: NetworkField | None,
    scheme: Scheme,
    starts: Array,
    inputs: Array,
    paths: Array,
) -> None:
    """Fill `paths` (starts, steps, variables, width) with the first rows of the bundle after each step.

    A network reads `inputs` (starts, steps, inputs). A path that escapes is left as it is from there on.
    """
    states, width, work = starts.shape[1], paths.shape[3], dense_workspace(polynomial, network)
    flat, trial = np.empty(states * width), np.empty(states * width)
    bundle, slopes = flat.reshape(states, width), np.empty((len(scheme.step_weights), len(flat)))
    for origin in range(len(starts)):
        for i in range(states):
            for k in range(width):
                bundle[i, k] = 1.0 * (k == i + 1) if k else starts[origin, i]
        for now in range(paths.shape[1]):
            for i in range(inputs.shape[2]):
                work[0, states + i] = inputs[origin, now, i]
            step(polynomial, network, None, scheme, flat, slopes, trial, work)
            if not abs(flat[0]) < ESCAPED:
                break
            for i in range(paths.shape[2]):
                for k in range(width):
                    paths[origin, now, i, k] = bundle[i, k]


@kernel
def integrate_tape(tape: Tape, scheme: Scheme, starts: Array, parameters: Array, drives: Array, paths: Array) -> None:
    """Add to `paths` (starts, steps, states, width) the bundle after each step, and go on from the sum.

    So what `paths` holds beforehand disturbs the states. `parameters` (starts, parameters) and `drives` (starts, steps,
    inputs, 4) may have one entry on their first axis for all starts, and `drives` one for all steps.
    """
    count, steps, states, width = paths.shape
    lanes = min(count, _LANES)
    flat, trial = np.empty(states * width * lanes), np.empty(states * width * lanes)
    bundle, slopes = flat.reshape(states, width, lanes), np.empty((len(scheme.step_weights), len(flat)))
    slots, inputs = np.empty((len(tape.numbers), lanes)), np.empty((drives.shape[2], 4, lanes))
    for slot in range(len(slots)):
        for lane in range(lanes):
            slots[slot, lane] = tape.numbers[slot]
    for first in range(0, count, lanes):
        for lane in range(lanes):
            origin = min(first + lane, count - 1)
            for k in range(parameters.shape[1]):
                slots[tape.variables + k, lane] = parameters[min(origin, len(parameters) - 1), k]
            for i in range(states):
                bundle[i, 0, lane] = starts[origin, i]
        for i in range(states):
            for k in range(1, width):
                for lane in range(lanes):
                    bundle[i, k, lane] = 1.0 * (k == i + 1)
        for now in range(steps):
            for lane in range(lanes if now < drives.shape[1] else 0):
                origin = min(first + lane, len(drives) - 1)
                for i in range(len(inputs)):
                    for k in range(4):
                        inputs[i, k, lane] = drives[origin, now, i, k]
            step(None, None, (tape, inputs), scheme, flat, slopes, trial, slots)
            for lane in range(min(lanes, count - first)):
                for i in range(states):
                    for k in range(width):
                        paths[first + lane, now, i, k] += bundle[i, k, lane]
                    bundle[i, 0, lane] = paths[first + lane, now, i, 0]
