"""Frames and tracks in, shots out: the finder and the session together, in the picture's own pixels."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.kit.picture import Picture
from nodes.messages import Box, Pan, Scoreboard, Shot, Track
from nodes.shots import arc, search
from nodes.shots.candidate import Candidate
from nodes.shots.finder import ShotFinder
from nodes.shots.hoop import MarkedHoop
from nodes.shots.measures import EARTH_GRAVITY
from nodes.shots.past import Past
from nodes.shots.session import JudgedShot, ShotSession
from nodes.vision import parabolas
from nodes.vision.lens import STILL, Lens, reproject

SHOWN_SECONDS = 2.5
"""The real time for which a shot stays on the scoreboard."""
MAX_GAP = 1.0
"""Seconds between two frames, across which a flight is still followed."""


class ShotSettings(NamedTuple):
    radius: float
    """The ball's, in metres."""
    fov: float
    playback: float | None
    size: int


class Ended(NamedTuple):
    judged: JudgedShot
    candidate: Candidate

    def path(self, pose: np.ndarray, lens: Lens, until: float = np.inf) -> np.ndarray:
        """Its points in a picture with this pose."""
        return _points(self.candidate, min(until, self.judged.arrival), pose, lens)


class ShotScorer:
    """Making one compiles its loops. After a restart, it goes on from the `earlier` shots and the `last_number`."""

    def __init__(self, settings: ShotSettings, earlier: Sequence[Shot] = (), last_number: int = 0) -> None:
        self._settings = settings
        self.session = ShotSession(settings.radius, settings.playback, last_number + 1)
        self._finder: ShotFinder | None = None
        self._mark: tuple[Box, int | None] | None = None
        self._time = -np.inf
        self.score = Counter[str](shot.outcome for shot in earlier)
        self._shown: Ended | None = None
        self._is_decided = False
        self._previewed: Candidate | None = None
        self.lens = Lens((1, 1), settings.fov)
        self.pose = STILL
        """Those of the latest frame."""
        for module in arc, search, parabolas:
            module.warm_up()

    @property
    def has_hoop(self) -> bool:
        return bool(self._finder and self._finder.hoop)

    def hoop_at_start(self) -> Box | None:
        """Where the marked ring was in the first frame."""
        return self._finder.hoop.box(STILL, self.lens) if self._finder and self._finder.hoop else None

    def mark(self, hoop: Box | None, frame: int | None = None) -> None:
        """Say where the ring is in a recent frame, or else in the next."""
        self._mark = (hoop, frame) if hoop else None
        if self._finder:
            self._finder.hoop = None

    def add(self, frame: int, time: float, picture: Picture, tracks: Sequence[Track], pan: Pan | None) -> list[Ended]:
        """The shots that are over with this frame."""
        ended = []
        small = picture.reduced(self._settings.size)
        is_interrupted = (pan and pan.is_cut) or not 0 <= time - self._time <= MAX_GAP
        if not self._finder or picture.size != self.lens.size or is_interrupted:
            ended = self.finish()
            self._finder = self._start(picture.size, (small.shape[1], small.shape[0]))
        finder = self._finder
        is_later = time != self._time
        self._time = time
        moment = finder.past.add(frame, time, small, tracks, pan, finder.pace) if is_later else None
        self.pose = finder.past.pose
        if moment and self._mark:
            self._take_mark(finder, *self._mark)
        return ended + self._conclude(finder.add(moment)) if moment else ended

    def finish(self) -> list[Ended]:
        return self._conclude(self._finder.finish()) if self._finder else []

    def board(self) -> Scoreboard:
        assert self._finder
        finder = self._finder
        score = (self.score["made"], self.score["missed"], self.score["unknown"])
        hoop = finder.hoop.box(self.pose, self.lens) if finder.hoop else None
        latest = next((each for each in reversed(finder.candidates) if each.is_likely), None)
        if latest and not latest.landing:
            return Scoreboard(*score, _points(latest, np.inf, self.pose, self.lens), hoop=hoop)
        if latest and latest is not self._previewed:
            self._previewed = latest
            judged = self.session.preview(finder.attempt(latest))
            if judged:
                self._shown = Ended(judged, latest)
                self._is_decided = False
        if self._shown and (self._time - self._shown.judged.shot.end_time) * finder.playback > SHOWN_SECONDS:
            self._shown = None
        if not self._shown:
            return Scoreboard(*score, hoop=hoop)
        return Scoreboard(
            *score, self._shown.path(self.pose, self.lens), self._shown.judged.shot, self._is_decided, hoop
        )

    def _start(self, size: tuple[int, int], small: tuple[int, int]) -> ShotFinder:
        """A camera that was only interrupted still points as it did."""
        settings = self._settings
        before = self._finder if size == self.lens.size else None
        self.lens = Lens(size, settings.fov)
        past = Past(Lens(small, settings.fov), small[0] / size[0], self.pose)
        playback = before.playback if before else settings.playback or 1.0
        finder = ShotFinder(past, EARTH_GRAVITY / settings.radius, playback)
        finder.hoop = before.hoop if before else None
        self._shown = None
        return finder

    def _take_mark(self, finder: ShotFinder, box: Box, frame: int | None) -> None:
        past = finder.past
        seen = past.moments[-1] if frame is None else min(past.moments, key=lambda moment: abs(moment.frame - frame))
        finder.hoop = MarkedHoop(box, self.lens, seen.pose, past)
        self._mark = None

    def _conclude(self, candidates: list[Candidate]) -> list[Ended]:
        assert self._finder
        ended = []
        for candidate in candidates:
            if judged := self.session.add(self._finder.attempt(candidate)):
                self.score[judged.shot.outcome] += 1
                self._shown = Ended(judged, candidate)
                self._is_decided = True
                ended.append(self._shown)
            elif self._shown and self._shown.candidate is candidate:
                self._shown = None
        return ended


def _points(candidate: Candidate, until: float, pose: np.ndarray, lens: Lens) -> np.ndarray:
    return lens.pixels(reproject(candidate.path(until), candidate.flight.pose, pose))[:, :2].copy()
