"""The editor's window: it turns the mouse and keys into edits, and shows the result."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from engine.kit.errors import Refused
from nodes.display.hints import LINE_HEIGHT, MARGIN
from nodes.display.window import ScreenWindow
from nodes.segment import BACKGROUND, OBJECT
from nodes.segment.editor import Drawing, Editor, Point, Stroke

_KEYS = "f object   b background   x box   [ ] brush size   u undo   r start over   s save   q quit"
_UNSAVED = "Not saved. Press s to save, or quit again to discard."
_BRUSHES = {"f": OBJECT, "b": BACKGROUND, "x": None}
_PAINT = {OBJECT: (255, 96, 0), BACKGROUND: (0, 200, 0)}
_RED = (0, 0, 255)
_WHITE = (255, 255, 255)
_MIN_WIDTH = 760
"""Room for the hints beside a narrow photo."""
_MIN_SIDE = 4
"""Pixels. A smaller box is an accidental drag."""


class EditorWindow:
    def __init__(self, name: str, editor: Editor, save: Callable[[np.ndarray], str]) -> None:
        self._title = f"Segment {name}"
        self._editor = editor
        self._save_mask = save
        self._brush: int | None = None
        self._radius = 6
        self._drag: list[Point] = []
        self._pointer: Point | None = None
        self._message = ""
        self._is_stale = True
        self._is_done = False
        # Cuts run on another thread, since Qt keeps only the last key that was pressed between two polls.
        self._worker = ThreadPoolExecutor(1)
        self._asked = Drawing()
        self._pending: Future[np.ndarray] | None = None
        self._result = editor.view

    def run(self) -> None:
        """Edit until the user quits."""
        window = self._open()
        try:
            while not self._is_done:
                self._follow_drawing()
                if self._is_stale:
                    self._is_stale = False
                    picture = self._picture()
                    window.show(picture, picture.shape[1], picture.shape[0], [self._status(), _KEYS])
                for key in window.keys():  # noqa: SIM118
                    self._on_key(key)
                if not window.is_open():
                    self._on_key("q")
                    window = window if self._is_done else self._open()
                time.sleep(0.005)
        finally:
            window.close()
            self._worker.shutdown()
            if self._editor.is_unsaved:
                print("The last changes were not saved.")

    def _open(self) -> ScreenWindow:
        window = ScreenWindow(self._title)
        window.send_mouse_to(self._on_mouse)
        return window

    def _on_key(self, key: str) -> None:
        was_warned = self._message == _UNSAVED
        self._message = ""
        self._is_stale = True
        if key in _BRUSHES:
            self._brush = _BRUSHES[key]
        elif key in "[-":
            self._radius = max(self._radius * 2 // 3, 1)
        elif key in "]+=":
            self._radius = min(self._radius * 3 // 2 + 1, 100)
        elif key == "u":
            self._editor.undo()
        elif key == "r":
            self._editor.start_over()
            self._brush = None
        elif key == "s":
            self._save()
        elif key in "q\x1b":
            self._is_done = was_warned or not self._editor.is_unsaved
            self._message = _UNSAVED

    def _on_mouse(self, event: int, x: int, y: int, *_: object) -> None:
        height, width = self._editor.view.shape[:2]
        self._pointer = (x, y)
        self._is_stale = True
        if self._drag or (event in (cv2.EVENT_LBUTTONDOWN, cv2.EVENT_LBUTTONDBLCLK) and x < width and y < height):
            self._drag.append((x, y))
        if self._drag and event == cv2.EVENT_LBUTTONUP:
            drag = self._drag
            self._drag = []
            self._message = ""
            ends = np.clip([drag[0], drag[-1]], 0, (width, height))
            if self._brush is not None:
                self._editor.paint(Stroke(self._brush, self._radius, tuple(drag)))
            elif np.ptp(ends, axis=0).min() >= _MIN_SIDE:
                self._editor.set_box((*ends.min(axis=0).tolist(), *np.ptp(ends, axis=0).tolist()))

    def _save(self) -> None:
        try:
            print(self._save_mask(self._worker.submit(self._editor.full_mask).result()), flush=True)
        except (ValueError, OSError, Refused) as error:
            self._message = f"Not saved: {error}"
            print(self._message, flush=True)
        else:
            self._editor.mark_saved()
            self._message = "Saved."

    def _follow_drawing(self) -> None:
        """Take a finished cut, and start one for the newest drawing."""
        if self._pending and self._pending.done():
            self._result = self._editor.view
            try:
                if self._asked != Drawing():
                    self._result = _dimmed_outside(self._editor.view, self._pending.result())
            except ValueError as error:
                self._message = str(error)
            self._pending = None
            self._is_stale = True
        if not self._pending and self._asked != self._editor.drawing:
            self._asked = self._editor.drawing
            self._pending = self._worker.submit(self._editor.preview, self._asked)

    def _status(self) -> str:
        if self._message or self._pending:
            return self._message or "Cutting..."
        if self._brush is not None:
            return f"Paint the {'object' if self._brush == OBJECT else 'background'}. Brush: {2 * self._radius} px."
        return "Press f or b to correct the result." if self._editor.drawing.box else "Drag a box around the object."

    def _picture(self) -> np.ndarray:
        picture = self._result.copy()
        drawing = self._editor.drawing
        for stroke in drawing.strokes:
            stroke.draw(picture, _PAINT[stroke.label])
        if self._brush is None and self._drag:
            cv2.rectangle(picture, self._drag[0], self._drag[-1], _RED, 2)
        elif drawing.box:
            cv2.rectangle(picture, [round(value) for value in drawing.box], _RED, 2)
        if self._brush is not None and self._drag:
            Stroke(self._brush, self._radius, tuple(self._drag)).draw(picture, _PAINT[self._brush])
        if self._brush is not None and self._pointer:
            cv2.circle(picture, self._pointer, self._radius, _PAINT[self._brush], 1, cv2.LINE_AA)
        # The hints get a strip of their own, so that all of the photo can be seen and painted.
        below = 2 * (LINE_HEIGHT + MARGIN)
        beside = max(_MIN_WIDTH - picture.shape[1], 0)
        return cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_CONSTANT)


def _dimmed_outside(view: np.ndarray, mask: np.ndarray) -> np.ndarray:
    region = mask.astype(np.uint8)
    picture = cv2.copyTo(view, region, view // 3)
    cv2.drawContours(picture, cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, _WHITE)
    return picture
