"""Series with known answers: chaotic flows and maps, noise, and mixed sines. The same call gives the same series."""

from collections.abc import Callable

from phasecast.base.arrays import Array
from phasecast.systems.flows import lorenz, lorenz16, mackey_glass, rossler
from phasecast.systems.maps import henon, logistic
from phasecast.systems.signals import brownian, mixed_sines, white_noise

SYSTEMS: dict[str, Callable[..., Array]] = {
    system.__name__.replace("_", "-"): system
    for system in (lorenz, lorenz16, mackey_glass, rossler, henon, logistic, brownian, white_noise, mixed_sines)
}

__all__ = [
    "SYSTEMS",
    "brownian",
    "henon",
    "logistic",
    "lorenz",
    "lorenz16",
    "mackey_glass",
    "mixed_sines",
    "rossler",
    "white_noise",
]
