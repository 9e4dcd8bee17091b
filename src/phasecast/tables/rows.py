"""From the rows of a table to one series or many."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array, Indices, Mask
from phasecast.base.checks import check_choice
from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.base.series import in_time_order
from phasecast.base.time_columns import running_forward
from phasecast.tables.cells import GAP_WORDS, Kind, cell_text
from phasecast.tables.columns import ColumnName, find_column, signal_columns
from phasecast.tables.fills import Missing, blank_fills
from phasecast.tables.grid import on_even_grid, resampled, within
from phasecast.tables.numbers import parse_numbers
from phasecast.tables.sources import open_table
from phasecast.tables.table import Column
from phasecast.tables.times import find_time, time_index

Columns = ColumnName | Sequence[ColumnName] | None


@dataclass(frozen=True)
class _Signal:
    column: Column
    values: Array
    faulty: Mask


class Rows:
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
        codes, written = pd.factorize(self._cells[self._ids[0].position], use_na_sentinel=False)
        stripped = written.astype(object).fillna("").map(lambda key: key.strip() if isinstance(key, str) else key)
        merged, keys = pd.factorize(stripped)
        codes = merged[codes]
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for key, rows in zip(keys.tolist(), members, strict=True):
            if len(rows := rows[self._has_value(rows)] if key == "" else rows):
                yield key, rows

    def series(self, members: Indices | slice, resample: Any, start: Any, stop: Any, uneven: bool) -> pd.DataFrame:
        rows = pd.RangeIndex(len(self._cells))[members]
        times = pd.RangeIndex(len(rows)) if self._times is None else self._times[members]
        notes, step, signals, units = list(self._table.notes), self._table.step, {}, {}
        if step and self._times is None:
            times = step.times(times, notes)
        if times.hasnans:
            self._check_undated(rows[times.isna()].to_numpy())
            rows, times = rows[times.notna()], times.dropna()
            times = times.astype(np.int64) if times.dtype.kind == "f" and not (times % 1).any() else times
        if start is not None or stop is not None:
            keep = within(times, start, stop)
            rows, times = rows[keep], times[keep]
        members = members if len(rows) == len(self._cells) else rows.to_numpy()
        for signal in self._signals:
            name = signal.column.name
            name = f"{name} ({signal.column.position + 1})" if name in signals else name
            signals[name] = self._values(signal, members, notes)
            if signal.column.unit not in ("", name):
                units[name] = signal.column.unit
        frame = in_time_order(pd.DataFrame(signals, running_forward(times), copy=False), "the file")
        if frame.index.name != times.name:
            notes.append(f"{times.name!r} counts back from the present, so the times have a minus sign.")
        if self._table.padded:
            known = np.flatnonzero(frame.notna().any(axis=1))
            frame = frame.iloc[known[0] : known[-1] + 1]
        if times.dtype.kind == "M" and not times.is_unique and frame.index.is_unique:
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

    def _values(self, signal: _Signal, rows: Indices | slice, notes: list[str]) -> Array:
        name = signal.column.name
        if (faulty := signal.faulty[rows]).any():
            row = np.arange(len(signal.faulty))[rows][faulty.argmax()]
            text = self._text(row, signal.column)[:40]
            raise InputError(
                f"{self.where(row)} has {text!r} in column {name!r}, which is not a finite number. "
                f"Correct it or, if it marks a gap, pass --missing {text!r}."
            )
        values = signal.values[rows]
        if self._table.gap_fault and np.isnan(values).any():
            raise InputError(self._table.gap_fault)
        notes += blank_fills(values, name, self._missing)
        if np.isnan(values).all():
            raise InputError(f"Column {name!r} has no values: every row is a gap.")
        return values
