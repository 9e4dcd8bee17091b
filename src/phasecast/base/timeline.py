"""Time axes: find the even grid behind an index, and continue it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable

_DAY = pd.Timedelta(days=1)
_RESAMPLE = "Resample it to an even step first (--resample, or pandas' resample)."


@storable("timeline")
@dataclass(frozen=True)
class Timeline:
    """An even time axis, known by its latest label and its step."""

    kind: str  # "number", "date", "month" (dates a whole number of months apart), "period" or "duration"
    last: Any  # a number, or the label as text
    step: Any  # a number, or a pandas frequency
    name: Any = None
    zone: str | None = None
    unit: str = "ns"

    def labels(self, first: int, count: int) -> pd.Index:
        """`count` labels from the one `first` steps after the latest."""
        offsets = np.arange(first, first + count)
        if self.kind == "number":
            return _number_labels(self.last, self.step, offsets).rename(self.name)
        try:
            if self.kind == "period":
                latest = pd.Period(self.last, self.step)
                return pd.period_range(latest + first, periods=count, name=self.name)
            if self.kind == "duration":
                return pd.TimedeltaIndex(pd.Timedelta(self.last) + offsets * pd.Timedelta(self.step), name=self.name)
            return self._dates(offsets).rename(self.name)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta) as error:
            raise InputError(f"{count:,} steps after {self.last} is past the last date that pandas holds.") from error

    def _dates(self, offsets: Indices) -> pd.DatetimeIndex:
        latest = pd.Timestamp(self.last).as_unit(self.unit)
        latest = latest.tz_convert(self.zone) if self.zone else latest
        if self.kind == "month":
            return pd.DatetimeIndex([latest + pd.DateOffset(months=int(k) * self.step) for k in offsets])
        step = pd.tseries.frequencies.to_offset(self.step)
        if not self.zone or self.step[-1] in "hns":  # hours, minutes and seconds are elapsed time
            return pd.date_range(latest + int(offsets[0]) * step, periods=len(offsets), freq=step)
        # Days and longer steps keep the time on the clock, also on a day that skips or repeats it.
        clock = pd.date_range(latest.tz_localize(None) + int(offsets[0]) * step, periods=len(offsets), freq=step)
        return clock.tz_localize(self.zone, ambiguous=np.ones(len(clock), bool), nonexistent="shift_forward")

    def advanced(self, steps: int) -> "Timeline":
        """The same axis, `steps` later."""
        return replace(self, last=_plain(self.labels(steps, 1)[0]))

    def steps_to(self, labels: pd.Index, limit: int) -> Indices:
        """How many steps after the latest label each of `labels` lies; 0 where it is not among the next `limit`."""
        ahead = self.labels(1, limit + 1)
        if _kind_of(labels) != _kind_of(ahead) or (getattr(labels, "tz", None) is None) != (self.zone is None):
            return np.zeros(len(labels), np.int64)
        if self.kind == "period":
            return ahead.get_indexer(labels) + 1
        return ahead.get_indexer(labels, method="nearest", tolerance=0.45 * (ahead[1:] - ahead[:-1]).min()) + 1

    def describe_step(self) -> str:
        """The step in words."""
        if self.kind == "number":
            return f"{self.step:.6g}"
        if self.kind == "month":
            return _counted(self.step, "month")
        step = pd.tseries.frequencies.to_offset(self.step, is_period=self.kind == "period")
        words = {"B": "business day", "D": "day", "W": "week", "M": "month", "Q": "quarter", "Y": "year", "h": "hour"}
        code = step.name.split("-")[0]
        return _counted(step.n, words[code[0]]) if code == "B" or code[0] in "DWMQYh" else f"{step.n} {code}"


def place(index: pd.Index) -> tuple[Indices, Timeline]:
    """Each label's position on an even grid, and that grid. `index` is in rising order; skipped positions are gaps."""
    kind = _kind_of(index)
    if kind == "number":
        positions, step = _on_grid(index.to_numpy(), index)
        if pd.api.types.is_integer_dtype(index) and step == int(step):
            return positions, Timeline(kind, int(index[-1]), int(step), index.name)
        return positions, Timeline(kind, float(index[-1]), float(f"{step:.12g}"), index.name)
    if kind == "period":
        _refuse_repeats(index)
        ordinals = (index.asi8 - index.asi8[0]) // index.freq.n
        return ordinals, Timeline(kind, _plain(index[-1]), index.freqstr, index.name)
    if kind == "duration":
        positions, frequency = _on_clock(index)
        return positions, Timeline(kind, _plain(index[-1]), frequency, index.name)
    positions, date_step = _on_calendar(index) or _on_clock(index)
    kind = "date" if isinstance(date_step, str) else "month"
    return positions, Timeline(kind, _plain(index[-1]), date_step, index.name, _zone_of(index), index.unit)


def _kind_of(index: pd.Index) -> str:
    kinds = {pd.DatetimeIndex: "date", pd.PeriodIndex: "period", pd.TimedeltaIndex: "duration"}
    return kinds.get(type(index), "number")


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label if isinstance(label, int) else str(label)


def _counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'s' if count > 1 else ''}"


def _zone_of(index: pd.DatetimeIndex) -> str | None:
    if index.tz is None:
        return None
    offset = index[-1].strftime("%z")
    fixed = "UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"
    return getattr(index.tz, "key", None) or getattr(index.tz, "zone", None) or fixed


