"""Finding images and videos in a folder."""

import os
import re
from pathlib import Path

from nodes.video.clip import VideoError, missing

# HEIC cannot be decoded, but a phone's photos should be named as unreadable rather than passed over.
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif"}
)
_VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".y4m", ".wmv", ".flv", ".3gp"}
)


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def list_files(folder: Path, recursive: bool = False) -> list[Path]:
    """In natural order, so 2 before 10. Hidden files and folders are left out."""
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(".")]
    except FileNotFoundError:
        raise missing(folder) from None
    except OSError as error:
        raise VideoError(f"'{folder}' cannot be read: {error.strerror}. Name a folder that you may read.") from None
    files = []
    for entry in sorted(visible, key=lambda entry: _natural(entry.name)):
        path = Path(entry.path)
        if recursive and entry.is_dir(follow_symlinks=False):
            files += list_files(path, recursive)
        elif not entry.is_dir():
            files.append(path)
    return files


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", Path(name).stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
