"""Identity: what the verifier's scores mean for the tracker, and which patches it learns from.

The other cues say where the object fits best, and something always does. This says whether that is the object at all.
A `match` is the verifier's score as a share of what the object has lately scored, so 1 is usual.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from nodes.track.object.embedding import Embedder, cut_patches
from nodes.track.object.verifier import Verifier
from nodes.track.poses import RADIUS, sides
from nodes.track.view import View
from nodes.vision.pyramid import Pyramid

DEFAULT_SECONDS = 0.7
"""The time constant of the object's usual score."""
MIN_USUAL_SCORE = 0.65
"""The least that is expected of an object, and what is expected at first. One that changes fast scores low."""
MIN_DOUBTED_USUAL_SCORE = 0.75
"""The same for a candidate that no path leads to. Expecting less would let clutter match."""

CONTINUING_WEIGHT = 20.0
"""Log odds per unit of match, for a candidate on the object's path."""
CONTINUING_MATCH = 0.45
"""On the path, this match is no evidence either way."""
MAX_CONTINUING_MATCH = 0.6
"""On the path a better match gains nothing, or a look-alike would outbid the object while that is half hidden."""

DOUBTED_WEIGHT = 25.0
"""Log odds per unit of match, for a candidate that no path leads to."""
DOUBTED_MATCH = 0.55
"""Off the path, this match is no evidence either way. A search of a whole picture nearly always finds as good a one."""
DOUBTED_CUES_SHARE = 0.4
"""Off the path the other cues count for only this much, since the candidates were chosen for pleasing them."""
MAX_DOUBTED_CUES = 12.0
"""Log odds. Off the path, the other cues say no more than this."""
MAX_FREE_SCALE = 1.6
"""The object may come back this many times larger or smaller at no cost."""
RESCALING_WEIGHT = 10.0
"""Log odds per unit of the logarithm of the size beyond that. Any scene has many small blots that match a little."""

MIN_TRUSTED_MATCH = 0.55
"""Under this match, doubt grows."""
MIN_LEARNING_MATCH = 0.62
"""Under this match nothing is learned, so that whatever slides over the object does not become it."""
PROVING_MATCH = 0.85
"""The match that begins to dispel full doubt. A wrong find is thus not learned, and cannot confirm itself."""
DOUBTING_SECONDS = 0.6
"""How long poor matches take to bring full doubt."""
PROVING_SECONDS = 0.2
"""How long good matches take to dispel it."""

FIRST_SCALES = (1.0, 0.8, 1.25)
"""The first view is learned at these multiples of its size, since a search meets the object at a rough size."""
FIRST_BLUR = 2.0
"""In pixels of a patch. The first view is also learned this blurred, as the object will be when it moves."""
MAX_NOVEL_SCORE = 0.85
"""A view that scores higher is known well enough already."""
POSITIVE_SECONDS = 0.09
"""The least time between two learned views."""
FIRST_ROUNDS = 8
"""At the start little is known, so negatives and new views are learned in this many frames running."""
MINING_SECONDS = 0.19
"""The time between later rounds."""
MAX_QUICK_ROUNDS = 24
"""After this many rounds the memory of negatives is full."""
SLOW_MINING_SECONDS = 0.49
"""The time between rounds from then on, which only keep up with changes of the scene."""
MIN_NEGATIVE_OFFSET = 0.75
"""In sides of the box: how far from the object a negative must lie."""
PART_SCALE = 0.4
"""Parts of the object that are this much smaller than it are negatives too."""


