"""Pictures as the frames that an H.264 encoder takes."""

from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from engine.kit.picture import Coding, Picture
from engine.kit.picture.conversion import COLORSPACES
from nodes.vision.boxes import scaled_size

_MATRIX_TAGS = {"bt601": 6, "bt709": 1, "bt2020": 9}
"""The numbers of ITU-T H.273."""


class YuvFormat:
    """The size and coding of a file, which its first picture settles. Planes that match go in untouched."""

    def __init__(self, first: Picture) -> None:
        self.size = _even(first.size)
        # Some players ignore a tag for full range. OpenCV's conversion is six times as fast as FFmpeg's, but BT.601.
        self._coding = first.planes.coding if first.planes and not first.planes.coding.is_full_range else Coding()

    @property
    def tags(self) -> dict[str, Any]:
        """What a player must be told of the frames."""
        return {
            "colorspace": _MATRIX_TAGS[self._coding.matrix],
            "color_range": ColorRange.MPEG,
            "color_primaries": ColorPrimaries.BT709,
            "color_trc": ColorTrc.BT709,
        }

    def frame(self, picture: Picture) -> av.VideoFrame:
        if picture.planes and (picture.size, picture.planes.coding) == (self.size, self._coding):
            return av.VideoFrame.from_numpy_buffer(picture.i420(), "yuv420p")
        image = _fitted(picture.image, self.size)
        if self._coding.matrix != "bt601":
            colorspace = COLORSPACES[self._coding.matrix]
            bgr = av.VideoFrame.from_ndarray(image, "bgr24")
            return bgr.reformat(format="yuv420p", dst_colorspace=colorspace, dst_color_range=ColorRange.MPEG)
        planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")


def _even(size: tuple[int, int]) -> tuple[int, int]:
    """The least width and height that 4:2:0 allows."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def _fitted(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An odd side gains a copy of its last pixels; any other size is scaled and centred between black bars."""
    height, width = image.shape[:2]
    full_width, full_height = size
    if (width, height) == size:
        return image
    if _even((width, height)) == size:
        return cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    scale = min(full_width / width, full_height / height)
    width, height = scaled_size((width, height), scale)
    image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    left = (full_width - width) // 2
    top = (full_height - height) // 2
    return cv2.copyMakeBorder(
        image, top, full_height - height - top, left, full_width - width - left, cv2.BORDER_CONSTANT
    )
