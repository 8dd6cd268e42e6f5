"""For each family of exports, its preprocessing and the decoding of its outputs into boxes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from nodes.detect.preprocessing import IMAGENET, Preprocessing
from nodes.vision.boxes import Size

Tensors = Mapping[str, np.ndarray]
"""One picture's outputs as `float32`, by name and in the model's order."""


class Candidates(NamedTuple):
    corners: np.ndarray
    """Rows of left, top, right and bottom, in the tensor's pixels."""
    scores: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Layout:
    preprocessing: Preprocessing
    decode: Callable[[Tensors, Size, int, float], Candidates]
    """It takes the outputs, the tensor's size, the number of classes and the minimum score."""
    count: Callable[[Tensors], int | None] = lambda _: None
    """The number of classes, where the outputs' shapes tell."""
    needs_suppression: bool = False


@cache
def cells(size: Size, strides: tuple[int, ...] = (8, 16, 32)) -> np.ndarray:
    """Rows of column, row and stride, for each cell of a YOLO's grids in turn."""
    grids = [(np.indices((-(-size[1] // stride), -(-size[0] // stride))).reshape(2, -1), stride) for stride in strides]
    return np.vstack([np.column_stack([at[1], at[0], np.full(at.shape[1], stride)]) for at, stride in grids])


def first(outputs: Tensors) -> np.ndarray:
    return next(iter(outputs.values()))


def _corners(centred: np.ndarray) -> np.ndarray:
    return np.hstack([centred[:, :2] - centred[:, 2:4] / 2, centred[:, :2] + centred[:, 2:4] / 2])


def _best(centred: np.ndarray, probabilities: np.ndarray, min_score: float) -> Candidates:
    """Each box with its likeliest class."""
    scores = probabilities.max(axis=1)
    kept = scores >= min_score
    return Candidates(_corners(centred[kept]), scores[kept], probabilities[kept].argmax(axis=1))


def _listed(corners: np.ndarray, scores: np.ndarray, classes: np.ndarray, min_score: float) -> Candidates:
    """Decode a top-k list. It may hold a box under several classes, of which the likeliest is kept."""
    kept = np.flatnonzero(scores >= min_score)
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    kept = kept[np.unique(corners[kept], axis=0, return_index=True)[1]]
    return Candidates(corners[kept], scores[kept], classes[kept].astype(np.int64))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))


def _ultralytics(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    # Masks' coefficients or key points may follow the classes.
    return _best(first(outputs)[:4].T, first(outputs)[4 : 4 + count].T, min_score)


def _with_objectness(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    rows = first(outputs)[first(outputs)[:, 4] >= min_score]
    return _best(rows, rows[:, 4:5] * rows[:, 5 : 5 + count], min_score)


def _yolox(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    kept = first(outputs)[:, 4] >= min_score
    rows = first(outputs)[kept]
    grid = cells(size)[kept]
    centred = np.hstack([rows[:, :2] + grid[:, :2], np.exp(rows[:, 2:4].clip(max=20))]) * grid[:, 2:]
    return _best(centred, rows[:, 4:5] * rows[:, 5:], min_score)


def _end_to_end(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    rows = first(outputs)
    return _listed(rows[:, :4], rows[:, 4], rows[:, 5], min_score)


def _ultralytics_rtdetr(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    rows = first(outputs)
    # With two classes the older form has six columns too, but probabilities are never all whole numbers.
    if rows.shape[1] == 6 and np.array_equal(rows[:, 5], rows[:, 5].round()):
        return _listed(_corners(rows[:, :4] * (size * 2)), rows[:, 4], rows[:, 5], min_score)
    return _best(rows[:, :4] * (size * 2), rows[:, 4:], min_score)


def _deployed_rtdetr(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    return _listed(outputs["boxes"], outputs["scores"], outputs["labels"], min_score)


def _rtdetr(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    return _best(outputs["pred_boxes"] * (size * 2), _sigmoid(outputs["logits"]), min_score)


def _rfdetr(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    return _best(outputs["dets"] * (size * 2), _sigmoid(outputs["labels"]), min_score)


def _detr(outputs: Tensors, size: Size, count: int, min_score: float) -> Candidates:
    odds = np.exp(outputs["logits"] - outputs["logits"].max(axis=1, keepdims=True))
    # The last class is "no object".
    return _best(outputs["pred_boxes"] * (size * 2), odds[:, :-1] / odds.sum(axis=1, keepdims=True), min_score)


_CENTRED = Preprocessing("centred")
_STRETCHED = Preprocessing("stretched")
_YOLOX = Layout(Preprocessing("corner", is_rgb=False, scale=1), _yolox, lambda out: first(out).shape[1] - 5, True)
_YOLOX_LEGACY = replace(_YOLOX, preprocessing=Preprocessing("corner", mean=IMAGENET[0], std=IMAGENET[1]))
_KEPT = Preprocessing("kept", (800, 1333), mean=IMAGENET[0], std=IMAGENET[1], antialias=True)
_RTDETR = Layout(replace(_STRETCHED, antialias=True), _rtdetr, lambda out: out["logits"].shape[1])

LAYOUTS = {
    "ultralytics": Layout(_CENTRED, _ultralytics, lambda out: len(first(out)) - 4, True),
    "ultralytics_end_to_end": Layout(_CENTRED, _end_to_end),
    "ultralytics_rtdetr": Layout(
        _STRETCHED, _ultralytics_rtdetr, lambda out: None if first(out).shape[1] == 6 else first(out).shape[1] - 4
    ),
    "yolov5": replace(_YOLOX, preprocessing=_CENTRED, decode=_with_objectness),
    "yolox": _YOLOX,
    "yolox_decoded": replace(_YOLOX, decode=_with_objectness),
    "yolox_legacy": _YOLOX_LEGACY,
    "yolox_legacy_decoded": replace(_YOLOX_LEGACY, decode=_with_objectness),
    "rtdetr": _RTDETR,
    "rtdetr_deployed": Layout(_RTDETR.preprocessing, _deployed_rtdetr),
    "rfdetr": Layout(replace(_KEPT, fit="stretched", size=(560, 560)), _rfdetr, lambda out: out["labels"].shape[1]),
    "detr": Layout(_KEPT, _detr, lambda out: out["logits"].shape[1] - 1),
    "deformable_detr": replace(_RTDETR, preprocessing=_KEPT),
}
