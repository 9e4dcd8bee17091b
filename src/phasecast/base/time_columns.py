"""Which column of numbers runs like a time: one rule for files and for frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.date_parts import from_codes
from phasecast.base.errors import InputError
from phasecast.base.spacing import find_grid

_TIME = (
    "time|timestamp|tmstamp|datetime|date|zeit|zeitstempel|datum|temps|tiempo|fecha|tijd|tid|czas|время|дата|时间|時間"
)
_TIME_NAME = re.compile(rf"(.* )?({_TIME}|epoch|elapsed|utc|[mhbr]?jd)( .*)?|t( [mun]?s| sec)?|x (value|axis)")
_UNIT_NAME = re.compile(
    r"(.* )?((year|yr|month|week|day|hour|minute|second|sec|msec|age)s?|jahr|année|año|ano|anno|jaar)( .*)?|[mµμun]?s"
)
_COUNT_NAME = re.compile(r"(sample|step|frame)s?")
_BEFORE_PRESENT = re.compile(
    r"(?<![A-Za-z])(ka|Ma|(?i:(cal|k?yrs?|years?|ka)?b\.?p|b2k|ago|before present))(?![A-Za-z])"
)
_LEAST_EVEN, _LEAST_UNEVEN = 8, 12  # rows: in fewer, a signal may well rise throughout
_IN_ORDER = 0.95  # the share of steps that go one way in a column that is called time
_CALENDARS = [(1000, 2200), (1e9, 2.2e9), (1e12, 2.2e12), (2.4e6, 2.5e6)]  # years, Unix s and ms, and Julian days


class _Likeness(IntEnum):
    NONE, ROW_NUMBER, DOUBTFUL, EVEN, COUNT, UNIT, TIME = range(7)


@dataclass(frozen=True)
class TimeCandidate:
    """A column's names, its first values, and values from all over it. Without a name it is a first column."""

    names: Sequence[str]
    first: Array
    spread: Array


def plain_name(name: str) -> str:
    """A name in lower case, without a unit in brackets, and with spaces between its words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", name).casefold()))


def is_time_name(name: str, units: bool = False) -> bool:
    """Whether a name says time or, with `units`, a unit of it."""
    return bool(_TIME_NAME.fullmatch(plain_name(name)) or (units and _UNIT_NAME.fullmatch(plain_name(name))))


def names_an_order(name: str) -> bool:
    """Whether a name says time even where its values are shuffled. T is a temperature, and an age a property."""
    word = plain_name(name)
    is_unit = " " not in word and word != "age" and is_time_name(name, units=True)
    return name != "T" and bool(is_time_name(name) or is_unit or _COUNT_NAME.fullmatch(word))


def running_forward(times: pd.Index) -> pd.Index:
    """Ages before the present with a minus sign, so that later times are larger. Other times come back as they are."""
    name = str(times.name)
    if times.dtype.kind in "if" and _BEFORE_PRESENT.search(name) and times.max() > -times.min():
        return (0 - times).rename(f"minus {name}")
    return times


def is_row_number(values: Array) -> bool:
    return bool(len(values) > 1 and values[0] in (0, 1) and (np.diff(values) == 1).all())


def choose_time(candidates: Sequence[TimeCandidate], remedy: str, all_signals: bool = False) -> int | None:
    """Which candidate is the time. Where one may be, the error ends in `remedy`, with its name in place of {}.

    With `all_signals`, the user gave every column as a signal, so one that merely rises or falls is no time.
    """
    likenesses = [_likeness(candidate) for candidate in candidates]
    if all_signals:
        likenesses = [
            _Likeness.NONE if likeness == _Likeness.DOUBTFUL and not _is_even(candidate.first) else likeness
            for likeness, candidate in zip(likenesses, candidates, strict=True)
        ]
    if not any(likenesses):
        return None
    best = int(np.argmax(likenesses))
    if likenesses[best] == _Likeness.DOUBTFUL:
        name, values = (candidates[best].names or ["1"])[0], candidates[best].first
        way = "rises" if values[-1] > values[0] else "falls"
        raise InputError(f"Column {name!r} {way} throughout, so it may be the time. {remedy.replace('{}', repr(name))}")
    return best


def _likeness(column: TimeCandidate) -> _Likeness:
    values = column.first
    if len(values) < 2 or not np.ptp(values):
        return _Likeness.NONE
    rises = np.diff(values) * (1 if np.mean(np.diff(values) >= 0) >= np.mean(np.diff(values) <= 0) else -1)
    rising = values[-1] > values[0]
    overall = np.diff(column.spread) * (1 if rising else -1)
    in_order = min(np.mean(rises >= 0), np.mean(np.append(overall, 0) >= 0)) > _IN_ORDER
    if name := next(filter(is_time_name, column.names), None):
        is_plain = plain_name(name) in _TIME.split("|")
        ordered = np.mean(rises >= 0) > _IN_ORDER or _is_even(np.sort(values))
        return _Likeness.TIME if is_plain or ordered else _Likeness.NONE
    if from_codes(values, " ".join(column.names)) is not None:
        return _Likeness.UNIT
    units = [unit for name in column.names for unit in [name, *re.findall(r"[(\[](\w+)[)\]]", name)]]
    timed = any(_UNIT_NAME.fullmatch(plain_name(unit)) for unit in units)
    even, steady = _is_even(values), np.mean(rises > 0) > 0.5
    if timed and not in_order and _is_even(np.sort(values)):  # shuffled
        return _Likeness.UNIT
    if not in_order or not (even or len(values) >= _LEAST_UNEVEN):
        return _Likeness.NONE
    if timed:
        return _Likeness.UNIT if steady else _Likeness.DOUBTFUL
    if not steady or rises.min() < 0 or overall.min(initial=0) < 0:
        return _Likeness.NONE
    if any(_COUNT_NAME.fullmatch(plain_name(name)) for name in column.names):
        return _Likeness.COUNT
    unnamed = not column.names or plain_name(column.names[0]) in ("index", "unnamed 0")
    if len(values) < _LEAST_EVEN and not unnamed:
        return _Likeness.NONE
    if is_row_number(values):
        return _Likeness.ROW_NUMBER
    if even and any(low <= values.min() and values.max() <= high for low, high in _CALENDARS):
        return _Likeness.COUNT
    return _Likeness.EVEN if rising and (even or unnamed) else _Likeness.DOUBTFUL


def _is_even(values: Array) -> bool:
    """Whether values run either way by one step, gaps and the rounding of their digits aside."""
    elapsed = np.abs(values - values[0])
    grid = find_grid(elapsed) if np.diff(elapsed).min() > 0 else None
    if grid is None or grid.positions[-1] >= 1.5 * len(values):
        return False
    # A signal that grows smoothly has nearly equal steps too, but it bends away from the line.
    return grid.jitter < 0.1
