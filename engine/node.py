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
- an input may be kept for as long as the node likes. In return, a returned array is given away.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, dataclass_transform

from engine.context import Context, SourceInfo
from engine.contract.params import URI_MARK
from engine.contract.solo import Solo
from engine.contract.spec import spec_of
from engine.frame import Frame
from engine.kit.addresses import redact_texts, redact_uri

Uri = Annotated[str, URI_MARK]
"""A parameter that is a file or an address. A relative file named in a pipeline file is looked for beside it."""


class _Signature:
    """Shows a node's parameters to `help` and to a notebook's completion."""

    def __get__(self, node: object, kind: type) -> inspect.Signature | None:
        return None if node or kind.__module__ == __name__ else inspect.signature(spec_of(kind).params)


@dataclass_transform(kw_only_default=True, eq_default=False)
class Node:
    """One step of a pipeline. Define `process`; the other methods are optional."""

    __signature__ = _Signature()

    main_thread: ClassVar[bool] = False
    """Run on the main thread of a process of its own, as windows must."""

    needs_screen: ClassVar[bool] = False
    """Leave this node out of headless runs."""

    only_writes_files: ClassVar[bool] = False
    """It is there for its files: a run that keeps none leaves it out, unless another node needs its output."""

    is_quick: ClassVar[bool] = False
    """Its calls are brief and wait for nothing, so it may share a thread with others that say so."""

    serves_all_inputs: ClassVar[bool] = False
    """With several live inputs, all their copies of it run in one process, where they can share a loaded model."""

    idle_seconds: ClassVar[float | None] = None
    """Run `idle` only after waiting this long for a frame."""

    moves_pixels: ClassVar[bool] = False
    """Things are not where they were in its pictures, so the console lets nobody point at them there."""

    witness: ClassVar[bool] = False
    """Pass every user's `Action` in the run to this node's `on_control`."""

    read_at_start: ClassVar[tuple[str, ...]] = ()
    """The parameters that a change cannot reach once the node is open. The console does not offer them."""

    supersedes: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a parameter, those that would override it. Setting it for one run drops their values in the file."""

    context: Context

    def __init__(self, **params: Any) -> None:
        """Raises `Refused` for a wrong parameter."""
        if "_solo" not in vars(self):
            spec_of(type(self)).configure(self, params)
            # By itself, a node needs a context and must be opened just once, whichever of these is called first.
            vars(self).update(open=self._alone().open, close=self._alone().close, on_control=self._alone().control)

    def __call__(self, *inputs: Any, **ports: Any) -> Any:
        """Process one frame, given by position or name; an array serves as a `Frame`.

        Calls are numbered from 0, and timed at 30 a second unless `time=` is given.
        """
        return self._alone().call(inputs, ports)

    def __enter__(self) -> Self:
        self._alone().open()
        return self

    def __exit__(self, *_: object) -> None:
        self._alone().close()

    def __repr__(self) -> str:
        values = spec_of(type(self)).values_of(self)
        values |= {name: redact_uri(value) for name, value in values.items() if type(value) is str}
        arguments = [f"{name}={redact_texts(value)!r}" for name, value in values.items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _alone(self) -> Solo:
        self._solo: Solo = vars(self).get("_solo") or Solo(self)
        return self._solo

    def check(self) -> None:
        """Raise `ValueError` if the parameters do not fit together. Runs before anything starts."""

    def check_picture(self, size: tuple[int, int]) -> None:
        """As `check`, for a change during the run: raise `ValueError` if it does not fit a picture of this size."""

    def awaits_selection(self) -> bool:
        """Whether it can do nothing until the user selects something. The console then holds a file at its start."""
        return False

    def why_idle(self, name: str, live: bool) -> str | None:
        """If it would do nothing in this run, a sentence for the user, or "". It is left out, with what only fed it."""
        return None

    def needs_sound(self) -> bool:
        """Whether a source on another host is to send its sound first, as `context.source.sound_copy`."""
        return False

    def open(self) -> None:
        """Make the node's state. Slow imports and compilation belong here."""

    def close(self) -> None:
        """Release the state. Runs however the run ends, provided that `open` returned."""

    def combine(self, folders: Mapping[str, Path], path: Callable[[str], Path]) -> str | None:
        """After a run on each of several inputs, sum up the results in their `folders`, in files that `path` names.

        It is called on a node that was never opened, and may return a sentence for the user.
        """
        return None

    def on_control(self, message: Any) -> None:
        """Take a message from `context.send`, between frames. Annotate `message` with the types it accepts."""

    def idle(self) -> None:
        """Runs about 30 times a second while no frame is waiting, and in live mode soon after each frame."""


class Source(Node):
    """A node that makes frames. Define `produce`."""

    def __iter__(self) -> Iterator[Frame]:
        with self:
            yield from self._alone().frames()

    def produce(self) -> Iterator[Frame | None]:
        """Yield frames; in live mode each at its own moment. `None` waits a moment for a control message."""
        raise NotImplementedError

    @classmethod
    def inputs_in(cls, uri: str) -> list[str]:
        """The separate inputs that one `-i` stands for, as a folder of clips does; none if it is just itself."""
        return []

    def copy_sound(self, file: Path) -> None:
        """Write its sound for another host, if `describe` says that it has some. It runs on another thread."""

    def takes_uploads(self) -> bool:
        """Whether the console is to pass its viewer's camera to `on_control`, as `Upload`s. Asked before `open`."""
        return False

    def is_live(self) -> bool:
        """Whether frames come whether or not they are read, as from a camera. Asked before `open`."""
        return False

    def describe(self) -> SourceInfo:
        """What other nodes learn of this source as `context.source`. Asked after `open`."""
        return SourceInfo()
