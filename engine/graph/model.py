"""A checked pipeline. It is plain data, so a worker can hold it without importing other processes' nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Take = Literal["aligned", "previous", "latest", "fresh"]

MAIN_PROCESS = "main"
DEFAULT_TIMEOUT = 10.0
DEFAULT_PATIENCE = 30.0


@dataclass(frozen=True)
class Edge:
    producer: str
    port: str
    consumer: str
    input: str
    take: Take = "aligned"
    closes_loop: bool = False
    """Whether the producer waits, directly or not, for the consumer."""
    fields: tuple[str, ...] = ()
    """Those of the messages that the producer declares."""

    @property
    def takes_newest(self) -> bool:
        return self.take in ("latest", "fresh")


@dataclass(frozen=True)
class Vertex:
    name: str
    type: str
    """As the user wrote it."""
    target: str
    """`module:Class`, or `/absolute/file.py:Class`."""
    params: dict[str, Any]
    edges: tuple[Edge, ...] = ()
    process: str = MAIN_PROCESS
    timeout: float | None = None
    source: str = ""
    """The source whose frames it handles."""
    lane: int = 0
    """0 if it sees every admitted frame; else the number of the `latest` branch that it lies in."""
    muted: bool = False
    """Left out on its own host. It only passes tickets on, so that every host sees the same graph."""
    is_window: bool = False
    is_witness: bool = False
    overridden: tuple[str, ...] = ()
    """The parameters that options have set."""

    @property
    def host(self) -> str:
        """The `process:` that the user gave; a node that needs a main thread has a process beside that one."""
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


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, Vertex]
    """Every node comes after those that it takes aligned inputs from."""
    live: bool
    seed: int
    folder: str
    """Where the pipeline file lies."""
    interactive: bool = False
    hosts: dict[str, Host] = field(default_factory=dict)
    keys: str | None = None
    patience: float = DEFAULT_PATIENCE
    """The seconds for which a lossless run waits for a host that is out of reach."""
    copy: int = 0
    has_console: bool = False
    is_traced: bool = False

    @property
    def edges(self) -> Iterator[Edge]:
        return (edge for vertex in self.nodes.values() for edge in vertex.edges)

    @property
    def sources(self) -> list[str]:
        return [name for name, vertex in self.nodes.items() if vertex.is_source]

    @property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(vertex.process for vertex in self.nodes.values()))

    def within(self, process: str) -> list[Vertex]:
        return [vertex for vertex in self.nodes.values() if vertex.process == process]

    def crosses_sources(self, edge: Edge) -> bool:
        return self.nodes[edge.producer].source != self.nodes[edge.consumer].source
