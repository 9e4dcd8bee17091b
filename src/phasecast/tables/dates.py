"""Dates and times of day as people write them. Each function returns NaT for a cell that it cannot read."""

import datetime
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.base.arrays import Indices
from phasecast.base.date_parts import from_codes
from phasecast.base.errors import InputError
from phasecast.tables.cells import DATE, MONTHS, cell_text
from phasecast.tables.stamps import Stamps, without_clock

_EPOCHS = {"unix": ("s", "unix"), "unix-ms": ("ms", "unix"), "excel": ("D", "1899-12-30")}
_DAY_FORMATS = [
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y%m%d", "%Y-%m", "%m-%Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%Y-%b-%d", "%Y-%b", "%b-%Y", "%b-%y", "%G-W%V-%u"),
]
_ENGLISH = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+(?=:)|\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?\s?([ap]m)?")
_MINUTES_FIRST = re.compile(r"\d+:\d\d\.")
_BARE_CLOCK = re.compile("(?P<clock>.+)")


def parse_dates(cells: pd.Series, date_format: str | None, timed: bool = False) -> pd.DatetimeIndex:
    """Dates in the given format, or in the one format that fits all the cells. `timed` ones have a time of day."""
    if date_format in _EPOCHS:
        unit, origin = _EPOCHS[date_format]
        numbers = pd.to_numeric(cells, errors="coerce")
        dates = pd.DatetimeIndex(pd.to_datetime(numbers, unit=unit, origin=origin, errors="coerce"))
        return dates.round("ms" if unit == "D" else "us")
    if date_format is not None and "%" not in date_format:
        raise InputError(f"--date-format must be like '%d/%m/%Y', or one of {', '.join(_EPOCHS)}, not {date_format!r}.")
    day_format = day_part(date_format)
    if date_format and day_format:
        first = _distinct(cells.iloc[:20])[1].str.extract(DATE)["day"].astype(object)
        if _by_format(first, day_format).isna().all():  # a form of the user's own
            codes, text = _distinct(cells)
            return _by_format(text, date_format)[codes]
    stamps = without_clock(cells, DATE)
    codes, text = _distinct(stamps.cells)
    parts = text.str.extract(DATE)
    day_codes, days = pd.factorize(parts["day"].fillna(text))
    timed = timed or 2 * len(days) < max(len(text), stamps.variety(codes))
    clock = parse_clock(parts["clock"].fillna("0:00"))
    dates = (_days(pd.Series(days, dtype=object), day_format, timed)[day_codes] + clock).to_numpy()[codes]
    if parts["zone"].isna().all():
        return pd.DatetimeIndex(stamps.with_clock(dates), copy=False)
    offsets = parts["zone"].map({zone: _offset(zone) for zone in parts["zone"].dropna().unique()})
    return _in_zone(stamps, dates, pd.TimedeltaIndex(offsets)[codes])


def day_part(date_format: str | None) -> str | None:
    """A format without its time of day, which is read without one."""
    return date_format and (re.split(r"[T_, ]*%[HI]", date_format)[0] or date_format)


def parse_clock(cells: pd.Series) -> pd.TimedeltaIndex:
    """Times of day, or times since a start."""
    stamps = without_clock(cells, _BARE_CLOCK)
    codes, text = _distinct(stamps.cells)
    clock = np.array([_nanoseconds(cell) for cell in text.tolist()], "m8[ns]")
    clock = clock if (clock[~np.isnat(clock)].view(np.int64) % 1000).any() else clock.astype("m8[us]")
    return pd.TimedeltaIndex(stamps.with_clock(clock[codes]), copy=False)


def _nanoseconds(text: str) -> int | None:
    if not (match := _CLOCK.fullmatch(f"0:{text}" if _MINUTES_FIRST.match(text) else text.lower())):
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[:4])
    hours = hours % 12 + 12 * (match[6] == "pm") if match[6] else hours
    total = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**9 + int((match[5] or "").ljust(9, "0")[:9])
    return total if minutes < 60 and total < 2**63 else None


def _distinct(cells: pd.Series) -> tuple[Indices, pd.Series]:
    """For each cell its number among the distinct ones, and the text of those."""
    codes, distinct = pd.factorize(cells.to_numpy(object), use_na_sentinel=False)
    return codes, pd.Series([cell_text(cell) for cell in distinct], dtype=object)


def _by_format(text: pd.Series, date_format: str) -> pd.DatetimeIndex:
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(text, format=date_format, errors="coerce", utc="%z" in date_format))
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {date_format!r} is not a format: {error}") from error
    return _across_centuries(dates) if "%y" in date_format else dates


