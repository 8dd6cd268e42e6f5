"""The route that gives a page any frame of a file's run. Looking changes nothing."""

import asyncio
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from engine.console.outline import first_view, views_of
from engine.console.reels import Film
from engine.console.session import InputSession
from engine.console.viewer import packed
from engine.contract.spec import ONLY_OUTPUT
from engine.contract.standalone import StandaloneRunner
from engine.frame import Frame, Stamp
from engine.kit.errors import describe
from engine.kit.timing import ROUNDING
from engine.observe.film import OutputKey, is_redrawn
from engine.observe.preview import MAX_SIDE, SMALL_SIDE, DrawnOutput, drawn, preview_of
from engine.run import Run

_redrawing = threading.Lock()


class _Query(BaseModel):
    input: str = ""
    node: str | None = None
    """Without one, it is the small picture for a tile."""
    port: str = ONLY_OUTPUT
    time: FiniteFloat = 0.0
    step: Annotated[int, Field(ge=-10_000, le=10_000)] = 0


class Stills:
    def __init__(self, sessions: Mapping[str, InputSession]) -> None:
        self._sessions = sessions
        self._last_film: Film | None = None

    async def serve(self, request: web.Request) -> web.Response:
        """`/still?input=NAME&node=NODE&port=PORT&time=SECONDS&step=FRAMES`, answered as a picture on the socket is."""
        try:
            query = _Query.model_validate(dict(request.query))
            session = self._sessions[query.input]
        except (ValidationError, KeyError):
            raise web.HTTPBadRequest(text="There is no such input or time.") from None
        output = (query.node, query.port) if query.node else first_view(session.run.plan)
        if output is None or output not in views_of(session.run.plan):
            raise web.HTTPNotFound(text="There is no such picture.")
        if self._last_film and self._last_film is not session.review.film:
            self._last_film.forget_decoded()
        self._last_film = session.review.film
        body = await asyncio.to_thread(_still, session.run, session.review.film, output, query)
        return web.Response(body=body, content_type="application/octet-stream")


def _still(run: Run, film: Film, output: OutputKey, query: _Query) -> bytes:
    """Frames are counted on the source's reel, so that every view of one moment shows the same frame."""
    is_growing = not (run.summary or film.is_cut_short)
    vertex = run.plan.nodes[output[0]]
    source = vertex.source, ONLY_OUTPUT
    timeline = source if run.plan.nodes[vertex.source].is_source else output
    kept = source if is_redrawn(vertex, vertex.kind) else output
    stamp = film.stamp_at(timeline, query.time, query.step)
    span = film.span(kept)
    if is_growing and not (stamp and span and max(stamp.time, query.time) <= span[1] + ROUNDING):
        return packed(None, is_pending=True)
    if stamp is None:
        return packed(None, absence="The pictures of this run are not kept. Run it again to see them.")
    following = film.stamp_at(timeline, stamp.time, 1) or stamp
    more: dict[str, Any] = {"input": query.input, "next_time": following.time}
    more["is_last"] = following == stamp and not is_growing
    picture = film.picture(kept, stamp)
    absence = "This output gave no picture for this frame"
    if picture and kept != output:
        try:
            picture = _redrawn(run, output, picture, stamp)
        except Exception as error:
            picture = None
            absence = f"'{vertex.name}' cannot be drawn: {describe(error)}"
    if picture and not query.node:
        picture = drawn(picture.image, stamp, SMALL_SIDE)
    if picture is None:
        return packed(None, **stamp._asdict(), **more, absence=absence)
    return packed(preview_of((*output, not query.node), picture, stamp), **more)


def _redrawn(run: Run, output: OutputKey, source: DrawnOutput, stamp: Stamp) -> DrawnOutput | None:
    """What a stateless node makes of the source's picture, with the parameters that it has now."""
    import cv2

    vertex = run.plan.nodes[output[0]]
    frame = Frame(cv2.resize(source.image, (stamp.width, stamp.height)), stamp.frame, stamp.time)
    with _redrawing:
        runner = _opened(run, vertex.name)
        vertex.spec.configure(runner.node, run.params(vertex.name))
        result = runner.run({vertex.edges[0].input: frame}, stamp)
    return drawn(getattr(result, output[1], None) if vertex.spec.bundle else result, stamp, MAX_SIDE)


@lru_cache(maxsize=8)
def _opened(run: Run, node: str) -> StandaloneRunner:
    vertex = run.plan.nodes[node]
    runner = StandaloneRunner(vertex.spec.create(vertex.params))
    runner.open()
    return runner
