"""What a tracker found in a whole run."""

from collections.abc import Sequence

from engine.kit.words import counted
from nodes.messages import Track

LITTLE = 0.1
"""Below this share of the frames, advice is due."""


class TrackingRecord:
    def __init__(self) -> None:
        self.frames = self._tracked = 0
        self.had_selection = False

    def add(self, tracks: Sequence[Track], has_selection: bool) -> None:
        self.frames += 1
        self.had_selection |= has_selection
        self._tracked += any(track.state == "tracking" for track in tracks)

    def describe(self, ids: int, remedy: str) -> str:
        if not self._tracked:
            return f"nothing was tracked in {counted(self.frames, 'frame')}. {remedy}"
        tracks = counted(ids, "track")
        found = f"{tracks}, seen in {self._tracked:,} of {counted(self.frames, 'frame')}."
        return f"only {found} {remedy}" if self._tracked < LITTLE * self.frames else found
