"""A text table of numbers, as people and spreadsheets save it."""

import contextlib
import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer
import numpy as np

from engine.kit.words import counted
from nodes.long_columns import LongColumn, continued

MAX_BYTES = 250_000_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_LINES = 200
"""The separator and the header are judged from this many lines."""
_HEAD_LINES = 1000
"""Where only plain numbers follow this many lines, NumPy reads those."""
_LINE_END = re.compile(r"\r\n?|\n")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# Neither a spreadsheet's #N/A, nor a vertex named #1, nor a column named # starts a comment.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?\s,;]|[A-Z/]+$|\d| *[,;|]|\t.*\t)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DEFAULT_NAMES = {*"xyzuvw", "from", "to", "source", "weight", "distance", "cost", "length", "image"}
_SUMMARIES = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average", "avg", "median"}
_SUMMARIES |= {"summe", "gesamt", "mittelwert", "somme", "moyenne", "suma", "promedio", "soma", "média", "totale"}
# Some of these are people's names, so they count only in a file that has one of the above.
_FURTHER_SUMMARIES = {"min", "max", "minimum", "maximum", "count", "std", "sd", "stdev"}

Row = tuple[int, list[str]]


class TableError(ValueError):
    """The text names the file, the line and the cause."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Table:
    path: Path
    heading: list[Row]
    """The lines above the data: titles, the header, units."""
    lines: list[int]
    columns: Sequence[Sequence[str]]
    names: list[str] | None
    """The columns' names in lower case, if there is a header."""
    separator: str
    notes: list[str]
    """What was left out, and might have been data."""

    def error(self, line: int, cause: str) -> TableError:
        return TableError(f"{self.path}:{line}: {cause}")

    def numbers(self, column: int) -> np.ndarray:
        cells = self.columns[column]
        if isinstance(cells, LongColumn):
            return np.concatenate([replace(self, columns=[cells.head]).numbers(0), cells.values])
        if commas := [row for row, cell in enumerate(cells) if "," in cell and is_number(cell)]:
            if any("." in cell for cell in cells) or all(_MAYBE_THOUSANDS.fullmatch(cells[row]) for row in commas):
                cause = f"the comma in '{cells[commas[0]]}' may mark decimals or thousands. Write numbers as 1234.5."
                raise self.error(self.lines[commas[0]], cause)
            cells = tuple(cell.replace(",", ".") for cell in cells)
        values = np.fromiter(map(_value, cells), float, len(cells))
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            raise self.error(self.lines[bad[0]], f"'{self.columns[column][bad[0]][:40]}' is not a finite number.")
        return values


def read_table(path: Path, min_columns: int, has_blanks: bool = False) -> Table:
    """All the rows of data have equally many cells. A line that might be one is read, refused or in the notes.

    With `has_blanks`, a row may end in empty cells under a header.
    """
    text = _text(path)
    *head, rest = _LINE_END.split(text, _HEAD_LINES)
    if len(head) == _HEAD_LINES:
        with contextlib.suppress(TableError):  # The whole table decides which fault is named.
            table = _parse(path, head, min_columns, has_blanks)
            if len(table.lines) >= _SAMPLE_LINES and (columns := continued(table.columns, rest, table.separator)):
                lines = range(_HEAD_LINES + 1, _HEAD_LINES + 1 + len(columns[0].values))
                return replace(table, lines=[*table.lines, *lines], columns=columns)
    return _parse(path, _LINE_END.split(text), min_columns, has_blanks)


def _parse(path: Path, all_lines: list[str], min_columns: int, has_blanks: bool) -> Table:
    text = dict(enumerate(all_lines, 1))
    lines = [(number, line) for number, line in text.items() if line.strip(' \t,;"') and not _COMMENT.match(line)]
    try:
        separator = max(
            _SEPARATORS, key=lambda separator: _fit(list(_split(lines[:_SAMPLE_LINES], separator)), min_columns)
        )
        rows = list(_split(lines, separator))
    except csv.Error as error:
        raise TableError(f"{path}: cannot be read as a table: {error}.") from error
    summaries = _summaries(rows)
    rows = [row for row in rows if row[0] not in summaries]
    if has_blanks:
        _pad_to_header(rows)
    width = _typical_width(rows[:_SAMPLE_LINES])
    first = _first_data_row(rows[:_SAMPLE_LINES], width)
    heading = rows[:first]
    rows = rows[first:]
    if not rows:
        raise TableError(f"{path}: holds no rows of numbers.")
    width = max(width, min_columns)
    header, names = _header(heading, width, text)
    # Right above the data, a line that ends as a row does is more likely a faulty row than a title.
    above = list(itertools.takewhile(lambda row: _ends_in_number(row[1]), reversed(heading)))
    adjoins = bool(above) and text[above[0][0] + 1].strip(' \t,;"')
    for line, cells in (above[::-1] if adjoins else []) + rows:
        if len(cells) != width:
            remedy = " Put a name with spaces in quotes, and a # before a title." * (len(cells) > width)
            remedy += " For coordinates add --points." * (len(cells) < min_columns and _is_numbers(lines, min_columns))
            cause = f"{counted(len(cells), 'value')}, where {width} are expected.{remedy}"
            raise TableError(f"{path}:{line}: {cause}")
    is_plain = bool(_DEFAULT_NAMES.intersection(names or ()))
    left_out = {
        "a heading": [line for line, _ in heading if not (line == header and is_plain)],
        "a summary": sorted(summaries),
        "a comment": [number for number, line in text.items() if _is_hashed_row(line, separator, width)],
    }
    notes = [left_out_note(found, kind, text[found[0]]) for kind, found in left_out.items() if found]
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    return Table(path, heading, [line for line, _ in rows], columns, names, separator, notes)


