"""The files of `engine segment`: the photo and strokes that it reads, and the PNG that it writes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from engine.kit.files import check_output_file, write_whole
from nodes.segment import BACKGROUND, OBJECT
from nodes.segment.matting import matte
from nodes.video.encoding import encode_image, png
from nodes.video.images import read_unchanged

_PAINTS = "Paint the object white or green and the background black or red, on transparency or mid grey."
_SQUARE = np.ones((3, 3), np.uint8)


class Photo:
    """An upright image: `pixels` at the file's depth, `colours` as BGR `uint8`, and `visible` if it has alpha."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pixels = _unsigned(read_unchanged(path))
        self.colours, alpha = _colours_and_alpha(self.pixels)
        self.visible = None if alpha is None else alpha > 0
        if self.visible is not None:
            # What lies under transparency is often black, and would be confused with a dark object.
            mean = cv2.mean(self.colours, self.visible.view(np.uint8))[:3]
            unlike = np.where(np.less(mean, 128), 255, 0).astype(np.uint8)
            np.copyto(self.colours, unlike, where=~self.visible[..., None])

    def cutout(self, mask: np.ndarray, is_soft: bool) -> np.ndarray:
        """BGRA at the photo's depth, transparent outside the mask. A photo's own alpha takes the place of matting."""
        if is_soft and self.visible is None:
            return matte(cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2BGR) if self.pixels.ndim == 2 else self.pixels, mask)
        if self.visible is not None:
            result = self.pixels.copy()
        else:
            result = cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2BGRA if self.pixels.ndim == 2 else cv2.COLOR_BGR2BGRA)
        # The colours go too: the file is smaller, and does not give away what was removed.
        result *= mask[..., None]
        return result


class CutoutFile:
    """Where the result goes. It is checked at once, so that no work is done for nothing."""

    def __init__(self, path: Path, inputs: Sequence[Path], cutout: bool, is_soft: bool, overwrite: bool) -> None:
        self._is_soft = is_soft
        self._path = path
        self._inputs = inputs
        self._cutout = cutout
        self._may_replace = overwrite
        check_output_file(path, overwrite, inputs, suffix=".png")

    def save(self, photo: Photo, mask: np.ndarray) -> str:
        """Write the result, and return a line that describes it. A later call replaces it."""
        area = np.count_nonzero(mask)
        if not area:
            raise ValueError("no object stands out from the background. Fit the box to it, or mark it with strokes.")
        check_output_file(self._path, self._may_replace, self._inputs)
        grey = mask.astype(np.uint8) * np.uint8(255)
        if self._cutout:
            write_whole(self._path, encode_image(photo.cutout(mask, self._is_soft), ".png", photo.path))
        else:
            write_whole(self._path, png(matte(photo.colours, mask)[..., 3] if self._is_soft else grey))
        self._may_replace = True
        return f"Wrote {self._path}: area {area} px, box {','.join(map(str, cv2.boundingRect(grey)))}"


def read_strokes(path: Path, photo: np.ndarray) -> np.ndarray:
    """The strokes that a painted picture stands for. docs/segmenting.md has the rules."""
    paint, alpha = _colours_and_alpha(_unsigned(read_unchanged(path)))
    if paint.shape != photo.shape:
        sizes = [f"{image.shape[1]}x{image.shape[0]}" for image in (paint, photo)]
        raise ValueError(f"'{path}' is {sizes[0]} and the upright photo is {sizes[1]}. Paint at the photo's size.")
    white, black, green, red, coloured = _sort_paints(paint)
    grey = ~(white | black | coloured)
    other = coloured & ~(green | red)
    if alpha is not None and alpha.min() < 128:
        painted = alpha >= 128
        inside = (white | green) & painted
        outside = (black | red) & painted
        stray = other & painted
    elif _is_copy(paint, photo):
        painted = cv2.inRange(cv2.absdiff(paint, photo), (0, 0, 0), (48, 48, 48)) == 0
        inside = green & painted
        outside = red & painted
        stray = painted & ~(green | red)
        if _is_paint(stray, inside | outside):
            raise ValueError(f"'{path}' is painted over the photo, where only green and red count. Repaint in those.")
    elif _solid(grey).mean() >= 0.02:
        inside = white | green
        outside = black | red
        stray = other
    else:
        inside = green
        outside = red
        stray = other
        lesser = min(white, black, key=np.count_nonzero)
        if _is_paint(lesser, green | red):
            raise ValueError(f"'{path}' has no grey or transparency, so white or black may be the canvas. {_PAINTS}")
    marked = inside | outside
    if _is_paint(stray, marked):
        y, x = np.unravel_index(stray.argmax(), stray.shape)
        raise ValueError(f"'{path}' has paint of another colour at {x},{y}. {_PAINTS}")
    if not marked.any():
        raise ValueError(f"'{path}' has no strokes. {_PAINTS}")
    return inside * np.uint8(OBJECT) + outside * np.uint8(BACKGROUND)


def _sort_paints(paint: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where the picture is white, black, green, red, and of any clear colour."""
    hue, saturation, value = cv2.split(cv2.cvtColor(paint, cv2.COLOR_BGR2HSV))
    chroma = cv2.multiply(saturation, value, scale=1 / 255)
    coloured = chroma >= 64
    white = cv2.subtract(value, chroma) >= 224
    black = value < 32
    return white, black, coloured & (hue >= 40) & (hue <= 80), coloured & ((hue <= 10) | (hue >= 170)), coloured


def _is_copy(paint: np.ndarray, photo: np.ndarray) -> bool:
    """Whether most of the picture is the photo. A plain canvas that happens to have its colour is not."""
    sample = paint[::4, ::4]
    same = cv2.absdiff(sample, photo[::4, ::4]).max(axis=2) <= 12
    return bool(same.mean() > 0.5 and sample[same].std(axis=0).max() > 4)


def _is_paint(candidates: np.ndarray, marked: np.ndarray) -> bool:
    """Whether these pixels are strokes in their own right, and not the fringe of the marked ones."""
    near = cv2.dilate(marked.view(np.uint8), _SQUARE, iterations=4).view(bool)
    return bool((candidates & ~near).any())


def _solid(region: np.ndarray) -> np.ndarray:
    return cv2.erode(region.view(np.uint8), _SQUARE)


def _unsigned(pixels: np.ndarray) -> np.ndarray:
    """The pixels at a depth that PNG has. Floats run from 0 to 1."""
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    return (np.nan_to_num(pixels.astype(np.float32) / white).clip(0, 1) * 65535).round().astype(np.uint16)


def _colours_and_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    pixels = pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR), None
    if pixels.shape[2] == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR), cv2.extractChannel(pixels, 3)
    return pixels, None
