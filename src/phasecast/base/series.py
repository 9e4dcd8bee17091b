"""Series in the forms that users hold them, to and from plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.averaging import advice_on_uneven
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.frames import as_times, indexed_by_time
from phasecast.base.model_file import storable
from phasecast.base.placing import Placed, place
from phasecast.base.summer_time import without_summer_time
from phasecast.base.timeline import Timeline

# A list, an array of shape (T,) or (T, channels), a pandas Series or DataFrame, or what `as_pandas` converts.
Series = Any
# From so many channels on, a series is a field or a network: too many to draw, or to model, one by one.
FIELD_CHANNELS = 13
SITE_VARIABLES = 4  # an axis of a field that is no longer than this counts the variables of a site, and has no length


@storable("layout", "kind flat columns timeline")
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

    def times(self, count: int) -> pd.Index:
        """The times of the last `count` samples or, without a timeline, their positions."""
        return self.timeline.labels(1 - count, count) if self.timeline else pd.RangeIndex(count)

    def advanced(self, steps: int) -> Layout:
        """The layout of the same series with `steps` more samples."""
        return replace(self, timeline=self.timeline.advanced(steps)) if self.timeline else self


def with_times(series: Series, like: Layout | None = None) -> Series:
    """A series with its times in the index. With `like`, the columns have the roles that they had there."""
    return indexed_by_time(series, *((like.columns, like.timeline and like.timeline.name) if like else ()))


def unpack(series: Series, name: str = "the series", like: Layout | None = None) -> tuple[Array, Layout]:
    """A new float64 array of shape (T, channels) in time order, with NaN for each gap, and the series' layout.

    `like` is the layout of another stretch of the same signal, which settles what a short one cannot show.
    """
    series = with_times(series, like)
    if not isinstance(series, pd.Series | pd.DataFrame):
        samples = numbers(series, name)
        kind = "list" if isinstance(series, list | tuple) else "array"
        return samples.reshape(len(samples), -1), Layout(kind, flat=samples.ndim == 1)
    series = in_time_order(series, name)
    samples = numbers(series, name).reshape(len(series), -1)
    positions, timeline = place_rows(series, like.timeline if like else None)
    if positions[-1] >= len(samples):
        observed, samples = samples, np.full((positions[-1] + 1, samples.shape[1]), np.nan)
        samples[positions] = observed
    if isinstance(series, pd.Series):
        return samples, Layout("series", True, (series.name,), timeline)
    return samples, Layout("frame", False, tuple(series.columns), timeline)


def as_samples(series: Series, name: str = "the series") -> Array:
    """`unpack` for callers that need no layout."""
    return unpack(series, name)[0]


def place_rows(series: pd.Series | pd.DataFrame, like: Timeline | None = None) -> Placed:
    """`place` for the index of a series. Where its times are uneven, the error says what suits its values."""
    try:
        return place(series.index, like)
    except UnevenTimesError as error:
        raise UnevenTimesError(f"{error} {advice_on_uneven(pd.DataFrame(series).astype(float))}") from None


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
    # Reversing first keeps rows that share a time in the order in which they were taken.
    order = slice(None, None, -1 if len(index) and index[0] > index[-1] else 1)
    series = series.iloc[order].set_axis(without_summer_time(index[order]))
    return series if series.index.is_monotonic_increasing else series.sort_index(kind="stable")


def in_order(samples: Array, names: tuple[Any, ...], wanted: tuple[Any, ...], channels: int, words: str) -> Array:
    """Channels are matched by name where both sides have the same names, and by position otherwise."""
    if samples.shape[1] != channels:
        raise InputError(f"The number of channels in {words} is {samples.shape[1]}, and it must be {channels}.")
    if set(names) == set(wanted) and len(set(names)) == channels:
        return np.ascontiguousarray(samples[:, [names.index(name) for name in wanted]])
    return samples


def check_same_step(layout: Layout, known: Layout, samples: int, name: str) -> None:
    """Refuse a series of some `samples` whose step is not the `known` one: models count in samples."""
    if samples > 2 and layout.timeline and known.timeline and layout.timeline.differs_in_step(known.timeline):
        raise InputError(
            f"The step of {name} is {layout.timeline.describe_step()}, and it must be "
            f"{known.timeline.describe_step()}. Pass a series of that step, or fit a model to this one."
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
