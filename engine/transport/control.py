"""Control messages and parameter changes on their way to a node."""

import json
from typing import Any, NamedTuple

import msgpack
import numpy as np

from engine.kit.action import Action
from engine.kit.addresses import redact_texts
from engine.kit.errors import EngineError
from engine.kit.plain import Simplifier
from engine.transport import codec

CONSOLE = "(console)"
PROGRAM = "(program)"
ENGINE = "(engine)"
"""The sender of the engine's own controls, which are not logged."""


class Control(NamedTuple):
    """A control message, still encoded. With `is_change`, it holds new values by parameter name."""

    sender: str
    wire: Any
    buffers: list[bytes]
    is_change: bool = False

    @classmethod
    def of(cls, sender: str, message: object, is_change: bool = False) -> "Control":
        """Raises `WireError` if the message cannot be sent."""
        arrays: list[np.ndarray] = []
        wire = codec.encode(message, arrays)
        if is_change:
            _check_packable(wire)
        return cls(sender, wire, [array.tobytes() for array in arrays], is_change)

    @classmethod
    def from_action(cls, action: Action) -> "Control":
        try:
            wire, buffers, is_change = msgpack.unpackb(action.data)
            return cls(str(action.sender), wire, [b"" + data for data in buffers], bool(is_change))
        except (ValueError, TypeError) as error:
            raise EngineError(f"the action recorded at frame {action.frame} is damaged.") from error

    def read(self, annotation: Any, known: tuple[type, ...] = ()) -> Any:
        return codec.decode(self.wire, annotation, self.buffers, known)

    def readable(self) -> dict[str, Any]:
        """As plain data for people, with no secrets."""
        plain = Simplifier(17, 4096).plain(self.read(Any))
        return {"set" if self.is_change else "message": redact_texts(plain)}

    def as_action(self, node: str, frame: int) -> Action:
        data = msgpack.packb([self.wire, self.buffers, self.is_change])
        return Action(frame, node, self.sender, json.dumps(self.readable()), data)


def _check_packable(wire: Any) -> None:
    """A change is packed later and on another thread, when it is too late to refuse it."""
    try:
        msgpack.packb(wire)
    except UnicodeEncodeError:
        raise codec.WireError("text that is not valid Unicode cannot cross between processes.") from None
