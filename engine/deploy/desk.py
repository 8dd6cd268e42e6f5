"""What a console may see and do in a running pipeline. Use it on the leader's event loop."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.deploy import protocol as say
from engine.graph.model import Graph
from engine.graph.registry import load_class
from engine.graph.spec import Spec, spec_of
from engine.graph.tuning import tunables, tuned
from engine.kit.errors import EngineError
from engine.observe.preview import Preview, is_viewable
from engine.observe.summary import Tally
from engine.runtime.control import CONSOLE, Control
from engine.transport.codec import WireError

BROWSER = "browser:"


class Desk:
    """`pass_to` takes a message to a node's process, on whichever host."""

    def __init__(self, graph: Graph, tally: Tally, pass_to: Callable[[str, object], None]) -> None:
        self.graph, self.tally, self._pass_to = graph, tally, pass_to
        self.on_preview: Callable[[Preview], None] = lambda _: None
        self._changed = {name: set(vertex.overridden) for name, vertex in graph.nodes.items()}

    @cached_property
    def specs(self) -> dict[str, Spec]:
        folder = Path(self.graph.folder)
        return {name: spec_of(load_class(vertex.target, folder)) for name, vertex in self.graph.nodes.items()}

    @property
    def views(self) -> list[tuple[str, str]]:
        """The nodes and ports that can be shown."""
        ports = ((name, port, kind) for name, spec in self.specs.items() for port, kind in spec.outputs.items())
        return [(name, port) for name, port, kind in ports if is_viewable(kind) and not self.graph.nodes[name].muted]

    @property
    def browser_sources(self) -> list[str]:
        return [name for name in self.graph.sources if self.graph.nodes[name].params.get("uri") == BROWSER]

    @property
    def changed(self) -> dict[str, dict[str, Any]]:
        """By node, the parameters that options or the console have set."""
        nodes = self.graph.nodes
        return {
            node: {name: nodes[node].params[name] for name in sorted(names)}
            for node, names in self._changed.items()
            if names
        }

    def tunables(self, node: str) -> list[str]:
        return [] if self.graph.nodes[node].muted else tunables(self.specs[node])

    def values(self, node: str) -> dict[str, Any]:
        """The tunable parameters' values, as JSON would hold them."""
        params = self.specs[node].params.model_validate(self.graph.nodes[node].params)
        return params.model_dump(mode="json", include=set(self.tunables(node)))

    def change(self, node: str, param: str, value: Any) -> None:
        """Raises `EngineError` with what is wrong."""
        if node not in self.graph.nodes:
            raise EngineError("there is no such node.")
        if not self.tally.has_started:
            raise EngineError("the pipeline is still starting.")
        tuned(self.specs[node], self.graph.nodes[node].params, {param: value})
        self._pass_to(node, say.Deliver(node, Control.of(CONSOLE, {param: value}, is_change=True)))

    def remember(self, node: str, changes: dict[str, Any]) -> None:
        """Keep changes in the graph, so that a restarted process has them too."""
        tuned(self.specs[node], self.graph.nodes[node].params, changes)
        self.graph.nodes[node].params.update(changes)
        self._changed[node] |= changes.keys()

    def accepts(self, node: str, message: object) -> bool:
        if node not in self.specs or self.specs[node].control is None or self.graph.nodes[node].muted:
            return False
        try:
            Control.of(CONSOLE, message).read(self.specs[node].control)
        except WireError:
            return False
        return True

    def send(self, node: str, message: object) -> None:
        self._pass_to(node, say.Deliver(node, Control.of(CONSOLE, message)))

    def watch(self, node: str, port: str) -> None:
        """Ask for previews for the next few seconds."""
        self._pass_to(node, say.Watch(node, port))

    def feed(self, node: str, jpeg: bytes) -> None:
        self._pass_to(node, say.Feed(node, jpeg))
