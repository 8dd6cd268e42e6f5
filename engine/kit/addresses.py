"""Network addresses, and how to show them.

A camera may take its secret in the login, the path or the query, so only the scheme, host and port are ever shown.
"""

import ipaddress
import os
import re
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from engine.kit.variables import HIDDEN, VARIABLE, fill, hide_values

# A URL begins with any scheme and "://", with a common scheme and a slip of the finger, or with no scheme at all.
_COMMON_SCHEME = r"(?:rt[sm]p|rstp|http|ftp|srt|rtp|udp|tcp|mqtt|ws)s?"
_SCHEME = rf"{_COMMON_SCHEME}(?:[:;][/\\]*+|//)|(?!file:|ipc:)[a-z0-9+]{{0,20}}://+"
_BARE_LOGIN = r"(?!hf:|mailto:)[a-z][\w.+-]{1,64}+:\S{1,256}@(?![\w.-]*\.[a-z]{2}[a-z0-9]\W*$)"
_BARE_SERVER = r"\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?[/?]|[a-z][\w.-]{0,253}+:\d{2,5}/"
_START = re.compile(rf"(?<![\w.+:-])(?:(?P<scheme>{_SCHEME})|(?={_BARE_LOGIN}|{_BARE_SERVER}))", re.IGNORECASE)
_OTHER_START = re.compile(r"[a-z][\w+.-]{1,20}+ ?[:;]/|:/|www\.|\d{1,3}(?:\.\d{1,3}){3}(?::|$)", re.IGNORECASE)

_PORT = r"(?:\d{1,5}|PORT|\$\{\w+\})"
_SERVER = re.compile(rf"(?:[\w.${{}}-]*|\[[\w:.%]+\])(?::{_PORT})?")
_PASSWORD_WITH_SPACES = re.compile(rf"(://[^\s/:@\[]{{0,256}}+:)(?!{_PORT}(?!\w))[^\n@]{{1,256}}@")
_CREDENTIAL = re.compile(
    r"[?&;_/](?:p|pw|[a-z-]{0,24}(?:pas|pass|passwd|password|passphrase|pwd|psk|token|jwt|secret|key|auth|sig|"
    r"signature|credential|streamid))=(?P<value>[^&]*)",
    re.IGNORECASE,
)
_PLAIN_PATHS = "", "/", "/PATH", "/PREFIX", "/TOPIC"
"""These hold no secret. Messages use the capitals to show the form of an address."""
_OPENING_MARKS = " \t\n\"'<\u2018\u201c"
_CLOSING_MARKS = "\"'`.,:;)]}>\u2019\u201d"


class UrlParts(NamedTuple):
    """Unlike `urlsplit`, `split_url` also takes a mistyped URL."""

    scheme: str
    """With the `://`, or whatever was typed in its place."""
    login: str
    server: str
    """The host and port, or `HIDDEN` if they cannot be told from the login."""
    path: str
    """With the query and the fragment."""


def split_url(url: str) -> UrlParts:
    url = url.lstrip(_OPENING_MARKS).rstrip()
    start = _START.match(url)
    scheme = start[0] if start else ""
    rest = url.removeprefix(scheme)
    is_windows_path = "\\" in rest and not scheme.endswith("/") and "/" not in rest
    authority = re.split(r"[\\?#]" if is_windows_path else r"[/?#]", rest, maxsplit=1)[0]
    path = rest.removeprefix(authority)
    login, _, server = authority.rpartition("@")
    if not _SERVER.fullmatch(server) or _may_end_login(authority, path):
        return UrlParts(scheme, "", HIDDEN, "")
    return UrlParts(scheme, login, server, path)


def looks_like_url(text: str) -> bool:
    """Whether this was more likely meant as a URL, of any kind and however mistyped, than as a file's name."""
    text = text.lstrip(_OPENING_MARKS)
    return bool(_START.match(text) or _OTHER_START.match(text))


def is_address(uri: str) -> bool:
    """Whether an input is a URL, once its variables are filled in. One that begins with an unset variable may be."""
    filled = fill(uri).strip()
    return (looks_like_url(filled) or bool(VARIABLE.match(filled))) and not os.path.lexists(uri)


