"""The best paths through each frame's candidates: a Viterbi search in which every link carries a Kalman filter.

A link is one candidate (a row of `rivals`) with the best way to reach it: along the same curve, after a hit, or as the
start of a new path. Its score approximates the log-likelihood ratio of the whole path, as a ball against slow clutter.
The gain of each frame is bounded, so that no single frame decides. Lengths are in pixels of a picture no larger than
`rivals.SIZE`. Times are in ticks, which are thirtieths of a second except at low frame rates.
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
MAX_FRAME_TICKS = 1.5
"""The most ticks between frames. A clip with a lower frame rate is assumed to show something slow."""

# A link begins with its rival. Then come the filter's state, and its covariance, which both axes share.
COLUMNS = columns.COLUMNS + 19
AT_X, VX, AX, AT_Y, VY, AY, COVARIANCE = range(columns.COLUMNS, columns.COLUMNS + 7)
SCORE, BACK, SEEN, TICK, FRAME, SIZE, IS_START = range(COVARIANCE + kalman.COVARIANCE_COLUMNS, COLUMNS)
"""`BACK` is the number of the previous link, `SEEN` counts the links of this curve, and `SIZE` is a mean log radius."""

START_COST = 18.0
"""Log odds. Clutter rarely gathers this much along one path."""
HIT_COST = 6.0
"""Log odds for a sudden change of velocity."""
MISS_COST = 0.7
"""Log odds for each frame in which the path has no candidate."""
MAX_GAP_TICKS = 14.0
"""A path ends after this long without a candidate."""
MAX_SPEED = 140.0
"""Pixels per tick."""
LOG_ODDS_SCALE = 0.8
"""The factor on a candidate's log odds, since one object's scores in successive frames are correlated."""
LOG_ODDS_OFFSET = 1.2
"""Log odds that are added to every candidate, so that a faint ball can still form a path."""
BASE_STD = 0.7
"""Pixels. Every measured position has at least this standard deviation."""
RADIUS_STD_SHARE = 0.12
"""The share of the radius that adds to that."""
SPEED_STD_SHARE = 0.05
"""The share of one tick's travel that adds to that, for timing errors."""
STREAK_STD_SHARE = 0.15
"""The share of the motion blur that adds to that."""
PROCESS_STD = 0.25
"""Pixels. The velocity and the acceleration each change by this much in a tick."""
PROCESS_STD_SHARE = 0.04
"""The share of the speed that adds to that, for drag."""
NEW_ACCELERATION_STD = 1.0
"""Pixels per tick squared, at the start of a curve."""
NEW_ACCELERATION_STD_SHARE = 0.15
"""The share of the speed that adds to that."""
CLUTTER_SPEED = 4.0
"""Pixels per tick: the scale of the speeds of clutter, such as players."""
CLUTTER_SPEED_RADII = 0.5
"""The radii per tick that add to that, since large clutter is near and so moves faster."""
HIT_SPEED = 20.0
"""Pixels per tick: the scale of a ball's speed after a hit."""
CLUTTER_DENSITY = 2e-5
"""Per square pixel, times 2 pi: the density of clutter that is unrelated to the last sighting."""
MAX_GAIN_AT_REST = -0.5
"""Log odds. This bounds one frame's gain for a still object, so that scenery never forms a path."""
GAIN_PER_CLUTTER_SPEED = 4.0
"""Log odds. The bound rises by this much for each multiple of the clutter's speed."""
MAX_GAIN = 7.0
"""Log odds. The bound at any speed."""
MAX_FIRST_GAIN = 2.0
"""Log odds. The bound while a curve has no velocity yet."""
LOG_RADIUS_STD = 0.3
"""The change of the log radius along a path."""
MAX_SIZE_PENALTY = 4.0
"""Log odds."""
TONE_PENALTY = 1.0
"""Log odds for turning from brighter than the background to darker, or back."""
RADIUS_OFFSET = 1.5
"""Pixels that are added to each radius, since a faint speck looks smaller than it is."""
MIN_SETTLED_LINKS = 4
"""A curve with this many links is partly forgiven for poor candidates, as when the ball passes a player."""
FORGIVEN_LOG_ODDS = -2.5
"""That applies to the part of a candidate's log odds below this."""
_WAYS = 3
"""The predecessors that are kept for each candidate: the two best along a curve, and the best after a hit."""


