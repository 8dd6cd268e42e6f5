"""The frozen ImageNet backbone: finding MobileNetV3's weights, and running them on ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from engine.kit.errors import Refused
from nodes.vision.derived import derived_model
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
        self._session = _open(find_weights(folder), "for_pictures", SIDE)

    def __call__(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Maps at strides 8, 16 and 32, channels last, of a `SIDE` square with values from 0 to 1."""
        batch = ((rgb - _MEAN) / _STD).transpose(2, 0, 1)[None]
        return [out[0].transpose(1, 2, 0) for out in self._session.run({"image": np.ascontiguousarray(batch)})]


class PatchBackbone:
    """The same network for many small patches. Its last stage is not strided, so that their maps keep some layout."""

    def __init__(self, folder: Path | None = None) -> None:
        self._session = _open(find_weights(folder), "for_patches")

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """The last stage's map at stride 16, channels last, for each of a batch of 8-bit BGR patches."""
        batch = np.ascontiguousarray(patches[..., ::-1].transpose(0, 3, 1, 2), np.float32)
        batch -= 255 * _MEAN[:, None, None]
        batch *= 1 / (255 * _STD[:, None, None])
        return self._session.run({"image": batch})[0].transpose(0, 2, 3, 1)


def _open(path: Path, builder: str, *arguments: int) -> OnnxSession:
    try:
        graph = derived_model(f"nodes.vision.backbone_graph:{builder}", path, *arguments)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise Refused(f"{path} is damaged or holds another network. {_ADVICE}") from None
    return OnnxSession(graph)
