"""Writing results whole, so that a recipe never reads half a file."""

import os
from pathlib import Path

import cv2
import numpy as np


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"'{folder}' cannot be made: {error.strerror}. Name a folder that you may write to.") from None


def write(path: Path, data: bytes) -> Path:
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise ValueError(f"'{path}' cannot be written: {error.strerror}. Name another folder.") from None
    return path


def write_png(path: Path, image: np.ndarray) -> Path:
    return write(path, cv2.imencode(".png", image)[1].tobytes())
