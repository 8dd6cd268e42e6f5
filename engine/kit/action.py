"""What a user did during a run, as a recording keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Action:
    """A click, key or parameter change that a user made, and the frame before which it took effect at `node`."""

    frame: int
    node: str
    sender: str
    text: str
    """The action as JSON, for people to read."""
    data: bytes
    """The encoded action, for `Context.replay`."""

    @property
    def is_change(self) -> bool:
        """Whether it changes parameters, as opposed to being a click or a key."""
        return self.text.startswith('{"set"')
