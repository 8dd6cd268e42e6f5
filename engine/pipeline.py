"""A graph of nodes, built in Python or read from a YAML file."""

import copy
import inspect
import io
import os
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

from engine.contract.params import is_uri
from engine.contract.spec import Spec, spec_of
from engine.graph.files import read_pipeline, remove_node
from engine.graph.inputs import checked_name, take_places
from engine.graph.options import RunOptions
from engine.graph.plan import DEFAULT_WITHIN, OnError, Plan, QueueKind
from engine.graph.planner import Planner
from engine.graph.registry import type_of
from engine.graph.wiring import read_edge
from engine.kit.addresses import has_credentials, is_address
from engine.kit.errors import Refused, choose, matching
from engine.kit.files import check_output_file, write_whole
from engine.kit.plugins import file_of
from engine.kit.yaml import Document, DocumentPlace, KeyPath
from engine.node import Node


class Output:
    """A node of a pipeline, which stands for its first output. Its attributes are its outputs by name."""

    def __init__(self, address: str, ports: Mapping[str, Any]) -> None:
        self._address = address
        self._ports = list(ports)

    def __getattr__(self, port: str) -> "Output":
        if port.startswith("_"):
            raise AttributeError(port)
        return Output(f"{self}.{choose(port, self._ports, f'output of {self._address!r}')}", {})

    def __dir__(self) -> list[str]:
        return self._ports

    def __repr__(self) -> str:
        return self._address


Input = Output | str | Mapping[str, str | float] | None


def latest(output: Output | str) -> Input:
    """An input that gets the newest value, from whichever frame."""
    return {"from": str(output), "take": "latest"}


def fresh(output: Output | str) -> Input:
    """As `latest`, but each value once."""
    return {"from": str(output), "take": "fresh"}


def nearest(output: Output | str, within: float = DEFAULT_WITHIN) -> Input:
    """An input that gets another source's value from closest to the frame's moment, at most `within` seconds off."""
    return {"from": str(output), "take": "nearest", "within": within}


def each(output: Output | str) -> Input:
    """An input of a node that runs once for each value of any input, whichever source that comes from."""
    return {"from": str(output), "take": "each"}


def previous(output: Output | str) -> Input:
    """An input that gets the value of the frame before. Name a node that is added later by a string."""
    return {"from": str(output), "take": "previous"}


def ahead(output: Output | str, seconds: float) -> Input:
    """An input that also sees the values of the next seconds, in `context.ahead`, unless the run is live."""
    return {"from": str(output), "ahead": seconds}


