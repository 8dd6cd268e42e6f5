"""The paths and the heat map over a still of the arena. They are drawn as the run goes, in constant memory."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from engine.kit.picture import Picture
from nodes.display import style
from nodes.display.steps import SUBPIXEL_BITS, Stepper, fixed_point
from nodes.messages import Place, Track
from nodes.vision.boxes import scaled_size

LONGER_SIDE = 900
"""Pixels."""
HEAT_CELL = 6
"""The side of the heat map's cells, in those pixels."""
HEAT_BLUR = 1.5
"""Cells. The standard deviation of its smoothing."""
_JPEG_QUALITY = 85


class ArenaPictures:
    def __init__(self) -> None:
        self._stepper = Stepper()
        self._frames = 0
        self._places: Sequence[Place] = ()

    def add(self, picture: Picture, time: float, step: float, tracks: Sequence[Track], places: Sequence[Place]) -> None:
        """`step` is the seconds that this frame stands for."""
        if not self._frames:
            self._size = scaled_size(picture.size, LONGER_SIDE / max(picture.size))
            self._paths = np.zeros((*self._size[::-1], 4), np.uint8)
            self._seconds = np.zeros(scaled_size(self._size, 1 / HEAT_CELL)[::-1], np.float64)
        self._frames += 1
        if self._frames in (1, 30):  # Clips often open in black.
            self._still = cv2.resize(picture.image, self._size, interpolation=cv2.INTER_AREA)
        self._places = places
        self._picture_size = picture.size
        rows, columns = self._seconds.shape
        for move in self._stepper.advance(tracks, time, picture.size):
            ends = fixed_point(move.x0, move.y0, self._size), fixed_point(move.x1, move.y1, self._size)
            colour = (*style.IDS[move.id % len(style.IDS)], 255)
            cv2.line(self._paths, *ends, colour, 2, cv2.LINE_AA, SUBPIXEL_BITS)
            if 0 <= move.x1 < 1 and 0 <= move.y1 < 1:
                self._seconds[int(move.y1 * rows), int(move.x1 * columns)] += step

    def encoded(self) -> tuple[str, str]:
        """The paths and the heat map, as JPEGs in base64. They are empty if there was no frame."""
        if not self._frames:
            return "", ""
        scene = cv2.cvtColor(cv2.cvtColor(self._still, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) * 0.6
        # Smooth lines on a clear layer leave their colours multiplied by their alpha.
        paths = scene * (1 - self._paths[..., 3:] / 255) + self._paths[..., :3]
        heat = cv2.resize(cv2.GaussianBlur(self._seconds, (0, 0), HEAT_BLUR), self._size)
        # The root keeps one resting place from hiding all the rest.
        heat = np.sqrt(heat / max(heat.max(), 1e-9))
        colours = cv2.applyColorMap((60 + 195 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
        opacity = np.minimum(5 * heat, 0.9)[..., None]
        return self._finished(paths), self._finished(scene * (1 - opacity) + colours * opacity)

    def _finished(self, levels: np.ndarray) -> str:
        image = cv2.convertScaleAbs(levels)
        for place in self._places:
            corners = np.rint(np.multiply(place.points, self._size) / self._picture_size).astype(np.int32)
            cv2.polylines(image, [corners], place.is_zone, style.WHITE, 1, cv2.LINE_AA)
            x, y = min(corners.tolist(), key=lambda corner: corner[::-1])
            style.put_text(image, place.name, x + 8, y + 18, 14)
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1]
        return base64.b64encode(jpeg.data).decode()
