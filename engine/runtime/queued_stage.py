"""The stage of a node with `queue:`, in live mode. Frames pass at once, and the node works through a `DeliveryQueue`.

All of the node's methods run on that queue's thread.
"""

import asyncio
import contextlib
import inspect
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from engine.contract.spec import defines
from engine.frame import Frame, Stamp
from engine.kit.delivery import DeliveryQueue, Undeliverable
from engine.kit.errors import EngineError, describe
from engine.runtime.activity import NodePhase
from engine.runtime.node_stage import NodeStage

_log = logging.getLogger(__name__)
_CLOSING_SECONDS = 3.0
"""How long the node gets to finish its last call, and to close."""


class _Call(NamedTuple):
    stamp: Stamp
    inputs: dict[str, Any]
    origins: dict[str, Stamp]


class QueuedStage(NodeStage):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._loop = asyncio.get_running_loop()
        self._idle_interval = self._first_idle_delay = None

    async def _open(self) -> None:
        inputs = self.context.inputs
        self._event_ports = [name for name, wiring in inputs.items() if wiring.has_events]
        self._takes_events = self.vertex.queue == "event" or (self.vertex.queue == "auto" and bool(self._event_ports))
        idle = self._idle if defines(self.spec.kind, "idle") else None
        self._queue = DeliveryQueue(self.vertex.name, self._hand_over, self.context.count, idle)
        await super()._open()

    async def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        job = partial(self._finished, method, *arguments)
        if method == self.node.open:
            return self._queue.submit(job).result()
        if method == self.node.close:
            closed = self._queue.close(job, self.context.stopping.set_at)
            if losses := self._queue.losses():
                self.context.conclude(losses)
            with contextlib.suppress(TimeoutError):
                return closed.result(_CLOSING_SECONDS)
            _log.warning("'%s' was still in a call when the run ended, and did not close.", self.vertex.name)
            return None
        self._queue.submit(job).add_done_callback(self._warn_of_failure)
        return None

    async def _run_node(self, stamp: Stamp, inputs: dict[str, Any], started: float) -> dict[str, Any]:
        origins = self._join.hand_over(inputs)
        is_empty = [_is_empty(inputs.get(name)) for name in self._event_ports]
        if not (self._takes_events and is_empty and all(is_empty)):
            self.counters.frames_in += 1
            self._queue.put(_Call(stamp, inputs, origins), self._takes_events, _size_of(inputs))
        return {}

    def _hand_over(self, call: _Call, _: bool) -> None:
        self.context.stamp = call.stamp
        self._state.origins = call.origins
        started = monotonic()
        try:
            self._finished(self.node.process, **call.inputs, **self._unwired)
        except Exception as error:
            self.counters.errors += 1
            if self.vertex.on_error == "fail" or (isinstance(error, EngineError) and not self.vertex.on_error):
                self._fail(NodePhase.PROCESSING, call.stamp.frame, error)
            if self._has_failed or self.vertex.on_error == "skip":
                raise Undeliverable(describe(error)) from error
            if self.vertex.on_error == "restart":
                self._restart()
            raise
        self._count_time(call.stamp.frame, started)
        self.counters.frames_out += 1

    def _restart(self) -> None:
        self.context.restarted = True
        with contextlib.suppress(Exception):  # It is broken already.
            self._finished(self.node.close)
        self._finished(self.node.open)

    def _idle(self) -> None:
        if self._is_open:
            self._finished(self.node.idle)

    def _finished(self, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """The result of a method, which may be `async`."""
        result = method(*arguments, **keywords)
        if inspect.isawaitable(result):
            return asyncio.run_coroutine_threadsafe(_awaited(result), self._loop).result()
        return result

    def _warn_of_failure(self, done: "Future[Any]") -> None:
        if error := done.exception():
            _log.warning("'%s' failed on a message: %s", self.vertex.name, describe(error))


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, tuple | list) and not value)


def _size_of(inputs: dict[str, Any]) -> int:
    """The bytes of its pictures and arrays. The number of waiting events bounds the rest."""
    pictures = sum(value.picture.nbytes for value in inputs.values() if isinstance(value, Frame))
    return pictures + sum(value.nbytes for value in inputs.values() if isinstance(value, np.ndarray))
