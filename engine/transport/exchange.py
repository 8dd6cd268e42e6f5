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
from engine.transport.link import MOST_SILENCE, PING_SECONDS, Link
from engine.transport.monitor import monitored
from engine.transport.network import HostNetwork
from engine.transport.session import CHUNK_BYTES, ID_BYTES, Malformed, Session

WIRE_VERSION = 6
_HELLO_BYTES = 4096
_QUICK_SECONDS = 0.4
_PATIENT_SECONDS = 2.5
_PATIENT_EVERY = 8
"""To connect. Short tries find a mended cable soonest, but a distant host needs a long one."""
_ATTEMPT_SECONDS = 1.5
_HANDSHAKE_TRIPS = 4
"""A handshake gets this long, and three times what its round trips need."""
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
        self.is_parting = False
        self._life = secrets.token_bytes(ID_BYTES)
        self._context = zmq.asyncio.Context()
        self._invited: dict[str, tuple[Session, bytes, int, float]] = {}
        self._passwords: dict[str, str] = {}
        self._told: set[str] = set()
        self._guard = AsyncioAuthenticator(self._context)

    async def run(self) -> None:
        """Serve until cancelled. Raises `Refused` if this host's ports are not to be had."""
        try:
            listening = self._listen() if self._network.here in self._network.listeners else ()
            async with asyncio.TaskGroup() as tasks:
                for job in (*listening, self._beat(), *(self._dial(link) for link in self._dialled())):
                    tasks.create_task(job)
        finally:
            self._guard.stop()
            self._context.destroy(0)

    def _dialled(self) -> list[Link]:
        return [link for link in self.links.values() if self._network.dials(link.peer)]

    def _socket(self, kind: int, most_bytes: int, host: str, connecting: float = 0) -> zmq.asyncio.Socket:
        socket = self._context.socket(kind)
        socket.hwm = 0
        socket.linger = 0
        socket.maxmsgsize = most_bytes
        socket.ipv6 = ":" in host
        socket.connect_timeout = round(1000 * connecting)
        # Only so that a connection that has been given up on is closed in the end.
        socket.heartbeat_ivl = 2000
        socket.heartbeat_timeout = round(2000 * MOST_SILENCE)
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
        link.note(session)
        return True

    def _attach(self, link: Link, session: Session, life: bytes, received: int) -> None:
        self._told.discard(link.peer)
        _log.info("Linked to '%s'.", link.peer)
        link.attach(session, life, received)
        self._owner.connected(link)

    async def _beat(self) -> None:
        for link in self.links.values():
            at = self._network.addresses.get(link.peer)
            _log.info("Waiting for '%s'%s.", link.peer, f" at {at}" if at else "")
        while True:
            slept = time.monotonic()
            await asyncio.sleep(PING_SECONDS)
            for link in self.links.values():
                # Measured to before the sleep, so that a stall of this process is not taken for the peer's silence.
                if link.session and slept - link.session.heard_at > link.allowed_silence - PING_SECONDS:
                    if not self.is_parting:
                        _log.warning("The link to '%s' is down. Waiting for it.", link.peer)
                    link.detach()
                elif link.session:
                    link.session.ping(link.received)

    async def _dial(self, link: Link) -> None:
        for attempt in itertools.count():
            if address := self._network.addresses.get(link.peer):
                host, port = host_and_port(address)
                is_patient = not link.life or attempt % _PATIENT_EVERY == 0
                connecting = max(_QUICK_SECONDS + 3 * link.trip, _PATIENT_SECONDS * is_patient)
                match await self._knock(link, host, port, connecting):
                    case {"id": bytes(), "key": bytes(), "password": str(), "step": int(), "life": bytes()} as welcome:
                        stream = self._network.stream_ports.get(link.peer) or port + welcome["step"]
                        await self._converse(link, host, stream, welcome)
                    case {"refusal": str(reason)}:
                        self._owner.refused(reason[:500])
                        await asyncio.sleep(1)
            await asyncio.sleep(0.02)

    async def _knock(self, link: Link, host: str, port: int, connecting: float) -> Any:
        with self._socket(zmq.DEALER, _HELLO_BYTES, host, connecting) as door:
            if keys := self._network.keys:
                door.curve_publickey = keys.public
                door.curve_secretkey = keys.secret
                door.curve_serverkey = keys.peers[link.peer]
            failures = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_DISCONNECTED
            with monitored(door, zmq.EVENT_CONNECTED | zmq.EVENT_CONNECT_RETRIED | failures) as events:
                began = time.monotonic()
                door.connect(endpoint(host, port))
                hello = {"from": self._network.here, "to": link.peer, "life": self._life, "received": link.received}
                await door.send(msgpack.packb(hello | {"terms": self._terms, "knows": link.life}))
                if await _next_event(events, connecting + 0.1) != zmq.EVENT_CONNECTED:
                    await asyncio.sleep(0.08)
                    return None
                trip = time.monotonic() - began
                if await door.poll(round(1000 * (_ATTEMPT_SECONDS + 3 * _HANDSHAKE_TRIPS * trip))):
                    link.trip = trip
                    return _unpacked(await door.recv())
                if await _next_event(events, 0) & failures:
                    self._warn(link.peer, f"'{link.peer}' answers but does not let us in. Check that the keys match.")
        return None

    async def _converse(self, link: Link, host: str, port: int, welcome: dict[str, Any]) -> None:
        with self._socket(zmq.DEALER, CHUNK_BYTES + 1024, host, _QUICK_SECONDS + 3 * link.trip) as pipe:
            pipe.plain_username = self._network.here.encode()
            pipe.plain_password = welcome["password"].encode()
            pipe.connect(endpoint(host, port))
            session = self._session(link, welcome["id"], welcome["key"], partial(pipe.send_multipart, copy=False))
            self._attach(link, session, welcome["life"], welcome["received"])

            async def read() -> None:
                while True:
                    chunk = await pipe.recv_multipart(copy=False)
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
                self._warn(f"{link.peer}:{port}", f"'{link.peer}' lets us in, but is silent on port {port}. {remedy}")

    def _listen(self) -> tuple[Any, ...]:
        network = self._network
        host, port = host_and_port(network.addresses[network.here])
        # A host's own name often resolves to loopback on that host, so any other address means all interfaces.
        interface = host if is_loopback(host) else "*"
        self._guard.start()
        self._guard.configure_plain("*", self._passwords)
        self._guard.passwords["*"] = self._passwords
        door = self._socket(zmq.ROUTER, _HELLO_BYTES, host)
        pipe = self._socket(zmq.ROUTER, CHUNK_BYTES + 1024, host)
        pipe.plain_server = True
        if network.keys:
            self._guard.certs["*"] = dict.fromkeys(network.keys.peers.values(), True)
            door.curve_secretkey = network.keys.secret
            door.curve_server = True
        stream = network.stream_ports.get(network.here) or port + 1
        try:
            door.bind(endpoint(interface, port or "*"))
            pipe.bind(endpoint(interface, stream if port else "*"))
        except zmq.ZMQError as error:
            reason = zmq.strerror(error.errno or 0)
            raise Refused(
                f"cannot listen on ports {port} and {stream}: {reason}. Give '{network.here}' another address."
            ) from error
        network.addresses[network.here] = endpoint(host, _port_of(door))
        return self._answer(door, _port_of(pipe) - _port_of(door)), self._read(pipe)

    async def _answer(self, door: zmq.asyncio.Socket, step: int) -> None:
        while True:
            caller, *parts = await door.recv_multipart(copy=False)
            match _unpacked(parts[-1].bytes):
                case {"from": str(name), "terms": dict(), "life": bytes(), "received": int()} as hello if (
                    self._holds_key(name, parts[-1])
                ):
                    await door.send_multipart([caller, msgpack.packb(self._reply(hello, step))])
                case _:
                    self.rejected += 1
            await asyncio.sleep(0)

    def _holds_key(self, name: str, message: zmq.Frame) -> bool:
        keys = self._network.keys
        return keys is None or name not in keys.peers or keys.peers[name].decode() == message.get("User-Id")

    def _reply(self, hello: dict[str, Any], step: int) -> dict[str, Any]:
        name = hello["from"][:64]
        here = self._network.here
        if reason := self._objection(hello):
            self._warn(name if name in self.links else "", reason)
            return {"refusal": reason}
        link = self.links[name]
        link.detach()  # nothing more may arrive the old way, once `received` has been told
        identity = secrets.token_bytes(ID_BYTES)
        key = secrets.token_bytes(32)
        self._passwords[name] = secrets.token_hex(16)
        self._invited[name] = (
            self._session(link, identity, key, None),
            hello["life"],
            hello["received"],
            time.monotonic(),
        )
        welcome = {"id": identity, "key": key, "password": self._passwords[name], "step": step}
        return welcome | {"from": here, "life": self._life, "received": link.received}

    def _objection(self, hello: dict[str, Any]) -> str | None:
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
        known = self.links[name].life
        if self._lossless and (known not in (None, hello["life"]) or hello.get("knows") not in (None, self._life)):
            return f"'{name}' and '{here}' belong to different runs. A lossless run needs every host started anew."
        return None

    async def _read(self, pipe: zmq.asyncio.Socket) -> None:
        while True:
            caller, *chunk = await pipe.recv_multipart(copy=False)
            name = str(chunk[0].get("User-Id"))
            link = self.links[name]
            invited = self._invited.get(name)
            if invited and chunk[0].bytes.startswith(invited[0].identity):
                if self._open(link, invited[0], chunk):
                    del self._invited[name], self._passwords[name]
                    invited[0].write = lambda parts, to=caller.bytes: pipe.send_multipart([to, *parts], copy=False)  # type: ignore[misc]
                    link.trip = (time.monotonic() - invited[3]) / _HANDSHAKE_TRIPS
                    self._attach(link, *invited[:3])
            elif link.session and chunk[0].bytes.startswith(link.session.identity):
                self._open(link, link.session, chunk)
            await asyncio.sleep(0)

    def _warn(self, peer: str, text: str) -> None:
        if peer not in self._told:
            self._told.add(peer)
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
