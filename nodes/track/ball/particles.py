"""A ball's particles. The proposal distribution is the motion model times the candidates' likelihoods."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.ball import motion
from nodes.track.ball.motion import GRAVITY_SHARE, HIDDEN, POSITION_STD, RADIUS, UNSEEN, VELOCITY_STD, VX, VY, X, Y
from nodes.track.cues.cue import Scorer
from nodes.track.particles import NEGLIGIBLE, ParticleSet
from nodes.vision import kalman
from nodes.vision.similarity import IDENTITY, Similarity

BIRTH_ODDS = 0.05
"""The prior odds that a candidate is the ball, while none is tracked."""
JUMP_ODDS = 2e-3
"""The same while the ball is believed to be elsewhere."""
HIDDEN_BIRTH_SHARE = 0.5
"""How much a hidden ball counts as absent for births, since it often reappears far from its prediction."""
BORN_PER_CANDIDATE = 0.015
"""The share of the particles that start afresh on each candidate."""
MISS_PROBABILITY = 0.1
"""The probability that a visible ball is missed in the next frame."""
STAY_HIDDEN_PROBABILITY = 0.8
"""The probability that a hidden ball stays hidden for another frame."""
NEUTRAL_PREDICTION_STD = 0.6
"""Radii. A prediction with this spread neither raises nor lowers a candidate's likelihood."""
FAST_SPEED = 20.0
"""Radii per second. Clutter is mostly slower."""
SPEED_LOG_ODDS = 2.0
"""What a particle at that speed gains over a still one in each frame."""
SIZE_CHANGE_STD = 0.18
"""The relative change of the radius from one sighting to the next."""
SCATTER_STD = 0.04
"""Radii. Particles are spread this far around a candidate, so that they are not all identical."""
CLUSTER_GAP = 1.0
"""Radii. Particles further apart than this belong to different objects."""
_UNSCORED = np.empty(0)


class BallParticles(ParticleSet):
    """Hypotheses about one target's position, velocity and size."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        super().__init__(np.zeros((count, motion.COLUMNS)), np.zeros(count), random)
        self.state[:, RADIUS] = 1

    def predict(self, step: float, gravity: float, camera: Similarity | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        draws = self._random.random((len(self.state), 3))
        motion.predict(self.state, draws, step, gravity, camera or IDENTITY)

    def gather(self, x: float, y: float, radius: float) -> None:
        """Put all particles on a ball whose position is known."""
        self.state[:] = 0
        self.weights[:] = 1 / len(self.weights)
        self.state[:, [X, Y, RADIUS, VELOCITY_STD]] = x, y, radius, motion.NEW_VELOCITY_STD * radius

    def update(
        self, candidates: np.ndarray, scores: np.ndarray, score: Scorer | None, coast: float, heads: np.ndarray
    ) -> None:
        """Move particles to the candidates within reach, start new ones, and weigh each by the evidence under it.

        If `score` is `None`, each particle is weighed by its candidate's score instead. A particle that is born on one
        of the `heads` takes that path's velocity.
        """
        draws = self._random.random(len(self.state))
        scatter = self._random.standard_normal((len(self.state), 3))
        circles = np.empty_like(scatter)
        included = np.zeros(len(scatter))
        absent = _propose(self.state, self.weights, candidates, scores, heads, draws, scatter, coast, circles, included)
        _weigh(self.state, self.weights, score(circles) if score else _UNSCORED, included, absent)

    def best_cluster(self) -> tuple[np.ndarray, float, np.ndarray] | None:
        """The heaviest cluster's mean, the weight of its visible members, and its members. It is `None` if all weights
        are negligible.
        """
        counted, radius = _counted(self.state, self.weights)
        if not len(counted):
            return None
        members = self.heaviest(counted, CLUSTER_GAP * radius)
        mean = np.zeros(motion.COLUMNS)
        return mean, _average(self.state, self.weights, members, mean), members


@kernel
def _propose(
    particles: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    heads: np.ndarray,
    draws: np.ndarray,
    scatter: np.ndarray,
    coast: float,
    circles: np.ndarray,
    included: np.ndarray,
) -> float:
    """Draw each particle's new position from its prediction times the candidates' likelihoods.

    It fills in `circles` with the positions, and `included` with the score that each weight now includes. Returns the
    prior probability that there is no ball.
    """
    absent = max(1 - weights.sum(), 1e-6)
    hidden = 0.0
    for index in range(len(particles)):
        hidden += weights[index] * particles[index, HIDDEN]
    birth = (absent + HIDDEN_BIRTH_SHARE * hidden) * BIRTH_ODDS + JUMP_ODDS
    each = max(1, int(BORN_PER_CANDIDATE * len(particles)))
    lightest = _lightest(weights, min(each * len(candidates), len(particles) // 4))
    cumulative = np.zeros(len(candidates))
    for index in range(len(particles)):
        particle = particles[index]
        radius = particle[RADIUS]
        variance = particle[POSITION_STD] ** 2
        total = 0.0
        visibility = 1 - (STAY_HIDDEN_PROBABILITY if particle[HIDDEN] else MISS_PROBABILITY)
        speed_share = min((particle[VX] ** 2 + particle[VY] ** 2) ** 0.5 / (FAST_SPEED * radius), 1.0)
        visibility *= math.exp(SPEED_LOG_ODDS * (speed_share - 0.5))
        for candidate in range(len(candidates)):
            distance_sq = (candidates[candidate, 0] - particle[X]) ** 2 + (candidates[candidate, 1] - particle[Y]) ** 2
            if distance_sq < 25 * variance:
                resized = (
                    2 * (candidates[candidate, 2] - radius) / (candidates[candidate, 2] + radius) / SIZE_CHANGE_STD
                )
                likelihood = math.exp(scores[candidate] - (distance_sq / variance + resized**2) / 2)
                total += (
                    visibility
                    * likelihood
                    * (NEUTRAL_PREDICTION_STD * radius) ** 2
                    / (variance + (NEUTRAL_PREDICTION_STD * radius) ** 2 / 2)
                )
            cumulative[candidate] = total
        if not particle[HIDDEN]:
            total += MISS_PROBABILITY
        elif particle[UNSEEN] <= coast:
            total += STAY_HIDDEN_PROBABILITY
        weights[index] *= total
        for candidate in range(len(candidates)):
            if draws[index] * total < cumulative[candidate]:
                _correct_velocity(particle, candidates[candidate, 0], candidates[candidate, 1])
                particle[X] = candidates[candidate, 0]
                particle[Y] = candidates[candidate, 1]
                particle[RADIUS] += 0.6 * (candidates[candidate, 2] - radius)
                particle[UNSEEN] = 0.0
                included[index] = scores[candidate]
                break
    for born in range(len(lightest)):
        index = lightest[born]
        candidate = born // each
        particle = particles[index]
        particle[: RADIUS + 1] = candidates[candidate]
        particle[VX] = 0.0
        particle[VY] = 0.0
        particle[UNSEEN] = 0.0
        for head in heads:
            if math.hypot(head[X] - particle[X], head[Y] - particle[Y]) < head[RADIUS]:
                particle[VX] = head[VX]
                particle[VY] = head[VY]
        particle[VELOCITY_STD] = motion.NEW_VELOCITY_STD * particle[RADIUS]
        particle[GRAVITY_SHARE] = draws[index]
        weights[index] = birth * math.exp(scores[candidate]) / each
        included[index] = scores[candidate]
    for index in range(len(particles)):
        reach = SCATTER_STD * particles[index, RADIUS] * (particles[index, UNSEEN] == 0)
        for column in range(3):
            particles[index, column] += reach * scatter[index, column]
            circles[index, column] = particles[index, column]
    return absent


@kernel
def _correct_velocity(particle: np.ndarray, x: float, y: float) -> None:
    """The Kalman update of a particle's velocity, now that the particle is found at (x, y)."""
    elapsed = particle[UNSEEN]
    # Where the particle last met a candidate, its position was exact and only its velocity uncertain.
    then = kalman.Covariance(0.0, 0.0, 0.0, particle[VELOCITY_STD] ** 2, 0.0, 0.0)
    now = kalman.predict_covariance(then, elapsed, kalman.ProcessNoise(0.0, 0.0, 0.0))
    corrected, gain = kalman.correct_covariance(now, particle[POSITION_STD] ** 2 - now.pp)
    particle[VX] += gain.velocity * (x - particle[X])
    particle[VY] += gain.velocity * (y - particle[Y])
    min_std = 0.3 * motion.MEASUREMENT_STD * particle[RADIUS] / elapsed
    particle[VELOCITY_STD] = math.sqrt(max(corrected.vv, min_std**2))


