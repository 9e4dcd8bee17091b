"""Series in the forms that users hold them, to and from plain arrays."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.timeline import Timeline, place

# A list, an array of shape (T,) or (T, channels), a pandas Series or a DataFrame.
Series = Any


@storable("layout")
@dataclass(frozen=True)
class Layout:
    """What a series looked like, so that its continuation can look the same."""

    kind: str  # "list", "array", "series" or "frame"
    flat: bool  # one channel, without an axis of its own
    columns: tuple[Any, ...] = ()
    timeline: Timeline | None = None

    def continuation(self, samples: Array) -> Series:
        """Samples of shape (T, channels) as a series of this kind that starts one step after this one ends."""
        values = samples[:, 0] if self.flat else samples
        if self.timeline is None:
            return values.tolist() if self.kind == "list" else values
        index = self.timeline.labels(1, len(samples))
        if self.kind == "series":
            return pd.Series(values, index, name=self.columns[0])
        return pd.DataFrame(values, index, list(self.columns))

    def advanced(self, steps: int) -> "Layout":
        """The layout of the same series with `steps` more samples."""
        return replace(self, timeline=self.timeline.advanced(steps)) if self.timeline else self


def unpack(series: Series, name: str = "the series") -> tuple[Array, Layout]:
    """A new float64 array of shape (T, channels) in time order, with NaN for each gap, and the series' layout."""
    if not isinstance(series, pd.Series | pd.DataFrame):
        samples = numbers(series, name)
        kind = "list" if isinstance(series, list | tuple) else "array"
        return samples.reshape(len(samples), -1), Layout(kind, flat=samples.ndim == 1)
    series = in_time_order(series, name)
    samples = numbers(series, name).reshape(len(series), -1)
    positions, timeline = place(series.index)
    if positions[-1] >= len(samples):
        observed, samples = samples, np.full((positions[-1] + 1, samples.shape[1]), np.nan)
        samples[positions] = observed
    if isinstance(series, pd.Series):
        return samples, Layout("series", True, (series.name,), timeline)
    return samples, Layout("frame", False, tuple(series.columns), timeline)


def as_samples(series: Series, name: str = "the series") -> Array:
    """`unpack` for callers that need no layout."""
    return unpack(series, name)[0]


def in_time_order(series: pd.Series | pd.DataFrame, name: str) -> pd.Series | pd.DataFrame:
    """A pandas object sorted by its index, or numbered from 0 where the index is no time."""
    index = series.index
    if isinstance(index, pd.MultiIndex):
        raise InputError(f"The index of {name} has several levels. Keep the time alone, or use forecast_many.")
    index = as_times(index, name) if len(index) else index
    if not (index.dtype.kind in "iufmM" or isinstance(index, pd.PeriodIndex)):
        return series.reset_index(drop=True)
    if index.hasnans or (index.dtype.kind == "f" and np.isinf(index).any()):
        raise InputError(f"A row of {name} has no time. Drop that row or give it one.")
    if index.dtype.kind in "iuf" and not isinstance(index.dtype, np.dtype):  # one of pandas' nullable types
        index = index.astype(index.dtype.numpy_dtype)
    series = series.set_axis(index)
    if index.is_monotonic_increasing:
        return series
    # Reversing first keeps rows that share a time in the order in which they were taken.
    return (series.iloc[::-1] if index.is_monotonic_decreasing else series).sort_index(kind="stable")


def as_times(labels: pd.Index, name: str) -> pd.Index:
    """Labels as dates, where they are date objects or text that starts as a date does."""
    if labels.inferred_type in ("date", "datetime"):
        return pd.to_datetime(labels, utc=len({getattr(label, "tzinfo", None) for label in labels}) > 1)
    if labels.inferred_type != "string" or not re.match(r"\d+[-/.]\d", str(labels[0])):
        return labels
    zoned = re.search(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$", labels[0]) is not None
    try:
        return pd.to_datetime(labels, format="ISO8601", utc=zoned)
    except ValueError as error:
        raise InputError(f"The times of {name} are text that is not year-first. Convert them to dates.") from error


def check_same_step(layout: Layout, known: Layout, samples: int, name: str) -> None:
    """Refuse a series of some `samples` whose step is not the `known` one: models count in samples."""
    if samples > 2 and layout.timeline and known.timeline and layout.timeline.differs_in_step(known.timeline):
        raise InputError(
            f"The step of {name} is {layout.timeline.describe_step()}, and it must be "
            f"{known.timeline.describe_step()}. Resample it."
        )


def numbers(series: Series, name: str) -> Array:
    """The values of a series as a new C-ordered float64 array of one or two axes."""
    if isinstance(series, pd.DataFrame) and series.size:
        columns = [numbers(column, f"column {label!r} of {name}") for label, column in series.items()]
        return np.column_stack(columns)
    try:
        raw = series if isinstance(series, pd.Series) else np.asanyarray(series)
        if raw.dtype.kind in "cmM":
            raise TypeError(f"its type is {raw.dtype}")
        if isinstance(raw, pd.Series):
            raw = raw.to_numpy(np.float64, na_value=np.nan)
        values = np.array(np.ma.filled(raw.astype(np.float64, copy=False), np.nan), order="C")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Only real numbers, in rows of equal length, can be in {name}: {error}. "
            "Put times in the index, and several recordings in a dict."
        ) from error
    if values.ndim not in (1, 2):
        raise InputError(f"The shape of {name} must be (samples,) or (samples, channels), not {values.shape}.")
    if not values.size:
        raise InputError(f"There are no samples in {name}: it is empty.")
    if np.isinf(values).any():
        row = np.argwhere(np.isinf(values))[0][0]
        raise InputError(f"Sample {row + 1} of {name} is infinite. Remove it, or mark it as a gap with NaN.")
    return values
