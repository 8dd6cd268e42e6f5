"""A WebSocket server on loopback, behind the console's rules on token and origin.

A ping follows each message, and its pong shows that the message arrived. Browsers and libraries send that unasked.
"""

import asyncio
import itertools
import threading
from collections.abc import Collection, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

from aiohttp import WSMsgType, web

from engine.kit import web_security
from engine.kit.delivery import NoListener
from nodes.write.transports.base import TIMEOUT_SECONDS, Transport

MAX_CLIENTS = 32
Result = TypeVar("Result")


@dataclass(eq=False)
class _Client:
    socket: web.WebSocketResponse
    connection: asyncio.Transport
    unanswered: dict[int, asyncio.Future[bool]] = field(default_factory=dict)
    """By the ping's number."""

    def answer(self, up_to: float, has_arrived: bool) -> None:
        """A client may answer only the last of several pings."""
        for number, answer in self.unanswered.items():
            if number <= up_to and not answer.done():
                answer.set_result(has_arrived)


class WebSocketServer(Transport):
    """A message is delivered once any client has it. A slower client skips states, and a stuck one is cut off."""

    def __init__(self, host: str, port: int, token: str, origins: Collection[str]) -> None:
        self._clients: set[_Client] = set()
        self._sending: set[asyncio.Task[bool]] = set()
        self._numbers = itertools.count()
        application = web.Application(middlewares=[web_security.guard(token, origins)])
        application.router.add_get("/", self._admit)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="WebSocket server", daemon=True)
        self._thread.start()
        try:
            self._wait_for(self._listen(host, port))
        except BaseException:
            self.close()
            raise

    def send(self, payload: bytes, is_event: bool) -> None:
        if not self._wait_for(self._broadcast(payload.decode(), is_event)):
            raise NoListener("no WebSocket client was connected.")

    def close(self) -> None:
        self._wait_for(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait_for(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self, host: str, port: int) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, host, port).start()

    async def _shut_down(self) -> None:
        await asyncio.gather(*(client.socket.close(drain=False) for client in self._clients))
        await self._runner.cleanup()
        await asyncio.gather(*self._sending)

    async def _admit(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._clients) >= MAX_CLIENTS or not request.transport:
            raise web.HTTPServiceUnavailable(text=f"{MAX_CLIENTS} clients are connected already. Close one.")
        socket = web.WebSocketResponse(autoping=False, compress=False, max_msg_size=1024, timeout=0.5)
        client = _Client(socket, request.transport)
        await socket.prepare(request)
        self._clients.add(client)
        try:
            async for message in socket:
                if message.type is WSMsgType.PING:
                    await socket.pong(message.data)
                elif message.type is WSMsgType.PONG and message.data.isdigit():
                    client.answer(int(message.data), has_arrived=True)
        finally:
            self._clients.discard(client)
            client.answer(float("inf"), has_arrived=False)
        return socket

    async def _broadcast(self, text: str, is_event: bool) -> bool:
        ready = [client for client in self._clients if is_event or not client.unanswered]
        tasks = [asyncio.create_task(self._send_to(client, text)) for client in ready]
        for task in tasks:
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
        for sent in asyncio.as_completed(tasks):
            if await sent:
                return True
        return False

    async def _send_to(self, client: _Client, text: str) -> bool:
        number = next(self._numbers)
        client.unanswered[number] = self._loop.create_future()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                await client.socket.send_str(text)
                await client.socket.ping(b"%d" % number)
                return await client.unanswered[number]
        except OSError:
            client.connection.abort()
            return False
        finally:
            del client.unanswered[number]
