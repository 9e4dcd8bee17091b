"""From rows with times to an even series: keep a stretch, resample it, and mark absent times as gaps."""

import re
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices, Mask
from phasecast.base.errors import InputError
from phasecast.base.placing import grid_labels
from phasecast.base.series import place_rows
from phasecast.tables.settings import StatedStep
from phasecast.tables.table import check_size

# pandas' own names for units change their meaning between its versions.
_UNITS = {"ns": "ns", "us": "us|µs", "ms": "ms|milliseconds?", "s": "s|S|secs?|seconds?", "min": "T|mins?|minutes?"}
_UNITS |= {"h": "[hH]|hr|hours?|hourly", "D": "[dD]|days?|daily", "B": "B", "W": "[wW]|weeks?|weekly"}
_UNITS |= {"MS": "MS?|months?|monthly", "QS": "QS?|quarters?|quarterly", "YS": "YS?|y|years?|yearly"}
_UNITS |= {code: code for code in ("ME", "QE", "YE", "BMS", "BME", "SMS", "SME")}
_LEAST_SLOWER = 12  # values: fewer may be evenly apart by chance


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


def up_to(index: pd.Index, stop: Any, option: str) -> Mask:
    """Which times lie up to `stop`, which must divide them in two."""
    keep = np.asarray(index <= _bound(index, stop, "stop", option))
    if keep.all() or not keep.any():
        raise InputError(f"--{option} must lie inside the file, whose times run from {index.min()} to {index.max()}.")
    return keep


def _bound(index: pd.Index, given: Any, side: str, option: str = "") -> Any:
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
        raise InputError(
            f"--{option or side} must be a time like the file's first, {index.min()}, not {given!r}."
        ) from error


def resampled(frame: pd.DataFrame, step: Any) -> pd.DataFrame:
    """The mean of the rows in each step, labelled with its start. A step without rows is a gap."""
    index = frame.index
    if index.dtype.kind not in "mM":
        try:
            size = float(step)
        except ValueError, TypeError:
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
    match = re.fullmatch(r"([\d.]*)\s*([A-Za-zµ]+)", step.strip()) if isinstance(step, str) else None
    if not match:
        return step
    if match[2] == "m":
        raise InputError(f"--resample {step} could be minutes or months. Pass {step}in or {step}onths.")
    return match[1] + next((code for code, names in _UNITS.items() if re.fullmatch(names, match[2])), "unknown")


def _check_steps(count: float, step: Any, rows: int) -> None:
    if count > 10 * rows + 1000:
        raise InputError(f"--resample {step} would leave over 90% of the steps empty. Choose a longer step.")
    check_size("rows", int(count))


def on_even_grid(frame: pd.DataFrame, stated: StatedStep | None, uneven: bool, notes: list[str]) -> pd.DataFrame:
    """A row for each step, with NaN where the file has none. Jitter is evened out, unless times may be `uneven`."""
    if len(frame) < 2:
        return frame
    if stated and (beat := _on_the_beat(frame.index, stated)) is not None:
        notes.append(f"The times come in bursts, so the step is from {stated.source!r}.")
        return frame.set_axis(beat)
    try:
        positions, timeline = place_rows(frame)
    except InputError:
        if len(measured := frame.dropna(how="all")) < len(frame):  # a logger's events have times of their own
            return on_even_grid(measured, stated, uneven, notes)
        if uneven:
            return frame
        raise
    labels = grid_labels(frame.index, positions, timeline)
    if uneven and not labels[positions].equals(frame.index):
        return frame
    frame = _spread_out(frame, positions, labels) if len(labels) > len(frame) else frame.set_axis(labels)
    has_value = frame.notna().to_numpy().any(axis=1)
    if (has_value[1:] & has_value[:-1]).any():
        return frame
    known = np.flatnonzero(has_value)
    if len(known) > _LEAST_SLOWER and (stride := np.gcd.reduce(np.diff(known))) > 1:
        notes.append(f"Only one row in {stride} has a value, so the step is that many rows.")
        return frame.iloc[known[0] % stride :: stride]
    return frame


def _spread_out(frame: pd.DataFrame, positions: Indices, labels: pd.Index) -> pd.DataFrame:
    values = np.full((frame.shape[1], len(labels)), np.nan)
    for whole, (_, known) in zip(values, frame.items(), strict=True):
        whole[positions] = known
    return pd.DataFrame(values.T, labels, frame.columns, copy=False)


def _on_the_beat(index: pd.Index, stated: StatedStep) -> pd.Index | None:
    """Times at the stated step, where samples were stamped as they arrived in packets and none was lost."""
    step = pd.Timedelta(stated.size, "s") if index.dtype.kind in "mM" else stated.size
    intervals = np.asarray((index[1:] - index[:-1]) / step)
    if np.median(intervals) > 0.6 or abs(intervals.sum() - len(intervals)) > min(intervals.max(), len(intervals) / 2):
        return None
    return (index[0] + pd.Index(np.arange(len(index))) * step).rename(index.name)
