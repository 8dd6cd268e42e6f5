"""Messages on their way to a transport: as envelopes, through the delivery queue."""

from typing import TYPE_CHECKING

from engine.kit.delivery import DeliveryQueue
from engine.kit.errors import EngineError
from engine.kit.plain import PlainRecord, Simplifier
from nodes.write.transports.base import Transport, cause_of

if TYPE_CHECKING:
    from engine.context import Context

_SIMPLIFIER = Simplifier(decimals=17, largest_array=1024)


class Outbox:
    """`receiver` names the other side in warnings."""

    def __init__(self, transport: Transport, receiver: str, context: "Context") -> None:
        self._transport = transport
        self._receiver = receiver
        self._context = context
        self._queue = DeliveryQueue(context.name, self._deliver, context.count, self._maintain)

    def send(self, header: PlainRecord, message: object, is_event: bool) -> None:
        """Each record of a list gets an envelope. A state's envelopes are sent or skipped together."""
        value = _SIMPLIFIER.plain(message)
        is_records = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        payloads = [self._transport.encode(header | {"message": each}) for each in (value if is_records else [value])]
        for batch in [[payload] for payload in payloads] if is_event else filter(None, [payloads]):
            self._queue.put(batch, is_event, sum(map(len, batch)), is_instant=self._transport.is_instant)

    def close(self) -> None:
        context = self._context
        self._queue.hang_up(self._transport.close, context.stopping.set_at, is_patient=not context.live)
        if losses := self._queue.losses():
            context.conclude(losses)

    def _deliver(self, payloads: list[bytes], is_event: bool) -> None:
        try:
            for payload in payloads:
                self._transport.send(payload, is_event)
        except OSError as error:
            raise self._explained(error) from None

    def _maintain(self) -> None:
        try:
            self._transport.maintain()
        except OSError as error:
            raise self._explained(error) from None

    def _explained(self, error: OSError) -> EngineError:
        return EngineError(f"{self._receiver}: {cause_of(error)}.")
