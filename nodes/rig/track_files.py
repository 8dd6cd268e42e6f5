"""Reading one camera's track from a table, such as the `track.csv` that a pipeline writes."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.kit.errors import Refused, refusing
from nodes.tables import Table, TableError, read_table

MAX_BYTES = 100_000_000
"""About as much as the solver's limit on points takes up in a single `track.csv`."""
_TIME_NAMES = "time", "t", "timestamp", "seconds"
_UNSEEN_STATES = "lost", "coasting"
_BLANKS = "", "nan", "na", "n/a", "#n/a", "null", "none", "-"


class TrackTable(NamedTuple):
    times: np.ndarray
    pixels: np.ndarray
    """(n, 2) centres."""
    notes: list[str]
    """What was left out, and might have been wanted."""


def read_track(path: Path) -> TrackTable:
    """The rows in which the object was seen. With the columns `w` and `h`, `x` and `y` are a box's top left corner."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise Refused(f"{path}: over the limit of {MAX_BYTES // 10**6} MB. Use a part of it.")
    with refusing(TableError):
        table = read_table(path, 3, has_blanks=True)
        columns = _columns(table)
        seen = _seen_rows(table, columns)
        times, x, y = (seen.numbers(columns[name]) for name in ("time", "x", "y"))
        pixels = np.column_stack([x, y])
        if "w" in columns and "h" in columns:
            pixels += np.column_stack([seen.numbers(columns["w"]), seen.numbers(columns["h"])]) / 2
    notes = [f"{path}: {note}" for note in table.notes]
    if len(np.unique(times)) < len(times) and "id" in columns:
        chosen = _widest_ranging(times, pixels, np.array(seen.columns[columns["id"]]))
        if len(chosen) < len(times):
            notes.append(f"{path}: where several objects show at once, the one that ranges widest is taken")
        times = times[chosen]
        pixels = pixels[chosen]
    elif len(np.unique(times)) < len(times) / 2:
        raise Refused(f"{path}: most times repeat. Give them with more decimals, or tell objects apart by a column id.")
    return TrackTable(times, pixels, notes)


def _columns(table: Table) -> dict[str, int]:
    """The place of each column that is read."""
    names = table.names or []
    aliases = {"width": "w", "height": "h", next((name for name in _TIME_NAMES if name in names), "time"): "time"}
    names = [aliases.get(name, name) for name in names]
    if missing := [name for name in ("time", "x", "y") if name not in names]:
        raise TableError(
            f"{table.path}: no column is named {' or '.join(missing)}. A track needs a header with time, in seconds, "
            "and x and y, in pixels."
        )
    wanted = [name for name in ("time", "x", "y", "w", "h", "state", "id") if name in names]
    for name in wanted:
        if names.count(name) > 1:
            raise TableError(f"{table.path}: two columns are named {name}. Remove or rename one.")
    return {name: names.index(name) for name in wanted}


def _seen_rows(table: Table, columns: dict[str, int]) -> Table:
    """Without the rows that have no position, or only a predicted one."""
    is_seen = np.ones(len(table.lines), bool)
    for name, unseen in (("state", _UNSEEN_STATES), *((name, _BLANKS) for name in "xywh")):
        if name in columns:
            is_seen &= [cell.casefold() not in unseen for cell in table.columns[columns[name]]]
    if is_seen.all():
        return table
    rows = np.flatnonzero(is_seen).tolist()
    cells = [[column[row] for row in rows] for column in map(tuple, table.columns)]
    return replace(table, lines=[table.lines[row] for row in rows], columns=cells)


def _widest_ranging(times: np.ndarray, pixels: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """For each time, the row of the id whose points spread most. A still object's do not, however long it stays."""
    numbers = np.unique(ids, return_inverse=True)[1]
    spreads = np.zeros(len(times))
    for rows in np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1]):
        spreads[rows] = np.linalg.norm(pixels[rows] - pixels[rows].mean(axis=0), axis=1).mean()
    order = np.lexsort((-spreads, times))
    return order[np.unique(times[order], return_index=True)[1]]
