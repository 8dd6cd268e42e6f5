"""The colour tracker: a particle filter that holds on to one blob of a mask, whatever its shape."""

import math
from collections.abc import Sequence

import numpy as np

from nodes.cluster import cluster_cloud
from nodes.messages import Box, Cloud, Detection, Mask
from nodes.track.boxes import overlap
from nodes.track.estimate import Estimate, Settings, box_around
from nodes.track.masks import blobs_of
from nodes.track.target.hypotheses import DOUBT, UNSEEN, VX, Hypotheses
from nodes.track.target.poses import RADIUS, box_of, pose_of

MOST_BLOBS = 32
# Shares of the picture: a blob must be this large to be taken up, and to be kept.
FIRST_SHARE, LEAST_SHARE = 4e-4, 1e-4
# The log odds of a blob of the expected area, and their fall with the squared logarithm of its ratio to that.
SCORE, MISFIT = 7.0, 1.5
# A blob that grows by this factor on meeting another holds both, until it has lasted this long.
MERGED_GROWTH, MERGED_SECONDS = 1.15, 2.0
# A blob that overlaps another of the last frame this much is that one, unless it fits the object this well.
KNOWN_OVERLAP, OWN_OVERLAP = 0.1, 0.85
COASTING_CONFIDENCE = 0.25
# Particles lighter than this share of the heaviest are left out of the reported cloud.
NEGLIGIBLE = 1e-3
_UNSCALED = np.ones(2)


