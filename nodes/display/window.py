"""An OpenCV window. Use it on the main thread, in a process that has not imported PyAV."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

import cv2
import numpy as np

from nodes.display.hints import draw_hints
from nodes.vision.boxes import scaled_size

_NO_KEY = -1
_MIN_DRAG = 4
"""In screen pixels; a smaller movement is a click."""


class ScreenWindow:
    def __init__(self, title: str) -> None:
        self._title = title
        self._size: tuple[int, int] | None = None
        self._image: np.ndarray | None = None
        self._shape: tuple[int, ...] = ()
        self._scale = 1.0
        self._drag: list[tuple[int, int]] = []
        self._box: tuple[float, float, float, float] | None = None
        self._click: tuple[float, float] | None = None
        _use_system_x11_bridge()
        cv2.namedWindow(title, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)

    def show(self, image: np.ndarray, max_width: int, max_height: int, hints: Sequence[str] = ()) -> None:
        """Show a picture, shrunk to fit, with lines of help in its bottom left corner."""
        height, width = image.shape[:2]
        scale = min(max_width / width, max_height / height, 1)
        size = scaled_size((width, height), scale)
        if image.shape != self._shape:  # A box begun on a picture of another size would mean nothing.
            self._shape = image.shape
            self._drag = []
        self._image = cv2.resize(image, size) if scale < 1 else image.copy()
        self._scale = scale
        draw_hints(self._image, hints)
        self._paint()
        if size != self._size:  # Only then, so that the user's own resizing lasts.
            self._size = size
            cv2.resizeWindow(self._title, *size)

    def keys(self) -> str:
        """Repaint, and return the keys pressed since the last call, in lower case."""
        return "".join(chr(code) for code in iter(cv2.pollKey, _NO_KEY) if 0 < code < 128).lower()

    def watch_mouse(self) -> None:
        cv2.setMouseCallback(self._title, self._on_mouse)

    def send_mouse_to(self, handler: Callable[..., None]) -> None:
        """In place of `watch_mouse`: pass on OpenCV's events, with x and y in pixels of the picture as shown."""
        cv2.setMouseCallback(self._title, handler)

    @property
    def is_dragging(self) -> bool:
        return bool(self._drag)

    def take_box(self) -> tuple[float, float, float, float] | None:
        """The box that was dragged since the last call, in the picture's own pixels."""
        box = self._box
        self._box = None
        return box

    def take_click(self) -> tuple[float, float] | None:
        """The point that was clicked since the last call, in the picture's own pixels."""
        click = self._click
        self._click = None
        return click

    def is_open(self) -> bool:
        if sys.platform == "darwin":  # The window has no close button there, and is not "visible" while minimised.
            return True
        try:
            return cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:  # Qt's way to say that its last window has gone.
            return False

    def set_note(self, note: str) -> None:
        """Put a word after the title."""
        cv2.setWindowTitle(self._title, f"{self._title} ({note})" if note else self._title)

    def close(self) -> None:
        cv2.destroyAllWindows()

    def _paint(self) -> None:
        assert self._image is not None
        image = self._image.copy() if self._drag else self._image
        if self._drag:
            cv2.rectangle(image, *self._drag, (0, 0, 0), 4)  # type: ignore[call-overload]
            cv2.rectangle(image, *self._drag, (255, 255, 255), 2)  # type: ignore[call-overload]
        cv2.imshow(self._title, image)

    def _on_mouse(self, event: int, x: int, y: int, *_: object) -> None:
        if self._size is None or not (self._drag or event in (cv2.EVENT_LBUTTONDOWN, cv2.EVENT_LBUTTONDBLCLK)):
            return
        here = min(max(x, 0), self._size[0]), min(max(y, 0), self._size[1])
        self._drag = [self._drag[0] if self._drag else here, here]
        if event == cv2.EVENT_LBUTTONUP:
            corner = np.min(self._drag, axis=0)
            sides = np.ptp(self._drag, axis=0)
            if sides.min() >= _MIN_DRAG:
                self._box = tuple((np.concatenate([corner, sides]) / self._scale).tolist())
            elif sides.max() < 2 * _MIN_DRAG:
                self._click = tuple(((corner + sides / 2) / self._scale).tolist())
            self._drag = []
        self._paint()


def _use_system_x11_bridge() -> None:
    """The libX11-xcb in OpenCV's Linux wheel does not fit a newer Xlib, which then takes events meant for Qt.

    On a busy machine, up to one window in four misses being shown and stays black. The system's copy fits.
    """
    with suppress(OSError):  # Not an X11 system.
        ctypes.CDLL("libX11-xcb.so.1", ctypes.RTLD_GLOBAL)
