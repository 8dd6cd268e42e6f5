"""Edge lists and point files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nodes.cluster.numbering import counts_rows, has_numbered_header, names_row_numbers, under_numbered_header
from nodes.tables import Table, is_number, read_table

_WEIGHT_NAMES = ("weight", "distance", "cost", "length")
_NOT_COORDINATES = ("", "id", "index", "name", "label", "class", "cluster", "group", "target")
_AXES = frozenset("xyz")
_WHOLE = re.compile(r"[+-]?\d+")
_HEADER_OR_DATA = "this may be data, or a header of column numbers. Put a header such as {} above it, or in its place."


@dataclass(frozen=True, eq=False)
class EdgeList:
    names: list[str]
    """In natural order, so that the order of the lines does not matter."""
    edges: np.ndarray
    weights: np.ndarray
    lines: list[int]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class PointList:
    names: Sequence[str]
    points: np.ndarray
    notes: list[str]


def read_edges(path: Path) -> EdgeList:
    table = _edge_table(path)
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
    return EdgeList(list(number), edges, table.numbers(weight), table.lines, table.notes)


def read_points(path: Path, wanted: Sequence[str] = ()) -> PointList:
    """`wanted` gives the coordinates' columns by name, or by number from 1. By default they are those of numbers."""
    table = _point_table(path)
    titles = table.names or [str(column + 1) for column in range(len(table.columns))]
    texts = [column for column, cells in enumerate(table.columns) if not any(map(is_number, cells[:100]))]
    used = [_column(table, titles, name) for name in wanted]
    used = used or [
        column
        for column, title in enumerate(titles)
        if column not in texts and title not in _NOT_COORDINATES and not names_row_numbers(table, column)
    ]
    notes = list(table.notes)
    if not wanted and used[:1] == [0] and titles[0] not in _AXES and (count := counts_rows(table.columns[0])):
        # Of two columns, the first is as likely an x that rises in steps.
        is_index = count == "every" and len(used) > 2
        used = used[is_index:]
        verdict = "left out as row numbers" if is_index else "taken as a coordinate, but may be row numbers"
        notes.append(f"column {titles[0]} is {verdict}; choose with --columns")
    if not used:
        raise table.error(table.lines[0], "no column holds coordinates. Name them with --columns.")
    if len(used) < len(titles) or len(used) > 3:
        notes.append(
            f"coordinates: columns {', '.join(titles[column] for column in used)}; choose others with --columns"
        )
    naming = [column for column, title in enumerate(titles) if title in ("id", "name") and column not in used]
    names = table.columns[naming[0]] if naming else list(map(str, range(1, len(table.lines) + 1)))
    points = np.column_stack([table.numbers(column) for column in used])
    if len(points) > 3 and points[-1].all() and np.allclose(points[:-1].sum(axis=0), points[-1], rtol=1e-6):
        notes.append(f"line {table.lines[-1]} is taken as a point, but is the sum of those above")
    return PointList(names, points, notes)


def _edge_table(path: Path) -> Table:
    table = read_table(path, min_columns=3)
    if has_numbered_header(table):
        *_, starts, ends, weights = (tuple(cells[1:]) for cells in table.columns)
        if len(table.columns) > 3 or not any(map(is_number, starts + ends)):
            table = under_numbered_header(table)
        elif table.separator != " " and len(weights) > 2 and all("." in weight for weight in weights):
            raise table.error(table.lines[0], _HEADER_OR_DATA.format("u,v,weight"))
        elif table.separator != " ":
            table.notes.append(f"line {table.lines[0]} is taken as an edge, but may be a header")
    names = table.names or []
    if len(names) == 4 and _AXES.isdisjoint(names) and (names[0] in ("id", "index") or names_row_numbers(table, 0)):
        note = f"column {names[0] or 1} is left out as row numbers"
        return replace(table, columns=table.columns[1:], names=names[1:], notes=[*table.notes, note])
    return table


def _point_table(path: Path) -> Table:
    table = read_table(path, min_columns=1)
    if not has_numbered_header(table):
        return table
    # A program that writes decimals in a column writes them in every row.
    if any(not is_number(first) or not any(map(_WHOLE.fullmatch, rest)) for first, *rest in table.columns):
        return under_numbered_header(table)
    if table.separator != " " and len(table.columns) > 1:
        raise table.error(table.lines[0], _HEADER_OR_DATA.format("x,y"))
    table.notes.append(f"line {table.lines[0]} is taken as a point, but may be a header")
    return table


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
