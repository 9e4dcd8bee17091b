"""Which columns hold the signals, and which the time."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.time_columns import is_row_number, plain_name
from phasecast.tables.cells import Kind
from phasecast.tables.table import Column, Table

ColumnName = str | int
_ROW_NUMBER_NAMES = ("index", "unnamed 0", "row", "no", "id")


def find_column(table: Table, wanted: ColumnName) -> Column:
    """A column by its name, by its position from 1, or by its name in another case or without its unit."""
    name = str(wanted).strip()
    by_position = [column for column in table.columns if str(column.position + 1) == name]
    searches = [
        [] if isinstance(wanted, Integral) else [column for column in table.columns if column.name == name],
        by_position,
        [replace(column, name=name) for column in table.columns if name in (column.name, *column.aliases)],
        [column for column in table.columns if plain_name(column.name) == plain_name(name) != ""],
    ]
    found = next(filter(None, searches), [])
    if len(found) > 1:
        positions = " and ".join(str(column.position + 1) for column in found[:5]) + " and more" * (len(found) > 5)
        raise InputError(f"Columns {positions} are each named {name!r}. Choose one by its position.")
    if not found:
        close = difflib.get_close_matches(name, [column.name for column in table.columns], n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"There is no column {wanted!r}. The columns are {listed(table, table.columns)}.{hint}")
    return found[0]


def signal_columns(table: Table, taken: Sequence[Column], dated: bool, may_be_several: bool) -> list[Column]:
    """The column of numbers that is neither the time nor an id, nor a copy of them."""
    free = [column for column in table.columns if column not in taken]
    numeric = [column for column in free if column.kind == Kind.NUMBER]
    if len(numeric) > 1 and dated:
        numeric = [column for column in numeric if not _is_row_number(table, column)] or numeric
    if len(numeric) > 1 and not may_be_several:
        raise InputError(
            f"There are several columns of numbers: {listed(table, numeric)}. Choose with --column (columns=), "
            "or take all with --all-columns (all_columns=), and name a column of times with --time (time=)."
        )
    # A lone column with too much text in it is still the signal, and its first bad cell is the error to report.
    numeric = numeric or [column for column in free if column.kind in (Kind.TEXT, Kind.EMPTY)][-1:]
    if not numeric:
        raise InputError(f"There is no column of numbers besides the time, among {listed(table, table.columns)}.")
    return numeric


def _is_row_number(table: Table, column: Column) -> bool:
    named = (table.headed and column.name == "1") or plain_name(column.name) in _ROW_NUMBER_NAMES
    return (column.position == 0 and named) or is_row_number(plain_numbers(column.sample))


def plain_numbers(sample: list[str]) -> Array:
    """The plain numbers among some cells."""
    cells = (cell.replace(",", ".") for cell in sample)
    return np.array([float(cell) for cell in cells if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell)])


def listed(table: Table, columns: Sequence[Column]) -> str:
    names = [repr(c.name) if table.headed else f"{c.name} ({', '.join(c.sample[:2])}, ...)" for c in columns]
    return ", ".join(names[:30]) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
