"""What the runs have said lately: their log messages, and what their nodes announce."""

import itertools
import logging
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from engine.context import ANNOUNCEMENT
from engine.kit.addresses import redact

_MAX_KEPT = 100
"""Entries for each input, of warnings and of other messages."""
_MAX_TEXT_LENGTH = 600


class Journal(logging.Handler):
    """`current_input` names the input that a message is about."""

    def __init__(self, current_input: Callable[[], str]) -> None:
        super().__init__(ANNOUNCEMENT)
        self._current_input = current_input
        self._serials = itertools.count(1)
        # Warnings have their own queue, so that a flood of events does not push them out.
        self._entries: dict[tuple[str, bool], deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=_MAX_KEPT))

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        text = redact(record.getMessage())[:_MAX_TEXT_LENGTH]
        entry = {"serial": next(self._serials), "at": record.created, "text": text, "isWarning": is_warning}
        self._entries[self._current_input(), is_warning].append(entry)

    def after(self, serial: int, name: str) -> list[dict[str, Any]]:
        """The entries newer than `serial` that are about this input or about no particular one, oldest first."""
        with self.lock:  # type: ignore[union-attr]
            kept = [entry for key, entries in self._entries.items() if key[0] in ("", name) for entry in entries]
        return sorted((entry for entry in kept if entry["serial"] > serial), key=lambda entry: entry["serial"])
