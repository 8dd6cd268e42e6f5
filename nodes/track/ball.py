"""One ball: the particles that carry the rival stories about it, and the verdict of their heaviest cluster."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud
from nodes.track.cues.cue import Sighting
from nodes.track.estimate import Estimate, Settings, box_around
from nodes.track.motion import RADIUS, UNSEEN, VY, X, Y
from nodes.track.outline import fit_outline
from nodes.track.particles import Particles
from nodes.track.path import Path
from nodes.track.proposals import Scorer
from nodes.track.view import View

# Particles lighter than this share of the heaviest are not clustered, and so cannot bridge two clusters.
NEGLIGIBLE = 1e-3
# In radii: rivals further apart than this are different things.
GAP = 1.0
# The least evidence and speed, in radii per second, at which the cues may learn.
CERTAIN_SCORE, CERTAIN_SPEED = 4.0, 8.0
# With this much evidence, a proven ball is plain to see.
PLAIN_SCORE = 6.0
# The evidence at which confidence is one half, and the rise that takes it to 0.73.
EVEN_SCORE, SCORE_UNIT = 1.0, 2.0
COASTING_CONFIDENCE = 0.25
# The evidence that a newcomer needs to be reported. Once a ball has been proven, its like is expected for a while.
FIRST_BAR, LATER_BAR, BAR_SECONDS = 0.5, 3.5, 5.0
# Scenery is there in every frame, so slight evidence adds up. A still newcomer needs this much more.
STILL_BAR, STILL_SPEED = 1.3, 4.0
# One that falls short keeps this share of its weight, so that it does not crowd out a faint ball.
SCENERY = 0.1
# A move of this many radii, beyond what its own speed and this many radii per second explain, is to another thing.
JUMP_RADII, JUMP_SPEED = 4.0, 100.0


class Ball:
    """One of a tracker's targets. Each frame brings one `predict` and one `update`."""

    def __init__(self, settings: Settings, random: np.random.Generator) -> None:
        self._settings = settings
        self._particles = Particles(settings.particles, random)
        self._last: np.ndarray | None = None
        self._unseen = math.inf
        self._proven = False
        self._since_proven = math.inf
        self.path: Path | None = None
        """`None` while the ball is lost."""
        self.sighting: Sighting | None = None
        """Where it was seen in the last frame, if it was."""
        self.plain = False

    def predict(self, step: float, camera: np.ndarray | None) -> list[tuple[float, float, float]]:
        """Move on by `step` seconds. Returns the circles where the ball is if it carried on, and if it stopped."""
        self._particles.resample(self._settings.particles, self._settings.resample_below)
        self._particles.predict(step, float(self._settings.gravity), camera)
        if self.path:
            self.path.predict(step, camera)
        if self._last is None:
            return []
        x, y, radius, vx, vy = self._last[: VY + 1].tolist()
        ahead = self.path.state[:2] if self.path and self.path.settled else (x + vx * step, y + vy * step)
        return [(*ahead, radius), (x, y, radius)]

    def update(
        self, view: View, scale: np.ndarray, candidates: np.ndarray, scores: np.ndarray, score: Scorer
    ) -> Estimate:
        """Weigh the particles by the candidates that are open to this ball. `scale` leads to picture pixels."""
        self._particles.update(candidates, scores, score, float(self._settings.coast))
        weights = self._particles.weights
        alive = weights > NEGLIGIBLE**2 * weights.max()
        kept = weights[alive]
        measured = _box(candidates[0].tolist(), scale) if len(scores) and scores[0] > 0 else None
        cloud = Cloud(self._particles.state[alive, :2] * scale, kept / kept.sum() if len(kept) else kept, measured)
        return self._judge(view, scale, cloud, score)

    def _judge(self, view: View, scale: np.ndarray, cloud: Cloud, score: Scorer) -> Estimate:
        self._unseen += view.step
        self._since_proven = 0.0 if self._proven else self._since_proven + view.step
        self.plain, self.sighting = False, None
        state, weights, last = self._particles.state, self._particles.weights, self._last
        if weights.sum() < NEGLIGIBLE:
            self._last = None
            return self._lose(cloud)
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
        if belief > 0.5:
            evidence = float(score(np.array([[x, y, radius]]))[0])
            if (jumped or not self.path) and evidence < self._bar(speed / radius):
                if speed < STILL_SPEED * radius:
                    weights[members > 0] *= SCENERY
                return self._lose(cloud)
            certain = evidence > CERTAIN_SCORE and speed > CERTAIN_SPEED * radius
            self._unseen, self._proven = 0.0, certain or (self._proven and not jumped)
            self.plain = self._proven and evidence > PLAIN_SCORE
            self.sighting = Sighting(x, y, radius, certain, self._proven)
            outline = fit_outline(view.fine, x, y, radius, view.brightness)
            if self.path and not jumped:
                self.path.correct(*outline)
            else:
                self.path = Path(*outline)
            confidence = belief / (1 + math.exp(min((EVEN_SCORE - evidence) / SCORE_UNIT, 50)))
            return replace(
                _report(*self.path.state, self.path.radius, scale, cloud), confidence=confidence, jumped=jumped
            )
        if self.path and self.path.settled:
            x, y, vx, vy = self.path.state
        in_view = 0 <= x <= view.fine.shape[1] and 0 <= y <= view.fine.shape[0]
        if not self.path or jumped or not in_view or self._unseen > self._settings.coast:
            return self._lose(cloud)
        confidence = COASTING_CONFIDENCE * (1 - self._unseen / self._settings.coast)
        return replace(_report(x, y, vx, vy, self.path.radius, scale, cloud), state="coasting", confidence=confidence)

    def _bar(self, speed: float) -> float:
        raised = (LATER_BAR - FIRST_BAR) * math.exp(-self._since_proven / BAR_SECONDS)
        return FIRST_BAR + max(raised, STILL_BAR if speed < STILL_SPEED else 0.0)

    def _lose(self, cloud: Cloud) -> Estimate:
        self._unseen, self._proven, self.path = math.inf, False, None
        return Estimate("lost", cloud)


def heaviest_cluster(points: np.ndarray, weights: np.ndarray, gap: float) -> np.ndarray:
    """The weights, with zero for every particle outside the heaviest spanning-tree cluster."""
    counted = np.flatnonzero(weights >= NEGLIGIBLE * weights.max())
    inside, near = counted, points[counted]
    # A cloud that is no wider than the gap has no edge to cut.
    if math.hypot(*np.ptp(near, axis=0)) > gap:
        inside = counted[cluster_cloud(near, weights[counted], gap=gap).labels == 1]
    members = np.zeros(len(weights))
    members[inside] = weights[inside]
    return members


def _report(x: float, y: float, vx: float, vy: float, radius: float, scale: np.ndarray, cloud: Cloud) -> Estimate:
    across, down = scale.tolist()
    return Estimate("tracking", cloud, _box((x, y, radius), scale), (vx * across, vy * down))


def _box(circle: Sequence[float], scale: np.ndarray) -> Box:
    x, y, radius = circle
    across, down = scale.tolist()
    return box_around(x * across, y * down, 2 * radius * across, 2 * radius * down)
