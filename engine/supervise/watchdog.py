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
from engine.runtime.activity import Call, NodeMoment
from engine.supervise.launch import Phase, WorkerHandle

_LEAST_CLOSING_SECONDS = 3.0
_DEAF_SECONDS = 2.0
"""Several reports missed. The supervisor's own pause of this length, as under Ctrl-Z, says nothing of the others."""
_IDLE_SHARE = 0.05
"""Of one core. Reports and `idle` take less."""
_OPENING_PATIENCE = 10
"""Times as long, since a slow download looks like no work."""


class Watchdog:
    def __init__(self, plan: Plan, sources: Mapping[str, SourceInfo]) -> None:
        self._plan = plan
        self._sources = sources
        self._hurried_at = -math.inf if plan.live else math.inf
        self._now = self._awake_since = self._moved_at = time.monotonic()
        self._progress: object = None
        self._worked: dict[int, float] = {}

    def hurry(self) -> None:
        self._hurried_at = min(self._hurried_at, time.monotonic())

    def tick(self) -> None:
        before = self._now
        self._now = time.monotonic()
        if self._now - before > _DEAF_SECONDS:
            self._awake_since = self._moved_at = self._now

    def overdue(self, handle: WorkerHandle) -> dict[str, str]:
        """What to say of each node that has been in one call for too long."""
        late = {}
        for call in handle.calls():
            timeout = self._plan.nodes[call.node].timeout
            since = call.since
            if timeout is None:
                timeout = DEFAULT_TIMEOUT
                since = max(since, self._hurried_at)
            if call.moment == NodeMoment.CLOSING:
                timeout = max(timeout, _LEAST_CLOSING_SECONDS)
            if call.moment >= NodeMoment.PROCESSING and self._now - since > timeout:
                doing = "closing" if call.moment == NodeMoment.CLOSING else f"on frame {call.frame}"
                remedy = "Raise its timeout if it needs longer."
                late[call.node] = f"'{call.node}' spent over {timeout:g} s {doing}. {remedy}"
        return late

    def is_deaf(self, handle: WorkerHandle, is_stopping: bool) -> bool:
        """Whether to give up on a process that has fallen silent, as one does while a node holds the GIL."""
        silence = self._now - max(handle.heard_at, self._awake_since)
        if handle.trouble:
            return silence > _DEAF_SECONDS
        limit = 1 + max(vertex.timeout or DEFAULT_TIMEOUT for vertex in self._plan.within(handle.process))
        return (is_stopping or handle.phase == Phase.READY) and min(silence, self._now - self._hurried_at) > limit

    def stall(self, handles: Collection[WorkerHandle], is_paused: bool) -> str | None:
        """What to say if the run has stalled."""
        calls = [call for handle in handles for call in handle.calls()]
        progress = [(handle.phase, [each.frames for each in handle.activities.values()]) for handle in handles]
        if is_paused or progress != self._progress or any(map(self._may_wait, calls)):
            self._progress = progress
            self._moved_at = self._now
            self._worked = {}
            return None
        is_opening = any(handle.phase < Phase.READY for handle in handles)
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
        if call.moment == NodeMoment.PRODUCING:  # for a camera, a pipe or a folder to fill; but not for a file
            info = self._sources.get(call.node, SourceInfo())
            return not (info.path or info.frames) or self._plan.live or vertex.timeout is not None
        return call.moment != NodeMoment.OPENING and (vertex.is_window or vertex.timeout is not None)


def _cpu_seconds(pid: int) -> float:
    """With its children's, since a node may be waiting for a program that it runs."""
    seconds = 0.0
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (process, *process.children(recursive=True)):
            seconds += sum(each.cpu_times()[:4])
    return seconds
