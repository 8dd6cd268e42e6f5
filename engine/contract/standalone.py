"""Running one node by itself, in the caller's loop, with no graph or threads."""

import asyncio
import atexit
import functools
import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np

from engine.context import Context, ContextState, SourceInfo
from engine.contract.clock import CallClock
from engine.contract.outputs import Outputs, kind_of, type_test
from engine.contract.spec import spec_of
from engine.frame import Frame, Stamp, frame_of
from engine.kit.action import Action
from engine.kit.annotations import non_null, type_name
from engine.kit.errors import Refused, choose
from engine.kit.ownership import snapshot
from engine.kit.timing import DEFAULT_RATE

_open: "weakref.WeakSet[StandaloneRunner]" = weakref.WeakSet()


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """The loop for `async` nodes. It has its own thread, because the caller's may be running a loop, as in
    a notebook.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=__name__, daemon=True).start()
    return loop


@atexit.register
def _close_all() -> None:
    for runner in list(_open):
        runner.close()


def _reader_for(annotation: Any) -> Callable[[Any], Any] | None:
    """The `sequence_from` of the message class that a port takes a sequence of. It reads other libraries' forms."""
    items = [item for kind in non_null(annotation) for part in get_args(kind) for item in non_null(part)]
    return next((item.sequence_from for item in items if hasattr(item, "sequence_from")), None)


def _read(reader: Callable[[Any], Any], value: Any, port: str) -> Any:
    try:
        return reader(value)
    except ValueError as error:
        raise Refused(f"{port}: {error}") from None


class StandaloneRunner:
    """The `NodeRunner` of a node that is called directly.

    It opens the node on first use, and puts files in the current folder.
    """

    def __init__(self, node: Any) -> None:
        self.node = node
        self.stopped = False
        self.finding = ""
        self._is_open = False

    def __del__(self) -> None:
        self.close()

    def new_context(self) -> Context:
        return Context("node", Path.cwd(), self, ContextState(), source=SourceInfo(DEFAULT_RATE))

    def open(self) -> None:
        if not self._is_open:
            self._spec = spec_of(type(self.node))
            self._spec.refill(self.node)
            self._outputs = Outputs(self._spec)
            self._claimed = set[Path]()
            self._tests = {name: type_test(port.type) for name, port in self._spec.inputs.items()}
            self._readers = {name: _reader_for(port.type) for name, port in self._spec.inputs.items()}
            self._clock = CallClock()
            self.node.context = self.new_context()
            self._resolved(type(self.node).open(self.node))
            self._is_open = True
            _open.add(self)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._resolved(type(self.node).close(self.node))

    def control(self, message: object) -> None:
        self.open()
        self._spec.check_control(message)
        self._resolved(type(self.node).on_control(self.node, message))

    def call(self, values: tuple[Any, ...], ports: dict[str, Any]) -> Any:
        """Bind a call's arguments to the node's ports, and run it. Arrays are copied, so the caller may reuse them."""
        self.open()
        spec = self._spec
        title = type(self.node).__name__
        if spec.is_source:
            raise Refused(f"{title} is a source, and takes no input. Loop over it: for frame in {title}(...).")
        time = None if "time" in spec.inputs else ports.pop("time", None)
        size = (0, 0) if "size" in spec.inputs else ports.pop("size", (0, 0))
        inputs = dict(zip(spec.inputs, values, strict=False))
        if len(inputs) < len(values) or inputs.keys() & ports.keys():
            raise Refused(f"{title} takes {', '.join(spec.inputs) or 'inputs by name'}, each once.")
        for name, value in ports.items():
            inputs[name if spec.any_input else choose(name, spec.inputs, "input", title)] = value
        if missing := [name for name, port in spec.inputs.items() if not port.optional and name not in inputs]:
            raise Refused(f"{title} needs its input '{missing[0]}'.")
        index = self.node.context.stamp.frame + 1
        time = self._clock.time_of(inputs.values()) if time is None else self._clock.set(float(time))
        for name, value in inputs.items():
            reader = self._readers.get(name)
            if reader and (isinstance(value, np.ndarray) or not self._tests[name](value)):
                inputs[name] = _read(reader, value, f"{title}'s '{name}'")
            elif isinstance(value, np.ndarray):
                is_picture = Frame in non_null(spec.port(name).type)
                inputs[name] = frame_of(value, index, time, f"{title}'s '{name}'") if is_picture else value.copy()
            if name in self._tests and not self._tests[name](inputs[name]):
                raise Refused(f"{title}'s '{name}' takes {type_name(spec.port(name).type)}, not {kind_of(value)}.")
        return self.run(inputs, Stamp(index, time, 0.0, *size))

    def run(self, inputs: Mapping[str, Any], stamp: Stamp) -> Any:
        """Process one frame's inputs. As in a pipeline, the node is skipped if a required input is `None`.

        If an input is a `Frame`, its stamp replaces `stamp`.
        """
        spec = self._spec
        self.node.context.stamp = next((value.stamp for value in inputs.values() if isinstance(value, Frame)), stamp)
        arguments = dict.fromkeys(spec.inputs) | snapshot(dict(inputs), [])
        if any(arguments[name] is None and not port.optional for name, port in spec.inputs.items()):
            return None
        outputs = self._outputs.split(self._resolved(self.node.process(**arguments)))
        return spec.bundle(**outputs) if outputs and spec.bundle else next(iter(outputs.values()), None)

    def frames(self) -> Iterator[Frame]:
        self.open()
        frames = self.node.produce()
        while True:
            frame = self._resolved(anext(frames, self)) if self._spec.is_async else next(frames, self)
            if frame is self:
                return
            if frame is not None:
                yield self._outputs.frame(frame)

    def _resolved(self, result: Any) -> Any:
        """The result, after waiting for it if the method was `async`."""
        if not inspect.isawaitable(result):
            return result

        async def wait() -> Any:
            return await result

        pending = asyncio.run_coroutine_threadsafe(wait(), _event_loop())
        # The collector may close a node on the loop's own thread, which cannot wait for itself.
        return None if threading.current_thread().name == __name__ else pending.result()

    # What the node's context asks for.

    def send(self, sender: str, node: str, message: object) -> None:
        raise Refused(f"there is no '{node}' to send to outside a pipeline.")

    def claim(self, node: str, file: str) -> Path:
        path = self.node.context.folder / file
        if os.path.lexists(path) and path not in self._claimed and not path.is_dir():
            raise Refused(f"{path} exists, and is never replaced. Move it, or name another file.")
        self._claimed.add(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        return Path(path)

    def keepsake(self, node: str, name: str) -> Path | None:
        """The node is never restarted."""
        return None

    def lend(self, node: str, shape: tuple[int, ...]) -> None:
        """There is no other process to share memory with."""

    def replay(self, source: str, action: Action) -> None:
        """There is no other node to repeat it to."""

    def adopt(self, node: str, values: dict[str, Any]) -> None:
        """There is no restart or console that would need the values."""

    def announce(self, node: str, text: str, time: float | None) -> None:
        """There is no console to show it."""

    def conclude(self, node: str, finding: str) -> None:
        self.finding = finding

    def stop(self) -> None:
        self.stopped = True
        self.node.context.stopping.set()
