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
    """x ← 1 − ax² + y, y ← bx (Hénon 1976), of shape (samples, 2)."""
    orbit = np.empty((_SETTLING + check_samples(samples), 2))
    orbit[0] = stream(random_state, "start").uniform(0, 0.1, 2)
    _iterate_henon(orbit, check_real("a", a), check_real("b", b))
    return check_bounded(orbit[_SETTLING:])


def logistic(samples: int, *, r: float = 4.0, random_state: Seed = 0) -> Array:
    """x ← rx(1 − x), of shape (samples,)."""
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
