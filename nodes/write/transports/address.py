"""Reading a `publish` address. Its scheme chooses the transport."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from engine.kit.addresses import check_url, redact_url

FORMS = {
    "tcp": "tcp://HOST:PORT",
    "ipc": "ipc://FILE",
    "udp": "udp://HOST:PORT",
    "osc": "osc://HOST:PORT/PREFIX",
    "ws": "ws://127.0.0.1:PORT",
    "http": "http://HOST/PATH",
    "https": "https://HOST/PATH",
    "mqtt": "mqtt://HOST:PORT/TOPIC",
    "mqtts": "mqtts://HOST:PORT/TOPIC",
    "serial": "serial:PORT?baud=N",
}
_DEFAULT_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}
_OPTIONS = {"ws": {"token"}, "serial": {"baud"}}
_RESERVED = {"osc": " #*,?[]{}", "mqtt": "+#", "mqtts": "+#"}
"""The characters that mean a pattern in an OSC address or an MQTT topic."""


@dataclass(frozen=True)
class Address:
    """It may hold a secret, so `str` gives only its scheme and server."""

    scheme: str
    url: str = field(repr=False)
    host: str = ""
    port: int = 0
    path: str = field(default="", repr=False)
    """The topic or prefix, with no slash at either end. For `ipc` and `serial`, the file or device."""
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}" if host else self.path


def read_address(text: str) -> Address:
    """Raises `ValueError` for one that cannot be used."""
    text = text.strip()
    scheme, _, rest = text.partition(":")
    scheme = scheme.lower()
    if scheme not in FORMS:
        raise ValueError(f"address '{redact_url(text)}' should look like one of: {', '.join(FORMS.values())}")
    address = _local(scheme, text, rest) if scheme in ("ipc", "serial") else _remote(scheme, text)
    if address is None:
        raise ValueError(f"the address should look like {FORMS[scheme]}")
    if not scheme.startswith("http") and address.options.keys() - _OPTIONS.get(scheme, set()):
        allowed = " or ".join(f"?{name}=" for name in _OPTIONS.get(scheme, ())) or "nothing"
        raise ValueError(f"after the address {FORMS[scheme]}, {allowed} may follow")
    return address


def escaped(name: str) -> str:
    """A name as one level of a topic, an OSC address or a URL's path, from which it cannot lead out."""
    text = quote(name, safe="", errors="backslashreplace")
    return text if text.strip(".") else text.replace(".", "%2E") or "_"


def _local(scheme: str, text: str, rest: str) -> Address | None:
    path, _, query = rest.removeprefix("//").partition("?")
    options = {name.lower(): value for name, value in parse_qsl(query, keep_blank_values=True)}
    is_valid = path and re.fullmatch(r"[1-9]\d{0,7}", options.get("baud", "1"))
    return Address(scheme, text, path=path, options=options) if is_valid else None


def _remote(scheme: str, text: str) -> Address | None:
    check_url(text)
    try:
        parts = urlsplit(text, allow_fragments=False)
        port = parts.port or _DEFAULT_PORTS.get(scheme)
    except ValueError:
        return None
    path = unquote(parts.path).strip("/")
    takes_login = scheme in _DEFAULT_PORTS
    takes_path = takes_login or scheme == "osc"
    if not (parts.hostname and port) or (parts.username is not None and not takes_login):
        return None
    if (path and not takes_path) or (scheme.startswith("mqtt") and not path):
        return None
    if scheme in _RESERVED and (not path.isprintable() or set(path) & set(_RESERVED[scheme])):
        raise ValueError(f"the end of {FORMS[scheme]} may hold none of the characters '{_RESERVED[scheme]}'")
    host = "127.0.0.1" if parts.hostname == "localhost" and not takes_login else parts.hostname
    user = parts.username and unquote(parts.username)
    password = parts.password and unquote(parts.password)
    return Address(scheme, text, host, port, path, user, password, dict(parse_qsl(parts.query, keep_blank_values=True)))
