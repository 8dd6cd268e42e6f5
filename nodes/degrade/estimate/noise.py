"""Collecting a camera's noise from the flat parts of its photos, as RealSR does."""

import hashlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from engine.kit.folder import OutputFolder
from engine.kit.words import counted, short_path
from nodes.video.clip import VideoError
from nodes.video.encoding import png
from nodes.video.images import read_image

MIN_WINDOW = 8
# A clipped or painted area is flat, but holds no noise.
MIN_VARIANCE = 0.001


@dataclass(frozen=True)
class Rule:
    """Which square windows count as noise, judged on 8-bit grey."""

    window: int
    max_variance: float
    min_mean: float

    def __post_init__(self) -> None:
        if self.window < MIN_WINDOW:
            raise ValueError(f"a window of {self.window} px is too small to hold noise. Use {MIN_WINDOW} or more.")
        if not self.max_variance > MIN_VARIANCE:
            raise ValueError(f"no noise has a variance under {self.max_variance:g}. Use a limit such as 20.")
        if not 0 <= self.min_mean < 255:
            raise ValueError(f"a least mean of {self.min_mean:g} is out of range. Use 0 or more, and under 255.")

    def accepts(self, variance: float, mean: float) -> bool:
        return MIN_VARIANCE < variance < self.max_variance and mean > self.min_mean


PRESETS = {"64": Rule(64, 30, 60), "128": Rule(128, 32, 0), "256": Rule(256, 20, 50)}


class _Window(NamedTuple):
    path: Path
    x: int
    y: int
    variance: float
    mean: float

    def __str__(self) -> str:
        return f"'{self.path}' at x={self.x}, y={self.y}, with variance {self.variance:.1f} and mean {self.mean:.1f}"


def collect_noise(
    images: list[Path],
    out: OutputFolder,
    preset: str = "256",
    *,
    window: int | None = None,
    max_variance: float | None = None,
    min_mean: float | None = None,
) -> str:
    """Writes each flat window as a PNG and returns a summary. Raises ValueError, saying why, if there is none."""
    if preset not in PRESETS:
        raise ValueError(f"there is no noise preset '{preset}'. Use one of {', '.join(PRESETS)}.")
    given: dict[str, Any] = {"window": window, "max_variance": max_variance, "min_mean": min_mean}
    rule = replace(PRESETS[preset], **{name: value for name, value in given.items() if value is not None})
    skipped: list[str] = []
    sides: dict[Path, int] = {}
    misses: list[_Window] = []
    found: dict[Path, _Window] = {}
    for path in images:
        try:
            image = read_image(path)
        except VideoError as error:
            skipped.append(f"Skipped: {error}")
            continue
        sides[path] = min(image.shape[:2])
        for seen in _windows(path, image, rule.window):
            if rule.accepts(seen.variance, seen.mean):
                found[_save(image[seen.y : seen.y + rule.window, seen.x : seen.x + rule.window], seen, out)] = seen
            else:
                misses.append(seen)
    if not found:
        raise ValueError("\n".join([f"no noise patches were found: {_why(rule, sides, misses)}", *skipped]))
    skipped += [f"Skipped: '{path}' is smaller than the window." for path, side in sides.items() if side < rule.window]
    givers = len({seen.path for seen in found.values()})
    deviation = math.sqrt(np.mean([seen.variance for seen in found.values()]))
    summary = (
        f"Wrote {counted(len(found), 'noise patch')} of {rule.window} px from {givers} of "
        f"{counted(len(images), 'image')} to {short_path(out.path)} (grey deviation {deviation:.1f})."
    )
    return "\n".join([*skipped, summary])


def is_patch(path: Path) -> bool:
    """Whether `collect_noise` named this file."""
    return path.is_file() and bool(re.search(r"_x\d+_y\d+_[0-9a-f]{12}\.png$", path.name))


def patches_in(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if is_patch(path)]


def _windows(path: Path, image: np.ndarray, size: int) -> Iterator[_Window]:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    for y in range(0, grey.shape[0] - size + 1, size):
        for x in range(0, grey.shape[1] - size + 1, size):
            mean, deviation = cv2.meanStdDev(grey[y : y + size, x : x + size])
            yield _Window(path, x, y, deviation.item() ** 2, mean.item())


def _save(patch: np.ndarray, seen: _Window, out: OutputFolder) -> Path:
    # Named by content, so that equal stems never collide, even across runs, and a rerun adds no copies.
    digest = hashlib.blake2b(patch.tobytes(), digest_size=6).hexdigest()
    return out.write(f"{seen.path.stem[:48]}_x{seen.x}_y{seen.y}_{digest}.png", png(patch))


def _why(rule: Rule, sides: dict[Path, int], misses: list[_Window]) -> str:
    if not sides:
        return "there is no readable image. Name photos in JPEG or PNG."
    if not misses:
        path = max(sides, key=sides.__getitem__)
        fitting = [name for name, preset in PRESETS.items() if preset.window <= sides[path]]
        advice = f"--preset {fitting[-1]}" if fitting else f"--window {sides[path]}"
        return (
            f"the images are too small for a {rule.window} px window. The nearest is '{path}', with a shorter side "
            f"of {sides[path]} px. Try {advice if sides[path] >= MIN_WINDOW else 'larger photos'}."
        )
    noisy = [seen for seen in misses if seen.variance > MIN_VARIANCE]
    if not noisy:
        return "every window is one flat colour. Try photos straight from a camera."
    if dark := [seen for seen in noisy if seen.variance < rule.max_variance]:
        nearest = max(dark, key=lambda seen: seen.mean)
        return (
            f"the flat windows are too dark (the mean must be over {rule.min_mean:g}). The nearest is {nearest}. "
            f"Try --min-mean {math.ceil(nearest.mean) - 1}, or brighter photos."
        )
    nearest = min(noisy, key=lambda seen: (seen.mean <= rule.min_mean, seen.variance))
    advice = f"--max-variance {math.floor(nearest.variance) + 1}"
    if nearest.mean <= rule.min_mean:
        advice += f" --min-mean {math.ceil(nearest.mean) - 1}"
    smaller = "--preset 64, " if rule.window > PRESETS["64"].window else ""
    return (
        f"the windows are too textured (the variance must be under {rule.max_variance:g}). The nearest is {nearest}. "
        f"Try {smaller}photos of sky or a plain wall, or {advice} if that window shows only noise."
    )
