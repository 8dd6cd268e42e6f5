"""The ball tracker: cues propose and weigh, particles carry the rival stories, and the heaviest cluster wins."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud, Detection, Mask
from nodes.track.camera import Camera
from nodes.track.cues.colour import ColourCue
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.cues.detection import DetectionCue
from nodes.track.cues.movement import MovementCue
from nodes.track.cues.roundness import RoundnessCue
from nodes.track.cues.size import SizeCue
from nodes.track.estimate import Estimate, Settings, box_around
from nodes.track.motion import RADIUS, UNSEEN, VY, X, Y
from nodes.track.particles import Particles
from nodes.track.proposals import blob_seeds, climb
from nodes.track.view import View, prepare

# Particles lighter than this share of the heaviest are not clustered, and so cannot bridge two clusters.
NEGLIGIBLE = 1e-3
# In radii: rivals further apart than this are different things.
GAP = 1.0
# The least evidence and speed, in radii per second, at which the cues may learn.
CERTAIN_SCORE, CERTAIN_SPEED = 4.0, 8.0
# With this much evidence where the ball was expected, the whole picture is searched only this often.
PLAIN_SCORE, SEARCH_SECONDS = 6.0, 0.2
# The evidence at which confidence is one half, and the rise that takes it to 0.73.
EVEN_SCORE, SCORE_UNIT = 1.0, 2.0
COASTING_CONFIDENCE = 0.25
# A move of this many radii, beyond what its own speed and this many radii per second explain, is to another thing.
JUMP_RADII, JUMP_SPEED = 4.0, 100.0


def ball_cues() -> list[Cue]:
    """The cues that find a ball unaided."""
    return [ColourCue(), MovementCue(), RoundnessCue(), SizeCue(), DetectionCue()]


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
        self._proven = self._plain = False
        self._unsearched = 0.0

    def update(
        self, image: np.ndarray, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate, ...]:
        """Take a BGR image, `step` seconds after the one before."""
        settings, particles = self._settings, self._particles
        view = prepare(image, mask, self._size, step, detections)
        camera = self._camera.movement(view.grey)
        for cue in self._cues:
            cue.observe(view, camera)

        particles.resample(settings.particles, settings.resample_below)
        particles.predict(step, float(settings.gravity), camera)
        candidates, scores = self._candidates(step)
        particles.update(candidates, scores, self._score, float(settings.coast))

        scale = np.array([image.shape[1] / view.fine.shape[1], image.shape[0] / view.fine.shape[0]])
        measured = _box(candidates[0], scale) if len(scores) and scores[0] > 0 else None
        estimate, sighting = self._judge(view, scale, self._cloud(scale, measured))
        for cue in self._cues:
            cue.learn(sighting)
        return (estimate,)

    def _score(self, circles: np.ndarray) -> np.ndarray:
        total = np.zeros(len(circles))
        for cue in self._cues:
            total += cue.score(circles)
        return total

    def _candidates(self, step: float) -> tuple[np.ndarray, np.ndarray]:
        """Circles worth moving particles to, and their scores. A plain ball spares most searches for rivals."""
        seeds = np.concatenate([self._expected_circles(step), *(c.seeds for c in self._cues if c.seeds is not None)])
        self._unsearched += step
        if self._plain and self._unsearched < SEARCH_SECONDS:
            circles, scores = climb(seeds, self._score)
            if scores[0] > PLAIN_SCORE:
                return circles, scores
        self._unsearched = 0.0
        hints = [cue.hint for cue in self._cues if cue.hint is not None]
        if hints:
            seeds = np.concatenate([seeds, blob_seeds(functools.reduce(np.multiply, hints))])
        return climb(seeds, self._score)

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

    def _judge(self, view: View, scale: np.ndarray, cloud: Cloud) -> tuple[Estimate, Sighting | None]:
        """The frame's result, from the heaviest cluster, and what the cues may learn from it."""
        self._unseen += view.step
        self._plain = False
        state, weights, last = self._particles.state, self._particles.weights, self._last
        if weights.sum() < NEGLIGIBLE:
            self._last = None
            return self._lose(cloud), None
        members = heaviest_cluster(state[:, :2], weights, GAP * state[weights.argmax(), RADIUS])
        seen = members * (state[:, UNSEEN] == 0)
        belief = float(seen.sum())
        chosen = seen if belief > 0.5 else members
        # A plain sum: a matrix product's rounding may depend on the number of threads.
        self._last = mean = (state * chosen[:, None]).sum(axis=0) / chosen.sum()
        x, y, radius, vx, vy = mean[: VY + 1].tolist()
        speed = math.hypot(vx, vy)
        reach = JUMP_RADII * radius + (speed + JUMP_SPEED * radius) * view.step
        jumped = last is not None and math.hypot(x - last[X], y - last[Y]) > reach
        box, velocity = _box(mean, scale), (vx * float(scale[0]), vy * float(scale[1]))
        if belief > 0.5:
            score = float(self._score(np.array([[x, y, radius]]))[0])
            certain = score > CERTAIN_SCORE and speed > CERTAIN_SPEED * radius
            self._unseen, self._proven = 0.0, certain or (self._proven and not jumped)
            self._plain = self._proven and score > PLAIN_SCORE
            confidence = belief / (1 + math.exp((EVEN_SCORE - score) / SCORE_UNIT))
            sighting = Sighting(x, y, radius, certain, self._proven)
            return Estimate("tracking", cloud, box, velocity, confidence, jumped), sighting
        in_view = 0 <= x <= view.fine.shape[1] and 0 <= y <= view.fine.shape[0]
        if jumped or not in_view or self._unseen > self._settings.coast:
            return self._lose(cloud), None
        confidence = COASTING_CONFIDENCE * (1 - self._unseen / self._settings.coast)
        return Estimate("coasting", cloud, box, velocity, confidence), None

    def _lose(self, cloud: Cloud) -> Estimate:
        self._unseen, self._proven = math.inf, False
        return Estimate("lost", cloud)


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
