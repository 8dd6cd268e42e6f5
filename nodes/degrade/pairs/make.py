"""One pair, from a source to encoded files. This is the part that workers run."""

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from nodes.degrade.apply import apply, cleaned, sharpened
from nodes.degrade.pairs.manifest import ManifestEntry
from nodes.degrade.pairs.settings import PairSettings
from nodes.video.clip import VideoError
from nodes.video.encoding import png
from nodes.video.images import read_image

Made = tuple[ManifestEntry, list[bytes]]
"""A manifest line, and the contents of `manifest.files` for it."""
_MAX_PSNR = 100.0
"""Decibels. A flat patch would otherwise have an infinite one."""


@dataclass(frozen=True)
class PairJob:
    entry: ManifestEntry
    settings: PairSettings
    frame: np.ndarray | None
    """A video's frame. A photo is read by the worker."""


def make(job: PairJob) -> Made:
    entry = job.entry
    settings = job.settings
    if "skipped" in entry:
        return entry, []
    try:
        image = job.frame if job.frame is not None else read_image(Path(entry["source"]))
        hr, lr = pair(image, entry, settings)
    except VideoError as error:
        return skipped(entry, str(error)), []
    except ValueError as error:
        reduced = f", reduced by --cleanup {settings.cleanup}" if settings.cleanup != 1 else ""
        return skipped(entry, f"'{entry['source']}'{reduced}: {error}"), []
    entry = entry | {"size": list(hr.shape[:2]), "pixels": digest(image)}
    contents = [png(hr), png(lr)]
    if settings.patch:
        entry["patches"] = []
        scale = settings.scale
        side = settings.patch // settings.scale
        step = settings.stride // scale if settings.stride else max(side // 2, 1)
        for number, (y, x) in enumerate(corners(lr.shape[0], lr.shape[1], side, step), 1):
            small = lr[y : y + side, x : x + side]
            large = hr[y * scale : (y + side) * scale, x * scale : (x + side) * scale]
            patch = {"name": f"{entry['name']}_s{number:03}", "x": x * scale, "y": y * scale}
            entry["patches"].append(patch | ({"psnr": psnr(large, small)} if settings.classes else {}))
            contents += [png(large), png(small)]
    elif settings.classes:
        entry["psnr"] = psnr(hr, lr)
    return entry, contents


def pair(image: np.ndarray, entry: ManifestEntry, settings: PairSettings) -> tuple[np.ndarray, np.ndarray]:
    """HR and LR."""
    clean = cleaned(image, settings.cleanup or 1)
    lr = apply(clean, entry["record"], settings.scale, entry["noise_seed"])
    hr = clean[: lr.shape[0] * settings.scale, : lr.shape[1] * settings.scale]
    return sharpened(hr) if settings.sharpen else hr, lr


def skipped(entry: ManifestEntry, reason: str) -> ManifestEntry:
    return {"name": entry["name"], "source": entry["source"], "skipped": reason}


def digest(image: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(image).data).hexdigest()[:16]


def corners(height: int, width: int, side: int, step: int) -> list[tuple[int, int]]:
    """Top and left of each patch, row by row."""
    return list(itertools.product(_starts(height, side, step), _starts(width, side, step)))


def psnr(hr: np.ndarray, lr: np.ndarray) -> float:
    """Of bicubic enlargement, which stands in for ClassSR's trained network."""
    enlarged = cv2.resize(lr, (hr.shape[1], hr.shape[0]), interpolation=cv2.INTER_CUBIC)
    return round(min(cv2.PSNR(hr, enlarged), _MAX_PSNR), 3)


def _starts(length: int, side: int, step: int) -> list[int]:
    starts = list(range(0, length - side + 1, step))
    # ClassSR adds a patch at the edge when over 48 pixels of 128 are left.
    if starts and length - side - starts[-1] > side * 3 / 8:
        starts.append(length - side)
    return starts
