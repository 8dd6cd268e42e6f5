"""The frozen ImageNet backbone: finding MobileNetV3's weights, and running them on ONNX Runtime."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

from engine.kit.errors import Refused
from nodes.vision.inference import OnnxSession, PinnedFile

NAME = "timm/mobilenetv3_small_100.lamb_in1k"
FILE = "model.safetensors"
VARIABLE = "ENGINE_CROP_BACKBONE"
SIDE = 256
# Of the file that the shipped head learned from.
_SHA256 = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"
# Some mirrors of the hub hold only a repository's main branch.
_REVISIONS = "1824797e7887cbec1990e4adbd6675960a36c589", "main"
_MEAN, _STD = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)
_STAGES = ((1, 2), (2, 2), (3, 2), (2, 1), (3, 2))  # blocks, and the first one's stride
_ADVICE = f"Put {FILE} of Hugging Face's {NAME} in a folder, and name that with {VARIABLE} or crop's --backbone."
_PINNED = PinnedFile(NAME, FILE, _SHA256, _REVISIONS)
MAX_HUB_SECONDS = 3.0
"""How long the hub may take to answer before it counts as out of reach."""


def find_weights(folder: Path | None = None) -> Path:
    """From the named folder, whose weights are the user's choice, else the one known file from the hub."""
    named = folder or os.environ.get(VARIABLE)
    if named:
        path = Path(named).expanduser()
        path = path if path.is_file() else path / FILE
        if not path.is_file():
            raise Refused(f"the backbone {path} does not exist. {_ADVICE}")
        return path
    return _PINNED.fetch("the backbone", _ADVICE)


def is_local() -> bool:
    """Whether `find_weights` needs no download."""
    return bool(os.environ.get(VARIABLE) or _PINNED.cached())


def require_hub() -> None:
    """Raises `Refused` unless the hub answers promptly. A download would go on retrying for most of a minute."""
    if not _PINNED.is_reachable(MAX_HUB_SECONDS):
        raise Refused(f"the backbone could not be downloaded. Check the network. {_ADVICE}")


class Backbone:
    def __init__(self, folder: Path | None = None) -> None:
        self._session = _open(find_weights(folder), _Graph.for_pictures)

    def __call__(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Maps at strides 8, 16 and 32, channels last, of a `SIDE` square with values from 0 to 1."""
        batch = ((rgb - _MEAN) / _STD).transpose(2, 0, 1)[None]
        return [out[0].transpose(1, 2, 0) for out in self._session.run({"image": np.ascontiguousarray(batch)})]


class PatchBackbone:
    """The same network for many small patches. Its last stage is not strided, so that their maps keep some layout."""

    def __init__(self, folder: Path | None = None) -> None:
        self._session = _open(find_weights(folder), _Graph.for_patches)

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """The last stage's map at stride 16, channels last, for each of a batch of 8-bit BGR patches."""
        batch = np.ascontiguousarray(patches[..., ::-1].transpose(0, 3, 1, 2), np.float32)
        batch -= 255 * _MEAN[:, None, None]
        batch *= 1 / (255 * _STD[:, None, None])
        return self._session.run({"image": batch})[0].transpose(0, 2, 3, 1)


def _open(path: Path, build: Callable[["_Graph"], bytes]) -> OnnxSession:
    try:
        weights = load_file(path)
        if weights["blocks.5.0.conv.weight"].shape != (576, 96, 1, 1):
            raise KeyError
        graph = build(_Graph(weights))
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise Refused(f"{path} is damaged or holds another network. {_ADVICE}") from None
    return OnnxSession(graph)


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights
        self._nodes: list = []
        self._constants: list = []

    def for_pictures(self) -> bytes:
        ends = self._stages(_STAGES)
        late = self._op("HardSwish", self._conv(ends[-1], "blocks.5.0.conv", "blocks.5.0.bn1"))
        return self._model([1, 3, SIDE, SIDE], [ends[1], ends[3], late])

    def for_patches(self) -> bytes:
        last_blocks, _ = _STAGES[-1]
        ends = self._stages([*_STAGES[:-1], (last_blocks, 1)])
        return self._model([None, 3, None, None], ends[-1:])

    def _stages(self, stages: Sequence[tuple[int, int]]) -> list[str]:
        """The name of each stage's output."""
        x = self._op("HardSwish", self._conv("image", "conv_stem", "bn1", 2))
        ends = []
        for stage, (blocks, stride) in enumerate(stages):
            for block in range(blocks):
                x = self._block(x, stage, block, 1 if block else stride)
            ends.append(x)
        return ends

    def _model(self, input_shape: list[int | None], outputs: list[str]) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "backbone",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, input_shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8).SerializeToString()

    def _block(self, source: str, stage: int, block: int, stride: int) -> str:
        name = f"blocks.{stage}.{block}."
        activation = "Relu" if stage < 2 else "HardSwish"
        x = self._op(activation, self._conv(source, name + "conv_pw", name + "bn1")) if stage else source
        x = self._op(activation, self._conv(x, name + "conv_dw", name + ("bn2" if stage else "bn1"), stride))
        if name + "se.conv_reduce.weight" in self._weights:
            gate = self._op("Relu", self._conv(self._op("GlobalAveragePool", x), name + "se.conv_reduce"))
            x = self._op("Mul", x, self._op("HardSigmoid", self._conv(gate, name + "se.conv_expand"), alpha=1 / 6))
        x = self._conv(x, name + "conv_pwl", name + "bn3") if stage else self._conv(x, name + "conv_pw", name + "bn2")
        return self._op("Add", x, source) if block else x

    def _conv(self, x: str, name: str, norm: str | None = None, stride: int = 1) -> str:
        kernel = self._weights[name + ".weight"]
        if norm:
            gain, shift, mean, variance = (
                self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = gain / np.sqrt(variance + 1e-5)
            kernel = kernel * gain[:, None, None, None]
            bias = shift - mean * gain
        else:
            bias = self._weights[name + ".bias"]
        for part, values in ((".w", kernel), (".b", bias)):
            self._constants.append(numpy_helper.from_array(values.astype(np.float32), name + part))
        group = len(kernel) if name.endswith("_dw") else 1
        pads = [kernel.shape[2] // 2] * 4
        return self._op("Conv", x, name + ".w", name + ".b", strides=[stride] * 2, pads=pads, group=group)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output
