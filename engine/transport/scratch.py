"""Where a run's local sockets and shared memory live: in folders that only the user can enter."""

import contextlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import zmq

_PREFIX = "vision-engine-"
_MEMORY = Path("/dev/shm")
_MAX_FOLDER_LENGTH = 50
"""Characters. An ipc path holds about 100."""


@dataclass(frozen=True)
class ScratchSpace:
    """The folders of a run's sockets and shared memory. A run within one process has none."""

    name: str
    folder: str | None = None
    key: str | None = None
    """Where ZeroMQ lacks ipc (Windows), sockets are loopback TCP and this CURVE key keeps other users out."""
    memory: str | None = None

    def endpoint(self, inbox: str) -> str:
        if self.folder is None:
            return f"inproc://{self.name}-{inbox}"
        return "tcp://127.0.0.1:*" if self.key else f"ipc://{self.folder}/{inbox}"

    def file(self, kind: str, inbox: str) -> Path:
        assert self.folder
        return Path(self.folder, f"{kind}-{inbox}")

    @property
    def folders(self) -> list[str]:
        return list(filter(None, (self.memory, self.folder)))

    def remove(self) -> None:
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def part_of(whole: ScratchSpace) -> Iterator[ScratchSpace]:
    """A subfolder of a shared scratch space, for one of several runs."""
    name = secrets.token_hex(4)
    part = ScratchSpace(name, f"{whole.folder}/{name}", whole.key, f"{whole.memory}/{name}")
    try:
        for folder in part.folders:
            Path(folder).mkdir(exist_ok=True)
        yield part
    finally:
        part.remove()


@contextlib.contextmanager
def scratch_space(spawns: bool) -> Iterator[ScratchSpace]:
    if not spawns:
        yield ScratchSpace(secrets.token_hex(8))
        return
    with contextlib.ExitStack() as cleanup:
        folder = tempfile.mkdtemp("", _PREFIX, "/tmp" if len(tempfile.gettempdir()) > _MAX_FOLDER_LENGTH else None)
        memory = cleanup.enter_context(_memory_folder()) if os.access(_MEMORY, os.W_OK) else folder
        key = None if zmq.has("ipc") else zmq.curve_keypair()[1].decode()
        scratch = ScratchSpace(secrets.token_hex(8), folder, key, memory)
        cleanup.callback(scratch.remove)
        yield scratch


@contextlib.contextmanager
def _memory_folder() -> Iterator[str]:
    """A folder in shared memory. It is locked during the run, so that a later run can remove those that killed runs
    left.
    """
    import fcntl

    def lock(folder: str | Path) -> int:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    for old in _MEMORY.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            if old.stat().st_uid == os.getuid() and time.time() - old.stat().st_mtime > 1:
                os.close(lock(old))
                shutil.rmtree(old)
    folder = tempfile.mkdtemp("", _PREFIX, _MEMORY)
    descriptor = lock(folder)
    try:
        yield folder
    finally:
        os.close(descriptor)
