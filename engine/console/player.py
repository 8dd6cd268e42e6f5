"""Pausing, stepping and seeking in one input, for all the pages that show it."""

import logging
import math
import time
from dataclasses import replace
from typing import Any, Protocol

from engine.console.job import ShownJob
from engine.console.outline import first_view
from engine.context import SourceInfo
from engine.contract.hooks import implements
from engine.run import Run
from engine.runtime.playback import Playing


class MayAwaitSelection(Protocol):
    def awaits_selection(self) -> bool:
        """Whether the node can do nothing until the user selects something. A file is then paused at its start."""


class FilePlayer:
    """Seeking processes every frame up to the target, so the results stay complete. Seeking backwards
    restarts the run.
    """

    def __init__(self, job: ShownJob, name: str) -> None:
        self._job = job
        self._name = name
        self.paused_until = 0.0
        self._is_fast = False
        self._is_watched = False
        self._told: tuple[Run, Playing] | None = None
        self._begin()

    @property
    def run(self) -> Run:
        return self._job.runs[self._name]

    def describe(self) -> dict[str, Any] | None:
        """The player's state for the page, or `None` if the source is not a file."""
        found = self._file()
        if not found:
            return None
        now, length, _ = found
        modes = {"isFast": self._is_fast, "mayHurry": not self.run.plan.live, "awaitsSelection": self._awaits_selection}
        return {"time": now % length if self._loops() else now, "length": length} | modes

    def set_watched(self, is_watched: bool) -> None:
        self._is_watched = is_watched
        self._tell()

    def set_fast(self, is_fast: bool) -> None:
        self._is_fast = is_fast
        self._tell()

    def pause(self, steps: int = 0) -> None:
        # A run that has just been started again has not described its file yet, but the button is still on the page.
        if not self.run.plan.nodes[self.run.plan.sources[0]].is_live:
            self.paused_until = math.inf
            self._tell(steps=steps)

    def resume(self) -> None:
        self.paused_until = min(self.paused_until, time.monotonic())
        self._awaits_selection = False
        self._tell()

    def abandon(self) -> None:
        """Resume when the last page has closed, since nobody is left to end the pause."""
        if not self._awaits_selection:
            self.resume()

    def seek(self, second: float) -> None:
        found = self._file()
        if not found:
            return
        now, length, step = found
        if self._loops():
            second = now + (second - now) % length
        elif self.run.summary or second < now - step / 2:
            self._job.again(self._name)
            self._begin()
        self._tell(skip_to=second)

    def again(self) -> None:
        if self.run.summary:
            self._job.again(self._name)
            self.paused_until = 0.0
            self._begin()

    def _begin(self) -> None:
        """Pause at the start if a node awaits a selection, since the file would otherwise race past unused."""
        run = self.run
        nodes = run.plan.nodes.values()
        view = first_view(run.plan)
        self._shown = run.plan.nodes[view[0] if view else run.plan.sources[0]]
        may_pause = not any(vertex.is_live or vertex.is_window for vertex in nodes)
        selecting = (vertex for vertex in nodes if implements(vertex.kind, MayAwaitSelection))
        self._awaits_selection = may_pause and any(
            vertex.spec.create(run.params(vertex.name)).awaits_selection() for vertex in selecting
        )
        if self._awaits_selection:
            self.paused_until = math.inf
            logging.getLogger("engine").info("Waiting for you to select something in the console.")
        self._tell()

    def _tell(self, **once: Any) -> None:
        playing = Playing(
            self.paused_until == math.inf, self._is_watched and not self._is_fast, behind=self._shown.behind
        )
        if once or self._told != (self.run, playing):
            self._told = self.run, playing
            self.run.play(replace(playing, **once))

    def _source(self) -> tuple[str, SourceInfo]:
        name = self.run.plan.sources[0]
        return name, self.run.tally.sources.get(name, SourceInfo())

    def _loops(self) -> bool:
        return bool(self._source()[1].period and not self.run.summary)

    def _file(self) -> tuple[float, float, float] | None:
        """The position, the duration and the frame interval, in seconds. It is `None` if the source is not a file."""
        name, info = self._source()
        if self.run.plan.nodes[name].is_live or not (info.rate and (info.frames or info.period)):
            return None
        last = self.run.tally.of(self._shown.name if self._shown.behind else name).last
        return last.time if last else 0.0, info.period or (info.frames or 0) / info.rate, 1 / info.rate
