"""Frames and a subject's boxes in, the virtual camera's pictures out."""

import numpy as np

from nodes.crop.camera import Advice, CameraSettings, VirtualCamera
from nodes.crop.camera_cuts import CutFinder
from nodes.crop.camera_subject import SubjectPlace
from nodes.crop.reframe_windows import Size, cut_out, free_axis, output_size, window_size
from nodes.messages import Track, Views, Window


class Reframer:
    """The first frame fixes the output's size, since a video cannot change it."""

    def __init__(self, settings: CameraSettings, aspect: float, height: int | None = None) -> None:
        self._settings, self._aspect, self._height = settings, aspect, height
        self._cuts = CutFinder()
        self._size: Size | None = None

    def reframe(
        self, image: np.ndarray, time: float, track: Track | None, views: Views | None
    ) -> tuple[np.ndarray, Window]:
        picture = image.shape[1], image.shape[0]
        size = self._size = self._size or output_size(picture, self._aspect, self._height)
        # Dropping an odd row costs less sharpness than scaling it away.
        is_native = self._height is None and size == output_size(picture, self._aspect)
        window = size if is_native and min(picture) > 1 else window_size(picture, size[0] / size[1])
        axis = free_axis(picture, window)
        if cut := self._cuts.is_cut(image):
            self._camera, self._shot_began = VirtualCamera(self._settings, picture[axis], window[axis]), time
        box = np.array([0.0, 0.0, *window])
        box[axis], jumped = self._camera.follow(time, _sighting(track, axis), self._advice(views, window, axis))
        x, y, w, h = box.tolist()
        return cut_out(image, box, size), Window(x, y, w, h, cut or jumped)

    def _advice(self, views: Views | None, window: Size, axis: int) -> Advice | None:
        """The scores of the windows that are nearest in shape to ours."""
        if views is None or views.time < self._shot_began or not len(views.boxes):
            return None
        unlike = abs(views.boxes[:, 2:] - window).sum(axis=1)
        nearest = unlike == unlike.min()
        return views.boxes[nearest, axis] + views.boxes[nearest, axis + 2] / 2, views.scores[nearest]


def _sighting(track: Track | None, axis: int) -> SubjectPlace | None:
    if track is None or (box := track.box) is None or not np.isfinite(tuple(box)).all():
        return None
    return SubjectPlace(box.centre[axis], (box.w, box.h)[axis] / 2, track.state == "tracking")
