"""The stage of a source: reads its frames and offers them to its gate."""

import time
from functools import partial
from typing import Any

from engine.context import SourceInfo
from engine.contract.spec import ONLY_OUTPUT
from engine.graph.schedule import Schedule
from engine.kit.picture.prefetch import Prefetcher
from engine.runtime.activity import NodePhase
from engine.runtime.gate import LiveGate, LosslessGate
from engine.runtime.stage import Stage
from engine.runtime.timeline import Timeline

_WAKE = object()
_END = object()
_PAUSE_SECONDS = 0.05
"""How long to wait for mail after the source has yielded `None` or failed."""


class SourceStage(Stage):
    def __init__(self, schedule: Schedule, *arguments: Any) -> None:
        super().__init__(*arguments)
        vertex = self.vertex
        plan = self._plan
        mailbox = self.mailbox
        host = self._host
        kind = LiveGate if plan.live else LosslessGate
        emit = partial(host.emit, vertex.name)
        self.gate = kind(plan, schedule, vertex.name, self.counters, emit, partial(host.drained, vertex.name))
        self.gate.wake = lambda: mailbox.put(_WAKE)
        self.info = SourceInfo()
        self.timeline = Timeline()
        self._prefetcher = Prefetcher() if schedule.regime == "batched" else None

    async def _open(self) -> None:
        await super()._open()
        self.info = self.context.source = self.node.describe()

    async def _work(self) -> None:
        self.gate.is_file = bool(self.info.path and (self.info.frames or self.info.period))
        while True:
            try:
                await self._produce()
                break
            except BaseException as error:
                frame = self.context.stamp.frame + 1
                if not (self._plan.live and self.node.is_live()):
                    self._fail(NodePhase.PRODUCING, frame, error)
                    break
                await self._handle(await self.mailbox.get(_PAUSE_SECONDS))
                if not await self._recover(NodePhase.PRODUCING, frame, error):
                    break
                if frame:
                    self.timeline.resume_after(self.context.stamp)
        self._activity.leave(self.counters)
        self.gate.end()
        while not self._closing:
            await self._handle(await self.mailbox.get())

    async def _produce(self) -> None:
        frames: Any = None
        while await self._wait_for_room():
            started = time.monotonic()
            self._activity.enter(NodePhase.PRODUCING, self.context.stamp.frame + 1, started)
            frames = frames or self.node.produce()
            frame = await self.mailbox.result_of(anext(frames, _END)) if self.spec.is_async else next(frames, _END)
            if frame is _END:
                break
            if frame is None:
                self.gate.flush()
                await self._handle(await self.mailbox.get(_PAUSE_SECONDS))
                continue
            frame = self.timeline.continued(self._outputs.frame(frame), self.info.rate)
            if self._prefetcher:
                self._prefetcher.prepare(frame.picture)
            self._errors.worked()
            self._count_time(frame.index, started)
            self.context.stamp = frame.stamp
            self._log_controls(frame.stamp)
            self.gate.offer(frame.stamp, {ONLY_OUTPUT: frame}, frame.picture.nbytes)
            self._activity.leave(self.counters)
            del frame
        if finish := getattr(frames, "aclose" if self.spec.is_async else "close", None):
            await self._call(finish)

    async def _wait_for_room(self) -> bool:
        while not (self.gate.is_ending or self._closing or self._has_failed):
            if self.mailbox.is_empty() and self.gate.has_room():
                return True
            await self._handle(await self.mailbox.get())
        return False
