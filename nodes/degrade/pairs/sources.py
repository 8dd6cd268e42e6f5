"""Finding photos and video frames, naming them, and keeping some for validation."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from engine.kit.files import FreeNames
from nodes.degrade.pairs import manifest
from nodes.degrade.pairs.settings import PairSettings
from nodes.video.clip import Span, VideoError, missing
from nodes.video.file import FileClip
from nodes.video.listing import is_image_name, is_video_name


@dataclass(frozen=True)
class Original:
    name: str
    split: str
    path: Path
    frame: int | None = None
    image: np.ndarray | None = None
    problem: str | None = None


def find(inputs: list[Path], out: Path) -> list[Path]:
    """Each file once, in an order that does not depend on the file system."""
    out = out.resolve()
    found: list[Path] = []
    for given in inputs:
        path = given.resolve()
        if not path.exists():
            raise ValueError(str(missing(given)))
        if path == out or any(path.is_relative_to(out / split) for split in manifest.SPLITS):
            raise ValueError(f"the pairs would be written over the input '{given}'. Choose another folder with -o.")
        found += _walk(path, out) if path.is_dir() else [given.parent.resolve() / given.name]
    if not found:
        raise ValueError(f"{inputs[0]} holds no images or videos.")
    return list(dict.fromkeys(found))


def fingerprint(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        state = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
        digest.update(ascii((str(path), state)).encode())
    return digest.hexdigest()


def survey(files: list[Path], settings: PairSettings) -> tuple[int, int]:
    """About how many sources there are, as a video's header may be wrong, and the pixels of the largest."""
    count = 0
    most_pixels = 0
    for path in files:
        frames = 1
        size = (0, 0)
        with suppress(VideoError, OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # named later
            if is_image_name(path):
                with Image.open(path) as header:
                    size = header.size
            else:
                clip = FileClip(path, Span(), 1)
                with closing(clip.frames()) as pictures:
                    frames = -(-(clip.info.frames or 1) // settings.every)
                    size = next(pictures).image.shape[:2]
        count += frames
        most_pixels = max(most_pixels, size[0] * size[1])
    return count, most_pixels


def sources(files: list[Path], settings: PairSettings) -> Iterator[Original]:
    taken = FreeNames()
    stems = {path: listable_name(path.stem, taken) for path in files}
    photos = sorted(filter(is_image_name, files), key=lambda path: settings.seed_for("split", stems[path]))
    held = set(photos[: _share(len(photos), settings.val)])
    for path, stem in stems.items():
        if is_image_name(path):
            yield Original(stem, "val" if path in held else "train", path)
            continue
        try:
            for number, split, image in _frames(path, settings):
                yield Original(listable_name(f"{stem}_{number:06}", taken), split, path, number, image)
        except VideoError as error:
            yield Original(stem, "train", path, problem=str(error))


def listable_name(stem: str, taken: FreeNames) -> str:
    """Training scripts split their lists at spaces and commas, and a name must leave room for suffixes."""
    return taken.take(re.sub(r"[^\w.-]", "_", stem).lstrip(".").encode()[:200].decode(errors="ignore") or "_")


def _frames(path: Path, settings: PairSettings) -> Iterator[tuple[int, str, np.ndarray]]:
    """Neighbouring frames are near copies, so validation takes the end, after a gap."""
    clip = FileClip(path, Span(), 1)
    count = round(clip.measure() * clip.rate) if settings.val else 0
    held = _share(count, settings.val)
    first_held = count - held
    gap = min(round(clip.rate), first_held // 4)
    for place, picture in enumerate(clip.frames()):
        if held and place >= first_held:
            if (place - first_held) % settings.every == 0:
                yield place, "val", picture.image
        elif place % settings.every == 0 and not (held and place >= first_held - gap):
            yield place, "train", picture.image


def _share(count: int, fraction: float) -> int:
    """Neither side stays empty, if there are two to share."""
    return min(max(round(count * fraction), 1), count - 1) if fraction and count else 0


def _walk(folder: Path, out: Path) -> Iterator[Path]:
    with os.scandir(folder) as scan:
        visible = sorted((entry for entry in scan if not entry.name.startswith(".")), key=lambda entry: entry.name)
    for entry in visible:
        path = Path(entry.path)
        if entry.is_dir(follow_symlinks=False):
            if path != out and not manifest.is_data_set(path):
                yield from _walk(path, out)
        elif (is_image_name(path) or is_video_name(path)) and not entry.is_dir():
            yield path
