"""Bringing a source's sound to the hosts whose nodes need it. Frames carry none, and the file is elsewhere."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from engine.context import SourceInfo
from engine.contract.hooks import implements
from engine.kit.errors import describe
from engine.supervise.protocol import CopySound, SoundCopy

MAX_BYTES = 512 << 20
"""Nine hours at a phone's rate."""


class CopiesSound(Protocol):
    def copy_sound(self, file: Path) -> None:
        """For a source whose `describe` reports sound: write the sound to `file`. Runs on another thread."""


def sound_copy(source: object, order: CopySound) -> SoundCopy:
    """Copy a source's sound, on the source's own host. A failure gives an empty copy and a warning."""
    data = b""
    with tempfile.TemporaryDirectory() as folder:
        try:
            file = Path(folder, "sound")
            if implements(source, CopiesSound):
                source.copy_sound(file)
            if file.exists() and file.stat().st_size > MAX_BYTES:
                raise ValueError(f"it takes over {MAX_BYTES >> 20} MB")
            data = file.read_bytes() if file.exists() else b""
        except Exception as error:
            logging.getLogger("engine").warning("'%s' gets no sound: %s", order.host, describe(error))
    return SoundCopy(order.node, order.host, np.frombuffer(data, np.uint8))


class ReceivedSounds:
    """The sound files that this host has received. `needed` names the remote sources whose sound its nodes need."""

    def __init__(self, needed: set[str]) -> None:
        self._needed = needed
        self._files: dict[str, str | None] = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def lacking(self, sources: dict[str, SourceInfo]) -> tuple[str, ...]:
        awaited = self._needed - self._files.keys()
        return tuple(name for name, info in sources.items() if info.has_sound and name in awaited)

    def keep(self, copy: SoundCopy) -> None:
        if copy.node in self._needed - self._files.keys():
            self._folder = self._folder or tempfile.TemporaryDirectory(prefix="vision-engine-sound-")
            file = Path(self._folder.name, str(len(self._files)))
            file.write_bytes(copy.data.data)
            self._files[copy.node] = str(file) if copy.data.size else None

    def as_seen_here(self, source: str, info: SourceInfo) -> SourceInfo:
        """The source's description for this host: without the other machine's path, and with the local sound file."""
        return replace(info, path=None, sound_copy=self._files.get(source))

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
