"""Numbers as people write them: decimal commas, groups of thousands, currency signs and units."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.base.arrays import Array, Mask
from phasecast.base.errors import InputError
from phasecast.tables.cells import CURRENCY, GAP_WORDS, UNIT, Kind, cell_text, kind_of

_DECORATION = re.compile(rf"{CURRENCY}|{UNIT}(?=\)?$)")
_LAST_UNIT = re.compile(f"{UNIT}$")


def _digits(mark: str) -> str:
    """The pattern of an unsigned number whose decimals follow `mark`."""
    group = "." if mark == "," else ","
    whole = rf"[1-9]\d{{0,2}}(?:(?:[{group}'’ \u00a0\u202f]\d{{3}})+|(?:[{group}]\d\d)+[{group}]\d{{3}})|\d+"
    return rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][-+]?\d+)?"


_NUMBERS = {mark: re.compile(rf"(\(|[-+−]?)\s*({_digits(mark)})\s*([-)]?)") for mark in ".,"}


def decimal_mark(name: str, sample: list[str], others: list[list[str]], separator: str) -> str:
    """The decimal mark of a column, from its own cells or else from the other columns'. 1,234 alone does not tell."""
    cells = _bare(sample)
    marked = [cell for cell in cells if "." in cell or "," in cell]
    if mark := _proven_mark(cells) or _proven_mark([cell for other in others for cell in _bare(other)]):
        return mark
    if not marked:
        return "."
    seen = "," if "," in marked[0] else "."
    # 987 among 1,234 and 2,345 suggests thousands.
    has_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
    thousands = has_hundreds and not any(re.match(r"-?\d{3}[.,]", cell) for cell in marked)
    if seen == "." and not (thousands and separator == ";"):
        return "."
    if seen == "," and thousands != (separator == ";"):
        return "." if thousands else ","
    raise InputError(
        f"In column {name!r}, {marked[0]} could have decimals or thousands. "
        f"Pass --decimal '{seen}' for decimals, or --decimal '{'.' if seen == ',' else ','}' for thousands."
    )


def _bare(sample: list[str]) -> list[str]:
    return [_DECORATION.sub("", cell).strip() for cell in sample if kind_of(cell) == Kind.NUMBER]


def _proven_mark(cells: list[str]) -> str | None:
    fitting = {mark: sum(bool(pattern.fullmatch(cell)) for cell in cells) for mark, pattern in _NUMBERS.items()}
    return None if fitting["."] == fitting[","] else max(fitting, key=fitting.__getitem__)


def parse_numbers(cells: pd.Series, mark: str, gap_words: Collection[str] = ()) -> tuple[Array, Mask]:
    """The values, with NaN for gaps, and which cells are neither a gap nor a finite number."""
    if cells.dtype.kind in "iufb":
        values = np.require(cells.array.to_numpy(np.float64, na_value=np.nan), requirements=["C", "W"])
    else:
        codes, distinct = pd.factorize(cells.to_numpy(object))
        values = np.append(_numbers(distinct, mark, GAP_WORDS | {word.lower() for word in gap_words}), np.nan)[codes]
    infinite = np.isinf(values)
    if not infinite.any():
        return values, infinite
    named = cells.dtype.kind == "f" and "inf" in {word.lower().lstrip("-") for word in gap_words}
    return np.where(infinite, np.nan, values), infinite & (not named)


def _numbers(cells: NDArray[np.object_], mark: str, gaps: Collection[str]) -> Array:
    """Infinite where a cell is no number. pandas converts the plain ones, so a few words do not slow all the rest."""
    kinds = (float, str) if mark == "." else (float,)
    plain = np.array([isinstance(cell, kinds) for cell in cells], bool)
    values = np.full(len(cells), np.nan)
    values[plain] = pd.to_numeric(cells[plain], errors="coerce")
    odd = ~np.isfinite(values)
    texts = [cell_text(cell) for cell in cells[odd]]
    # A unit counts as decoration only where it is the usual one: 5 kg among grams is not 5.
    unit = next((match[0] for match in map(_LAST_UNIT.search, texts) if match), "")
    usual = 2 * sum(cell_text(cell).endswith(unit) for cell in cells[:200]) >= len(cells[:200])
    values[odd] = [_number(text, mark, unit if usual else "", gaps) for text in texts]
    return values


def _number(text: str, mark: str, unit: str, gaps: Collection[str]) -> float:
    if text.lower() in gaps:
        return np.nan
    match = _NUMBERS[mark].fullmatch(re.sub(CURRENCY, "", text.removesuffix(unit)).strip().rstrip("*#"))
    if not match or (match[1] == "(") != (match[3] == ")"):
        return np.inf
    plain = re.sub(rf"[^-+\deEdD{mark}]", "", match[2]).replace(",", ".").lower().replace("d", "e")
    return -float(plain) if match[1] in ("-", "−", "(") or match[3] else float(plain)
