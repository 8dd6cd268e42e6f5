"""Any node's picture as an MJPEG stream, for players such as OBS and VLC."""

import asyncio
import contextlib

from aiohttp import web

from engine.console.audience import MAX_VIEWERS, Audience
from engine.console.job import ShownJob
from engine.console.outline import first_view, views_of
from engine.graph.plan import Plan
from engine.kit.errors import Refused, choose
from engine.observe.preview import ViewKey

_BOUNDARY = b"--picture\r\n"
_REPEAT_SECONDS = 1.0
"""A picture that stands still is sent again this often, or players would give up."""


class MjpegStreams:
    def __init__(self, job: ShownJob, audience: Audience) -> None:
        self._job = job
        self._audience = audience
        self._count = 0

    async def serve(self, request: web.Request) -> web.StreamResponse:
        """`/video/NODE.PORT?input=NAME`. Each part may be left out."""
        runs = self._job.runs
        try:
            name = choose(request.query["input"], runs, "input") if "input" in request.query else next(iter(runs))
            view = _view_named(request.match_info.get("view"), runs[name].plan)
        except Refused as refusal:
            raise web.HTTPNotFound(text=str(refusal)) from None
        if self._count >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} streams are open already. Close one.")
        response = web.StreamResponse(headers={"Content-Type": "multipart/x-mixed-replace; boundary=picture"})
        self._count += 1
        try:
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await self._send_pictures(request, response, name, view)
        finally:
            self._count -= 1
        return response

    async def _send_pictures(
        self, request: web.Request, response: web.StreamResponse, name: str, view: ViewKey
    ) -> None:
        """A slow reader gets the newest picture each time that it is ready for one."""
        await response.write(_BOUNDARY)
        loop = asyncio.get_running_loop()
        sent = None
        due = 0.0
        while request.transport:
            if loop.time() >= due:
                self._audience.watch(name, view)
                due = loop.time() + _REPEAT_SECONDS
                sent = None
            picture = self._audience.newest(name, view)
            if picture is None or picture is sent:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(due):
                        await self._audience.has_new_picture.wait()
                continue
            sent = picture
            head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture.jpeg)
            await response.write(head + picture.jpeg + b"\r\n" + _BOUNDARY)


def _view_named(text: str | None, plan: Plan) -> ViewKey:
    views = {f"{node}.{port}": (node, port) for node, port in views_of(plan)}
    views |= {node: (node, port) for node, port in reversed(views.values())}
    view = views[choose(text, views, "picture")] if text else first_view(plan)
    if view is None:
        raise Refused("no node of this pipeline gives a picture.")
    return *view, False
