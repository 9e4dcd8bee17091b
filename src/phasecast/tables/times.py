"""Find the columns that hold the time, and make one index of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.time_columns import Candidate, choose_time, is_time_name, plain_name
from phasecast.tables.cells import Kind
from phasecast.tables.columns import plain_numbers
from phasecast.tables.dates import day_part, parse_clock, parse_dates
from phasecast.tables.numbers import parse_numbers
from phasecast.tables.parts import (
    Parts,
    code_scale,
    evident_parts,
    from_parts,
    named_parts,
    part_values,
    split_code,
    time_of_day,
)
from phasecast.tables.settings import stated_step
from phasecast.tables.table import Column, Table

_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d\d|\d+:\d\d|(?<![\d.])(19|20)\d\d(?!\d)")
_COMPACT = re.compile(r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])(?P<day>(0[1-9]|[12]\d|3[01])([0-2]\d([0-5]\d){0,2})?)?")
_REMEDY = "If it is, pass --time {} (time=). If not, pass --time none."


@dataclass(frozen=True)
class TimeColumns:
    """The columns by their roles: a "number", a "date", a "code" with its `scale`, a "clock", or the parts of a date."""

    roles: Parts
    date_format: str | None = None
    scale: float = 1

    def index(self, table: Table, loaded: pd.DataFrame, decimal: str | None) -> pd.Index:
        """A time for each row, missing where the row has none that can be read."""
        (role, lead), *rest = self.roles.items()
        cells, name = loaded[lead.position], None if lead.name == str(lead.position + 1) else lead.name
        parts = {
            role: part_values(loaded[c.position])
            for role, c in self.roles.items()
            if role not in ("date", "clock", "number")
        }
        if cells.dtype.kind in "mM":
            index = pd.Index(cells.array)
        elif role == "number":
            values = cells if cells.dtype == np.int64 else parse_numbers(cells, decimal or table.decimal_mark(lead))[0]
            return _counted(pd.Index(values, name=name), lead, table)
        elif role == "clock":
            return _past_midnight(parse_clock(cells)).rename(name)
        elif role == "date":
            index = parse_dates(cells, day_part(self.date_format) if rest else self.date_format)
        elif role == "code":
            index = from_parts(split_code(parts["code"], self.scale), "doy" if self.scale == 1000 else lead.name)
        else:
            index, name = from_parts(parts, self.roles["count"].name), "date"
        if "clock" in self.roles:
            index += parse_clock(loaded[self.roles["clock"].position])
        return (index + time_of_day(parts) if role == "date" and parts else index).rename(name)


def _counted(numbers: pd.Index, column: Column, table: Table) -> pd.Index:
    """Sample numbers as times, where the file states its step."""
    own = stated_step([f"interval {column.unit}"])
    step = own or (None if any(is_time_name(name, units=True) for name in (column.name, column.unit)) else table.step)
    if step is None or len(numbers) < 2 or np.median(np.diff(numbers)) != 1:
        return numbers
    table.notes.append(f"Took the step from {step.source!r}.")
    return step.times(numbers)


def find_time(
    table: Table, named: Column | None, signals: Sequence[Column], id: Column | None, date_format: str | None
) -> TimeColumns | None:
    """The time: from the named column, or else from dates, or else from a column that runs like a time."""
    free = [_of_one_series(column, id) for column in table.columns if column not in [*signals, id]]
    leads = [column for column in free if named in (None, column)]
    if found := _calendar(table, leads, free, date_format, bool(named)):
        return found
    for column in leads:
        if column.kind == Kind.CLOCK:
            return TimeColumns({"clock": column})
    if named:
        return TimeColumns({"date" if named.kind == Kind.TEXT else "number": named})
    dated = [c for c in free if c.kind == Kind.TEXT and len(set(c.sample)) > len(c.sample) / 2]
    dated = [
        c
        for c in dated
        if all(map(_DATE_LIKE.search, c.sample[:5])) or (is_time_name(c.name) and re.search(r"\d", c.sample[0]))
    ]
    if date_format:
        return TimeColumns(
            {"date": ([c for c in free if is_time_name(c.name)] or dated or free or table.columns)[0]}, date_format
        )
    numeric = [column for column in free if column.kind == Kind.NUMBER]
    if len(numeric) > 1 or any(column.kind in (Kind.NUMBER, Kind.EMPTY) for column in signals):
        if found := _running(table, numeric):
            return found
    for column in dated[:1]:
        raise InputError(
            f"Column {column.name!r} holds times such as {column.sample[0]!r}, in a form that is not known. "
            "Describe it with --date-format, as in '%d/%m/%Y %H:%M', or pass --time none."
        )
    return None


def _of_one_series(column: Column, id: Column | None) -> Column:
    """A long table's column, with samples that run as those of one series do."""
    if id is None:
        return column
    own = list(compress(column.sample, (key == id.sample[0] for key in id.sample)))
    if len(own) < 12 and len(column.spread) > len(column.sample) * 0.9 and len(set(column.spread)) > len(own):
        own = list(dict.fromkeys(column.spread))
    return replace(column, sample=own, spread=own)


