"""The `detector` node."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from engine import Frame, Node, Uri
from engine.kit.machine import cores
from nodes.messages import Detection

LayoutName = Literal[
    "ultralytics",
    "ultralytics_end_to_end",
    "ultralytics_rtdetr",
    "yolov5",
    "yolox",
    "yolox_decoded",
    "yolox_legacy",
    "rtdetr",
    "rtdetr_deployed",
    "rfdetr",
    "detr",
    "deformable_detr",
]
_MOST_THREADS = 4
# Containers round timestamps to as little as a millisecond.
_ROUNDING = 0.0006


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int) else () if value is None else value


class Detector(Node):
    """Find objects with a neural network from an ONNX file. Frames that `rate` passes over give nothing."""

    read_at_start = ("size", "layout", "device")

    model: Uri = "hf:opencv/object_detection_yolox"
    """An ONNX file, its folder, or `hf:OWNER/NAME` on Hugging Face. The default is 36 MB, and is fetched once."""
    classes: Annotated[tuple[str | int, ...], BeforeValidator(_as_list)] = ()
    """Report only these classes, by name or number, such as `[person, car]`. None means all."""
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The least score to report."""
    overlap: Annotated[float, Field(ge=0, le=1)] = 0.55
    """Of two boxes of one class whose IoU is above this, the weaker goes. End-to-end models need none of that."""
    rate: Annotated[float, Field(gt=0, le=1000)] | None = None
    """Detections per second of video. Unset, every frame is looked at."""
    device: Literal["cpu", "auto", "cuda", "tensorrt", "coreml", "directml", "openvino"] = "cpu"
    """ONNX Runtime's provider. If it is missing or does not start, the CPU is used and a warning says so."""
    layout: LayoutName | None = None
    """How the model is fed and read, for a file that does not say."""
    names: tuple[str | None, ...] | None = None
    """Each class's name in order, for a file that does not say; null for a slot that stands for the background."""
    size: Annotated[int, Field(ge=32, le=4096)] | None = None
    """The side of the picture that is fed, for a model that takes any."""

    def open(self) -> None:
        from nodes.detect.network import Network

        threads = min(max(cores() // 2, 1), _MOST_THREADS)
        self._network = Network(
            self.model,
            self.classes,
            layout=self.layout,
            names=self.names,
            size=self.size,
            device=self.device,
            threads=threads,
        )
        self._turn: int | None = None

    def process(self, frame: Frame) -> tuple[Detection, ...] | None:
        if self.rate:
            last, self._turn = self._turn, math.floor((frame.time + _ROUNDING) * self.rate)
            if self._turn == last:
                return None
        return self._network.detect(frame.image, self.threshold, self.overlap)
