"""Fill values: numbers such as −999.99 that stand for a gap."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError

_NINES = [float(f"{'9' * whole}.{'9' * decimals}") for whole in range(2, 10) for decimals in range(5)]
_INTEGER_LIMITS = [-(2.0**15), 1 - 2.0**15, 2.0**15 - 1, 2.0**16 - 1, -(2.0**31), 1 - 2.0**31, 2.0**31 - 1]
_SMALL = [-1.0, -9.0, -9.9, -9.99, -9.999]
_USUAL = np.array([*_NINES, *(-nine for nine in _NINES), *_INTEGER_LIMITS, *_SMALL, -888.0, -8888.0, -7777.0])
_CANDIDATES = np.unique([_USUAL, _USUAL.astype(np.float32)])
_MANY_VALUES = 4  # distinct ones: fewer are the levels of a setting or a price
_QUICKER_TO_SORT = 30  # candidates: a pass through the values for each of more takes longer
_HUGE = 1e20  # netCDF fills with 9.97e36, and GrADS and CMIP with 1e20

Marker = float | str


@dataclass(frozen=True)
class Missing:
    """What the user says marks a gap. `settled` takes every other value for a measurement."""

    numbers: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    settled: bool = False

    @classmethod
    def of(cls, missing: Marker | Iterable[Marker] | None) -> Missing:
        if missing is None:
            return cls()
        markers = [missing] if isinstance(missing, str) or not isinstance(missing, Iterable) else list(missing)
        numbers, words = [], []
        for marker in map(str, markers):
            words.append(marker.strip())
            with suppress(ValueError):
                numbers.append(float(marker.replace("−", "-").replace(",", ".")))
        return cls(tuple(numbers), tuple(words), settled=not markers or "none" in map(str.lower, words))


def blank_fills(values: Array, name: str, missing: Missing) -> list[str]:
    """Turn fill values into NaN in place, and return a note on each that was not named. Refuses one in doubt."""
    if len(named := np.array(missing.numbers)):
        with np.errstate(over="ignore"):
            values[np.isin(values, [named, named.astype(np.float32)])] = np.nan
    low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    extremes = [end for end in {low, high} if abs(end) >= 0.99 * _HUGE]
    possible = _CANDIDATES[(low <= _CANDIDATES) & (high >= _CANDIDATES)]
    # A small one counts only at an end of the range, which it cannot reach unless a large one is taken out.
    suspects = possible[(np.abs(possible) >= 90) | (possible == low) | (possible == high)]
    if missing.settled or not (extremes or len(suspects) > _QUICKER_TO_SORT or np.isin(values, suspects).any()):
        return []
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    present = possible[np.searchsorted(ordered, possible) < np.searchsorted(ordered, possible, "right")]
    notes = []
    for value in sorted([*present, *extremes], key=abs, reverse=True):
        rest = _without(ordered, [value])
        count = len(ordered) - len(rest)
        # One fill value must not hide another.
        plain = _without(rest, present[np.abs(present) > 900]) if abs(value) > 900 else rest
        if _is_certain(value, count, plain):
            values[values == value], ordered = np.nan, rest
            notes.append(f"Took {value:.7g} in {name!r} for a fill value: {count:,} gap{'s' * (count > 1)}.")
        elif _is_doubtful(value, count, plain):
            raise InputError(
                f"Column {name!r} holds {value:.7g} in {count:,} of its rows, and the other values run from "
                f"{plain[0]:.7g} to {plain[-1]:.7g}. If it marks a gap, pass --missing {value:.7g}. "
                "If it is a measurement, pass --missing none."
            )
    return notes


def _without(ordered: Array, values: Iterable[float]) -> Array:
    """Rising numbers without these rising values."""
    ends = [np.searchsorted(ordered, value, side) for value in values for side in ("left", "right")]
    return np.concatenate(np.split(ordered, ends)[::2])


def _distance_outside(value: float, rest: Array) -> float:
    return float(max(rest[0] - value, value - rest[-1], 0))


def _is_certain(value: float, count: int, rest: Array) -> bool:
    """A usual fill value that lies far outside all measurements."""
    if abs(value) >= 0.99 * _HUGE:
        return bool(len(rest) and np.abs(rest[np.abs(rest) != abs(value)]).max(initial=0) < 1e-6 * abs(value))
    if not len(rest):
        return value < -900
    distance, span = _distance_outside(value, rest), rest[-1] - rest[0]
    # A price may be 999, and a sensor may switch between its limits.
    plausible = count > len(rest) or len(np.unique(rest[:: max(len(rest) // 1000, 1)])) < _MANY_VALUES
    if plausible and (value > 0 or value in _INTEGER_LIMITS):
        return False
    if value < -900:
        return bool(distance > span or rest[0] >= 0)
    return bool(distance > 3 * span and (value > max(900, 5 * rest[-1]) or -2 * distance < value < -90))


def _is_doubtful(value: float, count: int, rest: Array) -> bool:
    """A usual fill value that stands apart from the measurements, or is far more common than its neighbours."""
    if len(rest) < 3 or abs(value) >= 0.99 * _HUGE or (rest[0] == rest[-1] and abs(value) < 900):
        return False
    distance, span = _distance_outside(value, rest), rest[-1] - rest[0]
    if value < 0 <= rest[0]:  # the only negative value, unless the signal merely switches between −1, 0 and 1
        return bool(len(np.unique(rest[:: max(len(rest) // 1000, 1)])) > 2 or abs(value) > 90)
    if abs(value) < 90:
        return bool(distance > span)
    if distance > 0.25 * span:
        return True
    at = int(np.searchsorted(rest, value))
    # Among many rounded values the nearest are all alike, and must be counted in full.
    lowest, highest = rest[max(at - 200, 0)], rest[min(at + 200, len(rest)) - 1]
    near = rest[np.searchsorted(rest, lowest) : np.searchsorted(rest, highest, "right")]
    steps = np.diff(np.unique(near))
    if not len(steps) or 0 < value < 900:
        return False
    expected = len(near) * steps.min() / (max(near[-1], value) - min(near[0], value))
    return bool(count > 5 * expected + 3 or (value < -900 and value % 1 != 0 and expected < 0.05))
