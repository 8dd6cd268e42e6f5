"""A text table of numbers, as people and spreadsheets save it."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MAX_BYTES = 250_000_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
_SAMPLE = 200
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
# Neither a spreadsheet's #N/A nor a vertex named #1 starts a comment.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?\s,;]|[A-Z/]+$|\d)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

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
    columns: list[tuple[str, ...]]

    @property
    def names(self) -> list[str] | None:
        """The columns' names in lower case, if there is a header."""
        headers = [cells for _, cells in self.heading if len(cells) == len(self.columns)]
        # Of a title, a header and a row of units, the header is the one with the most different plain words.
        best = max(
            reversed(headers), key=lambda cells: len({*map(str.casefold, filter(str.isalnum, cells))}), default=None
        )
        return [cell.casefold() for cell in best] if best else None

    def error(self, line: int, cause: str) -> TableError:
        return TableError(f"{self.path}:{line}: {cause}")

    def numbers(self, column: int) -> np.ndarray:
        cells = self.columns[column]
        if commas := [row for row, cell in enumerate(cells) if "," in cell and is_number(cell)]:
            if any("." in cell for cell in cells) or all(_MAYBE_THOUSANDS.fullmatch(cells[row]) for row in commas):
                cause = f"the comma in '{cells[commas[0]]}' may mark decimals or thousands. Write numbers as 1234.5."
                raise self.error(self.lines[commas[0]], cause)
            cells = tuple(cell.replace(",", ".") for cell in cells)
        values = np.fromiter(map(_value, cells), float, len(cells))
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise self.error(self.lines[bad[0]], f"'{self.columns[column][bad[0]][:40]}' is not a finite number.")
        return values


def read_table(path: Path, fewest_columns: int) -> Table:
    """Empty lines and lines that start with # are passed over. All the rows of data have equally many cells."""
    lines = [
        (number, line)
        for number, line in enumerate(_text(path).split("\n"), 1)
        if line.strip(' \t,;"') and not _COMMENT.match(line)
    ]
    try:
        separator = max(
            _SEPARATORS, key=lambda separator: _fit(list(_split(lines[:_SAMPLE], separator)), fewest_columns)
        )
        rows = list(_split(lines, separator))
    except csv.Error as error:
        raise TableError(f"{path}: cannot be read as a table: {error}.") from error
    width = _usual_width(rows[:_SAMPLE])
    first = _first_data_row(rows[:_SAMPLE], width)
    heading, rows = rows[:first], rows[first:]
    if not rows:
        raise TableError(f"{path}: holds no rows of numbers.")
    width = max(width, fewest_columns)
    for line, cells in rows:
        if len(cells) != width:
            raise TableError(f"{path}:{line}: {len(cells)} value{'s' * (len(cells) != 1)}, where {width} are expected.")
    return Table(path, heading, [line for line, _ in rows], list(zip(*(cells for _, cells in rows), strict=True)))


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise TableError(f"{path}: cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise TableError(f"{path}: not UTF-8 text. Save it as UTF-8, or from a spreadsheet as CSV UTF-8.") from error
    if text is None or len(text) > MAX_BYTES:
        raise TableError(f"{path}: over the limit of {MAX_BYTES // 10**6} MB. Call nodes.cluster from Python instead.")
    return text.replace("\N{MINUS SIGN}", "-")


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


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in reversed(rows) if any(map(is_number, cells)))
    return widths.most_common(1)[0][0] if widths else 0


def _fit(rows: list[Row], fewest_columns: int) -> tuple[bool, bool, float, bool]:
    """Greater for the separator that leaves no other between numbers, and yields the most whole numbers."""
    width = _usual_width(rows)
    cells = [cell for _, row in rows if len(row) == width for cell in row]
    whole = not any(re.search(r"\d[;\t|]|\d \d", cell) for cell in cells)
    return width >= fewest_columns, whole, sum(map(is_number, cells)) / max(width * len(rows), 1), width > 1


def _first_data_row(rows: list[Row], width: int) -> int:
    """A header has no number. A title may have one, but has words too, and not the width of the data."""
    for position, (_, cells) in enumerate(rows):
        numbers = sum(map(is_number, cells))
        later = rows[position + 1][1] if position + 1 < len(rows) else []
        above_header = len(later) == width and not any(map(is_number, later)) and numbers < len(cells) - 1
        if numbers and not above_header and (len(cells) == width or 2 * numbers > len(cells)):
            return position
    return len(rows)


def _value(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return math.nan
