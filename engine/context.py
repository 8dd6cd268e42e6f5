"""What a running node knows of its run."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from engine.frame import Stamp
from engine.kit.action import Action
from engine.kit.errors import EngineError, Refused, suggest
from engine.kit.files import numbered
from engine.kit.machine import cores
from engine.kit.timing import TimedEvent

NodeFigures = dict[tuple[str, ...], float]
"""A node's totals. A key is the total's name, followed by each label's name and value in turn."""
MAX_FIGURES = 100_000
"""The totals that one node may keep. More than this means that a label is new for each object."""


@dataclass(frozen=True)
class SourceInfo:
    """What a source reports about itself. A field is `None` if it is unknown."""

    rate: float | None = None
    """Frames per second."""
    frames: int | None = None
    """About how many frames will come."""
    path: str | None = None
    """The local file or folder that is being read."""
    start: float = 0.0
    """The second of that file at which frame time 0 lies."""
    period: float | None = None
    """The seconds after which a looping source starts again."""
    interactive: bool = False
    """Whether it replays a run in which someone could click or press keys."""
    has_sound: bool = False
    """Whether the source has sound, which its `copy_sound` can write."""
    sound_copy: str | None = None
    """On another host than the source's, the file that `copy_sound` wrote, if a node there needs sound."""
    adjustments: dict[str, float] = field(default_factory=dict)
    """The parameters that resized or rotated its frames. A recording stores them, so that a replay does not apply them
    twice.
    """

    @property
    def is_finite(self) -> bool:
        """Whether it is known to end by itself, as a file does."""
        return bool(self.frames)


@dataclass(frozen=True)
class Upload:
    """Control, for a source that `takes_uploads`: one picture from the camera of the console's viewer."""

    jpeg: bytes


@dataclass(frozen=True)
class Wiring:
    """How one input is connected."""

    is_aligned: bool = True
    fields: tuple[str, ...] = ()
    """The fields that the producer declares for its messages, with nested ones as `box.x`."""
    ahead: float = 0.0
    """The seconds that it looks ahead in this run."""
    has_events: bool = False
    """Whether the producer's messages are of a class with `is_event = True`, or lists of such."""


class NodeRunner(Protocol):
    """What a context needs from the code that runs its node: a worker, a caller's own loop or a test harness."""

    def send(self, sender: str, node: str, message: object) -> None: ...
    def claim(self, node: str, file: str) -> Path: ...
    def keepsake(self, node: str, name: str) -> Path | None: ...
    def lend(self, node: str, shape: tuple[int, ...]) -> np.ndarray | None: ...
    def conclude(self, node: str, finding: str) -> None: ...
    def announce(self, node: str, text: str, time: float | None) -> None: ...
    def adopt(self, node: str, values: dict[str, Any]) -> None: ...
    def stop(self) -> None: ...
    def replay(self, source: str, action: Action) -> None: ...


@dataclass
class ContextState:
    """What the engine keeps behind a context's methods. Nodes do not see it."""

    peers: frozenset[str] = frozenset()
    """The names of the pipeline's nodes."""
    origins: Mapping[str, Stamp] = field(default_factory=dict)
    """The frame of each input that is not aligned, for `stamp_of`."""
    later: dict[str, Sequence[tuple[Stamp, Any]]] = field(default_factory=dict)
    """The coming values of each input that looks ahead, for `ahead`."""
    counts: NodeFigures = field(default_factory=dict)
    set_counts: NodeFigures = field(default_factory=dict)
    gauges: NodeFigures = field(default_factory=dict)


