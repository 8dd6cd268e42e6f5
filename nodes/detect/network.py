"""A detector: a BGR image in, labelled boxes out."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from engine.kit.errors import Refused
from nodes.detect import DEFAULT_OVERLAP
from nodes.detect.labels import class_mask
from nodes.detect.model import LoadOptions, shared_model
from nodes.detect.preprocessing import in_picture
from nodes.messages import Box, Detection

MAX_DETECTIONS = 1000


class Network:
    """Raises `Refused` unless it is certain of the model's layout and class names."""

    def __init__(self, model: str, classes: Sequence[str | int] = (), **loading: Any) -> None:
        """Load a model, or share one that is already loaded.

        Args:
            model: An ONNX file, its folder, `hf:OWNER/NAME` or `default`.
            classes: The names or numbers of the classes to report. Empty means all.
            **loading: The fields of `LoadOptions`.
        """
        self.model = shared_model(model, LoadOptions(**loading))
        self.layout = self.model.layout
        self.names = self.model.names
        try:
            self._wanted = class_mask(self.names, classes)
        except Refused as refusal:
            raise Refused(f"the model {self.model.file_name}: {refusal}") from None

    def detect(self, image: np.ndarray, threshold: float, overlap: float = DEFAULT_OVERLAP) -> tuple[Detection, ...]:
        """The detections in a BGR image, best first.

        Args:
            threshold: The minimum score.
            overlap: The IoU threshold of non-maximum suppression within a class. End-to-end models do not use it.
        """
        tensor, letterbox = self.model.preprocessing.tensor(image)
        size = tensor.shape[3], tensor.shape[2]
        corners, scores, classes = self.model.decoder.decode(self.model.run(tensor), size, len(self.names), threshold)
        if len(classes) and not 0 <= classes.min() <= classes.max() < len(self.names):
            raise Refused(f"the model found class {classes.max()}, but `names` lists only {len(self.names)}.")
        kept = np.flatnonzero(self._wanted[classes] & np.isfinite(corners).all(axis=1))
        if self.model.decoder.needs_suppression and len(kept):
            boxes = np.hstack([corners[kept, :2], corners[kept, 2:] - corners[kept, :2]]).tolist()
            kept = kept[list(cv2.dnn.NMSBoxesBatched(boxes, scores[kept].tolist(), classes[kept].tolist(), 0, overlap))]
        kept = kept[np.argsort(-scores[kept], kind="stable")[:MAX_DETECTIONS]]
        placed = in_picture(corners[kept], letterbox, (image.shape[1], image.shape[0])).tolist()
        return tuple(
            Detection(Box(left, top, right - left, bottom - top), score, self.names[number])
            for (left, top, right, bottom), score, number in zip(
                placed, scores[kept].tolist(), classes[kept], strict=True
            )
            if right > left and bottom > top
        )
