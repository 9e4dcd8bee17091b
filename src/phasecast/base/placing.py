"""Find the even step or the calendar behind an index, and each label's position on it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.spacing import Grid, find_grid, usual_interval
from phasecast.base.timeline import CLOCK_UNITS, Timeline, kind_of_index, plain_label
from phasecast.base.timetable import DAY, as_dates, find_timetable, wall_clock

_DAY = pd.Timedelta(days=1)
_LEAST_EVEN = 12  # times in a row that make a step certain enough to move a stray first or last one onto it
_FEW_GAPS = 0.02  # of the rows: even one closed hour a day leaves more

Placed = tuple[Indices, Timeline]


def place(index: pd.Index, like: Timeline | None = None) -> Placed:
    """Each label's position on an even grid or a timetable, and that axis. Skipped positions are gaps.

    `index` is in rising order. With `like`, it follows the timetable of that axis, or none if that has none.
    """
    if kind_of_index(index) != "date" or len(index) < 2:
        return _between_loose_ends(index)
    if like and like.timetable and (placed := _on_timetable(index, like)):
        return placed
    if _has_storable_frequency(index):
        return _on_step(index)
    try:
        placed = _between_loose_ends(index)
    except UnevenTimesError:
        if placed := _on_own_timetable(index, np.inf):
            return placed
        raise
    positions, timeline = placed
    gaps = positions[-1] + 1 - len(index)
    if timeline.step == "B":  # a weekday that never has a row is closed, and no run of holidays
        gaps = np.inf if index.day_of_week.nunique() < 5 else 0
    if (like and like.kind == "date") or (gaps <= _FEW_GAPS * len(index) and not _wanders_by_days(index, positions)):
        return placed
    return _on_own_timetable(index, gaps) or placed


def _wanders_by_days(index: pd.DatetimeIndex, positions: Indices) -> bool:
    """Whether some steps are a day longer than others, as they are between fixed days of the month."""
    days = (index[-1] - index[0]) / _DAY
    return bool(days > 4 * len(index) and np.ptp(np.diff(wall_clock(index)) / np.diff(positions)) > DAY / 2)


def grid_labels(index: pd.Index, positions: Indices, timeline: Timeline) -> pd.Index:
    """A label for each position. Those of `index` stay, unless they are jittered."""
    length = int(positions[-1]) + 1
    calendar = timeline.kind == "month" or timeline.timetable or str(timeline.step).endswith(("B", "MS", "ME"))
    if length == len(index) and (calendar or _is_even(index)):
        return index
    if timeline.timetable and (completed := timeline.timetable.completed(wall_clock(index))) is not None:
        labels = as_dates(completed, index.tz)
    elif timeline.step == "B":  # the business days of a closure count on from the day before it
        before = np.searchsorted(positions, np.arange(length), "right") - 1
        days = index.tz_localize(None).to_numpy("datetime64[D]")[before]
        labels = index[before] + (np.busday_offset(days, np.arange(length) - positions[before]) - days)
    else:
        labels = timeline.labels(1 - length, length)
        if calendar or _is_even(index, positions):
            labels = labels.array.copy()
            labels[positions] = index.array
    return pd.Index(labels, name=index.name, copy=False)


def _is_even(index: pd.Index, positions: Any = None) -> bool:
    """Whether the times are even but for the rounding of their digits."""
    if index.dtype.kind != "f":
        if positions is not None or isinstance(index, pd.RangeIndex):
            return positions is None
        return not np.ptp(np.diff(index.asi8 if index.dtype.kind in "mM" else index))
    steps = np.diff(index) if positions is None else np.diff(index) / np.diff(positions)
    return bool(np.ptp(steps) < 0.05 * steps.mean())


def _on_own_timetable(index: pd.DatetimeIndex, gaps: float) -> Placed | None:
    timetable = find_timetable(wall_clock(index), gaps)
    return _on_timetable(index, Timeline("date", None, None, timetable=timetable))


def _on_timetable(index: pd.DatetimeIndex, like: Timeline) -> Placed | None:
    times = wall_clock(index)
    if not like.timetable or np.diff(times).min() <= 0 or (completed := like.timetable.completed(times)) is None:
        return None
    timeline = replace(like, last=plain_label(index[-1]), name=index.name, zone=_zone_of(index), unit=index.unit)
    return np.searchsorted(completed, times), timeline


def _between_loose_ends(index: pd.Index) -> Placed:
    """A logger's first or last sample may be taken when it is switched on or off, and not on the beat."""
    try:
        return _on_step(index)
    except UnevenTimesError as error:
        if len(index) < _LEAST_EVEN + 2 or index[0] == index[1] or index[-2] == index[-1]:
            raise
        try:
            inner, timeline = _on_step(index[1:-1])
        except InputError:
            raise error from None
        step = (index[-2] - index[1]) / inner[-1]
        if max(index[1] - index[0], index[-1] - index[-2]) > 2 * step:
            raise
        return np.concatenate([[0], inner + 1, inner[-1:] + 2]), timeline.advanced(1)


