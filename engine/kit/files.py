"""Writing one file, so that it appears whole or not at all, and never in place of an input."""

import contextlib
import itertools
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from engine.kit.errors import Refused

FileIdentity = tuple[int, int]
"""A file's device and inode."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft that takes the file's place when the block ends. A full disk leaves the earlier file as it was."""
    path = path.resolve()
    draft = path.with_name(f".{zlib.crc32(os.fsencode(path.name)):08x}.draft")
    draft.unlink(missing_ok=True)  # as a kill leaves it
    try:
        with draft.open("xb") as file:
            yield file
            if path.exists():  # or a power cut could cost both
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def numbered(stem: str) -> Iterator[str]:
    """The stem, and then `stem-2`, `stem-3` and so on."""
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


class FreeNames:
    """Gives out names that differ in any letter case, in constant time however many share a stem."""

    def __init__(self, taken: Iterable[str] = (), fold: Callable[[str], str] = str.casefold) -> None:
        self._fold = fold
        self._taken = set(map(fold, taken))
        self._last_numbers: dict[str, int] = {}

    def take(self, stem: str) -> str:
        """The first of the `numbered` names that is still free."""
        name = stem
        number = self._last_numbers.get(self._fold(stem), 1)
        while self._fold(name) in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._last_numbers[self._fold(stem)] = number
        self._taken.add(self._fold(name))
        return name


def identities(paths: Iterable[str | Path | None]) -> set[FileIdentity]:
    """The same for every name of a file, through links and in any letter case. What does not exist has none."""
    found = set()
    for path in filter(None, paths):
        with contextlib.suppress(OSError, ValueError):
            status = Path(path).stat()
            found.add((status.st_dev, status.st_ino))
    return found


def check_output_file(
    path: Path, overwrite: bool, inputs: Iterable[str | Path | None], option: str = "-o", suffix: str = ""
) -> None:
    """Refuse, before any work is done, a file that the user named for a result and that may not be written."""
    remedy = f"Name another file with {option}"
    if path.exists() and not path.is_file():
        raise Refused(f"{path} is a {'folder' if path.is_dir() else 'device'}. {remedy}.")
    if identities([path]) & identities(inputs):
        raise Refused(f"{path} is an input, and is never replaced. {remedy}.")
    if suffix and path.suffix.lower() != suffix:
        raise Refused(f"{path} would hold a {suffix[1:].upper()} file. End its name in {suffix}.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise Refused(f"the folder {path.parent} is missing or read-only. {remedy}.")
    if path.exists() and not overwrite:
        raise Refused(f"{path} exists. {remedy}, or add --overwrite.")
