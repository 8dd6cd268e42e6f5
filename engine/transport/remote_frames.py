"""What happens to a packet's frames on their way between hosts: JPEG, and the difference between the clocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.frame import Frame
from engine.transport import codec

_JPEG_SIDE = 65_000


def frames_in(wire: Any) -> Iterator[list[Any]]:
    """The encoded frames within an encoded value."""
    if type(wire) is list:
        if wire[0] == codec.FRAME:
            yield wire
        elif wire[0] in (codec.LIST, codec.TUPLE, codec.SET, codec.DICT, codec.RECORD, codec.NAMED_TUPLE):
            for item in wire[1 if wire[0] in (codec.LIST, codec.TUPLE, codec.SET) else 2]:
                yield from frames_in(item)


def images_in(wires: dict[str, Any]) -> dict[int, list[int]]:
    """The shape of each frame's image, by its position among the buffers."""
    images = (frame[1] for wire in wires.values() for frame in frames_in(wire))
    return {image[3]: image[2] for image in images if type(image[3]) is int}


def shift_clock(wires: dict[str, Any], seconds: float) -> None:
    for wire in wires.values():
        for frame in frames_in(wire):
            frame[4] += seconds


def compress(wires: dict[str, Any], buffers: list[Any], quality: int) -> list[int]:
    """Replace the frames' buffers by JPEG, and give their positions. A frame of planes becomes a BGR one."""
    import cv2

    shapes: dict[int, tuple[int, ...]] = {}
    for frame in (frame for wire in wires.values() for frame in frames_in(wire)):
        _, _, shape, position = frame[1]
        if type(position) is int and position not in shapes and max(shape) <= _JPEG_SIDE:
            image = codec.decode(frame, Frame, buffers).image
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            buffers[position] = jpeg.reshape(-1)
            shapes[position] = image.shape
        if type(position) is int and position in shapes:
            frame[1][2] = list(shapes[position])
            frame[5] = None
    return list(shapes)


def expand(buffer: np.ndarray, shape: list[int]) -> np.ndarray:
    import cv2

    try:
        image = cv2.imdecode(buffer, cv2.IMREAD_COLOR) if buffer[:2].tobytes() == b"\xff\xd8" else None
    except cv2.error:
        image = None
    if image is None or list(image.shape) != shape:
        raise ValueError("no JPEG of the stated size")
    return image.reshape(-1)
