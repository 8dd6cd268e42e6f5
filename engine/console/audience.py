"""The open pages: what each is told, and what their requests do. With no page open, nothing here runs."""

import asyncio
import contextlib
import logging
import re
import sys
import time
from functools import partial
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from engine.console import requests
from engine.console.figures import Figures, values_of
from engine.console.job import ShownJob
from engine.console.journal import Journal
from engine.console.marks import marks_of
from engine.console.outline import first_view, outline, upload_takers, views_of
from engine.console.reels import FilmShelf
from engine.console.results import outcome_of
from engine.console.session import InputSession
from engine.console.status import status_of
from engine.console.viewer import Viewer
from engine.context import Upload
from engine.kit.errors import EngineError, describe
from engine.observe.preview import Preview, ViewKey
from engine.run import Run

MAX_VIEWERS = 32
MAX_REQUEST = 65_536
"""Characters."""
MAX_PICTURE = 4 * 2**20
"""Bytes."""
RUN_ENDED = 4000
"""The closing code by which the page tells the engine's exit from a cut link."""
_TICK = 0.5
"""The seconds between updates of a page."""
_CAMERA_HOLD = 2.0
"""The seconds for which a silent page keeps the right to send its camera."""
_RELOAD_SECONDS = 3.0
"""How long the console stays up after its last page has closed, in case it is being reloaded."""
_FIRST_PAGE_SECONDS = 60.0
"""How long a finished run waits for its first page, on a terminal."""
_FIRST_PAGE_UNATTENDED = 10.0
"""The same, when the output is not a terminal."""


