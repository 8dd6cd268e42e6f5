"""One host's links to the others: dialling, listening and watching for silence.

A connection begins at the listener's port, under CURVE and its list of allowed keys. There the dialler gets a
fresh key and a one-time password for the next port, where the sealed session runs: CURVE itself is too slow
for video. Everything here runs on the event loop.
"""

import asyncio
import contextlib
import itertools
import logging
import secrets
import time
from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol

import msgpack
import numpy as np
import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator
from zmq.utils.monitor import parse_monitor_message

from engine.kit.addresses import endpoint, host_and_port, is_loopback
from engine.kit.errors import Refused
from engine.transport.link import MAX_SILENCE, PING_SECONDS, Link
from engine.transport.monitor import monitored
from engine.transport.network import HostNetwork
from engine.transport.session import CHUNK_BYTES, ID_BYTES, Malformed, Session

WIRE_VERSION = 8
_HELLO_BYTES = 4096
_QUICK_SECONDS = 0.4
"""The usual connect timeout. Short attempts notice a repaired cable soonest."""
_PATIENT_SECONDS = 2.5
"""The long connect timeout, which a distant host needs."""
_PATIENT_EVERY = 8
"""After the first connection, every eighth attempt gets the long timeout."""
_ATTEMPT_SECONDS = 1.5
"""A handshake may take this long, plus three times what its round trips need."""
_HANDSHAKE_TRIPS = 4
"""The round trips in a CURVE handshake."""
_log = logging.getLogger(__name__)


class ExchangeOwner(Protocol):
    def arrived(self, link: Link, parts: list[np.ndarray]) -> None:
        """May raise `Malformed`."""

    def connected(self, link: Link) -> None: ...
    def lost_message(self, link: Link) -> None: ...
    def refused(self, reason: str) -> None: ...


