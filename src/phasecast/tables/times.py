"""Find the columns that hold the time, and make one index of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.spacing import find_grid
from phasecast.tables.cells import MONTHS, Kind
from phasecast.tables.columns import plain_name, plain_numbers
from phasecast.tables.dates import day_part, parse_clock, parse_dates
from phasecast.tables.numbers import parse_numbers
from phasecast.tables.table import Column, Table

_PARTS = {
    "year": ("year", "yr", "yyyy", "yy"),
    "month": ("month", "mon", "mo", "mm"),
    "day": ("day", "dy", "dd"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "min", "mn", "mm"),
    "second": ("second", "sec", "ss"),
}
_MONTHS = {name: number for number, name in enumerate(MONTHS.split("|"), 1)}
_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d\d|\d+:\d\d")
_TIME_NAME = re.compile(r"(.* )?(time|timestamp|datetime|date|zeit|epoch|elapsed)( .*)?|t( [mun]?s| sec)?")
_COUNTER_NAME = re.compile(r"(year|month|week|day|hour|minute|second|sec|sample|step|frame)s?|m?jd|index|unnamed 0|m?s")


@dataclass(frozen=True)
class TimeColumns:
    """`form` says how the columns make a time: a date perhaps with its time of day, a clock, parts, or a number."""

    form: Literal["date", "clock", "parts", "number"]
    columns: list[Column]
    date_format: str | None = None

    @property
    def name(self) -> str | None:
        name = self.columns[0].name
        return "date" if self.form == "parts" else None if name == str(self.columns[0].position + 1) else name

    def index(self, table: Table, cells: pd.DataFrame, decimal: str | None) -> pd.Index:
        """A time for each row, missing where the row has none that can be read."""
        lead, *rest = (cells[column.position] for column in self.columns)
        if lead.dtype.kind in "mM":
            index = pd.Index(lead.array)
        elif self.form == "number":
            values = parse_numbers(lead, decimal or table.decimal_mark(self.columns[0]))[0]
            index = pd.Index(lead.to_numpy() if lead.dtype == np.int64 else values)
        elif self.form == "parts":
            if self.columns[1].kind == Kind.TEXT:
                rest[0] = rest[0].str.strip().str[:3].str.lower().map(_MONTHS)
            parts = {name: parse_numbers(part, ".")[0] for name, part in zip(_PARTS, [lead, *rest], strict=False)}
            index = pd.DatetimeIndex(pd.to_datetime(pd.DataFrame({"day": 1} | parts), errors="coerce"))
        elif self.form == "clock":
            index = _past_midnight(parse_clock(lead))
        else:
            index = parse_dates(lead, day_part(self.date_format) if rest else self.date_format)
            if rest and self.columns[1].kind == Kind.NUMBER:
                index += pd.to_timedelta(parse_numbers(rest[0], ".")[0], "h")
            elif rest:
                index += parse_clock(rest[0])
        return index.rename(self.name)


def find_time(
    table: Table, named: Column | None, taken: Sequence[Column], date_format: str | None, long: bool
) -> TimeColumns | None:
    """The time: from the named column, or else from dates, or else from a column that counts like a clock."""
    free = [column for column in table.columns if column not in taken]
    leads = [named] if named else free
    for column in leads:
        if column.kind == Kind.DATE or _is_compact_date(table, column) or (named and date_format):
            clocks = [c for c in free if c.position == column.position + 1 and _is_time_of_day(c, column)]
            return TimeColumns("date", [column] if ":" in column.sample[0] else [column, *clocks], date_format)
        if _is_excel_date(column) and len(table.columns) > 1:
            return TimeColumns("date", [column], date_format or "excel")
    for column in leads:
        if parts := _date_parts(table, column, free):
            return TimeColumns("parts", parts)
    for column in leads:
        if column.kind == Kind.CLOCK:
            return TimeColumns("clock", [column])
    if named:
        return TimeColumns("date" if named.kind == Kind.TEXT else "number", [named])
    titled = [column for column in free if _TIME_NAME.fullmatch(plain_name(column.name))]
    titled += [c for c in free if c.kind == Kind.TEXT and all(map(_DATE_LIKE.match, c.sample[:5]))]
    if date_format:
        return TimeColumns("date", (titled or free or table.columns)[:1], date_format)
    numeric = [column for column in free if column.kind == Kind.NUMBER]
    if len(numeric) > 1 or any(column.kind in (Kind.NUMBER, Kind.EMPTY) for column in taken[long:]):
        counters = [column for column in numeric if _COUNTER_NAME.fullmatch(plain_name(column.name))]
        unnamed = [column for column in numeric[:1] if column.name == str(column.position + 1)]
        for column in [*titled, *counters, *unnamed]:
            if column.kind == Kind.NUMBER and _counts_time(column, column in titled, long):
                return TimeColumns("number", [column])
    for column in titled:
        if column.kind == Kind.TEXT and re.search(r"\d", column.sample[0]):
            raise InputError(
                f"Column {column.name!r} holds times such as {column.sample[0]!r}, in a form that is not known. "
                "Describe it with --date-format, as in '%d/%m/%Y %H:%M'."
            )
    return None


def _is_time_of_day(column: Column, date: Column) -> bool:
    hours = plain_name(column.name) == "hour" and len(set(date.sample)) < len(date.sample)
    return column.kind == Kind.CLOCK or (column.kind == Kind.NUMBER and hours)


def _is_excel_date(column: Column) -> bool:
    """Whether a column called date holds a spreadsheet's day numbers, from 1954 to 2036."""
    return plain_name(column.name) == "date" and all(re.fullmatch(r"[234]\d{4}(\.\d+)?", c) for c in column.sample)


