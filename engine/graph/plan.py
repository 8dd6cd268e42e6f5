"""A checked run. It never changes, and without its nodes' classes it is plain data that any process can hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine.contract.hooks import flags_of
from engine.contract.spec import Spec, spec_of
from engine.graph.hooks import PlanFlags

Take = Literal["aligned", "previous", "latest", "fresh"]
OnError = Literal["skip", "restart", "fail"]

MAIN_PROCESS = "main"
RAY_DRIVER = "(driver)"
"""The host that starts a run on Ray, and collects its results."""
DEFAULT_TIMEOUT = 10.0
DEFAULT_PATIENCE = 30.0
LEAST_AHEAD = 0.001
MOST_AHEAD = 60.0


@dataclass(frozen=True)
class Edge:
    producer: str
    port: str
    consumer: str
    input: str
    take: Take = "aligned"
    label: str = ""
    """The port as the pipeline writes it, in lower case. Hosts agree on that without knowing each other's classes."""
    closes_loop: bool = False
    """Whether the producer waits, directly or not, for the consumer."""
    ahead: float = 0.0
    """The seconds of later values that the consumer also sees, unless the run is live."""

    @property
    def takes_newest(self) -> bool:
        return self.take in ("latest", "fresh")

    @property
    def name(self) -> str:
        return f"{self.consumer}.{self.input.casefold()}"


@dataclass(frozen=True)
class Vertex:
    """One node of a plan."""

    name: str
    type: str
    """As the user wrote it."""
    edges: tuple[Edge, ...] = ()
    process: str = MAIN_PROCESS
    timeout: float | None = None
    kind: Any = None
    """Its class, where that has been imported."""
    target: str = ""
    """How another process imports the class: `module:Class`, or `/absolute/file.py:Class`."""
    folder: str = ""
    """Where that module may lie."""
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """With each `${NAME}` as it was written. They may hold secrets all the same."""
    overridden: tuple[str, ...] = ()
    """The parameters that options have set."""
    source: str = ""
    """The source whose frames it handles."""
    lane: int = 0
    """0 if it sees every admitted frame; else the number of the `latest` branch that it lies in."""
    muted: bool = False
    """Left out on its own host. It only passes tickets on, so that every host sees the same graph."""
    is_window: bool = False
    on_error: OnError | None = None
    is_live: bool = False
    """Whether it is a camera, or the like."""
    needs_sound: bool = False
    needs_own_process: bool = False
    """Whether it needs the main thread or the standard input, which inputs cannot share."""
    serves_all_inputs: bool = False
    """Whether its process is one that every input's copy of this node runs in."""
    behind: tuple[float, ...] = ()
    """The seconds of each look-ahead that its frames pass on their way from the source, in order; none if live."""
    lead: float = 0.0
    """The seconds by which it may run ahead of the nodes that it feeds."""

    @property
    def spec(self) -> Spec:
        return spec_of(self.kind)

    @property
    def flags(self) -> PlanFlags:
        return flags_of(self.kind, PlanFlags)

    @property
    def host(self) -> str:
        """The `process:` that the user gave; a node that needs a process to itself has one beside that."""
        return self.process.partition(".")[0]

    @property
    def is_source(self) -> bool:
        return not self.edges


@dataclass(frozen=True)
class Host:
    address: str | None = None
    jpeg: int | None = 85
    """The quality of the frames that other hosts send here in live mode; `None` for exact pixels."""
    resources: dict[str, float] = field(default_factory=dict)
    stream_port: int | None = None


@dataclass(frozen=True)
class Traits:
    """What the nodes' classes say that matters beyond their own host. Each host tells the others what it knows."""

    is_interactive: bool = False
    windows: tuple[str, ...] = ()
    witnesses: tuple[str, ...] = ()
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Those of the messages on each edge, by the edge's name."""

    def __or__(self, other: "Traits") -> "Traits":
        is_interactive = self.is_interactive or other.is_interactive
        witnesses = {*self.witnesses, *other.witnesses}
        return Traits(is_interactive, self.windows + other.windows, (*witnesses,), self.fields | other.fields)


@dataclass(frozen=True)
class Plan:
    nodes: Mapping[str, Vertex]
    """Every node comes after those that it takes aligned inputs from."""
    live: bool
    seed: int
    hosts: Mapping[str, Host]
    traits: Traits
    keys: str | None = None
    patience: float = DEFAULT_PATIENCE
    """The seconds for which a lossless run waits when nothing moves."""
    notices: tuple[str, ...] = ()
    """Why nodes have nothing to do."""
    input_name: str = ""
    copy: int = 0
    copies: int = 1
    """How many inputs the command has, each with a plan of its own."""
    has_console: bool = False
    is_traced: bool = False

    @property
    def mode(self) -> str:
        return "live" if self.live else "lossless"

    @property
    def edges(self) -> Iterator[Edge]:
        return (edge for vertex in self.nodes.values() for edge in vertex.edges)

    @property
    def sources(self) -> list[str]:
        return [name for name, vertex in self.nodes.items() if vertex.is_source]

    @property
    def has_camera(self) -> bool:
        """Whether a source is live by nature, whatever the run's mode."""
        return any(vertex.is_live for vertex in self.nodes.values())

    @property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(vertex.process for vertex in self.nodes.values()))

    def within(self, process: str) -> list[Vertex]:
        return [vertex for vertex in self.nodes.values() if vertex.process == process]

    def crosses_sources(self, edge: Edge) -> bool:
        return self.nodes[edge.producer].source != self.nodes[edge.consumer].source

    def seen_from(self, host: str) -> "Plan":
        """Each other host is one process."""
        return self.with_nodes(lambda each: each if each.host == host else replace(each, process=each.host))

    def sent_to(self, place: str) -> "Plan":
        """With no classes, and only the parameters of this host or process."""
        return self.with_nodes(
            lambda each: replace(each, kind=None, params=each.params if place in (each.host, each.process) else {})
        )

    def with_nodes(self, change: Callable[[Vertex], Vertex]) -> "Plan":
        return replace(self, nodes={name: change(vertex) for name, vertex in self.nodes.items()})
