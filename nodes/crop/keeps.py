"""Crops that keep a photograph's people and animals whole, or at least their heads."""

from functools import partial
from typing import NamedTuple

import numpy as np

from engine.kit.picture import Picture
from nodes.crop.heads import find_head, find_muzzle
from nodes.crop.windows import share_within, to_corners
from nodes.detect.network import Network
from nodes.detect.subjects import ANIMALS, coco_name, has_head, importance
from nodes.messages import Box, Detection
from nodes.vision.boxes import widened

_MIN_SCORE = 0.3
_LONGEST = 1280
# Of the main subject's importance: anyone with less is a bystander.
_BYSTANDER = 0.25
_MAX_SUBJECTS = 8
# What it costs to cut through a head and through a body, and to leave each out.
_HEAD_CUT = 3.0
_BODY_CUT = 0.3
_HEAD_LEFT = 6.0
_BODY_LEFT = 1.5
# Windows that cost no more than this over the best are left to the scorer.
_AS_GOOD = 0.04
_ROOM = 0.15
"""Round a head, as a share of its size."""


class Keeps(NamedTuple):
    """Corners from 0 to 1, and weights of at most 1. A thing with no head is nearly all head."""

    heads: np.ndarray
    bodies: np.ndarray
    weights: np.ndarray

    def fitting(self, windows: np.ndarray) -> np.ndarray:
        """Those that do the least harm."""
        head = share_within(self.heads, windows)
        body = share_within(self.bodies, windows)
        cuts = _HEAD_CUT * np.minimum(5 * np.minimum(head, 1 - head), 1) + _BODY_CUT * 4 * body * (1 - body)
        costs = (cuts + self.weights * (_HEAD_LEFT * (1 - head) + _BODY_LEFT * (1 - body))) @ self.weights
        return np.asarray(windows[costs <= costs.min() + _AS_GOOD])


def find_keeps(image: np.ndarray, network: Network) -> Keeps | None:
    """`None` if the picture shows no person, animal or vehicle."""
    image = Picture(image).reduced(_LONGEST)
    size = (image.shape[1], image.shape[0])
    detect = partial(network.detect, threshold=_MIN_SCORE)
    found = detect(image)
    ranked = sorted(((importance(each.box, each.label, each.score, size), each) for each in found), key=lambda p: -p[0])
    kept: list[tuple[float, Detection]] = []
    for weight, each in ranked:
        is_new = all(each.box.iou(other.box) < 0.5 for _, other in kept)
        if is_new and weight > _BYSTANDER * (kept[0][0] if kept else 0):
            kept.append((weight, each))
    kept = kept[:_MAX_SUBJECTS]
    if not kept:
        return None

    def head_of(subject: Detection) -> Box:
        if not has_head(subject.label):
            return widened(subject.box, -0.1)
        is_long = coco_name(subject.label) in ANIMALS and subject.box.w > subject.box.h and subject is kept[0][1]
        return widened(find_muzzle(image, subject.box, detect) if is_long else find_head(image, subject.box), _ROOM)

    heads = [head_of(each) for _, each in kept]
    bodies = [each.box for _, each in kept]
    corners = (to_corners([tuple(box) for box in boxes], *size) for boxes in (heads, bodies))
    return Keeps(next(corners), next(corners), np.array([weight / kept[0][0] for weight, _ in kept]))
