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
from nodes.track.settings.object import Verification
from nodes.track.view import View
from nodes.vision.pyramid import Pyramid


class Identity:
    """Each frame brings one `observe`, any number of calls of `match`, and at most one `learn`."""

    def __init__(self, embedder: Embedder, random: np.random.Generator, tuning: Verification) -> None:
        self.verifier = Verifier(embedder)
        self._random = random
        self._tuning = tuning
        self._typical_score = self._tuning.min_typical_score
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

    def continuing_evidence(self, matches: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """Log odds for candidates as the next step of the object's path. `cues` are those of the learned cues."""
        tuning = self._tuning
        gain = np.minimum(matches, tuning.max_continuing_match) - tuning.continuing_match
        return np.asarray(cues + tuning.continuing_weight * gain)

    def redetection_evidence(self, matches: np.ndarray, cues: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Log odds for candidates as the object found afresh. `scales` are their sizes against its last."""
        own = self._tuning.redetection_weight * (matches * self._redetection_share() - self._tuning.redetection_match)
        own -= self._tuning.rescaling_weight * np.maximum(
            np.abs(np.log(scales)) - math.log(self._tuning.max_free_scale), 0
        )
        return np.asarray(
            own + self._tuning.redetection_cues_share * np.minimum(cues, self._tuning.max_redetection_cues)
        )

    def switch_rate(self, match: float, switched: float) -> float:
        """The change per second in the reported box's switch probability."""
        if match < self._tuning.min_trusted_match:
            return 1 / self._tuning.switching_seconds
        proving_match = self._tuning.confirming_match / self._redetection_share()
        if match >= self._tuning.min_learning_match + switched * (proving_match - self._tuning.min_learning_match):
            return -1 / self._tuning.confirming_seconds
        return 0.0

    def learn(self, pose: np.ndarray, match: float, find_distractors: Callable[[], np.ndarray]) -> None:
        """Learn the patch at `pose` as the object, and the frame's other similar patches as negatives."""
        if self.verifier.is_trained:
            self._learn_view(pose, match * self._typical_score)
        else:
            patches = cut_patches(
                self._pyramid, np.array([pose * (1, 1, scale, 1) for scale in self._tuning.first_scales])
            )
            for patch in (*patches, cv2.GaussianBlur(patches[0], (0, 0), self._tuning.first_blur)):
                self.verifier.add_positive(patch)
        interval = (
            self._tuning.mining_seconds
            if self._mining_rounds < self._tuning.max_quick_rounds
            else self._tuning.slow_mining_seconds
        )
        if self._mining_rounds < self._tuning.first_rounds or self._since_mining >= interval:
            self._mining_rounds += 1
            self._since_mining = 0.0
            poses = np.concatenate([find_distractors(), self._background(pose)])
            offsets = np.abs(poses[:, :RADIUS] - pose[:RADIUS]) / sides(pose)
            negatives = np.vstack([poses[offsets.max(axis=1) > self._tuning.min_negative_offset], self._part(pose)])
            self.verifier.add_negatives(cut_patches(self._pyramid, negatives))

    def _redetection_share(self) -> float:
        """The factor on a redetection's match, which undoes a typical score that is too low."""
        return min(self._typical_score / self._tuning.min_redetection_typical_score, 1.0)

    def _learn_view(self, pose: np.ndarray, score: float) -> None:
        rate = 1 - math.exp(-self._view.step / self._tuning.typical_score_seconds)
        typical_score = self._typical_score + rate * (score - self._typical_score)
        self._typical_score = min(max(typical_score, self._tuning.min_typical_score), 1.0)
        is_due = (
            self._since_positive >= self._tuning.positive_seconds or self._mining_rounds < self._tuning.first_rounds
        )
        if is_due and score < self._tuning.max_novel_score:
            self._since_positive = 0.0
            self.verifier.add_positive(cut_patches(self._pyramid, pose[None])[0])

    def _part(self, pose: np.ndarray) -> np.ndarray:
        """A piece of the object, which a search must not take for the whole at a distance."""
        part = pose * (1, 1, self._tuning.part_scale, 1)
        part[:RADIUS] += self._random.uniform(-0.5, 0.5, 2) * (1 - self._tuning.part_scale) * sides(pose)
        return np.asarray(part)

    def _background(self, pose: np.ndarray) -> np.ndarray:
        """One pose beside the object, and one anywhere."""
        poses = np.tile(pose, (2, 1))
        angle = self._random.uniform(0, 2 * math.pi)
        poses[0, :RADIUS] += (
            1.5 * self._tuning.min_negative_offset * np.multiply(sides(pose), (math.cos(angle), math.sin(angle)))
        )
        poses[1, :RADIUS] = self._random.uniform(0, self._view.fine.shape[1::-1])
        return poses