class Clock:
    """Converts the frames' steps in seconds to ticks."""

    def __init__(self) -> None:
        self._steps: deque[float] = deque(maxlen=5)
        self.tick = 0.0
        self.rate = float(TICKS_A_SECOND)

    def advance(self, step: float) -> float:
        self._steps.append(step)
        self.rate = min(TICKS_A_SECOND, MAX_FRAME_TICKS / statistics.median_high(self._steps))
        self.tick += step * self.rate
        return self.tick


class PathSearch:
    """The search's trellis, in a ring buffer of `capacity` links."""

    def __init__(self, capacity: int) -> None:
        self._links = np.empty((capacity, COLUMNS))
        self._count = 0
        self._frame = 0
        self._best = -1
        self._score = 0.0

    def add(self, candidates: np.ndarray, tick: float, camera: Similarity) -> None:
        """Extend the paths by one frame's rivals. `camera` is the scene's motion since the last frame."""
        self._first_new = self._count
        self._score_before = self._score
        state = self._count, self._best, self._score
        self._count, self._best, self._score = _extend(self._links, *state, candidates, tick, self._frame, *camera)
        self._frame += 1

    def newest(self) -> tuple[np.ndarray, np.ndarray]:
        """The last frame's links, and each one's margin over the best hypothesis of the earlier frames."""
        links = self._links.take(np.arange(self._first_new, self._count), axis=0, mode="wrap")
        return links, links[:, SCORE] - self._score_before

    def best_since(self, tick: float) -> np.ndarray:
        """The links of the best hypothesis from this tick on, in order. It has at most one path at any time."""
        return _trace(self._links, self._count, self._best, tick)

    def make_room(self, ticks: float, tick: float) -> None:
        """Double the buffer, unless half of it holds all links of the last `ticks` before `tick`."""
        capacity = len(self._links)
        if self._count >= capacity // 2 and tick - self._links[(self._count - capacity // 2) % capacity, TICK] < ticks:
            self._links = np.tile(self._links, (2, 1))


@kernel
def _extend(
    links: np.ndarray,
    count: int,
    best: int,
    score: float,
    candidates: np.ndarray,
    tick: float,
    frame: int,
    linear: complex,
    shift: complex,
) -> tuple[int, int, float]:
    """One step of the Viterbi search. Returns the new link count, and the best link's number and score."""
    capacity = len(links)
    min_score = score - START_COST - 3
    scores = np.full((len(candidates), _WAYS), min_score)
    sources = np.full((len(candidates), _WAYS), -1)
    for number in range(count - 1, max(count - capacity + (_WAYS + 1) * len(candidates), 0) - 1, -1):
        link = links[number % capacity]
        if tick - link[TICK] > MAX_GAP_TICKS:
            break
        place = linear * complex(link[AT_X], link[AT_Y]) + shift
        link[AT_X] = place.real
        link[AT_Y] = place.imag
        path_score = link[SCORE] - MISS_COST * (frame - link[FRAME] - 1)
        if path_score < min_score:
            continue
        for at in range(len(candidates)):
            continuing, restarting = _gains(link, candidates[at], tick - link[TICK])
            way = _WAYS - 1 if link[SEEN] > 1 else 1
            if path_score + restarting > scores[at, way]:
                scores[at, way] = path_score + restarting
                sources[at, way] = number
            if path_score + continuing > min(scores[at, 0], scores[at, 1]):
                _rank(links, scores[at], sources[at], path_score + continuing, number)
    first = count
    start = score - START_COST
    before = best
    for at, candidate in enumerate(candidates):
        for way in range(_WAYS + 1):
            if way < _WAYS and sources[at, way] < 0:
                continue
            new = links[count % capacity]
            # Numba takes over a second to compile an assignment of one array to another.
            for column in range(len(new)):
                new[column] = candidate[column] if column < len(candidate) else 0.0
            new[AT_X] = candidate[X]
            new[AT_Y] = candidate[Y]
            new[TICK] = tick
            new[FRAME] = frame
            new[SIZE] = math.log(_radius(candidate) + RADIUS_OFFSET)
            if way == _WAYS:
                gain = max(min(LOG_ODDS_SCALE * (candidate[ODDS] + LOG_ODDS_OFFSET), MAX_FIRST_GAIN), candidate[TRUST])
                new[SCORE] = start + gain
                new[BACK] = before
                new[SEEN] = 1
                new[IS_START] = 1
            else:
                link = links[sources[at, way] % capacity]
                new[SCORE] = scores[at, way]
                new[BACK] = sources[at, way]
                new[SIZE] += 0.75 * (link[SIZE] - new[SIZE])
                if way == _WAYS - 1 or link[SEEN] == 1:
                    _begin_curve(new, link)
                else:
                    _continue_curve(new, link)
            count += new[SCORE] > min_score
    for number in range(first, count):
        if links[number % capacity, SCORE] > score:
            best = number
            score = links[number % capacity, SCORE]
    return count, best, score


