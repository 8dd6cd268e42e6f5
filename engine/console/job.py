"""What the console shows and steers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from engine.pipeline import Pipeline
from engine.run import Run


class ShownJob(Protocol):
    """The part of `engine.cli.job.Job` that the console uses."""

    pipeline: Pipeline
    folder: Path | None

    @property
    def runs(self) -> Mapping[str, Run]: ...
    def current_input(self) -> str: ...
    def again(self, name: str, replaces: bool = False) -> Run: ...
    def sum_up(self) -> None: ...
