"""Network addresses: hiding the passwords in them, and filling them in from the environment."""

import ipaddress
import os
import re
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

# No secret reaches past a line's end, or from one string of JSON or a list into the next.
_BREAK = re.compile(r"""(\n|["'][\s\]})]*+[,:][\s\w.,+\-\[\]{}]*+(?=["']))""")
_SCHEMES = r"(?:rt[sm]p|rstp|http|ftp|srt|rtp|udp|tcp)s?"
# What is left of "://" after a slip of the finger, or after the URL was taken for a path.
_SLASHES = rf"(?:(?<=\w\w)[:;][/\\]{{1,4}}+|//|\b{_SCHEMES}[/\\])"
_URL_MARK = re.compile(rf"{_SLASHES}|\?", re.IGNORECASE)
_USER = re.compile(rf"{_SLASHES}(?!\[)[^/:]{{0,256}}+:(?!//|PORT\b)", re.IGNORECASE)
# With no scheme, a user's name must be told from a drive, a time of day and a prefix such as "mailto:".
_BARE_USER = re.compile(
    rf"(?<![\w.+-])(?![a-z]:[/\\]|{_SCHEMES}:[/\\]|(?:mailto|file|demo|hf):)"
    r"[\w.+-]++:(?!//|PORT\b|(?<=\d\d:)\d\d(?::\d\d)?@)",
    re.IGNORECASE,
)
_PORT = re.compile(r"""\d{1,5}(?:(?P<path>[/?\\])|["'.,;)]*$)""")
_FILE_NAME = r"[\w.-]*\.(?:mp4|m4v|mov|mkv|avi|webm|ts|gif|jpe?g|png|webp|tiff?|bmp|csv|txt|json|ya?ml|mcap)\b(?!\.\w)"
_HOST = re.compile(rf"(?!{_FILE_NAME})(?:[\w.${{}}-]++|\[[\w:.%]++\])(?P<more>[/\\?]|:\d)?", re.IGNORECASE)
_SECRET = re.compile(
    r"(?:(?P<phrase>[?&;]passphrase)|(?P<password>[?&;_/](?:password|passwd|pwd))|[?&;_/][a-z-]{0,24}"
    r"(?:password|passwd|pass|pwd|pw|loginpas|psk|token|secret|key|auth|sig|signature|credential|streamid))="
    r"""(?P<value>(?>\\.|(?(phrase)[^&]|[^&\s]))*?)(?=["'][\]}),.:;]*+(?:\s|$)|&|\\?$|(?(phrase)$|\s))""",
    re.IGNORECASE,
)
_URL_START = re.compile(
    rf"""[\s"'<\u2018\u201c]*+(?:[a-z][\w+.-]{{1,20}}+ ?[:;]/|{_SCHEMES}(?:[:;]|//)|:/|www\.|"""
    r"\d{1,3}(?:\.\d{1,3}){3}(?:[:/]|$)|[a-z][\w.-]*+:\d{2,5}/)",
    re.IGNORECASE,
)
# A password with a raw "/", "?" or "#", which would otherwise be read as a port that is no number.
_RAW_PASSWORD = re.compile(r"^(\w+://[^/?#:@\[]*:)(?!\d*(?:[/?#]|$))([^@]*)(?=@)")


def redact(text: str) -> str:
    """The text with the passwords of its URLs hidden, mistyped URLs included. A `${NAME}` is no secret, and stays."""
    return "".join(map(_redact_piece, _BREAK.split(text)))


def looks_like_url(text: str) -> bool:
    """Whether this was more likely meant as a URL, of any kind and however mistyped, than as a file's name."""
    return bool(_URL_START.match(text) or any(_passwords(text)))


def expand(url: str) -> str:
    """The URL with each `${NAME}` taken from the environment. Never show it. Raises `ValueError` for an unset name.

    A value in the login or after a "=" is percent-encoded; elsewhere it may hold several parts of the URL.
    """
    login = re.match(r"[^/]*//[^/]*@", url)

    def value(variable: re.Match[str]) -> str:
        if not (text := os.environ.get(variable[1], "")):
            raise ValueError(f"the environment variable {variable[1]} is empty or not set")
        is_data = (login and variable.start() < login.end()) or url.endswith("=", 0, variable.start())
        return quote(os.fsencode(text), safe=":") if is_data else text.strip()

    filled = VARIABLE.sub(value, url)
    return _RAW_PASSWORD.sub(lambda found: found[1] + quote(os.fsencode(found[2]), safe="%"), filled)


def host_and_port(address: str) -> tuple[str, int]:
    """Of `tcp://HOST:PORT`. Raises `ValueError` for anything else."""
    parts = urlsplit(address)
    if parts.scheme != "tcp" or not parts.hostname or parts.port is None or parts.username:
        raise ValueError(f"address '{address}' should look like tcp://HOST:PORT")
    return "127.0.0.1" if parts.hostname == "localhost" else parts.hostname, parts.port


def endpoint(host: str, port: int | str) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _redact_piece(text: str) -> str:
    # Either kind of secret may hold what looks like the other, so both are found before any is hidden.
    shown, done = [], 0
    for start, end in sorted([*_passwords(text), *_query_secrets(text)]):
        if start < end and not VARIABLE.fullmatch(text, start, end):
            if start > done:
                shown += [text[done:start], "***"]
            done = max(done, end)
    return "".join(shown) + text[done:]


def _passwords(text: str) -> Iterator[tuple[int, int]]:
    """The spans between `USER:` and `@HOST`. Each word is searched once, which keeps the time linear."""
    # Where a password began that may go on after a space, and whether nothing else could have begun there.
    begun, is_sure = None, False
    for word in re.finditer(r"\S+", text):
        at = text.rfind("@", *word.span())
        host = _HOST.match(text, at + 1, word.end()) if at >= 0 else None
        has_path = bool(host and host["more"])
        end = word.end() if at < 0 else at
        user = _USER.search(text, word.start(), end)
        ends_login = at >= 0 and not user and (is_sure or (has_path and "/" not in text[word.start() : at]))
        if begun is not None and ends_login:
            yield begun, at
            begun, is_sure = None if has_path else begun, False
        elif user := user or _BARE_USER.search(text, word.start(), word.end()):
            port = _PORT.match(text, user.end(), word.end())
            is_sure = user.re is _USER and not port
            if user.end() <= at and (is_sure or host):
                yield user.end(), at
            is_label = user.re is _BARE_USER and user.end() == word.end()
            begun = None if has_path or is_label or (port and port["path"]) else user.end()
            is_sure &= at < 0


def _query_secrets(text: str) -> Iterator[tuple[int, int]]:
    url = _URL_MARK.search(text)
    for secret in _SECRET.finditer(text):
        if secret["phrase"] or secret["password"] or (url and url.start() <= secret.start()):
            yield secret.span("value")
