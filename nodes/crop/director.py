"""What is to be in the picture: a selection, else the ball and its player, else the main subject and its group."""

import math
from collections import deque
from collections.abc import Sequence

from engine.kit.picture import Picture
from nodes.crop.detected_boxes import DetectedBoxes
from nodes.crop.heads import find_head, typical_head
from nodes.crop.identities import Identities
from nodes.crop.opening import OPENING_SECONDS, FrameTracks, first_sighting, predicted_backwards
from nodes.crop.play import BallInPlay
from nodes.crop.subject_selector import SubjectSelector, relative_distance, track_saliency
from nodes.detect.subjects import ANIMALS, PERSON, coco_name, has_head
from nodes.messages import Box, Framing, Track

_MIN_HEAD_SEARCH_WIDTH = 0.35
"""Picture heights. A narrower subject fits any window whole, so its head is not searched for."""
_HEAD_SECONDS = 0.25
"""The time between two searches for the head."""
_PLAYER_DISTANCE = 1.0
"""Sizes. A person this near to the ball is playing it."""
_MAX_WEIGHED = 6
"""Saliency is averaged over at most this many of the coming frames."""
MIN_ANIMAL_SPEED = 0.3
"""In its own lengths a second. An animal that is seen from the side and moves so fast has its head in front."""
MAX_REMEMBERED = 6
"""In each frame, the colours of this many of the most important things are noted."""
MAX_BACKDATING = 0.15
"""Seconds. A detector may take this long to look at a new shot. A subject found later may not have been there."""


class Director:
    """Decides what to frame. With `has_things`, a detector reports the objects. Without it, the ball is always
    followed.
    """

    def __init__(self, has_things: bool, follows_play: bool) -> None:
        self._follows_play = follows_play
        self._has_things = has_things
        self._identities = Identities()
        self._begin_shot(-math.inf)
        self._heads: deque[float] = deque(maxlen=5)
        self._head_of: tuple[int | None, float] = None, -math.inf

    def _begin_shot(self, time: float) -> None:
        self._identities.begin_shot()
        self._selector = SubjectSelector(self._identities.seniority)
        self._play = BallInPlay()
        self._detected = DetectedBoxes()
        self._shot_began = time
        self._seen_to = -math.inf

    def direct(self, frames: Sequence[FrameTracks], selected: Track | None, cut: bool) -> tuple[Track | None, Framing]:
        """`frames` are the present one, which has a picture, and any later of its shot. `cut` marks a shot's first."""
        now = frames[0]
        picture = now.picture
        assert picture
        if cut:
            self._begin_shot(now.time)
        if selected or not self._has_things:
            track = selected or now.ball
            boxes = (track.box,) if track and track.box else ()
            return track, Framing(boxes, bool(track and track.state == "tracking"), cut)
        for each in frames:
            if self._follows_play and each.time > self._seen_to:
                self._play.see(each.time, each.things, each.ball)
                self._seen_to = each.time
        people = [
            each for each in now.things if each.box and coco_name(each.label) == PERSON and each.state == "tracking"
        ]
        ball = self._play.ball(now.time, now.things, now.ball)
        if not ball and any(self._play.returns(each.time, each.things, each.ball) for each in frames[1:]):
            return None, Framing(
                (), False, cut
            )  # It is out of the picture, and the camera should head for where it returns.
        players = [each for each in people if ball and relative_distance(each, ball) < _PLAYER_DISTANCE]
        if ball and players:
            self._selector.prefer(min(players, key=lambda each: relative_distance(each, ball)))
        subjects = self._subjects(frames, picture.size)
        head = self._head(picture, now.time, subjects[0]) if subjects and has_head(subjects[0].label) else None
        kept = [box for box in (ball.box if ball else None, head, *(each.box for each in subjects)) if box]
        track = ball or next(iter(subjects), None)
        framing = Framing(tuple(kept), bool(track and track.state == "tracking"), cut)
        if ball or not track:
            return track, framing
        if first_sighting(track, frames) - now.time > MAX_BACKDATING:
            return None, framing
        return self._detected.fit(track, frames), framing

    def _subjects(self, frames: Sequence[FrameTracks], size: tuple[int, int]) -> list[Track]:
        """The subject and its companions. At a shot's opening, all objects that are found during it take part."""
        now = frames[0]
        opening = [each for each in frames if 0 <= each.time - self._shot_began < OPENING_SECONDS]
        for each in opening or [now]:
            seen = [track for track in each.things if track.state == "tracking" and track_saliency(track, size) > 0]
            seen = sorted(seen, key=lambda track: -track_saliency(track, size))[:MAX_REMEMBERED]
            if each.picture and (each is now or not all(map(self._identities.knows, seen))):
                self._identities.see(each.picture, each.time, seen)
        present = [*now.things, *predicted_backwards(opening, frames)]
        step = math.ceil(len(frames) / _MAX_WEIGHED)
        weighed = [present, *(each.things for each in frames[step::step])]
        subjects = self._selector.choose(now.time, weighed, size, bool(opening))
        if subjects and subjects[0].state == "tracking":
            others = [] if opening else [each for each in now.things if each.state == "tracking"]
            self._identities.note_subject(subjects[0], others)
        return subjects

    def _head(self, picture: Picture, time: float, track: Track) -> Box:
        box = track.box
        assert box
        if box.w < _MIN_HEAD_SEARCH_WIDTH * picture.size[1] or track.id != self._head_of[0]:
            self._heads.clear()
            self._head_of = track.id, -math.inf
        if box.w >= _MIN_HEAD_SEARCH_WIDTH * picture.size[1] and abs(time - self._head_of[1]) >= _HEAD_SECONDS:
            self._heads.append(_head_across(picture, track, box))
            self._head_of = track.id, time
        # A silhouette is often wrong, so the box's centre counts as one more measurement.
        return typical_head(box, (0.5 + sum(self._heads)) / (1 + len(self._heads)))


def _head_across(picture: Picture, track: Track, box: Box) -> float:
    """Where the head is, as a share of the box's width."""
    speed = track.vx or 0.0
    if coco_name(track.label) in ANIMALS and box.w > box.h and abs(speed) >= MIN_ANIMAL_SPEED * box.w:
        return float(speed > 0)
    small = picture.reduced(640)
    scale = small.shape[1] / picture.size[0]
    head = find_head(small, Box(*(value * scale for value in box)))
    return (head.centre[0] / scale - box.x) / box.w
