"""Tables with months, quarters, years or dates across the top, turned so that time runs down."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.time_columns import is_time_name
from phasecast.tables.cells import MONTHS, Kind, kind_of
from phasecast.tables.columns import ColumnName
from phasecast.tables.delimited import fixed_width
from phasecast.tables.layout import SEPARATORS, SPACES, Dialect
from phasecast.tables.table import SAMPLE_ROWS, Table, TypedTable

_YEAR = re.compile(r"[XYF]?((?:1[6-9]|2[01])\d\d)(?: \[YR\d+\]|\.0)?")
_MONTHS = "JFMAMJJASOND"
# A month is headed by its name, its number or the three months around it. Numbers that run on are no months.
_NUMBERED = {form.format(n): n for n in range(1, 13) for form in ("{}", "{:02}", "m{:02}")}
_HEADINGS = MONTHS | _NUMBERED | {f"d{_MONTHS}j".lower()[n - 1 : n + 2]: n for n in range(1, 13)}
_INITIALS = {key: _MONTHS[n - 1] for key, n in _HEADINGS.items()} | {"0": "!", "13": "!"}
Times = dict[int, Any]
Id = ColumnName | None


def wide_table(data: bytes, separator: str | None, names: Sequence[ColumnName], id: Id) -> Table | None:
    """The table with time running down, or None if it does so already or if a column is asked for as it stands."""
    head, asked = data[: 2**20].decode(errors="ignore").split("\n", SAMPLE_ROWS)[:-1], {str(n).lower() for n in names}
    for dialect in map(Dialect, separator or SEPARATORS):
        above: list[str] = []
        for at, line in enumerate(head[:-1]):
            if line.count(dialect.separator) < 4:
                continue
            header = dialect.split(line.lstrip("#% "))
            if asked & {cell.lower() for cell in header}:
                return None
            # Without a header, a row of months is a year, twelve values and perhaps their total.
            headless = len(header) in (13, 14) and len(above) < len(header) and _YEAR.fullmatch(header[0])
            table = None
            if times := _times(header):
                table = _by_time(data.decode().split("\n")[at + 1 :], dialect, header, times, id)
            elif (headless or _seasons(header)) and not any(map(str.isdigit, asked)):
                first, headings = (at, []) if headless else (at + 1, header)
                table = _by_season(data.decode().split("\n")[first:], dialect, headings, id)
            if table:
                table.padded, table.separator, table.row_word = True, dialect.separator, "value"
                return table
            if sum(map(bool, header)) > 4 and Kind.TEXT not in map(kind_of, header):  # the samples have begun
                break
            above = header or above
    return None


def _frame(rows: Iterable[list[str]]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(zip_longest(*rows))), dtype=object)


def _seasons(header: list[str]) -> re.Match[str] | None:
    """The run of cells that head the twelve months or the four quarters, as a match with a letter for each cell."""
    cells = (re.sub(r"^q(tr)? ?[1-4]$", "q", cell.lower().rstrip(".")) for cell in header)
    initials = "".join(_INITIALS.get(cell, cell.upper() if len(cell) == 1 else " ") for cell in cells)
    return re.search(f"(?<!!){_MONTHS}(?!!)|QQQQ", initials)


def _times(cells: list[str]) -> Times:
    """The years or dates that head the columns, by position."""
    years = {i: int(match[1]) for i, cell in enumerate(cells) if (match := _YEAR.fullmatch(cell))}
    in_order = abs(np.sign(np.diff(list(years.values()))).sum()) == len(years) - 1 > 0
    times: Times = years if in_order else {i: cell for i, cell in enumerate(cells) if kind_of(cell) == Kind.DATE}
    return times if len(times) >= max(5, len(cells) / 2) else {}


def _by_season(lines: list[str], dialect: Dialect, header: list[str], id: Id) -> Table | None:
    """A row for each year, and a column for each month or quarter. Without a header, the years come first."""
    start, stop = run.span() if (run := _seasons(header)) else (1, 13)
    header, start, stop = (["", *header], 1, stop + 1) if start == 0 else (header, start, stop)
    years = (i for line in lines[:4] for i, cell in enumerate(dialect.split(line)[:start]) if _YEAR.fullmatch(cell))
    if (year := next(years, None)) is None:
        return None
    fills = [float(line) for line in lines if re.fullmatch(r"\s*-9+(\.\d*)?\s*", line)]  # a closing line may state it
    lines = [line for line in lines if any(map(_YEAR.fullmatch, dialect.split(line)[year : year + 1]))]
    cells = _frame(dialect.split(re.sub(r"(?<=\d)-(?=\d)", f"{dialect.separator}-", line)) for line in lines)
    if dialect.separator == SPACES and cells.isna().any(axis=None):
        cells = cells if (aligned := fixed_width("\n".join(lines).encode(), cells.shape[1])) is None else aligned
    cells = cells.reindex(columns=range(max(stop, cells.shape[1])))
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    if not header:  # the years must follow each other, and a further column must be their total or mean
        has_more = cells.shape[1] > 13 and not numbers[13].corr(numbers.iloc[:, 1:13].sum(axis=1)) > 0.95
        if has_more or (numbers[0].diff()[1:].abs() != 1).any():
            return None
    labels = {header[i]: cells[i] for i in range(start) if i != year and (id or cells[i].nunique() > 1)}
    part = "month" if stop - start == 12 else "quarter"
    values = cells.mask(numbers.isin(fills)).iloc[:, start:stop]
    return _stacked(labels | {"year": cells[year]}, part, range(1, stop - start + 1), values)


def _by_time(lines: list[str], dialect: Dialect, header: list[str], times: Times, id: Id) -> Table | None:
    """A row for each series, and a column for each year or date."""
    start, name = min(times), "year" if isinstance(times[min(times)], int) else "date"
    rows = (row for row in map(dialect.split, lines) if Kind.NUMBER in map(kind_of, row[start:]))
    first = next(rows, [])
    runs_down = (Kind.DATE, Kind.CLOCK, Kind.NUMBER if is_time_name(header[0]) else None)
    if not first or _times(first) or (start and kind_of(first[0]) in runs_down):
        return None
    cells = _frame([first, *rows]).reindex(columns=range(len(header))).fillna("")
    values = cells[list(times)].replace(r" [a-z]{1,3}$", "", regex=True)  # flags, as for a provisional value
    months = cells[0].str.lower().map(MONTHS).dropna()
    if len(months) == 12 and name == "year":
        return _stacked({"month": months}, name, list(times.values()), values.loc[months.index])
    words = cells[[i for i in cells if i not in times and Kind.TEXT in map(kind_of, cells[i])] or list(range(start))]
    if id is not None:
        labels = {header[i] or str(i + 1): cells[i] for i in cells if i in words or header[i] == id or i + 1 == id}
        table = _stacked(labels, name, list(times.values()), values)
    else:
        joined = [" ".join(row).strip() or "value" for row in words.to_numpy()]
        titles = next((words[i] for i in words if words[i].is_unique), joined)
        signals = zip(titles, map(pd.Series, values.to_numpy()), strict=True)
        table = TypedTable([(name, pd.Series(list(times.values()))), *signals])
        table.columns[1:] = (replace(c, aliases=tuple(words.loc[c.position - 1])) for c in table.columns[1:])
    table.time = name
    return table


def _stacked(labels: dict[str, pd.Series], name: str, headings: Sequence[object], values: pd.DataFrame) -> Table:
    named = {label: cells.repeat(len(headings)) for label, cells in labels.items()}
    named |= {name: pd.Series(list(headings) * len(values)), "value": pd.Series(values.to_numpy().ravel())}
    table = TypedTable(named.items())
    table.notes.append(f"Read a column for each {name}.")
    return table
