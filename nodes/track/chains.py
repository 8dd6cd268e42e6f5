"""The best paths through each frame's rivals: a Viterbi search in which every link carries a Kalman filter.

A link is one rival, together with the best way to have come to it: on the same curve, after a hit, or as the start of
a new path. Its score is the log of how much better a ball explains all that than clutter does, which mostly stays
about where it was. Lengths are in pixels of a picture no larger than `rivals.SIZE`, and times in ticks.
"""

import math
import statistics
from collections import deque

import numpy as np

from engine.kit.compiled import kernel
from nodes.track import rivals as columns
from nodes.track.rivals import ODDS, STREAK_X, STREAK_Y, TONE, TRUST, H, W, X, Y
from nodes.vision import kalman
from nodes.vision.similarity import Similarity

TICKS_A_SECOND = 30
LONGEST_TICKS = 1.5
"""Between frames. Whoever films at a lower rate films something slow."""

# A link begins with its rival. Then come the filter's state, and its covariance, which both axes share.
COLUMNS = columns.COLUMNS + 19
AT_X, VX, AX, AT_Y, VY, AY, COVARIANCE = range(columns.COLUMNS, columns.COLUMNS + 7)
SCORE, BACK, SEEN, TICK, FRAME, SIZE, IS_START = range(COVARIANCE + kalman.COVARIANCE_COLUMNS, COLUMNS)
"""`BACK` is the number of the link before, `SEEN` counts those on this curve, and `SIZE` is a mean log radius."""

# What it costs to start a path, to be hit, and to be missed in one frame.
START = 18.0
HIT = 6.0
MISS = 0.7
LONGEST_GAP = 14.0
FASTEST = 140.0
# A rival's odds are doubted a little, since those of one thing in successive frames are not independent.
TEMPER = 0.8
LEEWAY = 1.2
# The error of a position: in pixels, and as shares of the radius, of a tick's travel and of the streak.
ERROR = 0.7
RADIUS_ERROR = 0.12
SPEED_ERROR = 0.05
STREAK_ERROR = 0.15
# Changes of velocity and acceleration in a tick, and a new curve's acceleration: in pixels, and as shares of the speed.
DRIFT = 0.25
DRAG = 0.04
NEW_PULL = 1.0
NEW_DRAG = 0.15
# The scales of the speeds of clutter, in pixels and in its radii, and of a ball that has just been hit.
STROLL = 4.0
STROLL_RADII = 0.5
LAUNCH = 20.0
# The density of clutter that has nothing to do with the last sighting, times 2 pi.
ANYWHERE = 2e-5
# The most that one frame can add: at rest, for each stroll's speed, at all, and while the velocity is a guess.
AT_REST = -0.5
PER_STROLL = 4.0
MAX_GAIN = 7.0
MAX_FOR_A_GUESS = 2.0
SIZE_CHANGE = 0.3
MAX_FOR_SIZE = 4.0
TONE_CHANGE = 1.0
# Pixels added to each radius, since a faint speck seems smaller than it is.
BLUR = 1.5
# A ball that passes a player has poor odds for as long as that lasts. On a curve of so many links, they count as these.
SETTLED = 4
POOREST = -2.5
_WAYS = 3
"""For each rival: the two best ways along a curve, and the best after a hit."""


class Clock:
    """Counts ticks, by the frames' steps in seconds."""

    def __init__(self) -> None:
        self._steps: deque[float] = deque(maxlen=5)
        self.tick = 0.0
        self.rate = float(TICKS_A_SECOND)

    def advance(self, step: float) -> float:
        self._steps.append(step)
        self.rate = min(TICKS_A_SECOND, LONGEST_TICKS / statistics.median_high(self._steps))
        self.tick += step * self.rate
        return self.tick


class Chains:
    """Keeps the last `room` links."""

    def __init__(self, room: int) -> None:
        self._links = np.empty((room, COLUMNS))
        self._count = 0
        self._frame = 0
        self._best = -1
        self._score = 0.0

    def add(self, rivals: np.ndarray, tick: float, camera: Similarity) -> None:
        """Extend the paths by one frame's rivals. `camera` is the scene's motion since the last frame."""
        self._first_new = self._count
        self._score_before = self._score
        state = self._count, self._best, self._score
        self._count, self._best, self._score = _extend(self._links, *state, rivals, tick, self._frame, *camera)
        self._frame += 1

    def newest(self) -> tuple[np.ndarray, np.ndarray]:
        """The last frame's links, and by how much each beats the best story of the frames before."""
        links = self._links.take(np.arange(self._first_new, self._count), axis=0, mode="wrap")
        return links, links[:, SCORE] - self._score_before

    def best_since(self, tick: float) -> np.ndarray:
        """The links of the best paths, in order. At any time there is one path at most."""
        return _trace(self._links, self._count, self._best, tick)

    def make_room(self, ticks: float, tick: float) -> None:
        """Grow, unless the links of so many ticks before this one plainly fit."""
        room = len(self._links)
        if self._count >= room // 2 and tick - self._links[(self._count - room // 2) % room, TICK] < ticks:
            self._links = np.tile(self._links, (2, 1))


