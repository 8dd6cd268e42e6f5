"""Who may reach the console, or another web server of a run: a holder of the token, on loopback, from no other site."""

import os
import re
import secrets
from collections.abc import Collection

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from engine.kit.errors import Refused

LOOPBACK = "127.0.0.1"
_TOKEN_PATTERN = r"[A-Za-z0-9_-]{16,256}"
_LOCAL_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)  # a tunnel may use any port
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def choose_token() -> str:
    return checked_token(os.environ.get("ENGINE_TOKEN") or secrets.token_urlsafe(24), "ENGINE_TOKEN")


def checked_token(token: str, source: str) -> str:
    if not re.fullmatch(_TOKEN_PATTERN, token):
        raise Refused(f"{source} needs 16 to 256 letters, digits, '_' and '-'. Unset it for a random token.")
    return token


def guard(token: str, origins: Collection[str] = ()) -> Middleware:
    """`origins` are further sites whose pages may connect, in lower case."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if not _LOCAL_HOST.fullmatch(host):
            raise web.HTTPForbidden(text="This server answers only as localhost. Use an SSH tunnel from elsewhere.")
        if request.headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}".lower(), *origins):
            raise web.HTTPForbidden(text="This server does not answer other sites' pages.")
        if not secrets.compare_digest(_offered(request).encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="The token is missing or wrong. Open the whole URL that the run printed.")
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _offered(request: web.Request) -> str:
    """The token in the request. It is never a cookie, which the browser would send to every other port of localhost."""
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    in_url = request.match_info.get("token") or request.query.get("token")
    return in_url or (bearer if scheme.lower() == "bearer" else "")
