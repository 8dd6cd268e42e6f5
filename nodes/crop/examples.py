"""What training learns from: each photograph's features, and ranked pairs of its windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.kit.errors import Refused
from nodes.crop.features import describe, squeeze
from nodes.crop.windows import WHOLE, iou, mined, placed, to_corners
from nodes.video.images import read_image
from nodes.vision.backbone import Backbone

BoxValues = Sequence[float]
FREE_WINDOWS = 16
"""Windows of random size and position in each training sample."""
SLIDING_WINDOWS = 12
"""Windows of the good crop's size, at random positions."""
VOTED_WINDOWS = 4
"""Windows from voted or mined pairs, two for each pair."""
MINED_WINDOWS = 15
"""Windows in the paper's recipe: the whole photograph and its 14 worse crops."""
VOTED_WEIGHT = 0.1
"""The weight of voted pairs in the loss, relative to the pairs that are ranked by IoU."""
MINED_WEIGHT = 0.1
"""The same for mined pairs."""


@dataclass
class Example:
    features: tuple[np.ndarray, np.ndarray]
    aspect: float
    crops: np.ndarray
    pairs: np.ndarray
    """(pairs, 2, 4), the better window first."""
    labelled: bool
    narrow: np.ndarray | None = None
    """A good upright window, if one is known."""


def read_examples(
    photo: Path, crops: Sequence[BoxValues], pairs: Sequence[tuple[BoxValues, BoxValues]], backbone: Backbone
) -> list[Example]:
    """The photograph and its mirror image."""
    image = read_image(photo)
    height, width = image.shape[:2]
    try:
        boxes = to_corners([*crops, *(box for pair in pairs for box in pair)], width, height)
    except Refused as error:
        raise Refused(f"{photo}: {error}") from None
    square = squeeze(image)
    examples = []
    for view, corners in ((square, boxes), (square[:, ::-1].copy(), np.abs(boxes[:, [2, 1, 0, 3]] - (1, 0, 1, 0)))):
        fine, coarse = (part.astype(np.float16) for part in describe(view, backbone))
        ranked = corners[len(crops) :].reshape(-1, 2, 4)
        examples.append(Example((fine, coarse), width / height, corners[: len(crops)], ranked, bool(len(boxes))))
    return examples


def paper_pairs(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Windows, and at [i, j] the weight of the pair in which i is better than j."""
    weights = np.zeros((MINED_WINDOWS, MINED_WINDOWS))
    weights[0, 1:] = 1 / (MINED_WINDOWS - 1)
    return np.vstack([WHOLE, mined(example.aspect, rng)]), weights


def best_pairs(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As `paper_pairs`, for windows ranked by their overlap with a good crop, and for voted or mined pairs."""
    crop = example.crops[rng.integers(len(example.crops))]
    size = crop[2:] - crop[:2]
    targets = np.tile(crop, (FREE_WINDOWS + SLIDING_WINDOWS, 1))
    if rng.random() < 0.2:
        # Reframing asks about narrower windows than people draw.
        size = np.array([rng.uniform(0.25, 0.55), rng.uniform(0.8, 1)])
        targets[FREE_WINDOWS:] = crop if example.narrow is None else example.narrow
    sizes = np.vstack([1 - 0.65 * rng.random((FREE_WINDOWS, 2)) ** 1.4, np.tile(size, (SLIDING_WINDOWS, 1))])
    windows = placed(sizes, rng.uniform(-0.1, 1.1, sizes.shape).clip(0, 1))
    overlap = iou(windows, targets)
    weights = np.zeros((FREE_WINDOWS + SLIDING_WINDOWS + VOTED_WINDOWS,) * 2)
    # Weighting a pair by its gap in IoU makes the best order that of expected IoU.
    for group in (slice(FREE_WINDOWS), slice(FREE_WINDOWS, FREE_WINDOWS + SLIDING_WINDOWS)):
        weights[group, group] = 10 * (overlap[group, None] - overlap[group]).clip(0) / len(overlap[group]) ** 2
    better = np.arange(FREE_WINDOWS + SLIDING_WINDOWS, len(weights), 2)
    if len(example.pairs):
        extra = example.pairs[rng.integers(len(example.pairs), size=len(better))]
        weight = VOTED_WEIGHT
    else:
        extra = np.array([(WHOLE, worse) for worse in rng.choice(mined(example.aspect, rng), len(better))])
        weight = 0 if example.labelled else MINED_WEIGHT
    weights[better, better + 1] = weight / len(better)
    return np.vstack([windows, extra.reshape(-1, 4)]), weights
