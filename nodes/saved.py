"""What was learned, as a file: plain arrays in NumPy's `.npz`, with a format version."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from engine.kit.files import replacing

# Unpacked; a real target or crop model takes a tenth of this.
MAX_BYTES = 32 << 20
MAX_VALUE = 1e12
_DAMAGE = ValueError, EOFError, MemoryError, OverflowError, RuntimeError, zipfile.BadZipFile, zlib.error


def save_arrays(path: Path, version: int, arrays: Mapping[str, Any]) -> None:
    """Write the whole file, or leave an earlier one as it was."""
    with replacing(path) as file:
        np.savez(file, version=version, **arrays)


def load_arrays(path: Path, version: int, what: str) -> dict[str, np.ndarray]:
    """Raises `ValueError` for any other file."""
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError("too large")
            for name in archive.namelist():
                with archive.open(name) as entry:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(entry, allow_pickle=False)
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from error
    except _DAMAGE as error:
        raise ValueError(f"it is damaged, or not {what}") from error
    found = arrays.pop("version", None)
    if found is None or found.shape or found.dtype.kind not in "iu":
        raise ValueError(f"it is not {what}")
    if found != version:
        raise ValueError(f"it has format version {found}, and only {version} can be read")
    return arrays


def checked_array(model: Mapping[str, np.ndarray], name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(model.get(name))
    if array.shape != shape or array.dtype.kind not in "fiu" or not (np.abs(array.astype(float)) < MAX_VALUE).all():
        raise ValueError(f"the model needs {name}: finite numbers of shape {shape}")
    return array
