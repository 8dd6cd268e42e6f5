"""What `multi_tracker` does with a mask: it chooses the tracker, and keeps its state through a restart."""

from engine.kit.picture import Picture
from engine.kit.words import counted
from nodes.keepsakes import Keepsake
from nodes.messages import Mask, Track
from nodes.track.history import Origin
from nodes.track.keepsakes import IdRecord
from nodes.track.masked.tracker import ClosedTracker, OpenTracker, warm_up
from nodes.track.settings.masked import PopulationSettings, SeparationSettings, blob_tracking


class MaskFollower:
    def __init__(self, ids: IdRecord, keepsake: Keepsake) -> None:
        warm_up()
        self._ids = ids
        self._keepsake = keepsake
        self._settings = blob_tracking()
        self._last_id = ids.start
        self._open: OpenTracker | None = None
        self._closed: ClosedTracker | None = None
        self._rows = 0
        self._seen = 0
        self._found = 0

    def follow(
        self,
        now: Origin,
        mask: Mask | None,
        picture: Picture | None,
        size: tuple[int, int],
        count: int | None,
        coast: float,
    ) -> tuple[Track, ...]:
        """Without a `count`, a hidden object keeps its id for `coast` seconds, but has no track meanwhile.

        It has more often left than not, and a blob says nothing of where it would be.
        """
        if mask is None:
            return ()
        if count:
            self._open = None
            return self._follow_count(now, mask, count)
        self._closed = None
        self._open = self._open or OpenTracker(self._settings, SeparationSettings(), self._last_id)
        self._settings.coast = coast
        tracks = self._open.update(now, mask, size, picture)
        self._last_id = self._open.last_id
        self._ids.note(self._last_id)
        return tuple(track for track in tracks if track.state == "tracking")

    def finding(self) -> str:
        """For the closing message."""
        if self._closed and self._rows:
            missing = f", of the {self._closed.count} expected" if self._found < self._closed.count else ""
            return f"{counted(self._found, 'animal')}{missing}, in view {self._seen / self._rows:.0%} of the time."
        if self._ids.given:
            return f"{counted(self._ids.given, 'track')}."
        return "nothing was tracked, since the mask had no blob that lasted."

    def _follow_count(self, now: Origin, mask: Mask, count: int) -> tuple[Track, ...]:
        if not self._closed or self._closed.count != count:
            self._closed = ClosedTracker(count, PopulationSettings())
            if saved := self._keepsake.load():
                self._closed.restore(saved)
        tracks = self._closed.update(now, mask)
        self._rows += len(tracks)
        self._seen += sum(track.state == "tracking" for track in tracks)
        self._found = len(tracks)
        self._last_id = max([self._last_id, *(track.id or 0 for track in tracks)])
        if self._keepsake.is_due():
            self._keepsake.save(self._closed.to_json())
        return tracks
