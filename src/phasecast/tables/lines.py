"""The bytes of a text file as UTF-8 lines."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from phasecast.base.errors import InputError

_ENCODINGS = ["utf-8", "cp1252"]  # tried in turn, unless there is a byte-order mark
_BLOCK = 2**18  # bytes: these stay in the processor's cache from one comparison to the next


def as_utf8(data: bytes) -> bytes:
    if data.isascii():
        return data
    from bs4 import UnicodeDammit

    # Samples in ASCII are the same in both encodings, so a sign in the header does not have them all decoded.
    end = _BLOCK if np.frombuffer(data, np.int8)[_BLOCK:].min(initial=1) > 0 else len(data)
    text = UnicodeDammit(data[:end], user_encodings=_ENCODINGS).unicode_markup or ""
    return text.encode() + memoryview(data)[end:]


def as_lines(data: bytes) -> bytes:
    """The text with a newline after each line. A single row of numbers becomes a column."""
    if b"\r" in data:
        counts = count_marks(data, [b"\r", b"\r\n"])
        if counts[b"\r"] == counts[b"\r\n"]:
            data = data.replace(b"\r", b"")
        else:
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


def count_marks(data: bytes, marks: Collection[bytes], start: int = 0, end: int | None = None) -> Counter[bytes]:
    """How often each mark of one or two bytes occurs, overlaps included. `bytes.count` takes twenty times as long."""
    codes, letters, counts = np.frombuffer(data, np.uint8)[:end], set(b"".join(marks)), Counter[bytes]()
    for low in range(start, len(codes), _BLOCK):
        block = codes[low : low + _BLOCK + 1]
        found = {letter: block == letter for letter in letters if data.find(letter, low, low + len(block)) >= 0}
        for mark in marks:
            if mark[0] in found and mark[-1] in found:
                hits = found[mark[0]][:_BLOCK] if len(mark) == 1 else found[mark[0]][:-1] & found[mark[1]][1:]
                counts[mark] += int(np.count_nonzero(hits))
    return counts
