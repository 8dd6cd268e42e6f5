"""One picture in its several forms. Each is made on first use, once, and is read-only."""

import threading
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from engine.kit.ownership import freeze
from engine.kit.picture.planes import Allocate, Planes

MAX_HALVED_SIDE = 320
"""A reduction to this size or less is made from that of twice the size, which is mostly there already. It also aliases
less.
"""

FormName = tuple[Any, ...]
"""The name of the method or property that gives a form, and its arguments."""

_loaded: dict[str, Any] = {}


class Picture:
    """Read-only pixels. Each form is the same, byte for byte, whether it is made from the planes or from `image`."""

    __slots__ = ("_forms", "_locks", "planes", "requests", "size")

    def __init__(self, pixels: np.ndarray | Planes) -> None:
        self.planes: Planes | None = None
        """The decoder's YUV planes, if the picture came from a decoder."""
        self.requests: Counter[FormName] | None = None
        """Where to count the uses of each form, for a `Prefetcher`."""
        self._forms: dict[FormName, np.ndarray] = {}
        self._locks: dict[FormName, threading.Lock] = {}
        if isinstance(pixels, Planes):
            self.planes = pixels
            self.size = pixels.size
            for plane in pixels.y, pixels.u, pixels.v, pixels.whole:
                freeze(plane)
        else:
            self._forms["image",] = pixels
            self.size = (pixels.shape[1], pixels.shape[0])

    @classmethod
    def of(cls, pixels: "np.ndarray | Picture") -> "Picture":
        return pixels if isinstance(pixels, Picture) else cls(pixels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Picture, (self.image,)

    @property
    def image(self) -> np.ndarray:
        """BGR."""
        return self._form(("image",), self._converted)

    @property
    def grey(self) -> np.ndarray:
        return self._form(("grey",), lambda: _module("conversion").to_grey(self.image))

    @property
    def nbytes(self) -> int:
        """The size of `image` in bytes, whether or not it has been made."""
        return 3 * self.size[0] * self.size[1]

    def reduced(self, longest: int) -> np.ndarray:
        """BGR, with its longer side at most `longest`. A small picture gives `image`."""
        if longest >= max(self.size):
            return self.image
        return self._form(("reduced", longest), lambda: self._reduced(longest))

    def part(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """`image[top:bottom, left:right]`, without converting the rest. `left` and `top` are 0 or more."""
        if self._lacks_image and (part := _module("sampling").part(self.planes, left, top, right, bottom)) is not None:
            return freeze(part)
        return self.image[top:bottom, left:right]

    def at(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The pixels of `image` where these columns and rows meet, which must lie within it."""
        found = _module("sampling").at(self.planes, columns, rows) if self._lacks_image else None
        return self.image.take(rows, 0).take(columns, 1) if found is None else found

    def sampled(self, width: int, height: int) -> np.ndarray:
        """BGR pixels at the centres of a grid of so many cells. It is far cheaper than `reduced`, but aliased."""

        def make() -> np.ndarray:
            return self.at(_cell_centres(width, self.size[0]), _cell_centres(height, self.size[1]))

        return self._form(("sampled", width, height), make)

    def i420(self, allocate: Allocate = lambda _: None) -> np.ndarray:
        """The planes in one array."""
        planes = self.planes
        assert planes
        if isinstance(planes.whole, np.ndarray):
            return planes.whole
        return self._form(("i420",), lambda: planes.copy(allocate).whole)

    @staticmethod
    def warm_up() -> None:
        """Load the libraries and loops that make the usual forms, so that the first frame does not wait."""
        _module("sampling").warm_up()

    @property
    def _lacks_image(self) -> bool:
        return ("image",) not in self._forms

    def _converted(self) -> np.ndarray:
        # Our loop takes half of FFmpeg's time, which is worth using but not worth loading Numba for.
        found = _loaded["sampling"].part(self.planes, 0, 0, *self.size) if "sampling" in _loaded else None
        return _module("conversion").to_bgr(self.planes) if found is None else found

    def _reduced(self, longest: int) -> np.ndarray:
        width, height = (max(round(side * longest / max(self.size)), 1) for side in self.size)
        if longest <= MAX_HALVED_SIDE and 2 * longest < max(self.size):
            return _module("conversion").reduce(self.reduced(2 * longest), (width, height))
        factor = self.size[0] // width
        is_whole = self.planes and (factor * width, factor * height) == self.size
        found = _module("sampling").reduce(self.planes, factor) if is_whole else None
        # The picture may have long to wait for a look-ahead, so it does not keep the full-size BGR for this.
        return _module("conversion").reduce(self.part(0, 0, *self.size), (width, height)) if found is None else found

    def _form(self, name: FormName, make: Callable[[], np.ndarray]) -> np.ndarray:
        if self.requests is not None:
            self.requests[name] += 1
        if name not in self._forms:
            with self._locks.setdefault(name, threading.Lock()):
                if name not in self._forms:
                    self._forms[name] = freeze(make())
        return self._forms[name]


@lru_cache(maxsize=32)
def _cell_centres(count: int, length: int) -> np.ndarray:
    return ((np.arange(count) + 0.5) * length / count).astype(int)


def _module(name: str) -> Any:
    """Import lazily, so that a process that only forwards frames does not load OpenCV, FFmpeg and Numba."""
    return _loaded.get(name) or _loaded.setdefault(name, import_module(f"engine.kit.picture.{name}"))
