"""From rows with times to an even series: keep a stretch, resample it, and mark absent times as gaps."""

import re
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Mask
from phasecast.base.errors import InputError
from phasecast.base.placing import place
from phasecast.tables.table import check_size

_UNIT_NAMES = {
    "ms": "ms|milliseconds?",
    "s": "s|S|secs?|seconds?",
    "min": "T|mins?|minutes?",
    "h": "H|hr|hours?|hourly",
    "D": "d|days?|daily",
    "W": "w|weeks?|weekly",
    "MS": "M|months?|monthly",
    "QS": "Q|quarters?|quarterly",
    "YS": "Y|y|years?|yearly",
}


def within(index: pd.Index, start: Any, stop: Any) -> Mask:
    """Which times lie from `start` to `stop`, both included. A date such as 2020-03 stands for the whole of it."""
    keep = np.ones(len(index), bool)
    if start is not None:
        keep &= index >= _bound(index, start, "start")
    if stop is not None:
        keep &= index <= _bound(index, stop, "stop")
    if not keep.any():
        raise InputError(f"No row lies between --start and --stop: the times run from {index.min()} to {index.max()}.")
    return keep


def _bound(index: pd.Index, given: Any, side: str) -> Any:
    try:
        if isinstance(index, pd.TimedeltaIndex):
            return pd.Timedelta(f"{given}:00" if str(given).count(":") == 1 else given)
        if not isinstance(index, pd.DatetimeIndex):
            return float(given)
        if not re.match(r"\d{4}(\D|$|\d{4})", str(given)):  # 01/02/2020 could be either of two days
            raise ValueError(given)
        moment = pd.Timestamp(str(given))
        if side == "stop" and moment.tz is None and isinstance(given, str | int):
            moment = pd.Period(str(given)).end_time
        return moment.tz_localize(index.tz) if moment.tz is None or index.tz is None else moment
    except (ValueError, TypeError) as error:
        raise InputError(f"--{side} must be a time like the file's first, {index.min()}, not {given!r}.") from error


def resampled(frame: pd.DataFrame, step: Any) -> pd.DataFrame:
    """The mean of the rows in each step, labelled with its start. A step without rows is a gap."""
    index = frame.index
    if index.dtype.kind not in "mM":
        try:
            size = float(step)
        except (ValueError, TypeError):
            size = np.nan
        if not 0 < size < np.inf:
            raise InputError(f"The times are plain numbers, so --resample must be a number above 0, not {step!r}.")
        _check_steps((index[-1] - index[0]) / size, step, len(frame))
        # The margin keeps 0.3 in the step that starts at 3 × 0.1.
        bins = np.floor(index.to_numpy(np.float64) / size + 1e-7).astype(np.int64)
        means = frame.groupby(bins).mean().reindex(np.arange(bins[0], bins[-1] + 1))
        labels = means.index * int(size) if size.is_integer() else np.round(means.index * size, 9 - int(np.log10(size)))
        return means.set_axis(labels).rename_axis(index.name)
    try:
        offset = pd.tseries.frequencies.to_offset(_frequency(step))
        anchor = pd.Timestamp("2001-01-01") + offset
        length = anchor + offset - anchor
        if length <= pd.Timedelta(0):
            raise ValueError(step)
        _check_steps((index[-1] - index[0]) / length, step, len(frame))
        side = "left" if isinstance(offset, pd.offsets.Week) else None
        return frame.resample(length if index.dtype.kind == "m" else offset, closed=side, label=side).mean()
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"--resample must be a step such as 10ms, 15min, 1h, 1D or 1month, not {step!r}.") from error


def _frequency(step: Any) -> Any:
    match = re.fullmatch(r"([\d.]*)\s*([A-Za-z]+)", step.strip()) if isinstance(step, str) else None
    if not match:
        return step
    return match[1] + next((code for code, names in _UNIT_NAMES.items() if re.fullmatch(names, match[2])), match[2])


def _check_steps(count: float, step: Any, rows: int) -> None:
    if count > 10 * rows + 1000:
        raise InputError(f"--resample {step} would leave over 90% of the steps empty. Choose a longer step.")
    check_size("rows", int(count))


def on_even_grid(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each step, with NaN where the file has none. Jittered times give way to even ones."""
    index = frame.index
    if len(index) < 2:
        return frame
    positions, timeline = place(index)
    length = int(positions[-1]) + 1
    calendar = timeline.kind == "month" or str(timeline.step).endswith(("B", "MS", "ME"))
    if length == len(index) and (calendar or _is_even(index)):
        return frame
    labels = timeline.labels(1 - length, length)
    if timeline.step == "B":  # the business days of a closure count on from the day before it
        before = np.searchsorted(positions, np.arange(length), "right") - 1
        days = index.tz_localize(None).to_numpy("datetime64[D]")[before]
        labels = index[before] + (np.busday_offset(days, np.arange(length) - positions[before]) - days)
    elif calendar or _is_even(index, positions):
        labels = pd.Series(index, positions).combine_first(pd.Series(labels))
    values = np.full((length, frame.shape[1]), np.nan)
    values[positions] = frame.to_numpy()
    return pd.DataFrame(values, pd.Index(labels).rename(index.name), frame.columns, copy=False)


def _is_even(index: pd.Index, positions: Any = None) -> bool:
    """Whether the times are even but for the rounding of their digits."""
    if index.dtype.kind != "f":
        ticks = index.asi8 if index.dtype.kind in "mM" else index.to_numpy()
        return positions is None and not np.ptp(np.diff(ticks))
    steps = np.diff(index) / (1 if positions is None else np.diff(positions))
    return bool(np.ptp(steps) < 0.05 * steps.mean())
