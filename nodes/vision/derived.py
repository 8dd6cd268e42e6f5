"""ONNX models that are built from a file of weights, and cached. Importing `onnx` alone takes half a second."""

import contextlib
import hashlib
import importlib.util
import pkgutil
from pathlib import Path

from engine.kit.files import write_whole
from nodes.vision.inference import hub_assets


def derived_model(builder: str, weights: Path, *arguments: int) -> bytes:
    """What the function `builder`, named as `module:function`, gives for the file and the arguments.

    The cache has one entry for each builder. Its checksum also covers what the model was built from.
    """
    module, _, function = builder.partition(":")
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    origin = weights.read_bytes() + repr(arguments).encode() + Path(spec.origin).read_bytes()
    cached = hub_assets() / "derived" / f"{module}.{function}"
    with contextlib.suppress(OSError):
        checksum, _, model = cached.read_bytes().partition(b"\n")
        if checksum == _checksum(origin, model):
            return model
    built: bytes = pkgutil.resolve_name(builder)(weights, *arguments)
    with contextlib.suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_whole(cached, _checksum(origin, built) + b"\n" + built)
    return built


def _checksum(origin: bytes, model: bytes) -> bytes:
    return hashlib.sha256(origin + model).hexdigest().encode()
