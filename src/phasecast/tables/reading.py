"""Read one series, or a long table of many, from a user's file."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.placing import place
from phasecast.tables.columns import ColumnName
from phasecast.tables.fills import Marker, Missing
from phasecast.tables.rows import Columns, Rows

Markers = Marker | Iterable[Marker] | None

_NAMED_COLUMNS = 12


def read_series(
    path: PathLike,
    columns: Columns = None,
    time: ColumnName | None = None,
    missing: Markers = None,
    date_format: str | None = None,
    resample: Any = None,
    *,
    start: Any = None,
    stop: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    uneven: bool = False,
    all_columns: bool = False,
) -> pd.DataFrame:
    r"""Read the signals in a file. What is ambiguous raises an `InputError` that names the option to settle it.

    Parameters
    ----------
    path : str or Path
        Text, a spreadsheet, JSON, Parquet, NumPy, WAV, MATLAB, EDF, HDF5 or NetCDF. "-" is standard input.
    columns, time : str or int, optional
        Names, or positions from 1; `columns` may be a list. One column of numbers, and a column of times, are found
        without them. time="none" takes the rows as evenly spaced, in the file's order.
    missing : float, str or list of them, optional
        Values or words that mark a gap. "none" takes every other value for a measurement.
    date_format : str, optional
        Such as "%d/%m/%Y", or "unix", "unix-ms" or "excel" for numbers that stand for dates.
    resample : str or float, optional
        Average to this step: "15min", "1D" or "1month" for dates, or a number where the times are numbers.
    start, stop : str, float or Timestamp, optional
        Keep the times from one to the other, both included. Without a time column, rows count from 0.
    decimal : {".", ","}, optional
        The decimal mark, where 1,234 could be read either way.
    sheet : str, optional
        The sheet of a workbook in which several hold data.
    uneven : bool
        Return uneven, jittered or repeated times as they are, for `analyze` and `discover`.
    all_columns : bool
        Without `columns`, take every column of numbers, and do not ask which is meant.

    Returns
    -------
    DataFrame
        Indexed by time, in order, with a row for each step and NaN for each gap. `attrs["notes"]` says what was
        decided on the way, and `attrs["units"]` has the file's units.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("tide.csv").write_text("date;level\n13.01.2024;1,5\n14.01.2024;2,5\n16.01.2024;2,0\n")
    >>> pc.read_series("tide.csv")["level"].tolist()  # the 15th is a gap
    [1.5, 2.5, nan, 2.0]
    """
    with _naming(path):
        rows = Rows(path, None, columns, time, Missing.of(missing), date_format, decimal, sheet, all_columns)
        return rows.series(slice(None), resample, start, stop, uneven)


def read_long_table(
    path: PathLike,
    id: ColumnName,
    columns: Columns = None,
    time: ColumnName | None = None,
    missing: Markers = None,
    date_format: str | None = None,
    resample: Any = None,
    *,
    start: Any = None,
    stop: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    all_columns: bool = False,
) -> dict[Hashable, pd.DataFrame | InputError]:
    """Read many series from one file, in which a column says which series each row belongs to.

    Parameters
    ----------
    id : str or int
        That column's name, or its position from 1.
    path, columns, time, missing, date_format, resample, start, stop, decimal, sheet, all_columns
        As in `read_series`.

    Returns
    -------
    dict
        For each id, in order of appearance, what `read_series` gives for its rows. A series that cannot be read has
        its `InputError` in its place; only a fault of the whole file is raised. Ids from text are strings, as
        written. Rows with values but no id are reported under "".

    Examples
    --------
    >>> table = pd.DataFrame({"shop": list("aabb"), "date": ["2024-01-01", "2024-01-02"] * 2, "sales": [3, 5, 8, 6]})
    >>> table.to_csv("shops.csv", index=False)
    >>> {shop: frame["sales"].tolist() for shop, frame in pc.read_long_table("shops.csv", "shop").items()}
    {'a': [3.0, 5.0], 'b': [8.0, 6.0]}
    """
    found: dict[Hashable, pd.DataFrame | InputError] = {}
    with _naming(path):
        rows = Rows(path, id, columns, time, Missing.of(missing), date_format, decimal, sheet, all_columns)
    for key, members in rows.groups():
        try:
            if key == "":
                raise InputError(f"{rows.where(members[0])} has no id.")
            found[key] = rows.series(members, resample, start, stop, uneven=False)
        except InputError as error:
            found[key] = error.with_traceback(None)
    return found


def describe_series(frame: pd.DataFrame) -> str:
    """Which columns, how many rows, which step and how many gaps a series that was read has."""
    units, gaps = frame.attrs.get("units", {}), int(frame.isna().any(axis=1).sum())
    names = ", ".join(f"{name!r} in {units[name]}" if name in units else repr(name) for name in frame.columns)
    if frame.shape[1] > _NAMED_COLUMNS:
        names = f"{frame.shape[1]:,} columns, {frame.columns[0]!s} to {frame.columns[-1]!s}"
    step = "uneven" if len(frame) > 1 else "unknown"
    with suppress(InputError):
        positions, timeline = place(frame.index)
        step, gaps = timeline.describe_step() if len(frame) > 1 else step, gaps + positions[-1] + 1 - len(frame)
    untimed = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    first, last = frame.index[[0, -1]].astype(str)
    span = "" if untimed else f" from {first} to {last}"
    return f"{names}: {len(frame):,} rows{span}, step {step}, {gaps:,} gap{'' if gaps == 1 else 's'}"


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{'Standard input' if path == '-' else path}: {error}") from error.__cause__
