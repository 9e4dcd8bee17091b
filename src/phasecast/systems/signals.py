"""Signals that are not chaotic."""

import math

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.seeds import Seed, stream
from phasecast.systems.limits import check_samples


def white_noise(samples: int, *, random_state: Seed = 0) -> Array:
    """Draw independent standard normal values.

    Parameters
    ----------
    samples : int
        The length of the series.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    ndarray of shape (samples,)

    Examples
    --------
    >>> print(pc.systems.white_noise(10_000).std().round(1))
    1.0
    """
    return stream(random_state, "noise").standard_normal(check_samples(samples))


def brownian(samples: int, *, random_state: Seed = 0) -> Array:
    """Draw a random walk with standard normal steps.

    Parameters
    ----------
    samples, random_state
        As in `white_noise`, which gives the steps.

    Returns
    -------
    ndarray of shape (samples,)

    Examples
    --------
    >>> print(np.diff(pc.systems.brownian(10_000)).std().round(1))
    1.0
    """
    return np.cumsum(white_noise(samples, random_state=random_state))


def mixed_sines(
    samples: int,
    *,
    weight: float | None = None,
    phase: float | None = None,
    period: float = math.sqrt(30),
    random_state: Seed = 0,
) -> Array:
    """Mix a sine with its second harmonic: a sin(2πn/period) + (1 − a) sin(4π(n/period + φ)), for n from 0.

    Parameters
    ----------
    samples : int
        The length of the series.
    weight, phase : float, optional
        The weight a and the phase φ. Each is drawn uniformly from [0, 1] unless given.
    period : float
        The period in samples.
    random_state : int, Generator or None
        The seed of the weight and the phase.

    Returns
    -------
    ndarray of shape (samples,)

    Examples
    --------
    >>> pc.systems.mixed_sines(4, weight=1, period=4).round(3)
    array([ 0.,  1.,  0., -1.])
    """
    drawn_weight, drawn_phase = stream(random_state, "mixture").uniform(size=2)
    a = check_real("weight", drawn_weight if weight is None else weight)
    shift = check_real("phase", drawn_phase if phase is None else phase)
    cycles = np.arange(check_samples(samples)) / check_real("period", period, above=0)
    return a * np.sin(2 * np.pi * cycles) + (1 - a) * np.sin(4 * np.pi * (cycles + shift))
