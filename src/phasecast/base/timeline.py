"""Time axes: find the even grid behind an index, and continue it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError, UnevenTimesError
from phasecast.base.model_file import storable
from phasecast.base.spacing import Grid, find_grid, usual_interval

_DAY = pd.Timedelta(days=1)
_RESAMPLE = "Average it to an even step first (--resample {}, or pandas' resample)."
_CLOCK_UNITS = {"D": "day", "h": "hour", "min": "minute", "s": "second", "ms": "ms", "us": "µs", "ns": "ns"}
_CALENDAR_UNITS = {"B": "business day", "C": "working day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}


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
    stride: int = 1  # how many periods make a step
    day: int | None = None  # of the month, which a shorter month may lack
    calendar: dict[str, Any] | None = None  # the week mask and holidays of custom business days

    def labels(self, first: int, count: int) -> pd.Index:
        """`count` labels from the one `first` steps after the latest."""
        offsets = np.arange(first, first + count)
        if self.kind == "number":
            return _number_labels(self.last, self.step, offsets).rename(self.name)
        try:
            if self.kind == "period":
                latest = pd.Period(self.last, self.step)
                periods = pd.period_range(latest + first * self.stride, periods=count * self.stride, name=self.name)
                return periods[:: self.stride]
            if self.kind == "duration":
                return pd.TimedeltaIndex(pd.Timedelta(self.last) + offsets * pd.Timedelta(self.step), name=self.name)
            return self._dates(offsets).rename(self.name)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta) as error:
            raise InputError(f"{count:,} steps after {self.last} is past the last date that pandas holds.") from error

    def _dates(self, offsets: Indices) -> pd.DatetimeIndex:
        latest = pd.Timestamp(self.last).as_unit(self.unit)
        latest = latest.tz_convert(self.zone) if self.zone else latest
        if self.kind == "month":
            day = {"day": self.day} if self.day else {}
            return pd.DatetimeIndex([latest + pd.DateOffset(months=int(k) * self.step, **day) for k in offsets])
        step = pd.tseries.frequencies.to_offset(self.step)
        step = pd.offsets.CustomBusinessDay(step.n, **self.calendar) if self.calendar else step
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
        ahead = self.labels(1, min(len(labels), limit) + 1)
        if _kind_of(labels) != _kind_of(ahead) or (getattr(labels, "tz", None) is None) != (self.zone is None):
            return np.zeros(len(labels), np.int64)
        if self.kind == "period":
            return self.labels(1, limit + 1).get_indexer(labels) + 1
        # Only as far as is needed: dates in nanoseconds end in 2262, which a limit counted in days can pass.
        while len(ahead) <= limit and ahead[-1] <= labels.max():
            ahead = self.labels(1, min(2 * len(ahead), limit + 1))
        return ahead.get_indexer(labels, method="nearest", tolerance=0.45 * (ahead[1:] - ahead[:-1]).min()) + 1

    def differs_in_step(self, other: "Timeline") -> bool:
        """Whether both axes tell a step, and it is not the same. Plain row numbers tell none."""
        axes = self, other
        if (self.kind, self.step, self.stride) == (other.kind, other.step, other.stride) or sum(
            axis.kind == "number" for axis in axes
        ) == 1:
            return False
        if any(axis.kind == "number" and axis.name is None and axis.step == 1 for axis in axes):
            return False
        # A few working days cannot be told from calendar days.
        leeway = 1.5 if any(str(axis.step) in ("B", "C") for axis in axes) else 1.05
        return not 1 / leeway < self._span() / other._span() < leeway

    def _span(self) -> Any:
        labels = self.labels(0, 13)
        first, last = (labels.to_timestamp() if self.kind == "period" else labels)[[0, -1]]
        return last - first

    def describe_step(self) -> str:
        """The step in words."""
        if self.kind == "number":
            return f"{self.step:.6g}"
        if self.kind == "month":
            return _counted(self.step, "month")
        step = pd.tseries.frequencies.to_offset(self.step, is_period=self.kind == "period") * self.stride
        code = step.rule_code.split("-")[0]
        if code in _CLOCK_UNITS:
            count, code = _in_largest_unit(step.n * pd.Timedelta(1, code))
            return _counted(count, _CLOCK_UNITS[code])
        unit = _CALENDAR_UNITS.get(code if code == "B" else code.removeprefix("B").removesuffix("S").removesuffix("E"))
        return _counted(step.n, unit) if unit else f"{step.n} {code}"

    def step_size(self) -> tuple[float, str]:
        """The step as a number and the name of its unit, such as (15, "minute"). Plain numbers have no name."""
        if self.kind == "number":
            return float(self.step), ""
        count, unit = self.describe_step().split(" ", 1)
        size, unit = float(count), unit.removesuffix("s") if len(unit) > 2 else unit
        seconds = {"ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
        return (size * seconds[unit], "second") if unit in seconds else (size, unit)


def place(index: pd.Index) -> tuple[Indices, Timeline]:
    """Each label's position on an even grid, and that grid. `index` is in rising order; skipped positions are gaps."""
    kind = _kind_of(index)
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
        return grid.positions, Timeline(kind, _plain(index[-1]), index.freqstr, index.name, stride=stride)
    if kind == "duration":
        positions, frequency = _on_clock(index)
        return positions, Timeline(kind, _plain(index[-1]), frequency, index.name)
    positions, date_step = _on_calendar(index) or _on_clock(index)
    kind = "date" if isinstance(date_step, str) else "month"
    unit = index.unit
    if isinstance(date_step, str) and date_step.endswith(("ms", "us", "ns")):  # the step may be finer than the labels
        unit = max(unit, date_step[-2:], key=list(_CLOCK_UNITS).index)
    timeline = Timeline(kind, _plain(index[-1]), date_step, index.name, _zone_of(index), unit)
    if kind == "month":
        timeline = replace(timeline, day=int(np.bincount(index.day).argmax()))
    elif isinstance(index.freq, pd.offsets.CustomBusinessDay):
        holidays = [str(holiday) for holiday in index.freq.holidays]
        timeline = replace(timeline, calendar={"weekmask": index.freq.weekmask, "holidays": holidays})
    return positions, timeline


