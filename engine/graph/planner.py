"""Checking a pipeline under the options of one run, which gives its plan."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, get_args

from engine.contract.hooks import flags_of, implements
from engine.contract.params import BadParameter, coerced_for_plan
from engine.contract.spec import Spec, spec_of
from engine.graph import inputs as listed
from engine.graph import placement, topology
from engine.graph.blame import key_at_fault
from engine.graph.hooks import MayBeIdle, MayNeedSound, MaySend, PlanFlags, SplitsInputs
from engine.graph.options import RunOptions
from engine.graph.plan import DEFAULT_PATIENCE, RAY_DRIVER, Host, OnError, Plan, QueueKind, Traits, Vertex
from engine.graph.prune import without
from engine.graph.registry import target_of
from engine.graph.wiring import read_edges
from engine.kit.annotations import holds_events, leaf_fields
from engine.kit.errors import Refused, choose, folded, matching
from engine.kit.plugins import load_class
from engine.kit.variables import check_variables, fill
from engine.kit.yaml import Document, DocumentPlace, KeyPath
from engine.node import Node

MODES = ("auto", "lossless", "live")
_STDIN = ("-", "/dev/stdin", Path("/dev/stdin"))


class Planner:
    """Makes a plan. Its methods raise `Refused`, with the file and line at fault.

    Args:
        document: The pipeline, as `read_pipeline` gives it.
        classes: The classes of nodes that were added from Python, by node name.
        options: The options of this run.
    """

    def __init__(self, document: Document, classes: Mapping[str, type], options: RunOptions) -> None:
        self._document = replace(document, places=dict(document.places))
        self._classes = classes
        self._options = options
        self._top = document.data
        self._entries = document.data["nodes"]
        self._hosts = {name: placement.host_of(name, document) for name in self._entries}
        self._top_layer = 2 + max((place.layer for place in document.places.values()), default=0)
        self._sources = [name for name, entry in self._entries.items() if not entry.get("inputs")]

    def plan(self, needs_variables: bool = True) -> Plan:
        """With `needs_variables`, every `${NAME}` of the nodes that run on this machine must be set."""
        document = self._document
        options = self._options
        entries = self._entries
        if not entries:
            raise Refused("the pipeline has no nodes. Add a source, and what it feeds.")
        hosts = placement.read_hosts(self._top.get("processes"), dict.fromkeys(self._hosts.values()), options, document)
        here = options.host and choose(options.host, hosts, "process", "--process")
        own = [name for name, host in self._hosts.items() if host == here or not here]
        mode = document.choice(("mode",), self._top.get("mode") or "auto", MODES, "mode")
        mode = choose(options.mode, MODES, "mode", "--mode") if options.mode else mode

        # Another host's classes may not be installed here. They are imported only for the console, or to find the mode.
        needed = [*own, *(entries if options.console else self._sources if mode == "auto" else ())]
        specs = {name: self.spec(name, is_foreign=name not in own) for name in entries if name in needed}
        own_specs = {name: specs[name] for name in own}
        edges = {name: read_edges(name, entries[name].get("inputs"), entries, specs, document) for name in entries}
        changes = self._changes(specs)

        @cache
        def params_of(name: str) -> dict[str, Any]:
            return self.params(name, specs[name], changes.get(name, {}))

        @cache
        def node_of(name: str) -> Any:
            return self._node(name, specs[name], params_of(name))

        companions = placement.companions(document)
        senders = [] if options.keeps_files else [name for name in own if implements(specs[name].kind, MaySend)]
        senders = [name for name in senders if node_of(name).sends_results()]
        kept = without(edges, own_specs, options, companions, senders=senders)
        sources = [node_of(name) for name in self._sources if name in specs and (here or name in kept)]
        live = mode == "live" or (mode == "auto" and any(source.is_live() for source in sources))
        idle = _idle_reasons({name: node_of(name) for name in own if name in kept}, live)
        if idle and not options.console:  # The console can show the nodes that feed an idle one.
            with contextlib.suppress(Refused):  # If nothing else would be left, the idle nodes stay.
                kept = without(edges, own_specs, options, companions, idle, senders)

        vertices = {}
        for name, inputs in (edges if here else kept).items():
            vertex = Vertex(name, str(entries[name].get("type")), inputs, self._hosts[name])
            if name in specs:
                if needs_variables and name in own and name in kept and not options.ray:
                    self._require_variables(name, specs[name], params_of(name))
                vertex = replace(vertex, kind=specs[name].kind, params=params_of(name))
                vertex = self._completed(vertex, node_of(name), live, is_own=name in own, is_kept=name in kept)
            vertices[name] = vertex

        used_hosts = {vertex.host: hosts[vertex.host] for vertex in vertices.values()}
        if options.ray:
            used_hosts[RAY_DRIVER] = Host()
        keys = self._top.get("keys")
        plan = Plan(
            topology.arrange(vertices, document, live),
            live=live,
            seed=self._seed(),
            hosts=used_hosts,
            traits=self._traits(vertices, RAY_DRIVER if options.ray else here or ""),
            keys=str(document.place(("keys",)).folder / Path(str(keys)).expanduser()) if keys else None,
            patience=self._seconds(("patience",), self._top.get("patience", DEFAULT_PATIENCE)),
            notices=tuple(filter(None, idle.values())),
            input_name=options.input_name,
            copy=options.copy,
            copies=max(len(options.input_names), 1),
            has_console=options.console,
            is_traced=bool(options.trace),
        )
        placement.check_crossings(plan, options.embedded, document)
        return plan

    def target(self, name: str) -> str:
        """How another process imports the node's class. It is empty if none can, as for a class in a notebook."""
        kind = self._entries[name].get("type")
        if name in self._classes and kind == self._classes[name].__name__:
            return ""
        return target_of(kind, self._document.place(("nodes", name, "type")).folder)

    def spec(self, name: str, is_foreign: bool = False) -> Spec:
        key = ("nodes", name, "type")
        if not isinstance(self._entries[name].get("type"), str):
            raise self._document.error(key, f"'{name}' needs a 'type'. `engine nodes` lists them.")
        try:
            folder = self._document.place(key).folder
            return spec_of(self._classes.get(name) or load_class(self.target(name), folder, Node))
        except Refused as error:
            remedy = " Another host's node is imported only for --web, or if 'mode' is not set." * is_foreign
            raise self._document.error(key, f"{error}{remedy}") from error

    def params(self, name: str, spec: Spec, changes: Mapping[str, tuple[DocumentPlace, Any]]) -> dict[str, Any]:
        """The node's parameters with `changes` applied, in the form that the plan stores."""
        document = self._document
        key = ("nodes", name, "params")
        values = document.mapping(key, self._entries[name].get("params"), spec.params.model_fields, "parameter")
        for param, (place, value) in changes.items():
            values[param] = value
            document.replace_places((*key, param), place)
        places = {param: document.place((*key, param)) for param in values}
        for param, others in flags_of(spec.kind, PlanFlags).supersedes.items():
            for other in others:
                if values.get(param) is not None and other in values and places[other].layer < places[param].layer:
                    values[other] = spec.params.model_fields[other].default
                    document.places[*key, other] = places[param]
        return {
            param: coerced_for_plan(value, spec.annotation(param), places[param].folder)
            for param, value in values.items()
        }

    def reader(self, specs: Mapping[str, Spec]) -> str | None:
        """The source that `-i` applies to, or `None` if that source runs on another host."""
        readers = [name for name in self._sources if name not in specs or specs[name].input_param]
        name = readers[0] if len(readers) == 1 else matching("source", readers)
        if not readers:
            raise Refused("-i: no sources take an input. Give one an engine.Uri.")
        if not name:
            params = {each: specs[each].input_param if each in specs else "uri" for each in readers}
            settings = " ".join(f"--set {each}.{param}=INPUT" for each, param in params.items())
            raise Refused(
                f"-i: {len(readers)} sources take an input, and -i sets only one that is named 'source'. "
                f"Give each its own file or camera: {settings}"
            )
        return name if name in specs else None

    def inputs_in(self, uri: str) -> list[str]:
        specs = {name: self.spec(name) for name in self._sources}
        kind = specs[self.reader(specs) or ""].kind
        return list(kind.inputs_in(uri)) if implements(kind, SplitsInputs) else []

    def _completed(self, vertex: Vertex, node: Any, live: bool, is_own: bool, is_kept: bool) -> Vertex:
        """The vertex with everything that its node's class and parameters decide."""
        name = vertex.name
        flags = vertex.flags
        place = self._document.place
        timeout = self._entries[name].get("timeout")
        queue = self._queue(vertex)
        serves_all_inputs = flags.serves_all_inputs and live and len(self._options.input_names) > 1
        has_own_process = is_own and (flags.main_thread or serves_all_inputs)
        reads_stdin = fill(vertex.params.get(vertex.spec.input_param or "")) in _STDIN
        overridden = [key for key in vertex.params if place(("nodes", name, "params", key)).layer == self._top_layer]
        return replace(
            vertex,
            process=f"{vertex.host}.{name}" if has_own_process else vertex.host,
            timeout=None if timeout is None else self._seconds(("nodes", name, "timeout"), timeout),
            target=self.target(name),
            folder=str(place(("nodes", name, "type")).folder.absolute()),
            overridden=tuple(overridden),
            muted=is_own and not is_kept and not vertex.is_source,
            is_window=flags.needs_screen,
            on_error=self._on_error(name, node, live),
            queue=queue if live and is_kept else None,
            is_live=vertex.is_source and node.is_live(),
            needs_sound=is_kept and implements(node, MayNeedSound) and node.needs_sound(),
            needs_own_process=flags.main_thread or reads_stdin,
            serves_all_inputs=serves_all_inputs,
        )

    def _changes(self, specs: Mapping[str, Spec]) -> dict[str, dict[str, tuple[DocumentPlace, Any]]]:
        """The values that override the file's, by node and parameter. Options override a listed input's own values."""
        given = self._of_listed_input(specs)
        for address, value in self._options.params.items():
            place = DocumentPlace(f"--set {address}", layer=self._top_layer)
            if address.casefold().startswith(listed.PREFIX) and not matching("inputs", self._entries):
                name, address = listed.split_name(address[len(listed.PREFIX) :], self._options.input_names)
                if _input_named(name, tuple(self._options.input_names), place.text) != self._options.input_name:
                    continue
            given.append((place, address, value))
        if self._options.input is not None and (reader := self.reader(specs)):
            address = f"{reader}.{specs[reader].input_param}"
            given.append((DocumentPlace("-i", layer=self._top_layer), address, self._options.input))
        changes: dict[str, dict[str, tuple[DocumentPlace, Any]]] = {}
        for place, address, value in given:
            node, _, param = address.partition(".")
            if folded(node) == "source" and len(self._sources) == 1 and not matching(node, self._entries):
                node = self._sources[0]
            is_node = not address.startswith(placement.PREFIX)
            if is_node and (node := choose(node, self._entries, "node", place.text)) in specs:
                param = choose(param, specs[node].params.model_fields, "parameter", place.text)
                changes.setdefault(node, {})[param] = place, value
        return changes

    def _of_listed_input(self, specs: Mapping[str, Spec]) -> list[tuple[DocumentPlace, str, Any]]:
        name = self._options.input_name
        given = list[tuple[KeyPath, str, Any]]()
        entry = (self._top.get("inputs") or {}).get(name) if self._options.input is None else None
        for word, value in (entry or {}).items():
            if isinstance(value, dict):
                given += [(("inputs", name, word, param), f"{word}.{param}", item) for param, item in value.items()]
            elif value is not None and (reader := self.reader(specs)):
                given.append((("inputs", name, word), f"{reader}.{specs[reader].input_param}", value))
        layer = self._top_layer - 1
        return [(self._document.place(key)._replace(layer=layer), address, value) for key, address, value in given]

    def _node(self, name: str, spec: Spec, params: Mapping[str, Any]) -> Any:
        try:
            return spec.create(params)
        except BadParameter as error:
            text = str(BadParameter(name, error.name, error.reason))
            key = key_at_fault(spec, params, error, self._document, ("nodes", name, "params"))
            raise self._document.error(key, text) from None

    def _require_variables(self, name: str, spec: Spec, params: Mapping[str, Any]) -> None:
        for param, value in spec.with_variables(params).items():
            self._check_variables(value, ("nodes", name, "params", param), f"{name}.{param}")

    def _check_variables(self, value: Any, key: KeyPath, title: str) -> None:
        """Item by item, since each may have a line of its own."""
        if isinstance(value, dict | list):
            for word, item in value.items() if isinstance(value, dict) else enumerate(value):
                self._check_variables(item, (*key, word), title)
            return
        try:
            check_variables(value)
        except ValueError as error:
            raise self._document.error(key, f"{title}: {error}") from None

    def _traits(self, vertices: Mapping[str, Vertex], here: str) -> Traits:
        known = {name: vertex for name, vertex in vertices.items() if vertex.kind and not vertex.muted}
        windows = tuple(name for name, vertex in known.items() if vertex.is_window)
        edges = [edge for vertex in vertices.values() for edge in vertex.edges if edge.producer in known]
        return Traits(
            bool(windows or self._options.console or self._options.embedded),
            windows,
            tuple(name for name, vertex in known.items() if vertex.flags.witness),
            {edge.name: leaf_fields(known[edge.producer].spec.outputs[edge.port]) for edge in edges},
            tuple(edge.name for edge in edges if holds_events(known[edge.producer].spec.outputs[edge.port])),
            (here,) if self._options.console else (),
        )

    def _on_error(self, name: str, node: Any, live: bool) -> Any:
        written = self._entries[name].get("on_error")
        if written is None:
            return None
        key = ("nodes", name, "on_error")
        chosen = self._document.choice(key, written, get_args(OnError), "on_error")
        if chosen != "fail" and name in self._sources and not (live and node.is_live()):
            params = "nodes", name, "params"
            cause = "would begin again from its first frame, as it is no live source in live mode"
            raise self._document.error(
                key, f"after an error, '{name}' {cause}. Leave out its on_error.", [("mode",), params]
            )
        return chosen

    def _queue(self, vertex: Vertex) -> Any:
        written = self._entries[vertex.name].get("queue")
        if written is None or written is False:
            return None
        key = ("nodes", vertex.name, "queue")
        if vertex.is_source or vertex.spec.outputs or vertex.flags.main_thread:
            remedy = "To keep a slow node from holding up others, take its output with take: latest."
            raise self._document.error(key, f"'queue' is for a node that has inputs, and no output or window. {remedy}")
        if vertex.merges:
            raise self._document.error(key, "a node with take: each holds up no source, and takes no 'queue'.")
        return "auto" if written is True else self._document.choice(key, written, get_args(QueueKind), "queue")

    def _seconds(self, key: KeyPath, value: Any) -> float:
        if type(value) not in (int, float) or not value > 0:
            raise self._document.error(key, f"{key[-1]} is a number of seconds above 0, not {value!r}.")
        return float(value)

    def _seed(self) -> int:
        seed = next(value for value in (self._options.seed, self._top.get("seed"), 0) if value is not None)
        if type(seed) is not int or not 0 <= seed < 2**63:
            where = self._document if self._options.seed is None else Document("--seed")
            raise where.error(("seed",), f"a seed is a whole number from 0 to 2^63, not {seed!r}.")
        return seed


def _idle_reasons(nodes: Mapping[str, Any], live: bool) -> dict[str, str]:
    """What each node that has nothing to do in this run tells the user."""
    reasons = {name: node.why_idle(name, live) for name, node in nodes.items() if implements(node, MayBeIdle)}
    return {name: reason for name, reason in reasons.items() if reason is not None}


@lru_cache(maxsize=256)
def _input_named(word: str, names: tuple[str, ...], place: str) -> str:
    """Cached, because each of thousands of inputs asks the same."""
    return choose(word, names, "input", place)