def _number_labels(last: float, step: float, offsets: Indices) -> pd.Index:
    if isinstance(last, int) and isinstance(step, int):
        return pd.RangeIndex(last + offsets[0] * step, last + (offsets[-1] + 1) * step, step)
    # Rounding far below the step turns 0.30000000000000004 back into 0.3.
    return pd.Index(np.round(last + offsets * step, 7 - int(np.floor(np.log10(step)))))


def _refuse_repeats(index: pd.Index) -> None:
    if index.has_duplicates:
        raise InputError(
            f"The time {index[index.duplicated()][0]} occurs more than once. Keep one row for each time, "
            "or average the rows (--resample)."
        )


def _on_calendar(index: pd.DatetimeIndex) -> tuple[Indices, str | int] | None:
    """Positions and step where the dates go by months, days or trading days; None where they go by the clock."""
    if index.freq is not None and not index.freqstr.startswith("<"):  # a hand-built offset has no name to store
        return np.arange(len(index)), index.freqstr
    clock = index.tz_localize(None)
    if len(index) < 2:
        return None
    if (clock[1:] - clock[:-1]).min() >= 27 * _DAY and (by_months := _on_months(clock)):
        return by_months
    time_of_day = clock - clock.normalize()
    if time_of_day.nunique() > 1:
        return None
    _refuse_repeats(index)
    days = ((clock - clock[0]) // _DAY).to_numpy()
    if len(days) > 5 and np.median(np.diff(days)) == 1 and clock.dayofweek.max() < 5:
        return _on_trading_days(clock), "B"
    positions, step = _on_grid(days, index)
    return (positions, f"{int(step)}D") if step == int(step) else None


def _on_months(clock: pd.DatetimeIndex) -> tuple[Indices, str | int] | None:
    months = (12 * clock.year + clock.month).to_numpy(np.int64)
    # Dates 4 or 13 weeks apart wander through the month; monthly ones stay within a long weekend of one day.
    same_day = np.ptp(clock.day) <= 4 or np.ptp(clock.days_in_month - clock.day) <= 4
    if not same_day or np.diff(months).min() < 1:
        return None
    positions, step = _on_grid(months, clock)
    count = round(step)
    anchor = "MS" if clock.is_month_start.all() else "ME" if clock.is_month_end.all() else None
    return positions, f"{count}{anchor}" if anchor else count


def _on_trading_days(clock: pd.DatetimeIndex) -> Indices:
    """Weekends and holidays take no position. A closure of over a week is a gap."""
    days = clock.to_numpy("datetime64[D]")
    weekdays_between = np.busday_count(days[:-1], days[1:])
    return np.concatenate([[0], np.cumsum(np.where(weekdays_between > 6, weekdays_between, 1))])


def _on_clock(index: pd.DatetimeIndex | pd.TimedeltaIndex) -> tuple[Indices, str]:
    if len(index) < 2:
        raise InputError("One time gives no step: pass at least two samples.")
    positions, ticks = _on_grid(index.asi8, index)
    step = pd.Timedelta(max(round(ticks), 1), index.unit)
    in_hours = step % pd.Timedelta(hours=1) == pd.Timedelta(0)
    return positions, f"{step // pd.Timedelta(hours=1)}h" if in_hours else pd.tseries.frequencies.to_offset(
        step
    ).freqstr


def _on_grid(times: Any, labels: pd.Index) -> tuple[Indices, float]:
    """Positions and step of rising numbers that are even but for gaps, or even but for jitter."""
    if len(times) < 2:
        return np.zeros(1, np.int64), 1.0
    elapsed = (times - times[0]).astype(np.float64)
    intervals = np.diff(elapsed)
    if not elapsed[-1]:
        _refuse_repeats(labels)
    usual = np.quantile(intervals[intervals > 0], 0.25, method="lower")
    usual = np.mean(intervals[np.abs(intervals / usual - 1) < 0.5])
    strides = np.round(intervals / usual).astype(np.int64)
    positions = np.concatenate([[0], np.cumsum(strides)])
    step = elapsed[-1] / positions[-1]
    if strides.min() >= 1 and np.abs(elapsed / step - positions).max() < 0.3:
        if positions[-1] > 10 * len(times) + 1000:
            widest = int(strides.argmax())
            raise InputError(
                f"Over 90% of the times are absent, such as all between {labels[widest]} and {labels[widest + 1]}. "
                f"Check those two, or keep one stretch (--start, --stop). {_RESAMPLE}"
            )
        return positions, float(step)

    # An exact clock cannot blame jitter for a repeated or misplaced time.
    exact = np.mean(np.abs(intervals[intervals > 0] / np.median(intervals[intervals > 0]) - 1) < 1e-3) > 0.9
    positions, step = np.arange(len(times)), elapsed[-1] / (len(times) - 1)
    if not exact and np.abs(elapsed / step - positions).max() < min(4.0, 0.5 + len(times) / 500):
        return positions, float(step)
    _refuse_repeats(labels)
    odd = int(np.abs(intervals / usual - np.maximum(strides, 1)).argmax())
    raise InputError(f"The sampling is uneven, as between {labels[odd]} and {labels[odd + 1]}. {_RESAMPLE}")
