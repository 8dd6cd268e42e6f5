"""A folder of photographs, with people's crops and rankings where it has them."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nodes.tables import Table, read_table
from nodes.video.images import list_images

_log = logging.getLogger(__name__)

Rectangle = tuple[float, float, float, float]
_PAIR = ("x0", "y0", "w0", "h0", "x1", "y1", "w1", "h1", "votes0", "votes1")


class Photos(NamedTuple):
    photos: list[Path]
    crops: dict[Path, list[Rectangle]]
    pairs: dict[Path, list[tuple[Rectangle, Rectangle]]]
    """The better box first. A tied vote says nothing, and is left out."""


def read_folder(folder: Path) -> Photos:
    """Raises `ValueError`, or `VideoError` if the folder cannot be read."""
    photos = list_images(folder, recursive=True)
    if not photos:
        raise ValueError(f"{folder} holds no photographs. Name a folder of JPEG or PNG files.")
    tables = {path.name.lower(): path for path in folder.iterdir()}
    crops = defaultdict(list)
    pairs = defaultdict(list)
    if path := tables.get("crops.csv"):
        for photo, row in _rows(read_table(path, 5), tuple("xywh"), folder, photos):
            crops[photo].append(_box(row))
    if path := tables.get("pairs.csv"):
        for photo, row in _rows(read_table(path, 11), _PAIR, folder, photos):
            if row[8] != row[9]:
                pairs[photo].append((_box(row), _box(row[4:])) if row[8] > row[9] else (_box(row[4:]), _box(row)))
    return Photos(photos, dict(crops), dict(pairs))


def _box(row: Sequence[float]) -> Rectangle:
    return row[0], row[1], row[2], row[3]


def _rows(table: Table, wanted: Sequence[str], folder: Path, photos: list[Path]) -> list[tuple[Path, list[float]]]:
    names = table.names or []
    if missing := [name for name in ("image", *wanted) if name not in names]:
        line = table.heading[-1][0] if table.heading else 1
        raise table.error(line, f"no column '{missing[0]}'. The header is image,{','.join(wanted)}.")
    for note in table.notes:
        _log.warning("%s: %s.", table.path, note)
    numbers = np.column_stack([table.numbers(names.index(name)) for name in wanted])
    flat = np.flatnonzero((numbers[:, [name[0] in "wh" for name in wanted]] <= 0).any(axis=1))
    if len(flat):
        raise table.error(table.lines[flat[0]], "a box has no area.")
    called = defaultdict(set)
    for photo in photos:
        parts = photo.relative_to(folder).parts
        for start in range(len(parts)):
            called["/".join(parts[start:]).casefold()].add(photo)
    found = []
    for line, name, row in zip(table.lines, table.columns[names.index("image")], numbers.tolist(), strict=True):
        matches = called[name.replace("\\", "/").removeprefix("./").casefold()]
        if len(matches) != 1:
            raise table.error(line, f"{len(matches) or 'no'} photographs in {folder} are called '{name}'.")
        found.append((next(iter(matches)), row))
    return found
