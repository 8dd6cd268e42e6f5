"""Copying a host's files to the driver while they are still being written.

Each incarnation of a host (a start or a restart) writes into a scratch folder, and sends the changed blocks to the
driver. After a restart, the folder begins with a stub of each earlier file, so that nodes append or choose new names as
they would on one machine. The nodes' keepsakes are copied too, and are given to the next incarnation.
"""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from engine.kit.ledger import Ledger
from engine.observe.folder import RunFolder

BLOCK_BYTES = 1 << 16
_BATCH_BYTES = 16 << 20
_REREAD_BYTES = 4 << 20
"""A larger file is assumed only to grow. The last sweep reads it in full."""
_STUB_BYTES = 4096
_WHOLE_TABLES_BYTES = 8 << 20
"""After a restart, the smallest tables are sent whole, up to this total, so that their nodes can rewrite them."""


class Stub(NamedTuple):
    data: bytes
    is_whole: bool = False
    """If false, the data only stands in for the file, and what is written after it is appended to the driver's copy."""


@dataclass(frozen=True)
class FileChange:
    """Sizes and offsets count from the end of the stub."""

    file: str
    size: int | None
    """`None` if the file was removed."""
    blocks: dict[int, bytes] = field(default_factory=dict)


@dataclass
class _Sent:
    identity: tuple[int, int, int] = (0, 0, 0)
    digests: dict[int, bytes] = field(default_factory=dict)


class ResultSender:
    """The host's side."""

    def __init__(self, folder: Path, stubs: dict[str, Stub]) -> None:
        self._folder = folder
        self._skipped = {file: len(stub.data) for file, stub in stubs.items() if not stub.is_whole}
        self._sent: dict[str, _Sent] = {}
        self._read_bytes = 0
        self.is_sweeping = False
        folder.mkdir(exist_ok=True)
        for file, stub in stubs.items():
            Ledger(folder).claim(file).write_bytes(stub.data)

    def sweep(self, is_last: bool) -> Iterator[list[FileChange]]:
        """What changed since the sweep before, in batches of bounded size."""
        batch = []
        self._read_bytes = 0
        self.is_sweeping = True
        for path in self._folder.rglob("[!.]*"):
            self._sent.setdefault(path.relative_to(self._folder).as_posix(), _Sent())
        for file, sent in self._sent.items():
            for change in self._changes(file, sent, is_last):
                batch.append(change)
                if self._read_bytes >= _BATCH_BYTES:
                    yield batch
                    batch = []
                    self._read_bytes = 0
        self.is_sweeping = False
        if batch:
            yield batch

    def _changes(self, file: str, sent: _Sent, is_last: bool) -> Iterator[FileChange]:
        try:
            stat = (self._folder / file).stat()
            identity = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            skipped = self._skipped.get(file, 0)
            if identity == sent.identity and not is_last:
                return
            only_grew = stat.st_ino == sent.identity[0] and _REREAD_BYTES < sent.identity[1] < identity[1]
            offset = max(sent.digests, default=0) if only_grew and not is_last else 0
            size = max(0, stat.st_size - skipped)
            with (self._folder / file).open("rb") as stream:
                stream.seek(skipped + offset)
                while block := stream.read(min(BLOCK_BYTES, size - offset)):
                    self._read_bytes += len(block)
                    if sent.digests.get(offset) != (digest := hashlib.blake2b(block, digest_size=16).digest()):
                        sent.digests[offset] = digest
                        yield FileChange(file, size, {offset: block})
                    elif (
                        self._read_bytes >= _BATCH_BYTES
                    ):  # Send something, or the driver would take a long check for silence.
                        yield FileChange(file, size, {offset: b""})
                    offset += len(block)
            sent.identity = identity
            sent.digests = {at: digest for at, digest in sent.digests.items() if at < size}
            yield FileChange(file, size)
        except (FileNotFoundError, IsADirectoryError, PermissionError):
            if sent.identity[2] or sent.digests:
                self._sent[file] = _Sent()
                yield FileChange(file, None)


class KeepsakeSender:
    """The host's side. It starts by filling the folder with the keepsakes from before a restart."""

    def __init__(self, folder: Path, earlier: dict[str, bytes]) -> None:
        self._folder = folder
        folder.mkdir()
        for name, data in earlier.items():
            (folder / name).write_bytes(data)
        self._versions: dict[str, tuple[int, int]] = {}

    def changes(self) -> dict[str, bytes]:
        """The contents of the keepsakes that were written since the last call."""
        changed = {}
        for path in self._folder.iterdir():
            with contextlib.suppress(OSError):  # It was a draft, and has been renamed.
                status = path.stat()
                version = status.st_ino, status.st_mtime_ns
                if self._versions.get(path.name) != version:
                    changed[path.name] = path.read_bytes()
                    self._versions[path.name] = version
        return changed


class ResultReceiver:
    """The driver's side, for all incarnations of one host."""

    def __init__(self, folder: RunFolder, host: str) -> None:
        self._folder = folder
        self._host = host
        self._kept: dict[str, int] = {}
        """The number of bytes of each file that earlier incarnations wrote."""
        self._torn: set[str] = set()
        """The files that an earlier incarnation left in the middle of a line."""
        self.keepsakes: dict[str, bytes] = {}

    def begin_incarnation(self) -> dict[str, Stub]:
        """The stubs for a restarted host: a small table in full, and otherwise the file's first line, such
        as a header.
        """
        stubs = {}
        self._torn = set()
        room = _WHOLE_TABLES_BYTES
        paths = {file: self._folder.path / file for file in self._kept}
        for size, file in sorted((path.stat().st_size, file) for file, path in paths.items() if path.is_file()):
            path = paths[file]
            if path.suffix.lower() == ".csv" and size <= room:
                room -= size
                stubs[file] = Stub(path.read_bytes(), is_whole=True)
                self._kept[file] = 0
            else:
                with path.open("rb") as stream:
                    line = stream.readline(_STUB_BYTES)
                    stream.seek(max(0, path.stat().st_size - 1))
                    if line.endswith(b"\n") and stream.read() != b"\n":
                        self._torn.add(file)
                stubs[file] = Stub(line if line.endswith(b"\n") else b"")
                self._kept[file] = size
        return stubs

    def apply(self, change: FileChange) -> None:
        if change.file not in self._kept:
            self._folder.assign(self._host, change.file)
            self._folder.files.claim(change.file)
            self._kept[change.file] = 0
        path = self._folder.path / change.file
        if change.size and change.file in self._torn:
            self._torn.remove(change.file)
            with path.open("ab") as torn:
                self._kept[change.file] += torn.write(b"\n")
        kept = self._kept[change.file]
        if change.size is None:
            if not kept:
                path.unlink(missing_ok=True)
            return
        path.touch()
        with path.open("r+b") as stream:
            for offset, block in change.blocks.items():
                stream.seek(kept + offset)
                stream.write(block)
            if not change.blocks:
                stream.truncate(kept + change.size)
