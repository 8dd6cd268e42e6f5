"""One run of a pipeline, as Python programs, the command line and the console hold it."""

import asyncio
import contextlib
import contextvars
import logging
import queue
import tempfile
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

from engine.context import Upload
from engine.contract.hooks import implements
from engine.contract.params import BadParameter
from engine.frame import Stamp
from engine.graph.options import RunOptions
from engine.graph.plan import MAIN_PROCESS, RAY_DRIVER, Vertex
from engine.kit.errors import Failed, Refused, choose, matching
from engine.kit.files import FileIdentity
from engine.kit.plugins import is_importing
from engine.kit.variables import escape
from engine.observe.folder import RunFolder
from engine.observe.preview import Preview, ViewKey
from engine.observe.summary import Summary, Tally
from engine.observe.trace import Trace
from engine.pipeline import Output, Pipeline
from engine.runtime.ends import ArraySource, Outlet
from engine.supervise.console_feed import ConsoleNews
from engine.supervise.pool import ProcessPool
from engine.supervise.protocol import Deliver, Watch
from engine.supervise.ray.launcher import RayLauncher
from engine.supervise.ray.placement import Actors
from engine.supervise.supervisor import Supervisor
from engine.transport.codec import WireError
from engine.transport.control import ENGINE, PROGRAM, Control
from engine.transport.network import network_of

StreamedOutputs = Output | str | Sequence[Output | str]


class ChecksPicture(Protocol):
    def check_picture(self, size: tuple[int, int]) -> None:
        """Raise `ValueError` if parameters that were changed during the run do not fit this width and height."""


@dataclass(frozen=True)
class SharedResources:
    """What the runs of several inputs share. Its creator closes it."""

    pool: ProcessPool | None = None
    actors: Actors | None = None
    trace: Trace | None = None
    inputs: Set[FileIdentity] | None = None
    """The files that any of the runs reads, which none may replace."""


class _Results:
    """The state that a run's threads share with its `Run`. They hold no reference to the `Run`, so it can be garbage
    collected.
    """

    def __init__(self) -> None:
        self.waiting: queue.SimpleQueue[tuple[tuple[Any, ...], Stamp] | None] = queue.SimpleQueue()
        # Not a Semaphore, which loses a later wake-up if Ctrl-C interrupts its `release`.
        self.asked: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.ended = threading.Event()
        self.are_wanted = True
        self.summary: Summary | None = None
        self.on_preview: Callable[[Preview], Any] = lambda _: None

    def hand_over(self, values: tuple[Any, ...], stamp: Stamp) -> None:
        if self.are_wanted:
            self.waiting.put((values, stamp))
            self.asked.get()

    def discard(self) -> None:
        self.are_wanted = False
        self.asked.put(None)


