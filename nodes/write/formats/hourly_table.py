"""A CSV table of counts for each hour. Only the present hour's rows, at its end, are ever rewritten."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engine.kit.ledger import not_ours
from engine.kit.plain import PlainRecord
from nodes.write.formats.table import check_header, rows_as_bytes, write_table

COLUMNS = "hour", "place", "event", "label", "count"


class RowKey(NamedTuple):
    place: str
    event: str
    label: str


class HourlyTable:
    """Change `counts`, which are the present hour's, and then call `save`."""

    def __init__(self, path: Path, resume: bool) -> None:
        self._path = path
        rows = _read(path) if resume and path.exists() else []
        write_table(path, rows, COLUMNS)  # A crash may have left half a row.
        self.hour = rows[-1]["hour"] if rows else ""
        last_rows: list[PlainRecord] = []
        while rows and rows[-1]["hour"] == self.hour:
            last_rows.append(rows.pop())
        self.counts = Counter({RowKey(row["place"], row["event"], row["label"]): row["count"] for row in last_rows})
        self._offset = path.stat().st_size - len(rows_as_bytes(last_rows, COLUMNS))
        self._saved: dict[RowKey, int] = dict(self.counts)

    def begin(self, hour: str) -> None:
        self.hour = hour
        self.counts.clear()
        self._offset = self._path.stat().st_size
        self._saved = {}

    def save(self, expected: Sequence[tuple[str, str]]) -> None:
        """Each place and event in `expected` gets a row, even if it has not happened."""
        counts = {key: count for key, count in self.counts.items() if count}
        happened = {(key.place, key.event) for key in counts}
        counts |= {RowKey(place, event, ""): 0 for place, event in expected if (place, event) not in happened}
        if counts == self._saved:
            return
        rows = [{"hour": self.hour, **key._asdict(), "count": count} for key, count in sorted(counts.items())]
        with self._path.open("r+b") as file:
            file.seek(self._offset)
            file.write(rows_as_bytes(rows, COLUMNS))
            file.truncate()
        self._saved = counts


def _read(path: Path) -> list[PlainRecord]:
    """The table is written anew from these rows, so it is refused if that would lose more than a half-written one."""
    check_header(path, COLUMNS)
    with path.open(newline="", encoding="utf-8", errors="replace") as file:
        rows = list(csv.DictReader(file))
    if rows and not _is_whole(rows[-1]) and not path.read_bytes().endswith(b"\n"):
        rows.pop()
    if not all(map(_is_whole, rows)):
        raise not_ours(path)
    return [row | {"count": int(row["count"])} for row in rows]


def _is_whole(row: PlainRecord) -> bool:
    return tuple(row) == COLUMNS and (row["count"] or "").isdecimal()
