"""What the runs have said lately: their log messages, and what their nodes announce."""

import itertools
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from engine.kit.addresses import redact

_MAX_KEPT = 100
"""Entries for each input, of warnings and of other messages."""
_MAX_TEXT_LENGTH = 600


class Journal(logging.Handler):
    """`current_input` names the input that a log message is about. It is safe on any thread."""

    def __init__(self, current_input: Callable[[], str]) -> None:
        super().__init__(logging.INFO)
        self._current_input = current_input
        self._serials = itertools.count(1)
        # Warnings have their own queue, so that a flood of events does not push them out.
        self._entries: dict[tuple[str, bool], deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=_MAX_KEPT))

    def emit(self, record: logging.LogRecord) -> None:
        self.add(self._current_input(), record.getMessage(), record.levelno >= logging.WARNING)

    def add(self, name: str, text: str, is_warning: bool = False, frame_time: float | None = None) -> None:
        entry = {
            "at": time.time(),
            "text": redact(text)[:_MAX_TEXT_LENGTH],
            "isWarning": is_warning,
            "time": frame_time,
        }
        with self.lock:  # type: ignore[union-attr]
            self._entries[name, is_warning].append(entry | {"serial": next(self._serials)})

    def clear(self, name: str) -> None:
        with self.lock:  # type: ignore[union-attr]
            for is_warning in False, True:
                self._entries.pop((name, is_warning), None)

    def after(self, serial: int, name: str) -> list[dict[str, Any]]:
        """The entries newer than `serial` that are about this input or about no particular one, oldest first."""
        with self.lock:  # type: ignore[union-attr]
            kept = [entry for key, entries in self._entries.items() if key[0] in ("", name) for entry in entries]
        return sorted((entry for entry in kept if entry["serial"] > serial), key=lambda entry: entry["serial"])
