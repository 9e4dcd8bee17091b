"""A polynomial differential equation, which filters observations and runs on from a state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_count
from phasecast.base.model_file import require_shapes
from phasecast.dynamics.integrator import DenseField, Scheme, integrate_dense, runge_kutta
from phasecast.dynamics.kalman import extended_filter
from phasecast.numerics.monomials import monomial_count, monomial_derivatives, monomial_factors

MAX_PRECISION = 4
_KICK_STEPS = 8  # between disturbances: a small part of a period


class Filtered(NamedTuple):
    path: Array
    innovations: Array
    variances: Array
    gradients: Array
    covariance: Array  # of the last state


@dataclass(frozen=True, eq=False)
class Flow:
    """ds/dt = `coefficients` @ monomials(s). The first `channels` of s are what is observed.

    A forecast starts from the state that a Kalman filter finds in the history. That filter allows each variable a
    `disturbance` variance a step, and each observation one of `noise`.
    """

    coefficients: Array
    degree: int
    channels: int
    disturbance: Array
    noise: float
    stride: int = 1  # the unit of time, in samples. The filter reads one sample a unit
    precision: int = 0  # 0 is one fourth-order step a unit; p is 2^(p − 1) eighth-order steps

    def __post_init__(self) -> None:
        shape = self.states, monomial_count(self.states, self.degree)
        if self.coefficients.shape != shape or not 0 < self.channels <= self.states:
            require_shapes("the flow", coefficients=(None, shape))
        require_shapes("the flow", disturbance=(self.disturbance, (self.states,)))
        check_count("stride", self.stride)
        check_count("precision", self.precision, minimum=0, maximum=MAX_PRECISION)

    @property
    def states(self) -> int:
        return len(self.coefficients)

    @property
    def sees_whole_state(self) -> bool:
        """Whether the last sample alone fixes the state."""
        return self.states == self.channels and self.noise < 1e-6 * float(self.disturbance.min())

    @cached_property
    def field(self) -> DenseField:
        coefficients = np.array(self.coefficients, np.float64, order="C")
        derivatives = monomial_derivatives(self.states, self.degree)
        jacobian = (coefficients @ derivatives.reshape(len(derivatives), -1)).reshape(self.states, self.states, -1)
        return DenseField(monomial_factors(self.states, self.degree), coefficients, jacobian)

    @property
    def scheme(self) -> Scheme:
        return runge_kutta(8, 2 ** (self.precision - 1)) if self.precision else runge_kutta(4)

    def filter(self, observed: Array, gradients: bool = False, is_rough: bool = False) -> Filtered:
        """Run the filter over observations (times, channels). Rough derivatives are enough to search noisy ones."""
        observed = np.array(observed.reshape(len(observed), self.channels), np.float64, order="C")
        path, surprises = np.empty((len(observed), self.states)), np.empty((2, *observed.shape))
        slopes = np.zeros((*observed.shape, self.coefficients.size if gradients else 0))
        disturbance, covariance = self.disturbance.astype(np.float64), np.empty((self.states, self.states))
        extended_filter(
            self.field,
            None,
            self.scheme,
            observed,
            np.empty((len(observed), 0)),
            disturbance,
            float(self.noise),
            path,
            surprises,
            slopes,
            covariance,
            is_rough,
        )
        return Filtered(path, surprises[0], surprises[1], slopes, covariance)

    def run(self, states: Array, steps: int) -> Array:
        """The observed variables for `steps` units of time after each of `states`."""
        paths = np.full((len(states), steps, self.channels), np.nan)
        starts = np.array(states.reshape(len(states), self.states), np.float64, order="C")
        integrate_dense(self.field, None, self.scheme, starts, np.empty((len(states), steps, 0)), paths[..., None])
        return paths

    def disturbed_runs(self, states: Array, steps: int, rng: np.random.Generator) -> Array:
        """`run`, with the disturbances that the filter allows for."""
        whole, paths = replace(self, channels=self.states), np.empty((len(states), steps, self.channels))
        for start in range(0, steps, _KICK_STEPS):
            states = states + np.sqrt(_KICK_STEPS * self.disturbance) * rng.standard_normal(states.shape)
            part = whole.run(states, min(_KICK_STEPS, steps - start))
            paths[:, start : start + _KICK_STEPS], states = part[:, :, : self.channels], part[:, -1]
        return paths
