"""A table in delimited or fixed-width text."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phasecast.base.arrays import Indices
from phasecast.base.errors import InputError
from phasecast.tables.cells import GAP_WORDS, Kind
from phasecast.tables.layout import COMMENT, SPACES, find_layout
from phasecast.tables.settings import stated_step
from phasecast.tables.table import SAMPLE_ROWS, Column, Table, check_size

_HEAD_BYTES, _HEAD_LINES, _FOOTER_LINES = 2**22, 2000, 50
_CELLS_A_PIECE = 2**20  # as in pandas: the parser keeps 16 bytes for each
_GAP_SPELLINGS = sorted({spelling for word in GAP_WORDS for spelling in (word, word.upper(), word.title())} | {"NaN"})


class TextTable(Table):
    row_word = "line"

    def __init__(self, data: bytes, separator: str | None = None) -> None:
        """`data` is UTF-8, with a newline after each line."""
        super().__init__()
        check_size("rows", data.count(b"\n"))
        head = data[:_HEAD_BYTES].decode(errors="ignore").split("\n", _HEAD_LINES)[:-1]
        spread = head if len(head) < SAMPLE_ROWS else _spread_lines(data)
        tail = data[-(2**16) :].decode(errors="ignore").split("\n")[1:][-_FOOTER_LINES:]
        self._layout = layout = find_layout(head, spread, tail, separator)
        self.columns, self.headed, self.separator = layout.columns, layout.headed, layout.dialect.separator
        preamble = [re.sub("," if self.separator == "," else r"(?<!\d),", "\t", line) for line in head[: layout.first]]
        self.step = stated_step([*preamble, *(f"{column.name} {column.unit}" for column in self.columns)])
        if self.step and {c.sample[0] for c in self.columns} - {""} == {str(data.count(b"\n") - layout.first - 1)}:
            self._layout = layout = replace(layout, first=layout.first + 1)  # a row that counts the samples
        start = sum(len(line.encode()) + 1 for line in head[: layout.first])
        self._body = data[start : self._end_of_samples(data, start)]

    def _end_of_samples(self, data: bytes, start: int) -> int:
        lines = data[max(start, len(data) - 2**16) :].split(b"\n")[-_FOOTER_LINES - 1 : -1]
        end = len(data)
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
        types: dict[int, Any] = {c.position: object for c in wanted if marks.get(c.position) != mark}
        # Bytes are twice as quick to read as Python strings, and their digits can be added up as arrays.
        types |= {c.position: f"S{max(map(len, c.sample)) + 16}" for c in wanted if c.kind == Kind.DATE}
        types |= {column.position: object for column in verbatim}
        positions = sorted({column.position for column in [*wanted, *verbatim]})
        gaps = {position: [""] if position in types else _GAP_SPELLINGS for position in positions}
        body, lines = self._sample_lines()
        return self._parse(body, lines, positions, dtype=types, na_values=gaps, decimal=mark)

    def _sample_lines(self) -> tuple[bytes, Indices]:
        """The body without comments, empty lines and repeats of the header, and the number of each line that is left.

        In a single column an empty line is an empty cell, which is a gap, unless the file is double-spaced.
        """
        body, first = self._body, self._layout.first + 1
        codes = np.frombuffer(body, np.uint8)
        breaks = np.flatnonzero(codes == ord("\n"))
        lines, starts = np.arange(first, first + len(breaks)), codes[breaks[:-1] + 1]
        # The lines' first bytes show what could be there, which saves searching a large file.
        opening = bytes(np.flatnonzero(np.bincount(starts)).tolist())
        indented = b" " in opening or b"\t" in opening
        unwanted = [COMMENT.encode()] if any(mark in (body if indented else opening) for mark in b"#%/!") else []
        blanks = b"\n" in opening or (indented and re.search(rb"\n[ \t]*\n", body))
        if blanks and (len(self.columns) > 1 or 2 * body.count(b"\n\n") >= len(lines) - 1):
            unwanted.append(rb"[ \t]*(?=\n)")
        if self.headed and self.columns[0].name.encode() in body and not self.columns[0].name.isdigit():
            names = (re.escape(column.name.encode()) for column in self.columns)
            unwanted.append(rb"[ \"']*" + rb"[ \t,;|\"']+".join(names) + rb"[ \t,;|\"']*(?=\n)")
        if not unwanted:
            return body, lines
        pattern = re.compile(rb"\n(?:" + b"|".join(unwanted) + rb")[^\n]*")
        found = [match.start() for match in pattern.finditer(body)]
        return pattern.sub(b"", body), np.delete(lines, np.searchsorted(breaks, found) + 1)

    def _parse(self, body: bytes, lines: Indices, positions: list[int], **options: Any) -> pd.DataFrame:
        dialect, width = self._layout.dialect, len(self.columns)
        spaced = dialect.separator == SPACES
        # One more column catches rows that are too long. Between spaces, the last catches rows that are too short.
        watched = [width - 1, width] if spaced else [width]
        options["na_values"] = dict.fromkeys(watched, ("",)) | options["na_values"]
        options |= {"header": 0, "names": range(width + 1), "keep_default_na": False, "index_col": False}
        header = dialect.separator.join("x" * (width + 1)).encode() + b"\n"
        try:
            pieces = pd.read_csv(
                io.BytesIO(header + body),
                sep=r"\s+" if spaced else dialect.separator,
                quotechar=dialect.quote,
                usecols=sorted({*positions, *watched}),
                skipinitialspace=True,
                skip_blank_lines=False,
                # When pandas joins the pieces itself, it warns of a column that has words in only some of them.
                low_memory=False,
                chunksize=max(_CELLS_A_PIECE // width, 1),
                **options,
            )
            cells = pd.concat(pieces)
        except pd.errors.ParserError as error:
            raise InputError(f"A quotation mark is never closed, or the rows are malformed: {error}") from error
        if len(cells) != len(lines):
            lines = _row_starts(body, lines, dialect.quote)
            if len(cells) != len(lines):
                raise InputError("A quotation mark is never closed, so that several lines run into one cell.")
        cells.index = lines
        uneven = cells[width].notna().to_numpy()
        if spaced and width > 1 and (uneven.any() or cells[width - 1].isna().any()):
            rows = [dialect.split(line) for line in body.decode().split("\n")[:-1]]  # a remark may follow the cells
            counts = np.array([width if row[width:] and row[width].isalpha() else len(row) for row in rows])
            if (uneven := counts != width).any() and (aligned := fixed_width(body, width)) is not None:
                return aligned[positions].set_axis(lines)
        if uneven.any():
            row = int(uneven.argmax())
            text = body.split(b"\n", row + 1)[row].decode()
            raise InputError(
                f"Line {lines[row]:,} has {len(dialect.split(text))} cells where the others have {width}: "
                f"{text.strip()[:60]!r}."
            )
        return cells[positions]


def as_lines(data: bytes) -> bytes:
    """The text with a newline after each line. A single row of numbers becomes a column."""
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data[-1:] != b"\n" or data[-2:-1] in b" \t\n\x1a":
        data = data.rstrip(b"\n\x1a\0") + b"\n"
    if data.isspace():
        raise InputError("It is empty.")
    if b"\0" in data:
        raise InputError("It is not text, or is damaged: it holds zero bytes.")
    if re.match(rb"\s*<[?!a-zA-Z][^,;\t\n]*>\s*<", data):
        raise InputError("It looks like XML or a web page, not a table. Save the series as CSV.")
    if opening := re.match(rb"1\d{9}\.0+[,\d. ]*\n([\d.]+)[,\d. ]*\n(?!1\d{9})", data):  # a start, and then a rate
        return b"#\n# rate %b Hz\n" % opening[1] + data[opening.end() :]
    if data.find(b"\n") == len(data) - 1 and re.fullmatch(rb"[-+.,;\deE \t]{20,}\n", data):
        separator = rb"[;\t ]+" if b";" in data else rb"[,\t ]+"
        return re.sub(separator, b"\n", data.strip()) + b"\n"
    return data


def _spread_lines(data: bytes) -> list[str]:
    starts = {data.rfind(b"\n", 0, int(at)) + 1 for at in np.linspace(0, len(data) - 1, SAMPLE_ROWS)}
    return [data[start : data.index(b"\n", start)].decode() for start in sorted(starts)]


def _row_starts(body: bytes, lines: Indices, quote: str) -> Indices:
    """The lines on which rows start, where quoted cells run over several."""
    quotes = np.array([line.count(quote.encode()) for line in body.split(b"\n")[:-1]])
    return lines[(np.cumsum(quotes) - quotes) % 2 == 0]


def fixed_width(body: bytes, width: int) -> pd.DataFrame | None:
    """The cells as text, if the lines fall into that many columns. Only their places show which cell is blank."""
    cells = pd.read_fwf(io.BytesIO(body), header=None, dtype=object, infer_nrows=100_000, skip_blank_lines=False)
    return cells if cells.shape[1] == width else None
