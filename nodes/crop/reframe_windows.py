"""The largest window of an aspect: its size, its possible places and its pixels."""

import cv2
import numpy as np

from engine.kit.picture import Coding, Planes
from nodes.messages import Box
from nodes.vision.boxes import Size

MAX_SIDE = 8192
"""Pixels. The output is never enlarged beyond this."""
_MIN_PLANAR_ENLARGEMENT = 1.5
"""From here on, chroma at half the output's size keeps more detail than a video's window had."""


def window_size(picture: Size, aspect: float) -> Size:
    """The largest whole-pixel window of this aspect. It spans the picture one way and can slide the other."""
    width, height = picture
    return max(1, min(width, round(height * aspect))), max(1, min(height, round(width / aspect)))


def output_size(picture: Size, aspect: float, height: int | None = None, least_side: int = 0) -> Size:
    """The size of the reframed video, even both ways as H.264 needs."""
    w, h = window_size(picture, aspect) if height is None else (round(height * aspect), height)
    if height is None and min(w, h) < least_side:
        shorter = min(least_side, MAX_SIDE / max(aspect, 1 / aspect))
        w = round(shorter * max(aspect, 1))
        h = round(shorter * max(1 / aspect, 1))
    return max(2, w - w % 2), max(2, h - h % 2)


def free_axis(picture: Size, window: Size) -> int:
    """0 if the window slides sideways, 1 if up and down."""
    return int(picture[1] - window[1] > picture[0] - window[0])


def candidates(picture: Size, window: Size, subject: np.ndarray | None, count: int) -> np.ndarray:
    """Evenly spaced (n, 4) windows that hold the subject's box, or lie within it where it is the larger."""
    axis = free_axis(picture, window)
    room = picture[axis] - window[axis]
    ends = (0, room) if subject is None else (subject[axis] + subject[axis + 2] - window[axis], subject[axis])
    first, last = np.clip(ends, 0, room)
    places = np.unique(np.linspace(first, last, count).round())
    boxes = np.tile([0.0, 0.0, *window], (len(places), 1))
    boxes[:, axis] = places
    return boxes


def pixels_of(image: np.ndarray, area: Box) -> np.ndarray:
    """A view of an area of whole pixels."""
    x, y, w, h = map(int, area)
    return image[y : y + h, x : x + w]


def cut_out(image: np.ndarray, box: np.ndarray, size: Size) -> np.ndarray | Planes:
    """The pixels of a window at this size, which is even both ways. One of its x and y may be fractional."""
    x, y, w, h = (int(value) for value in box)
    part = image[y : y + h, x : x + w]
    across = box[0] - x
    down = box[1] - y
    if share := float(across or down):
        x += int(across > 0)
        y += int(down > 0)
        part = cv2.addWeighted(part, 1 - share, image[y : y + h, x : x + w], share, 0)
    if (w, h) == size:
        return np.ascontiguousarray(part)
    if size[0] >= _MIN_PLANAR_ENLARGEMENT * w:
        return _enlarged_planes(part, size)
    return cv2.resize(part, size, interpolation=cv2.INTER_AREA if w > size[0] else cv2.INTER_CUBIC)


def _enlarged_planes(image: np.ndarray, size: Size) -> Planes:
    """Enlarging in YUV 4:2:0 writes half as many samples, and leaves an encoder nothing to convert."""
    width, height = size
    planes = Planes.in_array(np.empty((height * 3 // 2, width), np.uint8), Coding())
    channels = cv2.split(cv2.transform(image, planes.coding.from_bgr))
    for channel, plane in zip(channels, planes.visible, strict=True):
        cv2.resize(channel, plane.shape[::-1], plane, interpolation=cv2.INTER_CUBIC)
    return planes
