"""How strongly a network's first layer responds to a picture, which shows the range of input that it was trained on.

Batch normalisation gives each channel a standard deviation near 1 on pictures like those of the training set, and that
still holds once it is folded into the convolution.
"""

from pathlib import Path

import cv2
import numpy as np
import onnx

from nodes.detect.preprocessing import Preprocessing
from nodes.vision.inference import OnnxSession

_ACTIVATIONS = ("Sigmoid", "Relu", "LeakyRelu", "HardSwish", "HardSigmoid", "Clip")
_BLOTCH_SIZE = 8
"""Pixels. Random blotches of this size excite the first layer about as much as a photo does."""


def stem_response(path: Path, preprocessing: Preprocessing) -> float | None:
    """The median over the channels of their standard deviation before the first activation, for a picture so fed.

    `None` if the graph does not begin with a plain convolution and its activation.
    """
    stem = _stem_of(onnx.load(path))
    if stem is None:
        return None
    session = OnnxSession(stem.SerializeToString())
    [port] = session.inputs
    width, height = preprocessing.size
    blotches = np.random.default_rng(0).integers(0, 256, (height // _BLOTCH_SIZE, width // _BLOTCH_SIZE, 3), np.uint8)
    tensor, _ = preprocessing.tensor(cv2.resize(blotches, preprocessing.size))
    batch = port.shape[0] if isinstance(port.shape[0], int) and port.shape[0] > 0 else 1
    tensor = tensor.repeat(batch, axis=0).astype(np.float16 if "float16" in port.type else np.float32)
    [features] = session.run({port.name: tensor})
    return float(np.median(features[0].std(axis=(1, 2), dtype=np.float64)))


def _stem_of(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """The model up to the activation that follows its first convolution. A graph's nodes are in order of execution."""
    graph = model.graph
    convolutions = []
    for index, node in enumerate(graph.node):
        if "Conv" in node.op_type:
            convolutions.append(node.op_type)
        elif node.op_type in _ACTIVATIONS and convolutions == ["Conv"]:
            nodes = graph.node[:index]
            needed = {name for each in nodes for name in each.input}
            stem = onnx.helper.make_graph(
                nodes,
                "stem",
                [port for port in graph.input if port.name in needed],
                [onnx.helper.make_empty_tensor_value_info(node.input[0])],
                [tensor for tensor in graph.initializer if tensor.name in needed],
            )
            return onnx.helper.make_model(stem, opset_imports=model.opset_import, ir_version=model.ir_version)
    return None
