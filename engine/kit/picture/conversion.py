"""Whole pictures from one form to another, by FFmpeg and OpenCV. These define each form."""

import threading

import cv2  # Before av, or OpenCV's windows hang.

# isort: split
import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from engine.kit.picture.planes import Coding, Planes

COLORSPACES = {"bt601": Colorspace.ITU601, "bt709": Colorspace.ITU709, "bt2020": Colorspace.BT2020}


class _PerThread(threading.local):
    """Setting a converter up costs more than using it."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


_own = _PerThread()


def planes_of(frame: av.VideoFrame, coding: Coding) -> Planes:
    """Views of a decoded 4:2:0 frame, which keep it alive."""
    y, u, v = (
        np.frombuffer(plane, np.uint8, plane.height * plane.line_size).reshape(plane.height, -1)  # type: ignore[call-overload]
        for plane in frame.planes
    )
    return Planes(y, u, v, frame.width, coding, frame)


def to_bgr(planes: Planes) -> np.ndarray:
    frame = (planes.copy() if planes.whole is None else planes).whole
    if isinstance(frame, np.ndarray):
        frame = av.VideoFrame.from_numpy_buffer(frame, "yuv420p")
    converted = _own.reformatter.reformat(
        frame,
        format="bgr24",
        src_colorspace=COLORSPACES[planes.coding.matrix],
        src_color_range=ColorRange.JPEG if planes.coding.is_full_range else ColorRange.MPEG,
        threads=1,
    )
    return np.ascontiguousarray(converted.to_ndarray())


def to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def reduce(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The image at a smaller width and height."""
    # At a third, as from 1080p, each sample falls on one pixel, and picking it gives the same image for less.
    if (3 * size[1], 3 * size[0]) == image.shape[:2]:
        return cv2.resize(image[1:, 1:], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_NEAREST)
    # Area averaging reads every pixel, and costs several times as much at any ratio but 2.
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
