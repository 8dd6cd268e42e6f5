"""Saliency: which of a detector's objects a picture is about."""

import math
from collections.abc import Iterable

from nodes.detect.labels import COCO
from nodes.messages import Box, Detection
from nodes.vision.boxes import holds

ANIMALS = frozenset([*COCO[COCO.index("bird") : COCO.index("giraffe") + 1], "teddy bear"])
VEHICLES = frozenset(COCO[COCO.index("bicycle") : COCO.index("boat") + 1])
PERSON = "person"
BALL = "sports ball"
# Someone who is small or upside down is often taken for what they ride or for one of these.
_GEAR = frozenset(["frisbee", "skis", "snowboard", "kite", "skateboard", "surfboard", BALL])
_WEIGHTS = dict.fromkeys(COCO, 0.0) | dict.fromkeys(_GEAR, 0.15) | dict.fromkeys(VEHICLES, 0.6)
_WEIGHTS |= dict.fromkeys(ANIMALS, 0.85) | {PERSON: 1.0}
_OWN_CLASS = 0.8
"""The weight of a class that COCO lacks. Whoever brings such a model is interested in its classes."""
_ANYTHING = 0.05
"""The weight of any other object, if there is no better subject."""
MIN_OFF_CENTRE_SCORE = 0.5
"""A weaker detection of a minor class, away from the centre, is mostly part of the background."""


def coco_name(label: str | None) -> str:
    """As COCO spells it, since some models name their classes in capitals."""
    return (label or "").casefold()


def has_head(label: str | None) -> bool:
    return coco_name(label) == PERSON or coco_name(label) in ANIMALS


def saliency(box: Box, label: str | None, score: float, size: tuple[int, int], min_weight: float = 0.0) -> float:
    """How much a detection draws the eye, by its class, score, size and distance from the centre.

    Args:
        size: The picture's width and height.
        min_weight: The weight of classes that are not people, animals, vehicles or sports gear.
    """
    x, y = box.centre
    width, height = size
    off_centre = min((2 * x / width - 1) ** 2 + 0.5 * (2 * y / height - 1) ** 2, 1.0)
    weight = max(_WEIGHTS.get(coco_name(label), _OWN_CLASS), min_weight)
    return weight * score * math.sqrt(max(box.w * box.h, 0) / (width * height)) * (1 - 0.6 * off_centre)


def main_subject(found: Iterable[Detection], size: tuple[int, int]) -> Detection | None:
    """The most salient detection. An object of a minor class must score well or cover the picture's centre."""
    middle = size[0] / 2, size[1] / 2
    plausible = [
        each
        for each in found
        if saliency(each.box, each.label, each.score, size) > 0
        or each.score >= MIN_OFF_CENTRE_SCORE
        or holds(each.box, middle)
    ]
    return max(plausible, key=lambda each: saliency(each.box, each.label, each.score, size, _ANYTHING), default=None)
