"""The classic teaching filter, whose particles see nothing but the centroid of the mask's largest blob.

After the coursework "Filtro de Partículas" by Antônio Carlos D. da Silva and Joel Will Belmiro.
"""

import math
from collections.abc import Sequence

import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Blob, Cloud, Detection, Mask
from nodes.track.estimate import Estimate, LifeCycle
from nodes.track.masks import blobs_of
from nodes.track.particles import ParticleSet
from nodes.track.settings import CentroidSettings
from nodes.vision.boxes import box_around

SAME_OVERLAP = 0.7
"""The IoU above which a blob and a detection are the same object."""
NEAR_OVERLAP = 0.2
"""The IoU with the predicted box that a blob needs between detections."""


class CentroidTracker:
    """Moves the particles as the centroid moved, weighs them by their distance from it, and draws them anew."""

    def __init__(self, settings: CentroidSettings, random: np.random.Generator) -> None:
        self._settings = settings
        self._random = random
        self._points = np.empty((0, 2))
        self._blob: Blob | None = None
        self._centre = self._velocity = np.zeros(2)
        self._life = LifeCycle(settings)
        self._overruled_for = 0.0

    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> tuple[Estimate]:
        """Take a BGR image, `step` seconds after the one before. The best detection stands in for the blob."""
        picture = Picture.of(image)
        blob = next(iter(blobs_of(picture, mask, self._settings.size, limit=1)), None)
        self._overruled_for -= step
        if detections:
            box = max(detections, key=lambda detection: detection.score).box
            agrees = blob is not None and blob.box.iou(box) > SAME_OVERLAP
            was_followed = blob and self._blob and blob.box.iou(self._blob.box) > SAME_OVERLAP
            if was_followed and not agrees and self._overruled_for <= 0:
                self._blob = None  # The last blob was another object, so the step from it is not a velocity.
            self._overruled_for = 0.0 if agrees else self._settings.coast
            blob = blob if agrees else Blob(*box.centre, box.w * box.h, box)
        elif self._overruled_for > 0 and blob and self._blob:
            # Between sparse detections, the largest blob may be another thing than the detector's.
            x, y = (self._centre + self._velocity * (self._life.unseen + step)).tolist()
            expected = box_around(x, y, self._blob.box.w, self._blob.box.h)
            blob = blob if blob.box.iou(expected) > NEAR_OVERLAP else None
        return (self._follow(picture.size, blob, step),)

    def _follow(self, size: tuple[int, int], blob: Blob | None, step: float) -> Estimate:
        settings = self._settings
        random = self._random
        self._life.unseen += step
        if blob is None:
            return self._without_blob()
        centre = np.array([blob.cx, blob.cy])
        if self._blob is None:
            self._points = random.uniform((0, 0), size, (settings.particles, 2))
            moved = np.zeros(2)
        else:
            moved = centre - (self._blob.cx, self._blob.cy)
        count = len(self._points)
        heading = math.atan2(moved[1], moved[0])
        speeds = random.uniform(settings.min_speed, settings.max_speed, count)
        distances = math.hypot(*moved) + random.standard_normal(count) * speeds
        points = self._points + np.outer(distances, (math.cos(heading), math.sin(heading)))

        exponents = np.square(points - centre).sum(axis=1) / (2 * settings.spread**2)
        # Relative to the best, so that far particles cannot all underflow to zero.
        weights = np.exp(exponents.min() - exponents)
        weights /= weights.sum()
        self._points = points[random.choice(count, settings.particles, p=weights)]
        self._blob = blob
        self._velocity = moved / self._life.unseen

        particles = ParticleSet(points, weights, random)
        x, y = particles.mean(particles.heaviest(np.arange(count), settings.spread))[0].tolist()
        confidence = math.exp(-((x - blob.cx) ** 2 + (y - blob.cy) ** 2) / (2 * settings.spread**2))
        box = box_around(x, y, blob.box.w, blob.box.h)
        vx, vy = self._velocity.tolist()
        self._centre = np.array([x, y])
        return self._life.seen(Cloud(points, weights, blob.box), box, (vx, vy), confidence)

    def _without_blob(self) -> Estimate:
        if self._blob is None or self._life.unseen > self._settings.coast:
            self._blob = None
            return self._life.missed()
        drift = self._velocity * self._life.unseen
        count = len(self._points)
        x, y = (self._centre + drift).tolist()
        vx, vy = self._velocity.tolist()
        cloud = Cloud(self._points + drift, np.full(count, 1 / count))
        return self._life.missed(cloud, box_around(x, y, self._blob.box.w, self._blob.box.h), (vx, vy))
