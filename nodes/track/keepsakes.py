"""What a tracker keeps through a restart of its process: how far its ids have got, and the target that was chosen."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.kit.files import write_whole
from nodes.saved import load_arrays, save_arrays

RESERVED_IDS = 100
TARGET_VERSION = 1


class IdRecord:
    """Ids are reserved ahead, so that none is given twice however suddenly the process ends."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self.start = self._reserved = int(file.read_text()) if file and file.exists() else 0
        """New ids are above this."""

    def note(self, last_id: int) -> None:
        """Call it before the id is given out."""
        if self._file and last_id > self._reserved:
            self._reserved = last_id + RESERVED_IDS
            with contextlib.suppress(OSError):  # A full disk must not stop the tracks.
                write_whole(self._file, str(self._reserved).encode())


def keep_target(file: Path, model: Mapping[str, np.ndarray] | None) -> None:
    """An empty record says that the target was given up."""
    with contextlib.suppress(OSError):
        save_arrays(file, TARGET_VERSION, model or {})


def kept_target(file: Path | None) -> dict[str, np.ndarray] | None:
    return load_arrays(file, TARGET_VERSION, "a saved target") if file and file.exists() else None
