"""Signals that are not chaotic."""

import math

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.seeds import Seed, stream
from phasecast.systems.limits import check_samples


def white_noise(samples: int, *, random_state: Seed = 0) -> Array:
    """Independent standard normal values, of shape (samples,)."""
    return stream(random_state, "noise").standard_normal(check_samples(samples))


def brownian(samples: int, *, random_state: Seed = 0) -> Array:
    """A random walk with standard normal steps, of shape (samples,)."""
    return np.cumsum(white_noise(samples, random_state=random_state))


def mixed_sines(
    samples: int,
    *,
    weight: float | None = None,
    phase: float | None = None,
    period: float = math.sqrt(30),
    random_state: Seed = 0,
) -> Array:
    """a sin(2πn/period) + (1 − a) sin(4π(n/period + φ)) for n from 0, of shape (samples,).

    The weight a and the phase φ are drawn uniformly from [0, 1] unless given.
    """
    drawn_weight, drawn_phase = stream(random_state, "mixture").uniform(size=2)
    a = check_real("weight", drawn_weight if weight is None else weight)
    shift = check_real("phase", drawn_phase if phase is None else phase)
    cycles = np.arange(check_samples(samples)) / check_real("period", period, above=0)
    return a * np.sin(2 * np.pi * cycles) + (1 - a) * np.sin(4 * np.pi * (cycles + shift))
