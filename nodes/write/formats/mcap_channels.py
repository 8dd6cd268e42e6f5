"""Frames, other messages and actions as the channels of a recording."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgpack

from engine.frame import Frame
from engine.kit.action import Action
from engine.kit.plain import Exact, PlainRecord
from nodes.video.recordings import pixels
from nodes.video.recordings.layout import ACTIONS, ACTIONS_TOPIC, FRAMES, MESSAGES, VERSION, VIEWS, RunFacts
from nodes.write.formats import foxglove
from nodes.write.formats.mcap_file import ChunkFile

_WHOLE = Exact(decimals=17, largest_array=0)


class Recorder:
    def __init__(self, path: Path, facts: RunFacts, is_for_foxglove: bool) -> None:
        self._is_for_foxglove = is_for_foxglove
        values = {"version": VERSION, **asdict(facts)}
        self._file = ChunkFile(path, {name: json.dumps(value) for name, value in values.items()})
        self._channels: dict[tuple[str, str], int] = {}

    def add(self, topic: str, message: Any, stamp: PlainRecord, jpeg_quality: int | None) -> None:
        """`stamp` has `frame`, `time` and `captured`."""
        if not isinstance(message, Frame):
            self._write(topic, MESSAGES, stamp | {"message": _WHOLE.plain(message)}, stamp["captured"])
            boxes = foxglove.boxes_in(message) if self._is_for_foxglove else None
            # An empty list is of boxes only if an earlier one was.
            if boxes or (boxes is not None and (topic, foxglove.BOXES.name) in self._channels):
                self._show(topic, foxglove.BOXES, foxglove.listed(boxes, stamp), stamp)
                self._show(topic, foxglove.OUTLINES, foxglove.outlined(boxes, stamp), stamp)
            return
        codec = pixels.JPEG if jpeg_quality else pixels.LOSSLESS
        height, width = message.image.shape[:2]
        record = {"frame": int(message.index), "time": float(message.time), "captured": float(message.captured)}
        data = pixels.encode(message.image, codec, jpeg_quality or 0)
        picture = {"width": width, "height": height, "codec": codec, "data": data}
        self._write(topic, FRAMES, record | picture, message.captured)
        if self._is_for_foxglove:
            self._show(topic, foxglove.IMAGE, foxglove.picture(message.image, topic, message.captured), record)

    def add_action(self, action: Action, seconds: float) -> None:
        self._write(ACTIONS_TOPIC, ACTIONS, asdict(action), seconds)

    def close(self) -> None:
        self._file.close()

    def _show(self, topic: str, schema: foxglove.Schema, record: PlainRecord, stamp: PlainRecord) -> None:
        key = (topic, schema.name)
        if key not in self._channels:
            number = self._file.add_schema(schema.name, json.dumps(schema.shape))
            self._channels[key] = self._file.add_channel(f"{topic}/{schema.suffix}", VIEWS, number)
        self._file.add(self._channels[key], stamp["frame"], stamp["captured"], json.dumps(record).encode())

    def _write(self, topic: str, kind: str, record: PlainRecord, seconds: float) -> None:
        if (topic, kind) not in self._channels:
            self._channels[topic, kind] = self._file.add_channel(topic, kind)
        data = msgpack.packb(record, default=str, unicode_errors="backslashreplace")
        self._file.add(self._channels[topic, kind], record["frame"], seconds, data)
