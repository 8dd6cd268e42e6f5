"""Keeping a growing set of result files within a size, by deleting the oldest."""

import contextlib
import re
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine.kit.ledger import Ledger

if TYPE_CHECKING:
    from engine.context import Context

Megabytes = Annotated[float, Field(ge=0.001, le=1e9)]
PARTS = 8
"""No file grows beyond this share of the limit, and that much is kept free for the one that is being written."""


class Retention:
    """It deletes only what it is given, and after a restart the run's own files whose names match `pattern`.

    With no `megabytes` it deletes nothing.
    """

    def __init__(self, context: "Context", pattern: re.Pattern[str], megabytes: float | None) -> None:
        self._limit = megabytes and megabytes * 1e6
        self._files = deque[tuple[Path, int]]()
        self._total = 0
        if megabytes and context.restarted:
            ledger = Ledger(context.folder)
            names = ledger.intact({name: "" for name in ledger.read() if pattern.fullmatch(name)})
            for path in sorted((context.folder / name for name in names), key=lambda path: path.stat().st_mtime_ns):
                self.add(path)

    def is_full(self, path: Path) -> bool:
        """Whether a file that is being written has reached its share."""
        return bool(self._limit and _size(path) >= self._limit / PARTS)

    def add(self, path: Path) -> None:
        """Take a file that is finished, or nearly so. The newest one is never deleted."""
        if not self._limit:
            return
        if self._files:  # The one before may have grown as it was closed.
            previous, size = self._files.pop()
            self._total -= size
            self._append(previous)
        self._append(path)
        while len(self._files) > 1 and self._total > self._limit * (1 - 1 / PARTS):
            oldest, size = self._files.popleft()
            self._total -= size
            with contextlib.suppress(OSError):  # Someone has taken it, or on Windows has it open.
                oldest.unlink()

    def _append(self, path: Path) -> None:
        size = _size(path)
        self._files.append((path, size))
        self._total += size


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
