"""The names and limits that the writer and the reader of recordings share. docs/console.md gives the format."""

from dataclasses import dataclass
from pathlib import PurePath

VERSION = 2
PRODUCT = "vision-engine"
MAGIC = b"\x89MCAP0\r\n"
ACTIONS_TOPIC = "(actions)"
FRAMES, MESSAGES, ACTIONS, VIEWS = "frames", "messages", "actions", "views"


@dataclass(frozen=True)
class RunFacts:
    """What a run's results depend on besides its pipeline, frames and actions."""

    rate: float | None
    seed: int
    interactive: bool


def is_recording_name(name: str) -> bool:
    return PurePath(name).suffix.lower() == ".mcap"