def _across_centuries(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Two-digit years as one stretch that starts after their widest gap, and does not lie in the future."""
    if not len(known := np.unique(dates.year.dropna())):
        return dates
    start = int(known[np.diff(known, prepend=known[-1] - 100).argmax()])
    span, today = ((known - start) % 100).max(), datetime.date.today().year
    latest = min(today + 1, today + 10 - span)  # a plan or a projection may run some years ahead
    first = int(latest - (latest - start) % 100)
    shifts = first + (dates.year - first) % 100 - dates.year
    for shift in set(shifts.dropna()) - {0}:
        dates = dates.where(shifts != shift, dates + pd.DateOffset(years=int(shift)))
    return dates


def _days(text: pd.Series, date_format: str | None, timed: bool) -> pd.DatetimeIndex:
    """The distinct days of a column, in the order in which they come."""
    if date_format is not None:
        return _by_format(text, date_format)
    plain = text.map(_plain_day)
    if len(plain) > 1 and plain.str.fullmatch(r"\d{4}-\d\d").all():
        codes = plain.str.replace("-", "").to_numpy(float)
        if ((codes // 100 + 1) % 100 == codes % 100).all():  # 2001/02 among such years is no February
            return _by_format(plain.str[:4], "%Y")
        if np.mean(codes % 100 > 12) > 0.1 and (weeks := from_codes(codes, "week")) is not None:
            return weeks
    trial = plain.iloc[:: max(len(plain) // 20, 1)]
    shapes = set(map(_shape, trial))
    forms = [form for form in _DAY_FORMATS if _shape(datetime.date(2001, 1, 1).strftime(form)) in shapes]
    readings = {form: _by_format(plain, form) for form in forms if _by_format(trial, form).notna().any()}
    if not readings:
        return pd.DatetimeIndex([pd.NaT] * len(text))
    most = max(dates.notna().sum() for dates in readings.values())
    readings = {form: dates for form, dates in readings.items() if dates.notna().sum() == most}
    if len(readings) > 1 and "%y-%m-%d" in readings:  # rare, so it needs the dates to follow each other more closely
        spans = {form: dates.max() - dates.min() for form, dates in readings.items()}
        year_first = spans.pop("%y-%m-%d") < min(spans.values()) / 2
        readings = {form: dates for form, dates in readings.items() if (form == "%y-%m-%d") == year_first}
    if timed:  # a record of hours goes on to the next day, and not to the next month
        daily = {form: dates for form, dates in readings.items() if (dates.max() - dates.min()).days < 3 * len(dates)}
        readings = daily or readings
    (form, dates), *others = readings.items()
    if others and not dates.equals(others[0][1]):
        example = text[dates != others[0][1]].iloc[0]
        mark = next((sign for sign in "/.-" if sign in example), "-")
        raise InputError(
            f"Dates such as {example} could be day-first or month-first. Pass --date-format "
            f"'{form.replace('-', mark)}' for day-first, or '{others[0][0].replace('-', mark)}' for month-first."
        )
    return dates


def _shape(day: str) -> str:
    """Where a day has words, long numbers and short ones. A format of another shape need not be tried."""
    return re.sub(r"\d+", lambda number: "9" if len(number[0]) > 2 else "0", re.sub(r"[^\W\d]+", "a", day))


def _plain_day(text: str) -> str:
    """A day with dashes between its parts, short English months, and the first day of a quarter or a week."""
    if quarter := re.fullmatch(r"(\d{4})?[- ]?[QT]([1-4])[- ]?(\d{4})?", text, re.I):
        return f"{quarter[1] or quarter[3]}-{3 * int(quarter[2]) - 2}"
    if year := re.fullmatch(r"(?:FY ?)?(\d{4})(?:[-/–]\d{4})?", text, re.I):
        return f"{year[1]}-1" if len(text) > 4 else text
    if week := re.fullmatch(r"(\d{4})-?W(\d\d)", text, re.I):
        return f"{week[1]}-W{week[2]}-1"
    parts = re.findall(r"\d+|[^\W\d_]{3,}", text.lower())
    return "-".join(_ENGLISH[MONTHS[part] - 1] if part in MONTHS else part for part in parts)


def _in_zone(stamps: Stamps, dates: NDArray[np.datetime64], offsets: pd.TimedeltaIndex) -> pd.DatetimeIndex:
    """Dates with their offsets from UTC. Where summer time changes the offset, all take the latest one."""
    instants = stamps.with_clock(dates - offsets.to_numpy())
    if np.isnat(instants[latest := instants.view(np.int64).argmax()]):
        return pd.DatetimeIndex(instants)
    zone = datetime.timezone(offsets[stamps.cell_of(latest)])
    utc = pd.DatetimeIndex(instants, copy=False)
    if offsets.min() != offsets.max():
        clock = pd.DatetimeIndex(stamps.with_clock(dates), copy=False)
        if _hours(clock) < _hours(utc) and clock.is_unique:  # daily values keep their day, and opening hours their hour
            return clock.tz_localize(zone)
    return utc.tz_localize("UTC").tz_convert(zone)


def _hours(dates: pd.DatetimeIndex) -> int:
    """How many distinct times of day there are."""
    return len(pd.unique(dates.dropna().asi8 % (pd.Timedelta(days=1) // pd.Timedelta(1, dates.unit))))


def _offset(zone: str) -> pd.Timedelta:
    match = re.search(r"([-+])(\d\d):?(\d\d)?", zone)
    minutes = int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0)) if match else 0
    return pd.Timedelta(minutes=minutes if abs(minutes) < 24 * 60 else np.nan)
