"""Finding a JPEG's size and end before decoding it."""

import struct
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

START, END = b"\xff\xd8\xff", b"\xff\xd9"
_SCAN, _PADDING = 0xDA, 0xFF
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# No camera's picture is this long, so its end was lost.
_MOST_BYTES = 64 << 20


def stated_size(data: bytes | memoryview) -> tuple[int, int]:
    """Width and height, or zeros if there is no header."""
    for marker, at in _segments(data):
        if marker in _FRAME_HEADERS and at + 9 <= len(data):
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
    return 0, 0


def decode(data: bytes) -> np.ndarray:
    """The BGR image, of the stated size. Raises `ValueError` if there is none."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if image is None:
        raise ValueError("its pixels cannot be decoded")
    return image


def split(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each JPEG as soon as its last byte is in; FFmpeg's parser would wait for the next one."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while (start := held.find(START)) >= 0:
            del held[:start]
            # A thumbnail in the headers has an end mark of its own.
            *_, (_, last) = (0, 2), *_segments(held)
            is_waiting = last + 4 <= len(held) and held[last + 1] != _SCAN and _after(held, last) + 4 > len(held)
            if is_waiting or (end := held.find(END, last)) < 0:
                break
            yield bytes(held[: end + 2])
            del held[: end + 2]
        if len(held) > _MOST_BYTES:
            held.clear()


def _segments(data: bytes | bytearray | memoryview) -> Iterator[tuple[int, int]]:
    """The marker and offset of each header, up to the first scan."""
    at = 2
    while at + 4 <= len(data) and data[at] == 0xFF:
        yield data[at + 1], at
        if data[at + 1] == _SCAN:
            return
        at = _after(data, at)


def _after(data: bytes | bytearray | memoryview, at: int) -> int:
    return at + 1 if data[at + 1] == _PADDING else at + 2 + int.from_bytes(data[at + 2 : at + 4])
