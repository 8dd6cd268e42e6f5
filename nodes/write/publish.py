"""The `publish` node."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from engine import EngineError, Node
from engine.kit.addresses import is_loopback
from engine.kit.plain import Exact
from engine.kit.variables import VARIABLE, hide_values
from nodes.keepsakes import Keepsake
from nodes.messages import Place
from nodes.write.transports.address import Address, escaped, read_address

if TYPE_CHECKING:
    from nodes.write.transports.base import Transport
    from nodes.write.transports.home_assistant import HomeAssistant
    from nodes.write.transports.outbox import Outbox
    from nodes.write.transports.pub_socket import Publisher

FORMAT_VERSION = 1
_SCHEMES_BY_PARAM = {
    "key": ("tcp", "ipc"),
    "home_assistant": ("mqtt", "mqtts"),
    "certificate": ("https", "mqtts"),
    "headers": ("http", "https"),
    "origins": ("ws",),
}
_SECRET_HEADER = re.compile(r"auth|cookie|key|password|secret|token", re.IGNORECASE)
_EXACT = Exact(decimals=17, largest_array=1024)

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
Origin = Annotated[str, Field(pattern=r"^(null|[A-Za-z][A-Za-z0-9+.-]*://[^/\s]+/?)$")]


class Publish(Node):
    """Send each message to another program, by ZeroMQ, MQTT, OSC, UDP, WebSocket, a webhook or a serial port.

    No frame waits for the receiver. `totals` is a counter's, for `home_assistant`.
    """

    supersedes: ClassVar = {"address": ("live_only",)}
    read_at_start = ("address", "live_only", *_SCHEMES_BY_PARAM)

    address: str | None = "tcp://127.0.0.1:5556"
    """Its scheme chooses the transport: `tcp`, `ipc`, `mqtt(s)`, `osc`, `udp`, `ws`, `http(s)` or `serial`."""
    key: Path | None = None
    """For ZeroMQ beyond loopback: a `.key_secret` file. Only subscribers whose `.key` files lie beside it get in."""
    live_only: bool = False
    """Publish only in live mode. Setting `address` for one run turns this off."""
    kind: Literal["auto", "state", "event"] = "auto"
    """Only the newest state is sent, while each event is retried in order. With `auto`, the message's type says."""
    home_assistant: bool = False
    """For MQTT: show the camera and its `totals` in Home Assistant."""
    certificate: Path | None = None
    """For `https` and `mqtts`: a PEM file to trust in place of the public authorities."""
    headers: dict[HeaderName, str] | None = None
    """For a webhook: further headers, such as `{Authorization: "Bearer ${TOKEN}"}`."""
    origins: tuple[Origin, ...] = ()
    """For WebSocket: the sites whose pages may connect, such as `http://localhost:8000`; "null" for a local file."""

    def check(self) -> None:
        if self.address is None or VARIABLE.search(self.address):  # A variable may be set only on the node's own host.
            return
        address = read_address(self.address)
        for param, schemes in _SCHEMES_BY_PARAM.items():
            if getattr(self, param) and address.scheme not in schemes:
                raise ValueError(f"{param} is for an address that begins with {' or '.join(schemes)}")
        if address.scheme == "tcp" and not is_loopback(address.host) and not self.key:
            raise ValueError(f"{address} is open to the network. Run `engine keys DIR`, and set key to a secret there.")
        if address.scheme == "ws" and address.host not in ("127.0.0.1", "::1"):
            raise ValueError("a WebSocket server listens only on 127.0.0.1. Use an SSH tunnel from elsewhere")
        for name, value in (self.headers or {}).items():
            if not value.isprintable():
                raise ValueError(f"the header {name} holds a line break, or another control character")
            if _SECRET_HEADER.search(name) and not VARIABLE.search(hide_values(value)):
                raise ValueError(f"the header {name} is a secret. Take it from the environment, as ${{NAME}}")

    def why_idle(self, name: str, live: bool) -> str | None:
        return "" if self.address is None or (self.live_only and not live) else None

    def open(self) -> None:
        self._publisher: Publisher | None = None
        self._outbox: Outbox | None = None
        self._home_assistant: HomeAssistant | None = None
        if not self.address or self.why_idle("", self.context.live) is not None:  # A console keeps idle nodes.
            return
        address = read_address(self.address)
        if address.scheme in ("tcp", "ipc"):
            self._publisher = self._open_publisher(address)
        else:
            self._outbox = self._open_outbox(address)

    def process(self, message: object, totals: tuple[Place, ...] | None = None) -> None:
        header = {"version": FORMAT_VERSION, **self.context.stamp._asdict()}
        header |= {"input": self.context.input_name} if self.context.input_name else {}
        if self._publisher:
            self._publisher.send(header | {"message": _EXACT.plain(message)})
        if self._outbox:
            self._outbox.send(header, message, self._is_event(message))
        if self._home_assistant:
            self._home_assistant.see(totals or ())

    def close(self) -> None:
        if sender := self._publisher or self._outbox:
            sender.close()

    def _is_event(self, message: object) -> bool:
        if self.kind != "auto":
            return self.kind == "event"
        # A message from another process may be a look-alike of its class, so the wiring is asked too.
        wiring = self.context.inputs.get("message")
        record = message[0] if type(message) in (tuple, list) and message else message  # type: ignore[index]
        return bool(wiring and wiring.has_events) or getattr(type(record), "is_event", False) is True

    def _open_publisher(self, address: Address) -> "Publisher":
        import zmq

        from nodes.write.transports.pub_socket import Publisher
        from nodes.write.transports.zeromq import endpoint_for

        try:
            return Publisher(endpoint_for(address, self.context.copy), self.key, self.context.live)
        except zmq.ZMQError as error:
            raise self._cannot_listen(address, zmq.strerror(error.errno or 0)) from error
        except (OSError, ValueError) as error:
            raise EngineError(f"{self.key} is no usable key: {error}.") from error

    def _open_outbox(self, address: Address) -> "Outbox":
        from nodes.write.transports.outbox import Outbox

        return Outbox(self._open_transport(address), str(address), self.context)

    def _open_transport(self, address: Address) -> "Transport":
        """Each transport is imported only when it is used, since its library takes time to load."""
        context = self.context
        levels = [address.path, escaped(context.input_name) if context.copies > 1 else ""]
        topic = "/".join(filter(None, levels))
        match address.scheme:
            case "udp":
                from nodes.write.transports.udp import Udp

                return Udp(address)
            case "osc":
                from nodes.write.transports.osc import Osc

                return Osc(address, topic)
            case "serial":
                from nodes.write.transports.serial_line import SerialLine

                return SerialLine(address)
            case "http" | "https":
                from nodes.write.transports.webhook import Webhook

                return Webhook(address, self.headers or {}, self.certificate)
            case "mqtt" | "mqtts":
                from nodes.write.transports.home_assistant import HomeAssistant
                from nodes.write.transports.mqtt import Mqtt

                self._home_assistant = HomeAssistant(topic, context.input_name) if self.home_assistant else None
                return Mqtt(address, topic, self.certificate, self._home_assistant)
            case _:
                return self._open_websocket(address)

    def _open_websocket(self, address: Address) -> "Transport":
        from engine.kit.web_security import checked_token, choose_token
        from nodes.write.transports.websocket import WebSocketServer

        keepsake = Keepsake(self.context.keepsake("token"))  # A random token must outlast a restart.
        given = address.options.get("token")
        token = checked_token(given, "the address's token") if given is not None else keepsake.load() or choose_token()
        port = address.port + self.context.copy
        origins = [origin.lower().rstrip("/") for origin in self.origins]
        try:
            server = WebSocketServer(address.host, port, token, origins)
        except (OSError, OverflowError) as error:
            raise self._cannot_listen(address, "the port is taken or not allowed") from error
        if given is None and not os.environ.get("ENGINE_TOKEN"):
            keepsake.save(token)
            print(f"WebSocket: {str(address).rpartition(':')[0]}:{port}/?token={token}", flush=True)
        return server

    def _cannot_listen(self, address: Address, cause: str) -> EngineError:
        remedy = f"Choose another with --set {self.context.name}.address={address.scheme}://127.0.0.1:PORT."
        return EngineError(f"cannot listen on {address}: {cause}. {remedy}")


class OptionalPublish(Publish):
    """A `publish` node that does nothing until it is given an address, as the shipped pipelines have for events."""

    address: str | None = None
    """As for `publish`."""
