"""A pipeline's YAML file, with the files that it extends, as one document whose keys have one spelling."""

from pathlib import Path
from typing import Any

from engine.graph.inputs import MAX_INPUTS, TOO_MANY_INPUTS, checked_name, normalise
from engine.graph.registry import find_pipeline, shipped_pipelines
from engine.kit.errors import Refused, folded, matching, suggest
from engine.kit.yaml import Document, DocumentPlace, KeyPath, read_document

MAX_NODES = 1000
MAX_FILES = 16
_TOP_KEYS = ("extends", "mode", "seed", "inputs", "nodes", "processes", "keys", "patience")
_NODE_KEYS = ("type", "params", "inputs", "process", "goes_with", "timeout", "on_error", "queue")


def read_pipeline(config: str | Path) -> Document:
    """Read a pipeline from a file, or by a shipped pipeline's name."""
    document = _read(find_pipeline(config), ())
    if not 0 < len(document.data["nodes"]) <= MAX_NODES:
        message = f"a pipeline has 1 to {MAX_NODES} nodes under 'nodes:'. See an example with `engine init`."
        raise document.error(("nodes",), message)
    return document


def remove_node(document: Document, name: str, place: str) -> None:
    """Remove a node, the inputs that it fed, and the nodes that `goes_with` ties to it.

    If one of those inputs was required, the resulting error points to `place`.
    """
    nodes = document.data["nodes"]
    del nodes[name]
    for own in filter(None, (document.data.get("inputs") or {}).values()):
        for word in [word for word in own if matching(word, [*nodes, name]) == name]:
            del own[word]
    for consumer, entry in nodes.items():
        inputs = entry.get("inputs") if entry else None
        for port, given in list(inputs.items()) if isinstance(inputs, dict) else ():
            address = {folded(key): item for key, item in given.items()}.get("from") if type(given) is dict else given
            if matching(str(address).partition(".")[0], [*nodes, name]) == name:
                del entry["inputs"][port]
                _blame_on(place, document, ("nodes", consumer, "inputs"))
                _blame_on(place, document, ("nodes", consumer, "inputs", port))
    for other, entry in list(nodes.items()):
        if other in nodes and entry and matching(str(entry.get("goes_with") or ""), [*nodes, name]) == name:
            remove_node(document, other, place)


def _read(path: Path, above: tuple[Path, ...]) -> Document:
    """`above` lists the files that extend this one, to detect a cycle."""
    document = read_document(path)
    top = document.data = document.mapping((), document.data, _TOP_KEYS)
    normalise(document)
    nodes = top["nodes"] = document.mapping(("nodes",), top.get("nodes"))
    for name, entry in nodes.items():
        if entry is not None or "extends" not in top:
            key = "nodes", checked_name(document, ("nodes", name), name)
            nodes[name] = entry = document.mapping(key, entry, _NODE_KEYS)
            if entry.get("process") is not None:
                entry["process"] = checked_name(document, (*key, "process"), entry["process"])
    if "extends" not in top:
        return document
    base = _read(_base_of(document, top.pop("extends"), (*above, path.resolve())), (*above, path.resolve()))
    known = list(base.data["nodes"])
    for name in [name for name, entry in nodes.items() if entry is None]:
        found = document.choice(("nodes", name), name, known, "node")
        if found in base.data["nodes"]:
            remove_node(base, found, document.place(("nodes", name)).text)
        del nodes[name]
    merged = base.under(document)
    if len(merged.data.get("inputs") or ()) > MAX_INPUTS:
        raise merged.error(("inputs",), TOO_MANY_INPUTS)
    _blame_new_types(base, merged)
    return merged


def _blame_new_types(base: Document, merged: Document) -> None:
    """An inherited parameter or input that does not fit a node's new type is the fault of the new type."""
    new_types: dict[KeyPath, DocumentPlace] = {}
    for name, entry in base.data["nodes"].items():
        if entry.get("type") not in (None, merged.data["nodes"][name].get("type")):
            new_types["nodes", name] = merged.place(("nodes", name, "type"))
    for key, place in list(merged.places.items()):
        new_type = new_types.get(key[:2])
        if new_type and place.layer < new_type.layer:
            _blame_on(new_type.text, merged, key)


def _blame_on(place: str, document: Document, key: KeyPath) -> None:
    document.places[key] = document.place(key)._replace(text=place)


def _base_of(document: Document, named: Any, above: tuple[Path, ...]) -> Path:
    key = ("extends",)
    shipped = shipped_pipelines()
    if not isinstance(named, str):
        raise document.error(key, "'extends' takes one path, or one shipped pipeline's name.")
    path = document.place(key).folder / Path(named.strip().replace("\\", "/")).expanduser()
    try:
        name = matching(named, shipped)
        path = shipped[name] if name else path if path.is_file() else find_pipeline(path)
    except Refused:
        hint = suggest(path.stem, shipped)
        raise document.error(key, f"there is no file {path}, and no such shipped pipeline. {hint}") from None
    if path.resolve() in above or len(above) >= MAX_FILES:
        raise document.error(key, f"{path.name} extends itself, or a chain of over {MAX_FILES} files.")
    return path
