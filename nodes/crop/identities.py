"""Recognising a video's subjects after a cut, where a tracker has given everyone a new id."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Track
from nodes.vision.colour_signature import box_signature, similarity

MIN_SIMILARITY = 0.7
"""The Bhattacharyya coefficient from which two colour signatures may be of one object."""
SAMPLE_SECONDS = 0.3
"""How often a track's colours are noted."""
MAX_SIGNATURES = 12
"""How many are kept for each identity."""
MAX_IDENTITIES = 24
"""Beyond this, whoever has been away longest is forgotten, and earlier subjects last of all."""


@dataclass(eq=False)
class _Identity:
    signatures: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=MAX_SIGNATURES))
    sampled_at: float = -math.inf

    def similarity(self, signature: np.ndarray) -> float:
        return max(similarity(signature, each) for each in self.signatures)


class Identities:
    """Who has been seen, and in which order they are preferred as the subject.

    Companions are remembered too, so that one who is alone in a shot is not taken for the subject.
    """

    def __init__(self) -> None:
        self._known: list[_Identity] = []
        self._subjects: list[_Identity] = []
        """Those who have been the subject, the most preferred first."""
        self._by_track: dict[int | None, _Identity] = {}

    def begin_shot(self) -> None:
        self._by_track = {}

    def see(self, picture: Picture, time: float, tracks: Sequence[Track]) -> None:
        """Recognise the new among these tracks, which are all seen in the picture, and note everyone's colours."""
        new = {each.id: box_signature(picture, each.box) for each in tracks if each.box and not self.knows(each)}
        taken = {self._by_track[each.id] for each in tracks if self.knows(each)}
        pairs = [(known.similarity(new[key]), key, known) for key in new for known in self._known]
        for score, key, known in sorted(pairs, key=lambda pair: -pair[0]):
            if score >= MIN_SIMILARITY and key not in self._by_track and known not in taken:
                self._by_track[key] = known
                taken.add(known)
        for track in tracks:
            if not self.knows(track):
                self._known.append(_Identity())
                self._by_track[track.id] = self._known[-1]
            identity = self._by_track[track.id]
            if track.box and abs(time - identity.sampled_at) >= SAMPLE_SECONDS:
                identity.signatures.append(box_signature(picture, track.box))
                identity.sampled_at = time
        if new:
            self._forget(time, {track.id for track in tracks})

    def knows(self, track: Track) -> bool:
        return track.id in self._by_track

    def seniority(self, track: Track) -> int:
        """Higher for a more preferred subject, and 0 for whoever has never been one."""
        identity = self._by_track.get(track.id)
        return len(self._subjects) - self._subjects.index(identity) if identity in self._subjects else 0

    def note_subject(self, subject: Track, others: Sequence[Track]) -> None:
        """The subject now comes before these others, but not before an earlier subject who is merely out of view."""
        identity = self._by_track.get(subject.id)
        if identity is None:
            return
        if identity not in self._subjects:
            self._subjects.append(identity)
        place = len(self._subjects) - max(map(self.seniority, [subject, *others]))
        self._subjects.remove(identity)
        self._subjects.insert(place, identity)

    def _forget(self, time: float, present: set[int | None]) -> None:
        def claim(identity: _Identity) -> tuple[bool, bool, float]:
            age = abs(time - identity.sampled_at)
            return age <= SAMPLE_SECONDS, identity in self._subjects, -age

        self._known = sorted(self._known, key=claim, reverse=True)[:MAX_IDENTITIES]
        self._subjects = [each for each in self._subjects if each in self._known]
        tracks = sorted(self._by_track, key=present.__contains__)[-2 * MAX_IDENTITIES :]
        self._by_track = {key: self._by_track[key] for key in tracks if self._by_track[key] in self._known}
