"""Checks of options. Each returns the value in the one type that the kernels are compiled for."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from phasecast.base.errors import InputError


def check_count(name: str, value: object, minimum: int = 1, maximum: int | None = None) -> int:
    """A whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if maximum is not None and int(value) > maximum:
        raise InputError(f"{name} is limited to {maximum:,}, and {int(value):,} was asked for.")
    return int(value)


def check_real(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """A finite number within its limits."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (above < number < below and at_least <= number <= at_most):
        limits = {"above": above, "of at least": at_least, "below": below, "at most": at_most}
        wanted = " and".join(f" {words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit))
        raise InputError(f"{name} must be a finite number{wanted}, not {value!r}.")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """One of a few names."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def is_auto(value: object) -> bool:
    """Whether an option that may also be a number or an array is "auto"."""
    return isinstance(value, str) and value == "auto"