def _calendar(
    table: Table, leads: list[Column], free: list[Column], date_format: str | None, named: bool
) -> TimeColumns | None:
    def with_clock(roles: Parts, date_format: str | None = None) -> TimeColumns:
        last = list(roles.values())[-1]
        repeats = len(set(last.sample)) < len(last.sample)
        clocks = [c for c in free if c.kind == Kind.CLOCK and (repeats or c.position == last.position + 1)]
        hours = named_parts(free, ("hour", "minute", "second")) if repeats and "date" in roles else {}
        has_clock = "hour" in roles or (":" in last.sample[0] and not repeats)
        return TimeColumns(roles | ({} if has_clock else {"clock": clocks[0]} if clocks else hours), date_format)

    for column in sorted(leads, key=lambda column: column.kind != Kind.DATE):
        if column.kind == Kind.DATE or (named and date_format):
            return with_clock({"date": column}, date_format)
        if column.kind != Kind.NUMBER or len(table.columns) < 2:
            continue
        titled = (
            bool(re.search("date|time|day|week|month|yyyy|period|^1$", column.name, re.I))
            or is_time_name(column.name)
            or named
        )
        if not date_format and (scale := code_scale(column, titled)):
            return TimeColumns({"code": column}, scale=scale)
        compact = [_COMPACT.fullmatch(cell) for cell in column.sample + column.spread]
        if all(match and (titled or match["day"]) for match in compact) and (titled or len(set(column.sample)) > 1):
            return with_clock({"date": column}, date_format)
        if plain_name(column.name) == "date" and all(re.fullmatch(r"[234]\d{4}(\.\d+)?", c) for c in column.sample):
            return TimeColumns({"date": column}, date_format or "excel")  # a spreadsheet's days, from 1954 to 2036
    candidates = [named_parts(free), *(evident_parts(free[free.index(lead) :]) for lead in leads[:20])]
    parts = next((parts for parts in candidates if len(parts) > 1 and parts["year"] in leads), None)
    return with_clock(parts) if parts else None


def _running(table: Table, numeric: list[Column]) -> TimeColumns | None:
    """Only a first column can be the time without a name that says so, where the file has no names or states a step."""
    numeric = [
        column
        for column in numeric
        if (table.headed and not table.step)
        or column.position == 0
        or is_time_name(column.name, units=True)
        or (not table.headed and column is numeric[0])
    ]
    names = [[name for name in (c.name, c.unit) if name and name != str(c.position + 1)] for c in numeric]
    values = [(plain_numbers(column.sample), plain_numbers(column.spread)) for column in numeric]
    chosen = choose_time([Candidate(own, *pair) for own, pair in zip(names, values, strict=True)], _REMEDY)
    if chosen is not None and names[chosen] and not any(is_time_name(name, units=True) for name in names[chosen]):
        table.notes.append(f"Took column {names[chosen][0]!r} for the time. If it is none, pass --time none.")
    return None if chosen is None else TimeColumns({"number": numeric[chosen]})


def _past_midnight(clock: pd.TimedeltaIndex) -> pd.TimedeltaIndex:
    day = pd.Timedelta(days=1)
    if clock.max() >= day:
        return clock
    turns = np.round(np.nan_to_num((clock[:-1] - clock[1:]) / day))
    return clock + pd.to_timedelta(np.append(0, np.cumsum(turns)), "D")
