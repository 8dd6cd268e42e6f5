"""MQTT 3.1.1. The delivery queue's thread drives paho's client, so that there is one queue and one rule for retries."""

import contextlib
import secrets
import selectors
import socket
import ssl
from collections.abc import Callable, Iterator
from pathlib import Path
from time import monotonic
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from engine.kit.errors import EngineError
from nodes.write.transports.address import Address
from nodes.write.transports.base import TIMEOUT_SECONDS, Transport, tls_context
from nodes.write.transports.home_assistant import HomeAssistant

KEEPALIVE_SECONDS = 10
"""The broker publishes the last will after one and a half times this much silence."""
_POLL_SECONDS = 0.1


class Mqtt(Transport):
    """Events go with QoS 1, and states with QoS 0. `TOPIC/status` says whether the node is connected."""

    def __init__(
        self, address: Address, topic: str, certificate: Path | None, home_assistant: HomeAssistant | None
    ) -> None:
        self._address = address
        self._topic = topic
        self._status_topic = f"{topic}/status"
        self._tls = tls_context(certificate) if address.scheme == "mqtts" else None
        self._home_assistant = home_assistant
        # A new connection with the same id replaces one that was cut, whose will would otherwise come late.
        self._client_id = f"engine{secrets.token_hex(8)}"
        self._client: Client | None = None
        self._retained: dict[str, str] = {}
        """What the broker holds for Home Assistant, as far as this connection knows."""

    def send(self, payload: bytes, is_event: bool) -> None:
        with self._connection() as client:
            self._publish(client, self._topic, payload, qos=int(is_event))

    def maintain(self) -> None:
        with self._connection() as client:
            while self._exchange(client, 0):
                pass
            self._update_retained(client)

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(OSError, EngineError), self._connection() as client:
                self._update_retained(client)
                self._publish(client, self._status_topic, "offline", retain=True)
                client.disconnect()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Client]:
        """After any failure the next use connects afresh, with a client that remembers no message."""
        try:
            yield self._client or self._connect()
        except BaseException:
            if self._client and (link := self._client.socket()):
                link.close()
            self._client = None
            raise

    def _connect(self) -> Client:
        address = self._address
        client = self._client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        self._refusal = ""
        self._retained = {}
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.connect(address.host, address.port, KEEPALIVE_SECONDS)
        _socket_of(client).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._wait(client, client.is_connected)
        self._publish(client, self._status_topic, "online", retain=True)
        if self._home_assistant:  # The broker then tells of an earlier run's entities, which may be out of date.
            client.subscribe(self._home_assistant.config_topics)
        return client

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._refusal = f"{self._address} refused the connection: {reason}. Check the user and password."

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        if message.retain:
            self._retained.setdefault(message.topic, "")

    def _update_retained(self, client: Client) -> None:
        """An empty payload removes a retained message, and Home Assistant's entity with it."""
        wanted = self._home_assistant.retained() if self._home_assistant else {}
        for topic in (wanted | self._retained) if wanted else ():
            if self._retained.get(topic) != wanted.get(topic):
                self._publish(client, topic, wanted.get(topic, ""), retain=True)
                self._retained.pop(topic, None)
                self._retained |= {topic: wanted[topic]} if topic in wanted else {}

    def _publish(self, client: Client, topic: str, payload: bytes | str, qos: int = 1, retain: bool = False) -> None:
        message = client.publish(topic, payload, qos, retain)
        if message.rc > 0:
            raise ConnectionError("the connection was lost")
        self._wait(client, message.is_published)

    def _wait(self, client: Client, is_done: Callable[[], bool]) -> None:
        deadline = monotonic() + TIMEOUT_SECONDS
        while not is_done():
            if monotonic() > deadline:
                raise TimeoutError
            self._exchange(client, _POLL_SECONDS)

    def _exchange(self, client: Client, timeout: float) -> bool:
        """One turn of paho's loop. Returns whether anything came. Its own `loop` fails with over 1,024 open files."""
        link = _socket_of(client)
        has_data = isinstance(link, ssl.SSLSocket) and link.pending() > 0
        with selectors.DefaultSelector() as selector:
            selector.register(link, selectors.EVENT_READ | (selectors.EVENT_WRITE if client.want_write() else 0))
            ready = selector.select(0 if has_data else timeout)
        has_data = has_data or any(events & selectors.EVENT_READ for _, events in ready)
        if (has_data and client.loop_read()) or client.loop_write() or client.loop_misc():
            raise EngineError(self._refusal) if self._refusal else ConnectionError("the connection was lost")
        return has_data


def _socket_of(client: Client) -> socket.socket:
    link = client.socket()
    if not isinstance(link, socket.socket):
        raise ConnectionError("the connection was lost")
    return link
