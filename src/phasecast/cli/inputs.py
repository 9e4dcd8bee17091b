"""The options of every command that reads a series."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from phasecast.base.errors import InputError
from phasecast.cli.outputs import notify

if TYPE_CHECKING:
    import pandas as pd

_LISTED = 20
File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Exog = Annotated[
    list[str] | None,
    Parameter(negative=(), help="A column that drives the signal and is known in advance. Repeat it for several."),
]


@Parameter(name="*", group=Group("Reading the file"), negative=())
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    column: list[str] | None = None
    "A column to read, by name or by position from 1. Repeat it for several signals."

    all_columns: Annotated[bool, Parameter(negative=())] = False
    "Read every column of numbers as a signal, as for the sites of a field."

    time: str | None = None
    "The column that holds the time. It is usually found without this. none takes the rows as evenly spaced."

    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    "A value or word that marks a gap; repeat it for several. none takes every other value for a measurement."

    date_format: str | None = None
    "How dates are written, such as %d/%m/%Y, or unix, unix-ms or excel for numbers that stand for dates."

    resample: str | None = None
    "Average to this even step: 15min, 1D or 1month for dates, or a number where the times are numbers."

    start: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "The first time to keep. Without a time column, rows count from 0."

    stop: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    "The last time to keep."

    decimal: Literal[".", ","] | None = None
    "The decimal mark, where 1,234 could be read either way."

    sheet: str | None = None
    "The sheet of a workbook in which several hold data."

    def keywords(self, all_columns: bool = False) -> dict[str, Any]:
        """These options as `read_series` and `read_long_table` take them."""
        options = asdict(self) | {"all_columns": self.all_columns or all_columns}
        return {"columns": options.pop("column"), **options}

    def including(self, exog: list[str]) -> FileOptions:
        """These options, with the covariates read after the signals."""
        if exog and self.all_columns and not self.column:
            return self
        if exog and (not self.column or set(exog) & set(self.column)):
            raise InputError("With --exog, name the signal with --column, and let it be another column.")
        return replace(self, column=[*self.column, *exog]) if exog and self.column else self

    def read_driven(self, file: str, exog: list[str]) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The signals in `file`, and the covariates `exog` if there are any."""
        from phasecast.forecast.long_form import split_covariates

        frame = self.including(exog).read(file)
        if self.column or not exog:
            return split_covariates(frame, list(frame.columns[frame.shape[1] - len(exog) :]))
        check_exog(frame, exog)
        return split_covariates(frame, exog)

    def read(self, file: str, uneven: bool = False, all_columns: bool = False) -> pd.DataFrame:
        """The series in `file`. Says on standard error what was read."""
        from phasecast.tables import describe_series, read_series

        frame = read_series(file, **self.keywords(all_columns), uneven=uneven)
        for line in [f"Read {describe_series(frame)}.", *frame.attrs["notes"]]:
            notify(line)
        return frame

    def read_recordings(self, file: str, id: str) -> dict[Any, pd.DataFrame]:
        """All signals of each recording in a long table, whose column `id` names them."""
        from phasecast.tables import read_long_table

        frames = {}
        for name, frame in read_long_table(file, id, **self.keywords(all_columns=True)).items():
            if isinstance(frame, InputError):
                raise InputError(f"The recording {name!r} cannot be read. {frame}")
            for note in frame.attrs["notes"]:
                notify(f"{name}: {note}")
            frames[name] = frame
        return frames


DEFAULT_FILE_OPTIONS = FileOptions()


def check_exog(frame: pd.DataFrame, exog: list[str]) -> None:
    if unknown := [name for name in exog if name not in frame]:
        listed = ", ".join(map(str, frame.columns[:_LISTED])) + ", ..." * (frame.shape[1] > _LISTED)
        raise InputError(f"--exog {unknown[0]} names none of the columns that were read: {listed}.")
