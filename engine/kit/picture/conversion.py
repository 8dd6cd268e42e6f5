"""Whole pictures from one form to another, by FFmpeg and OpenCV. These define each form."""

import threading

import cv2  # Before av, or OpenCV's windows hang.

# isort: split
import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from engine.kit.picture.planes import Coding, Planes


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
        src_colorspace=Colorspace.ITU709 if planes.coding.is_bt709 else Colorspace.ITU601,
        src_color_range=ColorRange.JPEG if planes.coding.is_full_range else ColorRange.MPEG,
        threads=1,
    )
    return np.ascontiguousarray(converted.to_ndarray())


def to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def reduce(image: np.ndarray, longest: int) -> np.ndarray:
    """The image with its longer side at most `longest`. A small one is returned as it is."""
    height, width = image.shape[:2]
    scale = longest / max(width, height)
    if scale >= 1:
        return image
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    # At a third, as from 1080p, each sample falls on one pixel, and picking it gives the same image for less.
    if (3 * size[0], 3 * size[1]) == (width, height):
        return cv2.resize(image[1:, 1:], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_NEAREST)
    # Area averaging reads every pixel, and costs several times as much at any ratio but 2.
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
