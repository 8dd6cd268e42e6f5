"""Finding images and videos in a folder."""

import logging
import os
import re
from pathlib import Path

from nodes.video.clip import VideoError, missing

_log = logging.getLogger(__name__)

MIN_IMAGES_PER_VIDEO = 10
"""With this many images for each video, a folder is a sequence of frames and its videos are strays."""
MAX_NAMED = 5
"""Of the entries with one ending that are passed over, this many are named and the rest are counted."""

# HEIC cannot be decoded, but a phone's photos should be named as unreadable rather than passed over.
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif"}
)
_VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".wmv", ".asf", ".flv"}
    | {".mpg", ".mpeg", ".mpe", ".vob", ".mod", ".tod", ".ts", ".mts", ".m2ts", ".m2t", ".mxf", ".dv", ".wtv"}
    | {".ogv", ".ogm", ".rm", ".rmvb", ".nut", ".ivf", ".y4m", ".dav"}
    | {".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".m1v", ".m2v", ".mjpeg", ".mjpg", ".obu"}
)


def is_image_name(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def clips_in(folder: Path) -> list[Path]:
    """The folder's videos, or none if it is a sequence of images. Whatever is passed over is named in the log."""
    files = list_files(folder)
    clips = list(filter(is_video_name, files))
    images = list(filter(is_image_name, files))
    if len(images) >= MIN_IMAGES_PER_VIDEO * len(clips):
        clips = []
    read = set(clips or images)
    passed_over = [entry for entry in _entries(folder) if Path(entry.path) not in read and not _is_clutter(entry.name)]
    if passed_over:
        _log.warning(
            "Only the %s in %s are read. Passed over: %s. If any of these is a clip or holds clips, name it with -i.",
            "videos" if clips else "images",
            folder,
            _names_by_ending(passed_over),
        )
    return clips


def list_files(folder: Path, recursive: bool = False) -> list[Path]:
    """In natural order, so 2 before 10. Hidden files and folders are left out."""
    files = []
    for entry in _entries(folder):
        if entry.name.startswith("."):
            continue
        path = Path(entry.path)
        if recursive and entry.is_dir(follow_symlinks=False):
            files += list_files(path, recursive)
        elif not entry.is_dir():
            files.append(path)
    return files


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: _natural(entry.name))
    except FileNotFoundError:
        raise missing(folder) from None
    except OSError as error:
        raise VideoError(f"'{folder}' cannot be read: {error.strerror}. Name a folder that you may read.") from None


def _is_clutter(name: str) -> bool:
    """Whether the entry is hidden and no video. macOS keeps the attributes of `a.mp4` in `._a.mp4`."""
    return name.startswith("._") or (name.startswith(".") and not is_video_name(Path(name)))


def _names_by_ending(entries: list[os.DirEntry[str]]) -> str:
    """Every ending is shown, so that a thousand label files cannot hide one clip."""
    groups: dict[str, list[str]] = {}
    for entry in entries:
        if entry.is_dir():
            groups.setdefault("/", []).append(f"{entry.name}/")
        else:
            groups.setdefault(Path(entry.name).suffix.lower(), []).append(entry.name)
    texts = []
    for names in groups.values():
        rest = f" and {len(names) - MAX_NAMED:,} more like them" if len(names) > MAX_NAMED else ""
        texts.append(", ".join(names[:MAX_NAMED]) + rest)
    return "; ".join(texts)


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", Path(name).stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
