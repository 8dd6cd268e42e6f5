"""A loaded model and what is known of it. All the detectors of a process that ask for the same one share it."""

import contextlib
import json
import logging
import threading
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.kit.errors import Refused
from engine.kit.machine import cores
from nodes.detect.admission import FairAdmission
from nodes.detect.batches import Batcher
from nodes.detect.files import ModelFiles, find_model
from nodes.detect.labels import resolve_names, stated_names
from nodes.detect.layouts import LAYOUTS, Tensors, cells, first
from nodes.detect.metadata import rfdetr_metadata
from nodes.detect.preprocessing import Preprocessing
from nodes.detect.recognise import (
    LEGACY_LAYOUTS,
    TASKS_WITH_EXTRA_COLUMNS,
    as_configured,
    classes_in_graph,
    recognise,
    yolox_by_weights,
)
from nodes.vision.derived import derived_model
from nodes.vision.inference import OnnxSession, gist

_log = logging.getLogger(__name__)

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(int64)": np.int64, "tensor(bool)": bool}
_HELPERS = "pixel_mask", "orig_target_sizes"
"""The inputs that are not the picture."""
_DEVICE_BATCH = 16
"""Pictures in a batch on an accelerator. A CPU gains under 3% from batches, so it gets none."""
_DEVICE_LANES = 2
"""Batches in flight on an accelerator, so that one is copied while the other runs."""
_RAW_YOLOX = "yolox", "yolox_legacy"
"""The layouts that are decoded outside the model. The others have their grids built in."""
_YOLOX_STRIDE = 32
_loaded: "weakref.WeakValueDictionary[object, LoadedModel]" = weakref.WeakValueDictionary()
_loading = threading.Lock()


class LoadOptions(NamedTuple):
    """All that a loaded model depends on, besides its files. The `detector` node says what each means."""

    layout: str | None = None
    names: tuple[str | None, ...] | None = None
    size: int | None = None
    device: str = "cpu"
    threads: int = 1
    is_batched: bool = False


def shared_model(model: str, loading: LoadOptions) -> "LoadedModel":
    with _loading:
        files = find_model(model)
        key = files.onnx.resolve(), files.onnx.stat().st_mtime_ns, repr(files[1:]), loading
        return _loaded.get(key) or _loaded.setdefault(key, LoadedModel(files, loading))


