"""Which layout a file has, by its tensors, its metadata and its config. Whatever is not certain is refused."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.kit.errors import Refused
from nodes.detect.labels import stated_names
from nodes.detect.layouts import LAYOUTS, Tensors, cells, first
from nodes.detect.metadata import is_end_to_end
from nodes.detect.preprocessing import Preprocessing
from nodes.vision.boxes import Size
from nodes.vision.inference import gist

_BY_MODEL_TYPE = {
    **dict.fromkeys(("detr", "yolos", "table-transformer"), "detr"),
    **dict.fromkeys(("rt_detr", "rt_detr_v2", "d_fine"), "rtdetr"),
    **dict.fromkeys(("conditional_detr", "deformable_detr"), "deformable_detr"),
}
_STRIDES = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32)
TASKS_WITH_EXTRA_COLUMNS = ("segment", "pose")
"""Ultralytics' tasks whose boxes are followed by further columns."""
LEGACY_LAYOUTS = {"yolox": "yolox_legacy", "yolox_decoded": "yolox_legacy_decoded"}
"""For each layout of YOLOX, the one with the same outputs for weights that take normalised RGB."""
MAX_LATER_RESPONSE = 0.1
"""The first layer's response to normalised RGB. Weights that were trained on levels of 0 to 255 give about 0.02."""
MIN_LEGACY_RESPONSE = 0.2
"""Weights that were trained on normalised RGB give about 1."""
MAX_LEGACY_RESPONSE = 3.0
"""Weights that were trained on levels of 0 to 1, for which there is no layout, give about 4."""


def recognise(outputs: Tensors, size: Size, metadata: Mapping[str, str], config: Mapping[str, Any]) -> str:
    """The layout's name, from the outputs for any picture of this size."""
    task = metadata.get("task", "detect")
    if task not in ("detect", *TASKS_WITH_EXTRA_COLUMNS):
        raise Refused(f"it is for the task '{task}', and gives no upright boxes. Export a model for detection.")
    if {"labels", "boxes", "scores"} <= outputs.keys():
        return "rtdetr_deployed"
    if {"dets", "labels"} <= outputs.keys() and outputs["labels"].ndim == 2:
        return "rfdetr"
    if {"logits", "pred_boxes"} <= outputs.keys():
        if layout := _BY_MODEL_TYPE.get(str(config.get("model_type"))):
            return layout
        raise _unsure("it has no config.json of a known kind beside it", "detr", "rtdetr", "deformable_detr")
    name = next(iter(outputs))
    shape = first(outputs).shape
    grids = [len(cells(size, strides)) for strides in _STRIDES]
    if len(shape) == 2 and "task" in metadata:
        if _is_ultralytics_rtdetr(first(outputs), metadata, grids):
            return "ultralytics_rtdetr"
        if is_end_to_end(metadata):
            return "ultralytics_end_to_end"
    if len(shape) == 2 and name in ("output", "output0"):
        if shape[0] == grids[0] and shape[1] > 5 and name == "output":
            return _kind_of_yolox(first(outputs), size)
        if shape[1] in grids and 4 < shape[0] < shape[1] and ("task" in metadata or len(outputs) == 1):
            return "ultralytics"
        if shape[0] / 3 in grids and shape[1] > 5:
            return "yolov5"
    if len(shape) == 2 and shape[1] == 6 and shape[0] <= 3000:
        raise _unsure("rows of six values mean several things", "ultralytics_end_to_end", "ultralytics_rtdetr")
    shapes = ", ".join(f"{name} {[1, *array.shape]}" for name, array in list(outputs.items())[:4])
    raise Refused(f"its outputs ({shapes}) are those of no known detector. If it is one, name its `layout`.")


def _is_ultralytics_rtdetr(rows: np.ndarray, metadata: Mapping[str, str], grids: list[int]) -> bool:
    """Recent exports name their head. Older ones are known by their rows, since their description is free text."""
    if "head" in metadata:
        return metadata["head"] == "RTDETRDecoder"
    columns = rows.shape[1]
    if metadata["task"] != "detect" or columns in grids:
        return False
    if columns == 6:
        # RT-DETR's boxes are fractions of the picture. A YOLO's are in pixels, or all zero if it found nothing.
        return bool(0 < rows[:, :4].max(initial=0) <= 1)
    names = stated_names(metadata, {})
    return names is not None and columns == 4 + len(names)


