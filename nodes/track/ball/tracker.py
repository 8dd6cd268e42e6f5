"""The ball tracker: cues propose and weigh, particles carry the rival stories, and the heaviest cluster wins."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Box, Detection, Mask
from nodes.track import rivals
from nodes.track.ball.claims import claim, clear_of
from nodes.track.ball.cues.speck import SpeckCue
from nodes.track.ball.evidence import Evidence
from nodes.track.ball.filter import PLAIN_SCORE, BallFilter, box_of
from nodes.track.ball.proposals import LEAST_RADIUS, blob_seeds, climb
from nodes.track.camera import CameraMotion, as_pan
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.estimate import Estimate
from nodes.track.settings import BallSettings
from nodes.track.view import View, prepare

# While every ball is plain to see where it was expected, the whole picture is searched only this often.
SEARCH_SECONDS = 0.2
# A candidate with this score has even odds as a rival, and one with less than the least is none.
EVEN_SCORE, LEAST_SCORE = 5.0, -2.0
# The trust in a ball that is seen: at least, and at most if nobody has said what it looks like.
LEAST_TRUST, MOST_UNAIDED = 1.5, 0.3
# Under this radius, a speck says more of where a ball is than an outline does.
ROUND_RADIUS = 4.5
_ANY_COLOUR, _NO_HEADS = np.full((1, 1), 255, np.uint8), np.empty((0, 6))


class BallTracker:
    """Finds up to `settings.targets` balls and follows them through frames of one size. `cues` add to the usual.

    With `any_ball`, it expects no colour and looks for specks too. `chosen` says which ball, in the first frame.
    """

    def __init__(
        self,
        settings: BallSettings,
        random: np.random.Generator,
        cues: Sequence[Cue] = (),
        any_ball: bool = False,
        chosen: Box | None = None,
    ) -> None:
        self._size, self._specks = settings.size, SpeckCue() if any_ball else None
        self._evidence, self._camera = Evidence(cues, self._specks), CameraMotion()
        self._chosen, self._is_unaided = chosen, any_ball and not chosen
        self._balls = [BallFilter(settings, random) for _ in range(settings.targets)]
        self._unsearched = 0.0

    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate, ...]:
        """Take a BGR image, `step` seconds after the one before."""
        picture = Picture.of(image)
        if self._specks and not mask:
            mask = Mask(_ANY_COLOUR, Box(0, 0, *picture.size))
        view = prepare(picture, mask, self._size, step, detections)
        scale = np.array([picture.size[0] / view.fine.shape[1], picture.size[1] / view.fine.shape[0]])
        camera = self._camera.movement(view.grey)
        if self._specks:
            self._specks.observe(picture, view)
        self._evidence.observe(view, camera)
        if box := self._chosen:
            (x, y), radius = (box.centre / scale).tolist(), max((box.w + box.h) / 2 / float(scale.sum()), LEAST_RADIUS)
            self._evidence.choose(chosen := Sighting(x, y, radius, certain=True, proven=True))
            self._balls[0].choose(chosen)
            self._chosen = None
        expected = [circle for ball in self._balls for circle in ball.predict(step, camera)]
        candidates, scores = self._candidates(np.array(expected).reshape(-1, 3), step)
        estimates = self._weigh(view, scale, candidates, scores)
        sightings = (ball.sighting for ball in self._balls if ball.sighting)
        self._evidence.learn(sorted(sightings, key=lambda seen: not seen.certain))
        pan = as_pan(camera, view.grey.shape, picture.size)
        others = (candidates, scores) if len(estimates) == 1 else (candidates[:0], scores[:0])
        return tuple(
            replace(found, pan=pan, rivals=self._rivals(ball, found, scale, *others))
            for ball, found in zip(self._balls, estimates, strict=True)
        )

    def _rivals(
        self, ball: BallFilter, found: Estimate, scale: np.ndarray, candidates: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        seen, rows, specks = ball.sighting, [], self._specks
        if seen:
            circle, evidence = ball.measured
            trust = min(max(evidence, LEAST_TRUST), rivals.FULL_TRUST)
            if self._is_unaided:
                trust = MOST_UNAIDED if seen.proven else rivals.UNTRUSTED
            speck = specks.speck_at(seen) if specks and seen.radius < ROUND_RADIUS else None
            if speck is None:
                rows.append(rivals.rival(box_of(circle, scale), evidence - EVEN_SCORE, trust, found.confidence))
            elif not self._is_unaided:
                speck[rivals.TRUST] = trust
        for (x, y, radius), score in zip(candidates.tolist(), scores.tolist(), strict=True):
            is_other = not seen or math.hypot(x - seen.x, y - seen.y) > seen.radius
            if score > LEAST_SCORE and is_other and (not specks or radius >= ROUND_RADIUS):
                rows.append(rivals.rival(box_of((x, y, radius), scale), score - EVEN_SCORE, rivals.UNTRUSTED, 0.5))
        table = np.array(rows).reshape(-1, rivals.COLUMNS)
        return np.concatenate([table, rivals.scaled(specks.found, scale[0])]) if specks and len(candidates) else table

    def _candidates(self, expected: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
        """Circles worth moving particles to, and their scores. Plain balls spare most searches for rivals."""
        count, evidence = len(self._balls), self._evidence
        seeds = np.concatenate([expected, *evidence.seeds()])
        self._unsearched += step
        if self._unsearched < SEARCH_SECONDS and all(ball.plain for ball in self._balls):
            evidence.attend(seeds)
            circles, scores = climb(seeds, evidence.score, count, close=True)
            if len(scores) >= count and scores[count - 1] > PLAIN_SCORE:
                return circles, scores
        self._unsearched = 0.0
        evidence.attend(None)
        return climb(np.concatenate([seeds, blob_seeds(evidence.hint(), count)]), evidence.score, count)

    def _weigh(self, view: View, scale: np.ndarray, candidates: np.ndarray, scores: np.ndarray) -> tuple[Estimate, ...]:
        """Update each ball with the candidates that no other ball holds."""
        balls, weighing = (
            self._balls,
            (self._evidence.score, self._unsearched > 0, self._specks.heads if self._specks else _NO_HEADS),
        )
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
