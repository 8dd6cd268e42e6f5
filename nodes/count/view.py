"""Keeping lines and zones on the scene when the camera is knocked or sways, and noticing scene cuts."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Place, Track
from nodes.vision.boxes import Point, Size
from nodes.vision.cuts import CutDetector
from nodes.vision.registration import ViewRegistration

_log = logging.getLogger(__name__)

NOTICEABLE_SHIFT = 0.02
"""A share of the picture. The user is told once the view has moved this far."""
MAX_SHIFT = 1 / 3
"""A share of the picture. A view that moves further is of a travelling camera, or is filled by a conveyor belt."""
JOLT = 0.02
"""A share of the picture. A step that differs this much from the one before can throw the tracker's boxes off."""
JOLT_SECONDS = 0.5
"""Nothing is counted for this long after a jolt, while the detector corrects the boxes."""
_IDENTITY = np.eye(3)
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)


class SceneView:
    """Maps between the present picture and the reference view, which is the one that the places were drawn on."""

    def __init__(self, node: str, transform: np.ndarray | None = None) -> None:
        """`node` is the counter's name, for messages. After a restart, `transform` is the one that was saved."""
        self._node = node
        self._cuts = CutDetector()
        self._registration: ViewRegistration | None = ViewRegistration(transform)
        self._first_view: ViewRegistration | None = self._registration
        self._step = np.zeros((2, 4))
        self._jolted_at = -math.inf
        self.notes: dict[str, str] = {}
        """What the user has been told, by its kind."""
        self.has_jumped = False
        """Whether the last picture changed the reference view, so that earlier positions no longer compare."""

    @property
    def transform(self) -> np.ndarray:
        """From the reference view to the picture, both in fractions of the picture."""
        return self._registration.transform if self._registration else _IDENTITY

    @property
    def has_moved(self) -> bool:
        return self._registration is not None and self._registration.has_moved

    def update(self, picture: Picture, time: float, has_places: bool, follows: bool) -> bool:
        """Whether the picture begins another scene. Only if it `follows` does the view move with the camera."""
        was_first_view = self._cuts.is_first_view
        is_cut = self._cuts.is_cut(picture)
        self.has_jumped = False
        if is_cut or self._cuts.is_first_view != was_first_view:
            if was_first_view:
                self._first_view = self._registration
            self._change_reference(self._first_view if self._cuts.is_first_view else ViewRegistration())
        if is_cut and has_places and not self._cuts.is_first_view:
            self._tell("cut", f"The video cuts to another view at {time:.1f} s, for which the places were not drawn.")
        if not (has_places and follows):
            if self.has_moved:
                self.take_as_reference()
        elif self._registration:
            self._follow(self._registration, picture, time)
        return is_cut

    def take_as_reference(self) -> None:
        """The places now belong to the next picture, as when they have just been drawn on it."""
        self._change_reference(ViewRegistration())

    def is_steady(self, time: float) -> bool:
        return not 0 <= time - self._jolted_at < JOLT_SECONDS

    def to_reference(self, tracks: Sequence[Track], size: Size) -> tuple[Track, ...]:
        """The tracks with their boxes in the reference view. Their velocities are against the scene already."""
        inverse = _in_pixels(np.linalg.inv(self.transform), size)
        return tuple(_mapped_track(track, inverse) for track in tracks)

    def to_picture(self, place: Place, size: Size) -> Place:
        affine = _in_pixels(self.transform, size)
        return replace(place, points=tuple(_mapped_point(point, affine) for point in place.points))

    def _change_reference(self, registration: ViewRegistration | None) -> None:
        self.has_jumped = self.has_moved or (registration is not None and registration.has_moved)
        self._registration = registration
        self._step = np.zeros((2, 4))

    def _follow(self, registration: ViewRegistration, picture: Picture, time: float) -> None:
        before = registration.transform
        if not registration.update(picture, self._cuts.samples, time):
            self._step[:] = 0
            return
        step = ((registration.transform - before) @ _CORNERS)[:2]
        if np.abs(step - self._step).max() > JOLT:
            self._jolted_at = time
        self._step = step
        shift = np.abs(registration.transform @ _CORNERS - _CORNERS).max()
        if shift > MAX_SHIFT:
            self._change_reference(None)
            self.notes.pop("moved", None)
            self._tell(
                "left",
                f"The camera's view has moved too far to follow at {time:.1f} s, so the places now stay where they are "
                f"in the picture. If that is meant, set {self._node}.follow=false.",
            )
        elif shift > NOTICEABLE_SHIFT:
            self._tell("moved", f"The camera has moved at {time:.1f} s, and the places have moved with the scene.")

    def _tell(self, kind: str, text: str) -> None:
        if kind not in self.notes:
            self.notes[kind] = text
            _log.warning("%s", text)


def _in_pixels(transform: np.ndarray, size: Size) -> list[float]:
    """The six numbers of the 2x3 affine map."""
    scale = np.array([*size, 1.0])
    return (transform * scale[:, None] / scale)[:2].ravel().tolist()


def _mapped_point(point: Point, affine: list[float]) -> Point:
    a, b, right, c, d, down = affine
    return a * point[0] + b * point[1] + right, c * point[0] + d * point[1] + down


def _mapped_box(box: Box, affine: list[float]) -> Box:
    x, y = _mapped_point(box.centre, affine)
    zoom = math.sqrt(abs(affine[0] * affine[4] - affine[1] * affine[3]))
    return Box(x - zoom * box.w / 2, y - zoom * box.h / 2, zoom * box.w, zoom * box.h)


def _mapped_track(track: Track, affine: list[float]) -> Track:
    box = track.box
    if not box:
        return track
    x, y, w, h = _mapped_box(box, affine)
    first = track.first and replace(track.first, box=_mapped_box(track.first.box, affine))
    return replace(track, x=x, y=y, w=w, h=h, _first=first)
