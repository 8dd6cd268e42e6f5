"""Finding a model's ONNX file and the configs beside it: on disk, or on Hugging Face."""

import contextlib
import json
import os
import re
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from engine.kit.errors import Refused
from engine.kit.files import write_whole
from nodes.vision.inference import PinnedFile, cached_snapshot, hub_assets, hub_file, hub_listing

VARIABLE = "ENGINE_DETECTOR"
DEFAULT = PinnedFile(
    repository="opencv/object_detection_yolox",
    file="object_detection_yolox_2022nov.onnx",
    sha256="c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
    revisions=("78c368f74ce73ee28fc7a1be418a598c71b58b52",),
)
_CONFIGS = "config.json", "preprocessor_config.json"
_DEFAULT_NAMES = "model.onnx", "onnx/model.onnx"
_ON_HUB = re.compile(r"hf:([\w.-]+/[\w.-]+)(?:@([\w.-]+))?(?:/(.+\.onnx))?", re.IGNORECASE)
_EXPORT = "Export the model to ONNX with its maker's tool, and name that file."


class ModelFiles(NamedTuple):
    onnx: Path
    config: dict[str, Any]
    processor: dict[str, Any]
    """Hugging Face's `preprocessor_config.json`. Both are empty where there is none."""
    may_lack_config: bool = False
    """Whether the hub may hold a `config.json` that is not in the cache, and could not be asked."""
    is_default: bool = False


def find_model(model: str) -> ModelFiles:
    """`model` is a file, a folder, `hf:OWNER/NAME[@REVISION][/FILE.onnx]` or `default`, which the user may set."""
    if model.casefold() == "default" and not Path(model).exists():
        model = os.environ.get(VARIABLE) or f"hf:{DEFAULT.repository}"
    if model.lower().startswith("hf:"):
        return _from_hub(model)
    path = Path(model).expanduser()
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for pattern in ("*", "onnx/*") for file in path.glob(pattern)]
        path /= _the_onnx_among(names, f"the folder {path}")
    elif not path.is_file():
        raise Refused(f"the model {path} does not exist. Name an ONNX file, its folder, or hf:OWNER/NAME.")
    folder = path.absolute().parent
    return _with_configs(path, [folder, folder.parent] if folder.name == "onnx" else [folder])


def cached_model() -> str | None:
    """The default model, if it needs no download."""
    return "default" if os.environ.get(VARIABLE) or DEFAULT.cached() else None


def _with_configs(onnx: Path, folders: list[Path]) -> ModelFiles:
    """Each config comes from the first of the folders that has it."""

    def nearest(name: str) -> dict[str, Any]:
        return next((_read(folder / name) for folder in folders if (folder / name).is_file()), {})

    return ModelFiles(onnx, nearest(_CONFIGS[0]), nearest(_CONFIGS[1]))


def _from_hub(model: str) -> ModelFiles:
    """The hub is asked only until the model's files are all in the cache."""
    match = _ON_HUB.fullmatch(model)
    if not match:
        raise Refused(f"'{model}' should read hf:OWNER/NAME, or hf:OWNER/NAME/FILE.onnx.")
    repository, revision, file = match.groups()
    if repository == DEFAULT.repository and not revision and file in (None, DEFAULT.file):
        advice = f"Or fetch {DEFAULT.file} of {repository} yourself, or any other detector, and name it in {VARIABLE}."
        advice += " At a fixed camera, the motion pipeline needs no model."
        return ModelFiles(DEFAULT.fetch("the default detector", advice), {}, {}, is_default=True)
    snapshot = cached_snapshot(repository, revision)
    saved = _saved_listing(snapshot) if snapshot else None
    if snapshot and saved:
        with contextlib.suppress(Refused):  # The repository may have gained the file since.
            names = _needed(saved, file, f"hf:{repository}")
            if all((snapshot / name).is_file() for name in names):
                return _in_snapshot(snapshot, names[-1])
    try:
        return _download(repository, revision, file)
    except Refused:
        raise
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        if snapshot and not saved and (onnx := _cached_onnx(snapshot, file, repository)):
            files = _in_snapshot(snapshot, onnx)
            return files._replace(may_lack_config=not files.config)
        raise Refused(
            f"{model} could not be downloaded ({type(error).__name__}). Check its name and the network."
        ) from error


def _download(repository: str, revision: str | None, file: str | None) -> ModelFiles:
    listing = hub_listing(repository, revision)
    names = _needed(listing, file, f"hf:{repository}")
    try:
        paths = [hub_file(repository, name, revision) for name in names]
    except Exception as error:
        raise Refused(
            f"the files of hf:{repository} could not be downloaded ({type(error).__name__}). Check the network."
        ) from error
    onnx = names[-1]
    snapshot = paths[-1].parents[onnx.count("/")]
    with contextlib.suppress(OSError):  # The cache may be read-only.
        hub_assets().mkdir(parents=True, exist_ok=True)
        write_whole(_listing_file(snapshot), json.dumps(listing).encode())
    return _in_snapshot(snapshot, onnx)


def _needed(listing: list[str], file: str | None, place: str) -> list[str]:
    """The configs in the model's folder or above it, any weights that are stored apart, and last the ONNX file."""
    if file and file not in listing:
        raise Refused(f"{place} has no file {file}.")
    onnx = file or _the_onnx_among(listing, place)
    configs = {str(folder / name) for folder in PurePosixPath(onnx).parents for name in _CONFIGS}
    return [*(name for name in listing if name in configs or name.startswith((f"{onnx}_data", f"{onnx}.data"))), onnx]


def _in_snapshot(snapshot: Path, onnx: str) -> ModelFiles:
    return _with_configs(snapshot / onnx, [snapshot / folder for folder in PurePosixPath(onnx).parents])


def _listing_file(snapshot: Path) -> Path:
    """The cache alone does not tell a file that was never fetched from one that the repository lacks."""
    return hub_assets() / f"{snapshot.parents[1].name}--{snapshot.name}.json"


def _saved_listing(snapshot: Path) -> list[str] | None:
    try:
        return list(json.loads(_listing_file(snapshot).read_bytes()))
    except (OSError, ValueError):
        return None


def _cached_onnx(snapshot: Path, file: str | None, repository: str) -> str | None:
    """The ONNX file's name in a cache that another program filled."""
    if file:
        return file if (snapshot / file).is_file() else None
    names = [path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*.onnx") if path.is_file()]
    return _the_onnx_among(names, f"the cache of hf:{repository}") if names else None


def _the_onnx_among(names: list[str], place: str) -> str:
    # macOS leaves a hidden companion beside each file on a foreign disk.
    found = sorted(name for name in names if name.lower().endswith(".onnx") and PurePosixPath(name).name[0] != ".")
    if default := [name for name in _DEFAULT_NAMES if name in found]:
        return default[0]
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
