"""From a path to a table, whatever the format."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Sequence
from compression import zstd
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import pandas as pd
from bs4 import UnicodeDammit

from phasecast.base.errors import InputError, install_hint
from phasecast.base.files import PathLike
from phasecast.tables import formats
from phasecast.tables.columns import ColumnName
from phasecast.tables.table import SAMPLE_ROWS, Table, check_size
from phasecast.tables.text import TextTable, as_lines
from phasecast.tables.wide import wide_table

_COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY": bz2, rb"\xfd7zXZ": lzma, rb"\(\xb5/\xfd": zstd}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_HDF5 = rb"(.{512}|.{1024})?\x89HDF"
# How each format starts, its reader, and the libraries that the extra of its name installs.
_FORMATS: list[tuple[str, bytes, Callable[[bytes], Table], list[str]]] = [
    (".npy", rb"\x93NUMPY|PK\x03\x04.{26}[^\0]+?\.npy", formats.read_npy, []),
    ("Parquet", rb"PAR1", formats.read_parquet, ["pyarrow"]),
    ("WAV", rb"(RIF[FX]|RF64)....WAVE", formats.read_wav, []),
    ("EDF", rb"(0 {7}|\xffBIOSEMI)[^\n]{160}[ \d]\d[.:/-][^\n]{85}", formats.read_edf, ["edfio"]),
    ("NetCDF", rb"CDF[\1\2\5]", formats.read_netcdf, ["xarray", "cftime"]),
    ("NetCDF", _HDF5 + rb".*?_N(CProperties|etcdf4Dimid)", formats.read_netcdf, ["xarray", "cftime", "h5netcdf"]),
    ("HDF5", _HDF5, formats.read_hdf5, ["h5py"]),
    ("MATLAB", rb"MATLAB 5|[^\n]{2}\0\0.{8}\0{4}|\0\0[\3\4].{9}\0{4}", formats.read_matlab, []),
    ("JSON", rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*([{\["]|(null|NaN|[-+.\de]+)\s*,))', formats.read_json, []),
]
_ENCODINGS = ["utf-8", "cp1252"]  # tried in turn, unless there is a byte-order mark
_UNSTORED = re.compile(rb"(</f>|<f [^>]*/>)(</c>|<v ?/>|<v></v>)")


def open_table(path: PathLike, sheet: str | None, names: Sequence[ColumnName], id: ColumnName | None) -> Table:
    """The table in a file, or on standard input for "-". The bytes tell the format, not the name.

    The `names` of the signals and the `id` settle how a table with times across the top is turned.
    """
    if path == "-":
        data = _within_limit(sys.stdin.buffer)
    else:
        check_size("bytes", Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            data = _within_limit(file)
    try:
        data = _unpacked(data)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile) as error:
        raise InputError(f"The archive cannot be opened: {error}.") from error
    found = next((entry for entry in _FORMATS if re.match(entry[1], data[: 2**20], re.S)), None)
    in_workbook = not found and data.startswith((_ZIP, _OLD_WORKBOOK))
    if sheet is not None and not in_workbook:
        raise InputError("It is not a workbook, so it has no sheets. Leave out --sheet.")
    if found:
        return _read_format(data, found[0], *found[2:])
    text = _workbook(data, sheet) if in_workbook else UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup
    lines, separator = as_lines((text or "").encode()), "\t" if in_workbook else None
    table = wide_table(lines, separator, names, id) or TextTable(lines, separator)
    if data.startswith(_ZIP) and _has_unstored_formulas(data):
        table.gap_fault = "The workbook has formulas with no stored value. Open it in a spreadsheet, and save it."
    return table


def _read_format(data: bytes, name: str, reader: Callable[[bytes], Table], libraries: list[str]) -> Table:
    if lacking := next((library for library in libraries if not find_spec(library)), None):
        raise InputError(f"Reading {name} needs {lacking}. {install_hint(name.lower())}")
    try:
        return reader(data)
    except InputError, MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"The {name} file cannot be opened: {error}") from error


def _within_limit(file: IO[bytes]) -> bytes:
    blocks: list[bytes] = []
    while block := file.read(2**26):
        blocks.append(block)
        check_size("bytes", sum(map(len, blocks)))
    return b"".join(blocks)


def _unpacked(data: bytes) -> bytes:
    for magic, codec in _COMPRESSIONS.items():
        if re.match(magic, data):
            return _within_limit(codec.open(io.BytesIO(data)))
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_size("bytes", sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if {"[Content_Types].xml", "mimetype"} & set(names) or all(name.endswith(".npy") for name in names):
        return data
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files. Unpack it, and pass one of them.")
    return archive.read(names[0])


def _workbook(data: bytes, sheet: str | None) -> str:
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
    clocks = [datetime.time in map(type, column) for column in zip(*rows[:SAMPLE_ROWS], strict=True)][margin:]
    typed = (map(_as_typed, row[margin:], clocks, strict=True) for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(typed)
    return text.getvalue()


def _as_typed(cell: Any, is_clock: bool) -> Any:
    if is_clock and isinstance(cell, datetime.date) and cell.year < 1910:  # a time past 24:00 is a date in 1900
        cell = pd.Timestamp(cell) - pd.Timestamp(1899, 12, 31 if (cell.year, cell.month) < (1900, 3) else 30)
    if isinstance(cell, str):
        return " ".join(cell.split())
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _has_unstored_formulas(data: bytes) -> bool:
    archive = zipfile.ZipFile(io.BytesIO(data))
    sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/s"))
    return any(_UNSTORED.search(archive.read(name)) for name in sheets)
