"""From a path to a table, whatever the format."""

import bz2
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

from phasecast.base.errors import InputError, install_hint
from phasecast.base.files import PathLike
from phasecast.tables import formats
from phasecast.tables.columns import ColumnName
from phasecast.tables.lines import as_lines, as_utf8
from phasecast.tables.table import Table, check_size
from phasecast.tables.text import TextTable
from phasecast.tables.wide import wide_table
from phasecast.tables.workbooks import has_unstored_formulas, sheet_text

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


def open_table(path: PathLike, sheet: str | None, names: Sequence[ColumnName], id: ColumnName | None) -> Table:
    """The table in a file, or on standard input for "-". The bytes tell the format, not the name.

    The `names` of the signals and the `id` settle how a table with times across the top is turned.
    """
    if path == "-":
        data = _within_limit(sys.stdin.buffer)
    else:
        check_size("bytes", size := Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            data = _within_limit(file, size)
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
    lines = as_lines(sheet_text(data, sheet) if in_workbook else as_utf8(data))
    separator = "\t" if in_workbook else None
    table = wide_table(lines, separator, names, id) or TextTable(lines, separator)
    if data.startswith(_ZIP) and has_unstored_formulas(data):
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


def _within_limit(file: IO[bytes], size: int = 0) -> bytes:
    """A file of known size is read as one block, which needs no second copy to be joined."""
    blocks: list[bytes] = []
    while block := file.read(max(size, 2**26)):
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
