"""A file that grows by whole rows."""

import json
import os
from pathlib import Path

from engine.kit.plain import PlainRecord

_TAIL_BYTES = 1 << 20
to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class RowFile:
    """Collects rows and writes them on `flush`. With `resume` it carries on after the file's last whole row."""

    def __init__(self, path: Path, resume: bool = False) -> None:
        self._path = path
        self._waiting: list[PlainRecord] = []
        self._file = path.open("ab" if resume else "wb")
        if resume:
            os.truncate(path, self._whole_rows_length())

    def add(self, stamp: PlainRecord, record: PlainRecord) -> None:
        """Add a row that starts with the stamp's fields. The record's own win."""
        self._waiting.append(stamp | record)

    def flush(self) -> None:
        rows = self._waiting
        self._waiting = []
        self._file.write(utf8("".join(map(self._line, rows))))
        self._file.flush()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._file.close()

    def _line(self, row: PlainRecord) -> str:
        raise NotImplementedError

    def _whole_rows_length(self) -> int:
        """Only the end is read, since a restart must not take longer the longer a run has lasted."""
        with self._path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            reach = _TAIL_BYTES
            while True:
                start = file.seek(max(size - reach, 0))
                length = self._to_last_row_end(file.read(), is_whole=not start)
                if length or not start:
                    return start + length
                reach *= 4

    def _to_last_row_end(self, tail: bytes, is_whole: bool) -> int:
        """0 if this much does not tell."""
        return tail.rfind(b"\n") + 1


class JsonLinesFile(RowFile):
    def _line(self, row: PlainRecord) -> str:
        return to_json(row) + "\n"


def utf8(text: str) -> bytes:
    """Never fails: a file name's undecodable bytes are written as escapes."""
    return text.encode(errors="backslashreplace")
