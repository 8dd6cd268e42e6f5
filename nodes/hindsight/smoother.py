"""Fixed-lag smoothing: each frame's tracks are decided from the candidates of the frames before and after it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from nodes.hindsight import curves
from nodes.messages import Box, Hit, Rivals, State, Track
from nodes.track import rivals as columns
from nodes.track.chains import TICK, Clock, PathSearch
from nodes.track.estimate import COASTING_CONFIDENCE, rounded_track
from nodes.vision.similarity import IDENTITY, Similarity

BLOCK_TICKS = 8.0
"""This much of the path is decided by each solve, which bounds the cost per frame."""
HISTORY_TICKS = 30.0
"""This much of the decided path still shapes the curves."""
INITIAL_CAPACITY = 512
"""Links. It doubles when a look-ahead needs more."""
SAME_TURN_TICKS = 3.0
"""Turns this close are one turn, which two solves have placed slightly differently."""
MAX_REBOUND = 1.25
"""The most that a bounce multiplies the speed of a falling ball by. It is over 1 to allow for perspective."""
MAX_KICK = 4.0
"""The same for a ball that was rising in the picture, as one does that flies away from the camera."""
MIN_REVERSAL = 0.02
"""A turn reverses the sideways motion, and so is a hit, if the product of the two sideways shares is below
minus this.
"""


class _Moment(NamedTuple):
    """One frame. `pose` is the transform from the first frame to it."""

    tick: float
    pose: Similarity
    is_repeat: bool
    rate: float
    tracks: tuple[Track, ...]


class _Target:
    def __init__(self) -> None:
        self.chains = PathSearch(INITIAL_CAPACITY)
        self.id = 0
        self.last_turn = -math.inf
        self.solved = np.empty((0, curves.POSITION_COLUMNS)), 0
        """The positions of all frames from the last solve, and the index of the frame that is being decided."""
        self.positions: dict[float, list[float]] = {}
        self.turns: deque[list[float]] = deque()


class PathSmoother:
    """Takes frames of one size with `see` as early as possible, and later gives each one's result with `decide`."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._pixel_size = max(max(size) / columns.SIZE, 1.0)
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

    def median_width(self, target: int) -> float:
        """The target's median width along its current path, in pixels of the picture."""
        positions, at = self._targets[target].solved
        starts = np.flatnonzero(positions[:, curves.IS_NEW])
        own = positions[max(starts[starts <= at], default=0) : min(starts[starts > at], default=len(positions))]
        widths = own[own[:, curves.IS_SEEN] > 0, curves.WIDTH]
        return float(np.median(widths)) * self._pixel_size if len(widths) else 0.0

    def see(self, rivals: Rivals) -> None:
        while len(self._targets) < len(rivals.tracks):
            self._targets.append(_Target())
        if rivals.step > 0:
            tick = self._clock.advance(rivals.step)
            camera = IDENTITY
            if rivals.pan:
                camera = Similarity.from_pan(rivals.pan, self._size).scaled(1 / self._pixel_size)
                self._pose = self._pose.then(camera)
            table = columns.scaled(rivals.table, 1 / self._pixel_size)
            kept = tick - (self._coming[0].tick if self._coming else tick) + HISTORY_TICKS
            for number, target in enumerate(self._targets):
                own = table if len(self._targets) == 1 else table[table[:, columns.TARGET] == number]
                target.chains.make_room(kept, tick)
                target.chains.add(own, tick, camera)
        clock = self._clock
        self._coming.append(_Moment(clock.tick, self._pose, rivals.step <= 0, clock.rate, rivals.tracks))

    def decide(self, keeps_ids: bool = False) -> tuple[tuple[Track, ...], tuple[Hit, ...]]:
        """The tracks and hits of the earliest undecided frame. With `keeps_ids`, hits carry the tracker's own ids."""
        now = self._coming[0]
        if now.tick > self._decided_to:
            self._solve(now)
        self._coming.popleft()
        if not now.is_repeat:
            self._past.append(now)
        targets = self._targets[: len(now.tracks)]
        tracks = tuple(
            [self._track(target, now, original) for target, original in zip(targets, now.tracks, strict=True)]
        )
        hits = [
            hit
            for target, original in zip(targets, now.tracks, strict=True)
            if target.turns
            for hit in self._hits(target, now, (original.id or 0) if keeps_ids else target.id)
        ]
        return tracks, tuple(hits)

    def _solve(self, now: _Moment) -> None:
        while self._past and now.tick - self._past[0].tick > HISTORY_TICKS:
            self._past.popleft()
        moments = [*self._past, *(each for each in self._coming if not each.is_repeat)] or [now]
        ticks = [moment.tick for moment in moments]
        linears = np.array([moment.pose.linear for moment in moments])
        shifts = np.array([moment.pose.shift for moment in moments])
        # Relative to this frame, so that a long zoom does not change what a pixel is.
        relative = linears / now.pose.linear
        frames = np.array(ticks), relative, shifts - relative * now.pose.shift
        self._decided_to = now.tick + min(BLOCK_TICKS, (ticks[-1] - now.tick) / 4)
        first = max(len(self._past) - 1, 0)
        end = int(np.searchsorted(frames[0], self._decided_to, "right"))
        for target in self._targets:
            links = target.chains.best_since(ticks[0])
            positions, turns = curves.smooth_path(links, np.searchsorted(frames[0], links[:, TICK]), *frames)
            before = target.positions.get(ticks[first])
            target.positions = dict(zip(ticks[first:end], positions[first:end].tolist(), strict=True))
            if before and math.dist(before[:2], target.positions[ticks[first]][:2]) > 2 * before[curves.WIDTH] + 10:
                target.id = 0  # Later frames have switched the best path to another object.
            target.turns = deque(turns.tolist())
            target.solved = (positions, len(self._past) - 1)

    def _track(self, target: _Target, now: _Moment, original: Track) -> Track:
        x, y, w, h, vx, vy, confidence, is_seen, is_new = target.positions[now.tick]
        pixel_size = self._pixel_size
        width, height = self._size
        target.solved = target.solved[0], target.solved[1] + (not now.is_repeat)
        if not w:
            target.id = 0
        elif not target.id or (is_new and not now.is_repeat):
            target.id = self.last_id = self.last_id + 1
        if not w or not (is_seen or (0 <= x * pixel_size <= width and 0 <= y * pixel_size <= height)):
            return Track(original.frame, original.time, "lost")
        values = x - w / 2, y - h / 2, w, h, vx * now.rate, vy * now.rate
        state: State = "tracking" if is_seen else "coasting"
        confidence = confidence if is_seen else COASTING_CONFIDENCE
        in_pixels = (value * pixel_size for value in values)
        return rounded_track(original.frame, original.time, state, in_pixels, confidence, target.id, original.label)

    def _hits(self, target: _Target, now: _Moment, identity: int) -> list[Hit]:
        hits = []
        original = now.tracks[0]
        while target.turns and target.turns[0][curves.WHEN] <= now.tick:
            when, x, y, *velocities = target.turns.popleft()
            if target.id and when > target.last_turn + SAME_TURN_TICKS and when > now.tick - HISTORY_TICKS / 2:
                target.last_turn = when
                scale = self._pixel_size * now.rate
                before = complex(*velocities[:2]) * scale
                after = complex(*velocities[2:]) * scale
                time = original.time - (now.tick - when) / now.rate
                known = [each for each in self._past if abs(each.tick - when) < HISTORY_TICKS / 2] or [now]
                frame = min(known, key=lambda each: abs(each.tick - when)).tracks[0].frame
                figures = (
                    round(value, 1) for value in (x * self._pixel_size, y * self._pixel_size, abs(before), abs(after))
                )
                hits.append(
                    Hit(frame, round(time, 3), "bounce" if _is_bounce(before, after) else "hit", identity, *figures)
                )
        return hits


def warm_up() -> None:
    smoother = PathSmoother((64, 64))
    row = columns.rival(Box(8, 8, 8, 8), 0, 100, 1)
    smoother.see(Rivals((Track(0, 0, "lost"),), np.array([row]), 1.0))
    smoother.decide()


def _is_bounce(before: complex, after: complex) -> bool:
    """Whether a change of velocity fits a bounce: a mainly upward push that neither reverses the ball nor adds much
    speed.
    """
    push = after - before
    is_sent_back = before.real * after.real < -MIN_REVERSAL * abs(before) * abs(after)
    max_ratio = MAX_REBOUND if before.imag > 0 else MAX_KICK
    return push.imag < -abs(push.real) and not is_sent_back and abs(after) <= max_ratio * abs(before)
