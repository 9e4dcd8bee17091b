"""A table in delimited or fixed-width text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasecast.tables.cells import GAP_WORDS, Kind
from phasecast.tables.delimited import SampleLines
from phasecast.tables.layout import COMMENT, SPACES, find_layout
from phasecast.tables.lines import count_marks
from phasecast.tables.settings import stated_step
from phasecast.tables.table import SAMPLE_ROWS, Column, Table, check_size

_HEAD_BYTES, _HEAD_LINES, _FOOTER_LINES = 2**22, 2000, 50
_ROOM = (1, 17)  # bytes beyond the longest time stamp in the sample: the second is for a longer one elsewhere
_GAP_SPELLINGS = sorted({spelling for word in GAP_WORDS for spelling in (word, word.upper(), word.title())} | {"NaN"})
_COMMENT_MARKS = [b"#", b"%", b"!", b"//"]
_OPENING_COMMENTS = [b"\n" + mark[:1] for mark in _COMMENT_MARKS]
_INDENTS, _TRAILING_SPACES = [b"\n ", b"\n\t"], [b" \n", b"\t\n"]


class TextTable(Table):
    row_word = "line"

    def __init__(self, data: bytes, separator: str | None = None) -> None:
        """`data` is UTF-8, with a newline after each line."""
        super().__init__()
        head = data[:_HEAD_BYTES].decode(errors="ignore").split("\n", _HEAD_LINES)[:-1]
        spread = head if len(head) < SAMPLE_ROWS else _spread_lines(data)
        tail = data[-(2**16) :].decode(errors="ignore").split("\n")[1:][-_FOOTER_LINES:]
        self._layout = layout = find_layout(head, spread, tail, separator)
        self.columns, self.headed, self.separator = layout.columns, layout.headed, layout.dialect.separator
        preamble = [re.sub("," if self.separator == "," else r"(?<!\d),", "\t", line) for line in head[: layout.first]]
        self.step = stated_step([*preamble, *(f"{column.name} {column.unit}" for column in self.columns)])
        if self.step and {c.sample[0] for c in self.columns} - {""} == {str(data.count(b"\n") - layout.first - 1)}:
            self._layout = layout = replace(layout, first=layout.first + 1)  # a row that counts the samples
        self._data, self._start = data, sum(len(line.encode()) + 1 for line in head[: layout.first])
        self._end = self._end_of_samples()
        # pandas is slower where it must look out for spaces around the cells.
        self._padding = [*_INDENTS, f"{self.separator} ".encode()]
        self._padding += [b"\t", *_TRAILING_SPACES] if self.separator == SPACES else []
        # A few pairs of bytes show what could be there, which saves searching a large file.
        marks = {b"\n", b"\n\n", *_COMMENT_MARKS, *_OPENING_COMMENTS, *self._padding}
        self._counts = count_marks(data, marks, self._start, self._end)
        check_size("rows", layout.first + self._counts[b"\n"])

    def _end_of_samples(self) -> int:
        end = len(self._data)
        lines = self._data[max(self._start, end - 2**16) :].rsplit(b"\n", _FOOTER_LINES + 1)[-_FOOTER_LINES - 1 : -1]
        while len(lines) > 1:
            line = lines.pop()
            text = line.decode(errors="ignore")
            if not self._layout.is_footer(text, above=lines[-1].decode(errors="ignore")):
                break
            end -= len(line) + 1
            if text.strip(' \t,;"') and not re.match(COMMENT, text):
                self.notes.append(f"Left out a closing line: {text.strip()[:40]!r}.")
        return end

    def load(self, wanted: Sequence[Column], verbatim: Sequence[Column], decimal: str | None) -> pd.DataFrame:
        marks = {c.position: decimal or self.decimal_mark(c) for c in wanted if c.kind in (Kind.NUMBER, Kind.EMPTY)}
        mark = next(iter(marks.values()), ".") if self.separator != "," else "."
        # Bytes are twice as quick to read as Python strings, and their digits can be added up as arrays.
        stamps = [c for c in wanted if c.kind in (Kind.DATE, Kind.CLOCK) and c not in verbatim]
        sizes = {c.position: max(len(cell.encode()) for cell in c.sample + c.spread) for c in stamps}
        plain = {c for c in wanted if marks.get(c.position) == mark and c not in verbatim}
        types: dict[int, Any] = {c.position: object for c in [*wanted, *verbatim] if c not in plain}
        gaps = {at: [""] for at in types} | {c.position: _GAP_SPELLINGS for c in plain}
        lines, self._data = self._sample_lines(), b""  # which makes room for the work on the cells
        for room in _ROOM:
            cells = lines.cells(types | {at: f"S{size + room}" for at, size in sizes.items()}, gaps, mark)
            if not any(_may_be_cut(cells[at].to_numpy()) for at in sizes):
                break
        return cells

    def _sample_lines(self) -> SampleLines:
        text = memoryview(self._data)[self._start : self._end]
        numbers = pd.RangeIndex(self._counts[b"\n"]) + self._layout.first + 1
        if unwanted := self._unwanted_lines():
            pattern = re.compile(rb"\n(?:" + b"|".join(unwanted) + rb")[^\n]*")
            kept = pattern.split(text)
            dropped = np.cumsum([part.count(b"\n") + 1 for part in kept[:-1]], dtype=np.int64)
            text, numbers = memoryview(b"".join(kept)), numbers.delete(dropped)
        padded = self._data.startswith((b" ", b"\t"), self._start) or self._has(self._padding)
        return SampleLines(text, numbers, self._layout.dialect, len(self.columns), padded)

    def _unwanted_lines(self) -> list[bytes]:
        """Patterns for the comments, empty lines and repeats of the header that may stand among the samples.

        In a single column an empty line is an empty cell, which is a gap, unless the file is double-spaced.
        """
        indented, empty = self._has(_INDENTS), self._counts[b"\n\n"]
        unwanted = [COMMENT.encode()] if self._has(_COMMENT_MARKS if indented else _OPENING_COMMENTS) else []
        blanks = empty or (indented and count_marks(self._data, _TRAILING_SPACES, self._start, self._end).total())
        if blanks and (len(self.columns) > 1 or self._is_double_spaced()):
            unwanted.append(rb"[ \t]*(?=\n)")
        name = self.columns[0].name.encode()
        # Single bytes are found far faster, and most names have one that no sample has.
        parts = (self._data.find(part, self._start, self._end) for part in [*re.findall(b".", name), name])
        if self.headed and not self.columns[0].name.isdigit() and -1 not in parts:
            names = (re.escape(column.name.encode()) for column in self.columns)
            unwanted.append(rb"[ \"']*" + rb"[ \t,;|\"']+".join(names) + rb"[ \t,;|\"']*(?=\n)")
        return unwanted

    def _is_double_spaced(self) -> bool:
        least = (self._counts[b"\n"] - 1) / 2
        # The first count takes a run of empty lines for as many pairs, and the second for half as many.
        return self._counts[b"\n\n"] >= least and self._data.count(b"\n\n", self._start, self._end) >= least

    def _has(self, marks: list[bytes]) -> bool:
        return any(self._counts[mark] for mark in marks)


def _may_be_cut(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind == "S" and bool(cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any())


def _spread_lines(data: bytes) -> list[str]:
    starts = {data.rfind(b"\n", 0, int(at)) + 1 for at in np.linspace(0, len(data) - 1, SAMPLE_ROWS)}
    return [data[start : data.index(b"\n", start)].decode() for start in sorted(starts)]