@kernel
def _lightest(weights: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` lightest particles, lightest first. `np.argsort` would take a second longer to
    compile.
    """
    found = np.empty(count + 1, np.int64)
    for index in range(len(weights)):
        place = min(index, count)
        while place and weights[found[place - 1]] > weights[index]:
            found[place] = found[place - 1]
            place -= 1
        found[place] = index
    return found[:count]


@kernel
def _weigh(particles: np.ndarray, weights: np.ndarray, scores: np.ndarray, included: np.ndarray, absent: float) -> None:
    """Correct each weight by the evidence under the particle itself, and normalise with `absent` as the rest of the
    probability.
    """
    for index in range(len(scores)):
        if particles[index, UNSEEN] == 0:
            # The candidate's score is a peak: the scatter around it costs about one unit, which is given back.
            weights[index] *= math.exp(min(scores[index] - included[index] + 1, 2.0) / 2)
        else:
            weights[index] *= 1 + 0.25 / (1 + math.exp(-scores[index]))
    weights /= absent + weights.sum()


@kernel
def _counted(particles: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The particles that are not negligible, and the heaviest one's radius."""
    heaviest = weights.argmax()
    min_weight = NEGLIGIBLE * weights[heaviest] if weights.sum() >= NEGLIGIBLE else math.inf
    return np.flatnonzero(weights >= min_weight), particles[heaviest, RADIUS]


@kernel
def _average(particles: np.ndarray, weights: np.ndarray, members: np.ndarray, mean: np.ndarray) -> float:
    """Fill in the mean of the visible members, or of all members if the visible weigh under half. Returns the visible
    weight.
    """
    visible_weight = 0.0
    total = 0.0
    for index in members:
        visible_weight += weights[index] * (particles[index, UNSEEN] == 0)
    for index in members:
        if visible_weight <= 0.5 or particles[index, UNSEEN] == 0:
            total += weights[index]
            for column in range(len(mean)):
                mean[column] += weights[index] * particles[index, column]
    mean /= total
    return visible_weight
