"""A live stream to a server. Pictures are states in a delivery queue, so a slow server skips some, and delays none."""

from time import monotonic
from typing import TYPE_CHECKING

from engine.kit.delivery import DeliveryQueue, NoListener
from engine.kit.errors import EngineError
from engine.kit.picture import Picture
from engine.kit.timing import DEFAULT_RATE
from nodes.video.clip import played
from nodes.write.formats.h264 import H264Settings
from nodes.write.streaming.connection import Connection
from nodes.write.streaming.target import StreamTarget
from nodes.write.transports.base import cause_of

if TYPE_CHECKING:
    from engine.context import Context


class StreamPush:
    def __init__(self, target: StreamTarget, settings: H264Settings, context: "Context") -> None:
        self._target = target
        self._settings = settings
        self._context = context
        self._connection: Connection | None = None
        self._has_delivered = False
        self._last_time: float | None = None
        self._due = 0.0
        self._queue = DeliveryQueue(context.name, self._deliver, context.count)

    def write(self, picture: Picture, time: float) -> None:
        if not self._context.live:
            self._keep_pace(time)
        self._last_time = time
        if connection := self._connection:
            connection.interrupt_if_stuck()
        self._queue.put((picture, time), is_event=False)

    def close(self) -> None:
        self._queue.hang_up(self._disconnect, self._context.stopping.set_at)
        if connection := self._connection:
            connection.interrupt_if_stuck(0)
        if self._last_time is not None and not self._has_delivered:
            self._context.conclude(f"No video reached {self._target}.")

    def _keep_pace(self, time: float) -> None:
        """A server takes video at the speed at which it plays, while a file is analysed faster."""
        step = 0.0 if self._last_time is None else played(max(time - self._last_time, 0.0))
        self._due = max(self._due + step, monotonic())
        self._context.stopping.wait(self._due - monotonic())

    def _deliver(self, item: tuple[Picture, float], _: bool) -> None:
        picture, time = item
        rate = self._context.source.rate or DEFAULT_RATE
        try:
            self._connection = self._connection or Connection(self._target, self._settings, picture, rate)
            self._connection.write(picture, time)
        except NoListener:
            raise
        except OSError as error:
            raise EngineError(f"{self._target}: {cause_of(error)}.") from None
        except Exception:
            self._disconnect()
            raise
        self._has_delivered = True

    def _disconnect(self) -> None:
        try:
            if self._connection:
                self._connection.close()
        finally:
            self._connection = None
