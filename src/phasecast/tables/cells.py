"""What a cell of text looks like: a number, a date, a time of day, nothing, or other text."""

import re
from collections import Counter
from enum import Enum
from functools import lru_cache

import pandas as pd


class Kind(Enum):
    EMPTY, NUMBER, DATE, CLOCK, TEXT = range(5)


_WORDS = ["nan", "-nan", "na", "n/a", "n.a.", "null", "none", "nil", "nat", "missing", "<na>", "#n/a", "#na", "\\n"]
_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?", "#nv"]
_SIGNS = ["", "–", "—", "?", ":", *(sign * count for sign in ".-*" for count in range(1, 6))]
GAP_WORDS = frozenset([*_SIGNS, *_WORDS, *_SPREADSHEET_ERRORS])

CURRENCY = "[$€£¥₹]"
UNIT = r"(?:\s?(?:%|°[CF]?)|\s[A-Za-zµΩ][A-Za-z/²³]{0,4})"
_GROUPED = r"\d{1,3}(?:(?:[,.'’ \u00a0\u202f]\d{3})+|(?:,\d\d)+,\d{3})"
_DIGITS = rf"(?:(?:{_GROUPED}|\d+)(?:[.,]\d*)?|[.,]\d+)(?<!,)(?:[eEdD][-+]?\d+)?"
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")  # the usual cell, which need not be tried as a date
_NUMBER = re.compile(
    rf"\(?[-+−]?(?:{CURRENCY}\s?)?[-+−]?(?:{_DIGITS}|(?i:inf(?:inity)?))(?:\s?{CURRENCY}|{UNIT})?[-)*#]?"
)

_MONTH_NAMES = [
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "jänner fevrier mrz avr maj jun jul aout sep okt nov desember",
]
# A name or its first three or more letters. "jui" starts two months.
MONTHS = {name[:n]: i for names in _MONTH_NAMES for i, name in enumerate(names.split(), 1) for n in range(3, 10)}
MONTHS = {name: number for name, number in MONTHS.items() if name != "jui"} | {"mrt": 3}
_MONTH = rf"(?:{'|'.join(sorted({name[:3] for name in MONTHS}))})[a-zçéû]{{0,7}}\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{8}(?=[T :_]\d)"
    rf"|\d\d?[-/ .]*{_MONTH}[-/ ,]*(?:\d{{4}}|\d\d)|{_MONTH}[-/ ]\d\d?(?:st|nd|rd|th)?,?[-/ ]\d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?|{_MONTH}[-/ ](?:\d{{4}}|\d\d)"
    r"|\d{4}[-/M]\d\d?|\d\d?/\d{4}|\d{4}[- ]?[QT][1-4]|[QT][1-4][- ]\d{4}|\d{4}-?W\d\d"
    r"|\d{4}[年년] ?\d\d?[月월](?: ?\d\d?[日일])?|(?:FY ?|(?:1[6-9]|20)\d\d[-/–])(?:1[6-9]|20)\d\d"
)
_CLOCK = r"\d+:\d\d(?::\d\d(?:[.,]\d+)?|\.\d+)?(?:\s?[ap]m)?"
_ZONE = r"Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |[^\W\d_]+\.?, )?"
DATE = re.compile(
    rf"^{_WEEKDAY}(?P<day>{_DAY})(?:(?:[T_:]|,?\s+)(?P<clock>{_CLOCK}|(?<=[T_:])(?:\d\d){{1,3}})\s?(?P<zone>{_ZONE})?)?"
    r"(?: - \d.*)?$",
    re.I,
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
    if _PLAIN_NUMBER.fullmatch(cell):
        return Kind.NUMBER
    if DATE.match(cell):
        return Kind.DATE
    if _TIME_OF_DAY.fullmatch(cell):
        return Kind.CLOCK
    return Kind.NUMBER if _NUMBER.fullmatch(cell) else Kind.TEXT


def column_kind(cells: list[str]) -> Kind:
    kinds = Counter(kind for kind in map(kind_of, cells) if kind != Kind.EMPTY)
    # Settings that stand beside the first rows are no column of samples.
    wordy = kinds[Kind.TEXT] > 0.2 * kinds.total()
    return Kind.TEXT if wordy else max(kinds, key=kinds.__getitem__, default=Kind.EMPTY)
