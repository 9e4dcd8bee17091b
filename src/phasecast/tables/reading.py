"""Read a series from a delimited text file."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.series import in_time_order
from phasecast.base.timeline import place

Column = str | int


def read_series(
    path: PathLike, columns: Column | Sequence[Column] | None = None, time: Column | None = None
) -> pd.DataFrame:
    """The named columns of a CSV, TSV or whitespace file, indexed by time and in order; a gap is NaN.

    A column is a name or a position from 1. The path "-" is standard input.
    """
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    text = str(charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
    if not text.strip():
        raise InputError(f"{path} is empty, or is not text.")
    first = text.partition("\n")[0]
    separator = next((mark for mark in "\t;," if mark in first), r"\s+")
    cells = pd.read_csv(io.StringIO(text), sep=separator, header=None, dtype=str)
    if pd.to_numeric(cells.iloc[0], errors="coerce").isna().all():
        cells = cells.iloc[1:].set_axis(cells.iloc[0].tolist(), axis=1)
    else:
        cells.columns = [str(position + 1) for position in cells.columns]

    def find(column: Column) -> str:
        if column in cells.columns:
            return str(column)
        if str(column).isdigit() and 1 <= int(column) <= cells.shape[1]:
            return str(cells.columns[int(column) - 1])
        raise InputError(f"{path} has no column {column!r}. Its columns are {', '.join(cells.columns)}.")

    dated = [name for name in cells if cells[name].head(20).str.match(r"\d{4}-\d\d").all()]
    time_name = find(time) if time is not None else next(iter(dated), None)
    wanted = [columns] if isinstance(columns, str | int) else columns
    names = [find(column) for column in wanted] if wanted else [name for name in cells if name != time_name]
    if not wanted and len(names) > 1:
        raise InputError(f"{path} has several columns: {', '.join(names)}. Choose with --column.")
    try:
        frame = cells[names].astype(float).reset_index(drop=True)
        if time_name is not None:
            frame.index = pd.Index((pd.to_datetime if time_name in dated else pd.to_numeric)(cells[time_name]))
    except ValueError as error:
        raise InputError(f"{path} has text where a number or a date should be: {error}") from error
    frame = in_time_order(frame, str(path))
    positions, timeline = place(frame.index)
    length = int(positions[-1]) + 1
    return frame.set_axis(positions).reindex(range(length)).set_axis(timeline.labels(1 - length, length))
