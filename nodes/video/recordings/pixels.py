"""A recorded frame's pixels as bytes, and back."""

from itertools import pairwise

import cv2
import numpy as np
import zstandard

from nodes.video.clip import MAX_SIDE
from nodes.video.live import jpeg

LOSSLESS = "zstd-rows"
JPEG = "jpeg"


def encode(image: np.ndarray, codec: str, quality: int) -> bytes:
    if codec == JPEG:
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    # Differences between rows pack as small as PNG does, in a third of its time.
    rows = np.empty(image.shape, np.uint8)
    rows[0] = image[0]
    np.subtract(image[1:], image[:-1], out=rows[1:])
    return zstandard.ZstdCompressor(level=1).compress(rows.data)


def decode(data: bytes, codec: str, width: int, height: int) -> np.ndarray:
    """Raises `ValueError`, before allocating, unless the data says that it has this size."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"its size is {width}x{height}, and a side may have 1 to {MAX_SIDE:,} px")
    if codec == JPEG and jpeg.stated_size(data) == (width, height):
        return jpeg.decode(data)
    try:
        if codec != LOSSLESS or zstandard.frame_content_size(data) != height * width * 3:
            raise ValueError("its pixels do not match its header")
        rows = np.frombuffer(zstandard.ZstdDecompressor().decompress(data), np.uint8).reshape(height, width, 3)
    except zstandard.ZstdError as error:
        raise ValueError("its pixels cannot be decoded") from error
    image = rows.copy()
    # Row by row is several times quicker than cumsum along this axis.
    for above, row in pairwise(image):
        row += above
    return image