class Audience:
    def __init__(self, job: ShownJob, title: str, journal: Journal) -> None:
        self._job = job
        self._title = title
        self._journal = journal
        self._loop = asyncio.get_running_loop()
        shelf = FilmShelf()
        self.sessions = {name: InputSession(job, name, journal, shelf) for name in job.runs}
        self._viewers: set[Viewer] = set()
        self._pictures: dict[tuple[str, ViewKey], tuple[Run, Preview]] = {}
        """The last preview of each view, since a stalled or finished run sends no more."""
        self.has_new_picture = asyncio.Event()
        """Wakes its waiters at each preview, and does not stay set."""
        self._feeders: dict[str, tuple[Viewer, float]] = {}
        self._wanted_until = time.monotonic() + (_FIRST_PAGE_SECONDS if sys.stdout.isatty() else _FIRST_PAGE_UNATTENDED)
        self._has_had_page = False
        self._has_explained = False

    def is_wanted(self) -> bool:
        """Whether the console should stay up after the runs have ended, because a page is open or may soon be."""
        has_results = any(run.summary and run.summary.frames for run in self._job.runs.values())
        is_wanted = bool(self._viewers) or (
            (has_results or self._has_had_page) and time.monotonic() < self._wanted_until
        )
        if is_wanted and not self._has_explained:
            self._has_explained = True
            logging.getLogger("engine").info("The console stays up while its page is open. Ctrl-C ends it.")
        return is_wanted

    async def admit(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._viewers) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already. Close one.")
        socket = web.WebSocketResponse(max_msg_size=MAX_PICTURE, compress=False, heartbeat=20, timeout=1.5)
        await socket.prepare(request)
        wanted = request.query.get("input", "")
        viewer = Viewer(socket, wanted if wanted in self.sessions else next(iter(self.sessions)))
        self._viewers.add(viewer)
        self._has_had_page = True
        tasks = [asyncio.create_task(viewer.write()), asyncio.create_task(self._keep_informed(viewer))]
        try:
            async for message in socket:
                if message.type is WSMsgType.BINARY:
                    self._feed(viewer, message.data)
                elif message.type is WSMsgType.TEXT:
                    if len(message.data) > MAX_REQUEST:
                        raise ValueError("too long")
                    self._obey(viewer, requests.REQUESTS.validate_json(message.data))
        except (ValueError, EngineError):
            await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"not a valid request")
        finally:
            self._viewers.discard(viewer)
            for task in tasks:
                task.cancel()
            self._wanted_until = time.monotonic() + _RELOAD_SECONDS
        return socket

    async def shut_down(self) -> None:
        async def close_page(viewer: Viewer) -> None:
            self._inform(viewer)
            await viewer.flush()
            await viewer.socket.close(code=RUN_ENDED)

        with contextlib.suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(2):
                await asyncio.gather(*map(close_page, self._viewers))

    def watch(self, name: str, view: ViewKey) -> None:
        """Ask for an input's previews of this view, for the next few seconds."""
        run = self.sessions[name].run
        run.watch(view, partial(self._pass_on, name, run))

    def newest(self, name: str, view: ViewKey) -> Preview | None:
        kept = self._pictures.get((name, view))
        return kept[1] if kept and kept[0] is self.sessions[name].run else None

    async def _keep_informed(self, viewer: Viewer) -> None:
        while True:
            self._inform(viewer)
            await asyncio.sleep(_TICK)

    def _inform(self, viewer: Viewer) -> None:
        """Send a page the whole current state. A page shows nothing else, so it cannot show anything stale."""
        name = viewer.input
        session = self.sessions[name]
        names = list(self.sessions)
        run = session.run
        if viewer.run is not run:
            viewer.follow(run, Figures(run.plan, run.tally))
            viewer.tell(outline(run.plan, self._title) | {"input": name, "run": session.runs})
        statuses = {each: status_of(other.run) | {"run": other.runs} for each, other in self.sessions.items()}
        if run.summary and (viewer.outcome is None or self._job.folder or session.review.findings):
            viewer.outcome = outcome_of(run, names.index(name), self._job.folder, session.review.findings)
        assert viewer.figures
        news: dict[str, Any] = viewer.figures.sample(time.monotonic()) | statuses[name] | values_of(run)
        news["totals"] = [total for total in news["totals"] if total["node"] not in session.review.findings]
        news |= {"input": name, "player": session.player(), "outcome": viewer.outcome, "marks": marks_of(run)}
        news |= {"deferred": session.edits.deferred(), "canUndo": session.edits.can_undo}
        news["awaitsSelection"] = session.awaits_selection
        viewer.tell(news | {"inputs": [{"name": each} | statuses[each] for each in names] if len(names) > 1 else []})
        if viewer.timeline != (version := session.timeline_version()):
            viewer.timeline = version
            viewer.tell(session.timeline())
        if entries := self._journal.after(viewer.serial, name):
            viewer.note(entries)
        for each, view in self._views_of(viewer):
            self.watch(each, view)
            if picture := self.newest(each, view):
                viewer.show(each, picture)

    def _views_of(self, viewer: Viewer) -> list[tuple[str, ViewKey]]:
        if not viewer.is_visible:
            return []
        tiles = {name: first_view(each.run.plan) for name, each in self.sessions.items() if len(self.sessions) > 1}
        views = [(name, (*view, True)) for name, view in tiles.items() if view]
        is_watched = viewer.view and not self.sessions[viewer.input].is_reviewed
        return [*views, (viewer.input, (*viewer.view, False))] if is_watched and viewer.view else views

    def _pass_on(self, name: str, run: Run, preview: Preview) -> None:
        self._loop.call_soon_threadsafe(self._show, name, run, preview)

    def _show(self, name: str, run: Run, preview: Preview) -> None:
        if run is self.sessions[name].run:
            self._pictures[name, (preview.node, preview.port, preview.is_small)] = run, preview
            self.has_new_picture.set()
            self.has_new_picture.clear()
            for viewer in self._viewers:
                if viewer.is_visible and (
                    preview.is_small or (name, (preview.node, preview.port)) == (viewer.input, viewer.view)
                ):
                    viewer.show(name, preview)

    def _obey(self, viewer: Viewer, request: requests.PageRequest) -> None:
        session = self.sessions[viewer.input]
        match request:
            case requests.PictureTaken():
                viewer.took_picture()
                return
            case requests.ChooseRequest(input=name) if name in self.sessions:
                viewer.choose(name)
            case requests.WatchRequest(view=view) if view in (None, *views_of(session.run.plan)):
                viewer.watch(view, request.is_visible)
            case requests.FeedRequest():
                viewer.camera_input = viewer.input
            case requests.PlainRequest(type="again"):
                session.again()
            case _:
                viewer.tell(_edit(session, request))
        for each in self._viewers:
            self._inform(each)

    def _feed(self, viewer: Viewer, jpeg: bytes) -> None:
        """Pass on a picture from a page's camera. Only one page feeds an input at a time, or two videos would
        interleave.
        """
        run = self.sessions[viewer.camera_input].run
        now = time.monotonic()
        takers = upload_takers(run.plan)
        if not takers or not jpeg.startswith(b"\xff\xd8"):
            raise ValueError("no picture is wanted")
        feeder, fed_at = self._feeders.get(viewer.camera_input, (viewer, now))
        is_accepted = feeder is viewer or feeder not in self._viewers or now - fed_at > _CAMERA_HOLD
        if is_accepted:
            self._feeders[viewer.camera_input] = viewer, now
            for source in takers:
                run.send(source, Upload(jpeg))
        viewer.tell({"type": "fed", "accepted": is_accepted, "hasEnded": bool(run.summary)})


def _edit(session: InputSession, request: requests.PageRequest) -> dict[str, Any]:
    """Carry out a request that the run may refuse, and return the answer for the page."""
    node = getattr(request, "node", None)
    param = getattr(request, "param", None)
    if node not in (None, *session.run.plan.nodes):
        raise ValueError("no such node")
    problem = None
    try:
        match request:
            case requests.ChangeRequest():
                session.edits.change(request.node, {request.param: request.value}, may_slide=True)
            case requests.ShapeRequest():
                session.edits.edit_shape(request)
            case requests.SendRequest():
                session.gesture(request.node, request.gesture, request.message)
            case requests.CorrectRequest():
                session.correct(request.node, request.key, request.value)
            case requests.PlainRequest(type="undo"):
                session.edits.undo()
            case _:
                raise ValueError("no such input or view")
    except EngineError as error:
        problem = re.sub(rf"^{re.escape(node or '')}(\.\w+)?: ", "", describe(error))
    value = {"value": values_of(session.run)["values"][node].get(param)} if param else {}
    return {"type": "answer", "node": node, "param": param, "error": problem} | value
