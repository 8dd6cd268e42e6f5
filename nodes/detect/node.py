"""The `detector` node."""

import math
from contextlib import nullcontext
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from engine import Frame, Node, Uri
from engine.kit.timing import ROUNDING
from nodes.detect import DEFAULT_OVERLAP
from nodes.messages import Detection

LayoutName = Literal[
    "ultralytics",
    "ultralytics_end_to_end",
    "ultralytics_rtdetr",
    "yolov5",
    "yolox",
    "yolox_decoded",
    "yolox_legacy",
    "yolox_legacy_decoded",
    "rtdetr",
    "rtdetr_deployed",
    "rfdetr",
    "detr",
    "deformable_detr",
]
_MAX_THREADS = 4


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int) else () if value is None else value


class _Inference(NamedTuple):
    time: float
    cells: np.ndarray
    settings: tuple[float, float]
    found: tuple[Detection, ...]


class Detector(Node):
    """Find objects with a neural network from an ONNX file. Frames that `rate` skips give nothing."""

    serves_all_inputs = True
    read_at_start = ("size", "layout", "device")

    model: Uri = "default"
    """An ONNX file, its folder, or `hf:OWNER/NAME` on Hugging Face. The default is ENGINE_DETECTOR, else YOLOX-S."""
    classes: Annotated[tuple[str | int, ...], BeforeValidator(_as_list)] = ()
    """Report only these classes, by name or number, such as `[person, car]`. Unset, all are reported."""
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The minimum score to report."""
    overlap: Annotated[float, Field(ge=0, le=1)] = DEFAULT_OVERLAP
    """The IoU threshold of non-maximum suppression within a class. End-to-end models do not use it."""
    rate: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Detections per second of video. Unset, every frame is looked at."""
    still: Annotated[float, Field(ge=0, le=3600)] = 10.0
    """With a `rate`: for how many seconds a picture that has not changed keeps its detections, at no cost."""
    device: Literal["cpu", "auto", "cuda", "tensorrt", "coreml", "directml", "openvino"] = "cpu"
    """ONNX Runtime's provider. If it is missing or does not start, the CPU is used and a warning says so."""
    layout: LayoutName | None = None
    """The family of the model's inputs and outputs, for a file that does not say."""
    names: tuple[str | None, ...] | None = None
    """Each class's name in order, for a file that does not say; null for a slot that stands for the background."""
    size: Annotated[int, Field(ge=32, le=4096)] | None = None
    """The side of the input in pixels, for a model that takes any size."""

    def open(self) -> None:
        from nodes.detect import stillness
        from nodes.detect.network import Network

        self._is_one_of_many = self.context.live and self.context.copies > 1
        self._network = Network(
            self.model,
            self.classes,
            layout=self.layout,
            names=self.names,
            size=self.size,
            device=self.device,
            threads=min(max(self.context.cores // 2, 1), _MAX_THREADS),
            is_batched=self._is_one_of_many,
        )
        self._stillness = stillness
        self._slot = -math.inf
        self._last: _Inference | None = None

    def process(self, frame: Frame) -> tuple[Detection, ...] | None:
        slot = math.floor((frame.time + ROUNDING) * self.rate) if self.rate else math.nan
        if slot == self._slot:
            return None
        cells = self._stillness.cells_of(frame.image) if self.rate and self.still else None
        found = self._reusable(frame.time, cells)
        if found is None:
            with (
                self._network.model.admission.admit(id(self))
                if self._is_one_of_many
                else nullcontext(True) as is_admitted
            ):
                if not is_admitted:
                    return None
                found = self._network.detect(frame.image, self.threshold, self.overlap)
            self.context.count("inferences")
            self._last = None if cells is None else _Inference(frame.time, cells, (self.threshold, self.overlap), found)
        self._slot = slot
        return found

    def close(self) -> None:
        self._network.model.admission.forget(id(self))

    def _reusable(self, time: float, cells: np.ndarray | None) -> tuple[Detection, ...] | None:
        """The last detections, if the picture has not changed since."""
        last = self._last
        if cells is None or last is None or last.settings != (self.threshold, self.overlap):
            return None
        return (
            last.found if 0 <= time - last.time < self.still and not self._stillness.differ(last.cells, cells) else None
        )
