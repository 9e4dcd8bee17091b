"""What a cell of text looks like: a number, a date, a time of day, nothing, or other text."""

import re
from enum import Enum
from functools import lru_cache

import pandas as pd


class Kind(Enum):
    EMPTY, NUMBER, DATE, CLOCK, TEXT = range(5)


_WORDS = ["nan", "-nan", "na", "n/a", "n.a.", "null", "none", "nil", "nat", "missing", "<na>", "#n/a", "#na", "\\n"]
_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?", "#nv"]
GAP_WORDS = frozenset(["", ".", "..", "...", "-", "--", "---", "–", "—", "?", *_WORDS, *_SPREADSHEET_ERRORS])

CURRENCY = "[$€£¥₹]"
UNIT = r"(?:\s?(?:%|°[CF]?)|\s[A-Za-zµΩ][A-Za-z/²³]{0,4})"
_GROUPED = r"\d{1,3}(?:(?:[,.'’ \u00a0\u202f]\d{3})+|(?:,\d\d)+,\d{3})"
_DIGITS = rf"(?:(?:{_GROUPED}|\d+)(?:[.,]\d*)?|[.,]\d+)(?<!,)(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(
    rf"\(?[-+−]?(?:{CURRENCY}\s?)?[-+−]?(?:{_DIGITS}|(?i:inf(?:inity)?))(?:\s?{CURRENCY}|{UNIT})?[-)]?"
)

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH = rf"(?:{MONTHS})[a-z]{{0,6}}\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{8}(?=[T ]\d)"
    rf"|\d\d?[-/ .]*{_MONTH}[-/ ,]*(?:\d{{4}}|\d\d)|{_MONTH}[-/ ]\d\d?(?:st|nd|rd|th)?,?[-/ ]\d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?|{_MONTH}[-/ ](?:\d{{4}}|\d\d)"
    r"|\d{4}[-/M]\d\d?|\d\d?/\d{4}|\d{4}[- ]?Q[1-4]|Q[1-4][- ]\d{4}|\d{4}-?W\d\d"
)
_CLOCK = r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m)?"
_ZONE = r"Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DATE = re.compile(
    rf"^{_WEEKDAY}(?P<day>{_DAY})(?:(?:T|_|,?\s+)(?P<clock>{_CLOCK}|(?<=T)\d{{6}})\s?(?P<zone>{_ZONE})?)?$", re.I
)
_TIME_OF_DAY = re.compile(rf"(?:\d+ days?,? )?{_CLOCK}", re.I)


def cell_text(cell: object) -> str:
    """A cell as it was written, after pandas has made it bytes, a number or a missing value."""
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell).strip()


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if cell.lower() in GAP_WORDS:
        return Kind.EMPTY
    if len(cell) > 60:
        return Kind.TEXT
    if DATE.match(cell):
        return Kind.DATE
    if _TIME_OF_DAY.fullmatch(cell):
        return Kind.CLOCK
    return Kind.NUMBER if _NUMBER.fullmatch(cell) else Kind.TEXT
