"""A long output as a row of numbered files, the oldest of which may be deleted to keep within a size."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from engine.kit.ledger import Ledger
from nodes.video.clip import Span
from nodes.write.formats.retention import Retention

if TYPE_CHECKING:
    from engine.context import Context


class Series:
    """`seconds` is the length of each file, and `megabytes` the size of all."""

    def __init__(self, context: "Context", name: str, seconds: float | None, megabytes: float | None) -> None:
        self._context = context
        self._names = numbered_names(context.folder, name)
        self._seconds = seconds or math.inf
        self._retention = Retention(context, _numbered_pattern(Ledger(context.folder).name_of(name)), megabytes)
        self._current: Path | None = None
        self._span: Span | None = None

    def next_path(self, time: float | None = None) -> Path:
        """Begin another file, at this frame time or else at the next that is asked about."""
        if self._current:
            self._retention.add(self._current)
        self._current = self._context.path(next(self._names), append=True)
        self._span = None if time is None else Span(time, time + self._seconds)
        return self._current

    def is_over(self, time: float) -> bool:
        """Whether what belongs to this frame time goes into another file."""
        self._span = self._span or Span(time, time + self._seconds)
        return self._span.is_over(time) or bool(self._current and self._retention.is_full(self._current))


def numbered_names(folder: Path, name: str) -> Iterator[str]:
    """`a.mp4` as `a-0001.mp4` and so on, from after the highest number that the folder holds."""
    file = Path(name)
    pattern = _numbered_pattern(file.name)
    taken = [int(match[1]) for path in (folder / file).parent.glob("*") if (match := pattern.fullmatch(path.name))]
    for number in itertools.count(max(taken, default=0) + 1):
        yield str(file.with_stem(f"{file.stem}-{number:04}"))


def _numbered_pattern(name: str) -> re.Pattern[str]:
    suffix = Path(name).suffix
    return re.compile(rf"{re.escape(name.removesuffix(suffix))}-(\d+){re.escape(suffix)}")
