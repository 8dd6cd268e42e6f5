"""The ball tracker: cues propose and weigh, particles carry the rival stories, and the heaviest cluster wins."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud, Mask
from nodes.track.camera import Camera
from nodes.track.cues.colour import ColourCue
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.cues.movement import MovementCue
from nodes.track.cues.roundness import RoundnessCue
from nodes.track.cues.size import SizeCue
from nodes.track.estimate import Estimate, Settings, box_around
from nodes.track.motion import RADIUS, UNSEEN, VX, VY, X, Y
from nodes.track.particles import Particles
from nodes.track.proposals import propose
from nodes.track.view import prepare

# Particles lighter than this share of the heaviest are not clustered, and so cannot bridge two clusters.
NEGLIGIBLE = 1e-3
# In radii: rivals further apart than this are different things.
GAP = 1.0
# The least evidence and speed, in radii per second, at which the cues may learn.
CERTAIN_SCORE, CERTAIN_SPEED = 4.0, 8.0
# The evidence at which confidence is one half, and the rise that takes it to 0.73.
EVEN_SCORE, SCORE_UNIT = 1.0, 2.0


def ball_cues() -> list[Cue]:
    """The cues that find a ball unaided."""
    return [ColourCue(), MovementCue(), RoundnessCue(), SizeCue()]


class BallTracker:
    """Finds one ball and follows it through frames of one size."""

    def __init__(self, settings: Settings, random: np.random.Generator, cues: Sequence[Cue] | None = None) -> None:
        self._settings = settings
        self._size = settings.size
        self._cues = ball_cues() if cues is None else cues
        self._camera = Camera()
        self._particles = Particles(settings.particles, random)
        self._last: np.ndarray | None = None
        self._unseen = math.inf

    def update(self, image: np.ndarray, mask: Mask | None, step: float) -> Estimate:
        """Take a BGR image, `step` seconds after the one before."""
        settings, particles = self._settings, self._particles
        view = prepare(image, mask, self._size, step)
        camera = self._camera.movement(view.grey)
        hint = np.ones(view.grey.shape, np.float32)
        for cue in self._cues:
            cue.observe(view, camera)
            if cue.hint is not None:
                hint *= cue.hint

        particles.resample(settings.particles, settings.resample_below)
        particles.predict(step, float(settings.gravity), camera)
        candidates, scores = propose(hint, self._expected_circles(step), self._score)
        particles.update(candidates, scores, self._score, float(settings.coast))

        scale = np.array([image.shape[1] / view.fine.shape[1], image.shape[0] / view.fine.shape[0]])
        measured = _box(candidates[0], scale) if len(scores) and scores[0] > 0 else None
        estimate, sighting = self._judge(view.fine.shape, scale, self._cloud(scale, measured), step)
        for cue in self._cues:
            cue.learn(sighting)
        return estimate

    def _score(self, circles: np.ndarray) -> np.ndarray:
        total = np.zeros(len(circles))
        for cue in self._cues:
            total += cue.score(circles)
        return total

    def _expected_circles(self, step: float) -> np.ndarray:
        """Where the ball is if it carried on, and if it stopped."""
        if self._last is None:
            return np.empty((0, 3))
        x, y, radius, vx, vy = self._last[: VY + 1]
        return np.array([[x + vx * step, y + vy * step, radius], [x, y, radius]])

    def _cloud(self, scale: np.ndarray, measured: Box | None) -> Cloud:
        weights = self._particles.weights
        alive = weights > NEGLIGIBLE**2 * weights.max()
        kept = weights[alive]
        return Cloud(self._particles.state[alive, :2] * scale, kept / kept.sum() if len(kept) else kept, measured)

    def _judge(
        self, shape: tuple[int, ...], scale: np.ndarray, cloud: Cloud, step: float
    ) -> tuple[Estimate, Sighting | None]:
        self._unseen += step
        state, weights = self._particles.state, self._particles.weights
        if not len(cloud.weights):
            self._last, self._unseen = None, math.inf
            return Estimate("lost", cloud), None
        members = heaviest_cluster(state[:, :2], weights, GAP * state[weights.argmax(), RADIUS])
        seen = members * (state[:, UNSEEN] == 0)
        tracking = seen.sum() > 0.5
        chosen = seen if tracking else members
        self._last = mean = chosen @ state / chosen.sum()
        box, velocity = _box(mean, scale), (float(mean[VX] * scale[0]), float(mean[VY] * scale[1]))
        if tracking:
            self._unseen = 0.0
            score = float(self._score(mean[None, :3].copy())[0])
            certain = score > CERTAIN_SCORE and math.hypot(mean[VX], mean[VY]) > CERTAIN_SPEED * mean[RADIUS]
            confidence = float(seen.sum()) / (1 + math.exp((EVEN_SCORE - score) / SCORE_UNIT))
            return Estimate("tracking", cloud, box, velocity, confidence), Sighting(*mean[:3].tolist(), certain)
        in_view = 0 <= mean[X] <= shape[1] and 0 <= mean[Y] <= shape[0]
        if in_view and self._unseen <= self._settings.coast and mean[UNSEEN] <= self._settings.coast:
            fading = math.exp(-2 * self._unseen / self._settings.coast)
            return Estimate("coasting", cloud, box, velocity, 0.25 * fading), None
        self._unseen = math.inf
        return Estimate("lost", cloud), None


def heaviest_cluster(points: np.ndarray, weights: np.ndarray, gap: float) -> np.ndarray:
    """The weights, with zero for every particle outside the heaviest spanning-tree cluster."""
    counted = np.flatnonzero(weights >= NEGLIGIBLE * weights.max())
    inside = counted[cluster_cloud(points[counted], weights[counted], gap=gap).labels == 1]
    members = np.zeros(len(weights))
    members[inside] = weights[inside]
    return members


def _box(circle: np.ndarray, scale: np.ndarray) -> Box:
    x, y, radius = circle[:3].tolist()
    across, down = scale.tolist()
    return box_around(x * across, y * down, 2 * radius * across, 2 * radius * down)
