"""Frames and tracks in, shots out: the finder and the session together, in the picture's own pixels."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.kit.picture import Picture
from nodes.detect import court
from nodes.messages import Box, Pan, Scoreboard, Shot, Track
from nodes.shots import arc, search
from nodes.shots.anchor import EARTH_GRAVITY
from nodes.shots.attempt import Found, ShotPath, Still
from nodes.shots.candidate import Candidate
from nodes.shots.finder import ShotFinder
from nodes.shots.flights import Flights
from nodes.shots.hoop import TrackedHoop
from nodes.shots.hoops import Hoops
from nodes.shots.past import Past
from nodes.shots.session import JudgedShot, ShotSession, ShotSettings
from nodes.vision import parabolas
from nodes.vision.lens import STILL, Lens

SHOWN_SECONDS = 2.5
"""The real time for which a shot stays on the scoreboard."""
MAX_GAP = 1.0
"""Seconds between two frames, across which a flight is still followed."""


class Ended(NamedTuple):
    judged: JudgedShot
    trace: ShotPath
    still: Still
    small_lens: Lens
    """That of the still."""

    @property
    def arrival(self) -> float:
        """When the ball reached the hoop, or its flight ended."""
        return self.judged.measures.arrival or float(self.trace.times[-1])

    def path(self, pose: np.ndarray, lens: Lens, until: float = np.inf) -> np.ndarray:
        """Its points in a picture with this pose."""
        return self.trace.points(pose, lens, min(until, self.arrival))


class ShotScorer:
    """Making one compiles its loops. After a restart, it goes on from the `earlier` shots and the `last_number`."""

    def __init__(self, settings: ShotSettings, earlier: Sequence[Shot] = (), last_number: int = 0) -> None:
        self._settings = settings
        self.session = ShotSession(settings, last_number + 1)
        self._finder: ShotFinder | None = None
        self._hoops = Hoops(settings.dimensions)
        self._mark: tuple[Box, int | None] | None = None
        self._time = -np.inf
        self.score = Counter[str](shot.outcome for shot in earlier)
        self._shown: Ended | None = None
        self._previewed: Candidate | None = None
        """The flight whose figures are shown while its outcome is awaited."""
        self.has_seen_ball = False
        self.has_seen_hoop = False
        self.lens = Lens((1, 1), settings.fov)
        self.pose = STILL
        """Those of the latest frame."""
        for module in arc, search, parabolas, court:
            module.warm_up()

    @property
    def wide_throws(self) -> int:
        """How many throws were no shots only because they came down far from the marked hoop."""
        marked = self._hoops.marked
        return marked.wide_throws if marked else 0

    def hoop_at_start(self) -> Box | None:
        """Where the marked ring was in the first frame."""
        marked = self._hoops.marked
        return marked.box(STILL, self.lens) if marked else None

    def mark(self, hoop: Box | None, frame: int | None = None) -> None:
        """Say where the ring is in a recent frame, or else in the next. With `None`, it is searched for."""
        self._mark = (hoop, frame) if hoop else None
        self._hoops.mark(None)

    def add(self, frame: int, time: float, picture: Picture, tracks: Sequence[Track], pan: Pan | None) -> list[Ended]:
        """The shots that are over with this frame."""
        ended = []
        small = picture.reduced(self._settings.size)
        is_cut = bool(pan and pan.is_cut)
        if not self._finder or picture.size != self.lens.size or is_cut or not 0 <= time - self._time <= MAX_GAP:
            ended = self.finish()
            self._finder = self._start(picture.size, (small.shape[1], small.shape[0]), is_cut)
        finder = self._finder
        is_later = time != self._time
        self._time = time
        moment = finder.past.add(frame, time, small, tracks, pan, finder.flights.pace) if is_later else None
        self.pose = finder.past.pose
        if not moment:
            return ended
        if self._mark:
            self._take_mark(finder.past, *self._mark)
        ended += self._conclude(finder.add(moment, picture, self.lens))
        self.has_seen_ball = self.has_seen_ball or bool(moment.balls)
        self.has_seen_hoop = self.has_seen_hoop or bool(self._hoops.confirmed)
        return ended

    def finish(self) -> list[Ended]:
        return self._conclude(self._finder.finish()) if self._finder else []

    def board(self) -> Scoreboard:
        assert self._finder
        flights = self._finder.flights
        score = (self.score["made"], self.score["missed"], self.score["unknown"])
        in_use = self._hoops.in_use
        hoop = in_use.box(self.pose, self.lens) if in_use else None
        latest = next((each for each in reversed(flights.candidates) if each.is_likely), None)
        if latest and latest.ended_at is None:
            return Scoreboard(*score, latest.trace().points(self.pose, self.lens), hoop=hoop)
        if latest and latest.still and latest is not self._previewed:
            self._previewed = latest
            judged = self.session.preview(self._finder.preview(latest))
            self._shown = Ended(judged, latest.trace(), latest.still, self._finder.past.lens)
        if self._previewed and not latest:
            self._previewed = None
            self._shown = None
        if self._shown and (self._time - self._shown.judged.shot.end_time) * flights.playback > SHOWN_SECONDS:
            self._shown = None
        if not self._shown:
            return Scoreboard(*score, hoop=hoop)
        return Scoreboard(
            *score, self._shown.path(self.pose, self.lens), self._shown.judged.shot, not self._previewed, hoop
        )

    def _start(self, size: tuple[int, int], small: tuple[int, int], is_cut: bool) -> ShotFinder:
        """A camera that was only interrupted still points as it did. A user's mark outlasts a cut too."""
        settings = self._settings
        before = self._finder if size == self.lens.size else None
        if not before or (is_cut and not self._hoops.marked):
            self._hoops = Hoops(settings.dimensions)
        self.lens = Lens(size, settings.fov)
        past = Past(Lens(small, settings.fov), small[0] / size[0], self.pose)
        playback = before.flights.playback if before else settings.playback or 1.0
        self._shown = None
        return ShotFinder(past, Flights(past, EARTH_GRAVITY / settings.dimensions.ball_radius, playback), self._hoops)

    def _take_mark(self, past: Past, box: Box, frame: int | None) -> None:
        seen = past.moments[-1] if frame is None else min(past.moments, key=lambda moment: abs(moment.frame - frame))
        self._hoops.mark(TrackedHoop.marked(box, self.lens, seen.pose))
        self._mark = None

    def _conclude(self, found: list[Found]) -> list[Ended]:
        assert self._finder
        ended = [
            Ended(self.session.add(attempt), trace, still, self._finder.past.lens) for attempt, trace, still in found
        ]
        self.score.update(each.judged.shot.outcome for each in ended)
        if ended:
            self._shown = ended[-1]
            self._previewed = None
        return ended
