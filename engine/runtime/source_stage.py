"""The stage of a source: reads its frames and offers them to its gate."""

import math
import time
from functools import partial
from typing import Any

from engine.context import SourceInfo
from engine.frame import Frame, Stamp
from engine.runtime.activity import NodeMoment
from engine.runtime.gate import LiveGate, LosslessGate
from engine.runtime.playback import Playback, Playing
from engine.runtime.stage import Stage

_WAKE, _END = object(), object()
_PAUSE_SECONDS = 0.05


class SourceStage(Stage):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        vertex, plan, mailbox, around = self.vertex, self._plan, self.mailbox, self._around
        kind, emit = LiveGate if plan.live else LosslessGate, partial(around.emit, vertex.name)
        self.gate = kind(plan, vertex.name, self.counters, emit, partial(around.drained, vertex.name))
        self.gate.wake = lambda: mailbox.put(_WAKE)
        self.info, self._playback = SourceInfo(), Playback(plan.live)
        self.resume_after: Stamp | None = None
        """After a restart, the last frame that any node saw: numbers and times go on from it."""
        self._shift: tuple[int, float] | None = None

    async def _open(self) -> None:
        await super()._open()
        self.info = self.context.source = self.node.describe()

    async def _work(self) -> None:
        is_file = bool(self.info.path and (self.info.frames or self.info.period))
        self.gate.may_batch = is_file and not self.context.interactive
        while True:
            try:
                await self._produce()
                break
            except BaseException as error:
                frame = self.context.stamp.frame + 1
                if not (self._plan.live and self.node.is_live()):
                    self._fail(NodeMoment.PRODUCING, frame, error)
                    break
                await self._handle(await self.mailbox.get(_PAUSE_SECONDS))
                if not await self._recover(NodeMoment.PRODUCING, frame, error):
                    break
                self.resume_after, self._shift = self.context.stamp if frame else self.resume_after, None
        self._activity.leave(self.counters)
        self.gate.end()
        while not self._closing:
            await self._handle(await self.mailbox.get())

    async def _produce(self) -> None:
        frames: Any = None
        while await self._wait_for_room():
            self._activity.enter(NodeMoment.PRODUCING, self.context.stamp.frame + 1, started := time.monotonic())
            frames = frames or self.node.produce()
            frame = await self.mailbox.result_of(anext(frames, _END)) if self.spec.is_async else next(frames, _END)
            if frame is _END:
                break
            if frame is None:
                self.gate.flush()
                await self._handle(await self.mailbox.get(_PAUSE_SECONDS))
                continue
            frame = self._continued(self._outputs.frame(frame))
            self._errors.worked()
            self._count_time(frame.index, started)
            self.context.stamp = frame.stamp
            self._log_controls(frame.stamp)
            self.gate.offer(frame)
            self._playback.admitted(frame.stamp, time.monotonic())
            self._activity.leave(self.counters)
            del frame
        if finish := getattr(frames, "aclose" if self.spec.is_async else "close", None):
            await self._call(finish)

    async def _wait_for_room(self) -> bool:
        while not (self.gate.is_ending or self._closing or self._has_failed):
            wait = self._playback.wait(time.monotonic())
            if not wait and self.mailbox.is_empty() and self.gate.has_room():
                self.context.delay = self._playback.delay
                return True
            await self._handle(await self.mailbox.get(wait if 0 < wait < math.inf else None))
        return False

    async def _handle(self, mail: Any) -> None:
        if isinstance(mail, Playing):
            self._playback.order(mail)
        await super()._handle(mail)

    def _continued(self, frame: Frame) -> Frame:
        if (last := self.resume_after) is None:
            return frame
        if self._shift is None:
            pause = max(frame.captured - last.captured, 0.001)
            # The last report may be a little behind, so the numbers move on by as many frames as the pause holds.
            missed = 1 + int(pause * (self.info.rate or (last.frame + 1) / max(last.time, 0.001)))
            self._shift = max(0, last.frame + missed - frame.index), max(0.0, last.time + pause - frame.time)
        return Frame.of(frame.picture, frame.index + self._shift[0], frame.time + self._shift[1], frame.captured)
