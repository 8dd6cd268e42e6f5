"""Choosing whom a video is about, and staying with them."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from nodes.detect.subjects import importance
from nodes.messages import Track

# A rival takes over once it has been so many times as important for so many seconds, which outlasts a passer-by.
_TIMES = 2.0
_SECONDS = 4.0
# One that dwarfs the subject shows that the choice was wrong, and waits less.
_DWARFING = 4.0
_DWARFING_SECONDS = 1.5
# Seconds for which a subject who has vanished is waited for, unless someone turns up in their place.
_WAITING = 0.7
# How much more something counts that moves by its own size each second.
_LIVELY = 0.5
# A companion has this share of the subject's importance.
_COMPANION = 0.45
_MAX_COMPANIONS = 4
MAX_PACE = 3.0
"""In its own mean sides a second: how fast an unseen subject may have moved away from its predicted place."""
MAX_BYSTANDER_IOU = 0.3
"""A track that overlaps the seen subject by no more is someone else, and cannot be the subject under a new id."""


def worth(track: Track, size: tuple[int, int]) -> float:
    box = track.box
    if not box:
        return 0.0
    pace = min(math.hypot(track.vx or 0, track.vy or 0) / max(math.sqrt(box.w * box.h), 1), 1)
    return importance(box, track.label, track.confidence, size) * (1 + _LIVELY * pace)


class Casting:
    """For one shot. `seniority` is positive for a subject from earlier in the video, and higher for a preferred one."""

    def __init__(self, seniority: Callable[[Track], int]) -> None:
        self._seniority = seniority
        self._seen_at = -math.inf
        self._bystanders: set[int | None] = set()
        self._seen_later: set[int | None] = set()
        self._last: Track | None = None
        self._worths: dict[int | None, float] = {}
        self._outdone_since = math.inf

    def choose(
        self, time: float, frames: Sequence[Sequence[Track]], size: tuple[int, int], is_opening: bool
    ) -> list[Track]:
        """The subject and then its companions, nearest first. `frames` holds the present tracks, and any later ones.

        While a shot `is_opening`, an earlier subject who is recognised takes over at once.
        """
        worths: dict[int | None, float] = defaultdict(float)
        for track in (track for tracks in frames for track in tracks):
            worths[track.id] += worth(track, size) / len(frames)
        # The past counts too, or one poor detection would unseat the subject.
        self._worths = worths = {
            key: value + 0.8 * (self._worths.get(key, value) - value) for key, value in worths.items()
        }
        present = [track for track in frames[0] if track.box and worths[track.id] > 0]
        self._seen_later = {each.id for tracks in frames[1:] for each in tracks if each.state == "tracking"}
        subject = self._subject(time, present, max(worths.values(), default=0), is_opening)
        if not subject:
            return []
        if subject.state == "tracking" or not self._last:
            self._note_sighting(time, subject, present)
        self._last = subject
        least = _COMPANION * worths[subject.id]
        others = [each for each in present if each is not subject and worths[each.id] >= least]
        return [subject, *sorted(others, key=lambda each: apart(each, subject))[:_MAX_COMPANIONS]]

    def prefer(self, track: Track) -> None:
        self._last = track
        self._outdone_since = math.inf

    def _note_sighting(self, time: float, subject: Track, present: list[Track]) -> None:
        self._seen_at = time
        box = subject.box
        self._bystanders = {each.id for each in present if box and each.box and each.box.iou(box) <= MAX_BYSTANDER_IOU}

    def _subject(self, time: float, present: list[Track], most: float, is_opening: bool) -> Track | None:
        worths = self._worths
        last = self._last
        best = max(present, key=lambda each: worths[each.id], default=None)
        if not best:
            return None
        familiar = [each for each in present if self._seniority(each) and _DWARFING * worths[each.id] > worths[best.id]]
        senior = max(familiar, key=lambda each: (self._seniority(each), worths[each.id]), default=None)
        if not last:
            return senior or (best if _TIMES * worths[best.id] > most else None)
        own = self._continuation(time, last, present)
        if senior and is_opening and self._seniority(senior) > self._seniority(own or last):
            return senior
        if own is None:
            return (senior or best) if time - last.time > _WAITING else None
        is_outdone = worths[best.id] > _TIMES * worths[own.id]
        self._outdone_since = min(self._outdone_since, time) if is_outdone else math.inf
        wait = _DWARFING_SECONDS if worths[best.id] > _DWARFING * worths[own.id] else _SECONDS
        return best if time - self._outdone_since >= wait else own

    def _continuation(self, time: float, last: Track, present: list[Track]) -> Track | None:
        """The subject's own track if that is or will be seen, else a new one near it, else its predicted place."""
        own = next((each for each in present if each.id == last.id), None)
        if own and (own.state == "tracking" or own.id in self._seen_later):
            return own
        reach = 1 + MAX_PACE * min(time - self._seen_at, _WAITING)
        newcomers = [each for each in present if each.state == "tracking" and each.id not in self._bystanders]
        # Further off, only something of the same kind is the subject under a new id.
        near = [each for each in newcomers if apart(each, last) < (reach if each.label == last.label else 1)]
        return max(near, key=lambda each: (self._seniority(each), self._worths[each.id]), default=own)


def apart(one: Track, other: Track) -> float:
    """The distance between their middles, in the mean sides of the larger."""
    a = one.box
    b = other.box
    return math.dist(a.centre, b.centre) / max(math.sqrt(max(a.w * a.h, b.w * b.h)), 1) if a and b else math.inf
