"""Still images: reading them upright, and scaling them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from nodes.video.clip import MAX_SIDE, VideoError, check_size, missing
from nodes.video.listing import is_image_name, is_video_name, list_files
from nodes.vision.boxes import scaled_size

_HEADERS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "GIF")
# For each EXIF orientation: whether to transpose, and then the code for `cv2.flip`.
_TURNS = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

# Pillow's own limit would refuse a large panorama that ours allows.
Image.MAX_IMAGE_PIXELS = MAX_SIDE**2


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    return list(filter(is_image_name, list_files(folder, recursive)))


def read_image(path: Path) -> np.ndarray:
    """The image upright, as BGR `uint8`. Alpha is dropped, and floats run from 0 to 1."""
    image = read_unchanged(path)
    if image.dtype != np.uint8:
        white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
        image = cv2.convertScaleAbs(image.clip(0), alpha=255 / white)
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if image.shape[2] == 4 else image


def read_unchanged(path: Path) -> np.ndarray:
    """The image upright, at the file's own depth: grey with two axes, BGR or BGRA."""
    try:
        with Path(path).open("rb") as file:
            with Image.open(file, formats=_HEADERS) as header:
                check_size(header.size, f"'{path}'")
                orientation = _orientation(header)
            file.seek(0)
            image = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    except FileNotFoundError:
        raise missing(path) from None
    except PermissionError as error:
        raise VideoError(f"'{path}' cannot be read: {error.strerror}. Name an image that you may read.") from None
    except Image.DecompressionBombError:
        raise VideoError(f"'{path}' is over the limit of {MAX_SIDE:,} px on a side. Make it smaller.") from None
    except (OSError, ValueError, SyntaxError, cv2.error):
        image = None
    if image is None and is_video_name(Path(path)):
        raise VideoError(f"'{path}' is a video, and an image is needed here. Name a JPEG or PNG file.")
    if image is None:
        raise VideoError(f"'{path}' is damaged or not a readable image. Copy it again, or convert it to JPEG or PNG.")
    transposed, flip = _TURNS.get(orientation, (False, None))
    image = cv2.transpose(image) if transposed else image
    return image if flip is None else cv2.flip(image, flip)


def scaled(image: np.ndarray, scale: float, subject: str) -> np.ndarray:
    if scale == 1:
        return image
    size = scaled_size(image.shape[1::-1], scale)
    check_size(size, f"{subject} at scale {scale:g}")
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def _orientation(header: Image.Image) -> int:
    """The turn that is left to do. OpenCV turns a TIFF as it decodes."""
    if header.format == "TIFF":
        return 1
    try:
        # A PNG's own `getexif` would decode every pixel.
        return Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError):
        # Viewers show a picture whose EXIF is broken.
        return 1
