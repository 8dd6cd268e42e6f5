"""A tracker's checkpoints for a restart of its process: the ids that it has used, and the chosen target."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nodes.keepsakes import RunCounts
from nodes.saved import load_arrays, save_arrays

RESERVED_IDS = 100
TARGET_VERSION = 1


class IdRecord:
    """Ids are reserved ahead, so that none is given twice even if the last record could not be saved."""

    def __init__(self, file: Path | None) -> None:
        self._counts = RunCounts(file)
        self.start = self._last_id = self._counts["reserved"]
        """New ids are above this."""

    @property
    def given(self) -> int:
        """How many ids the whole run has given out."""
        return self._counts["given"]

    def note(self, last_id: int) -> None:
        """Record the highest id so far. Call it before that id is passed on."""
        if last_id > self._last_id:
            self._counts["given"] += last_id - self._last_id
            self._last_id = last_id
            if last_id > self._counts["reserved"]:
                self._counts["reserved"] = last_id + RESERVED_IDS
            self._counts.save(has_news=True)


def keep_target(file: Path, model: Mapping[str, np.ndarray] | None) -> None:
    """Save the chosen target. An empty record means that the target was reset."""
    with contextlib.suppress(OSError):
        save_arrays(file, TARGET_VERSION, model or {})


def kept_target(file: Path | None) -> dict[str, np.ndarray] | None:
    return load_arrays(file, TARGET_VERSION, "a saved target") if file and file.exists() else None
