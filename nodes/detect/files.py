"""Finding a model's ONNX file and the configs beside it: on disk, or on Hugging Face."""

import json
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from engine.kit.errors import Refused
from nodes.inference import cached_file, hub_file, hub_listing, pinned_file

DEFAULT, DEFAULT_FILE = "opencv/object_detection_yolox", "object_detection_yolox_2022nov.onnx"
VARIABLE = "ENGINE_DETECTOR"
DEFAULT_SHA256 = "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"
_CONFIGS = "config.json", "preprocessor_config.json"
_USUAL = "model.onnx", "onnx/model.onnx"
_ON_HUB = re.compile(r"hf:([\w.-]+/[\w.-]+)(?:@([\w.-]+))?(?:/(.+\.onnx))?", re.IGNORECASE)
_EXPORT = "Export the model to ONNX with its maker's tool, and name that file."


class ModelFiles(NamedTuple):
    onnx: Path
    config: dict[str, Any]
    processor: dict[str, Any]
    """Hugging Face's `preprocessor_config.json`. Both are empty where there is none."""


def find_model(model: str) -> ModelFiles:
    """`model` is a file, a folder, `hf:OWNER/NAME[@REVISION][/FILE.onnx]` or `default`, which the user may set."""
    if model.casefold() == "default" and not Path(model).exists():
        model = os.environ.get(VARIABLE) or f"hf:{DEFAULT}"
    if model.lower().startswith("hf:"):
        return _from_hub(model)
    path = Path(model).expanduser()
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for pattern in ("*", "onnx/*") for file in path.glob(pattern)]
        path /= _the_onnx_among(names, f"the folder {path}")
    elif not path.is_file():
        raise Refused(f"the model {path} does not exist. Name an ONNX file, its folder, or hf:OWNER/NAME.")
    folder = (
        path.parent.parent if path.parent.name == "onnx" and not (path.parent / _CONFIGS[0]).exists() else path.parent
    )
    return ModelFiles(path, *(_read(folder / name) if (folder / name).is_file() else {} for name in _CONFIGS))


def model_at_hand() -> str | None:
    """The default model, if it needs no download."""
    return "default" if os.environ.get(VARIABLE) or cached_file(DEFAULT, DEFAULT_FILE) else None


def _from_hub(model: str) -> ModelFiles:
    if not (match := _ON_HUB.fullmatch(model)):
        raise Refused(f"'{model}' should read hf:OWNER/NAME, or hf:OWNER/NAME/FILE.onnx.")
    repository, revision, file = match.groups()
    if repository == DEFAULT and not revision and file in (None, DEFAULT_FILE):
        advice = f"Or fetch {DEFAULT_FILE} of {DEFAULT} yourself, or any other detector, and name it in {VARIABLE}."
        return ModelFiles(pinned_file(DEFAULT, DEFAULT_FILE, DEFAULT_SHA256, "the default detector", advice), {}, {})
    # The ONNX file is fetched last, so if it is in the cache then all else is, and the hub need not be asked.
    path = next(filter(None, (cached_file(repository, name, revision) for name in ([file] if file else _USUAL))), None)
    try:
        if path is None:
            names = hub_listing(repository, revision)
            if file and file not in names:
                raise Refused(f"hf:{repository} has no file {file}.")
            file = file or _the_onnx_among(names, f"hf:{repository}")
            for name in {*_CONFIGS, f"{file}_data", f"{file}.data"}.intersection(names):
                hub_file(repository, name, revision)
            path = hub_file(repository, file, revision)
    except Refused:
        raise
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        raise Refused(
            f"{model} could not be downloaded ({type(error).__name__}). Check its name and the network."
        ) from error
    configs = (cached_file(repository, name, revision) for name in _CONFIGS)
    return ModelFiles(path, *(_read(config) if config else {} for config in configs))


def _the_onnx_among(names: list[str], place: str) -> str:
    # macOS leaves a hidden companion beside each file on a foreign disk.
    found = sorted(name for name in names if name.lower().endswith(".onnx") and PurePosixPath(name).name[0] != ".")
    if usual := [name for name in _USUAL if name in found]:
        return usual[0]
    if not found:
        raise Refused(f"{place} holds no ONNX file. {_EXPORT}")
    if len(found) > 1:
        raise Refused(f"{place} holds several ONNX files: {', '.join(found[:8])}. Name one of them.")
    return found[0]


def _read(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"{path} cannot be read: {error}. Copy or download it again.") from None
    return config if isinstance(config, dict) else {}
