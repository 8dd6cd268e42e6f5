"""What a node remembers through a restart of its process, in the file that `context.keepsake` gives it."""

import contextlib
import json
import math
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.context import Context

SAVE_INTERVAL = 0.25
"""Seconds. State that changes with every frame is saved this often, so a crash forgets no more than that."""


class Keepsake:
    """One JSON value. With no `file`, as in a run that cannot restart, nothing is ever due or saved."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._saved_at = -math.inf
        self.has_file = file is not None

    def load(self) -> Any:
        """The value that was saved last, or `None`."""
        if self._file and self._file.exists():
            return json.loads(self._file.read_bytes())
        return None

    def is_due(self, has_news: bool = False) -> bool:
        """Whether to save now. `has_news` says that something has happened which must not be forgotten."""
        return self.has_file and (has_news or time.monotonic() - self._saved_at >= SAVE_INTERVAL)

    def save(self, value: Any) -> None:
        """It has to outlast a process but not the machine, so nothing waits for the disk."""
        if not self._file:
            return
        self._saved_at = time.monotonic()
        draft = self._file.with_name(f"{self._file.name}.draft")
        with contextlib.suppress(OSError):  # A full disk must not stop the results.
            draft.write_text(json.dumps(value, default=lambda number: number.item()))
            draft.replace(self._file)


class RunCounts(Counter[str]):
    """The numbers behind a node's closing message. After a restart they go on from where they were saved."""

    def __init__(self, file: Path | None = None) -> None:
        self._keepsake = Keepsake(file)
        super().__init__(self._keepsake.load())

    def save(self, has_news: bool = False) -> None:
        """Call it after each frame, and with `has_news` after a rare event and when closing."""
        if self._keepsake.is_due(has_news):
            self._keepsake.save(self)


def lasting_path(context: "Context", name: str) -> Path:
    """The path for a file that is rewritten from a keepsake, and so holds one run.

    It stays the same through the node's restarts. A run that continues another's folder gets a numbered name.
    """
    keepsake = Keepsake(context.keepsake(f"{Path(name).name}.name"))
    known = keepsake.load()
    path = context.path(known, append=True) if known else context.path(name)
    keepsake.save(str(Path(name).with_name(path.name)))
    return path
