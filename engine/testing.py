"""Run one node by itself, on a list of inputs.

outputs = run_node(Blur, [{"frame": frame} for frame in frames(images)], size=9)
"""

import asyncio
import inspect
import itertools
import shutil
import tempfile
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from engine.context import Action, Context, SourceInfo, Wiring
from engine.frame import Frame, Stamp
from engine.graph.spec import spec_of
from engine.kit.errors import EngineError
from engine.kit.ledger import Ledger
from engine.kit.ownership import snapshot
from engine.node import Node, Source
from engine.runtime.control import Control
from engine.runtime.outputs import Outputs


def frames(images: Iterable[np.ndarray], rate: float = 30) -> list[Frame]:
    """The images as the frames of a steady source."""
    return [Frame(image, index, index / rate) for index, image in enumerate(images)]


class Harness:
    """One open node, to be fed step by step in a `with` block.

    `sent` collects what it sends as (node, message), `finding` is what it concluded, and `stopped` says whether it
    asked to end the run. Values and messages are checked, sealed and rebuilt as they are in a pipeline.
    """

    def __init__(
        self,
        kind: type[Node],
        /,
        *,
        folder: Path | None = None,
        seed: int = 0,
        live: bool = False,
        restarted: bool = False,
        source: SourceInfo | None = None,
        peers: Iterable[str] = (),
        interactive: bool = False,
        unaligned: Iterable[str] = (),
        **params: Any,
    ) -> None:
        self._spec = spec_of(kind)
        self.node: Any = self._spec.create(params)
        self._cleanup = ExitStack()
        self._loop = asyncio.Runner()
        self._cleanup.callback(self._loop.close)
        self.folder = folder or Path(tempfile.mkdtemp())
        if not folder:  # also for a harness that is never entered
            self._cleanup.callback(weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True))
        self.sent: list[tuple[str, object]] = []
        self.replayed: list[Action] = []
        self.stopped, self.finding = False, ""
        self._outputs = Outputs(self._spec)
        self.node.context = Context(
            "node", self.folder, self, seed, live, restarted, frozenset(peers), source or SourceInfo(rate=30)
        )
        self.node.context.interactive = interactive
        self.node.context.inputs = dict.fromkeys(unaligned, Wiring(is_aligned=False))

    def __enter__(self) -> Self:
        with self._cleanup:
            self._finish(self.node.open())
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self._finish(self.node.close())

    def step(self, origins: Mapping[str, Stamp] | None = None, /, **inputs: Any) -> Any:
        """The output for one frame. As in a pipeline, the node is skipped if a required input is `None`.

        `origins` gives the frames of the inputs that were named as `unaligned`.
        """
        self.node.context.origins = origins or {}
        count = self.node.context.stamp.frame + 1
        frame = next((value for value in inputs.values() if isinstance(value, Frame)), None)
        self.node.context.stamp = frame.stamp if frame else Stamp(count, count / 30, 0.0, 0, 0)
        arguments = dict.fromkeys(self._spec.inputs) | snapshot(inputs, [])
        if any(arguments[name] is None and not port.optional for name, port in self._spec.inputs.items()):
            return None
        outputs = self._outputs.split(self._finish(self.node.process(**arguments)))
        return self._spec.bundle(**outputs) if outputs and self._spec.bundle else next(iter(outputs.values()), None)

    def produce(self) -> Iterator[Frame]:
        """A source's frames."""
        frames = self.node.produce()
        while True:
            frame = self._loop.run(_next(frames)) if self._spec.is_async else next(frames, None)
            if frame is None:
                return
            yield self._outputs.frame(frame)

    def control(self, message: object) -> None:
        """Deliver a control message. Raises `EngineError` if a pipeline would not."""
        if self._spec.control is None:
            raise EngineError(f"{self._spec.kind.__name__} has no on_control method.")
        self._finish(self.node.on_control(Control.of("test", message).read(self._spec.control, self._spec.known)))

    def send(self, sender: str, node: str, message: object) -> None:
        self.sent.append((node, Control.of(sender, message).read(type(message), self._spec.known)))

    def conclude(self, node: str, finding: str) -> None:
        self.finding = finding

    def claim(self, node: str, file: str) -> Path:
        """The folder is the test's own, so nothing in it is guarded."""
        path = self.folder / Ledger(self.folder).name_of(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def replay(self, source: str, action: Action) -> None:
        self.replayed.append(action)

    def stop(self) -> None:
        self.stopped = True
        self.node.context.stopping.set()

    def _finish(self, result: Any) -> Any:
        return self._loop.run(result) if inspect.iscoroutine(result) else result


def run_node(kind: type[Node], inputs: Iterable[Mapping[str, Any] | Any], /, **options: Any) -> list[Any]:
    """A node's output for each input: a dict by port, or the value of the first port. Options as for `Harness`."""
    first_port = next(iter(spec_of(kind).inputs))
    with Harness(kind, **options) as harness:
        return [harness.step(**(item if isinstance(item, Mapping) else {first_port: item})) for item in inputs]


def run_source(kind: type[Source], /, limit: int | None = None, **options: Any) -> list[Frame]:
    """A source's frames, `limit` at the most. Options as for `Harness`."""
    with Harness(kind, **options) as harness:
        return list(itertools.islice(harness.produce(), limit))


async def _next(frames: AsyncIterator[Frame]) -> Frame | None:
    return await anext(frames, None)