class Exchange:
    """`terms` are what every host must agree on, by name. `rejected` counts what was dropped as malformed."""

    def __init__(
        self, network: HostNetwork, hosts: Iterable[str], terms: dict[str, Any], lossless: bool, owner: ExchangeOwner
    ) -> None:
        self._network = network
        self._owner = owner
        self._lossless = lossless
        self._terms = {"wire version": WIRE_VERSION} | terms
        self.links = {peer: Link(peer, lossless) for peer in hosts if network.is_linked(peer)}
        self.rejected = 0
        self.is_ending_run = False
        self._incarnation_id = secrets.token_bytes(ID_BYTES)
        self._context = zmq.asyncio.Context()
        self._invited: dict[str, tuple[Session, bytes, int, float]] = {}
        """For each peer that has shaken hands but not yet connected: its session, incarnation id, received count and
        the time.
        """
        self._passwords: dict[str, str] = {}
        self._warned: set[str] = set()
        self._authenticator = AsyncioAuthenticator(self._context)

    async def run(self) -> None:
        """Serve until cancelled. Raises `Refused` if this host's ports are not to be had."""
        try:
            listening = self._listen() if self._network.here in self._network.listeners else ()
            async with asyncio.TaskGroup() as tasks:
                for job in (*listening, self._send_heartbeats(), *(self._dial(link) for link in self._dialled())):
                    tasks.create_task(job)
        finally:
            self._authenticator.stop()
            self._context.destroy(0)

    def _dialled(self) -> list[Link]:
        return [link for link in self.links.values() if self._network.dials(link.peer)]

    def _socket(self, kind: int, max_bytes: int, host: str, connect_timeout: float = 0) -> zmq.asyncio.Socket:
        socket = self._context.socket(kind)
        socket.hwm = 0
        socket.linger = 0
        socket.maxmsgsize = max_bytes
        socket.ipv6 = ":" in host
        socket.connect_timeout = round(1000 * connect_timeout)
        # Only so that a connection that has been given up on is closed in the end.
        socket.heartbeat_ivl = 2000
        socket.heartbeat_timeout = round(2000 * MAX_SILENCE)
        return socket

    def _session(self, link: Link, identity: bytes, key: bytes, write: Any) -> Session:
        def deliver(parts: list[np.ndarray] | None) -> None:
            link.received += 1
            try:
                if parts is None:
                    raise Malformed("too large")
                self._owner.arrived(link, parts)
            except Malformed:
                self.rejected += 1
                self._owner.lost_message(link)

        return Session(identity, key, self._network.dials(link.peer), write, deliver)

    def _open(self, link: Link, session: Session, chunk: list[zmq.Frame]) -> bool:
        try:
            if len(chunk) != 2:
                raise Malformed("not a chunk")
            session.open(chunk[0].bytes, chunk[1].buffer)
        except Malformed:
            self.rejected += 1
            return False
        link.update(session)
        return True

    def _attach(self, link: Link, session: Session, incarnation_id: bytes, received: int) -> None:
        self._warned.discard(link.peer)
        _log.info("Linked to '%s'.", link.peer)
        link.attach(session, incarnation_id, received)
        self._owner.connected(link)

    async def _send_heartbeats(self) -> None:
        for link in self.links.values():
            at = self._network.addresses.get(link.peer)
            _log.info("Waiting for '%s'%s.", link.peer, f" at {at}" if at else "")
        while True:
            slept = time.monotonic()
            await asyncio.sleep(PING_SECONDS)
            for link in self.links.values():
                # Measured to before the sleep, so that a stall of this process is not taken for the peer's silence.
                if link.session and slept - link.session.heard_at > link.allowed_silence - PING_SECONDS:
                    if not self.is_ending_run:
                        _log.warning("The link to '%s' is down. Waiting for it.", link.peer)
                    link.detach()
                elif link.session:
                    link.session.ping(link.received)

    async def _dial(self, link: Link) -> None:
        for attempt in itertools.count():
            if address := self._network.addresses.get(link.peer):
                host, port = host_and_port(address)
                is_patient = not link.incarnation_id or attempt % _PATIENT_EVERY == 0
                connect_timeout = max(_QUICK_SECONDS + 3 * link.round_trip, _PATIENT_SECONDS * is_patient)
                match await self._handshake(link, host, port, connect_timeout):
                    case {
                        "id": bytes(),
                        "key": bytes(),
                        "password": str(),
                        "step": int(),
                        "incarnation": bytes(),
                    } as welcome:
                        stream = self._network.stream_ports.get(link.peer) or port + welcome["step"]
                        await self._run_session(link, host, stream, welcome)
                    case {"refusal": str(reason)}:
                        self._owner.refused(reason[:500])
                        await asyncio.sleep(1)
            await asyncio.sleep(0.02)

    async def _handshake(self, link: Link, host: str, port: int, connect_timeout: float) -> Any:
        """Send a hello to the peer's first port. Returns its answer, or `None` if there is none."""
        with self._socket(zmq.DEALER, _HELLO_BYTES, host, connect_timeout) as handshake_socket:
            if keys := self._network.keys:
                handshake_socket.curve_publickey = keys.public
                handshake_socket.curve_secretkey = keys.secret
                handshake_socket.curve_serverkey = keys.peers[link.peer]
            failures = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_DISCONNECTED
            with monitored(handshake_socket, zmq.EVENT_CONNECTED | zmq.EVENT_CONNECT_RETRIED | failures) as events:
                began = time.monotonic()
                handshake_socket.connect(endpoint(host, port))
                hello = {
                    "from": self._network.here,
                    "to": link.peer,
                    "incarnation": self._incarnation_id,
                    "received": link.received,
                }
                await handshake_socket.send(
                    msgpack.packb(hello | {"terms": self._terms, "peer_incarnation": link.incarnation_id})
                )
                if await _next_event(events, connect_timeout + 0.1) != zmq.EVENT_CONNECTED:
                    await asyncio.sleep(0.08)
                    return None
                round_trip = time.monotonic() - began
                if await handshake_socket.poll(round(1000 * (_ATTEMPT_SECONDS + 3 * _HANDSHAKE_TRIPS * round_trip))):
                    link.round_trip = round_trip
                    return _unpacked(await handshake_socket.recv())
                if await _next_event(events, 0) & failures:
                    self._warn(link.peer, f"'{link.peer}' rejected the handshake. Check that the keys match.")
        return None

    async def _run_session(self, link: Link, host: str, port: int, welcome: dict[str, Any]) -> None:
        """Connect to the peer's stream port, and read from it until the link is detached."""
        with self._socket(zmq.DEALER, CHUNK_BYTES + 1024, host, _QUICK_SECONDS + 3 * link.round_trip) as stream_socket:
            stream_socket.plain_username = self._network.here.encode()
            stream_socket.plain_password = welcome["password"].encode()
            stream_socket.connect(endpoint(host, port))
            session = self._session(
                link, welcome["id"], welcome["key"], partial(stream_socket.send_multipart, copy=False)
            )
            self._attach(link, session, welcome["incarnation"], welcome["received"])

            async def read() -> None:
                while True:
                    chunk = await stream_socket.recv_multipart(copy=False)
                    if link.session is session:
                        self._open(link, session, chunk)
                    await asyncio.sleep(0)

            async with asyncio.TaskGroup() as tasks:
                reading = tasks.create_task(read())
                while link.session is session:
                    await asyncio.sleep(0.05)
                reading.cancel()
            if not session.has_heard:
                remedy = f"Open that port too, or name the one that leads there: processes.{link.peer}.stream_port."
                self._warn(
                    f"{link.peer}:{port}",
                    f"'{link.peer}' accepted the handshake, but is silent on port {port}. {remedy}",
                )

    def _listen(self) -> tuple[Any, ...]:
        network = self._network
        host, port = host_and_port(network.addresses[network.here])
        # A host's own name often resolves to loopback on that host, so any other address means all interfaces.
        interface = host if is_loopback(host) else "*"
        self._authenticator.start()
        self._authenticator.configure_plain("*", self._passwords)
        self._authenticator.passwords["*"] = self._passwords
        handshake_socket = self._socket(zmq.ROUTER, _HELLO_BYTES, host)
        stream_socket = self._socket(zmq.ROUTER, CHUNK_BYTES + 1024, host)
        stream_socket.plain_server = True
        if network.keys:
            self._authenticator.certs["*"] = dict.fromkeys(network.keys.peers.values(), True)
            handshake_socket.curve_secretkey = network.keys.secret
            handshake_socket.curve_server = True
        stream = network.stream_ports.get(network.here) or port + 1
        try:
            handshake_socket.bind(endpoint(interface, port or "*"))
            stream_socket.bind(endpoint(interface, stream if port else "*"))
        except zmq.ZMQError as error:
            reason = zmq.strerror(error.errno or 0)
            raise Refused(
                f"cannot listen on ports {port} and {stream}: {reason}. Give '{network.here}' another address."
            ) from error
        network.addresses[network.here] = endpoint(host, _port_of(handshake_socket))
        return self._answer(handshake_socket, _port_of(stream_socket) - _port_of(handshake_socket)), self._read(
            stream_socket
        )

    async def _answer(self, handshake_socket: zmq.asyncio.Socket, step: int) -> None:
        while True:
            caller, *parts = await handshake_socket.recv_multipart(copy=False)
            match _unpacked(parts[-1].bytes):
                case {"from": str(name), "terms": dict(), "incarnation": bytes(), "received": int()} as hello if (
                    self._holds_key(name, parts[-1])
                ):
                    await handshake_socket.send_multipart([caller, msgpack.packb(self._reply(hello, step))])
                case _:
                    self.rejected += 1
            await asyncio.sleep(0)

    def _holds_key(self, name: str, message: zmq.Frame) -> bool:
        keys = self._network.keys
        return keys is None or name not in keys.peers or keys.peers[name].decode() == message.get("User-Id")

    def _reply(self, hello: dict[str, Any], step: int) -> dict[str, Any]:
        name = hello["from"][:64]
        here = self._network.here
        if reason := self._refusal_reason(hello):
            self._warn(name if name in self.links else "", reason)
            return {"refusal": reason}
        link = self.links[name]
        link.detach()  # Once the welcome has reported `received`, the old connection must deliver nothing more.
        identity = secrets.token_bytes(ID_BYTES)
        key = secrets.token_bytes(32)
        self._passwords[name] = secrets.token_hex(16)
        self._invited[name] = (
            self._session(link, identity, key, None),
            hello["incarnation"],
            hello["received"],
            time.monotonic(),
        )
        welcome = {"id": identity, "key": key, "password": self._passwords[name], "step": step}
        return welcome | {"from": here, "incarnation": self._incarnation_id, "received": link.received}

    def _refusal_reason(self, hello: dict[str, Any]) -> str | None:
        name = hello["from"][:64]
        here = self._network.here
        for term, ours in self._terms.items():
            theirs = hello["terms"].get(term)
            if theirs != ours:
                return (
                    f"'{name}' has the {term} {str(theirs)[:40]}, but '{here}' has {ours}. Use the same on every host."
                )
        if name not in self.links or self._network.dials(name) or hello.get("to") != here:
            return f"'{name}' reached '{here}', which does not expect it. Check the addresses on both."
        known = self.links[name].incarnation_id
        if self._lossless and (
            known not in (None, hello["incarnation"])
            or hello.get("peer_incarnation") not in (None, self._incarnation_id)
        ):
            return f"'{name}' and '{here}' belong to different runs. A lossless run needs every host started anew."
        return None

    async def _read(self, stream_socket: zmq.asyncio.Socket) -> None:
        while True:
            caller, *chunk = await stream_socket.recv_multipart(copy=False)
            name = str(chunk[0].get("User-Id"))
            link = self.links[name]
            invited = self._invited.get(name)
            if invited and chunk[0].bytes.startswith(invited[0].identity):
                if self._open(link, invited[0], chunk):
                    del self._invited[name], self._passwords[name]
                    invited[0].write = lambda parts, to=caller.bytes: stream_socket.send_multipart(
                        [to, *parts], copy=False
                    )  # type: ignore[misc]
                    link.round_trip = (time.monotonic() - invited[3]) / _HANDSHAKE_TRIPS
                    self._attach(link, *invited[:3])
            elif link.session and chunk[0].bytes.startswith(link.session.identity):
                self._open(link, link.session, chunk)
            await asyncio.sleep(0)

    def _warn(self, peer: str, text: str) -> None:
        if peer not in self._warned:
            self._warned.add(peer)
            _log.warning("%s", text)


async def _next_event(monitor: zmq.asyncio.Socket, seconds: float) -> int:
    """0 if none comes."""
    has_come = await monitor.poll(round(1000 * seconds))
    return int(parse_monitor_message(await monitor.recv_multipart())["event"]) if has_come else 0


def _unpacked(data: bytes) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        return msgpack.unpackb(data)
    return None


def _port_of(socket: zmq.Socket) -> int:
    return int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
