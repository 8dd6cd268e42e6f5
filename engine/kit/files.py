"""Writing one file, so that it appears whole or not at all, and never in place of an input."""

import contextlib
import itertools
import os
import zlib
from collections.abc import Iterable, Iterator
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


def free_name(stem: str, taken: set[str]) -> str:
    """The first numbered name that is not taken in any letter case. It is then taken."""
    taken.add((name := next(name for name in numbered(stem) if name.casefold() not in taken)).casefold())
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
