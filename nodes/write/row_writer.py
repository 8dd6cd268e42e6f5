"""What the writers of tables share."""

import time
from typing import Annotated, ClassVar

from pydantic import Field

from engine import Node
from engine.kit.plain import Simplifier
from nodes.write.formats.retention import Megabytes
from nodes.write.formats.rows import RowFile
from nodes.write.formats.series import Series

FLUSH_SECONDS = 0.5


class RowWriter(Node):
    only_writes_files = True
    is_quick = True
    idle_seconds = FLUSH_SECONDS
    read_at_start = ("segment", "keep", "lazy")

    file: Annotated[str, Field(min_length=1)] | None = None
    """The file's name in the output folder. Unset, it is the node's name plus the format's extension."""
    decimals: Annotated[int, Field(ge=1, le=17)] = 4
    """Round to this many decimals; numbers below 0.1 keep this many significant digits."""
    largest_array: Annotated[int, Field(ge=0)] = 1024
    """An array with more values than this is written as its type and shape."""
    segment: Annotated[float, Field(ge=1)] | None = None
    """Write numbered files of this many seconds each."""
    keep: Megabytes | None = None
    """Write numbered files, and delete the oldest so that all take about this many megabytes at most."""
    lazy: bool = False
    """Make the file only when the first message comes, so that a run without any leaves none."""

    _format: ClassVar[type[RowFile]]
    _extension: ClassVar[str]

    def open(self) -> None:
        context = self.context
        name = self.file or self.context.name + self._extension
        self._series = Series(context, name, self.segment, self.keep) if self.segment or self.keep else None
        self._first_path = self._series.next_path() if self._series else context.path(name, append=True)
        self._rows = None if self.lazy else self._first_file()
        self._next_flush = 0.0

    def process(self, message: object) -> None:
        if self._rows is None:
            self._rows = self._first_file()
        if self._series and self._series.is_over(self.context.stamp.time):
            self.close()
            self._rows = self._format(self._series.next_path(self.context.stamp.time))
        simplifier = Simplifier(self.decimals, self.largest_array)
        stamp = {"frame": self.context.stamp.frame, "time": simplifier.plain(self.context.stamp.time)}
        for record in simplifier.records(message):
            self._rows.add(stamp, record)
        self._flush_if_due()

    def idle(self) -> None:
        self._flush_if_due()

    def close(self) -> None:
        if self._rows:
            self._rows.close()

    def _first_file(self) -> RowFile:
        return self._format(self._first_path, resume=self.context.restarted and not self._series)

    def _flush_if_due(self) -> None:
        # A size can be kept to only if it is known. Live, the run outlasts a crash, and so must the rows.
        now = time.monotonic()
        if self._rows and (now >= self._next_flush or self.keep or self.context.live):
            self._next_flush = now + FLUSH_SECONDS
            self._rows.flush()
