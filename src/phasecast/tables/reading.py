"""Read one series, or a long table of many, from a user's file."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.base.checks import check_choice
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.placing import place
from phasecast.base.series import in_time_order
from phasecast.base.time_columns import running_forward
from phasecast.tables.cells import GAP_WORDS, Kind, cell_text
from phasecast.tables.columns import ColumnName, find_column, signal_columns
from phasecast.tables.fills import Marker, Missing, blank_fills
from phasecast.tables.grid import on_even_grid, resampled, within
from phasecast.tables.numbers import parse_numbers
from phasecast.tables.sources import open_table
from phasecast.tables.table import Column
from phasecast.tables.times import find_time, time_index

Columns = ColumnName | Sequence[ColumnName] | None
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
        rows = _Rows(path, None, columns, time, Missing.of(missing), date_format, decimal, sheet, all_columns)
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
        rows = _Rows(path, id, columns, time, Missing.of(missing), date_format, decimal, sheet, all_columns)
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


@dataclass(frozen=True)
class _Signal:
    column: Column
    values: Array
    faulty: Mask


class _Rows:
    """A file's rows, parsed once. A bad cell raises only when a series that holds it is asked for."""

    def __init__(
        self,
        path: PathLike,
        id: ColumnName | None,
        columns: Columns,
        time: ColumnName | None,
        missing: Missing,
        date_format: str | None,
        decimal: str | None,
        sheet: str | None,
        all_columns: bool,
    ) -> None:
        if decimal is not None:
            check_choice("--decimal", decimal, (".", ","))
        names = np.array([] if columns is None else columns, object).ravel().tolist()
        self._table = table = open_table(path, sheet, names, id)
        chosen = list(dict.fromkeys(find_column(table, name) for name in names))
        table.narrow(chosen)
        self._ids = [] if id is None else [find_column(table, id)]
        time = table.time if time is None else time
        untimed = time == "none" and "none" not in [column.name for column in table.columns]
        named_time = None if time is None or untimed else find_column(table, time)
        roles = [column for column in [*self._ids, *chosen, named_time] if column]
        if len(set(roles)) < len(roles):
            raise InputError("One column cannot be two of the signal, the time and the id.")
        table.step = None if untimed else table.step
        searched = named_time or not (untimed or table.only_samples)
        clock = find_time(table, named_time, chosen, next(iter(self._ids), None), bool(date_format)) if searched else {}
        self._time_columns = list(clock.values())
        chosen = chosen or signal_columns(table, [*self._ids, *self._time_columns], bool(clock), all_columns)

        # A date such as 01022024 would lose its zero as a number.
        digits = [column for column in self._time_columns if column.kind == Kind.NUMBER and "%" in (date_format or "")]
        verbatim = [*self._ids, *digits]
        self._cells = table.load([*chosen, *self._time_columns], verbatim, decimal)
        self._times = time_index(table, clock, self._cells, date_format, decimal) if clock else None
        self._signals = [
            _Signal(c, *parse_numbers(self._cells[c.position], decimal or table.decimal_mark(c), missing.words))
            for c in chosen
        ]
        self._missing = replace(missing, settled=True) if table.only_samples else missing

    def where(self, row: int) -> str:
        return f"{self._table.row_word.title()} {self._cells.index[row]:,}"

    def groups(self) -> Iterator[tuple[Hashable, Indices]]:
        """Each id, and its rows."""
        ids = self._cells[self._ids[0].position].astype(object).fillna("")
        codes, keys = pd.factorize(ids.map(lambda key: key.strip() if isinstance(key, str) else key))
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for key, rows in zip(keys.tolist(), members, strict=True):
            if len(rows := rows[self._has_value(rows)] if key == "" else rows):
                yield key, rows

    def series(self, members: Indices | slice, resample: Any, start: Any, stop: Any, uneven: bool) -> pd.DataFrame:
        rows = np.arange(len(self._cells)) if isinstance(members, slice) else members
        times = pd.RangeIndex(len(rows)) if self._times is None else self._times[members]
        notes, step, signals, units = list(self._table.notes), self._table.step, {}, {}
        if step and self._times is None:
            times = step.times(times, notes)
        if times.hasnans:
            self._check_undated(rows[times.isna()])
            rows, times = rows[times.notna()], times.dropna()
            times = times.astype(np.int64) if times.dtype.kind == "f" and not (times % 1).any() else times
        if start is not None or stop is not None:
            keep = within(times, start, stop)
            rows, times = rows[keep], times[keep]
        for signal in self._signals:
            name = signal.column.name
            name = f"{name} ({signal.column.position + 1})" if name in signals else name
            signals[name] = self._values(signal, rows, notes)
            if signal.column.unit not in ("", name):
                units[name] = signal.column.unit
        frame = in_time_order(pd.DataFrame(signals, running_forward(times), copy=False), "the file")
        if frame.index.name != times.name:
            notes.append(f"{times.name!r} counts back from the present, so the times have a minus sign.")
        if self._table.padded:
            known = np.flatnonzero(frame.notna().any(axis=1))
            frame = frame.iloc[known[0] : known[-1] + 1]
        if frame.index.is_unique and not times.is_unique:
            notes.append("The clock was put back from summer time. All times are on the clock of the last row.")
        frame = on_even_grid(frame, step, uneven, notes) if resample is None else resampled(frame, resample)
        frame.attrs = {"notes": notes, "signals": list(signals), "units": units}
        return frame

    def _has_value(self, rows: Indices) -> Mask:
        return np.any([~np.isnan(signal.values[rows]) | signal.faulty[rows] for signal in self._signals], axis=0)

    def _text(self, row: int, column: Column) -> str:
        return cell_text(self._cells[column.position].iloc[row])

    def _check_undated(self, rows: Indices) -> None:
        """Only empty rows may lack a time."""
        for row in rows[self._has_value(rows)][:1]:
            text = " ".join(self._text(row, column) for column in self._time_columns).strip()
            if text.lower() in GAP_WORDS:
                raise InputError(f"{self.where(row)} has a value but no time. Give it one, or remove it.")
            raise InputError(
                f"{self.where(row)} has {text[:40]!r} where a time should be. "
                "Correct it, or describe the dates with --date-format, as in '%d/%m/%Y'."
            )

    def _values(self, signal: _Signal, rows: Indices, notes: list[str]) -> Array:
        name = signal.column.name
        if (faulty := rows[signal.faulty[rows]]).size:
            text = self._text(faulty[0], signal.column)[:40]
            raise InputError(
                f"{self.where(faulty[0])} has {text!r} in column {name!r}, which is not a finite number. "
                f"Correct it or, if it marks a gap, pass --missing {text!r}."
            )
        values = signal.values[rows]
        if self._table.gap_fault and np.isnan(values).any():
            raise InputError(self._table.gap_fault)
        notes += blank_fills(values, name, self._missing)
        if np.isnan(values).all():
            raise InputError(f"Column {name!r} has no values: every row is a gap.")
        return values
