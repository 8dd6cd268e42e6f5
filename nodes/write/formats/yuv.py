"""BGR images as the frames that an H.264 encoder takes."""

from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from nodes.geometry import scaled_size

_SMPTE170M_MATRIX = 6

TAGS: dict[str, Any] = {
    "colorspace": _SMPTE170M_MATRIX,
    "color_range": ColorRange.MPEG,
    "color_primaries": ColorPrimaries.BT709,
    "color_trc": ColorTrc.BT709,
}
"""What a player must be told of these frames. OpenCV's conversion is six times as fast as FFmpeg's, but BT.601."""


def even_size(image: np.ndarray) -> tuple[int, int]:
    """The least width and height that 4:2:0 allows for the image."""
    height, width = image.shape[:2]
    return width + width % 2, height + height % 2


def yuv_frame(image: np.ndarray, size: tuple[int, int]) -> av.VideoFrame:
    planes: np.ndarray = cv2.cvtColor(_fitted(image, size), cv2.COLOR_BGR2YUV_I420)
    return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")


def _fitted(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An odd side gains a copy of its last pixels; any other size is scaled and centred between black bars."""
    (height, width), (full_width, full_height) = image.shape[:2], size
    if (width, height) == size:
        return image
    if even_size(image) == size:
        return cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    scale = min(full_width / width, full_height / height)
    width, height = scaled_size((width, height), scale)
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    left, top = (full_width - width) // 2, (full_height - height) // 2
    return cv2.copyMakeBorder(
        image, top, full_height - height - top, left, full_width - width - left, cv2.BORDER_CONSTANT
    )