class Run:
    """Iterate with `for` or `async for`. It ends cleanly on `close()`, after a `with` block, or when dropped.

    Making one checks everything, and raises `Refused`. `stream` also starts it.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        options: RunOptions,
        outputs: StreamedOutputs = (),
        images: Iterable[Any] | None = None,
    ) -> None:
        self._results = _Results()
        self._is_single = isinstance(outputs, Output | str)
        named = {str(place): output for place, output in enumerate(_listed(outputs))}
        source = None if images is None else ArraySource(images=lambda: images)
        outlet = Outlet(hand_over=self._results.hand_over) if named else None
        self.options = options
        self._pipeline = pipeline
        self.plan = pipeline.with_ends(source, outlet, named, options.embedded or MAIN_PROCESS).plan(options)
        self.tally = Tally(self.plan)
        """The figures so far."""
        self.stamp: Stamp | None = None
        """The source frame of the result that was yielded last."""
        self._changes: Mapping[str, Mapping[str, Any]] = {}
        self.on_console_news: Callable[[ConsoleNews], None] = lambda _: None
        """Gets pictures, events and other hosts' warnings, on another thread. Set it before the start."""
        self.refusal = ""
        """Why the run could not be started. The caller of `start` sets it."""
        self._has_result = False
        self.has_started = False

    def start(self, shared: SharedResources | None = None) -> Self:
        if is_importing.get():
            raise Refused(
                'a file that defines a node starts a run when imported. Put that under if __name__ == "__main__".'
            )
        plan = self.plan
        options = self.options
        network = None
        shared = shared or SharedResources(actors=Actors(options.ray, [plan]) if options.ray else None)
        launcher = RayLauncher(plan, shared.actors) if shared.actors else None
        if launcher:
            network = launcher.network
        elif options.host:
            addresses = {name: host.address for name, host in plan.hosts.items()}
            network = network_of(choose(options.host, addresses, "process"), addresses, options.keys or plan.keys)
            network = replace(network, stream_ports={name: host.stream_port for name, host in plan.hosts.items()})
        with contextlib.ExitStack() as cleanup, contextlib.ExitStack() as undoing:
            out = options.out if options.keeps_files else Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            folder = RunFolder(out, plan, options.overwrite, shared.inputs, options.resume)
            undoing.callback(folder.files.undo)
            trace = shared.trace
            if trace is None and options.trace:
                if options.trace.parent.resolve() == folder.path.resolve():
                    folder.assign("--trace", options.trace.name)
                trace = Trace(options.trace, [plan], options.overwrite)
                cleanup.callback(trace.close)
            seen = plan.seen_from(network.here) if network else plan
            supervisor = self._supervisor = Supervisor(
                seen, folder, self.tally, options.embedded, network, trace=trace, pool=shared.pool
            )
            results = self._results
            supervisor.bus.on_preview = lambda preview: results.on_preview(preview)
            supervisor.console_feed.on_news = self.on_console_news
            for node, changes in self._changes.items():
                supervisor.bus.remember(node, dict(changes))
            undoing.pop_all()
            arguments = _supervise, supervisor, launcher, self._results, cleanup.pop_all()
        thread = threading.Thread(target=contextvars.copy_context().run, args=arguments, name="engine", daemon=True)
        self._close = weakref.finalize(self, _close, supervisor, self._results, thread)
        for notice in () if plan.copy else plan.notices:  # The other inputs' are the same.
            contextvars.Context().run(logging.getLogger("engine").info, "%s", notice)
        self.has_started = True
        thread.start()
        return self

    def again(self, out: Path | None, overwrite: bool) -> "Run":
        """A new run with the same options and the current parameters, not yet started."""
        run = Run(self._pipeline, replace(self.options, out=out, overwrite=overwrite, trace=None))
        run._changes = self.changes
        run.on_console_news = self.on_console_news
        return run

    def set(self, node: Output | str, /, **params: Any) -> None:
        """Change parameters before the node's next frame. Raises `Refused` for a value that it cannot take.

        If the node then does not read a new value, a warning is logged.
        """
        self.change(node, params, PROGRAM)

    def change(self, node: Output | str, params: Mapping[str, Any], sender: str, is_deferred: bool = False) -> None:
        """As `set`, on behalf of `sender`. Only the calling program's values may name environment variables.

        Nothing is stored until the change is known to be valid and sendable, so a refused change has no effect.
        A deferred change is only stored, for `again`.
        """
        vertex = self._vertex(node)
        changes = {choose(name, vertex.spec.params.model_fields, "parameter"): value for name, value in params.items()}
        if sender != PROGRAM:
            changes = escape(changes)
        try:
            checked = vertex.spec.tuned(self.params(node), changes)
            vertex.spec.require_variables(changes)
            stamp = self.tally.of(vertex.source).last
            if stamp and stamp.width and implements(checked, ChecksPicture):
                checked.check_picture((stamp.width, stamp.height))
        except BadParameter as error:
            raise BadParameter(vertex.name, error.name, error.reason) from None
        except ValueError as error:
            raise BadParameter(vertex.name, "", str(error)) from None
        written = vertex.spec.written_in(checked)
        changes = {name: written.get(name, getattr(checked, name)) for name in changes}
        try:
            control = Control.of(sender, changes, is_change=True)
        except WireError as error:
            raise BadParameter(vertex.name, ", ".join(changes), str(error)) from None
        if self.has_started:
            self._supervisor.bus.remember(vertex.name, changes)
            if not is_deferred:
                self._route(Deliver(vertex.name, control))
        else:
            self._changes = {**self._changes, vertex.name: {**self._changes.get(vertex.name, {}), **changes}}

    def send(self, node: Output | str, message: object, sender: str = PROGRAM) -> None:
        """Pass a message to the node's `on_control`, before its next frame."""
        vertex = self._vertex(node)
        vertex.spec.check_control(message)
        self._route(Deliver(vertex.name, Control.of(ENGINE if isinstance(message, Upload) else sender, message)))

    def watch(self, view: ViewKey, on_preview: Callable[[Preview], Any]) -> None:
        """Ask for previews of an output for the next few seconds. The latest callback gets all previews, on another
        thread.
        """
        self._results.on_preview = on_preview
        self._route(Watch(*view))

    def stall_reason(self) -> str:
        """Why no frames move, if they do not."""
        return self._supervisor.stall_reason() if self.has_started else ""

    def opening_nodes(self) -> list[str]:
        """The nodes that are in their `open` now."""
        return self._supervisor.opening_nodes() if self.has_started else []

    def pending_changes(self) -> list[tuple[str, str]]:
        """The nodes and parameters that have been changed, and have seen no frame since."""
        return self._supervisor.bus.pending() if self.has_started and not self.summary else []

    @property
    def folder(self) -> Path | None:
        return self._supervisor.folder.path if self.has_started else self.options.out

    def params(self, node: Output | str) -> dict[str, Any]:
        """A node's given parameters, with the changes made so far."""
        vertex = self._vertex(node)
        return {**vertex.params, **self.changes.get(vertex.name, {})}

    @property
    def changes(self) -> Mapping[str, Mapping[str, Any]]:
        return self._supervisor.bus.changes if self.has_started else self._changes

    @property
    def summary(self) -> Summary | None:
        """The figures and the outcome, once it has ended."""
        return self._results.summary

    def stop(self, at_once: bool = False) -> None:
        """Admit no more frames, and finish those in flight. With `at_once`, a second call ends the run without
        finishing them.
        """
        (self._supervisor.interrupt if at_once else self._supervisor.stop)()

    def wait(self) -> Summary:
        """Run to the end, discarding the streamed results. Raises the same errors as iterating does."""
        self._results.discard()
        self._results.ended.wait()
        return self._outcome()

    def close(self) -> None:
        """End the run, and wait until its files are closed."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        result = self._take()
        if result is None:
            raise StopIteration
        return result

    async def __aiter__(self) -> AsyncIterator[Any]:
        try:
            while (result := await asyncio.to_thread(self._take)) is not None:
                yield result
        finally:
            await asyncio.to_thread(self.close)

    def _take(self) -> Any:
        if not self._close.alive:
            return None
        if self._has_result:
            self._has_result = False
            self._results.asked.put(None)
        result = self._results.waiting.get()
        if result is None:
            self._outcome()
            return None
        values, self.stamp = result
        self._has_result = True
        return values[0] if self._is_single else values

    def _outcome(self) -> Summary:
        self.close()
        assert self.summary
        if self.summary.errors:
            raise (Refused if self.summary.status == "refused" else Failed)(self.summary.errors[0].message)
        return self.summary

    def _vertex(self, node: Output | str) -> Vertex:
        return self.plan.nodes[choose(str(node).partition(".")[0], self.plan.nodes, "node")]

    def _route(self, message: Deliver | Watch) -> None:
        if self.has_started:
            self._supervisor.call(self._supervisor.bus.route, message)


def _listed(outputs: Any) -> list[Any]:
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def _supervise(
    supervisor: Supervisor, launcher: RayLauncher | None, results: _Results, cleanup: contextlib.ExitStack
) -> None:
    try:
        with launcher.launched(supervisor) if launcher else contextlib.nullcontext():
            supervisor.run()
    finally:
        with cleanup:
            summary = supervisor.folder.finish(supervisor.summary())
        results.summary = summary
        results.waiting.put(None)
        results.ended.set()


def _close(supervisor: Supervisor, results: _Results, thread: threading.Thread) -> None:
    results.discard()
    supervisor.stop()
    # The collector may drop a run on one of its own threads, which are all daemons.
    if not threading.current_thread().daemon:
        thread.join()


def stream(
    pipeline: Pipeline | str | Path,
    outputs: StreamedOutputs = (),
    /,
    *,
    input: str | Path | int | Iterable[Any] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    skip: Output | str | Sequence[Output | str] = (),
    headless: bool = True,
    mode: str | None = None,
    seed: int | None = None,
    ray: str | None = None,
    **params: Any,
) -> Run:
    """Start a pipeline, and return a `Run` that yields its results frame by frame.

    Frames for which no requested output gave anything are left out.

    Args:
        pipeline: A `Pipeline`, a YAML file, or a shipped pipeline's name.
        outputs: `NODE` or `NODE.PORT`, whose values are yielded. A list of them yields a tuple for each frame.
        input: A URI, the name of one of the pipeline's `inputs`, or any iterable of BGR arrays or frames.
        out: The output folder. Without it no file is kept, and nodes that only serve files are left out.
        overwrite: Replace earlier results in `out`.
        skip: Nodes to leave out, with whatever only feeds them.
        headless: Leave out the nodes that open windows.
        mode: `lossless` or `live`, in place of the pipeline's mode.
        seed: Replaces the pipeline's seed.
        ray: The address of a Ray cluster to run on.
        **params: Parameters by node, as in `tracker={"particles": 500}`.

    Raises:
        Refused: The pipeline or its input is bad.
        Failed: The run failed part way. It is raised by iterating, after the last good result.
    """
    if not isinstance(pipeline, Pipeline | str | Path):
        raise Refused(f"stream takes a Pipeline, a file or a shipped pipeline's name, not a {type(pipeline).__name__}.")
    if not all(isinstance(each, Output | str) for each in _listed(outputs)):
        raise Refused("stream: name an output as 'NODE' or 'NODE.PORT', or by what Pipeline.add returned.")
    if not isinstance(input, str | Path | int | Iterable | None):
        raise Refused(f"stream: the input is a URI or an iterable of arrays, not a {type(input).__name__}.")
    changes: dict[str, Any] = {}
    for key, value in params.items():
        if "." not in key and not isinstance(value, Mapping):
            raise Refused(f"stream: '{key}' is no option. Set a parameter as NODE={{'PARAM': VALUE}}.")
        changes |= {key: value} if "." in key else {f"{key}.{name}": item for name, item in value.items()}
    uri, images = (str(input), None) if isinstance(input, str | Path | int) else (None, input)
    pipeline = pipeline if isinstance(pipeline, Pipeline) else Pipeline.load(pipeline)
    if input is None and len(pipeline.inputs) > 1:
        raise Refused(f"stream follows one input. Name it as input=: {', '.join(pipeline.inputs)}.")
    name = "".join(pipeline.inputs) if input is None else matching(uri, pipeline.inputs) or ""
    options = RunOptions(
        input=None if name else uri,
        input_name=name,
        params=changes,
        skip=[str(name) for name in _listed(skip)],
        headless=headless or bool(ray),
        mode=mode,
        seed=seed,
        out=None if out is None else Path(out),
        overwrite=overwrite,
        keeps_files=out is not None,
        ray=ray,
        embedded=RAY_DRIVER if ray else MAIN_PROCESS,
    )
    return Run(pipeline, options, outputs, images).start()
