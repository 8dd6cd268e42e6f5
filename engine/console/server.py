"""The console's routes, and the life of its server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from engine.console import security
from engine.console.audience import Audience
from engine.console.download import tuned_yaml
from engine.console.metrics import registry_of
from engine.kit.errors import Refused
from engine.run import Run

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it may call a script plain text, which browsers refuse to run.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@asynccontextmanager
async def serve(runs: dict[str, Run], pipeline: Path, port: int) -> AsyncIterator[str]:
    """Serve the console on loopback, and yield its URL. Port 0 is any free one."""
    run = next(iter(runs.values()))
    token, audience = security.choose_token(), Audience(run, pipeline.name)
    runner = web.AppRunner(_application(run, pipeline, token, audience), access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, security.LOOPBACK, port).start()
        except (OSError, OverflowError) as error:
            raise Refused(f"port {port} is taken or not allowed. Choose another with --port.") from error
        yield f"http://{security.LOOPBACK}:{runner.addresses[0][1]}/?token={token}"
    finally:
        await audience.dismiss()
        await runner.cleanup()


def _application(run: Run, pipeline: Path, token: str, audience: Audience) -> web.Application:
    original = pipeline.read_bytes()  # the file may be edited while the run goes on
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
    registry = registry_of(run.plan, run.tally)

    async def page(_: web.Request) -> web.Response:
        html = (_STATIC / "index.html").read_text(encoding="utf-8")
        return web.Response(text=html.replace("{token}", token), content_type="text/html")

    async def static(request: web.Request) -> web.Response:
        if (path := files.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    async def download(_: web.Request) -> web.Response:
        names = {node: {*vertex.overridden, *run.changes.get(node, ())} for node, vertex in run.plan.nodes.items()}
        changed = {node: {name: run.params(node)[name] for name in sorted(own)} for node, own in names.items() if own}
        return web.Response(text=tuned_yaml(original, changed), content_type="application/yaml")

    application = web.Application(middlewares=[security.guard(token)], client_max_size=1024)
    application.on_response_prepare.append(security.add_headers)
    application.router.add_get("/", page)
    application.router.add_get("/static/{token}/{name}", static)  # so that relative imports carry the token
    application.router.add_get("/metrics", metrics)
    application.router.add_get("/pipeline.yaml", download)
    application.router.add_get("/socket", audience.admit)
    return application
