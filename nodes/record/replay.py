"""A recording's frames, and the actions that belong before each."""

import json
import logging
import math
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import msgpack

from nodes.record import pixels
from nodes.record.layout import ACTIONS, FRAMES, VERSION, Deed, RunFacts
from nodes.record.scan import Entry, Fault, damaged, entries, read_facts
from nodes.video.clip import Picture, Span, VideoError, check_size, scaled_size

_log = logging.getLogger(__name__)

_FRAME_FIELDS = {"frame": int, "time": float, "width": int, "height": int, "codec": str, "data": bytes}


class Replay:
    """Raises `VideoError` unless the span holds a readable frame."""

    def __init__(self, path: Path, span: Span, scale: float = 1.0, channel: str | None = None) -> None:
        self._path, self._span, self._scale = path, span, scale
        self._skipped = -math.inf
        with self._opened("Name a file that a `record` node wrote.") as file:
            self.facts = self._facts(read_facts(file))
            counts, self._deeds = _survey(file)
            self._channel = self._choose(list(counts), channel)
        self.frames = counts[self._channel] if span == Span() else None
        with closing(self.pictures()) as pictures:
            if next(pictures, None) is None:
                raise VideoError(f"{path} holds no frame {span}. Change start or end, or record a frame edge.")

    def pictures(self) -> Generator[Picture]:
        """One pass, with the recorded numbers and times."""
        with self._opened("Nothing beyond that point can be replayed.") as file:
            for entry in entries(file):
                # Other channels are checked too, since only the checksum shows that a message is truly theirs.
                if entry.kind == ACTIONS:
                    _fields(file, entry, Deed.__annotations__)
                    continue
                if (entry.topic, entry.kind) != (self._channel, FRAMES):
                    entry.read(file)
                    continue
                number, time, width, height, codec, data = _fields(file, entry, _FRAME_FIELDS)
                if not math.isfinite(time):
                    raise damaged(entry.start)
                if self._span.is_over(time):
                    return
                if self._span.start and not self._span.has_begun(time):
                    self._skipped = number
                    continue
                size = scaled_size((width, height), self._scale)
                check_size(size, f"A frame of {self._path}")
                try:
                    image = pixels.decode(data, codec, width, height)
                except ValueError as error:
                    raise Fault(f"is damaged at frame {number}: {error}") from error
                if size != (width, height):
                    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
                yield Picture(image, number, time)

    def due(self, frame: int) -> Iterator[Deed]:
        """The actions up to this frame, each once. Of those before the span, only parameter changes still apply."""
        while self._deeds and self._deeds[0].frame <= frame:
            deed = self._deeds.popleft()
            if deed.frame > self._skipped or deed.text.startswith('{"set"'):
                yield deed
            else:
                _log.warning("The click or key at frame %d lies before start, and is left out.", deed.frame)

    @contextmanager
    def _opened(self, remedy: str) -> Iterator[BinaryIO]:
        try:
            with self._path.open("rb") as file:
                yield file
        except OSError as error:
            raise VideoError(f"{self._path} cannot be read: {error.strerror}. Check the name.") from error
        except Fault as error:
            raise VideoError(f"{self._path} {error}. {remedy}") from error

    def _facts(self, texts: dict[str, str]) -> RunFacts:
        with suppress(KeyError, ValueError, RecursionError):
            version = int(texts["version"])
            if version > VERSION:
                raise VideoError(
                    f"{self._path} has format version {version}, and this release reads up to {VERSION}. "
                    "Upgrade the engine."
                )
            rate = None if texts["rate"] == "null" else float(texts["rate"])
            if version > 0 and (rate is None or 0 < rate < math.inf):
                return RunFacts(rate, int(texts["seed"]), bool(json.loads(texts["interactive"])))
        raise Fault("has a damaged header")

    def _choose(self, topics: list[str], wanted: str | None) -> str:
        if not topics or wanted in topics or (wanted is None and len(topics) == 1):
            return wanted or next(iter(topics), "")
        raise VideoError(
            f"{self._path} has frames in {', '.join(map(repr, topics))}. Choose one with --set source.channel=NAME."
        )


def _survey(file: BinaryIO) -> tuple[Counter[str], deque[Deed]]:
    """The frames in each channel, and all actions, which may have been written after their frames."""
    counts: Counter[str] = Counter()
    deeds = []
    with suppress(Fault):  # Playing meets the same fault, after the frames before it.
        for entry in entries(file):
            if entry.kind == FRAMES:
                counts[entry.topic] += 1
            elif entry.kind == ACTIONS:
                deeds.append(Deed(*_fields(file, entry, Deed.__annotations__)))
    return counts, deque(sorted(deeds, key=lambda deed: deed.frame))


def _fields(file: BinaryIO, entry: Entry, types: dict[str, type]) -> list[Any]:
    with suppress(ValueError, TypeError, KeyError):
        record = msgpack.unpackb(entry.read(file), max_array_len=0, max_map_len=64)
        if all(type(record[name]) is kind for name, kind in types.items()):
            return [record[name] for name in types]
    raise damaged(entry.start)