def _kind_of(index: pd.Index) -> str:
    kinds = {pd.DatetimeIndex: "date", pd.PeriodIndex: "period", pd.TimedeltaIndex: "duration"}
    return kinds.get(type(index), "number")


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label if isinstance(label, int) else str(label)


def _counted(count: float, unit: str) -> str:
    return f"{count:.10g} {unit}{'s' if count != 1 and len(unit) > 2 else ''}"


def _in_largest_unit(step: pd.Timedelta) -> tuple[float, str]:
    """A duration in the largest unit that it fills a whole number of times; below a minute, fractions will do."""
    counts = ((step / pd.Timedelta(1, code), code) for code in _CLOCK_UNITS)
    return next((count, code) for count, code in counts if count >= 1 and (code[-1] == "s" or count.is_integer()))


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
    return pd.Index(np.round(last + offsets * step, 7 - int(np.floor(np.log10(step)))) + 0.0)


def _refuse_repeats(index: pd.Index) -> None:
    if index.has_duplicates:
        raise InputError(
            f"The time {index[index.duplicated()][0]} occurs more than once. Keep one row for each time, "
            "or average the rows (--resample)."
        )


def _has_storable_frequency(index: pd.DatetimeIndex) -> bool:
    if index.freq is None or index.freqstr.startswith("<"):
        return False
    return isinstance(index.freq, pd.offsets.CustomBusinessDay) or index.freq == pd.tseries.frequencies.to_offset(
        index.freqstr
    )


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
    named = anchor and pd.tseries.frequencies.to_offset(anchor).is_on_offset(clock[-1])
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
    codes = (code for code in _CLOCK_UNITS if code != "D" and not step % pd.Timedelta(1, code))
    code = next(codes)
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
    elapsed = (times - times[0]).astype(np.float64)
    grid = find_grid(elapsed)
    if grid is None:
        if labels.has_duplicates and (labels.nunique() < 3 or find_grid(np.unique(elapsed))):
            _refuse_repeats(labels)
        steps = np.diff(elapsed) / usual_interval(np.diff(elapsed))
        odd = int((np.abs(steps - np.maximum(np.round(steps), 1)) + 1e-6 * steps).argmax())
        raise UnevenTimesError(
            f"The sampling is uneven, as between {labels[odd]} and {labels[odd + 1]}. {_remedy(labels)}"
        )
    if grid.positions[-1] > 10 * len(times) + 1000:
        widest = int(np.diff(grid.positions).argmax())
        raise UnevenTimesError(
            f"Over 90% of the times are absent, such as all between {labels[widest]} and {labels[widest + 1]}. "
            "Check those two, or keep one stretch (--start, --stop)."
        )
    return grid


def _remedy(labels: pd.Index) -> str:
    """Suggests a round step that leaves few steps empty."""
    wide = pd.Series(labels[1:] - labels[:-1]).quantile(0.9)
    if not isinstance(wide, pd.Timedelta):
        return _RESAMPLE.format(f"{float(f'{wide:.1g}'):g}")
    code = next(code for code in _CLOCK_UNITS if wide >= pd.Timedelta(1, code))
    return _RESAMPLE.format(f"{float(f'{wide / pd.Timedelta(1, code):.1g}'):g}{code}")
