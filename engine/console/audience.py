"""The open pages, and what their requests do. With no page open, nothing here runs."""

import asyncio
import contextlib
import time
from functools import cached_property
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from engine.console.figures import Figures
from engine.console.messages import REQUESTS, Change, Request, Send, Taken, Watch
from engine.console.outline import outline
from engine.console.viewer import Viewer
from engine.deploy.desk import Desk
from engine.kit.errors import EngineError, describe
from engine.observe.preview import Preview

MAX_VIEWERS, MAX_REQUEST, MAX_PICTURE = 32, 4096, 4 * 2**20
RUN_ENDED = 4000
"""The closing code by which the page tells the end of the run from a cut link."""
_CAMERA_HOLD = 2.0


class Audience:
    def __init__(self, desk: Desk, title: str) -> None:
        self._desk, self._title = desk, title
        self._viewers: set[Viewer] = set()
        self._feeder: Viewer | None = None
        self._fed_at = 0.0
        desk.on_preview = self._show

    async def admit(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._viewers) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already. Close one.")
        socket = web.WebSocketResponse(max_msg_size=MAX_PICTURE, compress=False, heartbeat=20, timeout=0.5)
        await socket.prepare(request)
        viewer = Viewer(socket)
        viewer.tell(self._outline)
        self._viewers.add(viewer)
        tasks = [asyncio.create_task(viewer.write()), asyncio.create_task(self._keep_informed(viewer))]
        try:
            async for message in socket:
                if message.type is WSMsgType.BINARY:
                    self._feed(viewer, message.data)
                elif message.type is WSMsgType.TEXT:
                    if len(message.data) > MAX_REQUEST:
                        raise ValueError("too long")
                    self._obey(viewer, REQUESTS.validate_json(message.data))
        except ValueError:
            await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"not a valid request")
        finally:
            self._viewers.discard(viewer)
            for task in tasks:
                task.cancel()
        return socket

    async def dismiss(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                await asyncio.gather(*(viewer.socket.close(code=RUN_ENDED) for viewer in self._viewers))

    @cached_property
    def _outline(self) -> dict[str, Any]:
        return outline(self._desk, self._title)

    def _show(self, preview: Preview) -> None:
        for viewer in self._viewers:
            viewer.show(preview)

    async def _keep_informed(self, viewer: Viewer) -> None:
        desk = self._desk
        figures = Figures(desk.graph, desk.tally)
        while True:
            values = {name: desk.values(name) for name in desk.graph.nodes}
            viewer.tell(figures.sample(time.monotonic()) | {"values": values})
            if viewer.view:
                desk.watch(*viewer.view)
            await asyncio.sleep(1)

    def _obey(self, viewer: Viewer, request: Request) -> None:
        desk = self._desk
        match request:
            case Taken():
                viewer.took_picture()
            case Watch(view=None):
                viewer.watch(None)
            case Watch(view=(node, port)) if (node, port) in desk.views:
                viewer.watch((node, port))
                desk.watch(node, port)
            case Send(node=node, message=message) if desk.accepts(node, message):
                desk.send(node, message)
            case Change(node=node, param=param, value=value) if node in desk.specs:
                if param not in desk.specs[node].params.model_fields:
                    raise ValueError("no such parameter")
                problem = None
                try:
                    desk.change(node, param, value)
                except EngineError as error:
                    problem = describe(error)
                viewer.tell({"type": "answer", "node": node, "param": param, "error": problem})
            case _:
                raise ValueError("no such node or view")

    def _feed(self, viewer: Viewer, jpeg: bytes) -> None:
        """One page feeds at a time; two cameras' frames in turn would be no video."""
        if not self._desk.browser_sources or not jpeg.startswith(b"\xff\xd8"):
            raise ValueError("no picture is wanted")
        now = time.monotonic()
        if self._feeder not in self._viewers or now - self._fed_at > _CAMERA_HOLD:
            self._feeder = viewer
        if self._feeder is viewer:
            self._fed_at = now
            for source in self._desk.browser_sources:
                self._desk.feed(source, jpeg)
        viewer.tell({"type": "fed", "accepted": self._feeder is viewer})
