"""A subject's box as the detector gave it. A tracker's is smoothed, and so lags behind a turn or a stretch."""

from collections.abc import Sequence
from dataclasses import replace

from nodes.crop.opening import FrameTracks
from nodes.messages import Box, Track

MIN_IOU = 0.3
"""A detection that overlaps a track by less is of something else."""
MAX_GAP = 0.35
"""Seconds. Between two detections that are further apart, the tracker knows the path better than a straight line."""


class DetectedBoxes:
    """Interpolates between the subject's last detection and its next."""

    def __init__(self) -> None:
        self._id: int | None = None
        self._last: tuple[float, Box] | None = None

    def fit(self, track: Track, frames: Sequence[FrameTracks]) -> Track:
        """`frames` are the track's own and any later.

        Without a detection on each side it keeps its box, and counts as predicted: it may have stuck to what hid it.
        """
        if track.id != self._id:
            self._id = track.id
            self._last = None
        now = frames[0].time
        coming = ((each.time, _detection_of(track.id, each)) for each in frames if each.time - now <= MAX_GAP)
        end, after = next(((time, box) for time, box in coming if box), (now, None))
        if after and end == now:
            self._last = now, after
            return _with_box(track, after)
        if self._last is None:
            return track
        if not (after and 0 < end - self._last[0] <= MAX_GAP):
            return replace(track, state="coasting")
        start, before = self._last
        share = (now - start) / (end - start)
        return _with_box(track, Box(*(old + share * (new - old) for old, new in zip(before, after, strict=True))))


def _detection_of(target: int | None, frame: FrameTracks) -> Box | None:
    """The surest and closest of the detections that overlap no other track more."""
    boxes = {each.id: each.box for each in frame.things if each.box}
    if target not in boxes:
        return None
    own = boxes[target]
    candidates = [
        each
        for each in frame.detections
        if each.box.iou(own) >= max(MIN_IOU, *(each.box.iou(box) for box in boxes.values()))
    ]
    return max(candidates, key=lambda each: each.score * each.box.iou(own)).box if candidates else None


def _with_box(track: Track, box: Box) -> Track:
    return replace(track, x=box.x, y=box.y, w=box.w, h=box.h)
