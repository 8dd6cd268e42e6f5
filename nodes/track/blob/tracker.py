"""The colour tracker: a particle filter that holds on to one blob of a mask, whatever its shape."""

import math
from collections.abc import Sequence

import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Box, Detection, Mask
from nodes.track.estimate import Estimate, LifeCycle
from nodes.track.masks import blobs_of
from nodes.track.particles import NEGLIGIBLE
from nodes.track.pose_particles import SWITCHED, UNSEEN, VX, PoseParticles
from nodes.track.poses import RADIUS, box_of, pose_of
from nodes.track.settings import BlobSettings
from nodes.vision.boxes import holds, moved_into, union

_UNSCALED = np.ones(2)


class BlobTracker:
    """Starts on the largest solid blob. Other blobs that are seen with it are remembered, and never taken for it."""

    def __init__(self, settings: BlobSettings, random: np.random.Generator) -> None:
        self._settings = settings
        self._model = settings.blobs
        self._random = random
        self._particles: PoseParticles | None = None
        self._size = np.ones(2)
        self._others: list[Box] = []
        self._life = LifeCycle(settings)
        self._area = 0.0
        self._merged = 0.0
        self._is_guess = False
        self._is_overruled = False

    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate]:
        """Take a BGR image, `step` seconds after the one before. Detections count as solid blobs."""
        picture = Picture.of(image)
        self._rescale(np.array(picture.size, float))
        found = [(blob.box, blob.area) for blob in blobs_of(picture, mask, self._settings.size, self._model.max_blobs)]
        detected = [(detection.box, detection.box.w * detection.box.h) for detection in detections]
        if not self._particles:
            self._is_guess = mask is None
            self._is_overruled = False
        # Without a mask, the colours are only a guess at what to follow. The detector knows.
        if self._is_guess and detected:
            agreed = [
                box for box, _ in found if any(box.iou(other) > self._model.known_overlap for other, _ in detected)
            ]
            self._is_guess = False
            self._is_overruled = not agreed
            if not any(self._expected().iou(box) > self._model.known_overlap for box, _ in detected):
                self._particles = None
                found = []
        found = detected if self._is_overruled else found + detected
        blobs = {box: area for box, area in found if area >= self._model.min_area * self._size.prod()}
        return (
            self._follow(self._particles, blobs, step, bool(detected)) if self._particles else self._start_track(blobs),
        )

    def _expected(self) -> Box:
        particles = self._particles
        return box_of(particles.state[particles.weights.argmax(), :VX], _UNSCALED) if particles else Box(0, 0, 0, 0)

    def _rescale(self, size: np.ndarray) -> None:
        across, down = (size / self._size).tolist()
        self._size = size
        if self._particles and (across, down) != (1, 1):
            factors = across, down, math.sqrt(across * down), math.sqrt(across / down), across, down
            self._particles.state[:, :UNSEEN] *= factors
            self._area *= across * down
            self._others = [Box(x * across, y * down, w * across, h * down) for x, y, w, h in self._others]

    def _start_track(self, blobs: dict[Box, float]) -> Estimate:
        large = [box for box, area in blobs.items() if area >= self._model.min_new_area * self._size.prod()]
        if not large:
            return self._life.missed()
        box = max(large, key=lambda box: blobs[box] ** 2 / (box.w * box.h))
        self._particles = PoseParticles(
            pose_of(box, _UNSCALED), self._settings.particles, self._random, self._settings.poses, lost=False
        )
        self._area = blobs[box]
        self._merged = 0.0
        self._others = [other for other in blobs if not other.iou(box)]
        return self._life.seen(self._particles.cloud(_UNSCALED, box), box, (0, 0), 1.0)

    def _follow(self, particles: PoseParticles, blobs: dict[Box, float], step: float, detected: bool) -> Estimate:
        particles.resample(self._settings.particles, self._settings.resample_below)
        particles.predict(step, None)
        expected = self._expected()
        candidates, others, merged = self._classify(blobs, expected)
        poses = np.array([pose_of(box, _UNSCALED) for box in candidates]).reshape(-1, 4)
        scores = (
            self._model.score - self._model.area_penalty * np.log(np.array(list(candidates.values())) / self._area) ** 2
        )
        met = particles.move(poses, particles.odds(poses, scores, step), step)
        particles.weigh(np.zeros(len(met)))
        state = particles.state
        weights = particles.weights
        seen = float(weights[met >= 0].sum()) > 0.5
        counted = np.flatnonzero((met >= 0) == seen)
        members = particles.heaviest(counted, state[weights.argmax(), RADIUS] / 4, rounding=3)
        mean, probability = particles.mean(members)
        vx, vy = mean[VX:UNSEEN].tolist()
        box = list(candidates)[met[members[weights[members].argmax()]]] if seen else None
        cloud = particles.cloud(_UNSCALED, box, NEGLIGIBLE)
        if box is None:
            self._others = others
            self._life.unseen += step
            predicted = box_of(mean[:VX], _UNSCALED) if expected.iou(Box(0, 0, *self._size)) else None
            estimate = self._life.missed(cloud, predicted, (vx, vy))
            self._particles = particles if estimate.box else None
            return estimate
        state[members, SWITCHED] = 0
        if detected:
            # Drop the hypothesis that it is still hidden, which would otherwise win in each gap between detections.
            particles.weigh(np.where(met >= 0, 0, math.log(NEGLIGIBLE)))
        self._others = others + [other for other in candidates if not other.iou(box)]
        self._area = candidates[box]
        self._merged = self._merged + step if merged else 0.0
        return self._life.seen(
            cloud, box, (vx, vy), probability / 2 if merged else probability, bool(mean[SWITCHED] > 0.9)
        )

    def _classify(self, blobs: dict[Box, float], expected: Box) -> tuple[dict[Box, float], list[Box], bool]:
        """The blobs that may be the target with their areas, the other objects' boxes, and whether the target touches
        one.
        """
        candidates: dict[Box, float] = {}
        pieces: dict[Box, float] = {}
        others = []
        merged = False
        for box, area in blobs.items():
            known = max((box.iou(other) for other in self._others), default=0.0)
            fit = box.iou(expected)
            if (
                known < self._model.known_overlap
                or fit > self._model.own_overlap
                or (fit and self._merged >= self._model.merged_seconds)
            ):
                (pieces if holds(expected, box.centre) else candidates)[box] = area
            elif not holds(box, expected.centre):
                others.append(box)
            elif area > self._model.merged_growth * self._area:
                candidates[moved_into(expected, box)] = self._area
                merged = True
                others.append(box)
            else:
                candidates[box] = area
        if pieces:
            candidates[union(list(pieces))] = sum(pieces.values())
        return candidates, others, merged
