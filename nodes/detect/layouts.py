"""Each family of exports: what it is fed, and how its outputs become boxes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from nodes.detect.feeding import IMAGENET, Feeding
from nodes.vision.boxes import Size

Tensors = Mapping[str, np.ndarray]
"""By name and in the model's order, as `float32` and for one picture."""


class Candidates(NamedTuple):
    corners: np.ndarray
    """Rows of left, top, right and bottom, in the tensor's pixels."""
    scores: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Layout:
    feeding: Feeding
    decode: Callable[[Tensors, Size, int, float], Candidates]
    """From the outputs, the tensor's size, the number of classes and the least score that matters."""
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


def _best(centred: np.ndarray, chances: np.ndarray, least: float) -> Candidates:
    """Each box with its likeliest class."""
    scores = chances.max(axis=1)
    kept = scores >= least
    return Candidates(_corners(centred[kept]), scores[kept], chances[kept].argmax(axis=1))


def _listed(corners: np.ndarray, scores: np.ndarray, classes: np.ndarray, least: float) -> Candidates:
    """A list of the best pairs may hold a box under several classes, of which the likeliest is kept."""
    kept = np.flatnonzero(scores >= least)
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    kept = kept[np.unique(corners[kept], axis=0, return_index=True)[1]]
    return Candidates(corners[kept], scores[kept], classes[kept].astype(np.int64))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))


def _ultralytics(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    # Masks' coefficients or key points may follow the classes.
    return _best(first(outputs)[:4].T, first(outputs)[4 : 4 + count].T, least)


def _with_objectness(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    rows = first(outputs)[first(outputs)[:, 4] >= least]
    return _best(rows, rows[:, 4:5] * rows[:, 5 : 5 + count], least)


def _yolox(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    kept = first(outputs)[:, 4] >= least
    rows = first(outputs)[kept]
    grid = cells(size)[kept]
    centred = np.hstack([rows[:, :2] + grid[:, :2], np.exp(rows[:, 2:4].clip(max=20))]) * grid[:, 2:]
    return _best(centred, rows[:, 4:5] * rows[:, 5:], least)


def _end_to_end(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    rows = first(outputs)
    return _listed(rows[:, :4], rows[:, 4], rows[:, 5], least)


def _ultralytics_rtdetr(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    rows = first(outputs)
    # With two classes the older form has six columns too, but chances are never all whole numbers.
    if rows.shape[1] == 6 and np.array_equal(rows[:, 5], rows[:, 5].round()):
        return _listed(_corners(rows[:, :4] * (size * 2)), rows[:, 4], rows[:, 5], least)
    return _best(rows[:, :4] * (size * 2), rows[:, 4:], least)


def _deployed_rtdetr(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    return _listed(outputs["boxes"], outputs["scores"], outputs["labels"], least)


def _rtdetr(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    return _best(outputs["pred_boxes"] * (size * 2), _sigmoid(outputs["logits"]), least)


def _rfdetr(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    return _best(outputs["dets"] * (size * 2), _sigmoid(outputs["labels"]), least)


def _detr(outputs: Tensors, size: Size, count: int, least: float) -> Candidates:
    odds = np.exp(outputs["logits"] - outputs["logits"].max(axis=1, keepdims=True))
    # The last class is "no object".
    return _best(outputs["pred_boxes"] * (size * 2), odds[:, :-1] / odds.sum(axis=1, keepdims=True), least)


_CENTRED = Feeding("centred")
_STRETCHED = Feeding("stretched")
_YOLOX = Layout(Feeding("corner", is_rgb=False, scale=1), _yolox, lambda out: first(out).shape[1] - 5, True)
_YOLOX_LEGACY = replace(_YOLOX, feeding=Feeding("corner", mean=IMAGENET[0], spread=IMAGENET[1]))
_KEPT = Feeding("kept", (800, 1333), mean=IMAGENET[0], spread=IMAGENET[1], is_smooth=True)
_RTDETR = Layout(replace(_STRETCHED, is_smooth=True), _rtdetr, lambda out: out["logits"].shape[1])

LAYOUTS = {
    "ultralytics": Layout(_CENTRED, _ultralytics, lambda out: len(first(out)) - 4, True),
    "ultralytics_end_to_end": Layout(_CENTRED, _end_to_end),
    "ultralytics_rtdetr": Layout(
        _STRETCHED, _ultralytics_rtdetr, lambda out: None if first(out).shape[1] == 6 else first(out).shape[1] - 4
    ),
    "yolov5": replace(_YOLOX, feeding=_CENTRED, decode=_with_objectness),
    "yolox": _YOLOX,
    "yolox_decoded": replace(_YOLOX, decode=_with_objectness),
    "yolox_legacy": _YOLOX_LEGACY,
    "yolox_legacy_decoded": replace(_YOLOX_LEGACY, decode=_with_objectness),
    "rtdetr": _RTDETR,
    "rtdetr_deployed": Layout(_RTDETR.feeding, _deployed_rtdetr),
    "rfdetr": Layout(replace(_KEPT, fit="stretched", size=(560, 560)), _rfdetr, lambda out: out["labels"].shape[1]),
    "detr": Layout(_KEPT, _detr, lambda out: out["logits"].shape[1] - 1),
    "deformable_detr": replace(_RTDETR, feeding=_KEPT),
}
