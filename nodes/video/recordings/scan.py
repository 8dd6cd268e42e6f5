"""Walking a recording's MCAP records. No length is believed until it is known to fit in the file."""

import contextlib
import io
import os
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, TypeVar

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from nodes.video.recordings.layout import MAGIC, PRODUCT

_RECORD = struct.Struct("<BQ")
# A chunk's times, size, checksum and the length of its compression's name.
_CHUNK = struct.Struct("<16xQII")
# With no name: the length of its records, and the head of the first.
_FIRST_RECORD = struct.Struct("<QBQH")
_RECORDS_AT = _CHUNK.size + 8
_MESSAGE_HEAD = 22
_Description = TypeVar("_Description", records.Metadata, records.Channel)
_MAX_DESCRIPTION = 1 << 16
_MAX_CHUNK = 1 << 30
_PASSED_OVER = (Opcode.HEADER, Opcode.SCHEMA, Opcode.METADATA, Opcode.MESSAGE_INDEX, Opcode.ATTACHMENT)
_Channels = dict[int, tuple[str, str]]


class McapFault(Exception):
    """The text completes a sentence that starts with the file's name."""


class StoredMessage(NamedTuple):
    """A message that has not been read yet."""

    topic: str
    kind: str
    start: int
    """Of its chunk in the file."""
    holder: BinaryIO
    offset: int
    length: int
    """Those three are of its record, which lies in the file or in an unpacked chunk."""
    checksum: int | None = None

    def read(self) -> memoryview:
        self.holder.seek(self.offset)
        record = self.holder.read(self.length)
        if self.checksum and zlib.crc32(record) != self.checksum:
            raise damaged(self.start)
        return memoryview(record)[_RECORD.size + _MESSAGE_HEAD :]


def damaged(at: int) -> McapFault:
    return McapFault(f"is damaged at byte {at:,}")


def read_facts(file: BinaryIO) -> dict[str, str]:
    """The metadata, which follows the header unless a tool has moved it to the end."""
    if file.read(len(MAGIC)) != MAGIC:
        raise McapFault("is not an MCAP file")
    for opcode, start, length in _records(file, len(MAGIC)):
        if opcode == Opcode.METADATA and (found := _parsed(records.Metadata, file, start, length)).name == PRODUCT:
            return found.metadata
    raise McapFault("was not written by a `record` node, or a tool has left out its metadata")


def entries(file: BinaryIO) -> Iterator[StoredMessage]:
    """Each message in the order written. Raises `McapFault` where the file is cut off or damaged."""
    channels: _Channels = {}
    for opcode, start, length in _records(file, len(MAGIC)):
        if opcode != Opcode.CHUNK:
            yield from _take(file, opcode, start, length, channels, start)
        elif _RECORDS_AT <= length <= _MAX_CHUNK:
            yield from _in_chunk(file, start, length, channels)
        else:
            raise damaged(start)


def _in_chunk(file: BinaryIO, start: int, length: int, channels: _Channels) -> Iterator[StoredMessage]:
    size, checksum, name_length = _CHUNK.unpack(file.read(_CHUNK.size))
    if not name_length and size == length - _RECORDS_AT >= _RECORD.size + _MESSAGE_HEAD:
        stored, opcode, inner_size, number = _FIRST_RECORD.unpack(file.read(_FIRST_RECORD.size))
        if opcode == Opcode.MESSAGE and stored == size == inner_size + _RECORD.size and number in channels:
            # As `record` writes them, so that a survey need not read the pixels.
            yield StoredMessage(*channels[number], start, file, start + _RECORDS_AT, size, checksum)
            return
    file.seek(start + _CHUNK.size)
    rest = memoryview(file.read(length - _CHUNK.size))
    content = _unpacked(bytes(rest[:name_length]), rest[name_length + 8 :], size, start)
    if len(content) != size or (checksum and zlib.crc32(content) != checksum):
        raise damaged(start)
    holder = io.BytesIO(content)
    for opcode, at, inner_length in _records(holder, 0, start):
        yield from _take(holder, opcode, at, inner_length, channels, start)


def _unpacked(compression: bytes, data: memoryview, size: int, start: int) -> bytes:
    with contextlib.suppress(zstandard.ZstdError, RuntimeError, EOFError):
        if not compression:
            return bytes(data)
        if compression == b"zstd" and size <= _MAX_CHUNK:
            return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
        if compression == b"lz4" and size <= _MAX_CHUNK:
            return bytes(lz4.frame.LZ4FrameFile(io.BytesIO(data)).read(size))
    raise damaged(start)


def _take(
    holder: BinaryIO, opcode: int, at: int, length: int, channels: _Channels, start: int
) -> Iterator[StoredMessage]:
    if opcode == Opcode.CHANNEL:
        channel = _parsed(records.Channel, holder, start, length)
        channels[channel.id] = channel.topic, channel.metadata.get("kind", "")
    elif opcode == Opcode.MESSAGE and _MESSAGE_HEAD <= length <= _MAX_CHUNK:
        number = int.from_bytes(holder.read(2), "little")
        if number not in channels:
            raise damaged(start)
        yield StoredMessage(*channels[number], start, holder, at - _RECORD.size, length + _RECORD.size)
    elif opcode not in _PASSED_OVER:
        raise damaged(start)


def _records(file: BinaryIO, at: int, chunk: int | None = None) -> Iterator[tuple[int, int, int]]:
    """The opcode, offset and length of each record of the data section, with the file placed at its content.

    Or of each in the unpacked `chunk` that begins at that byte.
    """
    size = file.seek(0, os.SEEK_END)
    while (start := at + _RECORD.size) <= size:
        file.seek(at)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        at = start + length
        if at > size:
            break
        if opcode == Opcode.DATA_END and length == 4:
            return
        yield opcode, start, length
    if chunk is None or at != size:
        raise McapFault("is cut off") if chunk is None else damaged(chunk)


def _parsed(kind: type[_Description], file: BinaryIO, start: int, length: int) -> _Description:
    if length > _MAX_DESCRIPTION:
        raise damaged(start)
    try:
        return kind.read(ReadDataStream(io.BytesIO(file.read(length))))
    except (McapError, struct.error, ValueError) as error:
        raise damaged(start) from error