@dataclass
class Context:
    """A node's `self.context`."""

    name: str
    folder: Path
    _run: NodeRunner
    _state: ContextState
    seed: int = 0
    live: bool = False
    restarted: bool = False
    """Whether this node has been open before in this run, or in the earlier run that `--resume` continues."""
    source: SourceInfo = field(default_factory=SourceInfo)
    stamp: Stamp = field(default_factory=lambda: Stamp(-1, 0.0, 0.0, 0, 0))
    """The source frame now being processed."""
    stopping: TimedEvent = field(default_factory=TimedEvent)
    """Set when the run is asked to end. Wait on it instead of sleeping."""
    interactive: bool = False
    """Whether someone may click or press keys during the run."""
    input_name: str = ""
    """The camera's or file's name. It is empty for a single input with no name."""
    copy: int = 0
    """With several inputs, which copy of the pipeline this is."""
    copies: int = 1
    cores: int = field(default_factory=cores)
    """The number of cores that this input may use."""
    has_console: bool = False
    inputs: Mapping[str, Wiring] = field(default_factory=dict)
    """How each connected input is wired. Unconnected inputs are absent."""
    lead: float = 0.0
    """How many seconds this node may run ahead of its consumers, because some of them look ahead."""

    def count(self, name: str, amount: float = 1, /, **labels: object) -> None:
        """Add `amount` to the total `name`, which `summary.json` and `/metrics` show by its labels.

        The total survives a restart of the node.
        """
        counts = self._state.counts
        key = _key_of(name, labels, counts)
        counts[key] = counts.get(key, 0) + float(amount)

    def set_count(self, name: str, total: float, /, **labels: object) -> None:
        """Set a total that the node tracks itself, in a `keepsake`. Unlike `count`, it loses nothing in a crash."""
        totals = self._state.set_counts
        totals[_key_of(name, labels, totals)] = float(total)

    def gauge(self, name: str, value: float, /, **labels: object) -> None:
        """Set a figure that describes the present, such as an occupancy. It is hidden while the node's
        camera is down.
        """
        gauges = self._state.gauges
        gauges[_key_of(name, labels, gauges)] = float(value)

    def stamp_of(self, input: str) -> Stamp:
        """The frame that an input's value belongs to. With a `take`, it may be an earlier frame or another source's."""
        return self._state.origins.get(input, self.stamp)

    def ahead(self, input: str) -> list[tuple[Stamp, Any]]:
        """The coming values of an input that looks ahead, each with its frame's stamp. It is empty in live mode."""
        return list(self._state.later.get(input, ()))

    def picture_size(self) -> tuple[int, int]:
        """The source frame's width and height. A node that is called by itself knows them from `size=`."""
        if not self.stamp.width:
            raise Refused(f"{self.name} needs the picture's size. Add size=(width, height) to the call.")
        return self.stamp.width, self.stamp.height

    @cached_property
    def random(self) -> np.random.Generator:
        """A generator that depends on the run's seed and the node's name alone."""
        return np.random.default_rng([self.seed, *hashlib.sha256(self.name.encode()).digest()])

    def path(self, name: str, *, append: bool = False) -> Path:
        """A path in the output folder, whose parent exists. One that holds a user's file is refused.

        After a restart it is a numbered name that is still free, so that nothing written is truncated.
        A node that appends to its file says so, and gets the same path again.
        """
        if self.restarted and not append:
            names = (Path(name).with_stem(stem) for stem in numbered(Path(name).stem))
            name = next(str(free) for free in names if not (self.folder / free).exists())
        return self._run.claim(self.name, name)

    def keepsake(self, name: str) -> Path | None:
        """A checkpoint file, for state that must survive a restart of the node. It is deleted when the run ends.

        Returns `None` if the node cannot be restarted in this run.
        """
        return self._run.keepsake(self.name, name)

    def new_image(self, width: int, height: int) -> np.ndarray:
        """An uninitialised BGR array to fill and return. It lies in shared memory if another process takes
        the result.
        """
        return self.new_array((height, width, 3))

    def new_array(self, shape: tuple[int, ...]) -> np.ndarray:
        """As `new_image`, for `uint8` of any shape, such as a mask's."""
        lent = self._run.lend(self.name, shape)
        return np.empty(shape, np.uint8) if lent is None else lent

    def require(self, node: str) -> None:
        """Raise a clear error unless the pipeline has this node."""
        if node not in self._state.peers:
            raise EngineError(f"there is no node '{node}' to send to. {suggest(node, sorted(self._state.peers))}")

    def send(self, node: str, message: object) -> None:
        """Pass a message to another node's `on_control`, wherever that node runs."""
        self._run.send(self.name, node, message)

    def replay(self, action: Action) -> None:
        """For a source: repeat a recorded action, exactly before the frame that is yielded next."""
        self._run.replay(self.name, action)

    def conclude(self, finding: str) -> None:
        """Say in a sentence or two what the node found. The closing message and the summary show the last."""
        self._run.conclude(self.name, finding)

    def announce(self, text: str, time: float | None = None) -> None:
        """Show a line among the console's events, and on a file's timeline at `time`, by default this frame's."""
        time = self.stamp.time if time is None and self.stamp.frame >= 0 else time
        self._run.announce(self.name, str(text), None if time is None else float(time))

    def adopt(self, **values: Any) -> None:
        """Record parameter values that the node has taken on by itself, as after a drag. A restart and the console's
        download use them.
        """
        self._run.adopt(self.name, values)

    def stop(self) -> None:
        """End the run cleanly, as Ctrl-C does."""
        self._run.stop()


def _key_of(name: str, labels: Mapping[str, object], known: NodeFigures) -> tuple[str, ...]:
    key = name, *(part for label, value in labels.items() for part in (label, str(value)))
    if key not in known:
        if "node" in labels or not all(word.isidentifier() and word.isascii() for word in (name, *labels)):
            raise EngineError(f"the total '{name}' and its labels need names like line_1, and no label 'node'.")
        if len(known) >= MAX_FIGURES:
            raise EngineError(f"it keeps over {MAX_FIGURES:,} totals. Use no label that is new for each object.")
    return key
