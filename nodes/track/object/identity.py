"""Verifying the object's identity: what the verifier's scores mean for the tracker, and which patches it learns from.

The other cues say where the object fits best, and some place always does. This says whether that is the object at all.
A `match` is the verifier's score divided by the object's recent typical score, so it is normally near 1. A candidate
either continues the object's path, or is a redetection that no path leads to.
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

TYPICAL_SCORE_SECONDS = 0.7
"""The time constant of the object's typical score."""
MIN_TYPICAL_SCORE = 0.65
"""The typical score starts here, and never falls lower. An object that changes fast scores low."""
MIN_REDETECTION_TYPICAL_SCORE = 0.75
"""The same for a redetection. Expecting less would let clutter match."""

CONTINUING_WEIGHT = 20.0
"""Log odds per unit of match, for a candidate on the object's path."""
CONTINUING_MATCH = 0.45
"""On the path, this match is no evidence either way."""
MAX_CONTINUING_MATCH = 0.6
"""On the path a better match gains nothing, or a look-alike would outbid the object while that is half hidden."""

REDETECTION_WEIGHT = 25.0
"""Log odds per unit of match, for a redetection."""
REDETECTION_MATCH = 0.55
"""For a redetection, this match is no evidence either way. A search of a whole picture nearly always finds
one as good.
"""
REDETECTION_CUES_SHARE = 0.4
"""The weight of the other cues in a redetection. It is low, since the candidates were chosen by those cues."""
MAX_REDETECTION_CUES = 12.0
"""The most log odds that the other cues give a redetection, before that weight."""
MAX_FREE_SCALE = 1.6
"""The object may come back this many times larger or smaller at no cost."""
RESCALING_WEIGHT = 10.0
"""Log odds per unit of the logarithm of the size beyond that. Any scene has many small blots that match a little."""

MIN_TRUSTED_MATCH = 0.55
"""Under this match, the probability of having switched to another object grows."""
MIN_LEARNING_MATCH = 0.62
"""Under this match nothing is learned, so that whatever slides over the object does not become it."""
CONFIRMING_MATCH = 0.85
"""The match that a redetection needs to be confirmed. A wrong one is thus never learned, and cannot confirm itself."""
SWITCHING_SECONDS = 0.6
"""Poor matches raise the switch probability from 0 to 1 in this time."""
CONFIRMING_SECONDS = 0.2
"""Good matches lower it from 1 to 0 in this time."""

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
        self._typical_score = MIN_TYPICAL_SCORE
        self._since_positive = 0.0
        self._since_mining = 0.0
        self._mining_rounds = 0

    def observe(self, view: View) -> None:
        self._pyramid = Pyramid(view.fine, view.coarse)
        self._view = view
        self._since_positive += view.step
        self._since_mining += view.step

    def match(self, poses: np.ndarray) -> np.ndarray:
        return self.verifier.score(cut_patches(self._pyramid, poses)) / self._typical_score

    def redetection_evidence(self, matches: np.ndarray, cues: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Log odds for candidates as the object found afresh. `scales` are their sizes against its last."""
        own = REDETECTION_WEIGHT * (matches * self._redetection_share() - REDETECTION_MATCH)
        own -= RESCALING_WEIGHT * np.maximum(np.abs(np.log(scales)) - math.log(MAX_FREE_SCALE), 0)
        return np.asarray(own + REDETECTION_CUES_SHARE * np.minimum(cues, MAX_REDETECTION_CUES))

    def switch_rate(self, match: float, switched: float) -> float:
        """The change per second in the reported box's switch probability."""
        if match < MIN_TRUSTED_MATCH:
            return 1 / SWITCHING_SECONDS
        proving_match = CONFIRMING_MATCH / self._redetection_share()
        if match >= MIN_LEARNING_MATCH + switched * (proving_match - MIN_LEARNING_MATCH):
            return -1 / CONFIRMING_SECONDS
        return 0.0

    def learn(self, pose: np.ndarray, match: float, find_distractors: Callable[[], np.ndarray]) -> None:
        """Learn the patch at `pose` as the object, and the frame's other similar patches as negatives."""
        if self.verifier.is_trained:
            self._learn_view(pose, match * self._typical_score)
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

    def _redetection_share(self) -> float:
        """The factor on a redetection's match, which undoes a typical score that is too low."""
        return min(self._typical_score / MIN_REDETECTION_TYPICAL_SCORE, 1.0)

    def _learn_view(self, pose: np.ndarray, score: float) -> None:
        rate = 1 - math.exp(-self._view.step / TYPICAL_SCORE_SECONDS)
        typical_score = self._typical_score + rate * (score - self._typical_score)
        self._typical_score = min(max(typical_score, MIN_TYPICAL_SCORE), 1.0)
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
