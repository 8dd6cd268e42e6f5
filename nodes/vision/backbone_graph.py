"""MobileNetV3-Small as an ONNX graph, built from timm's weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_STAGES = ((1, 2), (2, 2), (3, 2), (2, 1), (3, 2))  # blocks, and the first one's stride


def for_pictures(path: Path, side: int) -> bytes:
    return _Graph(path).for_pictures(side)


def for_patches(path: Path) -> bytes:
    return _Graph(path).for_patches()


class _Graph:
    def __init__(self, path: Path) -> None:
        self._weights = load_file(path)
        if self._weights["blocks.5.0.conv.weight"].shape != (576, 96, 1, 1):
            raise ValueError("another network")
        self._nodes: list = []
        self._constants: list = []

    def for_pictures(self, side: int) -> bytes:
        ends = self._stages(_STAGES)
        late = self._op("HardSwish", self._conv(ends[-1], "blocks.5.0.conv", "blocks.5.0.bn1"))
        return self._model([1, 3, side, side], [ends[1], ends[3], late])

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
