"""What every format is read as: named columns, a sample of each, and the whole of the few that are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from phasecast.base.arrays import spread_evenly
from phasecast.base.errors import InputError
from phasecast.tables.cells import Kind, kind_of

_LIMITS = {"bytes": 2 * 2**30, "rows": 50_000_000, "columns": 10_000}
SAMPLE_ROWS = 200


def check_size(what: str, count: int) -> None:
    if count > _LIMITS[what]:
        raise InputError(f"It has more {what} than the limit of {_LIMITS[what]:,}. Split it, or keep a part.")


@dataclass(frozen=True)
class Column:
    """`sample` holds the text of its first cells, and `spread` of cells from all over it.

    `aliases` are the other header cells above it.
    """

    position: int
    name: str = field(compare=False)
    kind: Kind = field(compare=False)
    sample: list[str] = field(compare=False)
    spread: list[str] = field(compare=False)
    aliases: tuple[str, ...] = field(default=(), compare=False)


class Table(ABC):
    columns: list[Column]
    headed: bool
    row_word = "row"

    def __init__(self) -> None:
        self.notes: list[str] = []

    @abstractmethod
    def load(self, wanted: Sequence[Column], verbatim: Sequence[Column], decimal: str | None) -> pd.DataFrame:
        """The cells of the columns, under their positions, indexed by row number from 1.

        Plain numbers and dates may come converted, except in the `verbatim` columns. Others come as text.
        """

    def decimal_mark(self, column: Column) -> str:
        """Whether the column's decimals follow a point or a comma."""
        return "."


class TypedTable(Table):
    """A table from a format that knows its own types."""

    def __init__(self, frame: pd.DataFrame, headed: bool) -> None:
        super().__init__()
        check_size("rows", len(frame))
        if not frame.size:
            raise InputError("It is empty.")
        self.headed, self.columns = headed, []
        self._frame = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
        for position, name in enumerate(frame.columns):
            cells = self._frame[position]
            if isinstance(cells.dtype, pd.PeriodDtype):
                cells = self._frame[position] = cells.dt.to_timestamp()
            present = cells.iloc[spread_evenly(np.flatnonzero(cells.notna()), 1)]
            kind = Kind.DATE if cells.dtype.kind in "mM" else kind_of("".join(map(str, present)))
            sample = [str(cell) for cell in cells.iloc[:SAMPLE_ROWS]]
            spread = [str(cell) for cell in cells.iloc[:: max(len(cells) // SAMPLE_ROWS, 1)]]
            self.columns.append(Column(position, str(name if headed else position + 1), kind, sample, spread))

    def load(self, wanted: Sequence[Column], verbatim: Sequence[Column], decimal: str | None) -> pd.DataFrame:
        return self._frame[sorted({column.position for column in [*wanted, *verbatim]})]
