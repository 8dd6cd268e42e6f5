"""Edge lists and point files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodes.cluster.table import Table, is_number, read_table

_WEIGHT_NAMES = ("weight", "distance", "cost", "length")
_NOT_COORDINATES = ("", "id", "index", "name", "label", "class", "cluster", "group", "target")


@dataclass(frozen=True, eq=False)
class EdgeList:
    names: list[str]
    """In natural order, so that the order of the lines does not matter."""
    edges: np.ndarray
    weights: np.ndarray
    lines: list[int]


@dataclass(frozen=True, eq=False)
class PointList:
    names: Sequence[str]
    points: np.ndarray
    notes: list[str]


def read_edges(path: Path) -> EdgeList:
    table = read_table(path, fewest_columns=3)
    if len(table.columns) > 3:
        raise table.error(
            table.lines[0], f"{len(table.columns)} values, not 'u v weight'. For coordinates add --points."
        )
    if table.names and table.names[0] == "x":
        raise table.error(table.heading[-1][0], "these look like coordinates. Add --points.")
    weight = next((column for column, name in enumerate(table.names or ()) if name in _WEIGHT_NAMES), 2)
    ends = [cells for column, cells in enumerate(table.columns) if column != weight]
    number = {name: position for position, name in enumerate(sorted({*ends[0], *ends[1]}, key=_natural))}
    if "" in number:
        raise table.error(
            next(line for line, *pair in zip(table.lines, *ends, strict=True) if "" in pair), "a vertex has no name."
        )
    for line, cells in table.heading:
        if len(cells) > 1 and {*cells[:2]} & number.keys() and cells[-1].casefold() not in (*_WEIGHT_NAMES, "w"):
            raise table.error(line, f"'{' '.join(cells)[:60]}' is not 'u v weight' with a number as the weight.")
    edges = np.array([[number[name] for name in column] for column in ends]).T
    return EdgeList(list(number), edges, table.numbers(weight), table.lines)


def read_points(path: Path, wanted: Sequence[str] = ()) -> PointList:
    """`wanted` gives the coordinates' columns by name, or by number from 1. By default they are those of numbers."""
    table = read_table(path, fewest_columns=1)
    titles = table.names or [str(column + 1) for column in range(len(table.columns))]
    texts = [column for column, cells in enumerate(table.columns) if not any(map(is_number, cells[:100]))]
    used = [_column(table, titles, name) for name in wanted]
    used = used or [
        column for column, title in enumerate(titles) if column not in texts and title not in _NOT_COORDINATES
    ]
    if not used:
        raise table.error(table.lines[0], "no column holds coordinates. Name them with --columns.")
    notes = []
    if len(used) < len(titles) or len(used) > 3:
        notes.append(
            f"coordinates: columns {', '.join(titles[column] for column in used)}; choose others with --columns"
        )
    naming = [column for column, title in enumerate(titles) if title in ("id", "name") and column not in used]
    names = table.columns[naming[0]] if naming else [str(row + 1) for row in range(len(table.lines))]
    return PointList(names, np.column_stack([table.numbers(column) for column in used]), notes)


def _column(table: Table, titles: list[str], name: str) -> int:
    name = name.strip().casefold()
    if name in titles:
        return titles.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(titles):
        return int(name) - 1
    raise table.error(table.lines[0], f"there is no column '{name}'. Choose from: {', '.join(titles)}.")


def _natural(name: str) -> tuple[list[tuple[int, str]], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if place % 2 else (0, part) for place, part in enumerate(parts)
    ], name