def check_url(url: str) -> None:
    """Raise `ValueError` unless it is certain which host the URL names."""
    parts = split_url(url)
    if parts.login == HIDDEN or parts.path == f"/{HIDDEN}":
        raise ValueError(f"the URL has {HIDDEN} where a part of it was hidden. Put that part back")
    if parts.server == HIDDEN or not parts.server:
        raise ValueError(
            "the URL's host is unclear. It comes after the login and its @, and may have a port number. In a user name "
            "or password, escape / as %2F, ? as %3F and # as %23, or take it from the environment with ${NAME}. "
            "After the host, escape @ as %40"
        )


def has_credentials(url: str) -> bool:
    """Whether a login, or a query parameter that is named like a password, is written out and is no `${NAME}`."""
    parts = split_url(url)
    secrets = [parts.login.split(":", 1)[-1], *(found["value"] for found in _CREDENTIAL.finditer(parts.path))]
    return parts.server == HIDDEN or any(secret and not VARIABLE.fullmatch(secret) for secret in secrets)


def resource_of(url: str) -> str:
    """What tells a server's streams apart, and stays when a password changes. It may be a key, so never show it."""
    return _CREDENTIAL.sub("", split_url(url).path).strip("/")


def redact_url(url: str) -> str:
    """Such as `rtsp://***@camera:554/***`."""
    parts = split_url(url)
    login = f"{HIDDEN}@" if parts.login else ""
    path = parts.path if parts.path in _PLAIN_PATHS else f"/{HIDDEN}"
    return parts.scheme + login + parts.server + path


def redact_uri(uri: str) -> str:
    """An address as `redact_url` shows it, and a file's name as it is."""
    return redact_url(uri) if is_address(uri) else uri


def redact_urls(text: str) -> str:
    """The text with `redact_url` applied to each URL in it."""
    text = _PASSWORD_WITH_SPACES.sub(rf"\1{HIDDEN}@", text)
    return re.sub(r"\S+", lambda word: _redact_word(word[0]), text)


def redact(text: str) -> str:
    """Any text, made fit to show: its URLs are cut down, and values from the environment read `${NAME}`."""
    return redact_urls(hide_values(text))


def redact_texts(value: Any) -> Any:
    """As `redact`, for each text in plain data. A text that begins as a URL is one to its end, spaces included."""
    if isinstance(value, dict):
        return {redact_texts(key): redact_texts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_texts(item) for item in value]
    if isinstance(value, tuple):
        return tuple(redact_texts(item) for item in value)
    if isinstance(value, PurePath):
        return type(value)(redact(str(value)))
    if type(value) is str:
        return redact_url(hide_values(value)) if _START.match(value) else redact(value)
    return value


def host_and_port(address: str) -> tuple[str, int]:
    """Of `tcp://HOST:PORT`. Raises `ValueError` for anything else."""
    parts = urlsplit(address)
    is_tcp = parts.scheme == "tcp" and split_url(address).server != HIDDEN
    if not is_tcp or not parts.hostname or parts.port is None or parts.username:
        raise ValueError(f"address '{redact(address)}' should look like tcp://HOST:PORT")
    return "127.0.0.1" if parts.hostname == "localhost" else parts.hostname, parts.port


def endpoint(host: str, port: int | str) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _may_end_login(authority: str, path: str) -> bool:
    """Whether an "@" after the apparent host may be the real end of a login that holds a raw "/", "?" or "#"."""
    before, at, _ = path.partition("@")
    if not at or authority.startswith("["):
        return False
    is_in_query = before.startswith("/") and "=" in before.partition("?")[2]
    has_no_password = "." in authority and ":" not in authority + path.rpartition("@")[0]
    return not (is_in_query or has_no_password)


def _redact_word(word: str) -> str:
    start = _START.search(word)
    if not start:
        return word
    url = word[start.start() :].rstrip(_CLOSING_MARKS)
    for opening, closing in ("[]", "{}"):  # The URL may end with an IPv6 address or a variable.
        if url.count(opening) > url.count(closing) and word.startswith(closing, start.start() + len(url)):
            url += closing
    return word[: start.start()] + redact_url(url) + word[start.start() + len(url) :]
