"""Dates that are given as numbers: a year and its parts, or one code such as 2001.01, 200152 or 20010131."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array

# What may be counted within a year, by the most that a year has.
COUNT_NAMES = {
    4: "quarter|qtr|quartal|trimestre",
    12: "month|mon|mo|mm|monat|mois|mes|mês|mese|maand",
    53: "week|wk|woche|kw|semaine|semana",
    366: "doy|day",
}
_RARER_COUNTS = (2, 3, 4, 6, 13, 23, 24, 26, 36, 46, 73)  # such as half-years, fortnights, dekads and pentads
_CODE_NAME = re.compile(r"dat[eau]|time|day|week|month|yyyy|period|fecha|monat|woche", re.I)
_COUNTING = 0.6  # the share of steps by one that tells a count from a fraction of the year
_LEAST_UNNAMED = 8  # values: fewer may look like dates by chance


def count_by_name(name: str) -> int:
    """How many of the part that a name stands for are in a year, or 0."""
    words = re.sub(r"[\W_]+", " ", name.casefold())
    return next((size for size, names in COUNT_NAMES.items() if re.search(rf"\b(year|epi)?({names})\b", words)), 0)


def from_parts(parts: Mapping[str, Array], size: int = 0) -> pd.DatetimeIndex:
    """Dates from a "year", a "count" of which a year has `size`, and perhaps a "day" and a time of day.

    Without a `size`, the largest count tells into how many parts the year is cut.
    """
    years, counts = parts["year"], parts["count"]
    years = np.where(years < 100, years + np.where(years + 1999 > pd.Timestamp.now().year, 1900, 2000), years)
    size = 12 if "day" in parts else size or _parts_of_a_year(years, counts)
    if size in (13, 26, 53):
        return _from_weeks(years, (counts - 1) * (53 // size) + 1)
    if 12 % size and size % 12:
        months, days = np.zeros(len(counts)), (counts - 1) * -(-365 // size)
    else:
        months, rest = np.divmod(12 * (counts - 1), size)
        days = 30 * rest // size
    starts = pd.DataFrame({"year": years, "month": months + 1, "day": parts.get("day", 1)})
    return pd.DatetimeIndex(pd.to_datetime(starts, errors="coerce")) + pd.to_timedelta(days, "D") + time_of_day(parts)


def _parts_of_a_year(years: Array, counts: Array) -> int:
    most = np.nanmax(counts, initial=0)
    if most in _RARER_COUNTS and np.nanmin(counts) == 1 and np.nanmax(years) > np.nanmin(years):
        return int(most)
    return 12 if most <= 12 else 53 if most <= 53 else 366


def _from_weeks(years: Array, weeks: Array) -> pd.DatetimeIndex:
    """Publishers differ on which years have a 53rd week, so weeks are counted back from the last one's ISO Monday."""
    running = weeks + 52 * years + np.searchsorted(np.unique(years[weeks == 53]), years)
    last = np.nanargmax(running)
    days = 7 * (running - running[last] + weeks[last] - 1)
    return pd.Timestamp.fromisocalendar(int(years[last]), 1, 1) + pd.to_timedelta(days, "D")


def time_of_day(parts: Mapping[str, Array]) -> pd.TimedeltaIndex:
    nothing = np.zeros(len(next(iter(parts.values()))))
    hours, minutes, seconds = (parts.get(role, nothing) for role in ("hour", "minute", "second"))
    while np.nanmax(hours, initial=0) >= 100:  # 1330 and 133000 are half past one
        hours, minutes, seconds = *np.divmod(hours, 100), minutes
    elapsed = np.where((minutes < 60) & (seconds <= 60), 3600 * hours + 60 * minutes + seconds, np.nan)
    return pd.to_timedelta(np.round(1e6 * elapsed), "us")


def from_clock_codes(codes: Array) -> pd.TimedeltaIndex | None:
    """Numbers such as 0959 and 1000 as times of day, if they are more even that way than as they stand."""

    def evenness(times: Array) -> float:
        return float(pd.Series(times).diff().value_counts(normalize=True).max())

    opening = codes[:1000]
    if len(codes) < 2 or not ((opening >= 0) & (opening <= 240_000) & (opening % 100 < 60) & (opening % 1 == 0)).all():
        return None
    clock = time_of_day({"hour": codes})
    is_clock = evenness(clock[:1000].asi8) > evenness(opening) and np.ptp(opening // 100) > 1 and not clock.hasnans
    return clock if is_clock else None


def from_codes(codes: Array, name: str) -> pd.DatetimeIndex | None:
    """The dates that numbers stand for, or None if they are plain numbers."""
    opening = codes[:100][np.isfinite(codes[:100])]
    whole = f"{opening[0]:.0f}" if len(opening) else ""
    # Earlier years in ten digits would be today's Unix times.
    if not (len(whole) in (4, 5, 6, 7, 8, 10, 12, 14) and ("1600" if len(whole) < 10 else "1900") <= whole < "2200"):
        return None
    if (len(whole) == 4 and not (opening % 1).any()) or (len(whole) > 4 and (opening % 1).any()):
        return None
    if len(whole) > 7 and not all(1 <= month <= 12 for month in opening // 10 ** (len(whole) - 6) % 100):
        return None
    positions, distinct = pd.factorize(codes, sort=True)
    dates = _decoded(np.asarray(distinct, np.float64), whole, name)
    return None if dates is None else dates.take(positions, fill_value=pd.NaT)


def _decoded(codes: Array, example: str, name: str) -> pd.DatetimeIndex | None:
    """`codes` are distinct and rising."""
    titled, digits = _CODE_NAME.search(name) is not None, len(example) - 4
    years, rest = np.divmod(codes, 10.0**digits)
    if not digits:  # 2001.1 is October among months, but the first among quarters
        rest = np.round(100 * rest, 6)
        rest = rest if (rest % 10).any() else rest / 10
    fewest = 2 - (digits > 3) if titled else _LEAST_UNNAMED
    if (rest % 1).any() or years[0] < 1600 or years[-1] > 2200 or len(codes) < fewest:
        return None
    if digits > 3:
        roles = ["count", "day", "hour", "minute", "second"][: digits // 2]
        parts = {role: rest // 100**place % 100 for place, role in enumerate(reversed(roles))}
        if any(parts[role].max() > most for role, most in zip(roles, (12, 31, 24, 59, 60), strict=False)):
            return None
        dates = from_parts({"year": years} | parts)
        return None if dates.hasnans else dates
    plain_months = titled and digits == 2 and rest.max() <= 12
    counting = np.mean(np.diff(rest) == 1) > _COUNTING and (np.ptp(years) or (titled and digits > 1))
    if rest.min() < 1 or rest.max() > (53, 4, 53, 366)[digits] or not (plain_months or counting):
        return None
    size = 366 if digits == 3 else count_by_name(name) % 366
    return from_parts({"year": years, "count": rest}, size if size >= rest.max() else 0)
