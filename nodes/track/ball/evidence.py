"""The ball's observation model: the log-likelihood ratio of a circle, as the sum of the shipped cues and the user's."""

import math
from collections.abc import Sequence

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.ball.appearance import BallAppearance
from nodes.track.ball.cues.colour import ColourCue, add_colour
from nodes.track.ball.cues.detection import add_detections
from nodes.track.ball.cues.flight import FlightCue, add_flight
from nodes.track.ball.cues.movement import MovementCue, add_movement
from nodes.track.ball.cues.roundness import add_roundness
from nodes.track.ball.cues.shading import add_shading
from nodes.track.ball.cues.size import SizeCue, add_size
from nodes.track.ball.cues.speck import SpeckCue
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.view import COARSE_SCALE, PixelBounds, View
from nodes.vision.similarity import Similarity

REACH = 2.2
"""Radii. While a seed climbs, the cues read this far to each side of it."""
REACH_BELOW = 5.6
"""Radii. They read further below, where a head has its body."""


class Evidence:
    """Each frame brings one `observe`, one or two calls of `attend`, several of `score`, and one `learn`."""

    def __init__(self, extra: Sequence[Cue], specks: SpeckCue | None = None) -> None:
        self._colour = ColourCue()
        self._movement = MovementCue()
        self._size = SizeCue()
        self._flight = FlightCue()
        self._extra = extra
        self._specks = specks

    def observe(self, view: View, camera: Similarity | None) -> None:
        """Take in a frame. `camera` is the scene's motion since the last one, in pixels of `view.fine`."""
        self._view = view
        self._sees_all = False
        coarse_matrix = camera.scaled(1 / COARSE_SCALE).matrix if camera else None
        self._movement.observe(view, coarse_matrix)
        if not (self._specks or self._flight.is_resting):
            self.attend(None)
            self._flight.observe(view, self._movement.change, camera)
        for cue in self._extra:
            cue.observe(view, coarse_matrix)

    def attend(self, seeds: np.ndarray | None) -> None:
        """Update the cues' maps around these circles, or everywhere for `None`. Elsewhere the maps keep their old
        values.
        """
        if not self._sees_all:
            self._sees_all = seeds is None
            height, width = self._view.grey.shape
            window = (0, 0, width, height) if seeds is None else _around(seeds, width, height)
            self._colour.attend(self._view, window, self._sees_all)
            self._movement.attend(self._view, window)

    def seeds(self) -> list[np.ndarray]:
        """Rows of (x, y, radius) to try in this frame, whatever the hint says."""
        own = (self._specks or self._flight).heads[:, :3], self._view.detections[:, :3]
        return [seeds for seeds in (*own, *(cue.seeds for cue in self._extra)) if seeds is not None and len(seeds)]

    def hint(self) -> np.ndarray:
        """A map of where to look for new candidates. Call `attend(None)` first."""
        hint = self._movement.hint_with(self._colour.probability)
        for cue in self._extra:
            hint = hint if cue.hint is None else hint * cue.hint
        return hint

    def score(self, circles: np.ndarray) -> np.ndarray:
        """For rows of (x, y, radius), the log odds of the ball being there."""
        view = self._view
        movement = self._movement
        size = self._size
        scores = np.zeros(len(circles))
        maps = view.fine, view.brightness, self._colour.probability, movement.change, movement.still_odds
        _add_all(scores, circles, *maps, size.log_radii, size.trust, self._flight.heads, view.detections)
        if self._specks:
            scores = self._specks.weigh(circles, scores)
        for cue in self._extra:
            scores += cue.score(circles)
        return scores

    def choose(self, ball: Sighting) -> None:
        """Adopt the appearance of a ball that the user chose."""
        self.attend(None)
        self._colour.choose(ball)
        self._size.choose(ball.radius)
        if self._specks:
            self._specks.choose(ball)
        self._sees_all = False

    def appearance(self) -> BallAppearance:
        assert self._specks
        radius = np.exp(self._size.log_radii[0]) / max(self._view.fine.shape)
        return BallAppearance(self._colour.model(), radius, self._specks.model())

    def recall(self, appearance: BallAppearance) -> None:
        """As `choose`, for a saved appearance with no position."""
        assert self._specks
        self._colour.recall(appearance.ball_colours)
        self._size.choose(max(float(appearance.ball_radius) * max(self._view.fine.shape), 1.0))
        self._specks.recall(appearance.ball_speck)

    def learn(self, sightings: list[Sighting]) -> None:
        """Adapt the cues to the balls that were seen in this frame, the most certain first."""
        best = sightings[0] if sightings else None
        self._colour.learn(self._view, best)
        self._movement.learn(self._view, sightings)
        self._size.learn(self._view.step, sightings)
        self._flight.learn(best)
        if self._specks:
            self._specks.learn(self._view.step, sightings)
        for cue in self._extra:
            cue.learn_all(sightings)


def _around(circles: np.ndarray, width: int, height: int) -> PixelBounds:
    reaches = [(x - REACH * r, y - REACH * r, x + REACH * r, y + REACH_BELOW * r) for x, y, r in circles.tolist()]
    lefts, tops, rights, bottoms = zip(*reaches, strict=True)
    left, top = (max(math.floor(min(edges) / 2) - 1, 0) for edges in (lefts, tops))
    right = min(math.ceil(max(rights) / 2) + 1, width)
    bottom = min(math.ceil(max(bottoms) / 2) + 1, height)
    return (left, top, right, bottom) if left < right and top < bottom else (0, 0, 0, 0)


@kernel
def _add_all(
    scores: np.ndarray,
    circles: np.ndarray,
    fine: np.ndarray,
    brightness: float,
    probability: np.ndarray,
    change: np.ndarray,
    still_odds: float,
    log_radii: np.ndarray,
    size_trust: float,
    heads: np.ndarray,
    detections: np.ndarray,
) -> None:
    add_colour(scores, circles, probability)
    add_movement(scores, circles, change, still_odds)
    add_roundness(scores, circles, fine, brightness)
    add_size(scores, circles, log_radii, size_trust)
    add_shading(scores, circles, fine)
    add_flight(scores, circles, heads)
    add_detections(scores, circles, detections)
