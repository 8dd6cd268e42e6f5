"""A checked run. It never changes, and without its nodes' classes it is plain data that any process can hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine.contract.hooks import flags_of
from engine.contract.spec import Spec, spec_of
from engine.graph.hooks import PlanFlags

Take = Literal["aligned", "previous", "latest", "fresh", "nearest", "each"]
OnError = Literal["skip", "restart", "fail"]
QueueKind = Literal["auto", "state", "event"]

MAIN_PROCESS = "main"
RAY_DRIVER = "(driver)"
"""The host that starts a run on Ray, and collects its results."""
DEFAULT_TIMEOUT = 10.0
"""Seconds that a node may spend on one frame, in live mode or once the run is stopping."""
DEFAULT_PATIENCE = 30.0
"""Seconds that a lossless run waits when nothing moves."""
MIN_AHEAD = 0.001
"""Seconds."""
MAX_AHEAD = 60.0
"""Seconds. Frames wait in memory for this long."""
DEFAULT_WITHIN = 0.05
"""Seconds. At 10 frames a second or more, the nearest frame of another camera is always this close."""
MAX_WITHIN = 10.0
"""Seconds."""


@dataclass(frozen=True)
class Edge:
    producer: str
    port: str
    consumer: str
    input: str
    take: Take = "aligned"
    label: str = ""
    """The port as the pipeline names it, in lower case. Hosts can agree on this without importing each
    other's classes.
    """
    closes_loop: bool = False
    """Whether the producer waits, directly or not, for the consumer."""
    ahead: float = 0.0
    """The seconds of later values that the consumer also sees, unless the run is live."""
    within: float = 0.0
    """For `nearest`: the most seconds between the two frames."""

    @property
    def takes_newest(self) -> bool:
        return self.take in ("latest", "fresh")

    @property
    def is_in_step(self) -> bool:
        """Whether the consumer waits for one ticket on this edge for each of its own frames."""
        return self.take in ("aligned", "previous")

    @property
    def drives(self) -> bool:
        """Whether what comes on this edge makes the consumer run."""
        return self.take in ("aligned", "each")

    @property
    def name(self) -> str:
        return f"{self.consumer}.{self.input.casefold()}"


@dataclass(frozen=True)
class Vertex:
    """One node of a plan."""

    name: str
    type: str
    """The `type:` as the user wrote it."""
    edges: tuple[Edge, ...] = ()
    process: str = MAIN_PROCESS
    timeout: float | None = None
    kind: Any = None
    """Its class, if this process has imported it."""
    target: str = ""
    """How another process imports the class: `module:Class`, or `/absolute/file.py:Class`."""
    folder: str = ""
    """A folder in which to look for the class's module."""
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Each `${NAME}` is still unfilled. Other values may hold secrets, so they are kept out of the `repr`."""
    overridden: tuple[str, ...] = ()
    """The parameters that options have set."""
    source: str = ""
    """The source whose frames it handles, or the merging node whose stream it lies in."""
    lane: int = 0
    """0 if it sees every admitted frame; else the number of the `latest` branch that it lies in."""
    muted: bool = False
    """Whether its own host has left it out. It then only forwards tickets, so that every host sees the same graph."""
    is_window: bool = False
    on_error: OnError | None = None
    queue: QueueKind | None = None
    """What the delivery queue that it runs behind takes its inputs for. It is `None` in lossless mode."""
    is_live: bool = False
    """Whether it is a source whose frames come whether or not they are read, such as a camera."""
    needs_sound: bool = False
    needs_own_process: bool = False
    """Whether it needs the main thread or the standard input, which inputs cannot share."""
    serves_all_inputs: bool = False
    """Whether its process is one that every input's copy of this node runs in."""
    behind: tuple[float, ...] = ()
    """The seconds of each look-ahead between the source and this node, in order. It is empty in live mode."""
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
        """The `process:` that the user gave. A node that needs its own process has `HOST.NODE` as its process."""
        return self.process.partition(".")[0]

    @property
    def is_source(self) -> bool:
        return not self.edges

    @property
    def merges(self) -> bool:
        """Whether it runs once for each value of several sources, and so begins a stream of its own."""
        return any(edge.take == "each" for edge in self.edges)


