"""Times of day taken out of time stamps as arrays of digits, which leaves few distinct cells to be read as text."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.base.arrays import Indices, Mask

_BLOCK = 2**15  # rows: these stay in the processor's cache from one operation to the next
_MOST_FORMS = 16  # in a block: 1/2/2020 9:05 and its like have six
_PLAIN_CLOCK = re.compile(
    r"(?P<hours>\d\d|\d(?=:))(?P<colon>:?)(?P<minutes>\d\d)"
    r"(?:(?P=colon)(?P<seconds>\d\d)(?P<fraction>[.,](?P<micro>\d{1,6})\d*)?)?(?P<half>\s?[ap]m)?",
    re.I,
)


@dataclass(frozen=True)
class _Form:
    """Cells with their time of day in the same places. Each of the masks has a byte for each place of a cell."""

    worths: dict[int, int]  # the microseconds that the digit in a place stands for
    least: bytes
    leeway: bytes  # how far above the least a byte may lie
    implied: bytes  # what a fraction of a second has where its last zeros are left out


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
        return len(
            set(zip(codes[self.cell_of(rows)].tolist(), self.elapsed[rows].view(np.int64).tolist(), strict=True))
        )


def without_clock(cells: pd.Series, pattern: re.Pattern[str]) -> Stamps:
    """Cells of bytes with their time of day, the pattern's group "clock", at zero. Other cells stay as they are."""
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
    taken = bytes(255 * (place in form.worths) for place in range(cells.itemsize))
    letters = cells.view(np.uint8)

    def repeated(mask: bytes) -> NDArray[np.uint8]:
        """Broadcasting along so short an axis would take several times as long."""
        return np.frombuffer(mask * len(cells), np.uint8)

    whole = letters + repeated(form.implied) * (letters == 0) if any(form.implied) else letters
    digits = whole - repeated(form.least)
    others = _rows_with(digits > repeated(form.leeway), cells.itemsize)
    other_cells, other_elapsed = cells[others], np.zeros(len(others), np.int64)
    for place, worth in form.worths.items():
        elapsed += digits[place :: cells.itemsize] * np.int64(worth)
    np.subtract(whole, digits & repeated(taken), out=letters)
    if len(others):
        _take_clocks(other_cells, other_elapsed, pattern, forms - 1)
        cells[others], elapsed[others] = other_cells, other_elapsed


def _form_of(example: bytes, size: int, pattern: re.Pattern[str]) -> _Form | None:
    text = example.decode("ascii", "replace")
    match = pattern.match(text)
    if not (match and match["clock"] and (clock := _PLAIN_CLOCK.fullmatch(text, *match.span("clock")))):
        return None
    units = {"minutes": 60 * 10**6, "seconds": 10**6, "micro": 10 ** (6 - len(clock["micro"] or ""))}
    units |= {} if clock["half"] else {"hours": 3600 * 10**6}  # 12 am comes before 1 am, so it stays in the text
    digits = ((part, power) for part in units for power in range(len(clock[part] or "")))
    worths = {clock.end(part) - 1 - power: units[part] * 10**power for part, power in digits}
    zeroed = re.sub(rb"\d", b"0", example).ljust(size, b"\0")
    least, leeway, implied = bytearray(size), bytearray(b"\xff" * size), bytearray(size)
    # The bytes on either side show that the time of day has no more to it.
    for place in range(max(clock.start() - 1, 0), min(clock.end() + 2, size)):
        least[place], leeway[place] = zeroed[place], 9 * (zeroed[place] == ord("0"))
    leeway[clock.start("minutes")] = 5
    for place in range(*clock.span("fraction")):
        implied[place] = zeroed[place]
    return _Form(worths, bytes(least), bytes(leeway), bytes(implied))


def _rows_with(marks: Mask, size: int) -> Indices:
    """The rows of `size` marks in which any is set."""
    rows = np.flatnonzero(marks) // size
    return rows[np.diff(rows, prepend=-1) > 0]
