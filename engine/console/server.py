"""The console's routes, and the life of its server."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from engine.console.audience import Audience
from engine.console.download import tuned_yaml
from engine.console.job import ShownJob
from engine.console.journal import Journal
from engine.console.metrics import registry_of
from engine.console.mjpeg import MjpegStreams
from engine.console.results import files_in
from engine.console.stills import Stills
from engine.console.tuning import tuning_of
from engine.kit import web_security
from engine.kit.errors import Refused

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it may call a script plain text, which browsers refuse to run.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_PICTURES_AND_STYLES_ONLY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SHOWN = {".html": "text/html", ".png": "image/png", ".jpg": "image/jpeg", ".mp4": "video/mp4"}


@asynccontextmanager
async def serve(job: ShownJob, pipeline: Path, port: int) -> AsyncIterator[tuple[str, Callable[[], bool]]]:
    """Serve the console on loopback. Yields its URL, and what says whether it is still wanted. Port 0 is any."""
    token = web_security.choose_token()
    journal = Journal(job.current_input)
    audience = Audience(job, pipeline.name, journal)
    runner = web.AppRunner(_application(job, pipeline, token, audience), access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    logging.getLogger().addHandler(journal)
    try:
        try:
            await web.TCPSite(runner, web_security.LOOPBACK, port).start()
        except (OSError, OverflowError) as error:
            raise Refused(f"port {port} is taken or not allowed. Choose another with --port.") from error
        yield f"http://{web_security.LOOPBACK}:{runner.addresses[0][1]}/?token={token}", audience.is_wanted
    finally:
        logging.getLogger().removeHandler(journal)
        await audience.shut_down()
        await runner.cleanup()


def _application(job: ShownJob, pipeline: Path, token: str, audience: Audience) -> web.Application:
    original = pipeline.read_bytes()  # the file may be edited while the run goes on
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
    registry = registry_of(job.runs)

    async def page(_: web.Request) -> web.Response:
        html = (_STATIC / "index.html").read_text(encoding="utf-8")
        return web.Response(text=html.replace("{token}", token), content_type="text/html")

    async def static(request: web.Request) -> web.Response:
        path = files.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    async def download(_: web.Request) -> web.Response:
        return web.Response(text=tuned_yaml(original, tuning_of(job)), content_type="application/yaml")

    async def result(request: web.Request) -> web.FileResponse:
        folders = {str(place): run.folder for place, run in enumerate(job.runs.values()) if run.summary}
        folder = (folders | {"all": job.folder}).get(request.match_info["place"])
        path = files_in(folder).get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        kind = _SHOWN.get(path.suffix.lower(), "application/octet-stream")
        policy = {"Content-Security-Policy": _PICTURES_AND_STYLES_ONLY} if kind == "text/html" else {}
        return web.FileResponse(path, headers={"Content-Type": kind} | policy)

    application = web.Application(middlewares=[web_security.guard(token)], client_max_size=1024)
    application.on_response_prepare.append(web_security.add_headers)
    application.router.add_get("/", page)
    application.router.add_get("/static/{token}/{name}", static)  # so that relative imports carry the token
    application.router.add_get("/metrics", metrics)
    application.router.add_get("/pipeline.yaml", download)
    application.router.add_get("/results/{token}/{place}/{name:.+}", result)
    application.router.add_get("/socket", audience.admit)
    application.router.add_get("/still", Stills(audience.sessions).serve)
    streams = MjpegStreams(job, audience)
    application.router.add_get("/video", streams.serve, allow_head=False)
    application.router.add_get("/video/{view}", streams.serve, allow_head=False)
    return application