class PatchTracker:
    """Takes up the largest solid blob. Blobs seen beside it are known as others, and are never taken for it."""

    def __init__(self, settings: Settings, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self._particles: Hypotheses | None = None
        self._size = np.ones(2)
        self._others: list[Box] = []
        self._area = self._unseen = self._merged = 0.0
        self._is_guess = self._is_overruled = False

    def update(
        self, image: np.ndarray, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate]:
        """Take a BGR image, `step` seconds after the one before. Detections count as solid blobs."""
        self._rescale(np.array(image.shape[1::-1], float))
        found = [(blob.box, blob.area) for blob in blobs_of(image, mask, self._settings.size, MOST_BLOBS)]
        detected = [(detection.box, detection.box.w * detection.box.h) for detection in detections]
        if not self._particles:
            self._is_guess, self._is_overruled = mask is None, False
        # Without a mask, the colours are only a guess at what to follow. The detector knows.
        if self._is_guess and detected:
            agreed = [box for box, _ in found if any(overlap(box, other) > KNOWN_OVERLAP for other, _ in detected)]
            self._is_guess, self._is_overruled = False, not agreed
            if not any(overlap(self._expected(), box) > KNOWN_OVERLAP for box, _ in detected):
                self._particles, found = None, []
        found = detected if self._is_overruled else found + detected
        blobs = {box: area for box, area in found if area >= LEAST_SHARE * self._size.prod()}
        return (
            self._follow(self._particles, blobs, step, bool(detected)) if self._particles else self._take_up(blobs),
        )

    def _expected(self) -> Box:
        particles = self._particles
        return box_of(particles.state[particles.weights.argmax(), :VX], _UNSCALED) if particles else Box(0, 0, 0, 0)

    def _rescale(self, size: np.ndarray) -> None:
        (across, down), self._size = (size / self._size).tolist(), size
        if self._particles and (across, down) != (1, 1):
            factors = across, down, math.sqrt(across * down), math.sqrt(across / down), across, down
            self._particles.state[:, :UNSEEN] *= factors
            self._area *= across * down
            self._others = [Box(x * across, y * down, w * across, h * down) for x, y, w, h in self._others]

    def _take_up(self, blobs: dict[Box, float]) -> Estimate:
        large = [box for box, area in blobs.items() if area >= FIRST_SHARE * self._size.prod()]
        if not large:
            return Estimate("lost", Cloud(np.empty((0, 2)), np.empty(0)))
        box = max(large, key=lambda box: blobs[box] ** 2 / (box.w * box.h))
        self._particles = Hypotheses(pose_of(box, _UNSCALED), self._settings.particles, self._random, lost=False)
        self._area, self._unseen, self._merged = blobs[box], 0.0, 0.0
        self._others = [other for other in blobs if not _touch(other, box)]
        cloud = Cloud(self._particles.state[:, :2].copy(), self._particles.weights.copy(), box)
        return Estimate("tracking", cloud, box, confidence=1.0)

    def _follow(self, particles: Hypotheses, blobs: dict[Box, float], step: float, detected: bool) -> Estimate:
        particles.resample(self._settings.particles, self._settings.resample_below)
        particles.predict(step, None)
        expected = self._expected()
        candidates, others, merged = self._sort(blobs, expected)
        poses = np.array([pose_of(box, _UNSCALED) for box in candidates]).reshape(-1, 4)
        scores = SCORE - MISFIT * np.log(np.array(list(candidates.values())) / self._area) ** 2
        met = particles.move(poses, particles.odds(poses, scores, step), step)
        particles.weigh(np.zeros(len(met)))
        state, weights = particles.state, particles.weights
        seen = float(weights[met >= 0].sum()) > 0.5
        counted = np.flatnonzero((met >= 0) == seen)
        # Rounding merges most of the cloud into a few points, which makes the tree cheap.
        points = np.round(state[counted, :2] / state[weights.argmax(), RADIUS] * 12)
        members = counted[cluster_cloud(points, weights[counted], gap=3).labels == 1]
        belief = float(weights[members].sum())
        mean = (state[members] * weights[members, None]).sum(axis=0) / belief
        vx, vy = mean[VX:UNSEEN].tolist()
        box = list(candidates)[met[members[weights[members].argmax()]]] if seen else None
        alive = weights > NEGLIGIBLE * weights.max()
        cloud = Cloud(state[alive, :2], weights[alive] / weights[alive].sum(), box)
        if box is None:
            self._others, self._unseen = others, self._unseen + step
            if self._unseen >= self._settings.coast or not _touch(expected, Box(0, 0, *self._size)):
                self._particles = None
                return Estimate("lost", cloud)
            confidence = COASTING_CONFIDENCE * (1 - self._unseen / self._settings.coast)
            return Estimate("coasting", cloud, box_of(mean[:VX], _UNSCALED), (vx, vy), confidence)
        state[members, DOUBT] = 0
        if detected:
            # Or the story that it is still hidden where it was would win again in each gap between detections.
            particles.weigh(np.where(met >= 0, 0, math.log(NEGLIGIBLE)))
        self._others = others + [other for other in candidates if not _touch(other, box)]
        self._area, self._unseen, self._merged = candidates[box], 0.0, self._merged + step if merged else 0.0
        return Estimate("tracking", cloud, box, (vx, vy), belief / 2 if merged else belief, bool(mean[DOUBT] > 0.9))

    def _sort(self, blobs: dict[Box, float], expected: Box) -> tuple[dict[Box, float], list[Box], bool]:
        """The boxes that may be the object, with their areas; those that are others; whether it touches one."""
        candidates: dict[Box, float] = {}
        pieces: dict[Box, float] = {}
        others, merged = [], False
        for box, area in blobs.items():
            known = max((overlap(box, other) for other in self._others), default=0.0)
            fit = overlap(box, expected)
            if known < KNOWN_OVERLAP or fit > OWN_OVERLAP or (fit and self._merged >= MERGED_SECONDS):
                (pieces if _holds(expected, box.centre) else candidates)[box] = area
            elif not _holds(box, expected.centre):
                others.append(box)
            elif area > MERGED_GROWTH * self._area:
                candidates[_moved_into(expected, box)], merged = self._area, True
                others.append(box)
            else:
                candidates[box] = area
        if pieces:
            candidates[_union(list(pieces))] = sum(pieces.values())
        return candidates, others, merged


def _touch(a: Box, b: Box) -> bool:
    return overlap(a, b) > 0


def _holds(box: Box, point: tuple[float, float]) -> bool:
    return box.x <= point[0] <= box.x + box.w and box.y <= point[1] <= box.y + box.h


def _union(boxes: list[Box]) -> Box:
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(left, top, max(box.x + box.w for box in boxes) - left, max(box.y + box.h for box in boxes) - top)


def _moved_into(box: Box, room: Box) -> Box:
    width, height = min(box.w, room.w), min(box.h, room.h)
    x, y, _, _ = box_around(*box.centre, width, height)
    return Box(
        min(max(x, room.x), room.x + room.w - width), min(max(y, room.y), room.y + room.h - height), width, height
    )
