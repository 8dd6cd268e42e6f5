"""Fetching and running neural networks. Both libraries report their use unless told not to before they are imported."""

import contextlib
import hashlib
import logging
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub
import huggingface_hub.constants
import numpy as np
import onnxruntime

from engine.kit.errors import Refused

_log = logging.getLogger(__name__)

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_DIRECTML = "DmlExecutionProvider"
_OPENVINO = "OpenVINOExecutionProvider"
_Provider = tuple[str, dict[str, str]]
_PROVIDERS: dict[str, list[_Provider]] = {
    "cuda": [(_CUDA, {})],
    "coreml": [("CoreMLExecutionProvider", {"ModelFormat": "MLProgram"})],
    "directml": [(_DIRECTML, {})],
    "openvino": [(_OPENVINO, {"device_type": "AUTO"})],
    # What TensorRT cannot run falls to CUDA.
    "tensorrt": [("TensorrtExecutionProvider", {}), (_CUDA, {})],
}
_PACKAGES = {"cuda": "onnxruntime-gpu", "tensorrt": "onnxruntime-gpu", "coreml": "onnxruntime on macOS"}


class OnnxSession:
    """A network on a device. Where the device cannot load or run it, the CPU does, and a warning says so.

    It uses few threads, since the engine spreads nodes over the cores itself.
    """

    def __init__(self, model: bytes | Path, device: str = "cpu", threads: int = 1) -> None:
        self._model = model
        self._threads = threads
        self._switching = threading.Lock()
        self._session = self._open_on(device)
        self.inputs = self._session.get_inputs()
        self.outputs = self._session.get_outputs()
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    @property
    def provider(self) -> str:
        """The one that runs the network now, such as `CPU` or `CUDA`."""
        return _provider_of(self._session)

    def run(self, feeds: Mapping[str, np.ndarray], may_fall_back: bool = True) -> list[np.ndarray]:
        """Safe on any thread. Some providers compile a graph only when it is first run on inputs of some shape."""
        session = self._session
        try:
            return list(session.run(None, feeds))
        except Exception as error:  # ONNX Runtime's errors share no other base.
            if not may_fall_back or _provider_of(session) == "CPU":
                raise
            with self._switching:
                if self._session is not session:
                    return list(self._session.run(None, feeds))
                on_cpu = self._load([])
                # If this fails too, the fault is the model's or the input's, and the device stays in use.
                results = list(on_cpu.run(None, feeds))
                _log.warning("The network runs on CPU, since %s failed to run it: %s.", self.provider, gist(error))
                self._session = on_cpu
                return results

    def _open_on(self, device: str) -> onnxruntime.InferenceSession:
        offered = onnxruntime.get_available_providers()
        if device == "auto":
            device = next((name for name, wanted in _PROVIDERS.items() if wanted[0][0] in offered), "cpu")
        wanted = _PROVIDERS.get(device, [])
        if not wanted:
            return self._load([])
        providers = [provider for provider in wanted if provider[0] in offered]
        # A provider that fails to start may only log that, and is still listed as available.
        cause = "did not start: check its drivers"
        if wanted[0][0] not in offered:
            cause = f"needs {_PACKAGES.get(device, f'onnxruntime-{device}')}"
        while True:
            try:
                session = self._load(providers)
                break
            except Exception as error:
                if not providers:
                    raise
                cause = f"failed to load it: {gist(error)}"
                providers = providers[1:]
        if session.get_providers()[0] != wanted[0][0]:
            _log.warning("The network runs on %s, since %s %s.", _provider_of(session), device, cause)
        return session

    def _load(self, providers: list[_Provider]) -> onnxruntime.InferenceSession:
        """With these providers in order of preference, and then the CPU."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        names = {name for name, _ in providers}
        if _CUDA in names and hasattr(onnxruntime, "preload_dlls"):
            onnxruntime.preload_dlls()
        if _DIRECTML in names:
            options.enable_mem_pattern = False
        if _OPENVINO in names:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(self._model, options, providers=[*providers, _CPU])


def _provider_of(session: onnxruntime.InferenceSession) -> str:
    return str(session.get_providers()[0]).removesuffix("ExecutionProvider")


def gist(error: Exception) -> str:
    """The end of one of ONNX Runtime's long messages, which is where it names the cause."""
    return " ".join(str(error).split())[-240:].rstrip(".")


def cached_file(repository: str, file: str, revision: str | None = None) -> Path | None:
    found = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def cached_snapshot(repository: str, revision: str | None = None) -> Path | None:
    """The folder of Hugging Face's cache that holds whichever files of this revision have been fetched."""
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision, local_files_only=True, allow_patterns=[])
        )
    except (OSError, ValueError):
        return None


def hub_assets() -> Path:
    """This package's folder among those that Hugging Face's cache offers to other libraries. It may not exist."""
    return Path(huggingface_hub.constants.HF_ASSETS_CACHE, "vision-engine")


def hub_file(repository: str, file: str, revision: str | None = None) -> Path:
    """Asks the hub for the revision's file, and downloads it unless the cache has it."""
    return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision))


def hub_listing(repository: str, revision: str | None = None) -> list[str]:
    return huggingface_hub.list_repo_files(repository, revision=revision)


class PinnedFile(NamedTuple):
    """A file on the hub that must have this checksum."""

    repository: str
    file: str
    sha256: str
    revisions: tuple[str, ...]
    """Where to download it from, in order of preference."""

    def cached(self) -> Path | None:
        """A sound copy in the cache, which another program may have fetched from the main branch."""
        for revision in dict.fromkeys([*self.revisions, "main"]):
            path = cached_file(self.repository, self.file, revision)
            if path and self._is_sound(path):
                return path
        return None

    def fetch(self, subject: str, advice: str) -> Path:
        """From the cache, and only then from the network. `subject` and `advice` are for the messages."""
        try:
            if path := self.cached():
                return path
            _log.info("Downloading %s from Hugging Face's %s; this happens once.", subject, self.repository)
            path = self._download()
        except Exception as error:  # The hub's errors differ with its version and its HTTP client.
            raise Refused(
                f"{subject} could not be downloaded ({type(error).__name__}). Check the network. {advice}"
            ) from error
        if not self._is_sound(path):
            raise Refused(
                f"{subject} at {path.resolve()} is damaged or has changed: its SHA-256 should be {self.sha256}. "
                f"Delete it to download it again. {advice}"
            )
        return path

    def is_reachable(self, seconds: float) -> bool:
        """Whether the hub offers it within this time."""
        answered = threading.Event()

        def ask() -> None:
            with contextlib.suppress(Exception):
                url = huggingface_hub.hf_hub_url(self.repository, self.file, revision=self.revisions[-1])
                huggingface_hub.get_hf_file_metadata(url, timeout=seconds)
                answered.set()

        # On a thread, since the request's timeout does not cover the name lookup.
        asking = threading.Thread(target=ask, name="hub", daemon=True)
        asking.start()
        asking.join(seconds)
        return answered.is_set()

    def _download(self) -> Path:
        for revision in self.revisions[:-1]:
            with contextlib.suppress(Exception):
                return hub_file(self.repository, self.file, revision)
        return hub_file(self.repository, self.file, self.revisions[-1])

    def _is_sound(self, path: Path) -> bool:
        with path.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest() == self.sha256
