"""What every format is read as: named columns, a sample of each, and the whole of the few that are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.frames import as_times
from phasecast.tables.cells import Kind, cell_text, column_kind
from phasecast.tables.numbers import decimal_mark
from phasecast.tables.settings import StatedStep

_LIMITS = {"bytes": 2 * 2**30, "rows": 50_000_000, "columns": 10_000}
SAMPLE_ROWS = 200


def check_size(what: str, count: int) -> None:
    if count > _LIMITS[what]:
        raise InputError(f"It has more {what} than the limit of {_LIMITS[what]:,}. Split it, or keep a part.")


@dataclass(frozen=True)
class Column:
    """`sample` holds the text of its first cells, `spread` of cells from all over it, and `aliases` its other names."""

    position: int
    name: str = field(compare=False)
    kind: Kind = field(compare=False)
    sample: list[str] = field(compare=False)
    spread: list[str] = field(compare=False)
    aliases: tuple[str, ...] = field(default=(), compare=False)
    unit: str = field(default="", compare=False)

    @property
    def repeats(self) -> bool:
        return 1.5 * len(set(self.sample)) <= len(self.sample)


class Table(ABC):
    row_word, separator, headed = "row", ",", True
    step: StatedStep | None = None
    time: str | None = None  # the column that the layout shows to be the time
    only_samples = False  # as from a recorder: no column is a time, and no value a fill
    unix_times = False  # large numbers under the name of a time count from 1970
    padded = False  # empty cells at either end only fill out the table
    gap_fault = ""  # why an empty cell may be no gap

    def __init__(self) -> None:
        self.columns: list[Column] = []
        self.notes: list[str] = []

    @abstractmethod
    def load(self, wanted: Sequence[Column], verbatim: Sequence[Column], decimal: str | None) -> pd.DataFrame:
        """The cells of the columns, under their positions, indexed by row number from 1. It is called once.

        Plain numbers and dates may come converted, except in the `verbatim` columns. Others come as text.
        """

    def narrow(self, chosen: Sequence[Column]) -> None:  # noqa: B027
        """Keep the columns that were recorded together with the chosen ones."""

    def decimal_mark(self, column: Column) -> str:
        """Whether the column's decimals follow a point or a comma."""
        others = [other.sample for other in self.columns[:100] if other.kind == Kind.NUMBER]
        return decimal_mark(column.name, column.sample, others, self.separator)


class TypedTable(Table):
    """A table whose cells are in memory."""

    def __init__(self, named: Iterable[tuple[Hashable, pd.Series]], headed: bool = True) -> None:
        super().__init__()
        self.headed, self._cells = headed, list[pd.Series]()
        for position, (name, cells) in enumerate(named):
            check_size("rows", len(cells))
            check_size("columns", position + 1)
            if cells.dtype.kind in "mM":
                cells = pd.Series(as_times(pd.Index(cells), "the file"))
            elif isinstance(cells.dtype, pd.PeriodDtype):
                cells = cells.dt.to_timestamp()
            parts = cells.iloc[:SAMPLE_ROWS], cells.iloc[:: max(len(cells) // SAMPLE_ROWS, 1)]
            sample, spread = (list(map(cell_text, part)) for part in parts)
            kind = Kind.DATE if cells.dtype.kind in "mM" else column_kind(spread[::5] + sample[:5])
            kind = Kind.NUMBER if cells.dtype.kind in "iuf" and cells.count() else kind
            if kind == Kind.DATE and pd.api.types.infer_dtype(cells) == "string":  # bytes are parsed far faster
                cells = cells.str.encode("utf-8")
            self.columns.append(Column(position, str(name if headed else position + 1), kind, sample, spread))
            self._cells.append(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))
        if not any(map(len, self._cells)):
            raise InputError("It is empty.")

    def load(self, wanted: Sequence[Column], verbatim: Sequence[Column], decimal: str | None) -> pd.DataFrame:
        return pd.DataFrame({c.position: self._cells[c.position] for c in [*wanted, *verbatim]}, copy=False)
