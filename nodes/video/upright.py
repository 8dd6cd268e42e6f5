"""Decoded frames as a player shows them: BGR, square pixels, the right way up."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter

from nodes.video.clip import scaled_size

_HDR = frozenset({ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67})


class Upright:
    """Converts the frames of one stream. Setting a converter up costs more than using it, so it is kept."""

    def __init__(self, pixel_shape: Fraction | None, scale: float = 1.0) -> None:
        self._stretch = float(pixel_shape or 1)
        self._scale = scale
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """A C-contiguous image that shares no memory with any other."""
        width, height = scaled_size((frame.width * self._stretch, frame.height), self._scale)
        hdr = frame.color_trc in _HDR
        converted = self._reformatter.reformat(
            frame,
            width,
            height,
            "bgr24",
            interpolation=Interpolation.AREA if self._scale < 1 else Interpolation.BILINEAR,
            dst_color_trc=ColorTrc.BT709 if hdr else None,
            dst_color_primaries=ColorPrimaries.BT709 if hdr else None,
            threads=1,
        )
        image = _turned(converted.to_ndarray(), frame)
        # A frame that was BGR already still belongs to the decoder.
        return image.copy() if converted is frame else np.ascontiguousarray(image)


def _turned(image: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """The image under the frame's display matrix, to the nearest quarter turn."""
    # `frame.side_data` would tie the frame into a reference cycle, and its pixels with it.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return image
    # The matrix takes (x, y) to (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = cv2.transpose(image), c, b
    if a < 0 or d < 0:
        return cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0))
    return image
