"""Tables with months, quarters, years or dates across the top, turned so that time runs down."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from phasecast.base.time_columns import is_time_name
from phasecast.tables.cells import MONTHS, Kind, kind_of
from phasecast.tables.columns import ColumnName
from phasecast.tables.layout import SEPARATORS, SPACES, Dialect
from phasecast.tables.table import SAMPLE_ROWS, Table, TypedTable
from phasecast.tables.text import fixed_width

_YEAR = re.compile(r"[XYF]?((?:1[6-9]|2[01])\d\d)(?: \[YR\d+\])?")
_LEAST_TIMES = 5
_SEASONS = r"[JEG]FMAM[JG][JL]ASOND|(?<!\d)DJFMAMJJASON(?!D)"  # the initials of months, or of running three months


def wide_table(data: bytes, separator: str | None, names: Sequence[ColumnName], id: ColumnName | None) -> Table | None:
    """None if time runs down already, or if a column is asked for as it stands."""
    head = data[: 2**20].decode(errors="ignore").split("\n", SAMPLE_ROWS)[:-1]
    for dialect in map(Dialect, separator or SEPARATORS):
        rows = [dialect.split(line.lstrip("#% ")) if line.count(dialect.separator) > 3 else [] for line in head]
        for at, header in enumerate(rows[:-1]):
            if {str(name).lower() for name in names} & {cell.lower() for cell in header}:
                return None
            if table := _by_season(data, dialect, rows, at, names, id) or _by_time(data, dialect, rows, at, id):
                table.padded, table.separator = True, dialect.separator
                return table
            if sum(map(bool, header)) > 4 and Kind.TEXT not in map(kind_of, header):  # the samples have begun
                break
    return None


def _by_season(
    data: bytes, dialect: Dialect, rows: list[list[str]], at: int, names: Sequence[ColumnName], id: ColumnName | None
) -> Table | None:
    """A row for each year, and a column for each month or quarter."""
    header = rows[at]
    counts = "".join(
        chr(ord("a") + int(m[1]) % 26) if (m := re.fullmatch(r"(?:M|Q|Qtr ?)?(\d\d?)", c)) else " " for c in header
    )
    initials = "".join(
        cell[0].upper() if len(cell) in (1, 3) or cell.lower().rstrip(".") in MONTHS else " " for cell in header
    )
    run = re.search(_SEASONS, initials) or re.search("(?<!a)bcde(fghijklm(?!n)|(?!f))", counts)
    bare = len(header) in (13, 14) and _YEAR.fullmatch(header[0]) and len(rows[at - 1] if at else []) < len(header)
    if (
        not (run or bare)
        or any(str(name).isdigit() for name in names)
        or (run and len(run[0]) == 4 and "Q" not in header[run.start()])
    ):
        return None
    start, stop = run.span() if run else (1, 13)
    first = next(
        (row for row in rows[at + bool(run) :][:4] if len(row) >= stop and kind_of(row[stop - 1]) != Kind.TEXT), []
    )
    shift = int(start == 0)  # the years may have no heading
    year = next((i for i, cell in enumerate(first[: start + shift]) if _YEAR.fullmatch(cell)), None)
    if year is None:
        return None
    lines = data.decode().split("\n")[at + bool(run) :]
    fills = [line.strip() for line in lines if re.fullmatch(r"\s*-9[9.0]*\s*", line)]  # a closing line may state it
    lines = [line for line in lines if any(map(_YEAR.fullmatch, dialect.split(line)[year : year + 1]))]
    cells = pd.DataFrame([dialect.split(re.sub(r"(?<=\d)-(?=\d)", f"{dialect.separator}-", line)) for line in lines])
    if dialect.separator == SPACES and cells.isna().any(axis=None):
        aligned = fixed_width("\n".join(lines).encode(), cells.shape[1])
        cells = cells if aligned is None else aligned
    cells = cells.mask(cells.apply(pd.to_numeric, errors="coerce").isin(map(float, fills)))
    if not run:
        numbers = cells.apply(pd.to_numeric, errors="coerce")
        is_total = len(header) == 13 or numbers[13].rank().corr(numbers.iloc[:, 1:13].sum(axis=1).rank()) > 0.95
        if not (is_total and (numbers[0].diff()[1:].abs() == 1).all()):
            return None
    labels = {
        "year" if i == year else header[i - shift]: cells[i]
        for i in range(start + shift)
        if i == year or id or cells[i].nunique() > 1
    }
    part = "month" if stop - start == 12 else "quarter"
    table = _stacked(labels, part, range(1, stop - start + 1), cells.iloc[:, start + shift : stop + shift])
    table.notes.append(f"Read a row for each year and a column for each {part}.")
    return table


def _by_time(data: bytes, dialect: Dialect, rows: list[list[str]], at: int, id: ColumnName | None) -> Table | None:
    """A row for each series, and a column for each year or date."""
    header, times = rows[at], _times(rows[at])
    below = next(filter(None, rows[at + 1 :]), [""])
    if (
        not times
        or _times(below)
        or (min(times) and (kind_of(below[0]) in (Kind.DATE, Kind.CLOCK) or is_time_name(header[0])))
    ):
        return None
    body = (dialect.split(line) for line in data.decode().split("\n")[at + 1 :])
    cells = pd.DataFrame([row for row in body if any(kind_of(cell) == Kind.NUMBER for cell in row[min(times) :])])
    cells = cells.reindex(columns=range(len(header))).fillna("")
    labels = {header[i] or str(i + 1): cells[i] for i in range(min(times))}
    values = cells[list(times)].replace(r" [a-z]{1,3}$", "", regex=True)  # flags, as for a provisional value
    name = "year" if _YEAR.fullmatch(header[min(times)]) else "date"
    months = cells[0].str.lower().map(MONTHS)
    if months.count() == 12 and name == "year":
        return _stacked({"month": months.dropna()}, name, list(times.values()), values[months.notna()])
    if id is not None:
        table = _stacked(labels, name, list(times.values()), values)
    else:
        words = cells[[i for i in range(min(times)) if Kind.TEXT in map(kind_of, cells[i])] or list(range(min(times)))]
        titles = next((words[i] for i in words if words[i].is_unique), None)
        titles = [" ".join(row).strip() or "value" for row in words.to_numpy()] if titles is None else titles
        table = TypedTable(
            [(name, pd.Series(list(times.values()))), *zip(titles, map(pd.Series, values.to_numpy()), strict=True)]
        )
        table.columns[1:] = [
            replace(c, aliases=tuple(row)) for c, row in zip(table.columns[1:], words.to_numpy(), strict=True)
        ]
    table.time = name
    return table


def _times(cells: list[str]) -> dict[int, str]:
    """The years or dates that head the columns, by position."""
    years = {i: match[1] for i, cell in enumerate(cells) if (match := _YEAR.fullmatch(cell))}
    steps = np.diff(np.array(list(years.values()), int))
    times = (
        years
        if abs(np.sign(steps).sum()) == len(steps) > 0
        else {i: c for i, c in enumerate(cells) if kind_of(c) == Kind.DATE}
    )
    return times if len(times) >= max(_LEAST_TIMES, len(cells) / 2) else {}


def _stacked(labels: dict[str, pd.Series], name: str, headings: Sequence[object], values: pd.DataFrame) -> Table:
    named = [(label, cells.repeat(len(headings))) for label, cells in labels.items()]
    return TypedTable(
        [*named, (name, pd.Series(list(headings) * len(values))), ("value", pd.Series(values.to_numpy().ravel()))]
    )
