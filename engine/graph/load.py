"""A pipeline file, and what the command line changes in it, as a checked graph."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from engine.graph import registry, topology
from engine.graph.document import Document, Key, matching, read_document
from engine.graph.model import DEFAULT_PATIENCE, MAIN_PROCESS, Graph, Vertex
from engine.graph.params import check_params
from engine.graph.placement import PREFIX, read_hosts
from engine.graph.prune import without
from engine.graph.spec import Spec, spec_of
from engine.graph.wiring import read_edges
from engine.kit.errors import Refused
from engine.node import Node, Source

MAX_NODES = 1000
MODES = ("auto", "lossless", "live")
NAME = re.compile(r"\w[\w-]{0,63}")


@dataclass(frozen=True)
class Overrides:
    """What is changed in a pipeline before it is checked."""

    input: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    """Values by `node.param`."""
    skip: Sequence[str] = ()
    headless: bool = False
    mode: str | None = None
    seed: int | None = None
    process: str | None = None
    """The one process that runs on this host. Then `skip` and `headless` only mute its own nodes."""
    copy: int = 0
    console: bool = False


def load(config: str | Path, overrides: Overrides | None = None) -> Graph:
    """The checked graph of a file or shipped pipeline. Raises `Refused` with the file and line at fault."""
    path = registry.find_pipeline(config)
    return _Loader(read_document(path), path.parent.absolute(), overrides or Overrides()).graph()


class _Loader:
    def __init__(self, document: Document, folder: Path, overrides: Overrides) -> None:
        self.document, self.folder, self.overrides = document, folder, overrides

    def graph(self) -> Graph:
        document, overrides = self.document, self.overrides
        top = document.mapping((), document.data, ("mode", "seed", "nodes", "processes", "keys", "patience"))
        entries = self._entries(top.get("nodes"))
        targets = {name: self._target(name, entry) for name, entry in entries.items()}
        specs = {name: spec for name, (_, spec) in targets.items()}
        edges = {name: read_edges(name, entry.get("inputs"), specs, document) for name, entry in entries.items()}
        placed = {name: self._host(name, entry) for name, entry in entries.items()}
        hosts = read_hosts(top.get("processes"), dict.fromkeys(placed.values()), overrides.params, document)
        here = overrides.process and Document("--process").choice((), overrides.process, hosts, "process")
        own = {name for name, host in placed.items() if host == here or not here}
        windows = [name for name in own if specs[name].kind.needs_screen and overrides.headless]
        kept = without(edges, specs, overrides.skip, windows, overrides.console)
        changes = self._changes(specs)
        nodes, vertices = {}, {}
        for name, inputs in (edges if here else kept).items():
            nodes[name], params = self._params(name, entries[name].get("params"), specs[name], changes.get(name, {}))
            process = f"{placed[name]}.{name}" if specs[name].kind.main_thread else placed[name]
            timeout = entries[name].get("timeout")
            timeout = None if timeout is None else self._seconds(("nodes", name, "timeout"), timeout)
            vertex = Vertex(name, entries[name]["type"], targets[name][0], params, inputs, process, timeout)
            vertices[name] = replace(
                vertex,
                muted=name in own and name not in kept and bool(inputs),
                is_window=nodes[name].needs_screen,
                is_witness=nodes[name].witness,
                overridden=tuple(changes.get(name, ())),
            )
        return Graph(
            topology.arrange(vertices, document),
            live=self._is_live(top.get("mode"), list(nodes.values())),
            seed=self._seed(top.get("seed")),
            folder=str(self.folder),
            has_console=overrides.console,
            interactive=overrides.console or any(node.needs_screen for name, node in nodes.items() if name in kept),
            hosts={name: hosts[name] for name in dict.fromkeys(vertex.host for vertex in vertices.values())},
            keys=str(self.folder / Path(str(top["keys"])).expanduser()) if top.get("keys") else None,
            patience=self._seconds(("patience",), top.get("patience", DEFAULT_PATIENCE)),
            copy=overrides.copy,
        )

    def _entries(self, value: Any) -> dict[str, dict[str, Any]]:
        entries = self.document.mapping(("nodes",), value)
        if not 0 < len(entries) <= MAX_NODES:
            raise self.document.error(
                ("nodes",), f"a pipeline has 1 to {MAX_NODES} nodes under 'nodes:'. See an example with `engine init`."
            )
        keys = ("type", "params", "inputs", "process", "timeout")
        return {
            self._name(("nodes", name), name): self.document.mapping(("nodes", name), entry, keys)
            for name, entry in entries.items()
        }

    def _name(self, key: Key, word: object) -> str:
        if not NAME.fullmatch(str(word)):
            raise self.document.error(key, f"'{word}' is no name. Use up to 64 letters, digits, '_' and '-'.")
        return str(word)

    def _target(self, name: str, entry: dict[str, Any]) -> tuple[str, Spec]:
        if not isinstance(entry.get("type"), str):
            raise self.document.error(("nodes", name), f"'{name}' needs a 'type'. `engine nodes` lists them.")
        try:
            target = registry.target_of(entry["type"], self.folder)
            return target, spec_of(registry.load_class(target, self.folder))
        except Refused as error:
            raise self.document.error(("nodes", name, "type"), str(error)) from error

    def _changes(self, specs: dict[str, Spec]) -> dict[str, dict[str, Any]]:
        given = [(f"--set {address}", address, value) for address, value in self.overrides.params.items()]
        given = [change for change in given if not change[1].startswith(PREFIX)]
        if self.overrides.input is not None:
            readers = [name for name, spec in specs.items() if spec.is_source and "uri" in spec.params.model_fields]
            node = readers[0] if len(readers) == 1 else matching("source", readers)
            if node is None:
                raise Refused("-i: no node named 'source' takes a uri. Use --set NODE.uri=INPUT.")
            given.append(("-i", f"{node}.uri", self.overrides.input))
        changes: dict[str, dict[str, Any]] = {}
        for option, address, value in given:
            node, _, param = address.partition(".")
            where = Document(option)
            node = where.choice((), node, specs, "node")
            param = where.choice((), param, specs[node].params.model_fields, "parameter")
            changes.setdefault(node, {})[param] = (option, value)
        return changes

    def _params(self, name: str, value: Any, spec: Spec, changes: dict[str, Any]) -> tuple[Node, dict[str, Any]]:
        key = ("nodes", name, "params")
        values = self.document.mapping(key, value, spec.params.model_fields, "parameter")
        dropped = {other for param in changes for other in spec.kind.supersedes.get(param, ())}
        values = {param: given for param, given in values.items() if param not in dropped}
        from_file = values.keys() - changes.keys()
        for param, (option, changed) in changes.items():
            values[param], self.document.places[*key, param] = changed, option
        return check_params(spec, values, self.document, key, self.folder, from_file)

    def _host(self, name: str, entry: dict[str, Any]) -> str:
        return self._name(
            ("nodes", name, "process"), MAIN_PROCESS if entry.get("process") is None else entry["process"]
        )

    def _seconds(self, key: Key, value: Any) -> float:
        if type(value) not in (int, float) or not value > 0:
            raise self.document.error(key, f"{key[-1]} is a number of seconds above 0, not {value!r}.")
        return float(value)

    def _is_live(self, written: Any, nodes: list[Node]) -> bool:
        mode = self.document.choice(("mode",), "auto" if written is None else written, MODES, "mode")
        if self.overrides.mode:
            mode = Document("--mode").choice((), self.overrides.mode, MODES, "mode")
        return mode == "live" or (mode == "auto" and any(node.is_live() for node in nodes if isinstance(node, Source)))

    def _seed(self, written: Any) -> int:
        seed = next(value for value in (self.overrides.seed, written, 0) if value is not None)
        if type(seed) is not int or not 0 <= seed < 2**63:
            where = self.document if self.overrides.seed is None else Document("--seed")
            raise where.error(("seed",), f"a seed is a whole number from 0 to 2^63, not {seed!r}.")
        return seed