@kernel
def _extend(
    links: np.ndarray,
    count: int,
    best: int,
    score: float,
    rivals: np.ndarray,
    tick: float,
    frame: int,
    turn: complex,
    shift: complex,
) -> tuple[int, int, float]:
    room = len(links)
    least = score - START - 3
    scores = np.full((len(rivals), _WAYS), least)
    sources = np.full((len(rivals), _WAYS), -1)
    for number in range(count - 1, max(count - room + (_WAYS + 1) * len(rivals), 0) - 1, -1):
        link = links[number % room]
        if tick - link[TICK] > LONGEST_GAP:
            break
        place = turn * complex(link[AT_X], link[AT_Y]) + shift
        link[AT_X] = place.real
        link[AT_Y] = place.imag
        so_far = link[SCORE] - MISS * (frame - link[FRAME] - 1)
        if so_far < least:
            continue
        for at in range(len(rivals)):
            onward, anew = _gains(link, rivals[at], tick - link[TICK])
            way = _WAYS - 1 if link[SEEN] > 1 else 1
            if so_far + anew > scores[at, way]:
                scores[at, way] = so_far + anew
                sources[at, way] = number
            if so_far + onward > min(scores[at, 0], scores[at, 1]):
                _rank(links, scores[at], sources[at], so_far + onward, number)
    first = count
    start = score - START
    before = best
    for at, rival in enumerate(rivals):
        for way in range(_WAYS + 1):
            if way < _WAYS and sources[at, way] < 0:
                continue
            new = links[count % room]
            new[:] = 0
            new[: len(rival)] = rival
            new[AT_X] = rival[X]
            new[AT_Y] = rival[Y]
            new[TICK] = tick
            new[FRAME] = frame
            new[SIZE] = math.log(_radius(rival) + BLUR)
            if way == _WAYS:
                gain = max(min(TEMPER * (rival[ODDS] + LEEWAY), MAX_FOR_A_GUESS), rival[TRUST])
                new[SCORE] = start + gain
                new[BACK] = before
                new[SEEN] = 1
                new[IS_START] = 1
            else:
                link = links[sources[at, way] % room]
                new[SCORE] = scores[at, way]
                new[BACK] = sources[at, way]
                new[SIZE] += 0.75 * (link[SIZE] - new[SIZE])
                if way == _WAYS - 1 or link[SEEN] == 1:
                    _set_off(new, link)
                else:
                    _go_on(new, link)
            count += new[SCORE] > least
    for number in range(first, count):
        if links[number % room, SCORE] > score:
            best = number
            score = links[number % room, SCORE]
    return count, best, score


@kernel
def _rank(links: np.ndarray, scores: np.ndarray, sources: np.ndarray, score: float, number: int) -> None:
    """Keep the best two ways that come from different rivals."""
    link = links[number % len(links)]
    leader = links[sources[0] % len(links)]
    is_other = sources[0] >= 0 and (link[X] != leader[X] or link[FRAME] != leader[FRAME])
    if score > scores[0]:
        if is_other and scores[0] > scores[1]:
            scores[1] = scores[0]
            sources[1] = sources[0]
        scores[0] = score
        sources[0] = number
    elif is_other:
        scores[1] = score
        sources[1] = number


