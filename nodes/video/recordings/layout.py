"""The names and limits that the writer and the reader of recordings share. docs/console.md gives the format."""

from dataclasses import dataclass, field
from pathlib import PurePath

VERSION = 2
PRODUCT = "vision-engine"
MAGIC = b"\x89MCAP0\r\n"
ACTIONS_TOPIC = "(actions)"
FRAMES = "frames"
MESSAGES = "messages"
ACTIONS = "actions"
VIEWS = "views"


@dataclass(frozen=True)
class RunFacts:
    """What a run's results depend on besides its pipeline, frames and actions."""

    rate: float | None
    seed: int
    interactive: bool
    adjustments: dict[str, float] = field(default_factory=dict)
    """The source's `scale`, `rotate` and `mirror`, where they changed its frames."""


def is_recording_name(name: str) -> bool:
    return PurePath(name).suffix.lower() == ".mcap"
