"""The trajectory plot. Steps are drawn as they come, so its memory is the same for a second or a day."""

import heapq
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from engine.kit.picture import Picture, Pixels
from engine.kit.words import counted
from nodes.display import style
from nodes.display.steps import SUBPIXEL_BITS, PathStep, Stepper, fixed_point
from nodes.messages import Track
from nodes.video.encoding import write_png
from nodes.vision.boxes import scaled_size
from nodes.vision.flights import Flight, FlightFinder, PathPoint

LEGEND_HEIGHT = 72
SHORT_SECONDS = 20.0
"""A path that spans more time is too tangled to read."""
MAX_FLIGHTS = 25
"""Of such a path, only this many of the longest flights are shown."""
_LEGEND_WIDTH = 640
# Without the map's dark ends, which would sink into the dimmed still.
_COLOURS = cv2.applyColorMap(np.linspace(35, 225, 256).astype(np.uint8)[:, None], cv2.COLORMAP_TURBO)


class PathPlot:
    """Paths over a still of the scene, which is `longer_side` pixels wide or tall."""

    def __init__(self, longer_side: int, flights: bool = False) -> None:
        self._finder = FlightFinder() if flights else None
        self._longest: list[Flight] = []
        self._flights = 0
        self._longer_side = longer_side
        self._stepper = Stepper()
        self._frames = 0
        self._frames_tracked = 0
        self._span: tuple[float, float] | None = None
        self._still: np.ndarray = np.zeros((9, 16, 3), np.uint8)
        self._lay_out(16, 9)

    def add(self, image: Pixels, time: float, tracks: Sequence[Track] | None) -> None:
        picture = Picture.of(image)
        width, height = picture.size
        if not self._frames:
            self._lay_out(width, height)
        self._frames += 1
        self._picture = width, height
        if self._finder and tracks is not None:
            self._keep(self._finder.add(tracks))
        steps = [] if tracks is None else self._stepper.advance(tracks, time, (width, height))
        # Until there is a target, the still is replaced at growing intervals, since clips often open in black.
        if self._span is None and (steps or self._frames.bit_count() == 1):
            self._still = picture.image.copy()
        if steps:
            self._span = (self._span[0] if self._span else time, time)
            self._frames_tracked += any(not step.coasting for step in steps)
            for step in steps:
                self._draw(step, time - self._span[0])

    def save(self, path: Path) -> None:
        write_png(path, self.render())

    def render(self) -> np.ndarray:
        if self._finder:
            self._keep(self._finder.finish())
        if only_flights := bool(self._longest and self._span and self._span[1] - self._span[0] > SHORT_SECONDS):
            self._draw_only_flights()
        width, height = self._size
        method = cv2.INTER_AREA if self._still.shape[1] > 1.5 * width else cv2.INTER_LINEAR
        scene = cv2.convertScaleAbs(cv2.resize(self._still, self._size, interpolation=method), alpha=0.6)
        if self._span:
            on_path = np.nonzero(self._coverage)
            colours = time_colours(self._seconds[on_path] / max(self._span[1] - self._span[0], 1e-6))
            alpha = self._coverage[on_path][:, None] / 255
            scene[on_path] = np.rint(alpha * colours + (1 - alpha) * scene[on_path])
        for flight in self._longest:
            if flight.path[0].time < flight.apex.time < flight.path[-1].time:
                apex = fixed_point(*self._fractions(flight.apex), self._size)
                cv2.circle(scene, apex, 6 << SUBPIXEL_BITS, (255, 255, 255), 2, cv2.LINE_AA, SUBPIXEL_BITS)
        picture = np.full((height + LEGEND_HEIGHT, max(width, _LEGEND_WIDTH), 3), style.INK, np.uint8)
        left = (picture.shape[1] - width) // 2
        picture[:height, left : left + width] = scene
        self._draw_legend(picture[height:], only_flights)
        return picture

    def _keep(self, flights: Iterable[Flight]) -> None:
        for flight in flights:
            self._flights += 1
            self._longest = heapq.nlargest(MAX_FLIGHTS, [*self._longest, flight], key=lambda kept: kept.seconds)

    def _draw_only_flights(self) -> None:
        assert self._span
        self._coverage[:] = 0
        for flight in sorted(self._longest, key=lambda flight: flight.apex.time):
            for start, end in itertools.pairwise([flight.path[0], *flight.path]):
                ends = *self._fractions(start), *self._fractions(end)
                self._draw(PathStep(*ends, end.time, flight.id, False, start is end), end.time - self._span[0])

    def _fractions(self, point: PathPoint) -> tuple[float, float]:
        return point.x / self._picture[0], point.y / self._picture[1]

    def _lay_out(self, width: int, height: int) -> None:
        scale = self._longer_side / max(width, height)
        self._size = scaled_size((width, height), scale)
        self._coverage = np.zeros(self._size[::-1], np.uint8)
        self._seconds = np.zeros(self._size[::-1], np.float32)

    def _draw(self, step: PathStep, seconds: float) -> None:
        start = fixed_point(step.x0, step.y0, self._size)
        end = fixed_point(step.x1, step.y1, self._size)
        width = max(round(self._longer_side / 1280 * (11 if step.first else 1 if step.coasting else 2)), 1)
        cv2.line(self._coverage, start, end, (255,), width, cv2.LINE_AA, SUBPIXEL_BITS)
        # Wider, so that the smooth edge has a time too.
        cv2.line(self._seconds, start, end, (seconds,), width + 3, cv2.LINE_8, SUBPIXEL_BITS)

    def _draw_legend(self, strip: np.ndarray, only_flights: bool) -> None:
        if self._span is None:
            style.put_text(strip, f"Nothing was tracked in {counted(self._frames, 'frame')}", 20, LEGEND_HEIGHT / 2, 13)
            return
        title = f"Tracked in {self._frames_tracked:,} of {self._frames:,} frames"
        if self._flights:
            flights = counted(self._flights, "flight")
            fewer = f"The {len(self._longest)} longest of " if self._flights > len(self._longest) else ""
            title = fewer + flights if only_flights else f"{title}; {flights}"
        style.put_text(strip, title, 20, 24, 13)
        x = 20
        for name, length, width in (("start", 0, 9), ("seen", 20, 2), ("predicted", 20, 1)):
            cv2.line(strip, (x + 4, 50), (x + 4 + length, 50), style.GREY, width, cv2.LINE_AA)
            style.put_text(strip, name, x + length + 15, 50, 11, style.GREY)
            x += length + style.text_width(name, 11) + 32
        if self._flights:
            cv2.circle(strip, (x + 4, 50), 5, style.GREY, 1, cv2.LINE_AA)
            style.put_text(strip, "apex", x + 15, 50, 11, style.GREY)
        length = round(0.36 * strip.shape[1])
        left = strip.shape[1] - 20 - length
        strip[19:30, left : left + length] = cv2.resize(_COLOURS.reshape(1, -1, 3), (length, 11))
        first, last = self._span
        for share in (0, 0.5, 1):
            label = time_label(first + share * (last - first), last)
            style.put_text(strip, label, left + share * (length - style.text_width(label, 11)), 50, 11, style.GREY)


def time_colours(shares: np.ndarray) -> np.ndarray:
    """The BGR colours for times from 0 at a path's start to 1 at its end."""
    return np.asarray(_COLOURS[(255 * shares).clip(0, 255).astype(np.uint8), 0])


def time_label(seconds: float, max_seconds: float) -> str:
    """The time in the form that suits a scale up to `max_seconds`."""
    if max_seconds < 100:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if max_seconds < 3600 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
