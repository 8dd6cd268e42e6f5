"""What the runs have said lately: their log messages, and what their nodes announce."""

import itertools
import logging
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from engine.context import ANNOUNCEMENT
from engine.kit.addresses import redact

_MOST_KEPT = 100
_LONGEST = 600


class Journal(logging.Handler):
    """`speaker` names the input that a message is about."""

    def __init__(self, speaker: Callable[[], str]) -> None:
        super().__init__(ANNOUNCEMENT)
        self._speaker = speaker
        self._serials = itertools.count(1)
        # Apart, so that a busy street does not push a warning out.
        self._entries: dict[tuple[str, bool], deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=_MOST_KEPT))

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        text = redact(record.getMessage())[:_LONGEST]
        entry = {"serial": next(self._serials), "at": record.created, "text": text, "isWarning": is_warning}
        self._entries[self._speaker(), is_warning].append(entry)

    def after(self, serial: int, name: str) -> list[dict[str, Any]]:
        """Those of this input and those of none, oldest first."""
        with self.lock:  # type: ignore[union-attr]
            kept = [entry for key, entries in self._entries.items() if key[0] in ("", name) for entry in entries]
        return sorted((entry for entry in kept if entry["serial"] > serial), key=lambda entry: entry["serial"])
