"""Decoded frames as a player shows them: BGR, square pixels, the right way up."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from engine.kit.ownership import give_up
from nodes.geometry import scaled_size
from nodes.video import hdr
from nodes.video.clip import check_size

_UNTAGGED_MATRIX = 2
# Players take untagged video with a side this long for BT.709.
_HD_SIDE = 1280


class Upright:
    """Converts the frames of one stream. Setting a converter up costs more than using it, so it is kept."""

    def __init__(self, pixel_shape: Fraction | None, scale: float = 1.0, name: str = "the video") -> None:
        self._name = name
        self._stretch = float(pixel_shape or 1)
        self._scale = scale
        self._reformatter = VideoReformatter()

    def size_of(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The picture's size before it is turned. Raises `VideoError` if that, or the frame, is too large."""
        check_size((frame.width, frame.height), f"A frame of {self._name}")
        size = scaled_size((frame.width * self._stretch, frame.height), self._scale)
        check_size(size, f"A frame of {self._name} at scale {self._scale:g}")
        return size

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """A C-contiguous image that shares no memory with any other."""
        width, height = self.size_of(frame)
        untagged_hd = frame.colorspace == _UNTAGGED_MATRIX and max(frame.width, frame.height) >= _HD_SIDE
        converted = self._reformatter.reformat(
            frame,
            width,
            height,
            "bgr24",
            interpolation=Interpolation.AREA if self._scale < 1 else Interpolation.BILINEAR,
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            threads=1,
        )
        image = converted.to_ndarray()
        if frame.color_trc in hdr.TRANSFERS:
            image = hdr.tone_mapped(image, frame.color_trc, frame.color_primaries)
        image = _turned(image, frame)
        # A frame that was BGR already still belongs to the decoder.
        return image.copy() if converted is frame else give_up(np.ascontiguousarray(image))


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
