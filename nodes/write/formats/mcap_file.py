"""An MCAP file that is whole up to its last message at every moment.

The `mcap` library's writer holds chunks back and keeps its index in memory, so only its records are used.
"""

import shutil
import tempfile
import zlib
from pathlib import Path

from mcap import records
from mcap.data_stream import RecordBuilder

from nodes.video.recordings.layout import MAGIC, PRODUCT


class ChunkFile:
    """Each message is a chunk of its own, which gives it a checksum. The index waits on disk until `close`."""

    def __init__(self, path: Path, facts: dict[str, str]) -> None:
        self._file = path.open("wb")
        self._index = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._channels: list[records.Channel] = []
        self._schemas: dict[str, records.Schema] = {}
        self._counts: dict[int, int] = {}
        self._first = 2**64 - 1
        self._last = 0
        self._file.write(MAGIC + _packed(records.Header(profile="", library=PRODUCT)))
        metadata = _packed(records.Metadata(name=PRODUCT, metadata=facts))
        self._metadata = records.MetadataIndex(offset=self._file.tell(), length=len(metadata), name=PRODUCT)
        self._file.write(metadata)
        self._file.flush()

    def add_schema(self, name: str, json: str) -> int:
        if name not in self._schemas:
            self._schemas[name] = records.Schema(
                id=len(self._schemas) + 1, name=name, encoding="jsonschema", data=json.encode()
            )
            self._file.write(_packed(self._schemas[name]))
        return self._schemas[name].id

    def add_channel(self, topic: str, kind: str, schema: int = 0) -> int:
        """Its messages are JSON if it has a schema, and otherwise msgpack."""
        encoding = "json" if schema else "msgpack"
        channel = records.Channel(len(self._channels) + 1, topic, encoding, {"kind": kind}, schema)
        self._channels.append(channel)
        self._counts[channel.id] = 0
        self._file.write(_packed(channel))
        return channel.id

    def add(self, channel: int, frame: int, seconds: float, data: bytes) -> None:
        at = max(round(seconds * 1e9), 0)
        start = self._file.tell()
        message = _packed(records.Message(channel, at, data, publish_time=at, sequence=frame % 2**32))
        chunk = _packed(records.Chunk("", message, at, at, zlib.crc32(message), len(message)))
        index = _packed(records.MessageIndex(channel_id=channel, records=[(at, 0)]))
        self._file.writelines((chunk, index))
        self._file.flush()
        entry = records.ChunkIndex(
            chunk_length=len(chunk),
            chunk_start_offset=start,
            compression="",
            compressed_size=len(message),
            message_end_time=at,
            message_index_length=len(index),
            message_index_offsets={channel: start + len(chunk)},
            message_start_time=at,
            uncompressed_size=len(message),
        )
        self._index.write(_packed(entry))
        self._counts[channel] += 1
        self._first = min(self._first, at)
        self._last = max(self._last, at)

    def close(self) -> None:
        count = sum(self._counts.values())
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self._counts,
            chunk_count=count,
            message_count=count,
            message_end_time=self._last,
            message_start_time=min(self._first, self._last),
            metadata_count=1,
            schema_count=len(self._schemas),
        )
        with self._file as file, self._index as index:
            file.write(_packed(records.DataEnd(0)))
            summary = file.tell()
            file.writelines(map(_packed, (*self._schemas.values(), *self._channels, statistics, self._metadata)))
            index.seek(0)
            shutil.copyfileobj(index, file)
            file.write(_packed(records.Footer(summary, 0, 0)) + MAGIC)


def _packed(record: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    record.write(builder)
    return builder.end()
