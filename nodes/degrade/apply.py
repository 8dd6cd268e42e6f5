"""Applying a record, which is a recipe whose random choices have been drawn, to an image."""

from collections.abc import Sequence

import numpy as np

from nodes.degrade import blur
from nodes.degrade.draw import Step, check_scale
from nodes.degrade.jpeg import jpeg
from nodes.degrade.matlab import bicubic, resized
from nodes.degrade.noise import add_noise
from nodes.degrade.pixels import to_bytes, to_levels
from nodes.degrade.resize import resize
from nodes.degrade.seeds import Seed, as_integer
from nodes.degrade.varying import varying_blur

MIN_SIDE = 4
_FILTERS = {"blur": blur.blur, "kernel": blur.user_blur, "sinc": blur.sinc, "varying_blur": varying_blur}


def apply(image: np.ndarray, record: Sequence[Step], scale: int, noise_seed: Seed) -> np.ndarray:
    """The 8-bit LR image, with the input's channels. The input is first cropped to a multiple of the scale."""
    scale = check_scale(scale)
    levels = to_levels(image)
    height = image.shape[0] // scale
    width = image.shape[1] // scale
    if min(height, width) < MIN_SIDE:
        raise ValueError(
            f"{image.shape[1]}x{image.shape[0]} is too small: scale {scale} needs {MIN_SIDE * scale} pixels a side."
        )
    levels = levels[: height * scale, : width * scale]
    colours = 3 if levels.shape[2] >= 3 else 1
    low = _run(np.ascontiguousarray(levels[..., :colours]), record, scale, as_integer(noise_seed))
    if levels.shape[2] > colours:
        # Alpha follows the geometry, so it stays aligned, but takes no noise or JPEG.
        geometry = [step for step in record if step["step"] in (*_FILTERS, "resize")]
        low = np.dstack([low, _run(np.ascontiguousarray(levels[..., colours:]), geometry, scale, 0)])
    return low.reshape(height, width, *image.shape[2:])


def cleaned(image: np.ndarray, cleanup: int) -> np.ndarray:
    """A photo as RealSR's HR: reduced by this factor with MATLAB's bicubic, which averages its noise and blur away."""
    return image if cleanup == 1 else bicubic(image, cleanup)


def sharpened(image: np.ndarray) -> np.ndarray:
    """The image under Real-ESRGAN's unsharp mask, at its own depth and with alpha untouched."""
    levels = to_levels(image)
    colours = 3 if levels.shape[2] >= 3 else 1
    levels[..., :colours] = blur.sharpen(np.ascontiguousarray(levels[..., :colours]), 0.5, 8, 10)
    if image.dtype.kind == "f":
        return (levels / 255).astype(image.dtype).reshape(image.shape)
    return np.rint(levels * (np.iinfo(image.dtype).max // 255)).astype(image.dtype).reshape(image.shape)


def _run(image: np.ndarray, record: Sequence[Step], scale: int, noise_seed: int) -> np.ndarray:
    high = image.shape[0], image.shape[1]
    low = high[0] // scale, high[1] // scale
    for index, step in enumerate(record):
        match step["step"]:
            case "resize":
                image = resize(image, step, high, low)
            case "noise":
                image = add_noise(image, step, np.random.default_rng([index, noise_seed]))
            case "jpeg":
                image = jpeg(image, step)
            case "sharpen":
                image = blur.sharpen(image, step["amount"], step["sigma"], step["threshold"])
            case name if name in _FILTERS:
                image = _FILTERS[name](image, step)
            case name:
                raise ValueError(f"the record has an unknown step '{name}'.")
    return to_bytes(image if image.shape[:2] == low else resized(image, low))
