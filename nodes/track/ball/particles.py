"""A ball's particles. The proposal distribution is the motion model times the candidates' likelihoods."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.ball import motion
from nodes.track.ball.motion import GRAVITY_SHARE, HIDDEN, POSITION_STD, RADIUS, UNSEEN, VELOCITY_STD, VX, VY, X, Y
from nodes.track.cues.cue import Scorer
from nodes.track.particles import NEGLIGIBLE, ParticleSet, heavier_than
from nodes.track.settings.ball import BallMotion, BallSettings, ObservationModel
from nodes.vision import kalman
from nodes.vision.similarity import IDENTITY, Similarity

_UNSCORED = np.empty(0)


class BallParticles(ParticleSet):
    """Hypotheses about one target's position, velocity and size."""

    def __init__(self, settings: BallSettings, random: np.random.Generator) -> None:
        super().__init__(np.zeros((settings.particles, motion.COLUMNS)), np.zeros(settings.particles), random)
        self._settings = settings
        self.state[:, RADIUS] = 1

    def predict(self, step: float, camera: Similarity | None) -> None:
        """Move on by `step` seconds, and with the camera."""
        draws = self._random.random((len(self.state), 3))
        motion.predict(
            self.state, draws, step, float(self._settings.gravity), camera or IDENTITY, self._settings.motion
        )

    def gather(self, x: float, y: float, radius: float) -> None:
        """Put all particles on a ball whose position is known."""
        self.state[:] = 0
        self.weights[:] = 1 / len(self.weights)
        self.state[:, [X, Y, RADIUS, VELOCITY_STD]] = x, y, radius, self._settings.motion.new_velocity_std * radius

    def update(self, candidates: np.ndarray, scores: np.ndarray, score: Scorer | None, heads: np.ndarray) -> None:
        """Move particles to the candidates within reach, start new ones, and weigh each by the evidence under it.

        If `score` is `None`, each particle is weighed by its candidate's score instead. A particle that is born on one
        of the `heads` takes that path's velocity.
        """
        draws = self._random.random(len(self.state))
        scatter = self._random.standard_normal((len(self.state), 3))
        circles = np.empty_like(scatter)
        included = np.zeros(len(scatter))
        settings = self._settings
        absent = _propose(
            self.state,
            self.weights,
            candidates,
            scores,
            heads,
            draws,
            scatter,
            float(settings.coast),
            circles,
            included,
            settings.observation,
            settings.motion,
        )
        _weigh(self.state, self.weights, score(circles) if score else _UNSCORED, included, absent)

    def best_cluster(self) -> tuple[np.ndarray, float, np.ndarray] | None:
        """The heaviest cluster's mean, the weight of its visible members, and its members. It is `None` if all weights
        are negligible.
        """
        counted, radius = _counted(self.state, self.weights)
        if not len(counted):
            return None
        members = self.heaviest(counted, self._settings.observation.cluster_gap * radius)
        mean = np.zeros(motion.COLUMNS)
        return mean, _average(self.state, self.weights, members, mean), members