@dataclass(frozen=True)
class Host:
    """One entry of the `processes:` table."""

    address: str | None = None
    jpeg: int | None = 85
    """The quality of the frames that other hosts send here in live mode; `None` for exact pixels."""
    resources: dict[str, float] = field(default_factory=dict)
    stream_port: int | None = None


@dataclass(frozen=True)
class Traits:
    """Facts about one host's node classes that the other hosts need. Each host sends its own to the rest."""

    is_interactive: bool = False
    windows: tuple[str, ...] = ()
    witnesses: tuple[str, ...] = ()
    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The fields of the messages on each edge, by the edge's name."""
    events: tuple[str, ...] = ()
    """The edges whose messages are events."""
    console_hosts: tuple[str, ...] = ()
    """The hosts that serve a console. Where all of a run is on one machine, its name is empty."""

    def __or__(self, other: "Traits") -> "Traits":
        is_interactive = self.is_interactive or other.is_interactive
        witnesses = {*self.witnesses, *other.witnesses}
        fields = self.fields | other.fields
        windows = self.windows + other.windows
        events = self.events + other.events
        return Traits(is_interactive, windows, (*witnesses,), fields, events, self.console_hosts + other.console_hosts)


@dataclass(frozen=True)
class Plan:
    nodes: Mapping[str, Vertex]
    """Every node comes after those whose outputs make it run."""
    live: bool
    seed: int
    hosts: Mapping[str, Host]
    traits: Traits
    keys: str | None = None
    patience: float = DEFAULT_PATIENCE
    """The seconds for which a lossless run waits when nothing moves."""
    notices: tuple[str, ...] = ()
    """For the user: why some nodes have nothing to do."""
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
    def streams(self) -> list[str]:
        """The nodes that have a gate: the sources, and those that merge sources."""
        return [name for name, vertex in self.nodes.items() if vertex.source == name]

    @property
    def has_camera(self) -> bool:
        """Whether a source is live by nature, whatever the run's mode."""
        return any(vertex.is_live for vertex in self.nodes.values())

    @property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(vertex.process for vertex in self.nodes.values()))

    def within(self, process: str) -> list[Vertex]:
        """The nodes of one process."""
        return [vertex for vertex in self.nodes.values() if vertex.process == process]

    def crosses_sources(self, edge: Edge) -> bool:
        return self.nodes[edge.producer].source != self.nodes[edge.consumer].source

    def needs_host(self, host: str, other: str) -> bool:
        """Whether `host` must wait while `other` is away.

        Live, a host can do without one that only feeds it from another source, such as one of several cameras.
        """
        streams = {vertex.source for vertex in self.nodes.values() if vertex.host == host}
        theirs = [vertex for vertex in self.nodes.values() if vertex.host == other]
        if not (self.live and streams and theirs):
            return True
        feeds_it = any(self.nodes[edge.producer].source in streams for vertex in theirs for edge in vertex.edges)
        return feeds_it or any(vertex.source in streams for vertex in theirs)

    def seen_from(self, host: str) -> "Plan":
        """The plan as one host sees it, with each other host's processes merged into one."""
        return self.with_nodes(lambda each: each if each.host == host else replace(each, process=each.host))

    def sent_to(self, place: str) -> "Plan":
        """The plan to send to a host or process. It has no classes, and only the parameters of the nodes that run
        there.
        """
        return self.with_nodes(
            lambda each: replace(each, kind=None, params=each.params if place in (each.host, each.process) else {})
        )

    def with_nodes(self, change: Callable[[Vertex], Vertex]) -> "Plan":
        return replace(self, nodes={name: change(vertex) for name, vertex in self.nodes.items()})
