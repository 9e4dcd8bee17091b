"""What most pages share: a title, tables, and a section on the data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.series import Series, with_times
from phasecast.plots.names import signal_name
from phasecast.report.rendering import PageTable, Section
from phasecast.tables import describe_series

LISTED_ROWS = 200


def as_frame(series: Series) -> pd.DataFrame:
    if isinstance(series, dict):
        raise InputError("A report shows one recording. Pass one of the series in the dict.")
    series = with_times(series)
    frame = pd.DataFrame(series)
    frame.attrs = getattr(series, "attrs", {})
    return frame


def page_title(kind: str, frame: pd.DataFrame, source: str) -> str:
    """Only the file's name is shown: its folders are the author's own business."""
    signals = f"{frame.shape[1]} signals" if frame.shape[1] > 3 else ", ".join(map(signal_name, frame.columns))
    name = "" if source in ("", "-") else f" in {Path(source).name}"
    return f"{kind} of {'a signal' if signals == 'column 0' else signals}{name}"


def page_table(frame: pd.DataFrame, number: Callable[[Any], str], folded: str = "") -> PageTable:
    """The first column labels the rows, and keeps all its digits."""
    numeric = [i for i, dtype in enumerate(frame.dtypes) if i and dtype.kind in "if"]
    columns = [cells.map(number) if i in numeric else cells.astype(str) for i, (_, cells) in enumerate(frame.items())]
    return PageTable(list(map(str, frame.columns)), list(zip(*columns, strict=True)), numeric, folded)


def data_section(frame: pd.DataFrame) -> Section:
    return Section("The data", [f"{describe_series(frame)}.", *frame.attrs.get("notes", [])])