@kernel
def _gains(link: np.ndarray, rival: np.ndarray, ticks: float) -> tuple[float, float]:
    """What a path gains by this rival if it goes on as it was, and if it sets off anew."""
    right = rival[X] - link[AT_X]
    down = rival[Y] - link[AT_Y]
    radius = _radius(rival)
    far = math.sqrt(right**2 + down**2)
    if far > FASTEST * ticks:
        return -math.inf, -math.inf
    speed = far / ticks
    stroll = STROLL + STROLL_RADII * radius
    streak = _streak(rival)
    unlike = min(((math.log(radius + BLUR) - link[SIZE]) / SIZE_CHANGE) ** 2 / 2, MAX_FOR_SIZE)
    unlike += TONE_CHANGE * (rival[TONE] * link[TONE] < 0)
    # Blur lies along the path, and is no longer than a frame's travel. A limb or a racket is long for other reasons.
    across = abs(rival[STREAK_X] * down - rival[STREAK_Y] * right) / far if far else streak
    unexplained = across + max(streak - speed / 2, 0.0)
    looks = (
        TEMPER * (rival[ODDS] + LEEWAY) - unlike + math.log((1 + streak / radius) ** 0.5 / (1 + unexplained / radius))
    )
    looks -= math.log(max(_spread(speed, stroll) / min(ticks, 1.0) ** 2, ANYWHERE))
    most = min(AT_REST + PER_STROLL * speed / stroll, MAX_GAIN)
    trust = rival[TRUST] - unlike / 2
    launch = max(LAUNCH, radius) * ticks
    lively = min(looks + math.log(_spread(far, launch)), most, MAX_FOR_A_GUESS)
    anew = max(lively, trust - 1.5 * math.log1p((far / launch) ** 2)) - HIT * (link[SEEN] > 1)
    if link[SEEN] == 1:
        return -math.inf, anew
    variance = _predicted_covariance(link, ticks).pp + _error(rival, link) ** 2
    off_x = right - ticks * (link[VX] + ticks * link[AX] / 2)
    off_y = down - ticks * (link[VY] + ticks * link[AY] / 2)
    surprise = (off_x**2 + off_y**2) / variance
    if surprise > 30:
        return -math.inf, anew
    misfit = 4 * math.log1p(surprise / 6)
    if link[SEEN] >= SETTLED and variance < (2 * stroll) ** 2:
        looks += 0.7 * TEMPER * max(POOREST - rival[ODDS], 0.0)
    return max(min(looks - math.log(variance) - misfit, most), trust - misfit / 2), anew


@kernel
def _set_off(new: np.ndarray, link: np.ndarray) -> None:
    """Begin a new curve by two-point initialisation: its velocity is the step from the last link."""
    ticks = new[TICK] - link[TICK]
    new[VX] = (new[X] - link[AT_X]) / ticks
    new[VY] = (new[Y] - link[AT_Y]) / ticks
    new[SEEN] = 2
    pp = _error(new, new) ** 2
    aa = (NEW_PULL + NEW_DRAG * _speed(new)) ** 2
    vv = 2 * pp / ticks**2 + aa * ticks**2 / 4
    if link[SEEN] > 1:  # The hit may have come at any moment between the two links.
        vv += (0.5 * _speed(new) + 0.3 * _speed(link)) ** 2
    kalman.store(new, COVARIANCE, kalman.Covariance(pp, pp / ticks, 0.0, vv, aa * ticks / 2, aa))


@kernel
def _go_on(new: np.ndarray, link: np.ndarray) -> None:
    """Continue the link's curve: one Kalman prediction, and a correction by the new rival."""
    ticks = new[TICK] - link[TICK]
    covariance, gain = kalman.correct_covariance(_predicted_covariance(link, ticks), _error(new, link) ** 2)
    kalman.store(new, COVARIANCE, covariance)
    for column, measured in (AT_X, new[X]), (AT_Y, new[Y]):
        predicted = kalman.predict_state(kalman.load_state(link, column), ticks)
        kalman.store(new, column, kalman.correct_state(predicted, gain, measured))
    new[SEEN] = link[SEEN] + 1


@kernel
def _predicted_covariance(link: np.ndarray, ticks: float) -> kalman.Covariance:
    density = (DRIFT + DRAG * _speed(link)) ** 2
    noise = kalman.ProcessNoise(0.0, density, density)
    return kalman.predict_covariance(kalman.load_covariance(link, COVARIANCE), ticks, noise)


@kernel
def _error(rival: np.ndarray, link: np.ndarray) -> float:
    return ERROR + RADIUS_ERROR * _radius(rival) + SPEED_ERROR * _speed(link) + STREAK_ERROR * _streak(rival)


@kernel
def _spread(distance: float, scale: float) -> float:
    """Cauchy's density in the plane, times 2 pi."""
    square = scale**2 + distance**2
    return scale / (square * math.sqrt(square))


@kernel
def _speed(link: np.ndarray) -> float:
    return math.sqrt(link[VX] ** 2 + link[VY] ** 2)


@kernel
def _streak(rival: np.ndarray) -> float:
    return math.sqrt(rival[STREAK_X] ** 2 + rival[STREAK_Y] ** 2)


@kernel
def _radius(rival: np.ndarray) -> float:
    return max((rival[W] + rival[H]) / 4, 0.5)


@kernel
def _trace(links: np.ndarray, count: int, best: int, tick: float) -> np.ndarray:
    numbers = [0][:0]
    room = len(links)
    while best >= max(count - room, 0) and links[best % room, TICK] >= tick:
        numbers.append(best % room)
        best = int(links[best % room, BACK])
    return links[np.array(numbers[::-1])]
