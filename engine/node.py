"""The contract that a node's author reads.

A node is a plain class. Its public annotations are its parameters, and a string under one is its help.
The arguments of `process` are its input ports and the return type is its output; a `NamedTuple` gives
several outputs, addressed as `node.port`, of which `node` alone means the first. A `${NAME}` in a parameter is
filled in from the environment before the node sees it.

    class Blur(Node):
        "Soften each frame."

        size: int = 5

        def process(self, frame: Frame) -> Frame:
            return frame.with_image(cv2.blur(frame.image, (self.size, self.size)))

The engine guarantees that:

- the inputs of one call belong to one frame of one source, and frames come in order;
- returning `None` means "nothing for this frame": an input typed `X | None` then gets `None`, and a node
  that lacks a required input is skipped;
- a node's methods run one at a time, all on one thread (the event loop's, if `process` is `async`);
- a node may keep an input for as long as it likes, but must never change an array that it has returned.

`Node` has six methods. Rarer hooks and flags are declared beside their callers: see `engine.contract.hooks`.
"""

import inspect
from collections.abc import Coroutine, Iterator
from typing import Annotated, Any, ClassVar, Protocol, Self, TypeVar, dataclass_transform, overload

from engine.context import Context, SourceInfo
from engine.contract.params import URI_MARK
from engine.contract.spec import spec_of
from engine.contract.standalone import StandaloneRunner
from engine.frame import Frame
from engine.kit.addresses import redact_texts, redact_uri

Uri = Annotated[str, URI_MARK]
"""A parameter that is a file or an address. A relative file named in a pipeline file is looked for beside it."""


class _Signature:
    """Shows a node's parameters to `help` and to a notebook's completion."""

    def __get__(self, node: object, kind: type) -> inspect.Signature | None:
        return None if node or kind.__module__ == __name__ else inspect.signature(spec_of(kind).params)


Result = TypeVar("Result", covariant=True)


class _Returning(Protocol[Result]):
    """Lets type checkers give a call of a node the return type of its `process`."""

    def process(self, *inputs: Any, **ports: Any) -> Result: ...


@dataclass_transform(kw_only_default=True, eq_default=False)
class Node:
    """One step of a pipeline. Define `process`; the other methods are optional."""

    __signature__ = _Signature()
    _is_source: ClassVar[bool] = False
    _is_run_by_engine: ClassVar[bool] = False

    context: Context

    def __init__(self, **params: Any) -> None:
        """Make a node to call from your own loop, or to add to a `Pipeline`. Raises `Refused` for a bad parameter."""
        if self._is_run_by_engine:
            return
        spec_of(type(self)).configure(self, params)
        # The caller may begin with any of these methods. The runner first gives the node a context, and opens it once.
        runner = self._standalone()
        vars(self).update(open=runner.open, close=runner.close, on_control=runner.control)

    @overload
    def __call__(self: _Returning[Coroutine[Any, Any, Result]], *inputs: Any, **ports: Any) -> Result: ...
    @overload
    def __call__(self: _Returning[Result], *inputs: Any, **ports: Any) -> Result: ...
    def __call__(self: Any, *inputs: Any, **ports: Any) -> Any:
        """Process one frame's inputs, given by position or by name. A BGR array serves as a `Frame`.

        Calls are numbered from 0, and timed at 30 a second unless `time=` gives the seconds.
        """
        return self._standalone().call(inputs, ports)

    def __enter__(self) -> Self:
        self._standalone().open()
        return self

    def __exit__(self, *_: object) -> None:
        self._standalone().close()

    def __repr__(self) -> str:
        values = spec_of(type(self)).values_of(self)
        values |= {name: redact_uri(value) for name, value in values.items() if type(value) is str}
        arguments = [f"{name}={redact_texts(value)!r}" for name, value in values.items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _standalone(self) -> StandaloneRunner:
        if "_standalone_runner" not in vars(self):
            self._standalone_runner = StandaloneRunner(self)
        return self._standalone_runner

    def check(self) -> None:
        """Raise `ValueError` if the parameters do not fit together. Runs before anything starts."""

    def open(self) -> None:
        """Make the node's state. Slow imports and compilation belong here."""

    def process(self, *inputs: Any, **ports: Any) -> Any:
        """Handle one frame. The arguments are the node's input ports, and the return type gives its outputs."""
        raise NotImplementedError

    def on_control(self, message: Any) -> None:
        """Take a message from `context.send`, between frames. Annotate `message` with the types that it accepts."""

    def idle(self) -> None:
        """Runs about 30 times a second while no frame is waiting, and in live mode soon after each frame."""

    def close(self) -> None:
        """Release the state. Runs however the run ends, provided that `open` returned."""


class Source(Node):
    """A node that makes frames. Define `produce` in place of `process`."""

    _is_source: ClassVar[bool] = True

    def __iter__(self) -> Iterator[Frame]:
        with self:
            yield from self._standalone().frames()

    def produce(self) -> Iterator[Frame | None]:
        """Yield frames, in live mode each when it is due. Yield `None` to wait briefly for a control message."""
        raise NotImplementedError

    def is_live(self) -> bool:
        """Whether frames come whether or not they are read, as from a camera. Called before `open`."""
        return False

    def describe(self) -> SourceInfo:
        """What other nodes learn of this source as `context.source`. Called after `open`."""
        return SourceInfo()
