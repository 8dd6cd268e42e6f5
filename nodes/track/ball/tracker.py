"""The ball tracker. Cues propose candidates and score them, and a particle filter for each ball links them
over time.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Box, Detection, Mask
from nodes.track.ball.alternatives import chosen_candidate, with_other_candidates
from nodes.track.ball.appearance import BallAppearance
from nodes.track.ball.claims import claim, clear_of
from nodes.track.ball.cues.speck import SpeckCue
from nodes.track.ball.evidence import Evidence
from nodes.track.ball.filter import BallFilter
from nodes.track.ball.heads import NO_HEADS
from nodes.track.ball.proposals import MIN_RADIUS, blob_seeds, climb
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.estimate import Estimate
from nodes.track.settings import BallSettings
from nodes.track.view import COARSE_SCALE, View, prepare
from nodes.vision.camera_motion import CameraMotion
from nodes.vision.similarity import Similarity

SEARCH_SECONDS = 0.2
"""While every ball is in plain view where it was expected, the whole picture is searched only this often."""
FAINT_SEARCH_SECONDS = 0.09
"""The same while a ball is there, but faint. A wrong object may then have taken its place, so this is shorter."""
PATH_RADII = 2.0
"""A candidate within this many radii of where the ball is expected continues its path."""
_ANY_COLOUR = np.full((1, 1), 255, np.uint8)


class BallTracker:
    """Finds up to `settings.targets` balls, and follows them through frames of one size.

    Args:
        random: The source of all randomness, so that a seed repeats the result.
        cues: The user's cues, whose scores are added to those of the shipped ones.
        any_ball: Expect no particular colour, and also look for specks.
        chosen: Which ball to follow: its box in the first frame, or its saved appearance.
    """

    def __init__(
        self,
        settings: BallSettings,
        random: np.random.Generator,
        cues: Sequence[Cue] = (),
        any_ball: bool = False,
        chosen: Box | BallAppearance | None = None,
    ) -> None:
        self._size = settings.size
        self._thresholds = settings.thresholds
        self._specks = SpeckCue() if any_ball else None
        if settings.network and not any_ball:
            from nodes.track.ball.cues.network import NetworkCue  # It loads ONNX Runtime.

            cues = [*cues, NetworkCue()]
        self._evidence = Evidence(cues, self._specks)
        self._camera = CameraMotion()
        self._chosen = chosen
        self._is_unaided = any_ball and not chosen
        self._balls = [BallFilter(settings, random) for _ in range(settings.targets)]
        self._unsearched = 0.0

    def model(self) -> dict[str, np.ndarray]:
        """The ball's appearance, once it has seen a frame."""
        return self._evidence.appearance()._asdict()

    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate, ...]:
        """Take a BGR image, `step` seconds after the one before."""
        picture = Picture.of(image)
        if self._specks and not mask:
            mask = Mask(_ANY_COLOUR, Box(0, 0, *picture.size))
        view = prepare(picture, mask, self._size, step, detections)
        scale = np.array([picture.size[0] / view.fine.shape[1], picture.size[1] / view.fine.shape[0]])
        camera = self._observe_camera(picture, view)
        self._evidence.observe(view, camera)
        if isinstance(self._chosen, BallAppearance):
            self._evidence.recall(self._chosen)
        elif box := self._chosen:
            x, y = (box.centre / scale).tolist()
            radius = max((box.w + box.h) / 2 / float(scale.sum()), MIN_RADIUS)
            chosen = Sighting(x, y, radius, certain=True, proven=True)
            self._evidence.choose(chosen)
            self._balls[0].choose(chosen)
        self._chosen = None
        expected = [circle for ball in self._balls for circle in ball.predict(step, camera)]
        candidates, scores = self._candidates(np.array(expected).reshape(-1, 3), step)
        if self._specks and not self._is_unaided:
            is_possible = self._may_be_chosen(self._specks, candidates, expected)
            candidates = candidates[is_possible]
            scores = scores[is_possible]
        estimates = self._weigh(view, scale, candidates, scores)
        sightings = (ball.sighting for ball in self._balls if ball.sighting)
        self._evidence.learn(sorted(sightings, key=lambda seen: not seen.certain))
        pan = camera.scaled(float(scale[0])).to_pan(picture.size) if camera else None
        tables = [
            chosen_candidate(ball, found.confidence, scale, self._is_unaided)
            for ball, found in zip(self._balls, estimates, strict=True)
        ]
        if len(tables) == 1:  # With several balls, an unchosen candidate could belong to any of them.
            tables = [with_other_candidates(tables[0], self._balls[0], scale, candidates, scores, self._specks)]
        return tuple(replace(found, pan=pan, rivals=table) for found, table in zip(estimates, tables, strict=True))

    def _observe_camera(self, picture: Picture, view: View) -> Similarity | None:
        """The camera's motion in pixels of `view.fine`. A speck cue measures it more finely anyway, so its result is
        used.
        """
        if self._specks:
            return self._specks.observe(picture, view)
        coarse = self._camera.movement(view.grey)
        return coarse.scaled(COARSE_SCALE) if coarse else None

    def _candidates(self, expected: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The circles to move particles to, and their scores."""
        count = len(self._balls)
        evidence = self._evidence
        seeds = np.concatenate([expected, *evidence.seeds()])
        self._unsearched += step
        min_score = self._score_that_spares_search()
        if min_score < math.inf:
            evidence.attend(seeds)
            circles, scores = climb(seeds, evidence.score, count, close=True)
            if len(scores) >= count and scores[count - 1] > min_score:
                return circles, scores
        self._unsearched = 0.0
        evidence.attend(None)
        return climb(np.concatenate([seeds, blob_seeds(evidence.hint(), count)]), evidence.score, count)

    def _score_that_spares_search(self) -> float:
        """The evidence that each ball must have where it is expected, if the rest of the picture is to be left out."""
        is_followed = all(ball.sighting and ball.sighting.proven for ball in self._balls)
        if self._unsearched < FAINT_SEARCH_SECONDS and is_followed:
            return self._thresholds.even_score
        if self._unsearched < SEARCH_SECONDS and all(ball.plain for ball in self._balls):
            return self._thresholds.plain_score
        return math.inf

    def _may_be_chosen(
        self, specks: SpeckCue, candidates: np.ndarray, expected: list[tuple[float, float, float]]
    ) -> np.ndarray:
        """On its path the chosen ball may show any colour, as it spins. Elsewhere it must have its own."""
        path = expected if any(ball.sighting for ball in self._balls) else []
        is_possible = np.ones(len(candidates), bool)
        for index, (x, y, radius) in enumerate(candidates.tolist()):
            if not any(math.dist((x, y), circle[:2]) < PATH_RADII * circle[2] for circle in path):
                is_possible[index] = not specks.is_another_ball(x, y, radius)
        return is_possible

    def _weigh(self, view: View, scale: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> tuple[Estimate, ...]:
        """Update each ball with the candidates that no other ball holds."""
        balls = self._balls
        weighing = (self._evidence.score, self._unsearched > 0, self._specks.heads if self._specks else NO_HEADS)
        if len(balls) == 1:
            return (balls[0].update(view, scale, candidates, scores, *weighing),)
        claims = claim([ball.path for ball in balls], candidates, scores, view.step)
        held = {number: candidates[at] for number, at in claims.items()}
        estimates = {}
        # Lost balls go first, so that a newcomer does not draw a hidden ball off its path.
        for number in sorted(range(len(balls)), key=lambda number: balls[number].path is not None):
            free = clear_of(candidates, [circle for other, circle in held.items() if other != number])
            if number in claims:
                free[claims[number]] = True
            estimates[number] = balls[number].update(view, scale, candidates[free], scores[free], *weighing)
            if seen := balls[number].sighting:
                held[number] = np.array([seen.x, seen.y, seen.radius])
        return tuple(estimates[number] for number in range(len(balls)))
