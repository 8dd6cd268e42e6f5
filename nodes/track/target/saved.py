"""A learned target as a file: plain arrays in NumPy's `.npz`, with a format version."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from engine.kit.files import replacing

VERSION = 1
# Unpacked; a real target takes a tenth of this.
MOST_BYTES = 32 << 20
_DAMAGE = ValueError, EOFError, MemoryError, OverflowError, RuntimeError, zipfile.BadZipFile, zlib.error


def save_target(path: Path, model: Mapping[str, np.ndarray]) -> None:
    """Write the whole file, or leave an earlier one as it was."""
    arrays: dict[str, Any] = {"version": VERSION, **model}
    with replacing(path) as file:
        np.savez(file, **arrays)


def load_target(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a saved target, whose meaning the tracker checks. Raises `ValueError` for any other file."""
    try:
        arrays = _read(path)
    except OSError as error:
        raise ValueError(error.strerror or "it cannot be read") from error
    except _DAMAGE as error:
        raise ValueError("it is damaged, or not a saved target") from error
    version = arrays.pop("version", None)
    if version is None or version.shape or version.dtype.kind not in "iu":
        raise ValueError("it is not a saved target")
    if version != VERSION:
        raise ValueError(f"it has format version {version}, and only {VERSION} can be read")
    return arrays


def _read(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
            raise ValueError("too large")
        for name in archive.namelist():
            with archive.open(name) as entry:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(entry, allow_pickle=False)
    return arrays
