"""The user's files that travel with a host: its nodes' code, the neighbours that this imports, and small data."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from engine.graph.model import Graph, Vertex
from engine.graph.registry import load_class
from engine.graph.spec import spec_of
from engine.kit.errors import Refused

MOST_BYTES = 32 << 20
"""A larger file stays where it is, and is looked for at the same path on the other machine."""


def pack(graph: Graph, host: str) -> tuple[dict[str, bytes], dict[str, list[str]]]:
    """The content of each file by its path here, and by node the parameters that name files."""
    files: set[Path] = set()
    params: dict[str, list[str]] = {}
    for vertex in (vertex for vertex in graph.nodes.values() if vertex.host == host):
        place = vertex.target.rpartition(":")[0]
        if place.lower().endswith(".py"):
            _gather(Path(place), Path(place).parent, files)
        else:
            for file in _module_files(place, Path(graph.folder)):
                _gather(file, Path(graph.folder), files)
        paths = _path_params(graph, vertex)
        params[vertex.name] = list(paths)
        files |= {path for listed in paths.values() for path in listed if _is_small_file(path)}
    try:
        return {str(file): file.read_bytes() for file in files}, params
    except OSError as error:
        raise Refused(f"cannot read {error.filename} to send it to the cluster: {error.strerror}.") from error


def unpack(graph: Graph, files: dict[str, bytes], params: dict[str, list[str]], root: Path) -> Graph:
    """Write the files under `root`, laid out as they were, and give the graph that uses them there."""

    def under_root(path: str) -> Path:
        return root.joinpath(*(part.replace("..", "_up") for part in PurePath(path).parts[1:]))

    def moved(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [moved(item) for item in value]
        return str(under_root(str(value))) if str(value) in files else value

    def relocated(vertex: Vertex) -> Vertex:
        place, _, kind = vertex.target.rpartition(":")
        changed = {name: moved(vertex.params[name]) for name in params.get(vertex.name, ())}
        return replace(vertex, target=f"{moved(place)}:{kind}", params=vertex.params | changed)

    for path, content in files.items():
        under_root(path).parent.mkdir(parents=True, exist_ok=True)
        under_root(path).write_bytes(content)
    nodes = {name: relocated(vertex) for name, vertex in graph.nodes.items()}
    return replace(graph, nodes=nodes, folder=str(under_root(graph.folder)))


def reads_this_machine(graph: Graph, host: str) -> bool:
    """Whether a source of the host reads a file, folder or camera that does not travel."""
    for source in (graph.nodes[name] for name in graph.sources if graph.nodes[name].host == host):
        uri = str(source.params.get("uri", ""))
        has_scheme = re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+:", uri) and not uri.startswith("file:")
        paths = [path for listed in _path_params(graph, source).values() for path in listed]
        if (uri and not has_scheme) or any(path.exists() and not _is_small_file(path) for path in paths):
            return True
    return False


def _is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= MOST_BYTES


def _path_params(graph: Graph, vertex: Vertex) -> dict[str, list[Path]]:
    node = spec_of(load_class(vertex.target, Path(graph.folder))).create(vertex.params)
    values = {name: getattr(node, name) for name in vertex.params}
    listed = {name: value if isinstance(value, list | tuple) else [value] for name, value in values.items()}
    return {name: paths for name, items in listed.items() if (paths := [p for p in items if isinstance(p, Path)])}


def _gather(file: Path, root: Path, found: set[Path]) -> None:
    """Imports are read from the text, since one inside `open` has not run on this machine."""
    if file in found:
        return
    found.add(file)
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    modules = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
    for module in modules:
        for neighbour in _module_files(module, root):
            _gather(neighbour, root, found)


def _module_files(module: str, root: Path) -> Iterator[Path]:
    """The module beside `root`, or the whole package that holds it."""
    top = module.partition(".")[0]
    if (root / f"{top}.py").is_file():
        yield root / f"{top}.py"
    if top != "engine":
        yield from (root / top).rglob("*.py")
