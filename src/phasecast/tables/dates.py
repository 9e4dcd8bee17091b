"""Dates and times of day as people write them. Each function returns NaT for a cell that it cannot read."""

import datetime
import re
import warnings

import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.tables.cells import DATE

PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_EPOCHS = {"unix": ("s", "unix"), "unix-ms": ("ms", "unix"), "excel": ("D", "1899-12-30")}
_DAY_FORMATS = [
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%Y%m%d", "%Y-%m", "%m-%Y", "%Y%m"),
    *("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%Y-%b-%d", "%Y-%b", "%b-%Y", "%b-%y", "%G-W%V-%u"),
]
_CLOCK = r"^(?:(\d+) days?,? )?(\d+?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?\s?([ap]m)?$"


def parse_dates(cells: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    """Dates in the given format, or in the one format that fits all the cells."""
    if date_format in _EPOCHS:
        unit, origin = _EPOCHS[date_format]
        dates = pd.to_datetime(pd.to_numeric(_text(cells), errors="coerce"), unit=unit, origin=origin, errors="coerce")
        return pd.DatetimeIndex(dates).round("ms" if unit == "D" else "us")
    if date_format is None and isinstance(cells.iloc[0], bytes) and (plain := _plain_iso(cells)) is not None:
        return plain
    text = _text(cells)
    if date_format is not None and "%" not in date_format:
        raise InputError(f"--date-format must be like '%d/%m/%Y', or one of {', '.join(_EPOCHS)}, not {date_format!r}.")
    if date_format is not None and (whole := _by_format(text, date_format)).notna().any() and "%z" not in date_format:
        return whole
    codes, distinct = pd.factorize(text)
    parts = pd.Series(distinct, dtype=object).str.extract(DATE)
    parts["day"] = parts["day"].fillna(pd.Series(distinct, dtype=object))
    if date_format is not None and "%z" in date_format:
        date_format = re.split(r"[T ]*%[HI]", date_format)[0]
    day_codes, days = pd.factorize(parts["day"])
    dates = _days(pd.Series(days, dtype=object), date_format)[day_codes] + parse_clock(parts["clock"].fillna("0:00"))
    return _in_zone(dates, parts["zone"])[codes]


def parse_clock(cells: pd.Series) -> pd.TimedeltaIndex:
    """Times of day, or times since a start."""
    codes, distinct = pd.factorize(_text(cells))
    parts = pd.Series(distinct, dtype=object).str.lower().str.extract(_CLOCK)
    days, hours, minutes, seconds = (pd.to_numeric(parts[i]) for i in range(4))
    hours = hours.where(parts[5].isna(), hours % 12 + 12 * (parts[5] == "pm"))
    whole = ((days.fillna(0) * 24 + hours) * 60 + minutes.where(minutes < 60)) * 60 + seconds.fillna(0)
    fraction = pd.to_numeric(parts[4].astype(object).fillna("").str.ljust(9, "0").str[:9])
    clock = pd.TimedeltaIndex(pd.to_timedelta(whole, "s", errors="coerce") + pd.to_timedelta(fraction, "ns"))
    return clock.as_unit("ns" if (fraction % 1000).any() else "us")[codes]


def _text(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind == "f":
        cells = cells.map("{:.17g}".format)
    values = cells.to_numpy(object, na_value="")
    texts = [(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip() for cell in values]
    return pd.Series(texts, dtype=object)


def _plain_iso(cells: pd.Series) -> pd.DatetimeIndex | None:
    raw = cells.to_numpy().astype("S36", copy=False)
    lengths = np.strings.str_len(raw)
    if ((lengths < 10) & (lengths > 0)).any() or lengths.max() > 26:
        return None
    try:
        with warnings.catch_warnings(action="error"):  # NumPy only warns that it drops a time zone
            return pd.DatetimeIndex(raw.astype("datetime64[us]"))
    except (ValueError, Warning):
        return None


def _by_format(text: pd.Series, date_format: str) -> pd.DatetimeIndex:
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(text, format=date_format, errors="coerce", utc="%z" in date_format))
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {date_format!r} is not a format: {error}") from error
    return _across_centuries(dates) if "%y" in date_format else dates


def _across_centuries(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Two-digit years are read as 1969 to 2068, so a record that runs through 1968 would jump by a century."""
    years = dates.year.dropna()
    if not (len(years) and years.min() < 1975 and years.max() > 2062):
        return dates
    known = np.unique(years)
    latest = known[np.diff(known, append=known[-1]).argmax()]
    return dates.where(dates.year <= latest, dates - pd.DateOffset(years=100))


def _days(text: pd.Series, date_format: str | None) -> pd.DatetimeIndex:
    """The distinct days of a column, in the order in which they come."""
    if date_format is not None:
        return _by_format(text, date_format)
    plain = text.map(_plain_day)
    trial = plain.iloc[:: max(len(plain) // 20, 1)]
    readings = {form: _by_format(plain, form) for form in _DAY_FORMATS if _by_format(trial, form).notna().any()}
    if not readings:
        return pd.DatetimeIndex([pd.NaT] * len(text))
    most = max(dates.notna().sum() for dates in readings.values())
    readings = {form: dates for form, dates in readings.items() if dates.notna().sum() == most}
    if "%Y%m" in readings and plain.str.len().median() == 6:
        return readings["%Y%m"]
    if len(readings) > 1 and "%y-%m-%d" in readings:  # rare, so it needs the dates to follow each other more closely
        spans = {form: dates.max() - dates.min() for form, dates in readings.items()}
        year_first = spans.pop("%y-%m-%d") < min(spans.values()) / 2
        readings = {form: dates for form, dates in readings.items() if (form == "%y-%m-%d") == year_first}
    (form, dates), *others = readings.items()
    if others and not dates.equals(others[0][1]):
        example = text[dates != others[0][1]].iloc[0]
        mark = next((sign for sign in "/.-" if sign in example), "-")
        raise InputError(
            f"Dates such as {example} could be day-first or month-first. Pass --date-format "
            f"'{form.replace('-', mark)}' for day-first, or '{others[0][0].replace('-', mark)}' for month-first."
        )
    return dates


def _plain_day(text: str) -> str:
    """A day with dashes between its parts, three-letter months, and the first day of a quarter or a week."""
    if quarter := re.fullmatch(r"(\d{4})?[- ]?Q([1-4])[- ]?(\d{4})?", text, re.I):
        return f"{quarter[1] or quarter[3]}-{3 * int(quarter[2]) - 2}"
    if week := re.fullmatch(r"(\d{4})-?W(\d\d)", text, re.I):
        return f"{week[1]}-W{week[2]}-1"
    return "-".join(part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[A-Za-z]{3,}", text))


def _in_zone(clock: pd.DatetimeIndex, zones: pd.Series) -> pd.DatetimeIndex:
    """Dates with their offsets from UTC. Where summer time changes the offset, all take the latest one."""
    if zones.isna().all():
        return clock
    offsets = pd.TimedeltaIndex(zones.map({zone: _offset(zone) for zone in zones.dropna().unique()}))
    instants = clock - offsets
    if instants.isna().all():
        return instants
    zone = datetime.timezone(offsets[instants.argmax()])
    if (clock - clock.normalize()).nunique() == 1:  # daily values keep their day
        return clock.tz_localize(zone)
    return instants.tz_localize("UTC").tz_convert(zone)


def _offset(zone: str) -> pd.Timedelta:
    match = re.search(r"([-+])(\d\d):?(\d\d)?", zone)
    minutes = int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0)) if match else 0
    return pd.Timedelta(minutes=minutes if abs(minutes) < 24 * 60 else np.nan)
