"""One loaded detector: a BGR image in, labelled boxes out."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from engine.kit.errors import Refused
from nodes.detect.feeding import Feeding, in_picture
from nodes.detect.files import ModelFiles, find_model
from nodes.detect.labels import settle_names, stated_names, wanted_among
from nodes.detect.layouts import LAYOUTS, Outputs
from nodes.detect.recognise import TASKS_WITH_MORE, as_configured, classes_in_graph, recognise
from nodes.inference import open_session
from nodes.messages import Box, Detection

MOST_DETECTIONS = 1000
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int64)": np.int64, "tensor(bool)": bool}
_HELPERS = "pixel_mask", "orig_target_sizes"


class Network:
    """Raises `Refused` unless it is certain of the model's layout and class names."""

    def __init__(
        self,
        model: str,
        classes: Sequence[str | int] = (),
        *,
        layout: str | None = None,
        names: Sequence[str | None] | None = None,
        size: int | None = None,
        device: str = "cpu",
        threads: int = 1,
    ) -> None:
        files = find_model(model)
        try:
            self._session = open_session(files.onnx, device, threads)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            cause = (
                "is cut short, damaged or no ONNX file" if _is_unreadable(error) else f"does not load: {_gist(error)}"
            )
            raise Refused(f"the model {files.onnx} {cause}. Download it, or export it to ONNX, again.") from None
        try:
            self._understand(files, layout, names, size)
            self._wanted = wanted_among(self.names, classes)
        except Refused as refusal:
            raise Refused(f"the model {files.onnx.name}: {refusal}") from None

    def detect(self, image: np.ndarray, threshold: float, overlap: float) -> tuple[Detection, ...]:
        """Best first. Of two boxes of one class that overlap by more, the weaker goes, unless the model chose."""
        tensor, placing = self._feeding.tensor(image)
        size = tensor.shape[3], tensor.shape[2]
        corners, scores, classes = self._layout.decode(self._run(tensor), size, len(self.names), threshold)
        if len(classes) and not 0 <= classes.min() <= classes.max() < len(self.names):
            raise Refused(f"the model found class {classes.max()}, but `names` lists only {len(self.names)}.")
        kept = np.flatnonzero(self._wanted[classes] & np.isfinite(corners).all(axis=1))
        if self._layout.needs_suppression and len(kept):
            boxes = np.hstack([corners[kept, :2], corners[kept, 2:] - corners[kept, :2]]).tolist()
            kept = kept[list(cv2.dnn.NMSBoxesBatched(boxes, scores[kept].tolist(), classes[kept].tolist(), 0, overlap))]
        kept = kept[np.argsort(-scores[kept], kind="stable")[:MOST_DETECTIONS]]
        placed = in_picture(corners[kept], placing, (image.shape[1], image.shape[0])).tolist()
        return tuple(
            Detection(Box(left, top, right - left, bottom - top), score, self.names[number])
            for (left, top, right, bottom), score, number in zip(
                placed, scores[kept].tolist(), classes[kept], strict=True
            )
            if right > left and bottom > top
        )

    def _understand(
        self, files: ModelFiles, layout: str | None, names: Sequence[str | None] | None, side: int | None
    ) -> None:
        metadata = self._session.get_modelmeta().custom_metadata_map
        size, is_fixed = self._input_size(metadata, side)
        # A layout that keeps the picture's proportions is fed otherwise, but its outputs are the same.
        trial = size or as_configured(Feeding("stretched"), files.processor).size
        grey = np.full((1, 3, trial[1], trial[0]), 0.5, np.float32)
        try:
            outputs = self._run(grey)
        except Exception as error:
            raise Refused(f"it does not run on a {trial[0]}x{trial[1]} picture: {_gist(error)}. Set `size`.") from None
        self.layout = layout or recognise(outputs, trial, metadata, files.config)
        self._layout = LAYOUTS[self.layout]
        feeding = as_configured(self._layout.feeding, files.processor)
        if size and feeding.fit == "kept":
            feeding = (
                replace(feeding, fit="stretched", size=size)
                if is_fixed
                else replace(feeding, size=(size[0], 2 * size[0]))
            )
        elif size:
            feeding = replace(feeding, size=size)
        self._feeding, stated = feeding, stated_names(metadata, files.config)
        try:
            count = classes_in_graph(files.onnx) if self.layout == "rtdetr_deployed" else self._layout.count(outputs)
            has_more = metadata.get("task") in TASKS_WITH_MORE or (self.layout == "yolov5" and len(outputs) == 2)
            self.names = settle_names(None if has_more else count, names, stated)
            self._layout.decode(outputs, trial, len(self.names), 0.0)
        except Refused:
            raise
        except (LookupError, ValueError):
            raise Refused(
                f"its outputs do not have the layout {self.layout}. Change `layout`, or leave it out."
            ) from None

    def _input_size(self, metadata: dict[str, str], side: int | None) -> tuple[tuple[int, int] | None, bool]:
        """The width and height to feed, if anything says, and whether the model takes no other."""
        pictures = [port for port in self._session.get_inputs() if port.name not in _HELPERS]
        shape = pictures[0].shape if len(pictures) == 1 else []
        if len(shape) != 4 or (isinstance(shape[1], int) and shape[1] != 3) or "float" not in pictures[0].type:
            takes = ", ".join(f"{port.name} {port.shape}" for port in pictures[:4])
            raise Refused(
                f"it is no detector of a known kind: it takes {takes}, not floats as [batch, 3, height, width]."
            )
        if all(isinstance(length, int) and length > 0 for length in shape[2:]):
            if side and side != max(shape[2:]):
                raise Refused(f"it takes only {shape[3]}x{shape[2]} pictures. Leave `size` out, or export it again.")
            return (shape[3], shape[2]), True
        with contextlib.suppress(KeyError, ValueError, TypeError):
            height, width = map(int, json.loads(metadata["imgsz"]))
            return (side or width, side or height), False
        return (side, side) if side else None, False

    def _run(self, tensor: np.ndarray) -> Outputs:
        feeds = {}
        for port in self._session.get_inputs():
            stated = [length if isinstance(length, int) and length > 0 else None for length in port.shape]
            if port.name == "orig_target_sizes":
                value = np.array([[tensor.shape[3], tensor.shape[2]]])
            elif port.name == "pixel_mask":
                value = np.ones((1, stated[1] or tensor.shape[2], stated[2] or tensor.shape[3]))
            else:
                value = tensor
            value = value.astype(_TYPES.get(port.type, np.float32), copy=False)
            feeds[port.name] = value if stated[0] in (None, 1) else value.repeat(stated[0], axis=0)
        results = zip(self._session.get_outputs(), self._session.run(None, feeds), strict=True)
        return {port.name: np.asarray(array[0], np.float32) for port, array in results}


def _is_unreadable(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("INVALID_PROTOBUF", "No graph was found", "does not have a graph"))


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[-240:].rstrip(".")
