"""Noticing that a node, a process or the whole run has stopped moving.

A node's own `timeout` always holds. The default one holds only in live mode and once a stop has been asked for.
Otherwise a run waits for as long as some process works, and has stalled once none has for `patience` seconds.
"""

import contextlib
import math
import time
from collections.abc import Collection, Mapping

import psutil

from engine.context import SourceInfo
from engine.graph.plan import DEFAULT_TIMEOUT, Plan
from engine.runtime.activity import Call, NodePhase
from engine.supervise.launch import WorkerHandle, WorkerPhase

_MIN_CLOSING_SECONDS = 3.0
_SILENCE_SECONDS = 2.0
"""Long enough for several reports to be missed. If the supervisor itself pauses this long, as under Ctrl-Z, all timers
restart.
"""
_IDLE_SHARE = 0.05
"""A process that uses less than this share of one core counts as idle. Reports and `idle` calls use less."""
_OPENING_PATIENCE = 10
"""The factor on `patience` while nodes open, since a slow download uses no CPU."""


class Watchdog:
    def __init__(self, plan: Plan, sources: Mapping[str, SourceInfo]) -> None:
        self._plan = plan
        self._sources = sources
        self._enforced_since = -math.inf if plan.live else math.inf
        self._now = self._awake_since = self._moved_at = time.monotonic()
        self._progress: object = None
        self._worked: dict[int, float] = {}

    def enforce_timeouts(self) -> None:
        """From now on, apply the default timeout also in lossless mode."""
        self._enforced_since = min(self._enforced_since, time.monotonic())

    def tick(self) -> None:
        before = self._now
        self._now = time.monotonic()
        if self._now - before > _SILENCE_SECONDS:
            self._awake_since = self._moved_at = self._now

    def overdue(self, handle: WorkerHandle) -> dict[str, str]:
        """An error message for each node that has been in one call for too long."""
        late = {}
        for call in handle.calls():
            timeout = self._plan.nodes[call.node].timeout
            since = call.since
            if timeout is None:
                timeout = DEFAULT_TIMEOUT
                since = max(since, self._enforced_since)
            if call.phase == NodePhase.CLOSING:
                timeout = max(timeout, _MIN_CLOSING_SECONDS)
            if call.phase >= NodePhase.PROCESSING and self._now - since > timeout:
                doing = "closing" if call.phase == NodePhase.CLOSING else f"on frame {call.frame}"
                remedy = "Raise its timeout if it needs longer."
                late[call.node] = f"'{call.node}' spent over {timeout:g} s {doing}. {remedy}"
        return late

    def is_unresponsive(self, handle: WorkerHandle, is_stopping: bool) -> bool:
        """Whether to give up on a process that has fallen silent, as one does while a node holds the GIL."""
        silence = self._now - max(handle.heard_at, self._awake_since)
        if handle.failure:
            return silence > _SILENCE_SECONDS
        limit = 1 + max(vertex.timeout or DEFAULT_TIMEOUT for vertex in self._plan.within(handle.process))
        return (is_stopping or handle.phase == WorkerPhase.READY) and min(
            silence, self._now - self._enforced_since
        ) > limit

    def stall(self, handles: Collection[WorkerHandle]) -> str | None:
        """An error message, if the run has stalled."""
        calls = [call for handle in handles for call in handle.calls()]
        progress = list(map(_progress_of, handles))
        if progress != self._progress or any(map(self._may_wait, calls)):
            self._progress = progress
            self._moved_at = self._now
            self._worked = {}
            return None
        is_opening = any(handle.phase < WorkerPhase.READY for handle in handles)
        patience = self._plan.patience * (_OPENING_PATIENCE if is_opening else 1)
        if not self._worked and self._now - self._moved_at > min(1, patience / 2):
            self._worked = {handle.pid: _cpu_seconds(handle.pid) for handle in handles}
        if self._now - self._moved_at < patience:
            return None
        worked = self._worked
        self._progress = None
        if any(_cpu_seconds(pid) - before > _IDLE_SHARE * patience for pid, before in worked.items()):
            return None
        text = f"the run has stalled: nothing has moved for {patience:g} s"
        if not calls:
            return f"{text}, and no node is at work. Please report this, with the stacks above."
        return f"{text}, while {' and '.join(map(str, calls))}. If it needs longer, give it a timeout."

    def _may_wait(self, call: Call) -> bool:
        vertex = self._plan.nodes[call.node]
        if call.phase == NodePhase.PRODUCING:  # for a camera, a pipe or a folder to fill; but not for a file
            info = self._sources.get(call.node, SourceInfo())
            return not (info.path or info.frames) or self._plan.live or vertex.timeout is not None
        return call.phase != NodePhase.OPENING and (vertex.is_window or vertex.timeout is not None)


def _progress_of(handle: WorkerHandle) -> object:
    """A closing node takes no more frames, but its totals show if it is still delivering results."""
    closing = [call.node for call in handle.calls() if call.phase == NodePhase.CLOSING]
    totals = [handle.counters[node].counts for node in closing if node in handle.counters]
    return handle.phase, [each.frames for each in handle.activities.values()], totals


def _cpu_seconds(pid: int) -> float:
    """With its children's, since a node may be waiting for a program that it runs."""
    seconds = 0.0
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            seconds += sum(each.cpu_times()[:4])
    return seconds
