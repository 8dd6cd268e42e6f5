"""One ball: the particles that carry the rival stories about it, and the verdict of their heaviest cluster."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.messages import Box, Cloud
from nodes.track.ball.motion import VY, X, Y
from nodes.track.ball.particles import BallParticles
from nodes.track.ball.path import KalmanPath
from nodes.track.cues.cue import Scorer, Sighting
from nodes.track.estimate import Estimate, LifeCycle, Velocity
from nodes.track.settings import BallSettings
from nodes.track.view import View
from nodes.vision.boxes import box_around
from nodes.vision.circle_fit import ROUGH, fit_outline
from nodes.vision.similarity import Similarity

# The least evidence and speed, in radii per second, at which the cues may learn.
CERTAIN_SCORE = 4.0
CERTAIN_SPEED = 8.0
# With this much evidence, a proven ball is plain to see.
PLAIN_SCORE = 4.0
# The evidence at which confidence is one half, and the rise that takes it to 0.73.
EVEN_SCORE = 1.0
SCORE_UNIT = 2.0
# The evidence that a newcomer needs to be reported. Once a ball has been proven, its like is expected for a while.
FIRST_BAR = 0.5
LATER_BAR = 3.5
BAR_SECONDS = 5.0
# Scenery is there in every frame, so slight evidence adds up. A still newcomer needs this much more.
STILL_BAR = 1.3
STILL_SPEED = 4.0
# One that falls short keeps this share of its weight, so that it does not crowd out a faint ball.
SCENERY = 0.1
# A move of this many radii, beyond what its own speed and this many radii per second explain, is to another thing.
JUMP_RADII = 4.0
JUMP_SPEED = 100.0
NOWHERE = (0.0, 0.0, 0.0), 0.0


class BallFilter:
    """One of a tracker's targets. Each frame brings one `predict` and one `update`."""

    def __init__(self, settings: BallSettings, random: np.random.Generator) -> None:
        self._settings = settings
        self._particles = BallParticles(settings.particles, random)
        self._last: np.ndarray | None = None
        self._life = LifeCycle(settings)
        self._proven = False
        self._since_proven = math.inf
        self.path: KalmanPath | None = None
        """`None` while the ball is lost."""
        self.sighting: Sighting | None = None
        """Where it was seen in the last frame, if it was."""
        self.plain = False
        self.measured = NOWHERE
        """The circle that was fitted there, and the evidence for it."""

    def choose(self, ball: Sighting) -> None:
        """Start on this one, as if it had proved itself."""
        self._particles.gather(ball.x, ball.y, ball.radius)
        self._last = np.array([ball.x, ball.y, ball.radius, 0.0, 0.0])
        self._proven = True
        self.path = KalmanPath(ball.x, ball.y, ball.radius, ROUGH * ball.radius)

    def predict(self, step: float, camera: Similarity | None) -> list[tuple[float, float, float]]:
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
        self,
        view: View,
        scale: np.ndarray,
        candidates: np.ndarray,
        scores: np.ndarray,
        score: Scorer,
        is_plain: bool,
        heads: np.ndarray,
    ) -> Estimate:
        """Weigh the particles by the candidates that are open to this ball. `scale` leads to picture pixels.

        Where a ball `is_plain`, nothing is left to settle by looking under each particle.
        """
        self._particles.update(candidates, scores, None if is_plain else score, float(self._settings.coast), heads)
        measured = box_of(candidates[0].tolist(), scale) if len(scores) and scores[0] > 0 else None
        return self._judge(view, scale, self._particles.cloud(scale, measured), score)

    def _judge(self, view: View, scale: np.ndarray, cloud: Cloud, score: Scorer) -> Estimate:
        self._life.unseen += view.step
        self._since_proven = 0.0 if self._proven else self._since_proven + view.step
        self.plain = False
        self.sighting = None
        last = self._last
        verdict = self._particles.verdict()
        if verdict is None:
            self._last = None
            return self._lose(cloud)
        mean, belief, members = verdict
        self._last = mean
        x, y, radius, vx, vy = mean[: VY + 1].tolist()
        speed = math.hypot(vx, vy)
        reach = JUMP_RADII * radius + (speed + JUMP_SPEED * radius) * view.step
        jumped = last is not None and math.hypot(x - last[X], y - last[Y]) > reach
        if belief > 0.5:
            evidence = float(score(np.array([[x, y, radius]]))[0])
            if (jumped or not self.path) and evidence < self._bar(speed / radius):
                if speed < STILL_SPEED * radius:
                    self._particles.weights[members] *= SCENERY
                return self._lose(cloud)
            certain = evidence > CERTAIN_SCORE and speed > CERTAIN_SPEED * radius
            self._proven = certain or (self._proven and not jumped)
            self.plain = self._proven and evidence > PLAIN_SCORE
            self.sighting = Sighting(x, y, radius, certain, self._proven)
            outline = fit_outline(view.fine, x, y, radius, view.brightness)
            self.measured = outline[:3], evidence
            if self.path and not jumped:
                self.path.correct(*outline)
            else:
                self.path = KalmanPath(*outline)
            confidence = belief / (1 + math.exp(min((EVEN_SCORE - evidence) / SCORE_UNIT, 50)))
            return self._life.seen(cloud, *_report(*self.path.state, self.path.radius, scale), confidence, jumped)
        if self.path and self.path.settled:
            x, y, vx, vy = self.path.state
        in_view = 0 <= x <= view.fine.shape[1] and 0 <= y <= view.fine.shape[0]
        if not self.path or jumped or not in_view:
            return self._lose(cloud)
        estimate = self._life.missed(cloud, *_report(x, y, vx, vy, self.path.radius, scale))
        return estimate if estimate.box else self._lose(cloud)

    def _bar(self, speed: float) -> float:
        raised = (LATER_BAR - FIRST_BAR) * math.exp(-self._since_proven / BAR_SECONDS)
        return FIRST_BAR + max(raised, STILL_BAR if speed < STILL_SPEED else 0.0)

    def _lose(self, cloud: Cloud) -> Estimate:
        self._proven = False
        self.path = None
        return self._life.missed(cloud)


def _report(x: float, y: float, vx: float, vy: float, radius: float, scale: np.ndarray) -> tuple[Box, Velocity]:
    across, down = scale.tolist()
    return box_of((x, y, radius), scale), (vx * across, vy * down)


def box_of(circle: Sequence[float], scale: np.ndarray) -> Box:
    x, y, radius = circle
    across, down = scale.tolist()
    return box_around(x * across, y * down, 2 * radius * across, 2 * radius * down)
