"""A long output as a row of numbered files, the oldest of which may be deleted to keep within a size."""

import contextlib
import itertools
import json
import math
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine.kit.files import write_whole
from nodes.video.clip import Span

if TYPE_CHECKING:
    from engine.context import Context

Megabytes = Annotated[float, Field(ge=0.001, le=1e9)]
PARTS = 8
"""With a limit on its size, a series is cut into at least this many files."""


class Series:
    """`seconds` is the length of each file, and `megabytes` the size of all. It deletes only files that it named."""

    def __init__(self, context: "Context", name: str, seconds: float | None, megabytes: float | None) -> None:
        self._context = context
        self._names = numbered_names(context.folder, name)
        self._seconds = seconds or math.inf
        self._bytes = megabytes and megabytes * 1e6
        self._record = context.keepsake(f"{name}.series") if megabytes else None
        known = json.loads(self._record.read_bytes()) if self._record and self._record.exists() else []
        self._files = deque(map(Path, known))
        self._span: Span | None = None

    def next_path(self, time: float | None = None) -> Path:
        """Begin another file, at this frame time or else at the next that is asked about."""
        path = self._current = self._context.path(next(self._names), append=True)
        self._span = None if time is None else Span(time, time + self._seconds)
        if self._bytes:
            self._make_room(self._bytes)
            self._files.append(path)
            if self._record:
                write_whole(self._record, json.dumps(list(map(str, self._files))).encode())
        return path

    def is_over(self, time: float) -> bool:
        """Whether what belongs to this frame time goes into another file."""
        self._span = self._span or Span(time, time + self._seconds)
        return self._span.is_over(time) or bool(self._bytes and _size(self._current) >= self._bytes / PARTS)

    def _make_room(self, limit: float) -> None:
        total = sum(map(_size, self._files))
        while len(self._files) > 1 and total > limit * (1 - 1 / PARTS):
            oldest = self._files.popleft()
            total -= _size(oldest)
            with contextlib.suppress(OSError):  # Someone has taken it, or on Windows has it open.
                oldest.unlink()


def numbered_names(folder: Path, name: str) -> Iterator[str]:
    """`a.mp4` as `a-0001.mp4` and so on, from after the highest number that the folder holds."""
    file = Path(name)
    pattern = re.compile(rf"{re.escape(file.stem)}-(\d+){re.escape(file.suffix)}")
    taken = [int(match[1]) for path in (folder / file).parent.glob("*") if (match := pattern.fullmatch(path.name))]
    for number in itertools.count(max(taken, default=0) + 1):
        yield str(file.with_stem(f"{file.stem}-{number:04}"))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
