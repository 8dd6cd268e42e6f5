"""Which files of an output folder are ours: the only ones that are ever replaced or removed.

`.files` has a line for each. It is a name while the run lasts, and gains a fingerprint at the end, so that a
result that someone has edited since counts as theirs. One further line says which input the results belong to.
"""

import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

from engine.kit.errors import Refused
from engine.kit.files import write_whole

LEDGER = ".files"
_OWNER = "/owner\t"
"""Begins the owner's line. No result's name begins with a slash."""
_LINE = re.compile(rb"^([^/\n].*?)(?:\t(\d+:[0-9a-f]{8}))?\r?$", re.MULTILINE)
_COMPRESSED = frozenset({".png", ".jpg", ".mp4", ".m4v", ".mov", ".mcap"})
"""These can be large. An edit that happens to keep the size of one still changes its first block."""
_BLOCK_BYTES = 1 << 20


def fingerprint(path: Path) -> str:
    """The file's size and checksum."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
            if path.suffix.lower() in _COMPRESSED:
                break
    return f"{path.stat().st_size}:{checksum:08x}"


def _has_fingerprint(path: Path, recorded: str) -> bool:
    # Older ledgers hold only the size of a compressed file.
    if path.suffix.lower() in _COMPRESSED and recorded == f"{path.stat().st_size}:00000000":
        return True
    return recorded == fingerprint(path)


class Ledger:
    """Any of a run's processes may claim files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._file = folder / LEDGER
        self._known: Mapping[str, str] = {}

    def name_of(self, file: str) -> str:
        """The one spelling of a file's name. Refuses one that leads out of the folder."""
        if not self._holds(file):
            raise Refused(f"'{file}' lies outside the output folder. Give a plain name, and the folder with -o.")
        return Path(os.path.relpath(self._folder / file, self._folder)).as_posix()

    def claim(self, file: str) -> Path:
        """The path to write to, whose parent exists. Refuses one that holds somebody else's file."""
        name = self.name_of(file)
        path = self._folder / name
        if not os.path.lexists(path):
            with self._file.open("ab") as ledger:
                ledger.write(os.fsencode(name) + b"\n")
            path.parent.mkdir(parents=True, exist_ok=True)
        elif name not in self._known and not path.is_dir():
            self._known = self.read()
            if name not in self._known:
                raise not_ours(path)
        return path

    def read(self) -> dict[str, str]:
        """The fingerprint of each name; empty while its run lasts, or if that was killed."""
        lines = _LINE.findall(self._file.read_bytes()) if self._file.exists() else []
        return {os.fsdecode(name): mark.decode() for name, mark in lines}

    def owner(self) -> str | None:
        """What identifies the input of these results. It is empty if that is not recorded, and `None` if none exist."""
        try:
            with self._file.open("rb") as file:
                first_line = os.fsdecode(file.readline())
        except OSError:
            return None
        return first_line.removeprefix(_OWNER).strip() if first_line.startswith(_OWNER) else ""

    def write(self, entries: Mapping[str, str], owner: str) -> None:
        lines = [f"{_OWNER}{owner}\n"] if owner else []
        lines += (f"{name}\t{mark}\n" if mark else f"{name}\n" for name, mark in sorted(entries.items()))
        write_whole(self._file, os.fsencode("".join(lines)))

    def intact(self, entries: Mapping[str, str]) -> dict[str, str]:
        """The entries whose files lie in the folder, and are not known to have changed."""
        return {
            name: mark
            for name, mark in entries.items()
            if (path := self._folder / name).is_file()
            and not path.is_symlink()
            and self._holds(name)
            and (not mark or _has_fingerprint(path, mark))
        }

    def _holds(self, file: str) -> bool:
        return Path(os.path.normpath(self._folder / file)).parent.resolve().is_relative_to(self._folder)


def not_ours(path: Path) -> Refused:
    return Refused(
        f"{path} is not from an earlier run, or was changed since, so it is never replaced. "
        "Move it, or choose another folder with -o."
    )