def warm_up() -> None:
    particles = BallParticles(BallSettings(), np.random.default_rng(0))
    particles.gather(0.0, 0.0, 1.0)
    particles.update(np.ones((1, 3)), np.ones(1), None, np.empty((0, 0)))
    particles.best_cluster()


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
    model: ObservationModel,
    motion_model: BallMotion,
) -> float:
    """Draw each particle's new position from its prediction times the candidates' likelihoods.

    It fills in `circles` with the positions, and `included` with the score that each weight now includes. Returns the
    prior probability that there is no ball.
    """
    absent = max(1 - sum(weights), 1e-6)
    hidden = 0.0
    for index in range(len(particles)):
        hidden += weights[index] * particles[index, HIDDEN]
    birth = (absent + model.hidden_birth_share * hidden) * model.birth_odds + model.jump_odds
    each = max(1, int(model.born_per_candidate * len(particles)))
    lightest = _lightest(weights, min(each * len(candidates), len(particles) // 4))
    cumulative = np.zeros(len(candidates))
    for index in range(len(particles)):
        particle = particles[index]
        radius = particle[RADIUS]
        variance = particle[POSITION_STD] ** 2
        total = 0.0
        visibility = 1 - (model.stay_hidden_probability if particle[HIDDEN] else model.miss_probability)
        speed_share = min((particle[VX] ** 2 + particle[VY] ** 2) ** 0.5 / (model.fast_speed * radius), 1.0)
        visibility *= math.exp(model.speed_log_odds * (speed_share - 0.5))
        for candidate in range(len(candidates)):
            distance_sq = (candidates[candidate, 0] - particle[X]) ** 2 + (candidates[candidate, 1] - particle[Y]) ** 2
            if distance_sq < 25 * variance:
                resized = (
                    2
                    * (candidates[candidate, 2] - radius)
                    / (candidates[candidate, 2] + radius)
                    / model.size_change_std
                )
                likelihood = math.exp(scores[candidate] - (distance_sq / variance + resized**2) / 2)
                total += (
                    visibility
                    * likelihood
                    * (model.neutral_prediction_std * radius) ** 2
                    / (variance + (model.neutral_prediction_std * radius) ** 2 / 2)
                )
            cumulative[candidate] = total
        if not particle[HIDDEN]:
            total += model.miss_probability
        elif particle[UNSEEN] <= coast:
            total += model.stay_hidden_probability
        weights[index] *= total
        for candidate in range(len(candidates)):
            if draws[index] * total < cumulative[candidate]:
                _correct_velocity(
                    particle, candidates[candidate, 0], candidates[candidate, 1], motion_model.measurement_std
                )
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
        particle[X], particle[Y], particle[RADIUS] = candidates[candidate]
        particle[VX] = 0.0
        particle[VY] = 0.0
        particle[UNSEEN] = 0.0
        for head in heads:
            if math.hypot(head[X] - particle[X], head[Y] - particle[Y]) < head[RADIUS]:
                particle[VX] = head[VX]
                particle[VY] = head[VY]
        particle[VELOCITY_STD] = motion_model.new_velocity_std * particle[RADIUS]
        particle[GRAVITY_SHARE] = draws[index]
        weights[index] = birth * math.exp(scores[candidate]) / each
        included[index] = scores[candidate]
    for index in range(len(particles)):
        reach = model.scatter_std * particles[index, RADIUS] * (particles[index, UNSEEN] == 0)
        for column in range(3):
            particles[index, column] += reach * scatter[index, column]
            circles[index, column] = particles[index, column]
    return absent


@kernel
def _correct_velocity(particle: np.ndarray, x: float, y: float, measurement_std: float) -> None:
    """The Kalman update of a particle's velocity, now that the particle is found at (x, y)."""
    elapsed = particle[UNSEEN]
    # Where the particle last met a candidate, its position was exact and only its velocity uncertain.
    then = kalman.Covariance(0.0, 0.0, 0.0, particle[VELOCITY_STD] ** 2, 0.0, 0.0)
    now = kalman.predict_covariance(then, elapsed, kalman.ProcessNoise(0.0, 0.0, 0.0))
    corrected, gain = kalman.correct_covariance(now, particle[POSITION_STD] ** 2 - now.pp)
    particle[VX] += gain.velocity * (x - particle[X])
    particle[VY] += gain.velocity * (y - particle[Y])
    min_std = 0.3 * measurement_std * particle[RADIUS] / elapsed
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
    weights /= absent + sum(weights)


@kernel
def _counted(particles: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The particles that are not negligible, and the heaviest one's radius."""
    heaviest = 0
    for index in range(len(weights)):
        if weights[index] > weights[heaviest]:
            heaviest = index
    min_weight = NEGLIGIBLE * weights[heaviest] if sum(weights) >= NEGLIGIBLE else math.inf
    return heavier_than(weights, min_weight), particles[heaviest, RADIUS]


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