class Identity:
    """Each frame brings one `observe`, any number of calls of `match`, and at most one `learn`."""

    def __init__(self, embedder: Embedder, random: np.random.Generator) -> None:
        self.verifier = Verifier(embedder)
        self._random = random
        self._usual_score = MIN_USUAL_SCORE
        self._since_positive = 0.0
        self._since_mining = 0.0
        self._mining_rounds = 0

    def observe(self, view: View) -> None:
        self._pyramid = Pyramid(view.fine, view.coarse)
        self._view = view
        self._since_positive += view.step
        self._since_mining += view.step

    def match(self, poses: np.ndarray) -> np.ndarray:
        return self.verifier.score(cut_patches(self._pyramid, poses)) / self._usual_score

    def doubted_evidence(self, matches: np.ndarray, cues: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Log odds for candidates as the object found afresh. `scales` are their sizes against its last."""
        own = DOUBTED_WEIGHT * (matches * self._doubted_share() - DOUBTED_MATCH)
        own -= RESCALING_WEIGHT * np.maximum(np.abs(np.log(scales)) - math.log(MAX_FREE_SCALE), 0)
        return np.asarray(own + DOUBTED_CUES_SHARE * np.minimum(cues, MAX_DOUBTED_CUES))

    def doubt_rate(self, match: float, doubt: float) -> float:
        """The change per second in the doubt, from 0 to 1, of the box that is being reported."""
        if match < MIN_TRUSTED_MATCH:
            return 1 / DOUBTING_SECONDS
        proving_match = PROVING_MATCH / self._doubted_share()
        if match >= MIN_LEARNING_MATCH + doubt * (proving_match - MIN_LEARNING_MATCH):
            return -1 / PROVING_SECONDS
        return 0.0

    def learn(self, pose: np.ndarray, match: float, find_distractors: Callable[[], np.ndarray]) -> None:
        """Learn that the object is at `pose`, and so that whatever else resembles it in this frame is not it."""
        if self.verifier.is_trained:
            self._learn_view(pose, match * self._usual_score)
        else:
            patches = cut_patches(self._pyramid, np.array([pose * (1, 1, scale, 1) for scale in FIRST_SCALES]))
            for patch in (*patches, cv2.GaussianBlur(patches[0], (0, 0), FIRST_BLUR)):
                self.verifier.add_positive(patch)
        interval = MINING_SECONDS if self._mining_rounds < MAX_QUICK_ROUNDS else SLOW_MINING_SECONDS
        if self._mining_rounds < FIRST_ROUNDS or self._since_mining >= interval:
            self._mining_rounds += 1
            self._since_mining = 0.0
            poses = np.concatenate([find_distractors(), self._background(pose)])
            offsets = np.abs(poses[:, :RADIUS] - pose[:RADIUS]) / sides(pose)
            negatives = np.vstack([poses[offsets.max(axis=1) > MIN_NEGATIVE_OFFSET], self._part(pose)])
            self.verifier.add_negatives(cut_patches(self._pyramid, negatives))

    def _doubted_share(self) -> float:
        """How much of its match counts for a doubted candidate."""
        return min(self._usual_score / MIN_DOUBTED_USUAL_SCORE, 1.0)

    def _learn_view(self, pose: np.ndarray, score: float) -> None:
        rate = 1 - math.exp(-self._view.step / DEFAULT_SECONDS)
        usual_score = self._usual_score + rate * (score - self._usual_score)
        self._usual_score = min(max(usual_score, MIN_USUAL_SCORE), 1.0)
        is_due = self._since_positive >= POSITIVE_SECONDS or self._mining_rounds < FIRST_ROUNDS
        if is_due and score < MAX_NOVEL_SCORE:
            self._since_positive = 0.0
            self.verifier.add_positive(cut_patches(self._pyramid, pose[None])[0])

    def _part(self, pose: np.ndarray) -> np.ndarray:
        """A piece of the object, which a search must not take for the whole at a distance."""
        part = pose * (1, 1, PART_SCALE, 1)
        part[:RADIUS] += self._random.uniform(-0.5, 0.5, 2) * (1 - PART_SCALE) * sides(pose)
        return np.asarray(part)

    def _background(self, pose: np.ndarray) -> np.ndarray:
        """One pose beside the object, and one anywhere."""
        poses = np.tile(pose, (2, 1))
        angle = self._random.uniform(0, 2 * math.pi)
        poses[0, :RADIUS] += 1.5 * MIN_NEGATIVE_OFFSET * np.multiply(sides(pose), (math.cos(angle), math.sin(angle)))
        poses[1, :RADIUS] = self._random.uniform(0, self._view.fine.shape[1::-1])
        return poses


def continuing_evidence(matches: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Log odds for candidates as the next step of the object's path. `cues` are those of the learned cues."""
    return np.asarray(cues + CONTINUING_WEIGHT * (np.minimum(matches, MAX_CONTINUING_MATCH) - CONTINUING_MATCH))
