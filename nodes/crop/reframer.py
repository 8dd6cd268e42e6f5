"""Reframing: cuts the virtual camera's window out of each frame."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Protocol

import numpy as np

from engine.kit.picture import Picture, Planes
from nodes.crop.camera import MAX_STEP, CameraSettings, PositionScores, VirtualCamera
from nodes.crop.camera_plan import Aim, Aims, PlannedCamera
from nodes.crop.camera_subject import SubjectPosition
from nodes.crop.reframe_windows import cut_out, free_axis, output_size, pixels_of, window_size
from nodes.messages import Box, Framing, Views, Window
from nodes.vision.black_bars import BlackBars
from nodes.vision.boxes import Size, has_area, holds

_MAX_FILL = 0.85
"""The share of the window that the subject and its group may fill."""
_MAX_STAYING_OFFSET = 0.4
"""Window lengths. At a cut, a subject this near to the window's centre needs no jump."""

Later = Sequence[tuple[float, Framing | None]]
"""The times of the frames to come, and their framings."""


class ReframeSettings(CameraSettings, Protocol):
    keep_bars: bool


class Reframer:
    """The first frame fixes the output's size, since a video cannot change it."""

    def __init__(self, settings: ReframeSettings, aspect: float, height: int | None, least_side: int) -> None:
        self._settings = settings
        self._aspect = aspect
        self._height = height
        self._least_side = least_side
        self._size: Size | None = None
        self._bars = BlackBars()
        self._area: Box | None = None
        """The part of the frame that is no black bar. The camera's places are measured from its corner."""

    def reframe(
        self, picture: Picture, time: float, framing: Framing, views: Views | None, later: Later | None
    ) -> tuple[np.ndarray | Planes, Window]:
        """With `later`, even if empty, the camera is planned."""
        area = Box(0, 0, *picture.size)
        if not self._settings.keep_bars:
            area = self._bars.picture_area(picture.image, time, framing.cut)
        room = int(area.w), int(area.h)
        size = self._size = self._size or output_size(room, self._aspect, self._height, self._least_side)
        # Dropping an odd row costs less sharpness than scaling it away.
        is_native = self._height is None and size == output_size(room, self._aspect)
        window = size if is_native and min(room) > 1 else window_size(room, size[0] / size[1])
        axis = free_axis(room, window)
        jumped = False
        origin = (area.x, area.y)[axis]
        aim = aim_at(framing, axis, window[axis], origin)
        cut = area != self._area or (framing.cut and not self._may_stay(aim, window[axis]))
        if cut:
            kind = VirtualCamera if later is None else PlannedCamera
            self._camera = kind(self._settings, room[axis], window[axis])
            self._area = area
            self._shot_began = self._time = time
        box = np.array([0.0, 0.0, *window])
        position_scores = self._position_scores(views, window, axis, origin)
        if isinstance(self._camera, PlannedCamera):
            home = (
                room[axis] / 2
                if position_scores is None
                else position_scores[0][np.nan_to_num(position_scores[1], nan=-1e9).argmax()]
            )
            step = min(max(time - self._time, 0), MAX_STEP)
            coming = partial(_aims, time, framing, later or (), axis, window[axis], origin)
            box[axis] = self._camera.follow(step, coming, home)
        else:
            sighting = aim and SubjectPosition(aim.wider_centre, aim.wider_radius, aim.is_seen)
            box[axis], jumped = self._camera.follow(time, sighting, position_scores)
        x, y, w, h = box.tolist()
        self._time = time
        self._middle = box[axis] + window[axis] / 2
        return cut_out(pixels_of(picture.image, area), box, size), Window(area.x + x, area.y + y, w, h, cut or jumped)

    def _may_stay(self, aim: Aim | None, window: int) -> bool:
        """A flash or a jolt can look like a cut. If the subject is still well in view, there is no need to jump."""
        return isinstance(self._camera, PlannedCamera) and bool(
            aim and abs(aim.centre - self._middle) < _MAX_STAYING_OFFSET * window
        )

    def _position_scores(self, views: Views | None, window: Size, axis: int, origin: float) -> PositionScores | None:
        """The scores of the windows that are nearest in shape to ours."""
        if views is None or views.time < self._shot_began or not len(views.boxes):
            return None
        unlike = abs(views.boxes[:, 2:] - window).sum(axis=1)
        nearest = unlike == unlike.min()
        return views.boxes[nearest, axis] + views.boxes[nearest, axis + 2] / 2 - origin, views.scores[nearest]


def aim_at(framing: Framing | None, axis: int, window: int, origin: float = 0) -> Aim | None:
    """The first box, and with it as many of the others as fit. Of a body round it, as much as fits.

    Places are measured from `origin`.
    """
    boxes = [box for box in framing.boxes if has_area(box)] if framing else []
    if not (framing and boxes):
        return None
    (low, high), *others = ((corner[axis], corner[axis] + corner[axis + 2]) for corner in map(tuple, boxes))
    must = ((low + high) / 2 - origin, (high - low) / 2)
    max_length = max(_MAX_FILL * window, high - low)
    for box, (start, end) in zip(boxes[1:], others, strict=True):
        if max(high, end) - min(low, start) <= max_length:
            low = min(low, start)
            high = max(high, end)
        elif holds(box, boxes[0].centre):
            low = min(max((start + end - max_length) / 2, high - max_length), low)
            high = low + max_length
    return Aim(*must, (low + high) / 2 - origin, (high - low) / 2, framing.is_seen)


def _aims(time: float, framing: Framing, later: Later, axis: int, window: int, origin: float) -> Aims:
    """To the end of the shot."""
    aims = [(0.0, aim_at(framing, axis, window, origin))]
    seconds = 0.0
    for then, each in itertools.takewhile(lambda pair: not (pair[1] and pair[1].cut), later):
        seconds += min(max(then - time, 0), MAX_STEP)
        time = then
        aims.append((seconds, aim_at(each, axis, window, origin)))
    return aims
