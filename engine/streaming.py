"""A running pipeline's results, inside a Python program."""

import asyncio
import contextlib
import itertools
import math
import queue
import tempfile
import threading
import weakref
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from engine.deploy.leader import Leader
from engine.deploy.tuning import new_event_loop
from engine.frame import Stamp
from engine.graph import topology
from engine.graph.document import Document
from engine.graph.load import Overrides, load
from engine.graph.model import MAIN_PROCESS, Edge, Graph, Vertex
from engine.graph.registry import load_class
from engine.graph.spec import spec_of
from engine.graph.wiring import find_output
from engine.kit.errors import Failed, Refused
from engine.node import Node
from engine.observe.folder import RunFolder
from engine.observe.summary import Summary
from engine.runtime.ticket import Packed
from engine.transport import codec

_TAP = "(stream)"
_sessions: dict[int, "_Session"] = {}
_numbers = itertools.count()


class Tap(Node):
    """Hands each result to the program, and holds the pipeline until the program asks for the next."""

    session: int

    def process(self, value: Packed) -> None:
        _sessions[self.session].hand_over(value, self.context.stamp)


class _Session:
    """The run, on a thread of its own."""

    def __init__(self, graph: Graph, address: str, out: Path | None, overwrite: bool, whole: bool) -> None:
        self.results: queue.SimpleQueue[tuple[Any, Stamp] | None] = queue.SimpleQueue()
        self.asked = threading.Semaphore(0)
        self.summary: Summary | None = None
        self._is_closing = False
        self._number = next(_numbers)
        graph = self._tapped(graph, address, whole)
        self._cleanup = contextlib.ExitStack()
        folder = RunFolder(out or Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())), graph, overwrite)
        self._leader, self._loop = Leader(graph, folder, embedded=MAIN_PROCESS), new_event_loop()
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        _sessions[self._number] = self
        self._thread.start()

    def hand_over(self, value: Any, stamp: Stamp) -> None:
        if not self._is_closing:
            self.results.put(
                (
                    codec.decode(value.wire, self._type, value.buffers, self._known)
                    if type(value) is Packed
                    else value,
                    stamp,
                )
            )
            self.asked.acquire()

    def close(self) -> None:
        self._is_closing = True
        self.asked.release()
        with contextlib.suppress(RuntimeError):  # the run is already over
            self._loop.call_soon_threadsafe(self._leader.stop)
        if threading.current_thread() is threading.main_thread() or not threading.current_thread().daemon:
            self._thread.join()

    def _run(self) -> None:
        try:
            with self._cleanup, contextlib.closing(self._loop):
                self.summary = self._loop.run_until_complete(self._leader.run())
        finally:
            del _sessions[self._number]
            self.results.put(None)

    def _tapped(self, graph: Graph, address: str, whole: bool) -> Graph:
        specs = {name: spec_of(load_class(vertex.target, Path(graph.folder))) for name, vertex in graph.nodes.items()}
        node, port = find_output(address, specs, Document("stream"))
        self._type, self._known = specs[node].outputs[port], specs[node].known
        feeders = {edge.producer for edge in graph.edges}
        acting = [name for name, spec in specs.items() if name not in feeders and not spec.kind.only_writes_files]
        kept = graph.nodes if whole else topology.reachable([node, *acting], topology.upstream(graph.edges))
        edge = Edge(node, port, _TAP, "value")
        tap = Vertex(_TAP, "stream", f"{__name__}:Tap", {"session": self._number}, (edge,), timeout=math.inf)
        nodes = {name: vertex for name, vertex in graph.nodes.items() if name in kept} | {_TAP: tap}
        return replace(graph, nodes=topology.arrange(nodes, Document("stream")))


class Stream:
    """Iterate with `for` or `async for`. The run ends cleanly on `close()`, after a `with` block, or when dropped."""

    def __init__(self, session: _Session) -> None:
        self._session = session
        self._has_result = False
        self.close = weakref.finalize(self, session.close)
        """End the run, and wait until its files are closed."""
        self.stamp: Stamp | None = None
        """The source frame of the result that was yielded last."""

    @property
    def summary(self) -> Summary | None:
        """The run's figures, once it has ended."""
        return self._session.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if (value := self._take()) is None:
            raise StopIteration
        return value

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._results()

    async def _results(self) -> AsyncIterator[Any]:
        try:
            while (value := await asyncio.to_thread(self._take)) is not None:
                yield value
        finally:
            await asyncio.to_thread(self.close)

    def _take(self) -> Any:
        if not self.close.alive:
            return None
        if self._has_result:
            self._session.asked.release()
        result = self._session.results.get()
        self._has_result = result is not None
        if result is not None:
            value, self.stamp = result
            return value
        self.close()
        if self.summary is None or self.summary.errors:
            error = Refused if self.summary and self.summary.status == "refused" else Failed
            raise error(self.summary.errors[0].message if self.summary else "the engine broke down.")
        return None


def stream(
    config: str | Path,
    node: str,
    /,
    *,
    input: str | Path | int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    skip: Sequence[str] = (),
    headless: bool = True,
    mode: str | None = None,
    seed: int | None = None,
    **params: Any,
) -> Stream:
    """Run a pipeline and yield what `node` (or `node.port`) gives, leaving out frames for which it gave nothing.

    The keywords are `engine run`'s options. Any other sets parameters, as `tracker={"particles": 500}` or
    `**{"tracker.particles": 500}`. Without `out` no file is kept, and nodes that only serve files are left out.
    Raises `Refused` for a bad pipeline or input, and `Failed` after the last good result if the run fails.
    """
    changes: dict[str, Any] = {}
    for key, value in params.items():
        if "." not in key and not isinstance(value, Mapping):
            raise Refused(f"stream: '{key}' is no option. Set a parameter as NODE={{'PARAM': VALUE}}.")
        changes |= {key: value} if "." in key else {f"{key}.{name}": item for name, item in value.items()}
    skipped = [skip] if isinstance(skip, str) else skip
    graph = load(config, Overrides(None if input is None else str(input), changes, skipped, headless, mode, seed))
    return Stream(_Session(graph, node, None if out is None else Path(out), overwrite, whole=out is not None))
