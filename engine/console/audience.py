"""The open pages, and what their requests do. With no page open, nothing here runs."""

import asyncio
import contextlib
import time

from aiohttp import WSCloseCode, WSMsgType, web

from engine.console.figures import Figures
from engine.console.outline import outline, tunables, upload_takers
from engine.console.requests import REQUESTS, ChangeRequest, PageRequest, PictureTaken, SendRequest, WatchRequest
from engine.console.viewer import Viewer
from engine.context import Upload
from engine.kit.errors import EngineError, describe
from engine.observe.preview import Preview
from engine.run import Run
from engine.transport.control import CONSOLE

MAX_VIEWERS, MAX_REQUEST, MAX_PICTURE = 32, 4096, 4 * 2**20
RUN_ENDED = 4000
"""The closing code by which the page tells the end of the run from a cut link."""
_CAMERA_HOLD = 2.0


class Audience:
    def __init__(self, run: Run, title: str) -> None:
        self._run, self._outline, self._upload_takers = run, outline(run.plan, title), upload_takers(run.plan)
        self._viewers: set[Viewer] = set()
        self._feeder: Viewer | None = None
        self._fed_at = 0.0
        loop = asyncio.get_running_loop()
        run.on_preview = lambda preview: loop.call_soon_threadsafe(self._show, preview)

    async def admit(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._viewers) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already. Close one.")
        socket = web.WebSocketResponse(max_msg_size=MAX_PICTURE, compress=False, heartbeat=20, timeout=1.5)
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
        except (ValueError, EngineError):
            await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"not a valid request")
        finally:
            self._viewers.discard(viewer)
            for task in tasks:
                task.cancel()
        return socket

    async def dismiss(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                await asyncio.gather(*(viewer.socket.close(code=RUN_ENDED) for viewer in self._viewers))

    def _show(self, preview: Preview) -> None:
        for viewer in self._viewers:
            viewer.show(preview)

    async def _keep_informed(self, viewer: Viewer) -> None:
        run = self._run
        figures = Figures(run.plan, run.tally)
        while True:
            values = {
                name: vertex.spec.params(**run.params(name)).model_dump(mode="json", include=set(tunables(vertex)))
                for name, vertex in run.plan.nodes.items()
            }
            viewer.tell(figures.sample(time.monotonic()) | {"values": values})
            if viewer.view:
                run.watch(*viewer.view)
            await asyncio.sleep(1)

    def _obey(self, viewer: Viewer, request: PageRequest) -> None:
        run = self._run
        match request:
            case PictureTaken():
                viewer.took_picture()
            case WatchRequest(view=view) if view in (None, *self._outline["views"]):
                viewer.watch(view)
                if view:
                    run.watch(*view)
            case SendRequest(node=node):
                run.send(node, request.control(), CONSOLE)
            case ChangeRequest(node=node, param=param, value=value) if node in run.plan.nodes:
                problem = None
                try:
                    run.change(node, {param: value}, CONSOLE)
                except EngineError as error:
                    problem = describe(error).removeprefix(f"{node}.")
                viewer.tell({"type": "answer", "node": node, "param": param, "error": problem})
            case _:
                raise ValueError("no such node or view")

    def _feed(self, viewer: Viewer, jpeg: bytes) -> None:
        """One page feeds at a time; two cameras' frames in turn would be no video."""
        if not self._upload_takers or not jpeg.startswith(b"\xff\xd8"):
            raise ValueError("no picture is wanted")
        now = time.monotonic()
        if self._feeder not in self._viewers or now - self._fed_at > _CAMERA_HOLD:
            self._feeder = viewer
        if self._feeder is viewer:
            self._fed_at = now
            for source in self._upload_takers:
                self._run.send(source, Upload(jpeg))
        viewer.tell({"type": "fed", "accepted": self._feeder is viewer})
