"""Chaotic maps."""

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.checks import check_real
from phasecast.base.seeds import Seed, stream
from phasecast.numerics import kernel
from phasecast.systems.limits import check_bounded, check_samples

_SETTLING = 1000
_BELOW_ONE = 1 - 2.0**-53


def henon(samples: int, *, a: float = 1.4, b: float = 0.3, random_state: Seed = 0) -> Array:
    """Iterate the Hénon map, x ← 1 − ax² + y, y ← bx.

    Parameters
    ----------
    samples : int
        The length of the series.
    a, b : float
        The map's parameters.
    random_state : int, Generator or None
        The seed of the start. The first 1,000 steps are left out.

    Returns
    -------
    ndarray of shape (samples, 2)

    References
    ----------
    Hénon (1976), "A two-dimensional mapping with a strange attractor", Communications in Mathematical Physics.

    Examples
    --------
    >>> x, y = pc.systems.henon(100).T
    >>> np.allclose(x[1:], (1 - 1.4 * x**2 + y)[:-1])
    True
    """
    orbit = np.empty((_SETTLING + check_samples(samples), 2))
    orbit[0] = stream(random_state, "start").uniform(0, 0.1, 2)
    _iterate_henon(orbit, check_real("a", a), check_real("b", b))
    return check_bounded(orbit[_SETTLING:])


def logistic(samples: int, *, r: float = 4.0, random_state: Seed = 0) -> Array:
    """Iterate the logistic map, x ← rx(1 − x).

    Parameters
    ----------
    samples, random_state
        As in `henon`.
    r : float
        The growth rate, above 0 and at most 4.

    Returns
    -------
    ndarray of shape (samples,)

    References
    ----------
    May (1976), "Simple mathematical models with very complicated dynamics", Nature.

    Examples
    --------
    >>> np.unique(pc.systems.logistic(100, r=3.2).round(3))  # a cycle of period 2
    array([0.513, 0.799])
    """
    orbit = np.empty(_SETTLING + check_samples(samples))
    orbit[0] = stream(random_state, "start").uniform(0.1, 0.9)
    _iterate_logistic(orbit, check_real("r", r, above=0, at_most=4))
    return orbit[_SETTLING:]


@kernel
def _iterate_henon(orbit: Array, a: float, b: float) -> None:
    for n in range(1, len(orbit)):
        x, y = orbit[n - 1, 0], orbit[n - 1, 1]
        orbit[n, 0], orbit[n, 1] = 1 - a * x * x + y, b * x


@kernel
def _iterate_logistic(orbit: Array, r: float) -> None:
    for n in range(1, len(orbit)):
        # A value rounded up to 1 would send the orbit to 0 for good.
        orbit[n] = min(r * orbit[n - 1] * (1 - orbit[n - 1]), _BELOW_ONE)