@kernel
def _rank(links: np.ndarray, scores: np.ndarray, sources: np.ndarray, score: float, number: int) -> None:
    """Keep the two best predecessors that are different candidates."""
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
def _gains(link: np.ndarray, candidate: np.ndarray, ticks: float) -> tuple[float, float]:
    """The log odds that a path gains from this candidate: if it continues its curve, and if it starts a new one."""
    right = candidate[X] - link[AT_X]
    down = candidate[Y] - link[AT_Y]
    radius = _radius(candidate)
    distance = math.sqrt(right**2 + down**2)
    if distance > MAX_SPEED * ticks:
        return -math.inf, -math.inf
    speed = distance / ticks
    clutter_speed = CLUTTER_SPEED + CLUTTER_SPEED_RADII * radius
    streak = _streak(candidate)
    mismatch = min(((math.log(radius + RADIUS_OFFSET) - link[SIZE]) / LOG_RADIUS_STD) ** 2 / 2, MAX_SIZE_PENALTY)
    mismatch += TONE_PENALTY * (candidate[TONE] * link[TONE] < 0)
    # Blur lies along the path, and is no longer than a frame's travel. A limb or a racket is long for other reasons.
    across = abs(candidate[STREAK_X] * down - candidate[STREAK_Y] * right) / distance if distance else streak
    unexplained = across + max(streak - speed / 2, 0.0)
    log_ratio = (
        LOG_ODDS_SCALE * (candidate[ODDS] + LOG_ODDS_OFFSET)
        - mismatch
        + math.log((1 + streak / radius) ** 0.5 / (1 + unexplained / radius))
    )
    log_ratio -= math.log(max(_cauchy_density(speed, clutter_speed) / min(ticks, 1.0) ** 2, CLUTTER_DENSITY))
    max_gain = min(MAX_GAIN_AT_REST + GAIN_PER_CLUTTER_SPEED * speed / clutter_speed, MAX_GAIN)
    trust = candidate[TRUST] - mismatch / 2
    hit_distance = max(HIT_SPEED, radius) * ticks
    after_hit = min(log_ratio + math.log(_cauchy_density(distance, hit_distance)), max_gain, MAX_FIRST_GAIN)
    restarting = max(after_hit, trust - 1.5 * math.log1p((distance / hit_distance) ** 2)) - HIT_COST * (link[SEEN] > 1)
    if link[SEEN] == 1:
        return -math.inf, restarting
    variance = _predicted_covariance(link, ticks).pp + _measurement_std(candidate, link) ** 2
    innovation_x = right - ticks * (link[VX] + ticks * link[AX] / 2)
    innovation_y = down - ticks * (link[VY] + ticks * link[AY] / 2)
    mahalanobis_sq = (innovation_x**2 + innovation_y**2) / variance
    if mahalanobis_sq > 30:
        return -math.inf, restarting
    # A Student's t distribution, whose heavy tails allow for a bad measurement.
    penalty = 4 * math.log1p(mahalanobis_sq / 6)
    if link[SEEN] >= MIN_SETTLED_LINKS and variance < (2 * clutter_speed) ** 2:
        log_ratio += 0.7 * LOG_ODDS_SCALE * max(FORGIVEN_LOG_ODDS - candidate[ODDS], 0.0)
    return max(min(log_ratio - math.log(variance) - penalty, max_gain), trust - penalty / 2), restarting


