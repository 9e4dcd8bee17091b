"""The cells in lines of samples, split and converted by pandas."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError
from phasecast.tables.layout import SPACES, Dialect

_CELLS_A_PIECE = 2**18  # the parser keeps 16 bytes for each, and is quickest while they stay in the cache
_LEAST_ROWS_A_PIECE = 1024  # in fewer, making a frame of many columns takes longer than parsing them

Cells = dict[int, NDArray[Any]]


@dataclass(frozen=True)
class SampleLines:
    """Lines of `width` cells, with their `numbers` in the file. In `padded` ones, spaces may stand around a cell."""

    text: memoryview
    numbers: pd.Index
    dialect: Dialect
    width: int
    padded: bool

    def cells(self, types: dict[int, Any], gaps: dict[int, list[str]], decimal: str) -> pd.DataFrame:
        """The columns that `gaps` has, indexed by line number. Those without a type are numbers where they can be."""
        try:
            cells = self._parsed(types, gaps, decimal)
        except pd.errors.ParserError as error:
            raise InputError(f"A quotation mark is never closed, or the rows are malformed: {error}") from error
        rows = len(cells[min(gaps)])
        starts = slice(None) if rows == len(self.numbers) else self._row_starts()
        if rows != len(numbers := self.numbers[starts]):
            raise InputError("A quotation mark is never closed, so that several lines run into one cell.")
        spaced = self.dialect.separator == SPACES and self.width > 1
        suspects = pd.notna(cells[self.width]) if self.width in cells else np.zeros(rows, bool)
        if spaced:  # a row that is too short cannot show which cell it lacks
            suspects |= pd.isna(cells[self.width - 1])
        for number, line in self._lines(numbers[suspects]):
            row = self.dialect.split(line)
            if spaced and (len(row) == self.width or "".join(row[self.width :][:1]).isalpha()):  # such as a remark
                continue
            if spaced and (aligned := fixed_width(bytes(self.text), self.width)) is not None:
                return aligned[sorted(gaps)].set_axis(numbers)
            raise InputError(
                f"Line {number:,} has {len(row)} cells where the others have {self.width}: {line.strip()[:60]!r}."
            )
        return pd.DataFrame({at: pd.Series(cells[at], numbers, cells[at].dtype, copy=False) for at in gaps}, copy=False)

    def _parsed(self, types: dict[int, Any], gaps: dict[int, list[str]], decimal: str) -> Cells:
        """The columns, with a spare one after the last if rows may be too long. That takes a quarter longer."""
        last = {self.width - 1: [""]} if self.dialect.separator == SPACES else {}
        gaps = last | gaps
        # pandas refuses a row that is too long, but only where it converts every column, and not in the first row.
        first = io.BytesIO(self.text[: 2**20]).readline().decode(errors="ignore")
        whole = len(self.dialect.split(first)) == self.width and first.count(self.dialect.quote) % 2 == 0
        if whole and len(gaps) == self.width:
            with suppress(pd.errors.ParserError):
                return self._read(self.width, dtype=types, na_values=gaps, decimal=decimal)
        gaps |= {self.width: [""]}
        return self._read(self.width + 1, usecols=sorted(gaps), dtype=types, na_values=gaps, decimal=decimal)

    def _read(self, width: int, **options: Any) -> Cells:
        separator = self.dialect.separator
        pieces = pd.read_csv(
            _Headed(separator.join("x" * width).encode() + b"\n", self.text),
            sep=r"\s+" if separator == SPACES and self.padded else separator,
            quotechar=self.dialect.quote,
            header=0,
            names=range(width),
            index_col=False,
            keep_default_na=False,
            skipinitialspace=self.padded,
            skip_blank_lines=False,
            # When pandas joins the pieces itself, it warns of a column that has words in only some of them.
            low_memory=False,
            chunksize=max(_CELLS_A_PIECE // width, _LEAST_ROWS_A_PIECE),
            **options,
        )
        return _joined(pieces, len(self.numbers))

    def _lines(self, numbers: pd.Index) -> Iterable[tuple[int, str]]:
        """Each of these lines, after its number."""
        if len(numbers):
            ends = np.append(-1, np.flatnonzero(np.frombuffer(self.text, np.uint8) == ord("\n")))
            for number, at in zip(numbers, np.searchsorted(self.numbers, numbers), strict=True):
                yield number, str(self.text[ends[at] + 1 : ends[at + 1]], "utf-8")

    def _row_starts(self) -> Indices:
        """Which lines start a row, where quoted cells run over several."""
        quotes = np.array([line.count(self.dialect.quote.encode()) for line in bytes(self.text).split(b"\n")[:-1]])
        return np.flatnonzero((np.cumsum(quotes) - quotes) % 2 == 0)


class _Headed(io.RawIOBase):
    """A header and then a text, as a file that holds no copy of the text."""

    def __init__(self, header: bytes, text: memoryview) -> None:
        self._parts = [memoryview(header), text]

    def read(self, size: int = -1, /) -> bytes:
        at = 0 if self._parts[0] else 1
        block = self._parts[at][: size if size >= 0 else None]
        self._parts[at] = self._parts[at][len(block) :]
        return bytes(block)


def _joined(pieces: Iterable[pd.DataFrame], most_rows: int) -> Cells:
    """Each column as one array, in a type that holds all its pieces. Only one piece is in memory at a time."""
    columns: Cells = {}
    end = 0
    for piece in pieces:
        start, end = end, end + len(piece)
        for position, cells in piece.items():
            part = cells.to_numpy()
            part = part.astype(str).astype(object) if part.dtype == bool else part  # True is a word, and not 1
            column = columns[position] if start else np.empty(most_rows, part.dtype)
            if (common := np.result_type(part, column)) != column.dtype:
                wider = np.empty(most_rows, common)
                wider[:start], column = column[:start], wider
            column[start:end], columns[position] = part, column
    return {position: column[:end] for position, column in columns.items()}


def fixed_width(body: bytes, width: int) -> pd.DataFrame | None:
    """The cells as text, if the lines fall into that many columns. Only their places show which cell is blank."""
    cells = pd.read_fwf(io.BytesIO(body), header=None, dtype=object, infer_nrows=100_000, skip_blank_lines=False)
    return cells if cells.shape[1] == width else None
