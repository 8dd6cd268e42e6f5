"""The contract that a node's author reads.

A node is a plain class. Its public annotations are its parameters, and a string under one is its help.
The arguments of `process` are its input ports and the return type is its output; a `NamedTuple` gives
several outputs, addressed as `node.port`, of which `node` alone means the first.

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

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from engine.context import Context, SourceInfo
from engine.frame import Frame

URI_MARK = "uri"

Uri = Annotated[str, URI_MARK]
"""A parameter that is a file or an address. A relative file named in a pipeline file is looked for beside it."""


class Node:
    """One step of a pipeline. Define `process`; the other methods are optional."""

    main_thread: ClassVar[bool] = False
    """Run on the main thread of a process of its own, as windows must."""

    needs_screen: ClassVar[bool] = False
    """Leave this node out of headless runs."""

    only_writes_files: ClassVar[bool] = False
    """Leave this node out of a run that keeps no files, unless another needs its output."""

    witness: ClassVar[bool] = False
    """Pass every user's `Action` in the run to this node's `on_control`."""

    read_at_start: ClassVar[tuple[str, ...]] = ()
    """The parameters that a change cannot reach once the node is open. The console does not offer them."""

    supersedes: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a parameter, those that would override it. Setting it for one run drops their values in the file."""

    context: Context

    def check(self) -> None:
        """Raise `ValueError` if the parameters do not fit together. Runs before anything starts."""

    def open(self) -> None:
        """Make the node's state. Slow imports and compilation belong here."""

    def close(self) -> None:
        """Release the state. Runs however the run ends, provided that `open` returned."""

    def on_control(self, message: Any) -> None:
        """Take a message from `context.send`, between frames. Annotate `message` with the types it accepts."""

    def idle(self) -> None:
        """Runs about 30 times a second while no frame is waiting."""


class Source(Node):
    """A node that makes frames. Define `produce`."""

    def produce(self) -> Iterator[Frame]:
        """Yield frames. When `context.live` is set, yield each at its own moment."""
        raise NotImplementedError

    def is_live(self) -> bool:
        """Whether frames come whether or not they are read, as from a camera. Asked before `open`."""
        return False

    def describe(self) -> SourceInfo:
        """What other nodes learn of this source as `context.source`. Asked after `open`."""
        return SourceInfo()