@kernel
def _begin_curve(new: np.ndarray, link: np.ndarray) -> None:
    """Begin a new curve by two-point initialisation: its velocity is the step from the last link."""
    ticks = new[TICK] - link[TICK]
    new[VX] = (new[X] - link[AT_X]) / ticks
    new[VY] = (new[Y] - link[AT_Y]) / ticks
    new[SEEN] = 2
    pp = _measurement_std(new, new) ** 2
    aa = (NEW_ACCELERATION_STD + NEW_ACCELERATION_STD_SHARE * _speed(new)) ** 2
    vv = 2 * pp / ticks**2 + aa * ticks**2 / 4
    if link[SEEN] > 1:  # The hit may have come at any moment between the two links.
        vv += (0.5 * _speed(new) + 0.3 * _speed(link)) ** 2
    kalman.store(new, COVARIANCE, kalman.Covariance(pp, pp / ticks, 0.0, vv, aa * ticks / 2, aa))


@kernel
def _continue_curve(new: np.ndarray, link: np.ndarray) -> None:
    """Continue the link's curve: one Kalman prediction, and a correction by the new rival."""
    ticks = new[TICK] - link[TICK]
    covariance, gain = kalman.correct_covariance(_predicted_covariance(link, ticks), _measurement_std(new, link) ** 2)
    kalman.store(new, COVARIANCE, covariance)
    for column, measured in (AT_X, new[X]), (AT_Y, new[Y]):
        predicted = kalman.predict_state(kalman.load_state(link, column), ticks)
        kalman.store(new, column, kalman.correct_state(predicted, gain, measured))
    new[SEEN] = link[SEEN] + 1


@kernel
def _predicted_covariance(link: np.ndarray, ticks: float) -> kalman.Covariance:
    density = (PROCESS_STD + PROCESS_STD_SHARE * _speed(link)) ** 2
    noise = kalman.ProcessNoise(0.0, density, density)
    return kalman.predict_covariance(kalman.load_covariance(link, COVARIANCE), ticks, noise)


@kernel
def _measurement_std(candidate: np.ndarray, link: np.ndarray) -> float:
    return (
        BASE_STD
        + RADIUS_STD_SHARE * _radius(candidate)
        + SPEED_STD_SHARE * _speed(link)
        + STREAK_STD_SHARE * _streak(candidate)
    )


@kernel
def _cauchy_density(distance: float, scale: float) -> float:
    """The bivariate Cauchy density at this distance, times 2 pi."""
    square = scale**2 + distance**2
    return scale / (square * math.sqrt(square))


@kernel
def _speed(link: np.ndarray) -> float:
    return math.sqrt(link[VX] ** 2 + link[VY] ** 2)


@kernel
def _streak(candidate: np.ndarray) -> float:
    return math.sqrt(candidate[STREAK_X] ** 2 + candidate[STREAK_Y] ** 2)


@kernel
def _radius(candidate: np.ndarray) -> float:
    return max((candidate[W] + candidate[H]) / 4, 0.5)


@kernel
def _trace(links: np.ndarray, count: int, best: int, tick: float) -> np.ndarray:
    numbers = [0][:0]
    capacity = len(links)
    while best >= max(count - capacity, 0) and links[best % capacity, TICK] >= tick:
        numbers.append(best % capacity)
        best = int(links[best % capacity, BACK])
    return links[np.array(numbers[::-1])]
