"""The `event_clips` node."""

import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine import Frame, Node
from engine.kit.files import numbered, write_whole
from engine.kit.ledger import Ledger
from engine.kit.plain import PlainRecord, Simplifier
from engine.kit.timing import DEFAULT_RATE
from nodes.messages import Track
from nodes.write.formats.retention import Megabytes, Retention

if TYPE_CHECKING:
    from nodes.write.formats.clip_recorder import ClipRecorder

_NAMING_FIELDS = "place", "event", "kind", "outcome", "id"
"""The fields of an event that go into its snapshot's name, if it has them."""
_MAX_WORD_LENGTH = 40
_BOX_COLOUR = 0, 215, 255
_SIMPLIFIER = Simplifier(decimals=4, largest_array=0)


class EventClips(Node):
    """Save a JPEG of each event, and an MP4 from some seconds before it to some after. Clips that overlap are merged.

    With `tracks`, the snapshot marks the object whose event it is.
    """

    only_writes_files = True
    read_at_start = ("folder", "crf", "keep")

    folder: Annotated[str, Field(min_length=1)] | None = None
    """The folder's name in the output folder. The node does nothing until this is set."""
    before: Annotated[float, Field(ge=0, le=300)] = 5.0
    """The seconds of video before each event."""
    after: Annotated[float, Field(ge=0, le=300)] = 5.0
    """The seconds of video after each event."""
    crf: Annotated[int, Field(ge=1, le=51)] = 25
    """Quality, as for `video_writer`."""
    keep: Megabytes | None = None
    """Delete the oldest snapshots and clips, so that all take about this many megabytes at most."""

    def why_idle(self, name: str, live: bool) -> str | None:
        return None if self.folder else ""

    def open(self) -> None:
        self._recorder: ClipRecorder | None = None
        if self.folder:
            prefix = Ledger(self.context.folder).name_of(f"{self.folder}/_").removesuffix("_")
            pattern = re.compile(rf"{re.escape(prefix)}\d[^/]*\.(jpg|mp4)")
            self._retention = Retention(self.context, pattern, self.keep)

    def process(self, frame: Frame, events: object, tracks: tuple[Track, ...] | None = None) -> None:
        if not self.folder:  # A console keeps idle nodes.
            return
        records = _SIMPLIFIER.records(events) if events else []
        for record in records:
            self._save_snapshot(frame, record, tracks or ())
        self._recorder = self._recorder or self._new_recorder(frame)
        self._recorder.write(frame.picture, frame.time, self.before, self.after if records else None)

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()

    def _new_recorder(self, first: Frame) -> "ClipRecorder":
        from nodes.write.formats.clip_recorder import ClipRecorder

        rate = self.context.source.rate or DEFAULT_RATE
        return ClipRecorder(first.picture, rate, self.crf, self._retention, lambda: self._new_path([], ".mp4"))

    def _save_snapshot(self, frame: Frame, event: PlainRecord, tracks: tuple[Track, ...]) -> None:
        import cv2

        image = frame.image
        if box := next((track.box for track in tracks if track.id is not None and track.id == event.get("id")), None):
            image = image.copy()
            corner = round(box.x), round(box.y)
            opposite = round(box.x + box.w), round(box.y + box.h)
            cv2.rectangle(image, corner, opposite, _BOX_COLOUR, thickness=max(min(frame.size) // 300, 2))
        words = [str(event[field]) for field in _NAMING_FIELDS if event.get(field) is not None]
        path = self._new_path(words, ".jpg")
        write_whole(path, cv2.imencode(".jpg", image)[1].tobytes())
        self._retention.add(path)

    def _new_path(self, words: list[str], suffix: str) -> Path:
        """A free name that begins with the present frame's clock time, or for a file with its number."""
        context = self.context
        clock = f"{datetime.fromtimestamp(context.stamp.captured):%Y-%m-%d_%H-%M-%S.%f}"[:-3]
        safe_words = [re.sub(r"\W+", "_", word)[:_MAX_WORD_LENGTH] for word in words]
        stem = "-".join([clock if context.live else f"{context.stamp.frame:08d}", *safe_words])
        names = (f"{self.folder}/{each}{suffix}" for each in numbered(stem))
        return context.path(next(name for name in names if not (context.folder / name).exists()))
