"""Letting a fully convolutional model take pictures of any shape, which spares it the padding.

A 16:9 picture fills little over half of a square input. Most exports fix that square, though nothing in the network
depends on it.
"""

from pathlib import Path

import onnx


def with_free_sides(path: Path) -> bytes:
    """The model, without the stated height and width of its input and the shapes that follow from them."""
    model = onnx.load(path, load_external_data=False)
    if any(tensor.external_data for tensor in model.graph.initializer):
        raise ValueError("its weights are in another file")
    weights = {tensor.name for tensor in model.graph.initializer}
    [picture] = [port for port in model.graph.input if port.name not in weights]
    _, _, height, width = picture.type.tensor_type.shape.dim
    height.dim_param = "height"
    width.dim_param = "width"
    del model.graph.value_info[:]
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    return model.SerializeToString()
