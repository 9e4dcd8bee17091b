"""Find the columns that hold the time, and make one index of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from phasecast.base.date_parts import count_by_name, from_clock_codes, from_codes, from_parts, time_of_day
from phasecast.base.errors import InputError
from phasecast.base.time_columns import TimeCandidate, choose_time, is_time_name, names_an_order, plain_name
from phasecast.tables.cells import Kind
from phasecast.tables.columns import plain_numbers
from phasecast.tables.dates import day_part, parse_clock, parse_dates
from phasecast.tables.numbers import parse_numbers
from phasecast.tables.parts import PARTS, Parts, evident_parts, named_parts, part_values
from phasecast.tables.settings import stated_step
from phasecast.tables.table import Column, Table

_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d\d|\d+:\d\d|(?<![\d.])(19|20)\d\d([01]\d|(?!\d))")
_HHMM = re.compile(r"(?=.*\d{3})((\d{0,4}[0-5]\d|\d)( |$))+")
_REMEDY = "If it is, pass --time {} (time=). If not, pass --time none."


def find_time(
    table: Table, named: Column | None, signals: Sequence[Column], id: Column | None, formatted: bool
) -> Parts:
    """The columns of the time by their roles: a "date", a "clock", a "number" or a "year", and what follows that."""
    free = [_of_one_series(column, id) for column in table.columns if column not in [*signals, id]]
    eligible = [column for column in free if named in (None, column)]
    numeric = [column for column in eligible if column.kind == Kind.NUMBER and len(table.columns) > 1]
    texts = [column for column in eligible if column.kind == Kind.TEXT and (named or _looks_dated(column))]

    # First choice: a column of dates, best one that varies, or else a year and its parts.
    dates = [column for column in eligible if column.kind == Kind.DATE or (named and formatted)]
    dates += [column for column in numeric if _number_format(column, table) is not None]
    dates.sort(key=_is_constant)
    if formatted:
        dates += [column for column in free if is_time_name(column.name)] or texts or free or table.columns
    parts = [named_parts(free), *(evident_parts(free[free.index(column) :]) for column in numeric[:20])]
    parts = [found for found in parts if len(found) > 1 and found["year"] in eligible]
    numeric = [column for column in numeric if column not in dates]
    if dates or parts:
        found = _with_clock({"date": dates[0]} if dates else max(parts, key=len), free)
        # The day of a recording may stand in each row, beside the time since its start.
        one_day = len(found) == 1 and id is None and _is_constant(dates[0])
        if not (one_day and any(is_time_name(column.name) for column in numeric)):
            return found

    # Then a time of day, the column that the user named, and last a column of numbers that runs like a time.
    if clocks := [column for column in eligible if column.kind == Kind.CLOCK]:
        return {"clock": clocks[0]}
    if named:
        return {"date" if texts else "number": named}
    has_signal = len(numeric) > 1 or any(column.kind in (Kind.NUMBER, Kind.EMPTY) for column in signals)
    found = _running(table, numeric, id is not None) if has_signal else {}
    if texts and not found:
        raise InputError(
            f"Column {texts[0].name!r} holds times such as {texts[0].sample[0]!r}, in a form that is not known. "
            "Describe it with --date-format, as in '%d/%m/%Y %H:%M', or pass --time none."
        )
    return found


def _of_one_series(column: Column, id: Column | None) -> Column:
    """A long table's column with the samples of its first series, if enough of those come first."""
    own = list(compress(column.sample, (key == id.sample[0] for key in id.sample))) if id else []
    return replace(column, sample=own, spread=own) if len(own) >= min(12, len(column.sample) / 3) else column


def _is_constant(column: Column) -> bool:
    return len({*column.sample, *column.spread}) == 1


def _title(column: Column) -> str:
    return "date" if column.name == "1" else column.name


def _looks_dated(column: Column) -> bool:
    titled = is_time_name(column.name) and re.search(r"\d", column.sample[0])
    return bool(titled or (not column.repeats and all(map(_DATE_LIKE.search, column.sample[:5]))))


def _number_format(column: Column, table: Table) -> str | None:
    """How numbers stand for dates: "" for a code that starts with the year, and None where they do not."""
    if from_codes(plain_numbers(column.sample + column.spread * column.repeats), _title(column)) is not None:
        return ""
    titled = is_time_name(column.name) or re.fullmatch(r"index|(.* )?1", column.name)
    forms = {
        "excel": plain_name(column.name) == "date" and r"[234]\d{4}(\.\d+)?",  # from 1954 to 2036
        "%y%m%d": len(set(column.sample)) > 31 and r"\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])",
        "unix": table.unix_times and titled and r"1\d{9}",
        "unix-ms": table.unix_times and titled and r"1\d{12}|-?\d{3,8}00000|0",
    }
    fitting = (key for key, form in forms.items() if form and all(re.fullmatch(form, cell) for cell in column.sample))
    return next(fitting, None)


