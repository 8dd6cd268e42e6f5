"""A CSV file whose columns come from its rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engine.kit.files import replacing, write_whole
from engine.kit.ledger import not_ours
from engine.kit.plain import PlainRecord
from engine.kit.words import cell_text
from nodes.write.formats.rows import RowFile, to_json, utf8

_OPENING_QUOTE = re.compile(rb'[^"]"(?=[^",\n])')
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


class CsvFile(RowFile):
    """When a row brings a new column, the file is copied under the wider header and swapped in."""

    def __init__(self, path: Path, resume: bool = False, columns: Sequence[str] = ("frame", "time")) -> None:
        if resume:
            check_header(path, columns[:2])
        super().__init__(path, resume)
        csv.field_size_limit(2**31 - 1)
        self._header = next(self._read(), []) if resume else []
        self._columns = self._header or list(columns)
        self._known = set(self._columns)
        self._always_empty: set[str] = set()

    def add(self, stamp: PlainRecord, record: PlainRecord) -> None:
        row = stamp | _flatten(record, "", {})
        if not row.keys() <= self._known:
            self._add_columns(row)
        if self._always_empty:
            self._always_empty = {name for name in self._always_empty if row.get(name) is None}
        self._waiting.append(row)

    def name_columns(self, names: Iterable[str]) -> None:
        """For a table that has no row to take its columns from."""
        if not self._header and not self._waiting:
            self._columns = list(dict.fromkeys([*self._columns, *names]))

    def flush(self) -> None:
        if self._header != self._columns and (self._header or self._waiting):
            self._write_header()
        super().flush()

    def close(self) -> None:
        if not self._header and not self._waiting:
            self._write_header()
        super().close()

    def _add_columns(self, row: PlainRecord) -> None:
        """A `box` that is None stands for `box_x` and the rest, and has a column only until they turn up."""
        columns = list(self._columns)
        for name in row:
            if name in self._known or (row[name] is None and any(_inside(old, name) for old in self._columns)):
                continue
            place = next((i for i, old in enumerate(columns) if self._stands_for(old, name, row)), len(columns))
            columns.insert(place, name)
            if row[name] is None:
                self._always_empty.add(name)
        self._columns = [old for old in columns if not any(self._stands_for(old, name, row) for name in row)]
        self._known = set(self._columns)

    def _stands_for(self, column: str, name: str, row: PlainRecord) -> bool:
        return column in self._always_empty and column not in row and _inside(name, column)

    def _write_header(self) -> None:
        if self._header:
            self._widen()
        else:
            self._file.write(utf8(_join(self._columns)))
        self._header = self._columns

    def _widen(self) -> None:
        with replacing(self._path) as file:
            file.write(utf8(_join(self._columns)))
            rows = self._read()
            header = next(rows)
            for cells in rows:
                row = dict(zip(header, cells, strict=False))
                file.write(utf8(_join(row.get(name, "") for name in self._columns)))
            file.flush()
            self._file.close()  # Windows replaces no open file.
        self._file = self._path.open("ab")

    def _read(self) -> Iterator[list[str]]:
        with self._path.open(newline="", encoding="utf-8") as file:
            yield from csv.reader(file)

    def _line(self, row: PlainRecord) -> str:
        return _row_text(row, self._columns)

    def _to_last_row_end(self, tail: bytes, is_whole: bool) -> int:
        """A line break within quotes ends no row, so they are counted from one that surely opens a cell."""
        if b'"' not in tail:
            return super()._to_last_row_end(tail, is_whole)
        opening = _OPENING_QUOTE.search(tail)
        length = 0 if is_whole else opening.end() if opening else len(tail)
        whole = 0
        quotes = int(not is_whole)
        for line in io.BytesIO(tail[length:]):
            length += len(line)
            quotes += line.count(b'"')
            if line.endswith(b"\n") and quotes % 2 == 0:
                whole = length
        return whole


def check_header(path: Path, first_columns: Sequence[str]) -> None:
    """Refuse to continue a table that another program has saved in its own way, as with semicolons.

    A killed run leaves no fingerprints, so the output folder cannot tell. A kill may also leave half a header.
    """
    expected = utf8(",".join(first_columns))
    if path.exists():
        with path.open("rb") as file:
            if not expected.startswith(file.read(len(expected))):
                raise not_ours(path)


def write_table(path: Path, rows: Iterable[PlainRecord], columns: Sequence[str]) -> None:
    """Flat rows, all at once. An earlier table stays if this one cannot be written."""
    write_whole(path, utf8(_join(columns)) + rows_as_bytes(rows, columns))


def rows_as_bytes(rows: Iterable[PlainRecord], columns: Sequence[str]) -> bytes:
    return utf8("".join(_row_text(row, columns) for row in rows))


def _row_text(row: PlainRecord, columns: Sequence[str]) -> str:
    return ",".join([_cell(row.get(name)) for name in columns]) + "\n"


def _flatten(record: PlainRecord, prefix: str, row: PlainRecord) -> PlainRecord:
    for key, value in record.items():
        name = prefix + key
        if isinstance(value, dict):
            _flatten(value, name + "_", row)
            continue
        if not name.isidentifier():
            name = utf8(cell_text(name)).decode()
        while name in row:
            name += "_"
        row[name] = value
    return row


def _inside(name: str, record: str) -> bool:
    return name.startswith(record + "_")


def _cell(value: object) -> str:
    if value is None:
        return ""
    if type(value) in (float, int):
        return repr(value)
    return _quoted(cell_text(value) if isinstance(value, str) else to_json(value))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _join(texts: Iterable[str]) -> str:
    return ",".join(map(_quoted, texts)) + "\n"
