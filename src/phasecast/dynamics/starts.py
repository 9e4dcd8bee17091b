"""First guesses at a flow: invent the hidden variables, and regress the velocities on them."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.numerics import Ridge
from phasecast.numerics.autoregression import autoregress
from phasecast.numerics.monomials import monomials


def whiten_hidden(states: Array, channels: int) -> Array:
    """States whose hidden variables have unit variance and no correlation with each other or with the observed."""
    orthonormal, triangle = np.linalg.qr(states - states.mean(axis=0))
    white = orthonormal * np.sign(np.diag(triangle)) * np.sqrt(len(states))
    white[:, :channels] = states[:, :channels]
    return white


def regress_field(states: Array, velocities: Array, degree: int) -> tuple[Array, float]:
    """The polynomial's coefficients, and the share of the velocities' variance that it leaves."""
    terms = monomials(states, degree)
    regression = Ridge(terms.shape[1], states.shape[1]).add(np.hstack([terms, velocities]))
    coefficients = regression.solve(1e-18 * len(states))
    misfit = (velocities - terms @ coefficients).var(axis=0) / (velocities.var(axis=0) + 1e-30)
    return coefficients.T, float(misfit.mean())


def field_from_path(states: Array, degree: int) -> tuple[Array, float]:
    """`regress_field` on the fourth-order central differences of consecutive states."""
    velocities = (8 * (states[3:-1] - states[1:-3]) - (states[4:] - states[:-4])) / 12
    return regress_field(states[2:-2], velocities, degree)


def invent_states(observed: Array, states: int, period: float, rng: np.random.Generator) -> Array:
    """The observed channels and random candidates for the hidden ones.

    A hidden variable is usually a derivative of an observed one, or a leaky integral of a product of the others.
    """
    columns = list(observed.T)
    while len(columns) < states:
        kind, memory = rng.random(), period * np.exp(rng.uniform(np.log(0.03), np.log(2)))
        seen = columns[rng.integers(observed.shape[1])]
        derivative_share, linear_share = (0.4, 0.85) if len(columns) == 1 else (0.1, 0.2)
        if kind < derivative_share:
            column = np.gradient(seen) if len(columns) == 1 or rng.random() < 0.5 else np.gradient(np.gradient(seen))
        else:
            drive = columns[rng.integers(len(columns))]
            if kind > linear_share:
                terms = monomials(np.array(columns).T, 2)[:, 1:]
                mixture = rng.standard_normal(len(terms.T)) * (rng.random() < 0.3)
                mixture[rng.integers(len(columns), len(mixture))] = 1.0
                drive = terms @ mixture
            # A variable that is unstable by itself integrates the future rather than the past.
            order = slice(None, None, -1 if rng.random() < 0.15 else 1)
            column = autoregress(np.exp(-1 / memory), np.convolve((drive - drive.mean())[order], [1, 1])[:-1])[order]
        columns.append((column - column.mean()) / (column.std() + 1e-30))
    return np.array(columns).T
