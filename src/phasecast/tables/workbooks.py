"""A sheet of an Excel or OpenDocument workbook, as text."""

import csv
import datetime
import io
import re
import zipfile
from typing import Any

import pandas as pd

from phasecast.base.errors import InputError
from phasecast.tables.table import SAMPLE_ROWS

_UNSTORED = re.compile(rb"(</f>|<f [^>]*/>)(</c>|<v ?/>|<v></v>)")


def sheet_text(data: bytes, sheet: str | None) -> bytes:
    """Sheets have the titles, units and totals that text files have, so they are read as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"There is no sheet {sheet!r}. The sheets are {', '.join(map(repr, book.sheet_names))}.")
        names = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        cells = {name: found.to_python(skip_empty_area=False) for name, found in sheets.items() if found.height}
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened: {error}.") from error
    filled = [name for name, rows in cells.items() if sum(float in map(type, row) for row in rows) > 5] or list(cells)
    if len(filled) > 1:
        raise InputError(f"Several sheets hold data: {', '.join(map(repr, filled))}. Choose one with --sheet.")
    rows = cells[filled[0]] if filled else []
    margin = sheets[filled[0]].start[1] if filled else 0  # type: ignore[index]
    text = io.StringIO()
    clocks = [datetime.time in map(type, column) for column in zip(*rows[:SAMPLE_ROWS], strict=True)][margin:]
    typed = (map(_as_typed, row[margin:], clocks, strict=True) for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(typed)
    return text.getvalue().encode()


def _as_typed(cell: Any, is_clock: bool) -> Any:
    if is_clock and isinstance(cell, datetime.date) and cell.year < 1910:  # a time past 24:00 is a date in 1900
        cell = pd.Timestamp(cell) - pd.Timestamp(1899, 12, 31 if (cell.year, cell.month) < (1900, 3) else 30)
    if isinstance(cell, str):
        return " ".join(cell.split())
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def has_unstored_formulas(data: bytes) -> bool:
    archive = zipfile.ZipFile(io.BytesIO(data))
    sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/s"))
    return any(_UNSTORED.search(archive.read(name)) for name in sheets)
