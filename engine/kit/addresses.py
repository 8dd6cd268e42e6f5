"""Network addresses, and hiding the passwords in them."""

import ipaddress
import re
from urllib.parse import urlsplit

_URL_PASSWORD = re.compile(r"(\b[a-z][a-z0-9+.-]{0,20}://[^\s/:]{0,256}:)\S{1,512}@", re.IGNORECASE)
_QUERY_SECRET = re.compile(
    r"([?&;_/](?:password|passwd|pass|pwd|loginpas|token|secret|key|auth)=)[^\s&;'\"]+", re.IGNORECASE
)


def redact(text: str) -> str:
    """The text with the passwords of its URLs hidden."""
    return _QUERY_SECRET.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))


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
