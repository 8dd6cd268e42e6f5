"""The noise step."""

from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import ndtri, pdtr

from nodes.degrade.draw import Step
from nodes.degrade.pixels import clip, to_bytes, to_levels


def add_noise(image: np.ndarray, step: Step, random: np.random.Generator) -> np.ndarray:
    """Changes `image` in place."""
    match step["kind"]:
        case "gaussian":
            image += _gaussian(image, step, random)
        case "speckle":
            image += _gaussian(image, step, random) * clip(image) / 255
        case "poisson":
            image += _poisson(image, step, random)
        case "sensor":
            light = (clip(image) / 255) ** 2.2
            light += np.sqrt(step["shot"] * light + step["read"] ** 2) * _normal(image.shape, 1, random)
            image = 255 * light.clip(0) ** (1 / 2.2)
        case "collected":
            image += step["gain"] * _collected(image.shape, Path(step["patch"]), random)
        case kind:
            raise ValueError(f"the record has an unknown kind of noise '{kind}'.")
    return clip(image)


@cache
def _quantiles() -> np.ndarray:
    return ndtri((np.arange(65536) + 0.5) / 65536).astype(np.float32)


def _normal(shape: tuple[int, ...], sigma: float, random: np.random.Generator) -> np.ndarray:
    """Looked up from 16 random bits each, which is several times faster than sampling."""
    return (_quantiles() * np.float32(sigma))[_bits(shape, random)]


def _bits(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    count = int(np.prod(shape))
    return random.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count].reshape(shape)


@cache
def _poisson_quantiles(levels: int) -> np.ndarray:
    """4,096 equally likely counts for each 8-bit value. Only the nine powers of two up to 256 are asked for."""
    chances = (np.arange(4096) + 0.5) / 4096
    rows = [np.searchsorted(pdtr(np.arange(levels + 80), value * levels / 255), chances) for value in range(256)]
    return np.array(rows, np.uint16).ravel()


def _gaussian(image: np.ndarray, step: Step, random: np.random.Generator) -> np.ndarray:
    noise = _normal((*image.shape[:2], 1) if step["colour"] == "grey" else image.shape, step["sigma"], random)
    return cv2.transform(noise, np.array(step["mix"])) if "mix" in step and noise.shape[2] == 3 else noise


def _poisson(image: np.ndarray, step: Step, random: np.random.Generator) -> np.ndarray:
    grey = step["colour"] == "grey" and image.shape[2] == 3
    signal = to_bytes(_grey(image) if grey else image.copy())
    levels = step["levels"]
    if levels is None:
        distinct = np.count_nonzero(cv2.calcHist([signal.reshape(len(signal), -1)], [0], None, [256], [0, 256]))
        levels = 1 << (int(distinct) - 1).bit_length()
        counts = _poisson_quantiles(levels)[(signal.astype(np.int32) << 12) | (_bits(signal.shape, random) >> 4)]
    else:
        counts = random.poisson(signal * (levels / 255))
    return step["gain"] * (counts.astype(np.float32) * (255 / levels) - signal)


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]


def _collected(shape: tuple[int, ...], path: Path, random: np.random.Generator) -> np.ndarray:
    try:
        patch = _patch(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise ValueError(f"{path}: the noise patch cannot be read: {error.strerror}.") from error
    patch = _grey(patch) if shape[2] == 1 else patch
    # A patch smaller than the image is mirrored, which leaves no seams.
    for axis in (0, 1):
        side = patch.shape[axis]
        wanted = shape[axis]
        indices = np.arange(wanted) + random.integers(side - wanted + 1 if side > wanted else 2 * side)
        patch = patch.take(np.minimum(indices % (2 * side), (-1 - indices) % (2 * side)), axis)
    return patch - np.array(cv2.mean(patch)[: shape[2]], np.float32)


@lru_cache(32)
def _patch(path: Path, modified: int) -> np.ndarray:
    content = np.fromfile(path, np.uint8)
    patch = cv2.imdecode(content, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH) if content.size else None
    if patch is None:
        raise ValueError(f"{path}: the noise patch is not a readable image.")
    return to_levels(patch)
