"""Fetching and running neural networks. Both libraries report their use unless told not to before they are imported."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub
import onnxruntime

from engine.kit.errors import Refused

_log = logging.getLogger(__name__)

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_PROVIDERS: dict[str, list[tuple[str, dict[str, str]]]] = {
    "cuda": [(_CUDA, {})],
    "coreml": [("CoreMLExecutionProvider", {"ModelFormat": "MLProgram"})],
    "directml": [("DmlExecutionProvider", {})],
    "openvino": [("OpenVINOExecutionProvider", {"device_type": "AUTO"})],
    # What TensorRT cannot run falls to CUDA.
    "tensorrt": [("TensorrtExecutionProvider", {}), (_CUDA, {})],
}
_PACKAGES = {"cuda": "onnxruntime-gpu", "tensorrt": "onnxruntime-gpu", "coreml": "onnxruntime on macOS"}


def open_session(model: bytes | Path, device: str = "cpu", threads: int = 1) -> onnxruntime.InferenceSession:
    """On few threads, since the engine spreads nodes over the cores itself. A device that fails is told of."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    offered = onnxruntime.get_available_providers()
    if device == "auto":
        device = next((name for name, wanted in _PROVIDERS.items() if wanted[0][0] in offered), "cpu")
    wanted = _PROVIDERS.get(device, [])
    providers: list[Any] = [provider for provider in wanted if provider[0] in offered]
    if providers and device in ("cuda", "tensorrt") and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    if providers and device == "directml":
        options.enable_mem_pattern = False
    if providers and device == "openvino":
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=[*providers, _CPU])
    # A provider that fails to start only logs that, and is still listed as available.
    if wanted and (got := session.get_providers()[0]) != wanted[0][0]:
        package = _PACKAGES.get(device, f"onnxruntime-{device}")
        cause = "did not start: check its drivers" if wanted[0][0] in offered else f"needs {package}"
        _log.warning("The network runs on %s, since %s %s.", got.removesuffix("ExecutionProvider"), device, cause)
    return session


def cached_file(repository: str, file: str, revision: str | None = None) -> Path | None:
    found = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def hub_file(repository: str, file: str, revision: str | None = None) -> Path:
    """From Hugging Face's cache, and only then from the network."""
    cached = cached_file(repository, file, revision)
    return cached or Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))


def hub_listing(repository: str, revision: str | None = None) -> list[str]:
    return huggingface_hub.list_repo_files(repository, revision=revision)


def pinned_file(repository: str, file: str, sha256: str, subject: str, advice: str) -> Path:
    """A file from the hub that must have this checksum. Unlike a revision, that holds on a mirror too."""
    try:
        if not cached_file(repository, file):
            _log.info("Downloading %s from Hugging Face's %s; this happens once.", subject, repository)
        path = hub_file(repository, file)
        with path.open("rb") as opened:
            checksum = hashlib.file_digest(opened, "sha256").hexdigest()
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        raise Refused(
            f"{subject} could not be downloaded ({type(error).__name__}). Check the network. {advice}"
        ) from error
    if checksum != sha256:
        raise Refused(
            f"{subject} at {path.resolve()} is damaged or has changed: its SHA-256 should be {sha256}. "
            f"Delete it to download it again. {advice}"
        )
    return path
