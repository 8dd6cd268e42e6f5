"""Which of the things that a detector finds a picture is about."""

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
# Whoever brings a model with classes of its own is after those.
_OWN_CLASS = 0.8
_ANYTHING = 0.05
MIN_OFF_CENTRE_SCORE = 0.5
"""A less sure detection of a mere thing, away from the picture's middle, is more often a piece of the background."""


def coco_name(label: str | None) -> str:
    """As COCO spells it, since some models name their classes in capitals."""
    return (label or "").casefold()


def has_head(label: str | None) -> bool:
    return coco_name(label) == PERSON or coco_name(label) in ANIMALS


def importance(box: Box, label: str | None, score: float, size: tuple[int, int], least: float = 0.0) -> float:
    """More for people than animals and vehicles, and for what is sure, large and central. Others weigh `least`."""
    x, y = box.centre
    width, height = size
    off_centre = min((2 * x / width - 1) ** 2 + 0.5 * (2 * y / height - 1) ** 2, 1.0)
    weight = max(_WEIGHTS.get(coco_name(label), _OWN_CLASS), least)
    return weight * score * math.sqrt(max(box.w * box.h, 0) / (width * height)) * (1 - 0.6 * off_centre)


def main_subject(found: Iterable[Detection], size: tuple[int, int]) -> Detection | None:
    """Where there is nobody, any thing will do that is sure or covers the picture's middle."""
    middle = size[0] / 2, size[1] / 2
    plausible = [
        each
        for each in found
        if importance(each.box, each.label, each.score, size) > 0
        or each.score >= MIN_OFF_CENTRE_SCORE
        or holds(each.box, middle)
    ]
    return max(plausible, key=lambda each: importance(each.box, each.label, each.score, size, _ANYTHING), default=None)
