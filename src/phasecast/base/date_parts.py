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
_CODE_NAME = re.compile(r"dat[eau]|time|day|week|month|yyyy|period|fecha|monat|woche", re.I)
_COUNTING = 0.6  # the share of steps by one that tells a count from a fraction of the year
_LEAST_UNNAMED = 8  # values: fewer may look like dates by chance


def count_by_name(name: str) -> int:
    """How many of the part that a name stands for are in a year, or 0."""
    words = re.sub(r"[\W_]+", " ", name.casefold())
    return next((size for size, names in COUNT_NAMES.items() if re.search(rf"\b(year|epi)?({names})\b", words)), 0)


def from_parts(parts: Mapping[str, Array], size: int = 0) -> pd.DatetimeIndex:
    """Dates from a "year", a "count" of which a year has `size`, and perhaps a "day" and a time of day.

    Without a `size`, the largest count tells whether it is of quarters, months, weeks or days.
    """
    years, counts = parts["year"], parts["count"]
    years = np.where(years < 100, years + np.where(years + 1999 > pd.Timestamp.now().year, 1900, 2000), years)
    most = max(np.nanmax(counts, initial=0), 5 * (np.nanmax(years) == np.nanmin(years)))
    size = 12 if "day" in parts else size or next((size for size in COUNT_NAMES if most <= size), 366)
    if size == 53:
        return _from_weeks(years, counts)
    months = {4: 3 * counts - 2, 12: counts}.get(size, 1)
    dates = pd.to_datetime(pd.DataFrame({"year": years, "month": months, "day": parts.get("day", 1)}), errors="coerce")
    return pd.DatetimeIndex(dates) + pd.to_timedelta((counts - 1) * (size == 366), "D") + time_of_day(parts)


def _from_weeks(years: Array, weeks: Array) -> pd.DatetimeIndex:
    """Publishers differ on which years have a 53rd week, so weeks are counted back from the last one's ISO Monday."""
    running = weeks + 52 * years + np.searchsorted(np.unique(years[weeks == 53]), years)
    last = np.nanargmax(running)
    days = 7 * (running - running[last] + weeks[last] - 1)
    return pd.Timestamp.fromisocalendar(int(years[last]), 1, 1) + pd.to_timedelta(days, "D")


def time_of_day(parts: Mapping[str, Array]) -> pd.TimedeltaIndex:
    nothing = np.zeros(len(next(iter(parts.values()))))
    hours, minutes, seconds = (parts.get(role, nothing) for role in ("hour", "minute", "second"))
    if np.nanmax(hours, initial=0) >= 100:  # 1330 is half past one
        hours, minutes = np.divmod(hours, 100)
    return pd.to_timedelta(np.round(1e6 * (3600 * hours + 60 * minutes + seconds)), "us")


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
    if (rest % 1).any() or years[0] < 1600 or years[-1] > 2200 or len(codes) < (2 if titled else _LEAST_UNNAMED):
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
