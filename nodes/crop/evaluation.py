"""How close chosen crops come to people's, by the measures of the cropping literature."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nodes.messages import Box

ALPHA = 0.75
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


class CropMeasures(NamedTuple):
    iou: float
    displacement: float
    """The mean distance between corresponding edges, as a share of the picture's side."""
    recall: float
    """1 if the IoU is at least `ALPHA`."""


def measure(box: Sequence[float], truth: Sequence[float], size: tuple[int, int]) -> CropMeasures:
    one, other = (np.array([x, y, x + w, y + h]) for x, y, w, h in (box, truth))
    iou = float(Box(*box).iou(Box(*truth)))
    return CropMeasures(iou, float(np.mean(np.abs(one - other) / (size * 2))), float(iou >= ALPHA))


def sliding_windows(size: tuple[int, int], shapes: Sequence[Sequence[float]], steps: int = 5) -> np.ndarray:
    """Each (w, h) at `steps` by `steps` places."""
    places = np.linspace(0, 1, steps)
    grid = itertools.product(shapes, places, places)
    return np.array([(across * (size[0] - w), down * (size[1] - h), w, h) for (w, h), across, down in grid])


def compare(
    image: np.ndarray, truth: Sequence[float], score: Score, best: Sequence[float]
) -> dict[tuple[str, str], CropMeasures]:
    """The model's and the trivial choices, by protocol and chooser. `best` is the model's free crop."""
    width, height = size = image.shape[1], image.shape[0]
    windows = sliding_windows(size, [(share * width, share * height) for share in (0.5, 0.6, 0.7, 0.8, 0.9)])
    offered = np.vstack([windows, truth])
    places = sliding_windows(size, [truth[2:]])
    scores = score(image, np.vstack([offered, places]))
    centred = 0.05 * width, 0.05 * height, 0.9 * width, 0.9 * height
    # Of equally large windows the central one; a true crop that is larger still gives itself away.
    largest = truth if truth[2] * truth[3] > centred[2] * centred[3] else centred
    choices = {
        ("free crop", "model"): best,
        ("free crop", "whole picture"): (0, 0, width, height),
        ("free crop", "centred 0.9"): centred,
        ("sliding windows", "model"): windows[scores[: len(windows)].argmax()],
        ("sliding windows", "largest"): centred,
        ("windows and the true crop", "model"): offered[scores[: len(offered)].argmax()],
        ("windows and the true crop", "largest"): largest,
        ("placing the true size", "model"): places[scores[len(offered) :].argmax()],
        ("placing the true size", "centred"): places[len(places) // 2],
    }
    return {key: measure(box, truth, size) for key, box in choices.items()}
