"""Where the samples lie in a text file: the separator, the header, and the first and last rows."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import filterfalse, pairwise

from phasecast.base.errors import InputError
from phasecast.base.time_columns import is_time_name
from phasecast.tables.cells import Kind, column_kind, kind_of
from phasecast.tables.table import SAMPLE_ROWS, Column, check_size

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)
COMMENT = r"[ \t]*(?:#(?!N/?[AV]|DIV/|VALUE!|NUM!|REF!|NULL!|NAME\?|##+[,;\t])|%|//|!)"
_COMMENT = re.compile(COMMENT)
_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|min|max|count|std|median)\b", re.I)
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?:?|utc|ts|rn|avg|smp|[-/:. ymdhs]{6,}|[-=_ ]*|.*[°%²³].*|deg.*|[a-zµ]{1,4}/[a-z\d^]{1,3}"
    r"|[kmµunhcd]?(?:s|m|v|a|g|l|w|wh|pa|hz|k|c|f|n|t|bar|ohm)|sec(?:ond)?s?|min|hours?|days|volts?|pp[mb]|bpm|db"
    r"|a\.?u\.?|counts|usd|eur|mmhg|celsius|kelvin|met(?:er|re)s?",
    re.I,
)
_RECURRING = 3
_TYPED = (Kind.NUMBER, Kind.DATE, Kind.CLOCK)

Shape = tuple[Kind, ...]


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    def split(self, line: str) -> list[str]:
        if self.separator == SPACES:
            line = line.replace("\t", " ").strip()
        if line and self.quote not in line:
            return [cell.strip() for cell in line.split(self.separator) if cell or self.separator != SPACES]
        try:
            cells = next(csv.reader([line], delimiter=self.separator, quotechar=self.quote, skipinitialspace=True), [])
        except csv.Error:
            cells = [line]
        return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class TextLayout:
    """`shape` is the kinds of cell in the commonest row of samples, and `first` counts the lines above the samples."""

    dialect: Dialect
    shape: Shape
    first: int
    columns: list[Column]
    headed: bool

    def is_footer(self, line: str, above: str) -> bool:
        """Whether a line at the end is a total or a note. A damaged sample is neither, and must be reported."""
        cells = self.dialect.split(line)
        if not any(cells) or _is_comment(line):
            return True
        kinds = list(map(kind_of, cells)) + [Kind.EMPTY] * len(self.shape)
        if Kind.DATE in self.shape and kinds[self.shape.index(Kind.DATE)] == Kind.EMPTY:
            return True
        if kinds[0] == Kind.EMPTY != self.shape[0] and set(kinds) == {Kind.EMPTY, Kind.TEXT}:
            return True
        if Kind.DATE in self.shape[1:] and kinds[self.shape.index(Kind.DATE)] == Kind.DATE:
            return _TOTAL.match(cells[0]) is not None and self.shape[0] != Kind.TEXT
        if self.shape[0] == Kind.TEXT and len(cells) >= len(self.shape):  # here every row starts with a word
            return cells[0].lower() == "total" and Kind.DATE not in self.shape and not above.startswith(cells[0])
        wordy = len(self.shape) > 1 or not above.strip() or len(line.split()) > 1
        note = wordy and kinds[0] == Kind.TEXT and not _starts_like(cells, self.shape)
        return note or (_TOTAL.match(cells[0]) is not None and not _is_sample(cells, self.shape))


def find_layout(head: list[str], spread: list[str], tail: list[str], separator: str | None) -> TextLayout:
    """The layout of a file from its first lines, some that are spread over the whole of it, and its last."""
    seen = dict.fromkeys([*head, *spread, *tail])
    spread = [line for line in spread if line.strip() and not _is_comment(line)]
    single_quoted = any(re.search(r"(^|[,;\t ])'[^']*'([,;\t ]|$)", line) for line in spread)
    quote = "'" if single_quoted and not any('"' in line for line in spread) else '"'
    dialects = [Dialect(mark, quote) for mark in ([separator] if separator else SEPARATORS)]
    used = [d for d in dialects if d is dialects[-1] or 2 * sum(d.separator in line for line in spread) >= len(spread)]
    dialect, shape = max(((d, _commonest_shape(d, spread)) for d in used), key=lambda pair: _merit(*pair))
    if not _typed_positions(shape):
        raise InputError("No rows of numbers were found in it. It must be a table, with a row for each time.")
    shape = _with_labels(shape, dialect, seen)
    head = _whole_rows(head, dialect)
    rows = [[] if _is_comment(line) else dialect.split(line) for line in head]
    first = _first_sample(rows, shape)
    if dialect.separator == "," and _is_one_decimal_column(rows, first, shape):
        return find_layout(head, spread, tail, ";")
    body = [row for row in rows[first : first + SAMPLE_ROWS] if any(row)]
    scattered = [row for row in map(dialect.split, spread) if _is_sample(row, shape)]
    alike = [row for row in body if _is_sample(row, shape)] + scattered
    width = Counter(map(len, alike)).most_common(1)[0][0]
    headers, has_units = _header_rows(head[:first], dialect, shape, width)
    width = max([width, *map(len, headers[:1])])
    columns, parts = [], (headers, body, scattered)
    for i in range(width):
        kind = column_kind([row[i] for row in alike if i < len(row)])
        names, opening, all_over = ([row[i] if i < len(row) else "" for row in part] for part in parts)
        name, *aliases = names or [""]
        unit = aliases[0].strip("()[]") if aliases and has_units else ""
        columns.append(Column(i, name or str(i + 1), kind, opening, all_over, tuple(filter(None, aliases)), unit))
    return TextLayout(dialect, shape, first, columns, bool(headers))


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _typed_positions(shape: Shape) -> list[int]:
    """The positions of the numbers, dates and times of day."""
    return [i for i, kind in enumerate(shape) if kind in _TYPED]


def _whole_rows(lines: list[str], dialect: Dialect) -> list[str]:
    """The lines, with a row whose quoted cell runs over several moved to the first of them."""
    lines = list(lines)
    odd = [i for i, line in enumerate(lines) if line.count(dialect.quote) % 2 and not _is_comment(line)]
    for opening, closing in zip(odd[::2], odd[1::2], strict=False):
        if re.search(rf"(^|{re.escape(dialect.separator)}){dialect.quote}[^{dialect.quote}]*$", lines[opening]):
            lines[opening : closing + 1] = [" ".join(lines[opening : closing + 1])] + [""] * (closing - opening)
    return lines


def _commonest_shape(dialect: Dialect, lines: list[str]) -> Shape:
    rows = [dialect.split(line) for line in lines]
    check_size("columns", max(map(len, rows), default=0))
    shapes = Counter(tuple(map(kind_of, row)) for row in rows)
    # A row of settings has a number too, but starts with its name.
    weights = {shape: count * len(_typed_positions(shape)) ** 2 for shape, count in shapes.items()}
    return max(weights, key=lambda shape: weights[shape] / (4 if shape[:1] == (Kind.TEXT,) else 1), default=())


def _with_labels(shape: Shape, dialect: Dialect, lines: Collection[str]) -> Shape:
    """The shape with text in front, if rows of samples start with a word that recurs: ids such as 101 and 102b."""
    labelled = (Kind.TEXT, *shape[1:])
    if shape[0] not in (Kind.NUMBER, Kind.TEXT):
        return shape
    numbered = re.compile(rf"-?\d{{1,25}}(\.\d{{1,25}})?({re.escape(dialect.separator)}|$)")
    worded = filterfalse(numbered.match, lines)
    rows = (row for row in map(dialect.split, worded) if len(row) == len(shape) and kind_of(row[0]) == Kind.TEXT)
    counts = Counter(row[0] for row in rows if _is_sample(row, labelled))
    labels = [label for label, count in counts.items() if count >= _RECURRING]
    for label in filter(_is_comment, labels):
        if any(line.startswith(label) for line in lines) and any(map(str.isalnum, label)):
            raise InputError(f"Rows that start with {label!r} may be samples or comments. Quote it, or remove them.")
    return labelled if any(not _is_comment(label) for label in labels) else shape


def _merit(dialect: Dialect, shape: Shape) -> tuple[bool, bool, bool]:
    """Tabs, semicolons and bars only ever separate. Commas and spaces also occur inside numbers, dates and names."""
    return bool(_typed_positions(shape)), dialect.separator in "\t;|", Kind.TEXT not in shape


def _is_sample(cells: list[str], shape: Shape) -> bool:
    """Whether a row has a number, a date or nothing wherever most rows have one, and not nothing everywhere."""
    found = [(kind, usual) for kind, usual in zip(map(kind_of, cells), shape, strict=False) if usual in _TYPED]
    whole = len(found) == len(_typed_positions(shape))
    fitting = all(kind in (usual, Kind.EMPTY) for kind, usual in found)
    return whole and fitting and any(kind != Kind.EMPTY for kind, _ in found)


def _starts_like(cells: list[str], shape: Shape) -> bool:
    lead = _typed_positions(shape)[0]
    return len(cells) > lead and kind_of(cells[lead]) == shape[lead]


def _first_sample(rows: list[list[str]], shape: Shape) -> int:
    fitting = (i for i, row in enumerate(rows) if _is_sample(row, shape))
    if len(shape) == 1:  # such as "2 channels", above more settings
        fitting = (i for i in fitting if len(rows[i]) == 1 or all(_is_sample(row, shape) for row in rows[i : i + 4]))
    # Settings start with their names, and may have numbers just where the samples have them.
    first = next((i for i in fitting if shape[0] != Kind.EMPTY or kind_of(rows[i][0]) != Kind.TEXT), None)
    if first is None:
        raise InputError(f"No rows of numbers were found in its first {len(rows):,} lines.")
    row = rows[first]
    # pandas heads unnamed columns with their numbers, and the index with nothing.
    if row[:2] == ["", "0"] or (row == list(map(str, range(max(len(row), 2)))) and _all_decimals(rows[first + 1 :])):
        return first + 1
    if not row[0] and shape[0] == Kind.DATE and not (first and any(rows[first - 1])):  # a header of channel numbers
        return first + 1
    # A row with a gap or a damaged cell is still a sample, and must not pass for a header.
    while first and (row := rows[first - 1]):
        gaps = any(row) and all(kind_of(cell) == Kind.EMPTY and cell[:2] not in ("--", "**") for cell in row)
        partial = _starts_like(row, shape) and not _is_units(row) and (len(row) >= len(shape) or shape[0] == Kind.DATE)
        untimed = first > 1 and _is_names(rows[first - 2]) and _is_sample(["", *row[1:]], shape)
        if not (gaps or partial or (untimed and re.search(r"\d", row[0]))):
            break
        first -= 1
    return first


def _all_decimals(rows: list[list[str]]) -> bool:
    return all("." in cell for row in rows[:5] for cell in row)


def _is_one_decimal_column(rows: list[list[str]], first: int, shape: Shape) -> bool:
    """Whether 12,05 is one number rather than two: the header has one name, or a fraction starts with a zero."""
    body = [row for row in rows[first : first + SAMPLE_ROWS] if any(row)]
    pairs = [row for row in body if len(row) > 1]
    if len(shape) != 2 or not all(re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", ",".join(row)) for row in pairs):
        return False
    if all(int(after[0]) - int(before[0]) == 1 for before, after in pairwise(pairs)):
        return False
    header = rows[first - 1] if first else []
    return len(header) == 1 or (not header and any(re.match(r"0\d", row[1]) for row in pairs))


def _header_rows(lines: list[str], dialect: Dialect, shape: Shape, width: int) -> tuple[list[list[str]], bool]:
    """The rows that stand over the columns, with the row of names first, and whether units stand below that."""
    last = _typed_positions(shape)[-1]
    lines = [line for line in lines if line.strip(" \t,;|#%")]
    plain = [line for line in lines if not _is_comment(line)][-4:]
    commented = [re.sub(COMMENT, "", line, count=1) for line in lines[-3:] if _is_comment(line)]
    for candidates in (plain, commented):
        exact = candidates is commented or dialect.separator == SPACES
        found = [_names(line, dialect, shape) for line in reversed(candidates)]
        # Titles and settings do not span the columns.
        rows = [row for row in found if (len(row) == width if exact else len(row) > last) and row[last]]
        rows = [row for row in rows if not {Kind.DATE, Kind.CLOCK} & set(map(kind_of, row[1:])) or Kind.DATE in shape]
        if width == 1 and candidates is commented:
            rows = [row for row in rows if len(row[0].split()) == 1]
        if not rows and candidates is plain:  # a last name may head several columns
            rows = [row for row in found[:1] if _is_names(row) and is_time_name(row[0], units=True)]
        if rows:
            at = next((i for i, row in enumerate(rows) if not _is_units(row)), len(rows) - 1)
            return [rows[at], *reversed(rows[:at]), *rows[at + 1 :]], at > 0
    return [], False


def _is_names(row: list[str]) -> bool:
    return len(row) > 1 and all(kind_of(cell) == Kind.TEXT for cell in row)


def _is_units(row: list[str]) -> bool:
    """Whether a row has only units, such as "0.02 sec", or has some beside numbers, which no row of names has."""
    units = [cell for cell in row if _UNIT.fullmatch(re.sub(r"^[\d.]+ ", "", cell))]
    numbered = Kind.NUMBER in map(kind_of, row) and (kind_of(row[0]) == Kind.TEXT or row[0] in units[:-1])
    return any(units) and (len(units) == len(row) or numbered)


def _names(line: str, dialect: Dialect, shape: Shape) -> list[str]:
    """A header line's cells. Between spaces, a name may hold a space itself, or head both a date and its time."""
    cells = dialect.split(line)
    if len(cells) == len(shape) - 1 and line.count('"') == 2 * len(cells) and Kind.CLOCK not in shape:
        return ["", *cells] if dialect.separator == SPACES else cells  # R gives its row numbers no name
    if dialect.separator == "\t" and len(cells) < len(shape) == len(line.split()):
        return line.split()
    if dialect.separator != SPACES or len(cells) == len(shape):
        return cells
    if len(shape) == 1:
        return [line.strip()]
    for cells in (re.split(r"\s{2,}|\t", line.strip()), re.split(r"\s+(?![(\[])", line.strip())):
        if Kind.CLOCK in shape and len(cells) == len(shape) - 1:
            cells.insert(shape.index(Kind.CLOCK), "")
        if len(cells) == len(shape):
            break
    return cells