class Pipeline:
    """A graph of nodes. Running it does not change it, so it may be run again, or several times at once.

    Args:
        mode: `lossless` keeps every frame, and `live` keeps up with the source. By default a camera makes it live.
        seed: Seeds every node's `context.random`. The default is 0.
    """

    def __init__(self, *, mode: str | None = None, seed: int | None = None) -> None:
        top: dict[str, Any] = {"mode": mode, "seed": seed, "nodes": {}}
        self._document = Document("the pipeline", {key: value for key, value in top.items() if value is not None})
        self._classes: dict[str, type] = {}
        self._input_places: dict[str, dict[KeyPath, DocumentPlace]] = {}

    @classmethod
    def load(cls, config: str | Path) -> Self:
        """Read a pipeline from a YAML file, or by a shipped pipeline's name such as `basketball`."""
        pipeline = cls()
        pipeline._document = read_pipeline(config)
        pipeline._input_places = take_places(pipeline._document)
        return pipeline

    def __getitem__(self, name: str) -> Output:
        name = choose(name, self._entries, "node")
        return Output(name, self._planner().spec(name).outputs)

    @property
    def inputs(self) -> list[str]:
        """The names of the entries under the pipeline's `inputs:`."""
        return [name for name, entry in (self._document.data.get("inputs") or {}).items() if entry is not None]

    def add(
        self,
        name: str,
        node: Node,
        /,
        *,
        process: str | None = None,
        timeout: float | None = None,
        on_error: OnError | None = None,
        queue: bool | QueueKind | None = None,
        **inputs: Input,
    ) -> Output:
        """Add a node, and return its output for wiring into later nodes.

        Args:
            name: The node's name in this pipeline.
            node: Gives the class and the parameters. Each run makes its own instance, so this one never runs.
            process: The process to run it in. By default it runs in the main one.
            timeout: The seconds that it may spend on one frame.
            on_error: What an exception does: `skip` the frame, `restart` the node or `fail` the run.
            queue: For a slow node with no output: in live mode, no frame waits for it.
            **inputs: For each input port, what `add` returned for the producer, or a string such as `"tracker.tracks"`.
        """
        place = _place_of_call()
        checked_name(Document(place.text), (), name)
        if matching(name, self._entries):
            raise Refused(f"{place.text}: there is a node '{name}' already. Remove it first, or choose another name.")
        process = None if process is None else checked_name(Document(place.text), (), process)
        return self._put(name, node, inputs, place, process=process, timeout=timeout, on_error=on_error, queue=queue)

    def set(self, name: str, /, **params: Any) -> None:
        """Change some of a node's parameters."""
        spec = self._planner().spec(name := choose(name, self._entries, "node"))
        upper = Document(_place_of_call().text, {"nodes": {name: {"params": dict.fromkeys(params)}}})
        document = self._document.under(upper)  # Merging matches each name's spelling, and records this line.
        given = document.data["nodes"][name]["params"]
        given.update({matching(param, given) or param: value for param, value in params.items()})
        spec.create(Planner(document, self._classes, RunOptions()).params(name, spec, {}))
        self._document = document

    def remove(self, name: str) -> None:
        """Remove a node, and the inputs that it fed."""
        name = choose(name, self._entries, "node")
        remove_node(self._document, name, _place_of_call().text)
        self._classes.pop(name, None)

    def plan(self, options: RunOptions | None = None) -> Plan:
        """Check the whole pipeline for a run with these options. Raises `Refused`."""
        return self._planner(options).plan()

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write a YAML file that gives the same results.

        Args:
            path: The file to write. It may be an earlier, unedited result of `save`.
            overwrite: Also replace any other file.
        """
        path = Path(path).expanduser().absolute()
        text = io.StringIO()
        plan = self._plan_to_save()
        nodes = {}
        for name, entry in self._entries.items():
            vertex = plan.nodes[name]
            params = {key: _portable(value, vertex.spec, key, path.parent) for key, value in vertex.params.items()}
            kind = _relative(vertex.target, path.parent) if file_of(vertex.target) else entry["type"]
            nodes[name] = {key: value for key, value in (entry | {"type": kind, "params": params}).items() if value}
        keys: dict[str, Any] = {"keys": _relative(plan.keys, path.parent)} if plan.keys else {}
        if self.inputs:
            keys["inputs"] = {name: self._saved_input(name, plan, path.parent) for name in self.inputs}
        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        yaml.width = 120
        yaml.dump(to_jsonable_python(self._document.data | {"nodes": nodes} | keys), text)
        earlier = path.read_bytes() if path.is_file() else b""
        check_output_file(path, overwrite or earlier == _signed(earlier.partition(b"\n")[2]), (), "save")
        write_whole(path, _signed(text.getvalue().encode()))

    def inputs_in(self, uri: str) -> list[str]:
        """The separate inputs that the source finds in one, as in a folder of clips."""
        return self._planner().inputs_in(uri)

    def with_ends(
        self, source: Node | None, sink: Node | None, outputs: Mapping[str, Input], process: str
    ) -> "Pipeline":
        """A copy for one streamed run: `source` replaces the pipeline's source, and `sink` is added to take the
        `outputs`.
        """
        pipeline = Pipeline()
        place = DocumentPlace("stream")
        top = self._document.data | {"nodes": dict(self._entries)}
        pipeline._document = Document(self._document.name, top, dict(self._document.places))
        pipeline._classes = dict(self._classes)
        pipeline._input_places = self._input_places
        if source:
            sources = [name for name, entry in self._entries.items() if not entry.get("inputs")]
            name = sources[0] if len(sources) == 1 else matching("source", sources)
            if not name:
                raise Refused("stream: the input is for the only source, or for the one named 'source'.")
            left = self._entries[name].get("process")
            pipeline._put(name, source, {}, place, process=process, on_error="fail")
            if all(entry.get("process") != left for entry in pipeline._entries.values()) and top.get("processes"):
                top["processes"] = top["processes"] | {left: None}
        if sink:
            pipeline._put("(stream)", sink, outputs, place, process=process, timeout=float("inf"), on_error="fail")
        return pipeline

    @property
    def _entries(self) -> dict[str, Any]:
        return self._document.data["nodes"]

    def _plan_to_save(self, input_name: str = "") -> Plan:
        options = RunOptions(console=True, input_name=input_name)  # Under a console, no idle node is left out.
        return self._planner(options).plan(needs_variables=False)

    def _saved_input(self, name: str, common: Plan, folder: Path) -> dict[str, Any]:
        """An input's entry to save, with only the values that differ from the pipeline's."""
        shared = common.nodes
        own = self._plan_to_save(name).nodes
        entry: dict[str, Any] = {}
        for node, vertex in own.items():
            for key, value in vertex.params.items():
                if key not in shared[node].params or value != shared[node].params[key]:
                    entry.setdefault(node, {})[key] = _portable(value, vertex.spec, key, folder)
        return entry

    def _planner(self, options: RunOptions | None = None) -> Planner:
        options = options or RunOptions()
        places = self._document.places | self._input_places.get(options.input_name, {})
        return Planner(replace(self._document, places=places), self._classes, options)

    def _put(self, name: str, node: Node, inputs: Mapping[str, Input], place: DocumentPlace, **more: Any) -> Output:
        where = Document(place.text)
        key = ("nodes", name)
        if not isinstance(node, Node):
            hint = f"Add brackets: {node.__name__}()." if isinstance(node, type) else "Give one such as HsvMask()."
            raise where.error(key, f"'{name}' is no node. {hint}")
        spec = spec_of(type(node))
        wired = {}
        for port, given in inputs.items():
            if not isinstance(given, Output | str | Mapping | None):
                raise where.error(key, f"'{port}' takes what Pipeline.add returned, not a {type(given).__name__}.")
            port = port if spec.any_input else where.choice(key, port, spec.inputs, "input")
            wired[port] = str(given) if isinstance(given, Output) else copy.copy(given)
            if isinstance(given, Output):  # the rest are checked with the whole, since they may name later nodes
                producer = where.choice(key, str(given).partition(".")[0], self._entries, "node")
                specs = {producer: self._planner().spec(producer), name: spec}
                read_edge((*key, "inputs", port), wired[port], self._entries, specs, where)
        kind = type_of(type(node)) or type(node).__name__
        self._entries[name] = {"type": kind, "inputs": wired, "params": spec.values_of(node), **more}
        self._classes[name] = type(node)
        self._document.replace_places(key, place)
        return Output(name, spec.outputs)


def _place_of_call() -> DocumentPlace:
    """The line that called the method that calls this."""
    caller = inspect.stack(0)[2]
    return DocumentPlace(f"{Path(caller.filename).name}:{caller.lineno}")


def _portable(value: Any, spec: Spec, param: str, folder: Path) -> Any:
    if isinstance(value, list | tuple):
        return [_portable(item, spec, param, folder) for item in value]
    if isinstance(value, dict):
        return {key: _portable(item, spec, param, folder) for key, item in value.items()}
    if isinstance(value, Path) or (is_uri(spec.annotation(param)) and value and os.path.lexists(value)):
        return _relative(str(value), folder)
    if isinstance(value, str) and any(is_address(word) and has_credentials(word) for word in [value, *value.split()]):
        raise Refused(f"{spec.kind.__name__}.{param} holds a password, which is never saved. Write it as ${{NAME}}.")
    return value


def _relative(path: str, folder: Path) -> str:
    """The path relative to the folder, if it lies inside, so that the folder can be moved with its pipeline."""
    whole = Path(path).absolute()
    return f"./{whole.relative_to(folder).as_posix()}" if whole.is_relative_to(folder) else str(whole)


def _signed(body: bytes) -> bytes:
    return b"# Saved by engine.Pipeline (%08x)\n%s" % (zlib.crc32(body), body)
