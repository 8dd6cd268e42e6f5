"""Finding node classes and shipped pipelines by name. Nothing is imported until it is used."""

import hashlib
import importlib
import importlib.util
import sys
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from engine.graph.document import matching
from engine.kit.errors import Refused, describe, suggest
from engine.node import Node


@cache
def installed_types() -> dict[str, str]:
    """`module:Class` by type name."""
    return {point.name: point.value for point in sorted(entry_points(group="engine.nodes"), key=lambda p: p.name)}


def target_of(kind: str, folder: Path) -> str:
    """Where the class of a `type:` lives. Relative files start at `folder`."""
    place, colon, name = kind.strip().rpartition(":")
    if not colon:
        if known := matching(kind, installed_types()):
            return installed_types()[known]
        hint = "Add the class, as in ./my_nodes.py:Blur." if kind.endswith(".py") else suggest(kind, installed_types())
        raise Refused(f"unknown node type '{kind}'. {hint}")
    if place.lower().endswith(".py"):
        place = str((folder / Path(place.replace("\\", "/")).expanduser()).resolve())
    return f"{place}:{name}"


def load_class(target: str, folder: Path) -> type[Node]:
    place, _, name = target.rpartition(":")
    is_file = place.lower().endswith(".py")
    if is_file and not Path(place).is_file():
        raise Refused(f"there is no file {place}. Paths start at the pipeline file.")
    # Last, so that a user's module can import its neighbours but never hides an installed one.
    if (beside := str(Path(place).parent if is_file else folder)) not in sys.path:
        sys.path.append(beside)
    try:
        module = _load_file(place) if is_file else importlib.import_module(place)
    except Exception as error:
        raise Refused(f"cannot import {place}: {describe(error)}") from error
    classes = {key: item for key, item in vars(module).items() if isinstance(item, type) and issubclass(item, Node)}
    if name not in classes:
        own = [key for key, item in classes.items() if item.__module__ != Node.__module__]
        hint = "Derive it from engine.Node." if hasattr(module, name) else suggest(name, own)
        raise Refused(f"{place} has no node '{name}'. {hint}")
    return classes[name]


@cache
def _load_file(path: str) -> ModuleType:
    # One module per file, however it is imported, so that its message classes are the same everywhere.
    name = Path(path).stem
    found = importlib.util.find_spec(name) if name.isidentifier() else None
    if found and found.origin and Path(found.origin).resolve() == Path(path):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"user_nodes_{hashlib.sha256(path.encode()).hexdigest()[:12]}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def shipped_pipelines() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    in_wheel, in_checkout = package / "configs", package.parent / "configs"
    return {path.stem: path for path in sorted((in_wheel if in_wheel.is_dir() else in_checkout).glob("*.yaml"))}


def find_pipeline(config: str | Path) -> Path:
    """The file that a path, or a shipped pipeline's name, stands for."""
    path, shipped = Path(config).expanduser(), shipped_pipelines()
    if path.exists() and not path.is_dir():
        return path
    if str(config) in shipped or (path.parent.name == "configs" and not path.parent.exists() and path.stem in shipped):
        return shipped[path.stem]
    raise Refused(f"{config}: no such pipeline file, and no shipped pipeline. {suggest(path.stem, shipped)}")
