"""An image as PNG or JPEG bytes, in the colour space of the photo that it was cut from."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from engine.kit.files import write_whole

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_HEADER_END = 33
# Beside a profile or in its place, these say what a PNG's numbers mean.
_PNG_COLOUR_CHUNKS = frozenset({b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"})
_JPEG_PROFILE_PART = 65_519


def png(image: np.ndarray) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def write_png(path: Path, image: np.ndarray) -> None:
    write_whole(path, png(image))


def encode_image(image: np.ndarray, suffix: str, photo: Path) -> bytes:
    """A grey, BGR or BGRA image of 8 or 16 bits as a `.png` or `.jpg` file, with `photo`'s colour profile.

    A profile for other channels than those written, such as CMYK's, is left out. JPEG holds 8 bits and no alpha.
    """
    is_png = suffix.lower() == ".png"
    if not is_png:
        image = image if image.dtype == np.uint8 else cv2.convertScaleAbs(image, alpha=1 / 257)
        image = image[..., :3] if image.ndim == 3 else image
    with Image.open(photo) as header:
        profile = header.info.get("icc_profile") or b""
    space = profile[16:20]
    if space == b"GRAY" and image.shape[2:] == (3,) and (image == image[..., :1]).all():
        image = image[..., 0]  # A grey photo that was read as BGR.
    if space != (b"RGB " if image.shape[2:] in ((3,), (4,)) else b"GRAY"):
        profile = b""
    data = cv2.imencode(suffix, image)[1].tobytes()
    if is_png:
        at = _PNG_HEADER_END
        tags = _png_profile(profile) + b"".join(_png_colour_chunks(photo))
    else:
        # After the JFIF segment, which must come first.
        at = 4 + int.from_bytes(data[4:6])
        tags = b"".join(_jpeg_profile(profile))
    return data[:at] + tags + data[at:]


def _jpeg_profile(profile: bytes) -> Iterator[bytes]:
    parts = [profile[at : at + _JPEG_PROFILE_PART] for at in range(0, len(profile), _JPEG_PROFILE_PART)]
    for number, part in enumerate(parts, 1):
        yield struct.pack(">HH12sBB", 0xFFE2, len(part) + 16, b"ICC_PROFILE", number, len(parts)) + part


def _png_profile(profile: bytes) -> bytes:
    return _png_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)) if profile else b""


def _png_colour_chunks(photo: Path) -> Iterator[bytes]:
    with photo.open("rb") as file:
        if file.read(8) != _PNG_SIGNATURE:
            return
        while len(head := file.read(8)) == 8 and head[4:] != b"IDAT":
            body = file.read(int.from_bytes(head[:4]) + 4)[:-4]
            if head[4:] in _PNG_COLOUR_CHUNKS:
                yield _png_chunk(head[4:], body)


def _png_chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
