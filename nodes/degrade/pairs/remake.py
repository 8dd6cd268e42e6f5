"""Making a pair again from its line in the manifest."""

import itertools
from contextlib import closing
from pathlib import Path

import numpy as np

from nodes.degrade.pairs import manifest
from nodes.degrade.pairs.make import digest, pair
from nodes.video.clip import Span
from nodes.video.file import FileClip
from nodes.video.images import read_image


def remake(folder: str | Path, name: str, source: str | Path | None = None) -> tuple[np.ndarray, np.ndarray]:
    """HR and LR, as BGR `uint8`. `source` says where the photo or video is, if it has moved."""
    settings = manifest.settings(Path(folder))
    entry = next((entry for entry in manifest.pairs(Path(folder)) if entry["name"] == name), None)
    if entry is None:
        raise ValueError(f"{folder} has no pair named '{name}'. Give a file's name without .png.")
    path = Path(source or entry["source"])
    image = _frame(path, entry["frame"]) if "frame" in entry else read_image(path)
    if image is None or digest(image) != entry["pixels"]:
        raise ValueError(f"'{path}' does not hold the picture that '{name}' was made from.")
    return pair(image, entry, settings)


def _frame(path: Path, number: int) -> np.ndarray | None:
    with closing(FileClip(path, Span(), 1).frames()) as pictures:
        return next((picture.image for picture in itertools.islice(pictures, number, None)), None)
