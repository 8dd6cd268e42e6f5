"""The ball tracker: cues propose and weigh, particles carry the rival stories, and the heaviest cluster wins."""

import functools
from collections.abc import Sequence

import numpy as np

from nodes.messages import Detection, Mask
from nodes.track.ball.claims import claim, clear_of
from nodes.track.ball.cues.colour import ColourCue
from nodes.track.ball.cues.detection import DetectionCue
from nodes.track.ball.cues.flight import FlightCue
from nodes.track.ball.cues.movement import MovementCue
from nodes.track.ball.cues.roundness import RoundnessCue
from nodes.track.ball.cues.shading import ShadingCue
from nodes.track.ball.cues.size import SizeCue
from nodes.track.ball.filter import PLAIN_SCORE, BallFilter
from nodes.track.ball.proposals import blob_seeds, climb
from nodes.track.camera import CameraMotion
from nodes.track.cues.cue import Cue
from nodes.track.estimate import Estimate
from nodes.track.settings import BallSettings
from nodes.track.view import View, prepare

# While every ball is plain to see where it was expected, the whole picture is searched only this often.
SEARCH_SECONDS = 0.2


def ball_cues() -> list[Cue]:
    """The cues that find a ball unaided."""
    movement = MovementCue()
    return [ColourCue(), movement, RoundnessCue(), SizeCue(), ShadingCue(), FlightCue(movement), DetectionCue()]


class BallTracker:
    """Finds up to `settings.targets` balls and follows them through frames of one size."""

    def __init__(self, settings: BallSettings, random: np.random.Generator, cues: Sequence[Cue] | None = None) -> None:
        self._size = settings.size
        self._cues = ball_cues() if cues is None else cues
        self._camera = CameraMotion()
        self._balls = [BallFilter(settings, random) for _ in range(settings.targets)]
        self._unsearched = 0.0

    def update(
        self, image: np.ndarray, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate, ...]:
        """Take a BGR image, `step` seconds after the one before."""
        view = prepare(image, mask, self._size, step, detections)
        camera = self._camera.movement(view.grey)
        for cue in self._cues:
            cue.observe(view, camera)
        expected = [circle for ball in self._balls for circle in ball.predict(step, camera)]
        candidates, scores = self._candidates(np.array(expected).reshape(-1, 3), step)
        scale = np.array([image.shape[1] / view.fine.shape[1], image.shape[0] / view.fine.shape[0]])
        estimates = self._weigh(view, scale, candidates, scores)
        sightings = sorted((ball.sighting for ball in self._balls if ball.sighting), key=lambda seen: not seen.certain)
        for cue in self._cues:
            cue.learn_all(sightings)
        return estimates

    def _score(self, circles: np.ndarray) -> np.ndarray:
        total = np.zeros(len(circles))
        for cue in self._cues:
            total += cue.score(circles)
        return total

    def _candidates(self, expected: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
        """Circles worth moving particles to, and their scores. Plain balls spare most searches for rivals."""
        count = len(self._balls)
        seeds = np.concatenate([expected, *(cue.seeds for cue in self._cues if cue.seeds is not None)])
        self._unsearched += step
        if self._unsearched < SEARCH_SECONDS and all(ball.plain for ball in self._balls):
            circles, scores = climb(seeds, self._score, count, close=True)
            if np.count_nonzero(scores > PLAIN_SCORE) >= count:
                return circles, scores
        self._unsearched = 0.0
        hints = [cue.hint for cue in self._cues if cue.hint is not None]
        if hints:
            seeds = np.concatenate([seeds, blob_seeds(functools.reduce(np.multiply, hints), count)])
        return climb(seeds, self._score, count)

    def _weigh(self, view: View, scale: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> tuple[Estimate, ...]:
        """Update each ball with the candidates that no other ball holds."""
        balls = self._balls
        if len(balls) == 1:
            return (balls[0].update(view, scale, candidates, scores, self._score),)
        claims = claim([ball.path for ball in balls], candidates, scores, view.step)
        held = {number: candidates[at] for number, at in claims.items()}
        estimates = {}
        # Lost balls go first, so that a newcomer does not draw a hidden ball off its path.
        for number in sorted(range(len(balls)), key=lambda number: balls[number].path is not None):
            free = clear_of(candidates, [circle for other, circle in held.items() if other != number])
            if number in claims:
                free[claims[number]] = True
            estimates[number] = balls[number].update(view, scale, candidates[free], scores[free], self._score)
            if seen := balls[number].sighting:
                held[number] = np.array([seen.x, seen.y, seen.radius])
        return tuple(estimates[number] for number in range(len(balls)))
