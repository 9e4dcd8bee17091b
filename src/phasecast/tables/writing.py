"""Results as CSV."""

from typing import Any, BinaryIO

import numpy as np
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def forecast_table(forecast: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame) -> pd.DataFrame:
    """A row for each time and signal: the time, `column` if there are several signals, `forecast`, `lower`, `upper`."""
    fields = {"forecast": forecast, "lower": lower, "upper": upper}
    table = pd.DataFrame({name: frame.to_numpy().ravel() for name, frame in fields.items()})
    if forecast.shape[1] > 1:
        table.insert(0, "column", np.tile(forecast.columns, len(forecast)))
    name = forecast.index.name
    table.insert(0, "time" if name is None or name in table else name, forecast.index.repeat(forecast.shape[1]))
    return table


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """UTF-8 CSV without the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    safe.to_csv(file, index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
