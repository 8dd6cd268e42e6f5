"""The particle filter of one ball. Its estimate is the mean of the heaviest cluster of particles."""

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
from nodes.vision.circle_fit import ROUGH_STD, fit_outline
from nodes.vision.similarity import Similarity

NOWHERE = (0.0, 0.0, 0.0), 0.0


class BallFilter:
    """One of a tracker's targets. Each frame brings one `predict` and one `update`."""

    def __init__(self, settings: BallSettings, random: np.random.Generator) -> None:
        self._settings = settings
        self._thresholds = settings.thresholds
        self._particles = BallParticles(settings, random)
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
        """Start on a ball that the user chose, which counts as proven."""
        self._particles.gather(ball.x, ball.y, ball.radius)
        self._last = np.array([ball.x, ball.y, ball.radius, 0.0, 0.0])
        self._proven = True
        self.path = KalmanPath(ball.x, ball.y, ball.radius, ROUGH_STD * ball.radius)

    def predict(self, step: float, camera: Similarity | None) -> list[tuple[float, float, float]]:
        """Move on by `step` seconds. Returns the circles where the ball is if it carried on, and if it stopped."""
        self._particles.resample(self._settings.particles, self._settings.resample_below)
        self._particles.predict(step, camera)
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
        """Weigh the particles, and estimate the ball's state.

        Args:
            scale: The picture's pixels per pixel of the view, across and down.
            candidates: Rows of (x, y, radius) that no other ball has claimed, best first.
            scores: Their log odds.
            score: Gives the log odds of any circles.
            is_plain: Whether the ball is in plain view, so that the particles need not be scored one by one.
            heads: The ends of the speck cue's paths, which give new particles a velocity.
        """
        self._particles.update(candidates, scores, None if is_plain else score, heads)
        measured = box_of(candidates[0].tolist(), scale) if len(scores) and scores[0] > 0 else None
        return self._estimate(view, scale, self._particles.cloud(scale, measured), score)

    def _estimate(self, view: View, scale: np.ndarray, cloud: Cloud, score: Scorer) -> Estimate:
        self._life.unseen += view.step
        self._since_proven = 0.0 if self._proven else self._since_proven + view.step
        self.plain = False
        self.sighting = None
        last = self._last
        cluster = self._particles.best_cluster()
        if cluster is None:
            self._last = None
            return self._lose(cloud)
        mean, probability, members = cluster
        self._last = mean
        x, y, radius, vx, vy = mean[: VY + 1].tolist()
        speed = math.hypot(vx, vy)
        reach = self._thresholds.jump_radii * radius + (speed + self._thresholds.jump_speed * radius) * view.step
        jumped = last is not None and math.hypot(x - last[X], y - last[Y]) > reach
        if probability > 0.5:
            evidence = float(score(np.array([[x, y, radius]]))[0])
            if (jumped or not self.path) and evidence < self._threshold(speed / radius):
                if speed < self._thresholds.still_speed * radius:
                    self._particles.weights[members] *= self._thresholds.scenery_weight
                return self._lose(cloud)
            certain = evidence > self._thresholds.certain_score and speed > self._thresholds.certain_speed * radius
            self._proven = certain or (self._proven and not jumped)
            self.plain = self._proven and evidence > self._thresholds.plain_score
            self.sighting = Sighting(x, y, radius, certain, self._proven)
            outline = fit_outline(view.fine, x, y, radius, view.brightness)
            self.measured = outline[:3], evidence
            if self.path and not jumped:
                self.path.correct(*outline)
            else:
                self.path = KalmanPath(*outline)
            confidence = probability / (
                1 + math.exp(min((self._thresholds.even_score - evidence) / self._thresholds.score_unit, 50))
            )
            return self._life.seen(cloud, *_report(*self.path.state, self.path.radius, scale), confidence, jumped)
        if self.path and self.path.settled:
            x, y, vx, vy = self.path.state
        in_view = 0 <= x <= view.fine.shape[1] and 0 <= y <= view.fine.shape[0]
        if not self.path or jumped or not in_view:
            return self._lose(cloud)
        estimate = self._life.missed(cloud, *_report(x, y, vx, vy, self.path.radius, scale))
        return estimate if estimate.box else self._lose(cloud)

    def _threshold(self, speed: float) -> float:
        raised = (self._thresholds.raised_threshold - self._thresholds.new_threshold) * math.exp(
            -self._since_proven / self._thresholds.raised_threshold_seconds
        )
        return self._thresholds.new_threshold + max(
            raised, self._thresholds.still_threshold if speed < self._thresholds.still_speed else 0.0
        )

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