def left_out_note(lines: Sequence[int], kind: str, first: str) -> str:
    numbers = ", ".join(map(str, lines[:10])) + f" and {len(lines) - 10} more" * (len(lines) > 10)
    return f"left out as {kind}: line{'s' * (len(lines) > 1)} {numbers} ({first.strip()[:60]!r})"


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise TableError(f"{path}: cannot be read: {error.strerror}.") from error
    if data is None or len(data) > MAX_BYTES:
        raise TableError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB. Pass the data as an array, from Python.")
    # A few names are too little to judge by likeness to prose, so the first encoding that fits counts.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None:
        raise TableError(f"{path}: not text in a known encoding. Save it as UTF-8, or from a spreadsheet as CSV UTF-8.")
    return str(text).replace("\N{MINUS SIGN}", "-")


def _summaries(rows: list[Row]) -> set[int]:
    """The lines that hold numbers and one word such as Total."""
    found = {}
    for line, cells in rows:
        for cell in cells[:2]:
            word = cell.casefold().rstrip(":")
            if word in _SUMMARIES or word in _FURTHER_SUMMARIES:
                others = [other for other in cells if other not in (cell, "", "-")]
                if others and all(map(is_number, others)):
                    found[line] = word
    return set(found) if _SUMMARIES.intersection(found.values()) else set()


def _pad_to_header(rows: list[Row]) -> None:
    """Give the rows below the header, which is the widest row without a number, as many cells as it has."""
    worded = [place for place, (_, cells) in enumerate(rows[:_SAMPLE_LINES]) if not any(map(is_number, cells))]
    if worded:
        header = max(worded, key=lambda place: len(rows[place][1]))
        for _, cells in rows[header + 1 :]:
            cells += [""] * (len(rows[header][1]) - len(cells))


def _header(heading: list[Row], width: int, text: dict[int, str]) -> tuple[int | None, list[str] | None]:
    """The header's line, and its names."""
    headers = [(line, [cell.casefold() for cell in cells]) for line, cells in heading]
    for line, cells in headers[-1:]:
        # R gives its column of row names no name.
        if len(cells) == width - 1 > 1 and (text[line].startswith('"') or _DEFAULT_NAMES.issuperset(cells)):
            cells.insert(0, "")
    # Of a title, a header and a row of units, the header is the one with the most different plain words.
    fitting = [header for header in reversed(headers) if len(header[1]) == width]
    return max(fitting, key=lambda header: len({*filter(str.isalnum, header[1])})) if fitting else (None, None)


def _ends_in_number(cells: list[str]) -> bool:
    return len(cells) > 1 and is_number(cells[-1])


def _is_hashed_row(line: str, separator: str, width: int) -> bool:
    """Whether a comment might be a row whose first name is a hashtag or a colour."""
    if not _COMMENT.match(line) or line.lstrip()[1:2].isspace():
        return False
    cells = line.split(None if separator == " " else separator)
    return len(cells) >= width and is_number(cells[-1].strip())


def _split(lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    for number, line in lines:
        if '"' in line:
            line = " ".join(line.split()) if separator == " " else line
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            cells = line.split(None if separator == " " else separator)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _typical_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows) if any(map(is_number, cells)))
    return widths.most_common(1)[0][0] if widths else 0


def _fit(rows: list[Row], min_columns: int) -> tuple[bool, bool, float, bool]:
    """Greater for the separator that leaves no other between numbers, and yields the most whole numbers."""
    width = _typical_width(rows)
    cells = [cell for _, row in rows if len(row) == width for cell in row]
    whole = not any(re.search(r"\d[;\t|]|\d \d", cell) for cell in cells)
    return width >= min_columns, whole, sum(map(is_number, cells)) / max(width * len(rows), 1), width > 1


def _is_numbers(lines: list[tuple[int, str]], columns: int) -> bool:
    """Whether some separator gives mostly numbers, in fewer columns than these."""
    splits = (list(_split(lines[:_SAMPLE_LINES], separator)) for separator in _SEPARATORS)
    return any(_typical_width(rows) < columns and _fit(rows, 1)[2] > 0.5 for rows in splits)


def _first_data_row(rows: list[Row], width: int) -> int:
    """A header has no number. A title may have one, but has words too, and not the width of the data."""
    headed = False
    for position, (_, cells) in enumerate(rows):
        numbers = sum(map(is_number, cells))
        headed |= len(cells) == width and not numbers
        later = rows[position + 1][1] if position + 1 < len(rows) else []
        above_header = len(later) == width and not any(map(is_number, later)) and numbers < len(cells) - 1
        if numbers and (headed or not above_header) and (len(cells) == width or 2 * numbers > len(cells)):
            return position
    return len(rows)


def _value(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return math.nan
