"""The `hindsight` node."""

import math
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from engine import Node, Stamp
from engine.kit.words import counted
from nodes.hindsight.scale import Magnification, Ruler, in_metres, length_of, metres_per_pixel, motion_of
from nodes.keepsakes import Keepsake, RunCounts
from nodes.messages import Hit, Motion, Rivals, Track

if TYPE_CHECKING:
    from nodes.hindsight.smoother import PathSmoother

LIVE_DELAY = 0.4
"""Seconds. A live run waits this long for later frames before it reports a hit."""
MIN_MEASURED_WIDTH = 10
"""Pixels. A smaller ball's size says little of the scale."""


class Judged(NamedTuple):
    tracks: tuple[Track, ...]
    """One for each target, also while it is lost; the rows of `path.csv`."""
    hits: tuple[Hit, ...]
    motion: tuple[Motion, ...]
    """Each target in metres, given a `ruler` or a `diameter`."""


class Hindsight(Node):
    """Choose the best whole path among a tracker's candidates, bridge its gaps, and smooth it between bounces.

    Give `rivals` as `{from: tracker.rivals, ahead: 2}`. Without that, or live, the `tracks` pass unchanged.
    """

    is_quick = True
    kernel_modules = ("nodes.hindsight.smoother",)
    read_at_start = ("hits",)

    hits: bool = False
    """List the hits and bounces."""
    ruler: Ruler | None = None
    """A known length at the ball's distance: x1, y1, x2, y2 in the first frame, and the metres between those points."""
    diameter: Annotated[float, Field(gt=0, le=2)] | None = None
    """The ball's size in metres, such as 0.067 for tennis, where there is no `ruler`."""

    def check(self) -> None:
        if self.ruler and not all(0 < each < math.inf for each in (length_of(self.ruler), self.ruler[4])):
            raise ValueError("ruler takes two points and the metres between them, as in [100, 400, 600, 400, 1.0]")

    def open(self) -> None:
        wiring = self.context.inputs.get("rivals")
        self._sees_ahead = bool(wiring and wiring.ahead)
        if wiring and (self._sees_ahead or self.hits):
            from nodes.hindsight import smoother

            smoother.warm_up()
        self._smoothers: list[tuple[tuple[int, int], PathSmoother]] = []
        self._seen = 0
        self._last_id = 0
        # The frames, those with a path, each kind of hit, and the top speed in millimetres a second.
        self._counts = RunCounts(self.context.keepsake("counts"))
        self._widths: dict[int, float] = {}
        self._widths_size = (0, 0)
        self._smallest = math.inf
        self._magnification = Magnification(Keepsake(self.context.keepsake("size")))

    def process(self, tracks: tuple[Track, ...], rivals: Rivals | None) -> Judged:
        if self.ruler:
            self._magnification.update(self.context.picture_size(), rivals)
            self._counts["other view"] += not self._magnification.value
        hits: tuple[Hit, ...] = ()
        if rivals and self._sees_ahead:
            tracks, hits = self._with_hindsight(rivals)
        elif rivals and self.hits:
            hits = self._with_delay(rivals)
        self._counts["frames"] += 1
        self._counts["found"] += any(track.id for track in tracks)
        hits = hits if self.hits else ()
        for hit in hits:
            self._counts[hit.kind] += 1
        motions = self._motions(tracks) if self.ruler or self.diameter else ()
        self._counts.save(has_news=bool(hits))
        return Judged(tracks, tuple([in_metres(hit, self._scale_of(hit.id)) for hit in hits]), motions)

    def close(self) -> None:
        counts = self._counts
        counts.save(has_news=True)
        if not (self.hits and counts["frames"]):
            return
        if not counts["found"]:
            self.context.conclude(
                "there is no path: nothing moved like a ball. If there is one, click it or give tracker.box."
            )
            return
        hits = " and ".join(counted(counts[kind], kind) for kind in ("hit", "bounce"))
        text = f"a path in {counts['found']} of {counts['frames']} frames, with {hits}."
        if counts["top speed"]:
            text += f" Its top speed was {counts['top speed'] / 1000:.1f} m/s."
        elif not (self.ruler or self.diameter):
            text += f" For metres, set {self.context.name}.ruler or {self.context.name}.diameter."
        if counts["other view"]:
            text += f" The ruler does not hold for {counted(counts['other view'], 'frame')} of another view."
        if not self.ruler and self._smallest < MIN_MEASURED_WIDTH:
            text += f" The ball is only {self._smallest:.0f} pixels across, so that is rough: a ruler is better."
        self.context.conclude(text)

    def _with_hindsight(self, rivals: Rivals) -> tuple[tuple[Track, ...], tuple[Hit, ...]]:
        later = [each for each in self.context.ahead("rivals") if each[1]]
        for stamp, unseen in [(self.context.stamp, rivals), *later][self._seen :]:
            self._see(stamp, unseen)
        self._seen = len(later)
        return self._decide()

    def _with_delay(self, rivals: Rivals) -> tuple[Hit, ...]:
        self._see(self.context.stamp, rivals)
        hits: list[Hit] = []
        del self._smoothers[:-1]
        while self._smoothers[0][1].waits_since <= self.context.stamp.time - LIVE_DELAY:
            hits += self._decide(keeps_ids=True)[1]
        return tuple(hits)

    def _see(self, stamp: Stamp, rivals: Rivals) -> None:
        from nodes.hindsight.smoother import PathSmoother

        size = stamp.width, stamp.height
        if not self._smoothers or self._smoothers[-1][0] != size or (rivals.pan and rivals.pan.is_cut):
            self._smoothers.append((size, PathSmoother(size)))
        self._smoothers[-1][1].see(rivals)

    def _decide(self, keeps_ids: bool = False) -> tuple[tuple[Track, ...], tuple[Hit, ...]]:
        if len(self._smoothers) > 1 and self._smoothers[0][1].waits_since == math.inf:
            del self._smoothers[0]
        smoother = self._smoothers[0][1]
        smoother.last_id = self._last_id
        decided = smoother.decide(keeps_ids)
        self._last_id = smoother.last_id
        return decided

    def _motions(self, tracks: tuple[Track, ...]) -> tuple[Motion, ...]:
        """A path keeps the scale that it began with, so that its positions fit together."""
        known = self._widths
        self._widths = {}
        motions = []
        if self._widths_size != self.context.picture_size():
            self._widths_size = self.context.picture_size()
            known = {}
        for number, track in enumerate(tracks):
            if track.id and track.w:
                # A track's box overstates a tiny ball, so the smoothed path's width is used even if it comes late.
                width = known.get(track.id) or (
                    self._smoothers[0][1].median_width(number) if self._smoothers else track.w
                )
                self._widths[track.id] = width
                self._smallest = min(self._smallest, width or math.inf)
                if scale := self._scale_of(track.id):
                    motions.append(motion_of(track, scale, self.context.picture_size()))
                    self._counts["top speed"] = max(self._counts["top speed"], round(1000 * motions[-1].speed))
        return tuple(motions)

    def _scale_of(self, track_id: int) -> float | None:
        return metres_per_pixel(self.ruler, self._magnification.value, self.diameter, self._widths.get(track_id, 0))
