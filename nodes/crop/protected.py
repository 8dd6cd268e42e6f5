"""Crops that keep a photograph's people and animals whole, or at least their heads."""

from functools import partial
from typing import NamedTuple

import numpy as np

from engine.kit.picture import Picture
from nodes.crop.heads import find_head, find_muzzle
from nodes.crop.windows import share_within, to_corners
from nodes.detect.network import Network
from nodes.detect.subjects import ANIMALS, coco_name, has_head, saliency
from nodes.messages import Box, Detection
from nodes.vision.boxes import widened

_MIN_SCORE = 0.3
"""Weaker detections are ignored."""
_MAX_SIDE = 1280
"""Pixels. Larger photographs are reduced before detection."""
_BYSTANDER_SHARE = 0.25
"""Anyone with less than this share of the main subject's saliency is not protected."""
_MAX_SUBJECTS = 8
_CUT_HEAD_COST = 3.0
"""The cost of a window whose edge runs through a head."""
_CUT_BODY_COST = 0.3
"""The same for a body."""
_OMITTED_HEAD_COST = 6.0
"""The cost of a window that leaves a head out."""
_OMITTED_BODY_COST = 1.5
"""The same for a body."""
_COST_TOLERANCE = 0.04
"""Windows within this of the lowest cost are left to the scorer to choose among."""
_HEAD_MARGIN = 0.15
"""The margin around a head, as a share of its size."""


class Protected(NamedTuple):
    """The regions that a crop should hold, as corners from 0 to 1, with weights of at most 1.

    For an object with no head, most of its box counts as one.
    """

    heads: np.ndarray
    bodies: np.ndarray
    weights: np.ndarray

    def least_harmful(self, windows: np.ndarray) -> np.ndarray:
        """The windows that cut or omit the least."""
        head = share_within(self.heads, windows)
        body = share_within(self.bodies, windows)
        cuts = _CUT_HEAD_COST * np.minimum(5 * np.minimum(head, 1 - head), 1) + _CUT_BODY_COST * 4 * body * (1 - body)
        costs = (
            cuts + self.weights * (_OMITTED_HEAD_COST * (1 - head) + _OMITTED_BODY_COST * (1 - body))
        ) @ self.weights
        return np.asarray(windows[costs <= costs.min() + _COST_TOLERANCE])


def find_protected(image: np.ndarray, network: Network) -> Protected | None:
    """`None` if the picture shows no person, animal or vehicle."""
    image = Picture(image).reduced(_MAX_SIDE)
    size = (image.shape[1], image.shape[0])
    detect = partial(network.detect, threshold=_MIN_SCORE)
    found = detect(image)
    ranked = sorted(((saliency(each.box, each.label, each.score, size), each) for each in found), key=lambda p: -p[0])
    kept: list[tuple[float, Detection]] = []
    for weight, each in ranked:
        is_new = all(each.box.iou(other.box) < 0.5 for _, other in kept)
        if is_new and weight > _BYSTANDER_SHARE * (kept[0][0] if kept else 0):
            kept.append((weight, each))
    kept = kept[:_MAX_SUBJECTS]
    if not kept:
        return None

    def head_of(subject: Detection) -> Box:
        if not has_head(subject.label):
            return widened(subject.box, -0.1)
        is_long = coco_name(subject.label) in ANIMALS and subject.box.w > subject.box.h and subject is kept[0][1]
        return widened(
            find_muzzle(image, subject.box, detect) if is_long else find_head(image, subject.box), _HEAD_MARGIN
        )

    heads = [head_of(each) for _, each in kept]
    bodies = [each.box for _, each in kept]
    corners = (to_corners([tuple(box) for box in boxes], *size) for boxes in (heads, bodies))
    return Protected(next(corners), next(corners), np.array([weight / kept[0][0] for weight, _ in kept]))
