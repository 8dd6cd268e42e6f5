"""Finding a JPEG's size and end before decoding it."""

import re
import struct
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

START = b"\xff\xd8\xff"
END = b"\xff\xd9"
_SCAN = 0xDA
_PADDING = 0xFF
_FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# No camera's picture is this long, so its end was lost.
_MAX_BYTES = 64 << 20
_END_OR_START = re.compile(rb"\xff(?:\xd9|\xd8\xff)")

MAX_BYTES_BETWEEN = 4096
"""The most that is kept while waiting for a picture to begin, which is ample for a part's headers."""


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
    return (picture for _, picture in parts(chunks))


def parts(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each JPEG, after whatever lay between it and the previous one, such as a multipart boundary and headers."""
    held = bytearray()
    before: bytes | None = None
    searched = 0
    for chunk in chunks:
        held += chunk
        while True:
            if before is None:
                start = held.find(START)
                if start < 0:
                    del held[:-MAX_BYTES_BETWEEN]
                    break
                before = bytes(held[:start])
                del held[:start]
                searched = 0
            length, searched = _find_end(held, searched)
            if length is None:
                break
            yield before, bytes(held[:length])
            del held[:length]
            before = None
        if len(held) > _MAX_BYTES:
            held.clear()
            before = None


def _find_end(data: bytearray, searched: int) -> tuple[int | None, int]:
    """The length of the JPEG that begins `data`, if it is all there, and the offset at which to search on if not."""
    if not searched:
        # A thumbnail in the headers has an end mark of its own.
        *_, (_, last) = (0, 2), *_segments(data)
        if last + 4 > len(data) or (data[last + 1] != _SCAN and _after(data, last) + 4 > len(data)):
            return None, 0
        searched = last
    mark = _END_OR_START.search(data, searched)
    if mark is None:
        return None, max(searched, len(data) - len(START))
    # A picture that lacks its end mark ends where the next begins.
    return (mark.end() if mark[0] == END else mark.start()), searched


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
