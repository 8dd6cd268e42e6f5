"""The shots of one clip or of several as files: a table, a report, and the data from which reports are combined."""

import base64
import html
import json
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path

import cv2
import numpy as np

from engine.kit.errors import Refused
from engine.kit.files import write_whole
from nodes.display.canvas import Canvas
from nodes.display.shots import draw_arc
from nodes.keepsakes import Keepsake
from nodes.messages import Shot
from nodes.shots.corrections import corrected, read_corrections
from nodes.shots.measures import Measures
from nodes.shots.report import MAX_PICTURES, Entry, report
from nodes.shots.scorer import Ended
from nodes.shots.session import JudgedShot
from nodes.write.formats.table import CsvFile, write_table

_log = logging.getLogger(__name__)

COLUMNS = tuple(field.name for field in fields(Shot))
PICTURE_QUALITY = 72

ClaimPath = Callable[[str], Path]


class ShotFiles:
    """The table gains a row as each shot ends. Closing writes it again, with hindsight, and the report.

    Every shot also goes into the `keepsake`. So after a restart the same files are carried on, and hold the whole run.
    """

    def __init__(self, claim: ClaimPath, table: str | None, page: str | None, keepsake: Keepsake) -> None:
        self._keepsake = keepsake
        kept = keepsake.load() or {"last": 0, "records": []}
        self.last_number: int = kept["last"]
        self._entries = [_entry(record) for record in kept["records"]]
        self.earlier_shots = [entry.shot for entry in self._entries]
        """Those from before a restart."""
        self._table = claim(table) if table else None
        self.page = claim(page) if page else None
        self._data = claim(_data_name(page)) if page else None
        if self._table and self.earlier_shots:
            write_table(self._table, map(asdict, self.earlier_shots), COLUMNS)
        self._rows = CsvFile(self._table, resume=bool(self._entries), columns=COLUMNS) if self._table else None

    def add(self, ended: Ended) -> None:
        shot, measures = ended.judged
        self.last_number = shot.shot
        self._entries.append(_new_entry(shot, measures, _picture_of(ended) if self.page else None))
        if len(self._entries) > MAX_PICTURES:
            self._entries[-MAX_PICTURES - 1] = self._entries[-MAX_PICTURES - 1]._replace(picture=None)
        self._save()
        if self._rows:
            self._rows.add({}, asdict(shot))
            self._rows.flush()

    def close(self, judged: list[JudgedShot], title: str, absence: str) -> list[Shot]:
        """Returns all shots, with any corrections that the folder holds for them.

        `judged` are the shots since the last restart, each measured again. `absence` says why there may be none.
        """
        pictures = {entry.shot.shot: entry.picture for entry in self._entries}
        entries = self._entries[: len(self.earlier_shots)]
        entries += [_new_entry(shot, measures, pictures.get(shot.shot)) for shot, measures in judged]
        self._entries = entries
        self._save()
        if self._rows:
            self._rows.close()
        if self._data:
            write_whole(self._data, json.dumps(list(map(_record, entries))).encode())
            try:
                entries = corrected(entries, read_corrections(self._data.parent))
            except Refused as error:
                _log.warning("The corrections are not applied: %s", error)
        write_results(entries, self._table, self.page, title, absence)
        return [entry.shot for entry in entries]

    def _save(self) -> None:
        if self._keepsake.has_file:
            records = list(map(_record, self._entries))
            self._keepsake.save({"last": self.last_number, "records": records})


def write_results(entries: Sequence[Entry], table: Path | None, page: Path | None, title: str, absence: str) -> None:
    if table:
        write_table(table, (asdict(entry.shot) for entry in entries), COLUMNS)
    if page:
        write_whole(page, report({title: entries}, absence))


def found_in(page: Path) -> list[Entry]:
    """The shots behind a report, as the run judged them."""
    data = page.with_suffix(".json")
    return list(map(_entry, json.loads(data.read_bytes()))) if data.exists() else []


def title_of(page: Path) -> str:
    """The heading of a report that was written earlier."""
    return html.unescape(re.findall(r"<h1>(.*?)</h1>", page.read_text("utf-8"))[0])


def combine(folders: Mapping[str, Path], claim: ClaimPath, table: str | None, page: str) -> list[Shot] | None:
    """Write one table and one report for the runs in these folders. `None` if none of them got as far as a report."""
    pages = {name: folder / page for name, folder in folders.items() if (folder / _data_name(page)).exists()}
    clips = {name: corrected(found_in(own), read_corrections(own.parent)) for name, own in pages.items()}
    if not clips:
        return None
    if table:
        rows = (asdict(entry.shot) | {"input": name} for name, entries in clips.items() for entry in entries)
        write_table(claim(table), rows, (*COLUMNS, "input"))
    write_whole(claim(page), report(clips))
    return [entry.shot for entries in clips.values() for entry in entries]


def _data_name(page: str) -> str:
    return Path(page).with_suffix(".json").as_posix()


def _new_entry(shot: Shot, measures: Measures, picture: str | None) -> Entry:
    spot = np.round(measures.spot, 2).tolist() if measures.spot else None
    return Entry(shot, np.round(measures.side_view, 3).tolist(), spot, picture)


def _record(entry: Entry) -> dict:
    return asdict(entry.shot) | {"arc": entry.arc, "spot": entry.spot, "picture": entry.picture}


def _entry(record: dict) -> Entry:
    return Entry(Shot(**{name: record[name] for name in COLUMNS}), record["arc"], record["spot"], record["picture"])


def _picture_of(ended: Ended) -> str:
    """The release with the arc drawn in, as a JPEG in base64."""
    still = ended.still
    image = still.picture.copy()
    draw_arc(Canvas(image), ended.path(still.pose, ended.small_lens), None, width=5.0)
    return base64.b64encode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, PICTURE_QUALITY))[1].data).decode()
