"""Run one node by itself, on a list of inputs.

outputs = run_node(Blur, [{"frame": frame} for frame in frames(images)], size=9)
"""

import itertools
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from engine.context import Context, ContextState, SourceInfo, Wiring
from engine.contract.spec import spec_of
from engine.contract.standalone import StandaloneRunner
from engine.frame import Frame, Stamp
from engine.kit.action import Action
from engine.kit.ledger import Ledger
from engine.kit.timing import DEFAULT_RATE
from engine.node import Node, Source
from engine.transport.control import Control

_DEFAULT_SIZE = 1280, 720
"""The source frame's width and height, if no input is a frame."""


def frames(images: Iterable[np.ndarray], rate: float = DEFAULT_RATE) -> list[Frame]:
    """Wrap BGR images as the frames of a source with `rate` frames a second."""
    return [Frame(image, index, index / rate) for index, image in enumerate(images)]


class Harness(StandaloneRunner):
    """Feeds one node step by step, in a `with` block. Values and messages are treated as in a pipeline.

    `sent` collects what the node sends, as (node, message). `finding` is what it concluded, and `stopped` says whether
    it asked to end the run.

    Args:
        kind: The node's class.
        folder: The output folder. By default it is a temporary one.
        seed: Seeds `context.random`.
        live: Sets `context.live`.
        restarted: Sets `context.restarted`.
        source: Sets `context.source`. By default the rate is 30.
        peers: The names of the nodes that it may send to.
        interactive: Sets `context.interactive`.
        unaligned: The inputs to treat as wired with a `take`.
        **params: The node's parameters.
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
        super().__init__(None)
        self.node = spec_of(kind).create(params)
        self.folder = folder or Path(tempfile.mkdtemp())
        self._cleanup = ExitStack()
        if not folder:  # also for a harness that is never entered
            self._cleanup.callback(weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True))
        self.sent: list[tuple[str, object]] = []
        self.replayed: list[Action] = []
        self._state = ContextState(frozenset(peers))
        context = Context("node", self.folder, self, self._state, seed, live, restarted)
        self.node.context = context
        context.source = source or SourceInfo(DEFAULT_RATE)
        context.interactive = interactive
        context.inputs = dict.fromkeys(unaligned, Wiring(is_aligned=False))

    def __enter__(self) -> Self:
        with self._cleanup:
            self.open()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self.close()

    def new_context(self) -> Context:
        return self.node.context

    def step(self, origins: Mapping[str, Stamp] | None = None, /, **inputs: Any) -> Any:
        """The output for one frame. `origins` gives the frames of the inputs that were named as `unaligned`."""
        self._state.origins = origins or {}
        count = self.node.context.stamp.frame + 1
        return self.run(inputs, Stamp(count, count / DEFAULT_RATE, 0.0, *_DEFAULT_SIZE))

    def control(self, message: object) -> None:
        """Deliver a control message. Raises `EngineError` if a pipeline would not."""
        super().control(Control.of("test", message).read(self._spec.control or Any, self._spec.known))

    def send(self, sender: str, node: str, message: object) -> None:
        self.sent.append((node, Control.of(sender, message).read(type(message), self._spec.known)))

    def claim(self, node: str, file: str) -> Path:
        """The folder is the test's own, so nothing in it is guarded. A live node finds its files again on a restart."""
        ledger = Ledger(self.folder)
        name = ledger.name_of(file)
        if self.node.context.live and not (self.folder / name).exists():
            ledger.claim(name)
        self._claimed.add(self.folder / name)
        return super().claim(node, file)

    def keepsake(self, node: str, name: str) -> Path | None:
        return self.folder / f".{name}" if self.node.context.live else None

    def replay(self, source: str, action: Action) -> None:
        self.replayed.append(action)


def run_node(kind: type[Node], inputs: Iterable[Mapping[str, Any] | Any], /, **options: Any) -> list[Any]:
    """A node's output for each input: a dict by port, or the value of the first port. Options as for `Harness`."""
    first_port = next(iter(spec_of(kind).inputs))
    with Harness(kind, **options) as harness:
        return [harness.step(**(item if isinstance(item, Mapping) else {first_port: item})) for item in inputs]


def run_source(kind: type[Source], /, limit: int | None = None, **options: Any) -> list[Frame]:
    """A source's frames, `limit` at the most. Options as for `Harness`."""
    with Harness(kind, **options) as harness:
        return list(itertools.islice(harness.frames(), limit))
