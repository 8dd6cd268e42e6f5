"""The numbers that pandas, R and spreadsheets put on a table's rows and columns, which are no data."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from nodes.tables import Table, left_out_note

_UNNAMED = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.1")
_ROW_NUMBER = re.compile(r"#|№|(row|line|point|s|sl|sr|serial)?[ ._]*(no|nr|n°|nº|num|number|id|idx|#)\.?|rows?|obs")


def names_row_numbers(table: Table, column: int) -> bool:
    """Whether a column is headed as row numbers are, and holds what they would."""
    if not table.names:
        return False
    name = table.names[column]
    cells = table.columns[column]
    if _UNNAMED.fullmatch(name):
        return True
    is_pixel = name == "row" and not {"col", "column"}.isdisjoint(table.names)
    return bool(_ROW_NUMBER.fullmatch(name)) and not is_pixel and _as_row_numbers(cells) is not None


def counts_rows(cells: Sequence[str]) -> Literal["every", "some"] | None:
    """Whether the cells number every row from 0 or 1, or rise as the numbers of some rows would."""
    if len(cells) < 3 or (numbers := _as_row_numbers(cells)) is None:
        return None
    if min(numbers) <= 1 and max(numbers) - min(numbers) == len(numbers) - 1:
        return "every"
    return "some" if all(before < after for before, after in itertools.pairwise(numbers)) else None


def has_numbered_header(table: Table) -> bool:
    """Whether the first row is 0, 1, 2 and so on, as pandas heads columns without names. It may still be data."""
    first = [cells[0].casefold() for cells in table.columns]
    numbers = list(itertools.dropwhile(_UNNAMED.fullmatch, first))
    return not table.names and len(table.lines) > 1 and numbers == [str(place) for place in range(len(numbers))]


def under_numbered_header(table: Table) -> Table:
    """The table without its first row. Columns keep their numbers from 1, which `--columns` knows them by."""
    first = [cells[0] for cells in table.columns]
    return replace(
        table,
        lines=table.lines[1:],
        columns=[cells[1:] for cells in table.columns],
        names=[str(place) if cell.isdecimal() else "" for place, cell in enumerate(first, 1)],
        notes=[*table.notes, left_out_note(table.lines[:1], "a header", table.separator.join(first))],
    )


def _as_row_numbers(cells: Sequence[str]) -> list[int] | None:
    numbers = []
    for cell in cells:
        digits = cell.removesuffix(".")
        if not (digits.isdecimal() and len(digits) < 19):
            return None
        numbers.append(int(digits))
    return numbers if len(set(numbers)) == len(numbers) else None
