"""The user's files that go to a cluster, as the job's working folder: the code beside their nodes, and small data."""

import itertools
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.graph.plan import RAY_DRIVER, Plan, Vertex
from engine.kit.errors import Refused
from engine.kit.packages import is_shipped, node_entry_points, package_of
from engine.kit.plugins import file_of

MAX_BYTES = 32 << 20
"""A larger file stays where it is, and is looked for at the same path on the other machine."""
MAX_FOLDERS = 2000
_SHIPPED = "shipped"


def files_for(plan: Plan) -> dict[str, Path]:
    """Each file, by its name in the working folder."""
    files: set[Path] = set()
    code_folders: set[Path] = set()
    for vertex in (vertex for vertex in plan.nodes.values() if vertex.host != RAY_DRIVER):
        files |= set(filter(is_small_file, paths_in(vertex)))
        code_folders |= {file.parent for path in (vertex.target, *paths_in(vertex)) if (file := file_of(str(path)))}
        top = Path(vertex.folder, vertex.target.partition(":")[0].partition(".")[0])
        if (
            not file_of(vertex.target)
            and not _is_installed_with_engine(top)
            and (top.is_dir() or top.with_suffix(".py").is_file())
        ):
            code_folders.add(top.parent)
    return {_name_of(file): file for file in itertools.chain(files, *map(_code_in, code_folders))}


def relocated(plan: Plan, working_folder: Path) -> Plan:
    """The plan that uses the copies there."""

    def moved(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [moved(item) for item in value]
        if not (isinstance(value, Path) and value.is_absolute()):
            return value
        copy = working_folder / _name_of(value)
        return copy if (file_of(str(copy)) or copy).is_file() else value

    def relocate(vertex: Vertex) -> Vertex:
        target = str(moved(Path(vertex.target))) if file_of(vertex.target) else vertex.target
        params = {name: moved(value) for name, value in vertex.params.items()}
        return replace(vertex, target=target, params=params, folder=str(working_folder / _name_of(Path(vertex.folder))))

    return plan.with_nodes(relocate)


def paths_in(vertex: Vertex) -> list[Path]:
    values = (value if isinstance(value, list | tuple) else [value] for value in vertex.params.values())
    return [item for items in values for item in items if isinstance(item, Path)]


def is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= MAX_BYTES


def _is_installed_with_engine(package: Path) -> bool:
    """Whether this folder is one of the engine's own packages, which every machine of the cluster has already."""
    is_beside_engine = sys.modules["engine"].__path__[0] == str(package.with_name("engine"))
    return is_beside_engine and package.name in map(package_of, filter(is_shipped, node_entry_points()))


def _name_of(path: Path) -> str:
    return "/".join([_SHIPPED, *Path(os.path.normpath(path)).parts[1:]])


def _code_in(root: Path) -> Iterator[Path]:
    """Only folders that an `import` could name are entered, and no virtual environment."""
    for count, (folder, inner, names) in enumerate(os.walk(root)):
        if count > MAX_FOLDERS:
            raise Refused(f"{root} has over {MAX_FOLDERS:,} folders to search. Move your nodes to a smaller one.")
        inner[:] = [name for name in inner if name.isidentifier() and not Path(folder, name, "pyvenv.cfg").exists()]
        yield from filter(is_small_file, (Path(folder, name) for name in names if name.endswith(".py")))
