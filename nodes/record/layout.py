"""The names and limits that the writer and the reader of recordings share. docs/recording.md gives the format."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

VERSION = 1
PRODUCT = "vision-engine"
MAGIC = b"\x89MCAP0\r\n"
ACTIONS_TOPIC = "(actions)"
FRAMES, MESSAGES, ACTIONS = "frames", "messages", "actions"


@dataclass(frozen=True)
class RunFacts:
    """What a run's results depend on besides its pipeline, frames and actions."""

    rate: float | None
    seed: int
    interactive: bool


class Deed(NamedTuple):
    """A user's action, with the fields of the engine's `Action`."""

    frame: int
    node: str
    sender: str
    text: str
    data: bytes


def is_recording_name(name: str) -> bool:
    return PurePath(name).suffix.lower() == ".mcap"
