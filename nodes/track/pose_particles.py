"""The particles: rival stories of where the object is, or that it is hidden. Their weights sum to 1."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.particles import ParticleSet
from nodes.track.poses import RADIUS, X, Y
from nodes.vision.similarity import Similarity

COLUMNS = 8
VX, VY, UNSEEN, DOUBT = range(4, COLUMNS)
"""After a pose: the velocity, the seconds since a candidate was met, and from 0 to 1 how far this may be another
thing than the one that was followed."""

# A prediction's error: in radii at any rate, in radii per second unseen, and as a share of the way predicted.
SLACK = 0.25
WANDER = 4.5
OVERSHOOT = 0.5
# The chance that the object turns up anywhere at all, that it hides, and that it stays hidden.
LEAP = 2e-3
HIDES = 0.05
STAYS_HIDDEN = 0.7
# Log odds that a doubted story loses on each frame, so that clutter cannot win by merely staying put.
STRANGER = 5.0
DOUBTED_SECONDS = 0.7
VELOCITY_SECONDS = 0.05
DRAG_SECONDS = 0.25
LONGEST_PREDICTION = 0.6
# A sudden change in the logarithm of the radius that is five times less likely than none.
RESIZING = 0.25
SCATTER = 0.03


class PoseParticles(ParticleSet):
    """Particles that move to the candidates which the picture suggests, or stay hidden and drift on."""

    def __init__(
        self, pose: np.ndarray, count: int, random: np.random.Generator, lost: bool, max_jump: float = math.inf
    ) -> None:
        """A move that ends over `max_jump` radii from the prediction is doubted, and fully so at twice that."""
        super().__init__(np.zeros((count, COLUMNS)), np.full(count, 1 / count), random)
        self.state[:, :VX] = pose
        self.state[:, UNSEEN] = 100.0 * lost
        self.state[:, DOUBT] = lost
        self._new = not lost
        self._max_jump = max_jump

    def predict(self, step: float, camera: Similarity | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        state = self.state
        if camera is not None:
            points = camera.linear * (state[:, X] + 1j * state[:, Y]) + camera.shift
            carried = np.column_stack([points.real, points.imag])
            if self._new:
                # A camera that moves from the start may well be following the object.
                state[::2, VX:UNSEEN] = (state[::2, :2] - carried[::2]) / max(step, VELOCITY_SECONDS / 5)
            state[:, :2] = carried
        self._new = False
        state[state[:, UNSEEN] > 0, VX:UNSEEN] *= np.exp(-step / DRAG_SECONDS)
        state[:, :2] += state[:, VX:UNSEEN] * min(step, LONGEST_PREDICTION)
        state[:, UNSEEN] += step

    def odds(
        self, candidates: np.ndarray, scores: np.ndarray, step: float, doubted_scores: np.ndarray | None = None
    ) -> np.ndarray:
        """Per particle, the odds of going on to each candidate, of leaping to each, and last of being hidden.

        `doubted_scores` take the place of `scores` as far as a particle is doubted.
        """
        penalties = STRANGER + scores - (scores if doubted_scores is None else doubted_scores)
        return _odds(self.state, candidates, scores, penalties, step, self._max_jump)

    def move(self, candidates: np.ndarray, odds: np.ndarray, step: float) -> np.ndarray:
        """Draw each particle's fate from its odds. Returns the candidate that each went to, or -1."""
        chance = self._random.random(len(odds))
        scatter = self._random.standard_normal((len(odds), 2))
        return _move(self.state, self.weights, candidates, odds, chance, scatter, step, self._max_jump)

    def weigh(self, log_odds: np.ndarray) -> None:
        self.weights *= np.exp(log_odds)
        self.weights /= self.weights.sum()


@kernel
def _jump_doubt(particle: np.ndarray, candidate: np.ndarray, max_jump: float) -> float:
    distance = math.hypot(candidate[X] - particle[X], candidate[Y] - particle[Y])
    return float(min(max(distance / (max_jump * particle[RADIUS]) - 1, 0.0), 1.0))


@kernel
def _odds(
    particles: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    penalties: np.ndarray,
    step: float,
    max_jump: float,
) -> np.ndarray:
    count = len(candidates)
    odds = np.empty((len(particles), 2 * count + 1))
    evidence = np.exp(scores)
    for index in range(len(particles)):
        particle = particles[index]
        radius = particle[RADIUS]
        unseen = min(particle[UNSEEN], 2.0)
        travelled = (particle[VX] ** 2 + particle[VY] ** 2) ** 0.5 * unseen
        variance = (radius * (SLACK + WANDER * unseen)) ** 2 + (OVERSHOOT * travelled) ** 2
        hidden = particle[UNSEEN] > 1.5 * step
        doubt = max(particle[DOUBT], min((particle[UNSEEN] - step) / DOUBTED_SECONDS, 1.0))
        sharpness = min(radius / variance**0.5, 1.0) * (1 - STAYS_HIDDEN * hidden)
        for candidate in range(count):
            apart = (candidates[candidate, X] - particle[X]) ** 2 + (candidates[candidate, Y] - particle[Y]) ** 2
            # Heavy tails, as things and cameras jerk.
            resized = np.log(candidates[candidate, RADIUS] / radius) / (RESIZING * (1 + unseen))
            penalty = penalties[candidate] * max(doubt, _jump_doubt(particle, candidates[candidate], max_jump))
            likelihood = evidence[candidate] * np.exp(-penalty)
            odds[index, candidate] = likelihood * sharpness / (1 + apart / (3 * variance) + resized**2) ** 2.5
            odds[index, count + candidate] = evidence[candidate] * LEAP * np.exp(-penalties[candidate])
        odds[index, -1] = STAYS_HIDDEN if hidden else HIDES
    return odds


@kernel
def _move(
    particles: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    odds: np.ndarray,
    chance: np.ndarray,
    scatter: np.ndarray,
    step: float,
    max_jump: float,
) -> np.ndarray:
    count = len(candidates)
    met = np.full(len(particles), -1)
    roots = np.empty(odds.shape[1])
    for index in range(len(particles)):
        particle = particles[index]
        total = 0.0
        # As in resampling, square roots give the unlikely fates some particles, at a lower weight.
        for fate in range(len(roots)):
            roots[fate] = odds[index, fate] ** 0.5
            total += roots[fate]
        fate = 0
        remaining = chance[index] * total
        while fate < 2 * count and remaining >= roots[fate]:
            remaining -= roots[fate]
            fate += 1
        weights[index] *= roots[fate] * total
        if fate == 2 * count:
            continue
        met[index] = fate % count
        candidate = candidates[fate % count]
        unseen = particle[UNSEEN]
        leapt = fate >= count or unseen - step > DOUBTED_SECONDS
        particle[DOUBT] = 1.0 if leapt else max(particle[DOUBT], (unseen - step) / DOUBTED_SECONDS)
        particle[DOUBT] = max(particle[DOUBT], _jump_doubt(particle, candidate, max_jump))
        for axis in range(2):
            surprise = (candidate[axis] - particle[axis]) / (unseen + VELOCITY_SECONDS)
            particle[VX + axis] = 0.0 if leapt else particle[VX + axis] + surprise
            particle[axis] = candidate[axis] + SCATTER * candidate[RADIUS] * scatter[index, axis]
            particle[RADIUS + axis] = candidate[RADIUS + axis]
        particle[UNSEEN] = 0.0
    return met
