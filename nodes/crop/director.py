"""What is to be in the picture: a selection, else the ball and its player, else the main subject and its group."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from engine.kit.picture import Picture
from nodes.crop.casting import Casting, apart
from nodes.crop.heads import find_head, usual_head
from nodes.crop.play import BallInPlay
from nodes.detect.subjects import PERSON, coco_name, has_head
from nodes.messages import Box, Framing, Track
from nodes.vision.cuts import CutDetector

# Of the picture's height. A narrower subject fits any window whole, so its head need not be sought.
_NARROW = 0.35
_HEAD_SECONDS = 0.25
# In their own mean sides, how near someone is to the ball who plays it.
_PLAYING = 1.0
# Of the frames ahead, only so many are weighed.
_MOST_WEIGHED = 6


class Seen(NamedTuple):
    time: float
    things: Sequence[Track]
    ball: Track | None


class Director:
    """With `has_things`, a detector says who is there. Without, the ball is followed whatever it does."""

    def __init__(self, has_things: bool, follows_play: bool) -> None:
        self._follows_play = follows_play
        self._has_things, self._cuts, self._seen_to = has_things, CutDetector(), -math.inf
        self._casting, self._play = Casting(), BallInPlay()
        self._heads: deque[float] = deque(maxlen=5)
        self._head_of: tuple[int | None, float] = None, -math.inf

    def direct(self, picture: Picture, frames: Sequence[Seen], selected: Track | None) -> tuple[Track | None, Framing]:
        """`frames` are the present one and any later."""
        now = frames[0]
        if cut := self._cuts.begins_shot(picture):
            self._casting, self._play, self._seen_to = Casting(), BallInPlay(), -math.inf
        if selected or not self._has_things:
            track = selected or now.ball
            boxes = (track.box,) if track and track.box else ()
            return track, Framing(boxes, bool(track and track.state == "tracking"), cut)
        for each in frames:
            if self._follows_play and each.time > self._seen_to:
                self._play.see(*each)
                self._seen_to = each.time
        people = [
            each for each in now.things if each.box and coco_name(each.label) == PERSON and each.state == "tracking"
        ]
        ball = self._play.ball(*now)
        if not ball and any(self._play.returns(*each) for each in frames[1:]):
            return None, Framing((), False, cut)  # It is out of the picture, and the camera had better go to meet it.
        players = [each for each in people if ball and apart(each, ball) < _PLAYING]
        if ball and players:
            self._casting.prefer(min(players, key=lambda each: apart(each, ball)))
        weighed = frames[:: math.ceil(len(frames) / _MOST_WEIGHED)]
        cast = self._casting.choose(now.time, [each.things for each in weighed], picture.size)
        head = self._head(picture, now.time, cast[0]) if cast and has_head(cast[0].label) else None
        kept = [box for box in (ball.box if ball else None, head, *(each.box for each in cast)) if box]
        track = ball or next(iter(cast), None)
        return track, Framing(tuple(kept), bool(track and track.state == "tracking"), cut)

    def _head(self, picture: Picture, time: float, track: Track) -> Box:
        box = track.box
        assert box
        if box.w < _NARROW * picture.size[1] or track.id != self._head_of[0]:
            self._heads.clear()
            self._head_of = track.id, -math.inf
        if box.w >= _NARROW * picture.size[1] and abs(time - self._head_of[1]) >= _HEAD_SECONDS:
            small = picture.reduced(640)
            scale = small.shape[1] / picture.size[0]
            head = find_head(small, Box(*(value * scale for value in box)))
            self._heads.append((head.centre[0] / scale - box.x) / box.w)
            self._head_of = track.id, time
        # A silhouette is often wrong, so the middle has a say too.
        return usual_head(box, (0.5 + sum(self._heads)) / (1 + len(self._heads)))
