"""Peaks and dips on fixed days of the month or year. Months and years differ in length, so no period finds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from phasecast.base.arrays import Array, bridged
from phasecast.base.checks import check_choice
from phasecast.base.model_file import require_shapes, storable
from phasecast.base.series import Layout

_SURPRISE = 4.0  # standard deviations
_CHANCE = 0.01  # that some day of a calendar stands out so often by luck
_MISSED = 6  # a day may fail to stand out on one of this many returns
_NEARLY = 0.9  # twelve dates always fit a little better than one day of the month
_MAX_DAYS = 20_000

# Each way to number the days, and how one such number reads.
_CALENDARS: dict[str, tuple[Callable[[pd.Index], pd.Index], Callable[[int], str]]] = {
    "month": (lambda dates: dates.day, "day {} of the month".format),
    "month's end": (
        lambda dates: dates.days_in_month - dates.day,
        lambda day: f"the last day of the month{f' but {day}' if day else ''}",
    ),
    "date": (lambda dates: 100 * dates.month + dates.day, lambda day: f"{pd.Timestamp(2000, *divmod(day, 100)):%d %B}"),
    "year": (lambda dates: dates.day_of_year, "day {} of the year".format),
}


@storable("calendar peak", "calendar day channel height error")
@dataclass(frozen=True, eq=False)
class CalendarPeak:
    """What one day adds to one channel, in the user's units, and the standard error with which it does."""

    calendar: str
    day: int
    channel: int
    height: float
    error: float

    def __post_init__(self) -> None:
        check_choice("calendar", self.calendar, tuple(_CALENDARS))
        require_shapes("the peak", size=(np.array([self.height, self.error]), (2,)))

    def falls_on(self, dates: pd.Index) -> Array:
        return np.asarray(_CALENDARS[self.calendar][0](dates) == self.day, np.float64)

    def __str__(self) -> str:
        return f"{self.height:+.3g} on {_CALENDARS[self.calendar][1](self.day)}"


def daily_dates(layout: Layout, first: int, count: int) -> pd.Index | None:
    """`count` dates from `first` steps after a series' end, if its samples are days."""
    timeline = layout.timeline
    if timeline and timeline.kind in ("date", "period") and timeline.step_size() == (1, "day"):
        return timeline.labels(first, count)
    return None


def effects(peaks: Sequence[CalendarPeak], layout: Layout, first: int, shape: tuple[int, ...]) -> Array:
    """The peaks' heights and their errors, each of `shape` (days, channels), from `first` steps after a series' end."""
    table = np.zeros((2, *shape))
    if peaks and (dates := daily_dates(layout, first, shape[0])) is not None:
        for peak in peaks:
            table[:, :, peak.channel] += np.outer([peak.height, peak.error], peak.falls_on(dates))
    return table


def without_peaks(peaks: Sequence[CalendarPeak], samples: Array, layout: Layout) -> Array:
    """The samples that end a series, less the peaks but still within their own range."""
    if not peaks:
        return samples
    plain = samples - effects(peaks, layout, 1 - len(samples), samples.shape)[0]
    return np.clip(plain, np.nanmin(samples, axis=0), np.nanmax(samples, axis=0))


def find_peaks(samples: Array, layout: Layout) -> list[CalendarPeak]:
    """The days that stand out from their neighbours nearly every time that they come round."""
    samples, peaks = samples[-_MAX_DAYS:], []
    if len(samples) < 60 or (dates := daily_dates(layout, 1 - len(samples), len(samples))) is None:
        return []
    days = {name: np.asarray(number(dates)) for name, (number, _) in _CALENDARS.items()}
    for channel, values in enumerate(samples.T):
        size = float(np.nanmax(np.abs(values), initial=0.0)) or 1.0  # keeps the squares of any values in range
        surprises = _surprises(values / size)
        least = _SURPRISE * np.nanmedian(np.abs(surprises)) / 0.6745
        # One peak shows in several calendars. The first that explains about the most takes it. Then the rest is tried.
        for _ in _CALENDARS:
            found = [_standing_out(name, channel, numbers, surprises, least) for name, numbers in days.items()]
            most = max(explained for explained, _ in found)
            best = next(own for explained, own in found if explained >= _NEARLY * most)
            if not best:
                break
            for peak in best:
                surprises[days[peak.calendar] == peak.day] = np.nan
            peaks += [replace(peak, height=size * peak.height, error=size * peak.error) for peak in best]
    return peaks


def _surprises(values: Array) -> Array:
    """How far each sample is from the days around it or, if they are nearer, from the same weekdays around it."""
    around = sliding_window_view(np.pad(bridged(values), 14, "reflect"), 29)
    rivals = [values - np.median(around[:, 14 + step * np.array([-2, -1, 1, 2])], axis=1) for step in (1, 7)]
    return min(rivals, key=lambda each: np.nanquantile(np.abs(each), 0.8))


def _standing_out(
    calendar: str, channel: int, days: Array, surprises: Array, least: float
) -> tuple[float, list[CalendarPeak]]:
    """A calendar's peaks, and the sum of squares that they explain."""
    known = ~np.isnan(surprises)
    days, surprises, explained, peaks = days[known], surprises[known], 0.0, []
    for day in np.unique(days[np.abs(surprises) > least]).tolist():
        own = surprises[days == day]
        sign, hits = np.sign(np.median(own)), len(own) - len(own) // _MISSED
        reached = np.sort(sign * own)[-hits]
        chance = len(np.unique(days)) * np.mean(sign * surprises >= reached) ** hits
        if len(own) > 1 and reached > least and chance < _CHANCE:
            error = own.std(ddof=1) * np.sqrt(1 + 1 / len(own))
            peaks.append(CalendarPeak(calendar, day, channel, float(own.mean()), float(error)))
            explained += len(own) * own.mean() ** 2
    return explained, peaks
