"""Particles over an object's pose, each of which is either on a candidate or hidden. Their weights sum to 1."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.particles import ParticleSet
from nodes.track.poses import RADIUS, X, Y
from nodes.vision.similarity import Similarity

COLUMNS = 8
VX, VY, UNSEEN, SWITCHED = range(4, COLUMNS)
"""The columns after the pose: the velocity, the seconds since the particle met a candidate, and the probability that it
has switched to another object.
"""

BASE_STD = 0.25
"""Radii. The least error of a predicted position."""
STD_PER_SECOND = 4.5
"""Radii. What each second without a candidate adds."""
TRAVEL_STD_SHARE = 0.5
"""The share of the predicted travel that adds to it."""
LEAP_PROBABILITY = 2e-3
"""The probability in each frame that the object appears at an arbitrary place."""
MISS_PROBABILITY = 0.05
"""The probability that a visible object is missed in the next frame."""
STAY_HIDDEN_PROBABILITY = 0.7
"""The probability that a hidden object stays hidden for another frame."""
SWITCH_PENALTY = 5.0
"""Log odds that a switched particle loses in each frame, so that clutter cannot win by staying in place."""
REDETECTION_SECONDS = 0.7
"""After being hidden for this long, a particle that meets a candidate counts as switched."""
VELOCITY_SECONDS = 0.05
"""This is added to the step when the velocity is updated, which smooths it."""
DRAG_SECONDS = 0.25
"""The time constant with which a hidden particle slows down."""
MAX_PREDICTION_SECONDS = 0.6
"""Motion is extrapolated no further."""
LOG_RADIUS_SCALE = 0.25
"""A sudden change of the log radius by this much is about five times less likely than none."""
SCATTER_STD = 0.03
"""Radii. Particles are spread this far around a candidate, so that they are not all identical."""


class PoseParticles(ParticleSet):
    """Particles that move to the candidates which the picture suggests, or stay hidden and drift on."""

    def __init__(
        self, pose: np.ndarray, count: int, random: np.random.Generator, lost: bool, max_jump: float = math.inf
    ) -> None:
        """A move of over `max_jump` radii from the prediction may be a switch, and at twice that it certainly is."""
        super().__init__(np.zeros((count, COLUMNS)), np.full(count, 1 / count), random)
        self.state[:, :VX] = pose
        self.state[:, UNSEEN] = 100.0 * lost
        self.state[:, SWITCHED] = lost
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
        state[:, :2] += state[:, VX:UNSEEN] * min(step, MAX_PREDICTION_SECONDS)
        state[:, UNSEEN] += step

    def odds(
        self, candidates: np.ndarray, scores: np.ndarray, step: float, redetection_scores: np.ndarray | None = None
    ) -> np.ndarray:
        """For each particle, the odds of continuing to each candidate, of leaping to each, and finally of being hidden.

        A particle uses `redetection_scores` in place of `scores`, in proportion to its probability of having switched.
        """
        penalties = SWITCH_PENALTY + scores - (scores if redetection_scores is None else redetection_scores)
        return _odds(self.state, candidates, scores, penalties, step, self._max_jump)

    def move(self, candidates: np.ndarray, odds: np.ndarray, step: float) -> np.ndarray:
        """Draw each particle's outcome from its odds. Returns the index of the candidate that each moved to, or -1."""
        draws = self._random.random(len(odds))
        scatter = self._random.standard_normal((len(odds), 2))
        return _move(self.state, self.weights, candidates, odds, draws, scatter, step, self._max_jump)

    def weigh(self, log_odds: np.ndarray) -> None:
        self.weights *= np.exp(log_odds)
        self.weights /= self.weights.sum()


@kernel
def _jump_switch_probability(particle: np.ndarray, candidate: np.ndarray, max_jump: float) -> float:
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
        variance = (radius * (BASE_STD + STD_PER_SECOND * unseen)) ** 2 + (TRAVEL_STD_SHARE * travelled) ** 2
        hidden = particle[UNSEEN] > 1.5 * step
        switched = max(particle[SWITCHED], min((particle[UNSEEN] - step) / REDETECTION_SECONDS, 1.0))
        sharpness = min(radius / variance**0.5, 1.0) * (1 - STAY_HIDDEN_PROBABILITY * hidden)
        for candidate in range(count):
            distance_sq = (candidates[candidate, X] - particle[X]) ** 2 + (candidates[candidate, Y] - particle[Y]) ** 2
            # Heavy tails, as things and cameras jerk.
            resized = np.log(candidates[candidate, RADIUS] / radius) / (LOG_RADIUS_SCALE * (1 + unseen))
            penalty = penalties[candidate] * max(
                switched, _jump_switch_probability(particle, candidates[candidate], max_jump)
            )
            likelihood = evidence[candidate] * np.exp(-penalty)
            odds[index, candidate] = likelihood * sharpness / (1 + distance_sq / (3 * variance) + resized**2) ** 2.5
            odds[index, count + candidate] = evidence[candidate] * LEAP_PROBABILITY * np.exp(-penalties[candidate])
        odds[index, -1] = STAY_HIDDEN_PROBABILITY if hidden else MISS_PROBABILITY
    return odds


@kernel
def _move(
    particles: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    odds: np.ndarray,
    draws: np.ndarray,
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
        for outcome in range(len(roots)):
            roots[outcome] = odds[index, outcome] ** 0.5
            total += roots[outcome]
        outcome = 0
        remaining = draws[index] * total
        while outcome < 2 * count and remaining >= roots[outcome]:
            remaining -= roots[outcome]
            outcome += 1
        weights[index] *= roots[outcome] * total
        if outcome == 2 * count:
            continue
        met[index] = outcome % count
        candidate = candidates[outcome % count]
        unseen = particle[UNSEEN]
        leapt = outcome >= count or unseen - step > REDETECTION_SECONDS
        particle[SWITCHED] = 1.0 if leapt else max(particle[SWITCHED], (unseen - step) / REDETECTION_SECONDS)
        particle[SWITCHED] = max(particle[SWITCHED], _jump_switch_probability(particle, candidate, max_jump))
        for axis in range(2):
            velocity_change = (candidate[axis] - particle[axis]) / (unseen + VELOCITY_SECONDS)
            particle[VX + axis] = 0.0 if leapt else particle[VX + axis] + velocity_change
            particle[axis] = candidate[axis] + SCATTER_STD * candidate[RADIUS] * scatter[index, axis]
            particle[RADIUS + axis] = candidate[RADIUS + axis]
        particle[UNSEEN] = 0.0
    return met
