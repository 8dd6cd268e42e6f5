"""Finding node classes and shipped pipelines by name. Nothing is imported until it is used."""

import sys
from functools import cache
from pathlib import Path

from engine.kit.errors import Refused, matching, suggest
from engine.kit.packages import is_shipped, node_entry_points
from engine.kit.plugins import file_of


@cache
def installed_types() -> dict[str, str]:
    """`module:Class` by type name. Another package's name wins, so that a newly shipped type breaks no pipeline."""
    points = sorted(node_entry_points(), key=lambda point: (point.name, not is_shipped(point)))
    return {point.name: point.value for point in points}


def target_of(kind: str, folder: Path) -> str:
    """Where the class of a `type:` lives. Relative files start at `folder`."""
    place, colon, name = kind.strip().rpartition(":")
    if not colon:
        if known := matching(kind, installed_types()):
            return installed_types()[known]
        hint = "Add the class, as in ./my_nodes.py:Blur." if kind.endswith(".py") else suggest(kind, installed_types())
        raise Refused(f"unknown node type '{kind}'. {hint}")
    if file_of(kind.strip()):
        place = str((folder / Path(place.replace("\\", "/")).expanduser()).resolve())
    return f"{place}:{name}"


def type_of(kind: type) -> str | None:
    """The `type:` by which a file or another process finds a class. One in a notebook or a function has none."""
    target = f"{kind.__module__}:{kind.__name__}"
    module = sys.modules.get(kind.__module__)
    if known := [name for name, place in installed_types().items() if place == target]:
        return known[0]
    if getattr(module, kind.__name__, None) is not kind or not (file := getattr(module, "__file__", None)):
        return None
    is_importable = Path(file).is_relative_to(sys.prefix) or Path(file).with_name("__init__.py").exists()
    return target if is_importable and kind.__module__ != "__main__" else f"{file}:{kind.__name__}"


def shipped_pipelines() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "configs"
    in_checkout = package.parent / "configs"
    return {path.stem: path for path in sorted((in_wheel if in_wheel.is_dir() else in_checkout).glob("*.yaml"))}


def find_pipeline(config: str | Path) -> Path:
    """The file that a path, or a shipped pipeline's name, stands for."""
    path = Path(config).expanduser()
    shipped = shipped_pipelines()
    if path.exists() and not path.is_dir():
        return path
    if name := matching(path.stem if path.parent.name == "configs" and not path.parent.exists() else config, shipped):
        return shipped[name]
    raise Refused(f"{config}: no such pipeline file, and no shipped pipeline. {suggest(path.stem, shipped)}")
