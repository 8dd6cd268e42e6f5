"""Walking a recording's MCAP records. No length is believed until it is known to fit in the file."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, TypeVar

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from nodes.video.recordings.layout import MAGIC, PRODUCT

_RECORD = struct.Struct("<BQ")
# A chunk's times, size, checksum and empty compression name, then its one message's head.
_CHUNK = struct.Struct("<16xQIIQBQH20x")
_MESSAGE_AT = 40
_Description = TypeVar("_Description", records.Metadata, records.Channel)
_MOST_DESCRIPTION, _MOST_CHUNK = 1 << 16, 1 << 30


class McapFault(Exception):
    """The text completes a sentence that starts with the file's name."""


class StoredMessage(NamedTuple):
    """A message that has not been read yet."""

    topic: str
    kind: str
    start: int
    length: int
    checksum: int

    def read(self, file: BinaryIO) -> memoryview:
        file.seek(self.start + _MESSAGE_AT)
        message = file.read(self.length - _MESSAGE_AT)
        if zlib.crc32(message) != self.checksum:
            raise damaged(self.start)
        return memoryview(message)[_CHUNK.size - _MESSAGE_AT :]


def damaged(at: int) -> McapFault:
    return McapFault(f"is damaged at byte {at:,}")


def read_facts(file: BinaryIO) -> dict[str, str]:
    """The metadata that follows the header."""
    if file.read(len(MAGIC)) != MAGIC:
        raise McapFault("is not an MCAP file")
    for opcode, start, length in _records(file):
        if opcode == Opcode.METADATA and (found := _parsed(records.Metadata, file, start, length)).name == PRODUCT:
            return found.metadata
        if opcode != Opcode.HEADER:
            break
    raise McapFault("was not written by a `record` node")


def entries(file: BinaryIO) -> Iterator[StoredMessage]:
    """Each message in the order written. Raises `McapFault` where the file is cut off or damaged."""
    channels: dict[int, tuple[str, str]] = {}
    for opcode, start, length in _records(file):
        if opcode == Opcode.CHANNEL:
            channel = _parsed(records.Channel, file, start, length)
            channels[channel.id] = channel.topic, channel.metadata.get("kind", "")
        elif opcode == Opcode.CHUNK and _CHUNK.size <= length <= _MOST_CHUNK:
            size, checksum, compression, stored, inner, inner_size, number = _CHUNK.unpack(file.read(_CHUNK.size))
            fits = size == stored == inner_size + _RECORD.size == length - _MESSAGE_AT
            if compression or not fits or inner != Opcode.MESSAGE or number not in channels:
                raise damaged(start)
            yield StoredMessage(*channels[number], start, length, checksum)
        elif opcode not in (Opcode.HEADER, Opcode.METADATA, Opcode.MESSAGE_INDEX):
            raise damaged(start)


def _records(file: BinaryIO) -> Iterator[tuple[int, int, int]]:
    """The opcode, offset and length of each record of the data section, with the file placed at its content."""
    at, size = len(MAGIC), os.fstat(file.fileno()).st_size
    while (start := at + _RECORD.size) <= size:
        file.seek(at)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        if (at := start + length) > size:
            break
        if opcode == Opcode.DATA_END and length == 4:
            return
        yield opcode, start, length
    raise McapFault("is cut off")


def _parsed(kind: type[_Description], file: BinaryIO, start: int, length: int) -> _Description:
    if length > _MOST_DESCRIPTION:
        raise damaged(start)
    try:
        return kind.read(ReadDataStream(io.BytesIO(file.read(length))))
    except (McapError, struct.error, ValueError) as error:
        raise damaged(start) from error
