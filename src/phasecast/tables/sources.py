"""From a path to a table, whatever the format."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pandas as pd

from phasecast.base.errors import InputError
from phasecast.base.files import PathLike
from phasecast.tables.table import Table, TypedTable, check_size
from phasecast.tables.text import TextTable

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_ZIP, _OLD_WORKBOOK, _NPY, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY", b"PAR1"
_FORMATS = "phasecast reads delimited text, spreadsheets, Parquet and .npy."


def open_table(path: PathLike, sheet: str | None = None) -> Table:
    """The table in a file, or on standard input for "-". The bytes tell the format, not the name."""
    if path == "-":
        data = _within_limit(sys.stdin.buffer)
    else:
        check_size("bytes", Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            data = _within_limit(file)
    try:
        data = _unpacked(data)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"The archive cannot be opened: {error}.") from error
    if data.startswith((_ZIP, _OLD_WORKBOOK)):
        return _workbook(data, sheet)
    if sheet is not None:
        raise InputError("It is not a workbook, so it has no sheets. Leave out --sheet.")
    if data.startswith(_NPY):
        return _array(data)
    if data.startswith(_PARQUET):
        return _parquet(data)
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError(f"It is not text in UTF-8, UTF-16 or Windows-1252. {_FORMATS}")
    return TextTable(str(text).encode())


def _within_limit(file: IO[bytes]) -> bytes:
    blocks: list[bytes] = []
    while block := file.read(2**26):
        blocks.append(block)
        check_size("bytes", sum(map(len, blocks)))
    return b"".join(blocks)


def _unpacked(data: bytes) -> bytes:
    for magic, codec in _COMPRESSIONS.items():
        if data.startswith(magic):
            return _within_limit(codec.open(io.BytesIO(data)))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_size("bytes", sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        return data
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files. Unpack it, and pass one of them.")
    return archive.read(names[0])


def _workbook(data: bytes, sheet: str | None) -> Table:
    """Sheets have the titles, units and totals that text files have, so they are read as text."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"There is no sheet {sheet!r}. The sheets are {', '.join(map(repr, book.sheet_names))}.")
        names = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        cells = {name: found.to_python(skip_empty_area=False) for name, found in sheets.items() if found.height}
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened: {error}.") from error
    filled = [name for name, rows in cells.items() if sum(float in map(type, row) for row in rows) > 5] or list(cells)
    if len(filled) > 1:
        raise InputError(f"Several sheets hold data: {', '.join(map(repr, filled))}. Choose one with --sheet.")
    rows = cells[filled[0]] if filled else []
    margin = sheets[filled[0]].start[1] if filled else 0  # type: ignore[index]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_as_typed, row[margin:]) for row in rows)
    return TextTable(text.getvalue().encode(), separator="\t")


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, str):
        return " ".join(cell.split())
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _array(data: bytes) -> Table:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise InputError(f"It is not a whole .npy file of plain numbers: {error}") from error
    if array.ndim not in (1, 2):
        raise InputError(f"The array's shape must be (samples,) or (samples, columns), not {array.shape}.")
    array = array[0] if array.ndim == 2 and len(array) == 1 else array
    check_size("columns", array.shape[1] if array.ndim == 2 else 1)
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
    return TypedTable(frame, headed=array.dtype.names is not None)


def _parquet(data: bytes) -> Table:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise InputError("Reading Parquet needs pyarrow: pip install pyarrow.") from error
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        check_size("rows", file.metadata.num_rows)
        frame = file.read().to_pandas()
    except (ArrowException, OSError) as error:
        raise InputError(f"The Parquet file cannot be opened: {error}") from error
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        unnamed = ["time" if "time" not in frame else "index"] if frame.index.names == [None] else None
        frame = frame.reset_index(names=unnamed, allow_duplicates=True)
    return TypedTable(frame, headed=True)
