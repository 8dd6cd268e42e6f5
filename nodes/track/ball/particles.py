"""A ball's particles, and how candidates move and weigh them."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.ball import motion
from nodes.track.ball.motion import DOUBT, FALL, HIDDEN, RADIUS, SPREAD, UNSEEN, VX, VY, X, Y
from nodes.track.cues.cue import Scorer
from nodes.track.particles import NEGLIGIBLE, ParticleSet
from nodes.vision import kalman
from nodes.vision.similarity import IDENTITY, Similarity

# The prior odds that a candidate is the target, if there is none and if it was thought to be elsewhere.
BIRTH = 0.05
JUMP = 2e-3
# How far a hidden target counts as none: it often comes out far from where it was expected.
ASTRAY = 0.5
BORN_PER_CANDIDATE = 0.015
# The chance that a visible target is missed in the next frame, and that a hidden one stays hidden.
HIDES = 0.1
STAYS_HIDDEN = 0.8
# A prediction this sharp, in radii, neither adds to a candidate's evidence nor takes from it.
SHARP = 0.6
# Clutter stands or strolls. A path at this speed, in radii per second, gains this much log odds over a still one.
BRISK = 20.0
LIVELINESS = 2.0
SIZE_CHANGE = 0.18
SCATTER = 0.04
# In radii: rivals further apart than this are different things.
GAP = 1.0
_UNSCORED = np.empty(0)


class BallParticles(ParticleSet):
    """Hypotheses about one target's position, velocity and size."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        super().__init__(np.zeros((count, motion.COLUMNS)), np.zeros(count), random)
        self.state[:, RADIUS] = 1

    def predict(self, step: float, gravity: float, camera: Similarity | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        chance = self._random.random((len(self.state), 3))
        motion.predict(self.state, chance, step, gravity, camera or IDENTITY)

    def gather(self, x: float, y: float, radius: float) -> None:
        """The target is known to be here."""
        self.state[:] = 0
        self.weights[:] = 1 / len(self.weights)
        self.state[:, [X, Y, RADIUS, DOUBT]] = x, y, radius, motion.NEW_DOUBT * radius

    def update(
        self, candidates: np.ndarray, scores: np.ndarray, score: Scorer | None, coast: float, heads: np.ndarray
    ) -> None:
        """Move particles to the candidates that they can reach, seed new ones, and weigh each by what lies under it.

        With no `score`, its candidate's evidence stands for that. Those that are born on one of the `heads`, which
        begin (x, y, radius, vx, vy), have its velocity.
        """
        chance = self._random.random(len(self.state))
        scatter = self._random.standard_normal((len(self.state), 3))
        circles = np.empty_like(scatter)
        promised = np.zeros(len(scatter))
        absent = _guide(self.state, self.weights, candidates, scores, heads, chance, scatter, coast, circles, promised)
        _weigh(self.state, self.weights, score(circles) if score else _UNSCORED, promised, absent)

    def verdict(self) -> tuple[np.ndarray, float, np.ndarray] | None:
        """The heaviest cluster's mean, the weight of its members that were seen, and all its members, if it counts."""
        counted, radius = _counted(self.state, self.weights)
        if not len(counted):
            return None
        members = self.heaviest(counted, GAP * radius)
        mean = np.zeros(motion.COLUMNS)
        return mean, _average(self.state, self.weights, members, mean), members


@kernel
def _guide(
    particles: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    heads: np.ndarray,
    chance: np.ndarray,
    scatter: np.ndarray,
    coast: float,
    circles: np.ndarray,
    promised: np.ndarray,
) -> float:
    """Draw each particle's new place from its prediction times the candidates' evidence.

    Fills in their circles, and for each the score that its weight already includes. Returns the prior chance that
    there is no target.
    """
    absent = max(1 - weights.sum(), 1e-6)
    hidden = 0.0
    for index in range(len(particles)):
        hidden += weights[index] * particles[index, HIDDEN]
    birth = (absent + ASTRAY * hidden) * BIRTH + JUMP
    each = max(1, int(BORN_PER_CANDIDATE * len(particles)))
    lightest = _lightest(weights, min(each * len(candidates), len(particles) // 4))
    running = np.zeros(len(candidates))
    for index in range(len(particles)):
        particle = particles[index]
        radius = particle[RADIUS]
        variance = particle[SPREAD] ** 2
        total = 0.0
        shows = 1 - (STAYS_HIDDEN if particle[HIDDEN] else HIDES)
        pace = min((particle[VX] ** 2 + particle[VY] ** 2) ** 0.5 / (BRISK * radius), 1.0)
        shows *= math.exp(LIVELINESS * (pace - 0.5))
        for candidate in range(len(candidates)):
            apart = (candidates[candidate, 0] - particle[X]) ** 2 + (candidates[candidate, 1] - particle[Y]) ** 2
            if apart < 25 * variance:
                resized = 2 * (candidates[candidate, 2] - radius) / (candidates[candidate, 2] + radius) / SIZE_CHANGE
                fit = math.exp(scores[candidate] - (apart / variance + resized**2) / 2)
                total += shows * fit * (SHARP * radius) ** 2 / (variance + (SHARP * radius) ** 2 / 2)
            running[candidate] = total
        if not particle[HIDDEN]:
            total += HIDES
        elif particle[UNSEEN] <= coast:
            total += STAYS_HIDDEN
        weights[index] *= total
        for candidate in range(len(candidates)):
            if chance[index] * total < running[candidate]:
                _correct_velocity(particle, candidates[candidate, 0], candidates[candidate, 1])
                particle[X] = candidates[candidate, 0]
                particle[Y] = candidates[candidate, 1]
                particle[RADIUS] += 0.6 * (candidates[candidate, 2] - radius)
                particle[UNSEEN] = 0.0
                promised[index] = scores[candidate]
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
        particle[DOUBT] = motion.NEW_DOUBT * particle[RADIUS]
        particle[FALL] = chance[index]
        weights[index] = birth * math.exp(scores[candidate]) / each
        promised[index] = scores[candidate]
    for index in range(len(particles)):
        reach = SCATTER * particles[index, RADIUS] * (particles[index, UNSEEN] == 0)
        for column in range(3):
            particles[index, column] += reach * scatter[index, column]
            circles[index, column] = particles[index, column]
    return absent


@kernel
def _correct_velocity(particle: np.ndarray, x: float, y: float) -> None:
    """The Kalman update of a particle's velocity, now that the particle is found at (x, y)."""
    elapsed = particle[UNSEEN]
    # Where the particle last met a candidate, its position was exact and only its velocity uncertain.
    then = kalman.Covariance(0.0, 0.0, 0.0, particle[DOUBT] ** 2, 0.0, 0.0)
    now = kalman.predict_covariance(then, elapsed, kalman.ProcessNoise(0.0, 0.0, 0.0))
    corrected, gain = kalman.correct_covariance(now, particle[SPREAD] ** 2 - now.pp)
    particle[VX] += gain.velocity * (x - particle[X])
    particle[VY] += gain.velocity * (y - particle[Y])
    min_std = 0.3 * motion.JITTER * particle[RADIUS] / elapsed
    particle[DOUBT] = math.sqrt(max(corrected.vv, min_std**2))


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
def _weigh(particles: np.ndarray, weights: np.ndarray, scores: np.ndarray, promised: np.ndarray, absent: float) -> None:
    """Correct each weight by the evidence under the particle itself, and normalise against `absent`."""
    for index in range(len(scores)):
        if particles[index, UNSEEN] == 0:
            # The candidate's score is a peak: the scatter around it costs about one unit, which is given back.
            weights[index] *= math.exp(min(scores[index] - promised[index] + 1, 2.0) / 2)
        else:
            weights[index] *= 1 + 0.25 / (1 + math.exp(-scores[index]))
    weights /= absent + weights.sum()


@kernel
def _counted(particles: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The particles that are not negligible, and the heaviest one's radius."""
    heaviest = weights.argmax()
    least = NEGLIGIBLE * weights[heaviest] if weights.sum() >= NEGLIGIBLE else math.inf
    return np.flatnonzero(weights >= least), particles[heaviest, RADIUS]


@kernel
def _average(particles: np.ndarray, weights: np.ndarray, members: np.ndarray, mean: np.ndarray) -> float:
    """Fill in the mean of the members that were seen, or of all if those weigh under half. Returns their weight."""
    belief = 0.0
    total = 0.0
    for index in members:
        belief += weights[index] * (particles[index, UNSEEN] == 0)
    for index in members:
        if belief <= 0.5 or particles[index, UNSEEN] == 0:
            total += weights[index]
            for column in range(len(mean)):
                mean[column] += weights[index] * particles[index, column]
    mean /= total
    return belief