def _unsure(cause: str, *choices: str) -> Refused:
    return Refused(f"its layout is not certain, as {cause}. Set `layout` to one of {', '.join(choices)}.")


def _kind_of_yolox(rows: np.ndarray, size: Size) -> str:
    """Raw centres stay near 0, and decoded ones near their cells."""
    grid = cells(size)
    raw = np.median(abs(rows[:, :2]))
    decoded = np.median(abs(rows[:, :2] / grid[:, 2:] - grid[:, :2]))
    if not max(raw, decoded) > 3 * min(raw, decoded):
        raise _unsure("its centres are neither offsets nor positions", "yolox", "yolox_decoded")
    return "yolox" if raw < decoded else "yolox_decoded"


def yolox_by_weights(layout: str, path: Path, size: Size) -> str:
    """The layout, or its legacy form. Both kinds of weights have the same graph, but expect inputs 58 times apart."""
    # Importing `onnx` takes a while, and most models do not need it.
    from nodes.detect.stem import stem_response

    legacy = LEGACY_LAYOUTS[layout]
    try:
        response = stem_response(path, replace(LAYOUTS[legacy].preprocessing, size=size))
    except Exception as error:  # The errors of ONNX and its runtime share no other base.
        raise _unsure(f"its first layer cannot be tried ({gist(error)})", layout, legacy) from None
    if response is None or response <= MAX_LATER_RESPONSE:
        return layout
    if MIN_LEGACY_RESPONSE <= response <= MAX_LEGACY_RESPONSE:
        return legacy
    raise _unsure("its weights suit neither levels of 0 to 255 nor normalised RGB", layout, legacy)


def as_configured(preprocessing: Preprocessing, processor: Mapping[str, Any]) -> Preprocessing:
    """Apply the settings of a Hugging Face `preprocessor_config.json`."""
    try:
        size = processor.get("size")
        size = (
            {"shortest_edge": size, "longest_edge": processor.get("max_size")} if isinstance(size, int) else size or {}
        )
        if "width" in size:
            preprocessing = replace(preprocessing, fit="stretched", size=(int(size["width"]), int(size["height"])))
        elif "shortest_edge" in size:
            preprocessing = replace(
                preprocessing, fit="kept", size=(int(size["shortest_edge"]), int(size.get("longest_edge") or 1333))
            )
        elif size:
            raise ValueError(f"a size of {size} is not supported")
        if not processor.get("do_rescale", True):
            preprocessing = replace(preprocessing, scale=1)
        elif "rescale_factor" in processor:
            preprocessing = replace(preprocessing, scale=float(processor["rescale_factor"]))
        if processor.get("do_normalize") is False:
            return replace(preprocessing, mean=(0, 0, 0), std=(1, 1, 1))
        if processor.get("do_normalize") and "image_mean" in processor:
            mean, std = (np.broadcast_to(processor[key], 3).astype(float) for key in ("image_mean", "image_std"))
            return replace(preprocessing, mean=tuple(mean), std=tuple(std))
    except (TypeError, ValueError, KeyError) as error:
        raise Refused(f"its preprocessor_config.json cannot be followed: {error}.") from None
    return preprocessing


def classes_in_graph(path: Path) -> int | None:
    """The number of classes, read from the constant by which the graph divides its top-k indices to find each one's
    box.
    """
    import onnx

    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    places: set[str] = set()
    count = None
    for node in graph.node:
        if node.op_type == "TopK":
            places = {node.output[1]}
            count = None
        elif node.input and node.input[0] in places:
            if node.op_type == "Cast":
                places.add(node.output[0])
            elif node.op_type in ("Div", "Mod"):
                with contextlib.suppress(KeyError, ValueError, TypeError):
                    count = int(onnx.numpy_helper.to_array(constants[node.input[1]]).item())
    return count
