"""A time axis that can be continued."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError
from phasecast.base.model_file import storable
from phasecast.base.timetable import Timetable, as_dates, wall_clock

CLOCK_UNITS = {"D": "day", "h": "hour", "min": "minute", "s": "second", "ms": "ms", "us": "µs", "ns": "ns"}
_CALENDAR_UNITS = {"B": "business day", "C": "working day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}
_CYCLE_LENGTHS = {
    "minute": (1440,),
    "hour": (24, 168),
    "day": (7,),
    "business day": (5,),
    "week": (52,),
    "month": (12,),
    "quarter": (4,),
}
_PARTS_OF_MONTH = {2: "half-month", 3: "dekad", 6: "pentad"}


@storable("timeline", "kind last step name zone unit stride day calendar timetable")
@dataclass(frozen=True)
class Timeline:
    """A time axis, known by its latest label and its step or timetable."""

    kind: str  # "number", "date", "month" (dates a whole number of months apart), "period" or "duration"
    last: Any  # a number, or the label as text
    step: Any  # a number, or a pandas frequency
    name: Any = None
    zone: str | None = None
    unit: str = "ns"
    stride: int = 1  # how many periods make a step
    day: int | None = None  # of the month, which a shorter month may lack
    calendar: dict[str, Any] | None = None  # the week mask and holidays of custom business days
    timetable: Timetable | None = None  # in place of the step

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
        if self.timetable:
            ordinal = self.timetable.ordinals(wall_clock(pd.DatetimeIndex([latest])))
            return as_dates(self.timetable.times(ordinal + offsets), self.zone).as_unit(self.unit)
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

    def advanced(self, steps: int) -> Timeline:
        """The same axis, `steps` later."""
        return replace(self, last=plain_label(self.labels(steps, 1)[0]))

    def steps_to(self, labels: pd.Index, limit: int) -> Indices:
        """How many steps after the latest label each of `labels` lies; 0 where it is not among the next `limit`."""
        ahead = self.labels(1, min(len(labels), limit) + 1)
        zoned = getattr(labels, "tz", None) is not None
        if kind_of_index(labels) != kind_of_index(ahead) or zoned != (self.zone is not None):
            return np.zeros(len(labels), np.int64)
        if self.kind == "period":
            return self.labels(1, limit + 1).get_indexer(labels) + 1
        # Only as far as is needed: dates in nanoseconds end in 2262, which a limit counted in days can pass.
        while len(ahead) <= limit and ahead[-1] <= labels.max():
            ahead = self.labels(1, min(2 * len(ahead), limit + 1))
        return ahead.get_indexer(labels, method="nearest", tolerance=0.45 * (ahead[1:] - ahead[:-1]).min()) + 1

    def without_holidays(self, steps: Indices) -> Indices:
        """Rising `steps` after the latest label, counted without the holidays between them, which are no gaps."""
        if self.step == "B":
            return np.arange(1, len(steps) + 1)
        if not (self.timetable and len(steps)):
            return steps
        slots = wall_clock(self.labels(0, int(steps[-1]) + 1))
        return steps - np.cumsum(self.timetable.holidays(slots, slots[np.append(0, steps)]))[steps]

    def differs_in_step(self, other: Timeline) -> bool:
        """Whether both axes tell a step, and it is not the same. Plain row numbers tell none."""
        axes = self, other
        steps = {(axis.kind, axis.step, axis.stride, axis.timetable) for axis in axes}
        if len(steps) == 1 or sum(axis.kind == "number" for axis in axes) == 1:
            return False
        if any(axis.kind == "number" and axis.name is None and axis.step == 1 for axis in axes):
            return False
        # A few working days cannot be told from calendar days.
        leeway = 1.5 if any(str(axis.step) in ("B", "C") for axis in axes) else 1.05
        return not 1 / leeway < self._span() / other._span() < leeway

    def _span(self) -> Any:
        if self.timetable:
            return 12 * _usual_step(self.timetable)
        labels = self.labels(0, 13)
        first, last = (labels.to_timestamp() if self.kind == "period" else labels)[[0, -1]]
        return last - first

    def describe_step(self) -> str:
        """The step in words."""
        if self.kind == "number":
            return f"{self.step:.6g}"
        if self.timetable and self.timetable.cycle == "M":
            return _counted(1, _PARTS_OF_MONTH.get(len(self.timetable.slots), "fixed day"))
        if self.timetable:
            count, code = _in_largest_unit(_usual_step(self.timetable))
            return _counted(count, f"{'open ' * (self.timetable.cycle == 'W')}{CLOCK_UNITS[code]}")
        if self.kind == "month":
            return _counted(self.step, "month")
        step = pd.tseries.frequencies.to_offset(self.step, is_period=self.kind == "period") * self.stride
        code = step.rule_code.split("-")[0]
        if code in CLOCK_UNITS:
            count, code = _in_largest_unit(step.n * pd.Timedelta(1, code))
            return _counted(count, CLOCK_UNITS[code])
        unit = _CALENDAR_UNITS.get(code if code == "B" else code.removeprefix("B").removesuffix("S").removesuffix("E"))
        return _counted(step.n, unit) if unit else f"{step.n} {code}"

    def step_size(self) -> tuple[float, str]:
        """The step as a number and the name of its unit, such as (15, "minute"). Plain numbers may have none."""
        if self.kind == "number":
            return float(self.step), "second" if str(self.name).endswith(("(s)", "[s]")) else ""
        count, unit = self.describe_step().split(" ", 1)
        size, unit = float(count), unit.removesuffix("s") if len(unit) > 2 else unit
        seconds = {"ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
        return (size * seconds[unit], "second") if unit in seconds else (size, unit)

    def calendar_period(self) -> int | None:
        """The steps in the shortest of a day, a week and a year that holds a whole number of them, and several."""
        size, unit = self.step_size()
        counts = [length / size for length in _CYCLE_LENGTHS.get(unit, ())] if not self.timetable else []
        return next((round(count) for count in counts if count >= 2 and count == round(count)), None)


def kind_of_index(index: pd.Index) -> str:
    kinds = {pd.DatetimeIndex: "date", pd.PeriodIndex: "period", pd.TimedeltaIndex: "duration"}
    return kinds.get(type(index), "number")


def plain_label(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label if isinstance(label, int) else str(label)


def _counted(count: float, unit: str) -> str:
    return f"{count:.10g} {unit}{'s' if count != 1 and len(unit) > 2 else ''}"


def _usual_step(timetable: Timetable) -> pd.Timedelta:
    return pd.Timedelta(np.quantile(timetable.intervals(), 0.5, method="lower"), "us")


def _in_largest_unit(step: pd.Timedelta) -> tuple[float, str]:
    """A duration in the largest unit that it fills a whole number of times; below a minute, fractions will do."""
    counts = ((step / pd.Timedelta(1, code), code) for code in CLOCK_UNITS)
    return next((count, code) for count, code in counts if count >= 1 and (code[-1] == "s" or count.is_integer()))


def _number_labels(last: float, step: float, offsets: Indices) -> pd.Index:
    if isinstance(last, int) and isinstance(step, int):
        return pd.RangeIndex(last + offsets[0] * step, last + (offsets[-1] + 1) * step, step)
    # Rounding far below the step turns 0.30000000000000004 back into 0.3.
    return pd.Index(np.round(last + offsets * step, 7 - int(np.floor(np.log10(step)))) + 0.0)
