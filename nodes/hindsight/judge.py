"""Deciding each frame's tracks from the rivals of the frames round it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from nodes.hindsight import curves
from nodes.messages import Box, Hit, Rivals, State, Track
from nodes.track import rivals as columns
from nodes.track.chains import Chains, Clock
from nodes.track.estimate import COASTING_CONFIDENCE, rounded_track
from nodes.vision.similarity import IDENTITY, Similarity

BLOCK = 8.0
PAST = 30.0
"""In ticks: how much is decided at a time, and how much before that still shapes the curves."""
FIRST_ROOM = 512
# Ticks. Two blocks may each place one turn, a little apart.
SAME_TURN = 3.0
# A bounce leaves no faster than this share of the speed that it came with, if falling and if rising.
MAX_REBOUND = 1.25
MAX_KICK = 4.0
# Nor does it reverse the sideways speeds, unless the product of their shares of the speeds is under this.
SENT_BACK = 0.02


class _Moment(NamedTuple):
    """One frame. `pose` is the transform from the first frame to it."""

    tick: float
    pose: Similarity
    is_repeat: bool
    rate: float
    tracks: tuple[Track, ...]


class _Target:
    def __init__(self) -> None:
        self.chains = Chains(FIRST_ROOM)
        self.id = 0
        self.last_turn = -math.inf
        self.solved = np.empty((0, curves.PLACE_COLUMNS)), 0
        """The places of all frames in view at the last solving, and which of them is being decided."""
        self.places: dict[float, list[float]] = {}
        self.turns: deque[list[float]] = deque()


class Judge:
    """Is shown frames of one size by `see`, as early as can be, and then asked about each in turn."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._unit = max(max(size) / columns.SIZE, 1.0)
        self._clock = Clock()
        self.last_id = 0
        self._past: deque[_Moment] = deque()
        self._coming: deque[_Moment] = deque()
        self._targets: list[_Target] = []
        self._pose = IDENTITY
        self._decided_to = -math.inf

    @property
    def waits_since(self) -> float:
        """The time of the earliest frame that it has seen and not decided."""
        return self._coming[0].tracks[0].time if self._coming else math.inf

    def usual_width(self, target: int) -> float:
        """Over the path that this target is on, as far as that is in view."""
        places, at = self._targets[target].solved
        starts = np.flatnonzero(places[:, curves.IS_NEW])
        own = places[max(starts[starts <= at], default=0) : min(starts[starts > at], default=len(places))]
        widths = own[own[:, curves.IS_SEEN] > 0, curves.WIDTH]
        return float(np.median(widths)) * self._unit if len(widths) else 0.0

    def see(self, rivals: Rivals) -> None:
        while len(self._targets) < len(rivals.tracks):
            self._targets.append(_Target())
        if rivals.step > 0:
            tick = self._clock.advance(rivals.step)
            camera = IDENTITY
            if rivals.pan:
                camera = Similarity.from_pan(rivals.pan, self._size).scaled(1 / self._unit)
                self._pose = self._pose.then(camera)
            table = columns.scaled(rivals.table, 1 / self._unit)
            kept = tick - (self._coming[0].tick if self._coming else tick) + PAST
            for number, target in enumerate(self._targets):
                own = table if len(self._targets) == 1 else table[table[:, columns.TARGET] == number]
                target.chains.make_room(kept, tick)
                target.chains.add(own, tick, camera)
        clock = self._clock
        self._coming.append(_Moment(clock.tick, self._pose, rivals.step <= 0, clock.rate, rivals.tracks))

    def decide(self, keeps_ids: bool = False) -> tuple[tuple[Track, ...], tuple[Hit, ...]]:
        """For the earliest frame that is waiting. With `keeps_ids`, hits have the tracker's ids, where it had any."""
        now = self._coming[0]
        if now.tick > self._decided_to:
            self._solve(now)
        self._coming.popleft()
        if not now.is_repeat:
            self._past.append(now)
        targets = self._targets[: len(now.tracks)]
        tracks = tuple([self._track(target, now, told) for target, told in zip(targets, now.tracks, strict=True)])
        hits = [
            hit
            for target, told in zip(targets, now.tracks, strict=True)
            if target.turns
            for hit in self._hits(target, now, (told.id or 0) if keeps_ids else target.id)
        ]
        return tracks, tuple(hits)

    def _solve(self, now: _Moment) -> None:
        while self._past and now.tick - self._past[0].tick > PAST:
            self._past.popleft()
        moments = [*self._past, *(each for each in self._coming if not each.is_repeat)] or [now]
        ticks = [moment.tick for moment in moments]
        linears = np.array([moment.pose.linear for moment in moments])
        shifts = np.array([moment.pose.shift for moment in moments])
        # Relative to this frame, so that a long zoom does not change what a pixel is.
        relative = linears / now.pose.linear
        frames = np.array(ticks), relative, shifts - relative * now.pose.shift
        self._decided_to = now.tick + min(BLOCK, (ticks[-1] - now.tick) / 4)
        first = max(len(self._past) - 1, 0)
        end = int(np.searchsorted(frames[0], self._decided_to, "right"))
        for target in self._targets:
            places, corners = curves.follow(target.chains.best_since(ticks[0]), *frames)
            before = target.places.get(ticks[first])
            target.places = dict(zip(ticks[first:end], places[first:end].tolist(), strict=True))
            if before and math.dist(before[:2], target.places[ticks[first]][:2]) > 2 * before[curves.WIDTH] + 10:
                target.id = 0  # What came since has changed its mind.
            target.turns = deque(corners.tolist())
            target.solved = (places, len(self._past) - 1)

    def _track(self, target: _Target, now: _Moment, told: Track) -> Track:
        x, y, w, h, vx, vy, confidence, is_seen, is_new = target.places[now.tick]
        unit = self._unit
        width, height = self._size
        target.solved = target.solved[0], target.solved[1] + (not now.is_repeat)
        if not w:
            target.id = 0
        elif not target.id or (is_new and not now.is_repeat):
            target.id = self.last_id = self.last_id + 1
        if not w or not (is_seen or (0 <= x * unit <= width and 0 <= y * unit <= height)):
            return Track(told.frame, told.time, "lost")
        values = x - w / 2, y - h / 2, w, h, vx * now.rate, vy * now.rate
        state: State = "tracking" if is_seen else "coasting"
        confidence = confidence if is_seen else COASTING_CONFIDENCE
        in_pixels = (value * unit for value in values)
        return rounded_track(told.frame, told.time, state, in_pixels, confidence, target.id, told.label)

    def _hits(self, target: _Target, now: _Moment, identity: int) -> list[Hit]:
        hits = []
        told = now.tracks[0]
        while target.turns and target.turns[0][curves.WHEN] <= now.tick:
            when, x, y, *velocities = target.turns.popleft()
            if target.id and when > target.last_turn + SAME_TURN and when > now.tick - PAST / 2:
                target.last_turn = when
                scale = self._unit * now.rate
                before = complex(*velocities[:2]) * scale
                after = complex(*velocities[2:]) * scale
                time = told.time - (now.tick - when) / now.rate
                known = [each for each in self._past if abs(each.tick - when) < PAST / 2] or [now]
                frame = min(known, key=lambda each: abs(each.tick - when)).tracks[0].frame
                figures = (round(value, 1) for value in (x * self._unit, y * self._unit, abs(before), abs(after)))
                hits.append(
                    Hit(frame, round(time, 3), "bounce" if _is_bounce(before, after) else "hit", identity, *figures)
                )
        return hits


def warm_up() -> None:
    judge = Judge((64, 64))
    row = columns.rival(Box(8, 8, 8, 8), 0, 100, 1)
    judge.see(Rivals((Track(0, 0, "lost"),), np.array([row]), 1.0))
    judge.decide()


def _is_bounce(before: complex, after: complex) -> bool:
    """The ground pushes up. A ball that flies away from the camera already rises in the picture, and so gains speed."""
    push = after - before
    is_sent_back = before.real * after.real < -SENT_BACK * abs(before) * abs(after)
    most = MAX_REBOUND if before.imag > 0 else MAX_KICK
    return push.imag < -abs(push.real) and not is_sent_back and abs(after) <= most * abs(before)
