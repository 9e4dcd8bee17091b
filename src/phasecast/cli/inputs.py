"""The options of every command that reads a series."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from phasecast.cli.outputs import notify

if TYPE_CHECKING:
    import pandas as pd

File = Annotated[str, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group=Group("Reading the file"), negative=())
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    column: list[str] | None = None
    "A column to read, by name or by position from 1. Repeat it for several signals."

    time: str | None = None
    "The column that holds the time. A column of dates is found without it."

    def read(self, file: str) -> "pd.DataFrame":
        """The series in `file`. Says on standard error what was read."""
        from phasecast.base.timeline import place
        from phasecast.tables import read_series

        frame = read_series(file, self.column, self.time)
        names, gaps = ", ".join(map(repr, frame.columns)), int(frame.isna().any(axis=1).sum())
        notify(f"Read {names}: {len(frame):,} rows, step {place(frame.index)[1].describe_step()}, {gaps:,} gaps.")
        return frame


DEFAULT_FILE_OPTIONS = FileOptions()