def _with_clock(roles: Parts, free: list[Column]) -> Parts:
    last = list(roles.values())[-1]
    if "hour" in roles or (":" in last.sample[0] and not last.repeats):
        return roles
    clocks = [c for c in free if c.kind == Kind.CLOCK and (last.repeats or c.position == last.position + 1)]
    hours = named_parts(free, ("hour", "minute", "second")) if last.repeats and "date" in roles else {}
    coded = [c for c in free if last.repeats and plain_name(c.name) == "time" and _HHMM.fullmatch(" ".join(c.sample))]
    return roles | ({"clock": clocks[0]} if clocks else hours or ({"hour": coded[0]} if coded else {}))


def _running(table: Table, numeric: list[Column], long: bool) -> Parts:
    """Where the file has no names, or states its step, a time has to come first or be called one."""
    if table.step or not table.headed:
        numeric = [c for c in numeric if c is numeric[0] or is_time_name(c.name, units=True)]
    names = [[name for name in (c.name, c.unit) if name not in ("", str(c.position + 1))] for c in numeric]
    values = [(plain_numbers(column.sample), plain_numbers(column.spread)) for column in numeric]
    if long:  # its rows may come in any order, which only a column with a telling name is allowed
        ordered = (np.unique if names_an_order(column.name) else pd.unique for column in numeric)
        values = [(distinct(spread),) * 2 for distinct, (_, spread) in zip(ordered, values, strict=True)]
    chosen = choose_time([TimeCandidate(own, *pair) for own, pair in zip(names, values, strict=True)], _REMEDY)
    if chosen is not None and names[chosen] and not any(is_time_name(name, units=True) for name in names[chosen]):
        table.notes.append(f"Took column {names[chosen][0]!r} for the time. If it is a signal, pass --time none.")
    return {} if chosen is None else {"number": numeric[chosen]}


def time_index(
    table: Table, roles: Parts, loaded: pd.DataFrame, date_format: str | None, decimal: str | None
) -> pd.Index:
    """A time for each row, missing where the row has none that can be read."""
    (role, lead), *rest = roles.items()
    cells, name = loaded[lead.position], None if lead.name == str(lead.position + 1) else lead.name
    parts = {part: part_values(loaded[column.position]) for part, column in roles.items() if part in PARTS}
    if role == "year":  # which may stand only in its first row
        parts["year"] = pd.Series(parts["year"]).ffill().to_numpy()
        index, name = from_parts(parts, count_by_name(roles["count"].name)), "date"
    elif cells.dtype.kind in "mM":
        index = pd.Index(cells.array)
    elif role == "clock":
        return _past_midnight(parse_clock(cells)).rename(name)
    elif lead.kind != Kind.NUMBER or (date_format := date_format or _number_format(lead, table)):
        cells = cells.astype(str).str.zfill(6) if date_format == "%y%m%d" and cells.dtype == np.int64 else cells
        index = parse_dates(cells, day_part(date_format) if rest else date_format, timed=bool(rest))
    else:
        values = parse_numbers(cells, decimal or table.decimal_mark(lead))[0]
        if (clock := from_clock_codes(values)) is not None:
            return _past_midnight(clock).rename(name)
        if (index := from_codes(values, _title(lead))) is None:
            return _counted(
                pd.Index(cells if cells.dtype == np.int64 else values, copy=False).rename(name), lead, table
            )
    if "clock" in roles and rest:
        index += parse_clock(loaded[roles["clock"].position])
    return (index + time_of_day(parts) if role == "date" and parts else index).rename(name)


def _counted(numbers: pd.Index, column: Column, table: Table) -> pd.Index:
    """Sample numbers as times, where the file states its step."""
    is_time = any(is_time_name(name, units=True) for name in (column.name, column.unit))
    step = stated_step([f"interval {column.unit}"]) or (None if is_time else table.step)
    if step is None or len(numbers) < 2 or np.median(np.diff(numbers)) != 1:
        return numbers
    return step.times(numbers, table.notes)


def _past_midnight(clock: pd.TimedeltaIndex) -> pd.TimedeltaIndex:
    day = pd.Timedelta(days=1)
    if clock.max() >= day:
        return clock
    turns = np.round(np.nan_to_num((clock[:-1] - clock[1:]) / day))
    return clock + pd.to_timedelta(np.append(0, np.cumsum(turns)), "D")
