"""A ball's particles, and how candidates move and weigh them."""

import math

import numpy as np

from nodes.compiled import kernel
from nodes.track.ball import motion
from nodes.track.ball.motion import DOUBT, FALL, HIDDEN, RADIUS, SPREAD, UNSEEN, VX, VY, X, Y
from nodes.track.ball.proposals import Scorer
from nodes.track.particles import ParticleSet

# The prior odds that a candidate is the target, if there is none and if it was thought to be elsewhere.
BIRTH, JUMP = 0.05, 2e-3
# How far a hidden target counts as none: it often comes out far from where it was expected.
ASTRAY = 0.5
BORN_PER_CANDIDATE = 0.015
# The chance that a visible target is missed in the next frame, and that a hidden one stays hidden.
HIDES, STAYS_HIDDEN = 0.1, 0.8
# A prediction this sharp, in radii, neither adds to a candidate's evidence nor takes from it.
SHARP = 0.6
# Clutter stands or strolls. A path at this speed, in radii per second, gains this much log odds over a still one.
BRISK, LIVELINESS = 20.0, 2.0
SIZE_CHANGE, SCATTER = 0.18, 0.04
_STILL = np.eye(2, 3)


class BallParticles(ParticleSet):
    """Hypotheses about one target's position, velocity and size."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        super().__init__(np.zeros((count, motion.COLUMNS)), np.zeros(count), random)
        self.state[:, RADIUS] = 1

    def predict(self, step: float, gravity: float, camera: np.ndarray | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        chance = self._random.random((len(self.state), 3))
        motion.predict(self.state, chance, step, gravity, _STILL if camera is None else camera)

    def update(self, candidates: np.ndarray, scores: np.ndarray, score: Scorer, coast: float) -> None:
        """Move particles to the candidates that they can reach, seed new ones, and weigh each by what lies under it."""
        count = len(self.state)
        absent = max(1 - self.weights.sum(), 1e-6)
        chance, scatter = self._random.random(count), self._random.standard_normal((count, 3))
        lightest = np.argsort(self.weights, kind="stable")[: count // 4]
        birth = (absent + ASTRAY * float((self.weights * self.state[:, HIDDEN]).sum())) * BIRTH + JUMP
        circles, promised = _guide(
            self.state, self.weights, candidates, scores, chance, scatter, lightest, birth, coast
        )
        _weigh(self.state, self.weights, score(circles), promised, absent)


@kernel
def _guide(
    particles: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    chance: np.ndarray,
    scatter: np.ndarray,
    lightest: np.ndarray,
    birth: float,
    coast: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each particle's new place from its prediction times the candidates' evidence.

    Returns the particles' circles, and for each the score that its weight already includes.
    """
    circles, promised = np.empty((len(particles), 3)), np.zeros(len(particles))
    running = np.zeros(len(candidates))
    for index in range(len(particles)):
        particle = particles[index]
        radius, variance = particle[RADIUS], particle[SPREAD] ** 2
        total, shows = 0.0, 1 - (STAYS_HIDDEN if particle[HIDDEN] else HIDES)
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
                elapsed = particle[UNSEEN]
                explained = (particle[DOUBT] * elapsed) ** 2 / variance
                particle[VX] += explained * (candidates[candidate, 0] - particle[X]) / elapsed
                particle[VY] += explained * (candidates[candidate, 1] - particle[Y]) / elapsed
                particle[DOUBT] = max(particle[DOUBT] * (1 - explained) ** 0.5, 0.3 * motion.JITTER * radius / elapsed)
                particle[X], particle[Y] = candidates[candidate, 0], candidates[candidate, 1]
                particle[RADIUS] += 0.6 * (candidates[candidate, 2] - radius)
                particle[UNSEEN], promised[index] = 0.0, scores[candidate]
                break
    each = max(1, int(BORN_PER_CANDIDATE * len(particles)))
    for born in range(min(each * len(candidates), len(lightest))):
        index, candidate = lightest[born], born // each
        particle = particles[index]
        particle[: RADIUS + 1] = candidates[candidate]
        particle[VX] = particle[VY] = particle[UNSEEN] = 0.0
        particle[DOUBT], particle[FALL] = motion.NEW_DOUBT * particle[RADIUS], chance[index]
        weights[index], promised[index] = birth * math.exp(scores[candidate]) / each, scores[candidate]
    for index in range(len(particles)):
        reach = SCATTER * particles[index, RADIUS] * (particles[index, UNSEEN] == 0)
        for column in range(3):
            particles[index, column] += reach * scatter[index, column]
            circles[index, column] = particles[index, column]
    return circles, promised


@kernel
def _weigh(particles: np.ndarray, weights: np.ndarray, scores: np.ndarray, promised: np.ndarray, absent: float) -> None:
    """Correct each weight by the evidence under the particle itself, and normalise against `absent`."""
    total = absent
    for index in range(len(weights)):
        if particles[index, UNSEEN] == 0:
            # The candidate's score is a peak: the scatter around it costs about one unit, which is given back.
            weights[index] *= math.exp(min(scores[index] - promised[index] + 1, 2.0) / 2)
        else:
            weights[index] *= 1 + 0.25 / (1 + math.exp(-scores[index]))
        total += weights[index]
    for index in range(len(weights)):
        weights[index] /= total
