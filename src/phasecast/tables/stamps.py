"""Times of day taken out of time stamps as arrays of digits, which leaves few distinct cells to be read as text."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.base.arrays import Indices, Mask

_BLOCK = 2**14  # rows: these stay in the processor's cache from one operation to the next
_MOST_FORMS = 16  # in a block: 1/2/2020 9:05 and its like have six
_PLAIN_CLOCK = re.compile(
    r"(?P<hours>\d\d|\d(?=:))(?P<colon>:?)(?P<minutes>\d\d)"
    r"(?:(?P=colon)(?P<seconds>\d\d)(?:[.,](?P<decimals>(?P<fraction>\d{1,6})\d*))?)?(?P<half>\s?[ap]m)?",
    re.I,
)
_MICROSECONDS = {"hours": 3600 * 10**6, "minutes": 60 * 10**6, "seconds": 10**6, "fraction": 10**6}


@dataclass(frozen=True)
class _Form:
    """The microseconds that the digit in each place is worth, and four masks with a byte for each place of a cell.

    These are the least byte, how far above it a byte may lie, what stands for a fraction that is left out, and
    255 where a digit is taken.
    """

    worths: dict[int, int]
    masks: tuple[bytes, bytes, bytes, bytes]


@dataclass(frozen=True)
class Stamps:
    """The first of each run of cells that are the same but for the time of day, which is `elapsed` in each row."""

    cells: pd.Series
    starts: Indices
    elapsed: NDArray[np.timedelta64]

    def with_clock(self, times: NDArray[Any]) -> NDArray[Any]:
        """A time for each row, from one for each of the `cells`."""
        times = times.astype((times[:0] + self.elapsed[:0]).dtype)
        rows = np.repeat(times, np.diff(self.starts, append=len(self.elapsed)))
        rows += self.elapsed
        return rows

    def cell_of(self, rows: Any) -> Any:
        return np.searchsorted(self.starts, rows, "right") - 1

    def variety(self, codes: Indices) -> int:
        """How many distinct stamps a sample of the rows has, given a code for the text of each of the `cells`."""
        rows = np.arange(0, len(self.elapsed), max(len(self.elapsed) // 1000, 1))
        return len(set(zip(codes[self.cell_of(rows)].tolist(), self.elapsed[rows].view(np.int64).tolist(), strict=True)))


def without_clock(cells: pd.Series, pattern: re.Pattern[str]) -> Stamps:
    """Cells of bytes with their time of day, the group "clock" of the pattern, at zero. Other cells stay as they are."""
    elapsed = np.zeros(len(cells), np.int64)
    if not isinstance(cells.iloc[0], bytes):
        return Stamps(cells, np.arange(len(cells)), elapsed.view("m8[us]"))
    raw, firsts, starts = np.asarray(cells.to_numpy(), np.bytes_), [], []
    for start in range(0, len(raw), _BLOCK):
        block = raw[start : start + _BLOCK].copy()
        _take_clocks(block, elapsed[start : start + _BLOCK], pattern, _MOST_FORMS)
        letters = block.view(np.uint8)
        changes = np.append(0, _rows_with(letters[raw.itemsize :] != letters[: -raw.itemsize], raw.itemsize) + 1)
        firsts.append(block[changes])
        starts.append(start + changes)
    return Stamps(pd.Series(np.concatenate(firsts)), np.concatenate(starts), elapsed.view("m8[us]"))


def _take_clocks(cells: NDArray[np.bytes_], elapsed: Indices, pattern: re.Pattern[str], forms: int) -> None:
    """Move the times of day from `cells` to `elapsed`, as microseconds, for one form of cell after another."""
    example = cells[np.strings.str_len(cells[:200]).argmax()]
    if not forms or (form := _form_of(example, cells.itemsize, pattern)) is None:
        return
    least, most, optional, taken = (np.frombuffer(mask * len(cells), np.uint8) for mask in form.masks)
    letters = cells.view(np.uint8)
    whole = letters + optional * (letters == 0).view(np.uint8) if any(form.masks[2]) else letters
    digits = whole - least
    others = _rows_with(digits > most, cells.itemsize)
    other_cells, other_elapsed = cells[others], np.zeros(len(others), np.int64)
    for place, worth in form.worths.items():
        elapsed += digits[place :: cells.itemsize] * np.int64(worth)
    digits &= taken
    np.subtract(whole, digits, out=letters)
    if len(others):
        _take_clocks(other_cells, other_elapsed, pattern, forms - 1)
        cells[others], elapsed[others] = other_cells, other_elapsed


def _form_of(example: bytes, size: int, pattern: re.Pattern[str]) -> _Form | None:
    text = example.decode("ascii", "replace")
    match = pattern.match(text)
    if not (match and match["clock"] and (clock := _PLAIN_CLOCK.fullmatch(text, *match.span("clock")))):
        return None
    # 12 am comes before 1 am, so such hours stay in the text.
    parts = [part for part in _MICROSECONDS if clock[part] and not (part == "hours" and clock["half"])]
    worths = {}
    for part in parts:
        unit = _MICROSECONDS[part] // 10 ** len(clock[part]) if part == "fraction" else _MICROSECONDS[part]
        worths |= {clock.end(part) - 1 - power: unit * 10**power for power in range(len(clock[part]))}
    least, most, optional, taken = np.zeros((4, size), np.uint8)
    most[:] = 255
    # The bytes on either side show that the time of day has no more to it.
    for place in range(max(clock.start() - 1, 0), min(clock.end() + 2, size)):
        least[place], most[place] = (ord("0"), 9) if text[place : place + 1].isdigit() else ((example + b"\0\0")[place], 0)
    most[clock.start("minutes")] = 5
    taken[list(worths)] = 255
    if clock["fraction"]:
        fraction = slice(clock.end("seconds"), clock.end("decimals"))
        optional[fraction] = least[fraction]
    return _Form(worths, (bytes(least), bytes(most), bytes(optional), bytes(taken)))


def _rows_with(marks: Mask, size: int) -> Indices:
    """The rows of `size` marks in which any is set."""
    rows = np.flatnonzero(marks) // size
    return rows[np.diff(rows, prepend=-1) > 0]