def _is_compact_date(table: Table, column: Column) -> bool:
    """Whether the column holds dates such as 20240131 or 202401, which look like numbers."""
    form = r"(1[6-9]|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?"
    titled = re.search("date|time|day|month|yyyy|period", column.name, re.I) or column.name == "1"
    return bool(titled) and len(table.columns) > 1 and all(re.fullmatch(form, cell) for cell in column.sample)


def _date_parts(table: Table, lead: Column, free: list[Column]) -> list[Column]:
    """The columns of the year, the month, the day and so on, if `lead` is the first of them."""
    if table.headed:
        parts: list[Column] = []
        for names in _PARTS.values():
            found = [c for c in free if plain_name(c.name) in names and c not in parts]
            found = [
                c for c in found if c.kind == Kind.NUMBER or (len(parts) == 1 and c.sample[0][:3].lower() in _MONTHS)
            ]
            if not found:
                break
            parts.append(found[0])
        return parts if len(parts) > 1 and parts[0] == lead else []
    following = [column for column in free if 0 <= column.position - lead.position < 5]
    ranges = [(1000, 2200), (1, 12), (1, 31), (0, 23), (0, 59)]
    stamps = np.zeros(len(lead.sample))
    for count, (column, (low, high)) in enumerate(zip(following, ranges, strict=False), 1):
        values = plain_numbers(column.sample)
        if len(values) != len(stamps) or (values % 1).any() or values.min() < low or values.max() > high:
            break
        stamps = 100 * stamps + values
        if count > 1 and (np.diff(stamps) > 0).all():  # the parts end where they tell the rows apart
            return following[:count]
    return []


def _counts_time(column: Column, titled: bool, long: bool) -> bool:
    """A column that is called time need only be in order, or even. Any other must rise throughout."""
    values = plain_numbers(column.sample)
    if long and titled:
        return plain_name(column.name) != "t" or column.name.islower()
    values = np.unique(values) if long else values
    if len(values) < 2 or not np.ptp(values):
        return False
    rises = np.diff(values)
    if titled:
        ordered = max(np.mean(rises >= 0), np.mean(rises <= 0)) > 0.95
        return bool(ordered or plain_name(column.name) in ("time", "timestamp", "date") or _is_even(np.sort(values)))
    if long:
        return _is_even(values)
    sign = 1 if rises[0] > 0 or column.name.isdigit() else -1
    rising = all((sign * np.diff(part) > 0).all() for part in (values, plain_numbers(column.spread)))
    # Times that are uneven must be refused as such, not passed over.
    return rising and (len(values) >= 20 or _is_even(sign * values))


def _is_even(values: Array) -> bool:
    grid = find_grid(values - values[0]) if np.diff(values).min() > 0 else None
    return grid is not None and grid.positions[-1] < 1.5 * len(values)


def _past_midnight(clock: pd.TimedeltaIndex) -> pd.TimedeltaIndex:
    day = pd.Timedelta(days=1)
    if clock.max() >= day:
        return clock
    turns = np.round(np.nan_to_num((clock[:-1] - clock[1:]) / day))
    return clock + pd.to_timedelta(np.append(0, np.cumsum(turns)), "D")
