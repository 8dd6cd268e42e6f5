"""Where things were in a shot's first frames, before the detector had found them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.kit.picture import Picture
from nodes.messages import Detection, Track

OPENING_SECONDS = 0.5
"""Whatever is first found this soon after a cut is taken to have been in the shot from its start."""
VELOCITY_SECONDS = 0.25
"""A track's velocity in the picture is measured over this time from its first sighting."""


class FrameTracks(NamedTuple):
    """One frame's tracks. A frame ahead has a picture only if the pictures look ahead too."""

    time: float
    things: Sequence[Track]
    ball: Track | None
    picture: Picture | None
    detections: Sequence[Detection] = ()


def predicted_backwards(opening: Sequence[FrameTracks], frames: Sequence[FrameTracks]) -> list[Track]:
    """For the first of `frames`, a coasting track for each thing that turns up later in the `opening`."""
    now = frames[0]
    known = {track.id for track in now.things}
    predicted = []
    for frame in opening[1:]:
        for track in frame.things:
            if track.id not in known and track.box:
                known.add(track.id)
                predicted.append(_moved_back(track, frame.time, frames))
    return predicted


def first_sighting(track: Track, frames: Sequence[FrameTracks]) -> float:
    """The time of the first of `frames` that holds the track."""
    return next((frame.time for frame in frames if any(each.id == track.id for each in frame.things)), math.inf)


def _moved_back(first: Track, found_at: float, frames: Sequence[FrameTracks]) -> Track:
    """A new track has no velocity of its own yet, so it is taken from the boxes that follow."""
    assert first.box
    start = first.box.centre
    x = first.box.x
    y = first.box.y
    path = [
        (frame.time - found_at, track.box.centre)
        for frame in frames
        if 0 < frame.time - found_at <= VELOCITY_SECONDS
        for track in frame.things
        if track.id == first.id and track.box
    ]
    if path:
        seconds, end = path[-1]
        share = (found_at - frames[0].time) / seconds
        x -= share * (end[0] - start[0])
        y -= share * (end[1] - start[1])
    number = first.frame - sum(frame.time < found_at for frame in frames)
    return replace(first, frame=number, time=round(frames[0].time, 6), state="coasting", x=x, y=y)
