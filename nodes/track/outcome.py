"""What a tracker found in a whole run."""

from collections.abc import Sequence

from engine.kit.words import counted
from nodes.keepsakes import RunCounts
from nodes.messages import Track

MIN_TRACKED_SHARE = 0.1
"""If the target was tracked in a smaller share of the frames, the closing message gives advice."""


class TrackingRecord:
    """`counts` holds the number of `frames`, and of those in which a target was `tracked` or `selected`."""

    def __init__(self, counts: RunCounts) -> None:
        self.counts = counts

    def add(self, tracks: Sequence[Track], has_selection: bool) -> None:
        self.counts["frames"] += 1
        self.counts["selected"] += has_selection
        self.counts["tracked"] += any(track.state == "tracking" for track in tracks)
        self.counts.save()

    def describe(self, ids: int, remedy: str) -> str:
        frames = self.counts["frames"]
        tracked = self.counts["tracked"]
        if not tracked:
            return f"nothing was tracked in {counted(frames, 'frame')}. {remedy}"
        found = f"{counted(ids, 'track')}, seen in {tracked:,} of {counted(frames, 'frame')}."
        return f"only {found} {remedy}" if tracked < MIN_TRACKED_SHARE * frames else found
