"""Find the columns that hold a year and its parts."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Array
from phasecast.base.date_parts import COUNT_NAMES, count_by_name, from_parts
from phasecast.base.time_columns import plain_name
from phasecast.tables.cells import MONTHS, cell_text
from phasecast.tables.table import Column

# Each part's names and range. A count is a month, or else a quarter, a week or a day of the year.
PARTS = {
    "year": ("year|yr|yyyy|yy|jahr|an|année|año|ano|anno|jaar", 1000, 2200),
    "count": (COUNT_NAMES[12], 1, 366),
    "day": ("day|dy|dd|tag|jour|d[ií]a|giorno|dag", 1, 31),
    "hour": ("hour|hr|hh|hhmm|hrmn|stunde|heure|h?ora|uur", 0, 2400),
    "minute": ("minute|min|mn|mm", 0, 59),
    "second": ("second|sec|ss", 0, 60),
}
Parts = dict[str, Column]


def named_parts(columns: Sequence[Column], roles: Sequence[str] = tuple(PARTS)) -> Parts:
    """The columns that are named as these parts, down to the first that is absent."""
    parts: Parts = {}
    for role in roles:
        free = [column for column in columns if column not in parts.values()]
        found = [column for column in free if re.fullmatch(PARTS[role][0], plain_name(column.name))]
        if role == "count" and not found and parts["year"].repeats:
            counts = [column for column in free if count_by_name(column.name) and _fits(column, role)]
            return parts | ({"count": counts[0]} | named_parts(free, roles[3:]) if counts else {})
        if not (found := [column for column in found if np.isfinite(part_values(column.sample)).any()]):
            break
        parts[role] = found[0]
    return parts


def evident_parts(columns: Sequence[Column]) -> Parts:
    """The first columns, if they run as a year and its parts do. The parts end where the times are most regular."""
    if len(columns) < 2 or not (columns[0].repeats and _fits(columns[0], "year")):
        return {}
    year, second, *more = (part_values(column.sample + column.spread) for column in columns[:4])
    if len(more) == 2 and (from_parts({"year": year, "count": more[0], "day": more[1]}).day_of_year == second).all():
        columns, second = [columns[0], *columns[2:]], more[0]  # the day of the year stands before the month
    by_month = not (second > 12).any()
    parts, best, most = {"year": columns[0]}, Parts(), 0.0
    for role, column in zip([role for role in PARTS if by_month or role != "day"][1:], columns[1:], strict=False):
        if not _fits(column, role):
            break
        parts[role] = column
        dates = from_parts({role: part_values(column.sample) for role, column in parts.items()})
        steps = pd.Series(dates).diff().dropna() / pd.Timedelta(days=1)
        regular = steps.where(steps.abs() < 28, 30 * (steps / 30.4).round()).value_counts(normalize=True).max()
        if abs(np.sign(steps).mean()) > 0.95 and regular > most:
            best, most = dict(parts), regular
    return best


def part_values(cells: Any) -> Array:
    """Numbers from numbers, the names of months, or cells such as Q1 and M01."""
    codes, distinct = pd.factorize(pd.Series(cells), use_na_sentinel=False)
    texts = (cell_text(cell).lower().rstrip(".") for cell in distinct)
    numbers = [MONTHS.get(text) or re.sub(r"^[qmwt](?=\d)", "", text).replace(",", ".") for text in texts]
    return np.asarray(pd.to_numeric(numbers, errors="coerce"), np.float64)[codes]


def _fits(column: Column, role: str) -> bool:
    values = part_values(column.sample)
    return bool(((values >= PARTS[role][1]) & (values <= PARTS[role][2]) & (values % 1 == 0)).all())
