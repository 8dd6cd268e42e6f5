"""Fetching and running neural networks. Both libraries report their use unless told not to before they are imported."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub
import onnxruntime


def open_session(model: bytes | Path) -> onnxruntime.InferenceSession:
    """On one thread of the CPU, since the engine spreads nodes over the cores itself."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def hub_file(repository: str, file: str) -> Path:
    """From Hugging Face's cache, and only then from the network."""
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, file), str):
        return Path(cached)
    return Path(huggingface_hub.hf_hub_download(repository, file))
