"""What the user has drawn on a photo, and the mask that follows from it. There is no window here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nodes.segment import BACKGROUND, OBJECT, UNMARKED
from nodes.vision.boxes import scaled_size

ViewBox = tuple[float, float, float, float]
Point = tuple[int, int]
Cut = Callable[[np.ndarray, ViewBox, np.ndarray | None], np.ndarray]

_BAND = 2
"""How far, in pixels of the view, the saved edge may move from the one on screen."""


@dataclass(frozen=True)
class Stroke:
    label: int
    radius: int
    points: tuple[Point, ...]

    def draw(self, image: np.ndarray, colour: Sequence[int]) -> None:
        # The first point twice, so that a click leaves a dot.
        cv2.polylines(image, [np.array([self.points[0], *self.points], np.int32)], False, colour, 2 * self.radius)


@dataclass(frozen=True)
class Drawing:
    """In pixels of the view."""

    box: ViewBox | None = None
    strokes: tuple[Stroke, ...] = ()


class Editor:
    """Edits and previews happen on `view`, a copy of the photo that fits a screen."""

    def __init__(
        self, photo: np.ndarray, cut: Cut, visible: np.ndarray | None = None, max_size: tuple[int, int] = (1280, 720)
    ) -> None:
        self._photo = photo
        self._cut = cut
        self._visible = visible
        height, width = photo.shape[:2]
        scale = min(max_size[0] / width, max_size[1] / height, 1)
        self._size = scaled_size((width, height), scale)
        self.view = cv2.resize(photo, self._size, interpolation=cv2.INTER_AREA)
        self._history = [Drawing()]
        self._saved = Drawing()

    @property
    def drawing(self) -> Drawing:
        return self._history[-1]

    @property
    def is_unsaved(self) -> bool:
        return self.drawing not in (self._saved, Drawing())

    def set_box(self, box: ViewBox) -> None:
        self._history.append(replace(self.drawing, box=box))

    def paint(self, stroke: Stroke) -> None:
        self._history.append(replace(self.drawing, strokes=(*self.drawing.strokes, stroke)))

    def start_over(self) -> None:
        if self.drawing != Drawing():
            self._history.append(Drawing())

    def undo(self) -> None:
        if len(self._history) > 1:
            self._history.pop()

    def mark_saved(self) -> None:
        self._saved = self.drawing

    def preview(self, drawing: Drawing) -> np.ndarray:
        """The mask at the view's size. It changes nothing, so it may run on another thread."""
        if drawing == Drawing():
            return np.zeros(self.view.shape[:2], bool)
        box = drawing.box or (0, 0, *self._size)
        return self._cut(self.view, box, with_transparency(self._marks(drawing), self._visible))

    def full_mask(self) -> np.ndarray:
        """The preview at the photo's size. Only its edge is cut again, so that what is saved is what was seen."""
        preview = self.preview(self.drawing)
        height, width = self._photo.shape[:2]
        if preview.shape == (height, width):
            return preview
        if not preview.any():
            return np.zeros((height, width), bool)
        band = np.ones((2 * _BAND + 1,) * 2, np.uint8)
        core = cv2.erode(preview.astype(np.uint8), band)
        reach = cv2.dilate(preview.astype(np.uint8), band)
        settled = np.select([core > 0, reach == 0], [OBJECT, BACKGROUND], UNMARKED).astype(np.uint8)
        settled, painted = (_resized(marks, (height, width)) for marks in (settled, self._marks(self.drawing)))
        painted = with_transparency(painted, self._visible)
        np.copyto(settled, painted, where=painted != UNMARKED)
        x, y, w, h = self.drawing.box or (0, 0, *self._size)
        across = width / self._size[0]
        down = height / self._size[1]
        return self._cut(self._photo, (x * across, y * down, w * across, h * down), settled)

    def _marks(self, drawing: Drawing) -> np.ndarray:
        marks = np.full(self.view.shape[:2], UNMARKED, np.uint8)
        for stroke in drawing.strokes:
            stroke.draw(marks, [stroke.label])
        return marks


def with_transparency(marks: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    """The strokes, with the photo's transparent pixels as background wherever no stroke says otherwise."""
    if visible is None:
        return marks
    hidden = _resized(visible.view(np.uint8), marks.shape) == 0
    return np.where(hidden & (marks == UNMARKED), np.uint8(BACKGROUND), marks)


def _resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
