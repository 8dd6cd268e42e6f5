"""The shots of one clip or of several as files: a table, a report, and the data from which reports are combined."""

import base64
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from pathlib import Path

import cv2

from engine.kit.files import write_whole
from nodes.display.canvas import Canvas
from nodes.display.shots import draw_arc
from nodes.messages import Shot
from nodes.shots.report import MOST_PICTURES, Entry, report
from nodes.shots.scorer import Ended
from nodes.shots.session import JudgedShot
from nodes.write.formats.table import CsvFile, write_table

COLUMNS = tuple(field.name for field in fields(Shot))
PICTURE_QUALITY = 72

ClaimPath = Callable[[str], Path]


class ShotFiles:
    """The table gains a row as each shot ends. Closing writes it again, with hindsight, and the report."""

    def __init__(self, claim: ClaimPath, table: str | None, page: str | None) -> None:
        self._table = claim(table) if table else None
        self._rows = CsvFile(self._table, columns=COLUMNS) if self._table else None
        self.page = claim(page) if page else None
        self._data = claim(_data_name(page)) if page else None
        self._pictures: dict[int, str] = {}

    def add(self, ended: Ended) -> None:
        shot = ended.judged.shot
        if self._rows:
            self._rows.add({}, asdict(shot))
            self._rows.flush()
        if self.page:
            self._pictures[shot.shot] = _picture_of(ended)
            self._pictures.pop(shot.shot - MOST_PICTURES, None)

    def close(self, judged: list[JudgedShot], title: str) -> None:
        if self._rows and self._table:
            self._rows.close()
            write_table(self._table, (asdict(each.shot) for each in judged), COLUMNS)
        if self.page and self._data:
            entries = [Entry(shot, arc.round(3).tolist(), self._pictures.get(shot.shot)) for shot, arc, _ in judged]
            records = [asdict(shot) | {"arc": arc, "picture": picture} for shot, arc, picture in entries]
            write_whole(self._data, json.dumps(records).encode())
            write_whole(self.page, report({title: entries}))


def combine(folders: Mapping[str, Path], claim: ClaimPath, table: str | None, page: str) -> list[Shot] | None:
    """Write one table and one report for the runs in these folders. `None` if none of them got as far as a report."""
    clips = {}
    for name, folder in folders.items():
        # After each restart, a run has a further file with a number.
        files = folder.glob(_data_name(page).replace(".json", "*.json"))
        if parts := sorted(files, key=lambda file: (len(file.name), file)):
            clips[name] = [_entry(record) for part in parts for record in json.loads(part.read_bytes())]
    if not clips:
        return None
    if table:
        rows = (asdict(entry.shot) | {"input": name} for name, entries in clips.items() for entry in entries)
        write_table(claim(table), rows, (*COLUMNS, "input"))
    write_whole(claim(page), report(clips))
    return [entry.shot for entries in clips.values() for entry in entries]


def _data_name(page: str) -> str:
    return Path(page).with_suffix(".json").as_posix()


def _entry(record: dict) -> Entry:
    return Entry(Shot(**{name: record[name] for name in COLUMNS}), record["arc"], record["picture"])


def _picture_of(ended: Ended) -> str:
    """The release with the arc drawn in, as a JPEG in base64."""
    still = ended.candidate.still
    assert still
    image = still.picture.copy()
    draw_arc(Canvas(image), ended.path(still.pose, ended.candidate.flight.past.lens), None, width=5.0)
    return base64.b64encode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY))[1].data).decode()
