"""The `jsonl_writer` node."""

from nodes.write.formats.rows import JsonLinesFile
from nodes.write.row_writer import RowWriter


class JsonlWriter(RowWriter):
    """Write any message as a line of JSON that starts with `frame` and `time`; a tuple of records gives a line each."""

    _format = JsonLinesFile
    _extension = ".jsonl"
