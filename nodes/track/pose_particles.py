"""Particles over an object's pose, each of which is either on a candidate or hidden. Their weights sum to 1."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.particles import ParticleSet
from nodes.track.poses import RADIUS, X, Y
from nodes.track.settings.common import PoseModel
from nodes.vision.similarity import Similarity

COLUMNS = 8
VX, VY, UNSEEN, SWITCHED = range(4, COLUMNS)
"""The columns after the pose: the velocity, the seconds since the particle met a candidate, and the probability that it
has switched to another object.
"""


class PoseParticles(ParticleSet):
    """Particles that move to the candidates which the picture suggests, or stay hidden and drift on."""

    def __init__(
        self,
        pose: np.ndarray,
        count: int,
        random: np.random.Generator,
        model: PoseModel,
        lost: bool,
        max_jump: float = math.inf,
    ) -> None:
        """A move of over `max_jump` radii from the prediction may be a switch, and at twice that it certainly is."""
        super().__init__(np.zeros((count, COLUMNS)), np.full(count, 1 / count), random)
        self.state[:, :VX] = pose
        self.state[:, UNSEEN] = 100.0 * lost
        self.state[:, SWITCHED] = lost
        self._model = model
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
                state[::2, VX:UNSEEN] = (state[::2, :2] - carried[::2]) / max(step, self._model.velocity_seconds / 5)
            state[:, :2] = carried
        self._new = False
        state[state[:, UNSEEN] > 0, VX:UNSEEN] *= np.exp(-step / self._model.drag_seconds)
        state[:, :2] += state[:, VX:UNSEEN] * min(step, self._model.max_prediction_seconds)
        state[:, UNSEEN] += step

    def odds(
        self, candidates: np.ndarray, scores: np.ndarray, step: float, redetection_scores: np.ndarray | None = None
    ) -> np.ndarray:
        """For each particle, the odds of continuing to each candidate, of leaping to each, and finally of being hidden.

        A particle uses `redetection_scores` in place of `scores`, in proportion to its probability of having switched.
        """
        penalties = self._model.switch_penalty + scores - (scores if redetection_scores is None else redetection_scores)
        return _odds(self.state, candidates, scores, penalties, step, self._max_jump, self._model)

    def move(self, candidates: np.ndarray, odds: np.ndarray, step: float) -> np.ndarray:
        """Draw each particle's outcome from its odds. Returns the index of the candidate that each moved to, or -1."""
        draws = self._random.random(len(odds))
        scatter = self._random.standard_normal((len(odds), 2))
        return _move(self.state, self.weights, candidates, odds, draws, scatter, step, self._max_jump, self._model)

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
    model: PoseModel,
) -> np.ndarray:
    count = len(candidates)
    odds = np.empty((len(particles), 2 * count + 1))
    evidence = np.exp(scores)
    for index in range(len(particles)):
        particle = particles[index]
        radius = particle[RADIUS]
        unseen = min(particle[UNSEEN], 2.0)
        travelled = (particle[VX] ** 2 + particle[VY] ** 2) ** 0.5 * unseen
        variance = (radius * (model.base_std + model.std_per_second * unseen)) ** 2 + (
            model.travel_std_share * travelled
        ) ** 2
        hidden = particle[UNSEEN] > 1.5 * step
        switched = max(particle[SWITCHED], min((particle[UNSEEN] - step) / model.redetection_seconds, 1.0))
        sharpness = min(radius / variance**0.5, 1.0) * (1 - model.stay_hidden_probability * hidden)
        for candidate in range(count):
            distance_sq = (candidates[candidate, X] - particle[X]) ** 2 + (candidates[candidate, Y] - particle[Y]) ** 2
            # Heavy tails, as things and cameras jerk.
            resized = np.log(candidates[candidate, RADIUS] / radius) / (model.log_radius_scale * (1 + unseen))
            penalty = penalties[candidate] * max(
                switched, _jump_switch_probability(particle, candidates[candidate], max_jump)
            )
            likelihood = evidence[candidate] * np.exp(-penalty)
            odds[index, candidate] = likelihood * sharpness / (1 + distance_sq / (3 * variance) + resized**2) ** 2.5
            odds[index, count + candidate] = (
                evidence[candidate] * model.leap_probability * np.exp(-penalties[candidate])
            )
        odds[index, -1] = model.stay_hidden_probability if hidden else model.miss_probability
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
    model: PoseModel,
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
        leapt = outcome >= count or unseen - step > model.redetection_seconds
        particle[SWITCHED] = 1.0 if leapt else max(particle[SWITCHED], (unseen - step) / model.redetection_seconds)
        particle[SWITCHED] = max(particle[SWITCHED], _jump_switch_probability(particle, candidate, max_jump))
        for axis in range(2):
            velocity_change = (candidate[axis] - particle[axis]) / (unseen + model.velocity_seconds)
            particle[VX + axis] = 0.0 if leapt else particle[VX + axis] + velocity_change
            particle[axis] = candidate[axis] + model.scatter_std * candidate[RADIUS] * scatter[index, axis]
            particle[RADIUS + axis] = candidate[RADIUS + axis]
        particle[UNSEEN] = 0.0
    return met
