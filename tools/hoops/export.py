"""Saving a trained network as ONNX."""

import io
import warnings
from pathlib import Path

import onnx
import torch


def export(network: torch.nn.Module, example: torch.Tensor, varying_axes: list[int], path: Path) -> None:
    """The file holds nothing of the machine that made it."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracing exporter is deprecated, but needs no further package.
        names = {"input_names": ["input"], "output_names": ["output"], "dynamic_axes": {"input": varying_axes}}
        torch.onnx.export(network.eval(), (example,), buffer, dynamo=False, opset_version=14, **names)
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.strip_doc_string(model)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, path)
