"""A recording's frames, and the actions that belong before each."""

import json
import logging
import math
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
from pydantic import TypeAdapter

from engine.context import Context, SourceInfo
from engine.frame import Frame
from engine.kit.action import Action
from nodes.video.clip import Reader, Span, VideoError
from nodes.video.images import scaled
from nodes.video.recordings import pixels
from nodes.video.recordings.layout import ACTIONS, FRAMES, VERSION, RunFacts
from nodes.video.recordings.scan import McapFault, StoredMessage, damaged, entries, read_facts

_log = logging.getLogger(__name__)

_FRAME_FIELDS = {"frame": int, "time": float, "width": int, "height": int, "codec": str, "data": bytes}


class Replay(Reader):
    """Raises `VideoError` unless the span holds a readable frame."""

    def __init__(
        self, path: Path, span: Span, adjustments: dict[str, float], channel: str | None, context: Context
    ) -> None:
        """Of the `adjustments` it applies the scale. Its `info` has those that the frames were recorded with."""
        self._path = path
        self._span = span
        self._context = context
        self._skipped = -math.inf
        with self._opened("Name a file that a `record` node wrote.") as file:
            facts = self._facts(read_facts(file))
            counts, self._actions = _survey(file)
            self._channel = self._choose(list(counts), channel)
        further = {name: value for name, value in adjustments.items() if facts.adjustments.get(name) != value}
        if further and not all(action.is_change for action in self._actions):
            setting = f"{context.name}.{next(iter(further))}"
            raise VideoError(f"{path} holds clicks or keys, which {setting} would not move. Leave that setting out.")
        self._scale = further.get("scale", 1.0)
        # With no path, no writer looks for sound in it.
        self.info = SourceInfo(
            facts.rate,
            counts[self._channel] if span == Span() else None,
            interactive=facts.interactive,
            adjustments=facts.adjustments,
        )
        with closing(self._stored()) as frames:
            if next(frames, None) is None:
                raise VideoError(f"{path} holds no frame {span}. Change start or end, or record a frame edge.")
        if facts.seed != context.seed:
            _log.warning("%s was recorded with another seed. Add --seed %d to get the same results.", path, facts.seed)

    def frames(self) -> Generator[Frame]:
        """Of the actions before the span, only parameter changes still apply."""
        for frame in self._stored():
            while self._actions and self._actions[0].frame <= frame.index:
                action = self._actions.popleft()
                if action.frame > self._skipped or action.is_change:
                    self._context.replay(action)
                else:
                    _log.warning("The click or key at frame %d lies before start, and is left out.", action.frame)
            yield frame

    def _stored(self) -> Generator[Frame]:
        """One pass, with the recorded numbers and times."""
        with self._opened("Nothing beyond that point can be replayed.") as file:
            for entry in entries(file):
                # Other channels are checked too, since only the checksum shows that a message is truly theirs.
                if entry.kind == ACTIONS:
                    _fields(entry, Action.__annotations__)
                    continue
                if (entry.topic, entry.kind) != (self._channel, FRAMES):
                    entry.read()
                    continue
                number, time, width, height, codec, data = _fields(entry, _FRAME_FIELDS)
                if not math.isfinite(time):
                    raise damaged(entry.start)
                if self._span.is_over(time):
                    return
                if self._span.start and not self._span.has_begun(time):
                    self._skipped = number
                    continue
                try:
                    image = pixels.decode(data, codec, width, height)
                except ValueError as error:
                    raise McapFault(f"is damaged at frame {number}: {error}") from error
                yield Frame(scaled(image, self._scale, f"A frame of {self._path}"), number, time)

    @contextmanager
    def _opened(self, remedy: str) -> Iterator[BinaryIO]:
        try:
            with self._path.open("rb") as file:
                yield file
        except OSError as error:
            raise VideoError(f"{self._path} cannot be read: {error.strerror}. Check the name.") from error
        except McapFault as error:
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
                adjustments = TypeAdapter(dict[str, float]).validate_json(texts.get("adjustments", "{}"))
                return RunFacts(rate, int(texts["seed"]), bool(json.loads(texts["interactive"])), adjustments)
        raise McapFault("has a damaged header")

    def _choose(self, topics: list[str], wanted: str | None) -> str:
        if not topics or wanted in topics or (wanted is None and len(topics) == 1):
            return wanted or next(iter(topics), "")
        raise VideoError(
            f"{self._path} has frames in {', '.join(map(repr, topics))}. "
            f"Choose one with --set {self._context.name}.channel=NAME."
        )


def _survey(file: BinaryIO) -> tuple[Counter[str], deque[Action]]:
    """The frames in each channel, and all actions, which may have been written after their frames."""
    counts: Counter[str] = Counter()
    actions = []
    with suppress(McapFault):  # Playing meets the same fault, after the frames before it.
        for entry in entries(file):
            if entry.kind == FRAMES:
                counts[entry.topic] += 1
            elif entry.kind == ACTIONS:
                actions.append(Action(*_fields(entry, Action.__annotations__)))
    return counts, deque(sorted(actions, key=lambda action: action.frame))


def _fields(entry: StoredMessage, types: dict[str, type]) -> list[Any]:
    with suppress(ValueError, TypeError, KeyError):
        record = msgpack.unpackb(entry.read(), max_array_len=0, max_map_len=64)
        if all(type(record[name]) is kind for name, kind in types.items()):
            return [record[name] for name in types]
    raise damaged(entry.start)
