"""What a node may declare to the planner. `engine.contract.hooks` says when a name counts."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol


class PlanFlags(NamedTuple):
    """Class attributes that decide whether and where a node runs."""

    main_thread: bool = False
    """Run it on the main thread of its own process, as windows require."""
    needs_screen: bool = False
    """Leave it out of headless runs."""
    only_writes_files: bool = False
    """Its results are files. A run that keeps no files leaves it out, unless another node needs its output."""
    is_quick: bool = False
    """Its calls are brief, so it may share a thread with other quick nodes."""
    kernel_modules: tuple[str, ...] = ()
    """The modules whose `warm_up()` it calls on opening. On a first run, other cores compile those meanwhile."""
    serves_all_inputs: bool = False
    """With several live inputs, all their copies of it run in one process, where they can share a loaded model."""
    witness: bool = False
    """Pass every `Action` that a user makes in the run to its `on_control`."""
    supersedes: Mapping[str, tuple[str, ...]] = {}
    """Maps a parameter to those that would override it. Setting it for one run resets them to their defaults."""


class MayBeIdle(Protocol):
    def why_idle(self, name: str, live: bool) -> str | None:
        """`None` if the node has work in this run. Otherwise a sentence for the user, which may be empty.

        An idle node is left out, along with those that go with it or only feed it.
        """


class MaySend(Protocol):
    def sends_results(self) -> bool:
        """For a node that `only_writes_files`: whether its parameters name a server instead, so that it always runs."""


class MayNeedSound(Protocol):
    def needs_sound(self) -> bool:
        """Whether a source on another host must send its sound before the run, as `context.source.sound_copy`."""


class SplitsInputs(Protocol):
    @classmethod
    def inputs_in(cls, uri: str) -> list[str]:
        """For a source: the separate inputs in one `-i`, such as a folder's clips. Empty if it is a single input."""
