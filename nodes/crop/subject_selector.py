"""Selecting a video's main subject by saliency, with hysteresis so that the choice lasts."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from nodes.detect.subjects import saliency
from nodes.messages import Track

_TAKEOVER_RATIO = 2.0
"""Another object takes over once it is this many times as salient as the subject."""
_TAKEOVER_SECONDS = 4.0
"""It must stay so for this long, which outlasts a passer-by."""
_QUICK_TAKEOVER_RATIO = 4.0
"""An object this many times as salient shows that the choice was wrong."""
_QUICK_TAKEOVER_SECONDS = 1.5
"""It needs to stay so only for this long."""
_WAITING_SECONDS = 0.7
"""A subject that has vanished is waited for this long, unless another appears in its place."""
_MOTION_BONUS = 0.5
"""The extra share of saliency for an object that moves by its own size each second."""
_COMPANION_SHARE = 0.45
"""A companion has at least this share of the subject's saliency."""
_MAX_COMPANIONS = 4
MAX_SPEED = 3.0
"""Sizes per second. An unseen subject may have left its predicted position this fast."""
MAX_BYSTANDER_IOU = 0.3
"""A track that overlaps the seen subject by no more is someone else, and cannot be the subject under a new id."""


def track_saliency(track: Track, size: tuple[int, int]) -> float:
    """The saliency of a track in a picture of this size, which rises with its speed."""
    box = track.box
    if not box:
        return 0.0
    speed = min(math.hypot(track.vx or 0, track.vy or 0) / max(math.sqrt(box.w * box.h), 1), 1)
    return saliency(box, track.label, track.confidence, size) * (1 + _MOTION_BONUS * speed)


class SubjectSelector:
    """Selects the subject of one shot.

    `seniority` gives a positive rank to a subject from earlier in the video, and a higher one to a preferred subject.
    """

    def __init__(self, seniority: Callable[[Track], int]) -> None:
        self._seniority = seniority
        self._seen_at = -math.inf
        self._bystanders: set[int | None] = set()
        self._seen_later: set[int | None] = set()
        self._last: Track | None = None
        self._saliencies: dict[int | None, float] = {}
        self._outdone_since = math.inf

    def choose(
        self, time: float, frames: Sequence[Sequence[Track]], size: tuple[int, int], is_opening: bool
    ) -> list[Track]:
        """The subject and then its companions, nearest first. `frames` holds the present tracks, and any later ones.

        While a shot `is_opening`, an earlier subject who is recognised takes over at once.
        """
        saliencies: dict[int | None, float] = defaultdict(float)
        for track in (track for tracks in frames for track in tracks):
            saliencies[track.id] += track_saliency(track, size) / len(frames)
        # The past counts too, or one poor detection would unseat the subject.
        self._saliencies = saliencies = {
            key: value + 0.8 * (self._saliencies.get(key, value) - value) for key, value in saliencies.items()
        }
        present = [track for track in frames[0] if track.box and saliencies[track.id] > 0]
        self._seen_later = {each.id for tracks in frames[1:] for each in tracks if each.state == "tracking"}
        subject = self._subject(time, present, max(saliencies.values(), default=0), is_opening)
        if not subject:
            return []
        if subject.state == "tracking" or not self._last:
            self._note_sighting(time, subject, present)
        self._last = subject
        min_saliency = _COMPANION_SHARE * saliencies[subject.id]
        others = [each for each in present if each is not subject and saliencies[each.id] >= min_saliency]
        return [subject, *sorted(others, key=lambda each: relative_distance(each, subject))[:_MAX_COMPANIONS]]

    def prefer(self, track: Track) -> None:
        self._last = track
        self._outdone_since = math.inf

    def _note_sighting(self, time: float, subject: Track, present: list[Track]) -> None:
        self._seen_at = time
        box = subject.box
        self._bystanders = {each.id for each in present if box and each.box and each.box.iou(box) <= MAX_BYSTANDER_IOU}

    def _subject(self, time: float, present: list[Track], max_saliency: float, is_opening: bool) -> Track | None:
        saliencies = self._saliencies
        last = self._last
        best = max(present, key=lambda each: saliencies[each.id], default=None)
        if not best:
            return None
        familiar = [
            each
            for each in present
            if self._seniority(each) and _QUICK_TAKEOVER_RATIO * saliencies[each.id] > saliencies[best.id]
        ]
        senior = max(familiar, key=lambda each: (self._seniority(each), saliencies[each.id]), default=None)
        if not last:
            return senior or (best if _TAKEOVER_RATIO * saliencies[best.id] > max_saliency else None)
        own = self._continuation(time, last, present)
        if senior and is_opening and self._seniority(senior) > self._seniority(own or last):
            return senior
        if own is None:
            return (senior or best) if time - last.time > _WAITING_SECONDS else None
        is_outdone = saliencies[best.id] > _TAKEOVER_RATIO * saliencies[own.id]
        self._outdone_since = min(self._outdone_since, time) if is_outdone else math.inf
        wait = (
            _QUICK_TAKEOVER_SECONDS
            if saliencies[best.id] > _QUICK_TAKEOVER_RATIO * saliencies[own.id]
            else _TAKEOVER_SECONDS
        )
        return best if time - self._outdone_since >= wait else own

    def _continuation(self, time: float, last: Track, present: list[Track]) -> Track | None:
        """The subject's own track if that is or will be seen, else a new one near it, else its predicted place."""
        own = next((each for each in present if each.id == last.id), None)
        if own and (own.state == "tracking" or own.id in self._seen_later):
            return own
        reach = 1 + MAX_SPEED * min(time - self._seen_at, _WAITING_SECONDS)
        newcomers = [each for each in present if each.state == "tracking" and each.id not in self._bystanders]
        # Further off, only something of the same kind is the subject under a new id.
        near = [
            each for each in newcomers if relative_distance(each, last) < (reach if each.label == last.label else 1)
        ]
        return max(near, key=lambda each: (self._seniority(each), self._saliencies[each.id]), default=own)


def relative_distance(one: Track, other: Track) -> float:
    """The distance between the centres, in sizes of the larger box. A size is the square root of the area."""
    a = one.box
    b = other.box
    return math.dist(a.centre, b.centre) / max(math.sqrt(max(a.w * a.h, b.w * b.h)), 1) if a and b else math.inf