class LoadedModel:
    """Raises `Refused` unless it is certain of the layout and class names. Safe on any thread.

    A picture's scores may differ in their last digits with its place in a batch, so repeatable runs make none.
    """

    preprocessing: Preprocessing

    def __init__(self, files: ModelFiles, loading: LoadOptions) -> None:
        layout, names, size, device, threads, is_batched = loading
        try:
            self._session = OnnxSession(files.onnx, device, threads)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            cause = (
                "is cut short, damaged or no ONNX file" if _is_unreadable(error) else f"does not load: {gist(error)}"
            )
            raise Refused(f"the model {files.onnx} {cause}. Download it, or export it to ONNX, again.") from None
        self.file_name = files.onnx.name
        try:
            trial = self._identify(files, layout, names, size)
        except Refused as refusal:
            raise Refused(f"the model {self.file_name}: {refusal}") from None
        is_on_cpu = self._session.provider == "CPU"
        if is_on_cpu and self.layout in _RAW_YOLOX:  # An accelerator prefers one shape, and batches need it.
            self._drop_padding(files, threads)
        # DirectML takes one call at a time.
        device_lanes = 1 if self._session.provider == "Dml" else _DEVICE_LANES
        lanes = max(cores() // threads, 1) if is_on_cpu else device_lanes
        self.batch = self._largest_batch(trial, 1 if is_on_cpu else _DEVICE_BATCH) if is_batched else 1
        self._batcher = Batcher(lanes, self.batch)
        self.admission = FairAdmission(lanes * self.batch)

    def run(self, tensor: np.ndarray) -> Tensors:
        return self._batcher.run(tensor, self._run)

    def _drop_padding(self, files: ModelFiles, threads: int) -> None:
        """Give the model pictures in their own shape, if a trial shows that its grids follow that."""
        fixed = self._session
        width, height = trial = 3 * _YOLOX_STRIDE, 2 * _YOLOX_STRIDE
        with contextlib.suppress(Exception):
            self._session = OnnxSession(
                derived_model("nodes.detect.any_shape:with_free_sides", files.onnx), "cpu", threads
            )
            [outputs] = self._run(np.zeros((1, 3, height, width), np.float32))
            if len(first(outputs)) == len(cells(trial)):
                self.preprocessing = replace(self.preprocessing, stride=_YOLOX_STRIDE)
                return
        self._session = fixed

    def _largest_batch(self, trial: np.ndarray, limit: int) -> int:
        """The model's fixed batch size, or else `limit`, or 1 if a batch of two gives wrong results.

        Many exports declare a dynamic batch size, and then fail on two pictures or mix them up.
        """
        stated = next(port for port in self._session.inputs if port.name not in _HELPERS).shape[0]
        size = stated if isinstance(stated, int) and stated > 0 else limit
        if size == 1:
            return 1
        pair = np.concatenate([trial, np.random.default_rng(0).random(trial.shape, np.float32)])
        with contextlib.suppress(Exception):
            # A device that takes only one picture at a time is still better than the CPU.
            for tensor, together in zip(pair, self._run(pair, may_fall_back=False), strict=True):
                [alone] = self._run(tensor[None])
                if not all(np.allclose(alone[name], together[name], 1e-2, 1e-2, equal_nan=True) for name in alone):
                    return 1
            return size
        return 1

    def _identify(
        self, files: ModelFiles, layout: str | None, names: Sequence[str | None] | None, side: int | None
    ) -> np.ndarray:
        """Find the layout, preprocessing and class names by a trial run. Returns the trial's input tensor."""
        metadata = self._session.metadata
        size, is_fixed = self._input_size(metadata, side)
        # A layout that keeps the picture's proportions gets other input sizes, but its outputs are the same.
        trial = size or as_configured(Preprocessing("stretched"), files.processor).size
        grey = np.full((1, 3, trial[1], trial[0]), 0.5, np.float32)
        try:
            [outputs] = self._run(grey)
        except Exception as error:
            raise Refused(f"it does not run on a {trial[0]}x{trial[1]} picture: {gist(error)}. Set `size`.") from None
        self.layout = layout or recognise(outputs, trial, metadata, files.config)
        # A processor's config says itself how the picture is normalised.
        is_input_known = layout or files.is_default or files.processor.get("do_normalize") is not None
        if self.layout in LEGACY_LAYOUTS and not is_input_known:
            self.layout = yolox_by_weights(self.layout, files.onnx, trial)
        self.decoder = LAYOUTS[self.layout]
        preprocessing = as_configured(self.decoder.preprocessing, files.processor)
        if rfdetr := rfdetr_metadata(metadata):
            preprocessing = rfdetr.applied_to(preprocessing)
        if size and preprocessing.fit == "kept":
            preprocessing = (
                replace(preprocessing, fit="stretched", size=size)
                if is_fixed
                else replace(preprocessing, size=(size[0], 2 * size[0]))
            )
        elif size:
            preprocessing = replace(preprocessing, size=size)
        self.preprocessing = preprocessing
        stated = stated_names(metadata, files.config)
        try:
            count = classes_in_graph(files.onnx) if self.layout == "rtdetr_deployed" else self.decoder.count(outputs)
            if rfdetr and count and names is None:
                stated = rfdetr.names(count) or stated
            has_extra_columns = metadata.get("task") in TASKS_WITH_EXTRA_COLUMNS or (
                self.layout == "yolov5" and len(outputs) == 2
            )
            self.names = resolve_names(None if has_extra_columns else count, names, stated)
            self.decoder.decode(outputs, trial, len(self.names), 0.0)
        except Refused:
            raise
        except (LookupError, ValueError):
            raise Refused(
                f"its outputs do not have the layout {self.layout}. Change `layout`, or leave it out."
            ) from None
        if files.may_lack_config and names is None and stated is None:
            _log.warning(
                "The classes of %s are taken for COCO's, since the hub could not be asked for a config.json. "
                "If they are others, run once with the network, or give `names`.",
                self.file_name,
            )
        return grey

    def _input_size(self, metadata: dict[str, str], side: int | None) -> tuple[tuple[int, int] | None, bool]:
        """The input's width and height if they are known, and whether the model takes no other size."""
        pictures = [port for port in self._session.inputs if port.name not in _HELPERS]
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
        rfdetr = rfdetr_metadata(metadata)
        if rfdetr and rfdetr.input_shape:
            height, width = rfdetr.input_shape[2:]
            return (side or width, side or height), False
        return (side, side) if side else None, False

    def _run(self, tensor: np.ndarray, may_fall_back: bool = True) -> list[Tensors]:
        feeds = {}
        for port in self._session.inputs:
            stated = [length if isinstance(length, int) and length > 0 else None for length in port.shape]
            if port.name == "orig_target_sizes":
                value = np.array([[tensor.shape[3], tensor.shape[2]]])
            elif port.name == "pixel_mask":
                value = np.ones((1, stated[1] or tensor.shape[2], stated[2] or tensor.shape[3]))
            else:
                value = tensor
            value = value.astype(_TYPES.get(port.type, np.float32), copy=False)
            count = stated[0] or len(tensor)
            feeds[port.name] = value if len(value) == count else np.resize(value, (count, *value.shape[1:]))
        results = list(zip(self._session.outputs, self._session.run(feeds, may_fall_back), strict=True))
        return [{port.name: np.asarray(array[at], np.float32) for port, array in results} for at in range(len(tensor))]


def _is_unreadable(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("INVALID_PROTOBUF", "No graph was found", "does not have a graph"))
