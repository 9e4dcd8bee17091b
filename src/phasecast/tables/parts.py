"""Dates that are given in parts: a year with its month, quarter, week or day, in columns or in a code like 201902."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.time_columns import plain_name
from phasecast.tables.cells import MONTHS, cell_text
from phasecast.tables.table import Column

# Each part's names and range. A count is whichever part of the year follows it: `_COUNTS` tells them by name or size.
_PARTS = {
    "year": ("year|yr|yyyy|yy|jahr|an|année|año|ano|anno|jaar", 1000, 2200),
    "count": ("month|mon|mo|mm|monat|mois|mes|mês|mese|maand", 1, 366),
    "day": ("day|dy|dd|tag|jour|d[ií]a|giorno|dag", 1, 31),
    "hour": ("hour|hr|hh|stunde|heure|h?ora|uur", 0, 24),
    "minute": ("minute|min|mn|mm", 0, 59),
    "second": ("second|sec|ss", 0, 60),
}
_COUNTS = {
    4: "quarter|qtr|quartal|trimestre",
    12: _PARTS["count"][0],
    53: "week|wk|woche|kw|semaine|semana",
    366: "doy|day",
}
Parts = dict[str, Column]


def named_parts(columns: Sequence[Column], roles: Sequence[str] = tuple(_PARTS)) -> Parts:
    """The columns that are named as these parts, down to the first that is absent."""
    parts: Parts = {}
    for role in roles:
        free = [column for column in columns if column not in parts.values()]
        found = [column for column in free if re.fullmatch(_PARTS[role][0], plain_name(column.name))]
        if role == "count" and not found and _repeats(parts["year"]):
            counts = [c for c in free if _count_by_name(c.name) and _fits(c, role)]
            return parts | ({"count": counts[0]} | named_parts(free, roles[3:]) if counts else {})
        if not (found := [column for column in found if np.isfinite(part_values(column.sample)).any()]):
            break
        parts[role] = found[0]
    return parts


def evident_parts(columns: Sequence[Column]) -> Parts:
    """The first columns, if they run as a year and its parts do. The parts end where the times are most regular."""
    if len(columns) < 2 or not (_fits(columns[0], "year") and _repeats(columns[0])):
        return {}
    by_month = np.nanmax(part_values(columns[1].sample), initial=0) <= 12
    parts, best, most = {"year": columns[0]}, Parts(), 0.0
    for role, column in zip([role for role in _PARTS if by_month or role != "day"][1:], columns[1:], strict=False):
        if not _fits(column, role):
            break
        parts[role] = column
        dates = from_parts({role: part_values(column.sample) for role, column in parts.items()}, "")
        steps = pd.Series(dates).diff().dropna() / pd.Timedelta(days=1)
        regular = steps.where(steps.abs() < 28, 30 * (steps / 30.4).round()).value_counts(normalize=True).max()
        if abs(np.sign(steps).mean()) > 0.95 and regular > most:
            best, most = dict(parts), regular
    return best


def code_scale(column: Column, titled: bool) -> float | None:
    """What the year is multiplied by, where one number holds it and a count: 2001.01, 20011, 200152 or 2001365."""
    first, spread = np.unique(part_values(column.sample)), part_values(column.sample + column.spread)
    for scale in (1, 10, 100, 1000):
        codes = split_code(spread[~np.isnan(spread)], scale)
        years, counts = codes["year"], codes["count"]
        if len(first) < 3 or not len(years) or years.min() < 1600 or years.max() > 2200 or (counts % 1).any():
            continue
        in_range = counts.min() >= 1 and counts.max() <= {10: 4, 1000: 366}.get(scale, 53)
        counting = np.mean(np.diff(split_code(first, scale)["count"]) == 1) > 0.6
        if in_range and counting and (np.ptp(years) or (titled and scale > 10)):
            return scale
    return None


def split_code(codes: Array, scale: float) -> dict[str, Array]:
    years, counts = np.divmod(codes, scale)
    if scale == 1:  # 2001.1 is October among months, but the first among quarters
        counts = np.round(100 * counts, 6)
        counts = counts if np.nansum(counts % 10) else counts / 10
    return {"year": years, "count": counts}


def part_values(cells: Any) -> Array:
    """Numbers from numbers, the names of months, or cells such as Q1 and M01."""
    codes, distinct = pd.factorize(pd.Series(cells), use_na_sentinel=False)
    texts = (cell_text(cell).lower().rstrip(".") for cell in distinct)
    numbers = [MONTHS.get(text) or re.sub(r"^[qmwt](?=\d)", "", text).replace(",", ".") for text in texts]
    return np.asarray(pd.to_numeric(numbers, errors="coerce"), np.float64)[codes]


def from_parts(parts: dict[str, Array], count_name: str) -> pd.DatetimeIndex:
    years, counts = parts["year"], parts["count"]
    most = np.nanmax(counts, initial=0)
    size = 12 if "day" in parts else _count_by_name(count_name)
    size = size or next((n for n in _COUNTS if most <= n and (n > 4 or np.nanmax(years) > np.nanmin(years))), 366)
    if size == 53:  # publishers differ on which years have a 53rd week, so the weeks are counted back from the last
        span = np.arange(np.nanmin(years), np.nanmax(years) + 1)
        weeks = counts + 52 * years + np.searchsorted(span[np.isin(span, years[counts == 53])], years)
        last = np.nanargmax(weeks)
        days = 7 * (weeks - weeks[last] + counts[last] - 1)
        return pd.Timestamp.fromisocalendar(int(years[last]), 1, 1) + pd.to_timedelta(days, "D")
    years = np.where(years < 100, years + np.where(years + 2000 > pd.Timestamp.now().year + 1, 1900, 2000), years)
    months = {4: 3 * counts - 2, 12: counts}.get(size, 1)
    dates = pd.to_datetime(pd.DataFrame({"year": years, "month": months, "day": parts.get("day", 1)}), errors="coerce")
    return pd.DatetimeIndex(dates) + pd.to_timedelta((counts - 1) * (size == 366), "D") + time_of_day(parts)


def time_of_day(parts: dict[str, Array]) -> pd.TimedeltaIndex:
    hours, minutes, seconds = (parts.get(role, 0 * next(iter(parts.values()))) for role in ("hour", "minute", "second"))
    if np.nanmax(hours, initial=0) >= 100:  # 1330 is half past one
        hours, minutes = np.divmod(hours, 100)
    return pd.to_timedelta(np.round(1e6 * (3600 * hours + 60 * minutes + seconds)), "us")


def _count_by_name(name: str) -> int:
    return next(
        (size for size, names in _COUNTS.items() if re.search(rf"\b(year|epi)?({names})\b", plain_name(name))), 0
    )


def _fits(column: Column, role: str) -> bool:
    values = part_values(column.sample)
    return bool(((values >= _PARTS[role][1]) & (values <= _PARTS[role][2]) & (values % 1 == 0)).all())


def _repeats(column: Column) -> bool:
    return 1.5 * len(set(column.sample)) <= len(column.sample)