def _on_step(index: pd.Index) -> Placed:
    kind = kind_of_index(index)
    if isinstance(index, pd.RangeIndex) and len(index) > 1:
        return np.arange(len(index)), Timeline(kind, int(index[-1]), index.step, index.name)
    if kind == "number":
        grid = _on_grid(index.to_numpy(), index)
        step = _simplest_step(grid)
        if pd.api.types.is_integer_dtype(index) and step == int(step):
            return grid.positions, Timeline(kind, int(index[-1]), int(step), index.name)
        return grid.positions, Timeline(kind, float(index[-1]), step, index.name)
    if kind == "period":
        _refuse_repeats(index)
        grid = _on_grid(index.asi8, index)
        stride = max(round(grid.step) // index.freq.n, 1)
        return grid.positions, Timeline(kind, plain_label(index[-1]), index.freqstr, index.name, stride=stride)
    if kind == "duration":
        positions, frequency = _on_clock(index)
        return positions, Timeline(kind, plain_label(index[-1]), frequency, index.name)
    positions, date_step = _on_calendar(index) or _on_clock(index)
    kind = "date" if isinstance(date_step, str) else "month"
    unit = index.unit
    if isinstance(date_step, str) and date_step.endswith(("ms", "us", "ns")):  # the step may be finer than the labels
        unit = max(unit, date_step[-2:], key=list(CLOCK_UNITS).index)
    timeline = Timeline(kind, plain_label(index[-1]), date_step, index.name, _zone_of(index), unit)
    if kind == "month":
        timeline = replace(timeline, day=int(np.bincount(index.day).argmax()))
    elif isinstance(index.freq, pd.offsets.CustomBusinessDay):
        holidays = [str(holiday) for holiday in index.freq.holidays]
        timeline = replace(timeline, calendar={"weekmask": index.freq.weekmask, "holidays": holidays})
    return positions, timeline


def _zone_of(index: pd.DatetimeIndex) -> str | None:
    if index.tz is None:
        return None
    offset = index[-1].strftime("%z")
    fixed = "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"
    return getattr(index.tz, "key", None) or getattr(index.tz, "zone", None) or fixed


def _refuse_repeats(index: pd.Index) -> None:
    if index.has_duplicates:
        raise InputError(
            f"The time {index[index.duplicated()][0]} occurs more than once. Keep one row for each time, "
            "average the rows (--resample) or, if they are of several series, name the column of labels (--id)."
        )


def _has_storable_frequency(index: pd.DatetimeIndex) -> bool:
    if index.freq is None or index.freqstr.startswith("<"):
        return False
    return isinstance(index.freq, pd.offsets.CustomBusinessDay) or index.freq == to_offset(index.freqstr)


def _on_calendar(index: pd.DatetimeIndex) -> tuple[Indices, str | int] | None:
    """Positions and step where the dates go by months, days or trading days; None where they go by the clock."""
    if _has_storable_frequency(index):
        return np.arange(len(index)), index.freqstr
    index = pd.DatetimeIndex(index, freq=None)
    if len(index) < 2 or index[-1] - index[0] < (len(index) - 1) * _DAY / 2:
        return None
    clock = index.tz_localize(None)
    if (clock[1:] - clock[:-1]).min() >= 25 * _DAY and (by_months := _on_months(clock)):
        return by_months
    time_of_day = clock - clock.normalize()
    if time_of_day.nunique() > 1:
        return None
    _refuse_repeats(index)
    days = ((clock - clock[0]) // _DAY).to_numpy()
    if len(days) > 5 and np.median(np.diff(days)) == 1 and clock.day_of_week.max() < 5:
        return _on_trading_days(clock), "B"
    grid = _on_grid(days, index)
    step = _simplest_step(grid)
    return (grid.positions, f"{int(step)}D") if step == int(step) else None


def _on_months(clock: pd.DatetimeIndex) -> tuple[Indices, str | int] | None:
    months = (12 * clock.year + clock.month).to_numpy(np.int64)
    # Dates 4 or 13 weeks apart wander through the month; monthly ones stay within a long weekend of one day.
    same_day = np.ptp(clock.day) <= 4 or np.ptp(clock.days_in_month - clock.day) <= 4
    if not same_day or np.diff(months).min() < 1:
        return None
    grid = _on_grid(months, clock)
    count = round(grid.step)
    anchor = "MS" if clock.is_month_start.all() else "ME" if clock.is_month_end.all() else None
    if anchor is None and count == 1:  # the first or last trading day, which a holiday moves now and then
        anchors = {"BMS": pd.offsets.BMonthBegin(), "BME": pd.offsets.BMonthEnd()}
        anchor = next((name for name, day in anchors.items() if np.mean(clock.map(day.is_on_offset)) > 0.8), None)
        anchor = anchor if clock.day_of_week.max() < 5 else None
    # A holiday may have moved the latest date, which a named frequency cannot count from.
    named = anchor and to_offset(anchor).is_on_offset(clock[-1])
    return grid.positions, f"{count}{anchor}" if named else count


def _on_trading_days(clock: pd.DatetimeIndex) -> Indices:
    """Weekends and holidays take no position. A closure of over a week is a gap."""
    days = clock.to_numpy("datetime64[D]")
    weekdays_between = np.busday_count(days[:-1], days[1:])
    return np.concatenate([[0], np.cumsum(np.where(weekdays_between > 6, weekdays_between, 1))])


def _on_clock(index: pd.DatetimeIndex | pd.TimedeltaIndex) -> tuple[Indices, str]:
    if len(index) < 2:
        raise InputError("One time gives no step: pass at least two samples.")
    grid = _on_grid(index.asi8, index)
    nanoseconds = _simplest_step(grid) * pd.Timedelta(1, index.unit).value
    step = pd.Timedelta(max(round(nanoseconds), 1), "ns")
    code = next(code for code in CLOCK_UNITS if code != "D" and not step % pd.Timedelta(1, code))
    return grid.positions, f"{step // pd.Timedelta(1, code)}{code}"


def _simplest_step(grid: Grid) -> float:
    """The step with the fewest digits that the times allow: jitter turns 60 seconds into 60.0003."""
    slack = max(min(2 * grid.jitter, 1.0) / max(grid.positions[-1], 1), 1e-12) * grid.step
    rounded = (float(f"{grid.step:.{digits}g}") for digits in range(1, 18))
    return next(step for step in rounded if abs(step - grid.step) <= slack)


def _on_grid(times: Any, labels: pd.Index) -> Grid:
    """The grid of rising numbers, or an error that shows where they leave it."""
    if len(times) < 2:
        return Grid(np.zeros(1, np.int64), 1.0, 0.0)
    elapsed = np.subtract(times, times[0], out=np.empty(len(times)))
    grid = find_grid(elapsed)
    if grid is None:
        if labels.has_duplicates and (labels.nunique() < 3 or find_grid(np.unique(elapsed))):
            _refuse_repeats(labels)
        steps = np.diff(elapsed) / usual_interval(np.diff(elapsed))
        odd = int((np.abs(steps - np.maximum(np.round(steps), 1)) + 1e-6 * steps).argmax())
        raise UnevenTimesError(f"The sampling is uneven, as between {labels[odd]} and {labels[odd + 1]}.")
    if grid.positions[-1] > 10 * len(times) + 1000:
        widest = int(np.diff(grid.positions).argmax())
        raise UnevenTimesError(
            f"Over 90% of the times are absent, such as all between {labels[widest]} and {labels[widest + 1]}. "
            "Check those two, or keep one stretch (--start, --stop)."
        )
    return grid
