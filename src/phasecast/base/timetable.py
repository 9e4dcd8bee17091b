"""Times that recur each week, month or year without being evenly spaced: opening hours, or the 1st and the 15th."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices, Mask
from phasecast.base.model_file import storable

MINUTE = 60 * 10**6  # all times here are microseconds since 1970, on the wall clock
DAY = 24 * 60 * MINUTE
_EPOCH_WEEKDAY = 3  # NumPy's weeks start on a Thursday
_LEAST_CYCLES = 3  # in fewer, the same slot may be empty by chance
_LEAST_FILL = 0.7  # a weekly visit on either of two days fills half of its slots, and is no timetable
_RARE = 0.1  # a slot that is used in fewer of the cycles was an exception
_MOST_EXCEPTIONS = 0.02  # of the rows
_MOVED = 3 * DAY  # how far a weekend or a holiday moves a fixed day
_LONGEST_HOLIDAY = 10 * DAY  # a week and both its weekends
_CLOSED = 1.2  # the longest interval over the usual one: readings at 7, 14 and 21 o'clock have 1.4


@storable("timetable", "cycle slots")
@dataclass(frozen=True)
class Timetable:
    """The `slots` of each week, month or year, as times since its start. The 31st is each month's last day."""

    cycle: str  # "W", "M" or "Y"
    slots: tuple[int, ...]

    def times(self, ordinals: Indices) -> Indices:
        """The times of the slots with these numbers, counted from 1970."""
        cycles, ranks = np.divmod(ordinals, len(self.slots))
        days, time_of_day = np.divmod(np.array(self.slots)[ranks], DAY)
        return np.minimum(_start(cycles, self.cycle) + days * DAY, _start(cycles + 1, self.cycle) - DAY) + time_of_day

    def ordinals(self, times: Indices) -> Indices:
        """The number of the slot nearest to each time."""
        cycles = _cycle_of(times, self.cycle)
        after = cycles * len(self.slots) + np.searchsorted(self.slots, times - _start(cycles, self.cycle))
        return after - (times - self.times(after - 1) < self.times(after) - times)

    def completed(self, times: Indices) -> Indices | None:
        """Rising times together with the slots that they leave empty, or None if they do not keep this timetable."""
        ordinals = self.ordinals(times)
        kept = np.abs(times - self.times(ordinals)) <= (MINUTE // 2 if self.cycle == "W" else _MOVED)
        kept &= np.append(True, np.diff(ordinals) > 0) | ~np.roll(kept, 1)
        if np.mean(~kept) > _MOST_EXCEPTIONS or ordinals[-1] - ordinals[0] > 10 * len(times) + 1000:
            return None
        empty = self.times(np.setdiff1d(np.arange(ordinals[0] + 1, ordinals[-1]), ordinals[kept]))
        return np.union1d(times, empty[~self.holidays(empty, times)])

    def holidays(self, slots: Indices, times: Indices) -> Mask:
        """Which of the slots between `times` fall on a holiday of a working week: like its weekends, that is no gap."""
        open_days = len(np.unique(np.array(self.slots) // DAY))
        if self.cycle != "W" or open_days in (7, len(self.slots)):
            return np.zeros(len(slots), bool)
        after = np.clip(np.searchsorted(times, slots), 1, len(times) - 1)
        return ~np.isin(slots // DAY, times // DAY) & (times[after] - times[after - 1] <= _LONGEST_HOLIDAY)

    def intervals(self) -> Indices:
        """From each slot of a cycle to the next."""
        return np.diff(self.times(np.arange(len(self.slots) + 1)))


def wall_clock(index: pd.DatetimeIndex) -> Indices:
    return index.tz_localize(None).as_unit("us").asi8


def as_dates(times: Indices, zone: object) -> pd.DatetimeIndex:
    """The inverse of `wall_clock`."""
    clock = pd.DatetimeIndex(times.view("M8[us]"))
    return clock.tz_localize(zone, ambiguous=np.ones(len(clock), bool), nonexistent="shift_forward")


def find_timetable(times: Indices, gaps: float) -> Timetable | None:
    """The simplest timetable of rising times that explains the `gaps` or the jitter which an even step leaves."""
    found, usual = None, np.quantile(np.diff(times), 0.5, method="lower")
    if 4 * DAY < usual < 25 * DAY:
        fitting = (timetable for timetable in _fixed_days(times) if _gaps_on(timetable, times) <= min(gaps, len(times)))
        return next(fitting, None)
    for timetable in _opening_times(times, usual) if usual <= 4 * DAY else ():
        if (left := _gaps_on(timetable, times)) < gaps / 2:
            found, gaps = timetable, left
    return found


def _gaps_on(timetable: Timetable, times: Indices) -> float:
    """Infinite where the times do not keep it."""
    completed = timetable.completed(times)
    return np.inf if completed is None or len(times) < _LEAST_FILL * len(completed) else len(completed) - len(times)


def _cycle_of(times: Indices, cycle: str) -> Indices:
    return times.view("M8[us]").astype(f"M8[{cycle}]").view(np.int64)


def _start(cycles: Indices, cycle: str) -> Indices:
    return cycles.view(f"M8[{cycle}]").astype("M8[us]").view(np.int64)


def _usual(offsets: Indices, cycles: float) -> Indices:
    values, counts = np.unique(offsets, return_counts=True)
    return values[counts >= max(_RARE * cycles, 2 if cycles > 4 else 1)]


def _opening_times(times: Indices, usual: float) -> Iterator[Timetable]:
    """The same hours on each open day, and then each weekday's own hours."""
    times = (times + MINUTE // 2) // MINUTE * MINUTE if usual >= 4 * MINUTE else times  # stamps can be seconds late
    days = np.unique(times // DAY)
    chances = np.bincount(np.arange(days[0], days[-1] + 1) % 7, minlength=7)
    weeks = int(chances.min())
    closed = ~np.isin(np.arange(7), _usual(days % 7, weeks))
    weekend = (np.arange(7) + _EPOCH_WEEKDAY) % 7 >= 5
    if weeks < _LEAST_CYCLES:  # only a weekend is believed at first sight
        closed = weekend & closed[weekend].all() & (chances[weekend].all() or not closed[~weekend].any())
    choices = []
    if len(days) >= _LEAST_CYCLES:
        choices.append((np.flatnonzero(~closed)[:, None] * DAY + _usual(times % DAY, len(days))).ravel())
    if weeks >= _LEAST_CYCLES:
        choices.append(_usual(times % (7 * DAY), weeks))
    for slots in choices:
        if len(slots) > 1:
            timetable = Timetable("W", tuple(slots.tolist()))
            intervals = timetable.intervals()
            if intervals.max() > _CLOSED * np.quantile(intervals, 0.5, method="lower"):
                yield timetable


def _fixed_days(times: Indices) -> Iterator[Timetable]:
    """The days that most months have, and then those of most years: satellite composites restart each January."""
    time_of_day = int(np.quantile(times % DAY, 0.5, method="lower"))
    for cycle, least in (("M", _LEAST_CYCLES), ("Y", 2)):
        cycles = _cycle_of(times, cycle)
        counts = np.bincount((times - _start(cycles, cycle)) // DAY, minlength=31)
        if cycle == "M":
            counts[30] = np.count_nonzero(_cycle_of(times + DAY, cycle) > cycles)
        days: list[int] = []
        for day in np.argsort(-counts, kind="stable").tolist():
            is_usual = counts[day] >= least and counts[day] > len(np.unique(cycles)) / 2
            if is_usual and all(abs(day - other) * DAY > _MOVED for other in days):
                days.append(day)
        if len(days) > 1:
            yield Timetable(cycle, tuple(day * DAY + time_of_day for day in sorted(days)))
