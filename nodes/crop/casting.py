"""Choosing whom a video is about, and staying with them."""

import math
from collections import defaultdict
from collections.abc import Sequence

from nodes.detect.subjects import importance
from nodes.messages import Track

# A rival takes over once it has been so many times as important for so many seconds, which outlasts a passer-by.
_TIMES, _SECONDS = 2.0, 4.0
# One that dwarfs the subject shows that the choice was wrong, and waits less.
_DWARFING, _DWARFING_SECONDS = 4.0, 1.5
# Seconds for which a subject who has vanished is waited for, unless someone turns up in their place.
_WAITING = 0.7
# How much more something counts that moves by its own size each second.
_LIVELY = 0.5
# A companion has this share of the subject's importance.
_COMPANION, _MOST_COMPANIONS = 0.45, 4


def worth(track: Track, size: tuple[int, int]) -> float:
    if not (box := track.box):
        return 0.0
    pace = min(math.hypot(track.vx or 0, track.vy or 0) / max(math.sqrt(box.w * box.h), 1), 1)
    return importance(box, track.label, track.confidence, size) * (1 + _LIVELY * pace)


class Casting:
    """For one shot."""

    def __init__(self) -> None:
        self._last: Track | None = None
        self._worths: dict[int | None, float] = {}
        self._outdone_since = math.inf

    def choose(self, time: float, frames: Sequence[Sequence[Track]], size: tuple[int, int]) -> list[Track]:
        """The subject and then its companions, nearest first. `frames` holds the present tracks, and any later ones."""
        worths: dict[int | None, float] = defaultdict(float)
        for track in (track for tracks in frames for track in tracks):
            worths[track.id] += worth(track, size) / len(frames)
        # The past counts too, or one poor detection would unseat the subject.
        self._worths = worths = {
            key: value + 0.8 * (self._worths.get(key, value) - value) for key, value in worths.items()
        }
        present = [track for track in frames[0] if track.box and worths[track.id] > 0]
        if not (subject := self._subject(time, present, max(worths.values(), default=0))):
            return []
        self._last, least = subject, _COMPANION * worths[subject.id]
        others = [each for each in present if each is not subject and worths[each.id] >= least]
        return [subject, *sorted(others, key=lambda each: apart(each, subject))[:_MOST_COMPANIONS]]

    def prefer(self, track: Track) -> None:
        self._last, self._outdone_since = track, math.inf

    def _subject(self, time: float, present: list[Track], most: float) -> Track | None:
        worths, last = self._worths, self._last
        best = max(present, key=lambda each: worths[each.id], default=None)
        if not (last and best):
            return best if best and _TIMES * worths[best.id] > most else None
        own = next((each for each in present if each.id == last.id and each.state == "tracking"), None)
        if own is None:
            # The detector has lost it, or has given it a new id.
            near = [each for each in present if apart(each, last) < 1 and each.state == "tracking"]
            near = near or [each for each in present if each.id == last.id]
            own = max(near, key=lambda each: worths[each.id], default=None)
        if own is None:
            return best if time - last.time > _WAITING else None
        is_outdone = worths[best.id] > _TIMES * worths[own.id]
        self._outdone_since = min(self._outdone_since, time) if is_outdone else math.inf
        wait = _DWARFING_SECONDS if worths[best.id] > _DWARFING * worths[own.id] else _SECONDS
        return best if time - self._outdone_since >= wait else own


def apart(one: Track, other: Track) -> float:
    """The distance between their middles, in the mean sides of the larger."""
    a, b = one.box, other.box
    return math.dist(a.centre, b.centre) / max(math.sqrt(max(a.w * a.h, b.w * b.h)), 1) if a and b else math.inf
