"""Frames and labelled arrays of any library as pandas objects, with their times in the index."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.date_parts import from_codes
from phasecast.base.errors import InputError
from phasecast.base.time_columns import TimeCandidate, choose_time, is_time_name, running_forward

_SAMPLE_ROWS = 200
_REMEDY = "If it is, make it the index: frame.set_index({}). If not, name the index: frame.rename_axis('row')."


def as_pandas(series: Any) -> Any:
    """A polars or Arrow table or an xarray object as a pandas one. Anything else comes back as it is."""
    library = type(series).__module__.partition(".")[0]
    if library == "polars" and hasattr(series, "lazy"):
        return pd.DataFrame({column.name: _from_polars(column) for column in series.lazy().collect()})
    if library == "pyarrow" and hasattr(series, "schema"):
        return series.to_pandas()
    return _from_xarray(series) if library == "xarray" else series


def _from_polars(column: Any) -> pd.Series:
    """By way of NumPy, since polars' own conversion needs pyarrow."""
    values, zone = pd.Series(column.to_numpy()), getattr(column.dtype, "time_zone", None)
    return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values


def time_dimension(data: Any) -> Hashable:
    """The dimension of an xarray object that has dates, or else is named like a time, or else is the longest."""
    dated = [name for name, index in data.indexes.items() if index.dtype.kind in "mM" or hasattr(index, "calendar")]
    named = [name for name in data.sizes if is_time_name(str(name))]
    return next(name for name in [*dated, *named, max(data.sizes, key=data.sizes.get)] if name in data.sizes)


def _from_xarray(data: Any) -> pd.Series | pd.DataFrame:
    if not data.sizes:
        raise InputError("The xarray object has no dimension, so it is no series.")
    time = time_dimension(data)
    if hasattr(data, "data_vars"):
        data = data[[name for name, variable in data.data_vars.items() if time in variable.dims]]
    if time not in data.indexes:  # the dates may be a coordinate along a dimension of plain numbers
        dated = [name for name, values in data.coords.items() if values.dims == (time,) and values.dtype.kind in "mM"]
        data, time = (data.swap_dims({time: dated[0]}), dated[0]) if dated else (data, time)
    data = data.squeeze([name for name, size in data.sizes.items() if size == 1 and name != time])
    if len(data.sizes) > (1 if hasattr(data, "data_vars") else 2):
        raise InputError(f"The xarray object has the dimensions {list(data.sizes)}. Select a place in it with .sel.")
    converted = data.reset_coords(drop=True).transpose(time, ...).to_pandas()
    index = converted.index
    if hasattr(index, "calendar"):
        # A climate model's days, which may include a 30 February, are counted. Its months can be dates.
        days = pd.Index([(date - index[0]).total_seconds() / 86_400 for date in index], name="days")
        months = pd.DatetimeIndex(np.array([f"{date.year:04}-{date.month:02}" for date in index], "M8[s]"), name=time)
        index = months if months.is_unique else days
    return converted.set_axis(index if time in data.indexes else pd.RangeIndex(len(index)))


def as_times(labels: pd.Index, name: str) -> pd.Index:
    """Labels in NumPy's own types, and as dates where they are date objects, codes or text that starts as a date."""
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.astype(labels.categories.dtype)
    if isinstance(labels.dtype, pd.ArrowDtype):
        labels = pd.Index(labels.array.__arrow_array__().to_pandas(date_as_object=False), name=labels.name)
    if labels.dtype.kind in "iuf" and not isinstance(labels, pd.RangeIndex):
        dates = from_codes(labels.to_numpy(np.float64, na_value=np.nan), str(labels.name))
        return labels if dates is None else dates.rename(labels.name)
    if labels.inferred_type in ("date", "datetime"):
        return pd.to_datetime(labels, utc=len({getattr(label, "tzinfo", None) for label in labels}) > 1)
    if labels.inferred_type != "string" or not _starts_as_date(labels[0]):
        return labels
    if re.fullmatch(r"\d{4}-?Q[1-4]", labels[0]):
        return pd.PeriodIndex(labels, freq="Q")
    zoned = re.search(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$", labels[0]) is not None
    try:
        return pd.to_datetime(labels, format="ISO8601", utc=zoned)
    except ValueError as error:
        raise InputError(f"The times of {name} are text that is not year-first. Convert them to dates.") from error


def _starts_as_date(label: object) -> bool:
    date = (
        r"\d+[-/.]\d\d?([-/.]\d|$)|\d\d?/\d{4}|\d{4}-?[QWM]\d|(\d\d?[- ])?[^\W\d_]{3,9}[-. ]+(\d\d?,? )?(19|20)\d\d\b"
    )
    return re.match(date, str(label)) is not None and not re.fullmatch(r"\d{1,3}\.\d+", str(label))


def find_time_column(frame: pd.DataFrame, signals: Collection[Hashable], remedy: str | None = None) -> Hashable | None:
    """The column, besides the `signals`, that holds dates or runs like a time.

    A `remedy` says that the other columns are not meant as signals, so that any which rises throughout is asked about.
    """
    free = {name: column for name, column in frame.items() if name not in signals}
    for name, column in free.items():
        first = column.iloc[:1].tolist()[0]
        is_date = column.dtype.kind in "mM" or hasattr(first, "year")
        if is_date or (isinstance(first, str) and _starts_as_date(first)):
            return name
    numeric = {name: column for name, column in free.items() if isinstance(name, str) and column.dtype.kind in "iuf"}
    if len(numeric) == frame.shape[1] == 1:
        return None
    candidates = []
    for name, column in numeric.items():
        parts = column.iloc[:_SAMPLE_ROWS], column.iloc[:: max(len(column) // _SAMPLE_ROWS, 1)]
        first, spread = (part.to_numpy(np.float64, na_value=np.nan) for part in parts)
        candidates.append(TimeCandidate([name], first[np.isfinite(first)], spread[np.isfinite(spread)]))
    chosen = choose_time(candidates, remedy or _REMEDY, all_signals=remedy is None)
    return None if chosen is None else list(numeric)[chosen]


def indexed_by_time(series: Any, signals: Collection[Hashable] = (), time: Hashable | None = None) -> Any:
    """`as_pandas`, with a column of times as the index where that only numbers the rows.

    `time` names such a column, and `signals` those that are none, as does `attrs["signals"]` of a frame.
    """
    frame = as_pandas(series)
    if not isinstance(frame, pd.DataFrame) or frame.shape[1] < 2 or frame.empty or not has_row_numbers(frame):
        return frame
    signals = [*signals, *frame.attrs.get("signals", ())]
    if time is None or time in signals or time not in frame:
        time = find_time_column(frame, signals)
    if time is None:
        return frame
    return frame.drop(columns=time).set_axis(running_forward(pd.Index(frame[time])))


def has_row_numbers(series: pd.Series | pd.DataFrame) -> bool:
    return series.index.names == [None] and series.index.dtype.kind in "iu"
