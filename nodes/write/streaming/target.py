"""Where a stream goes, and the command of the process that takes it there."""

import json
import shutil
import socket
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from engine.kit.addresses import check_url, redact_url
from engine.kit.errors import EngineError
from nodes.write.transports.address import escaped

TIMEOUT_SECONDS = 5.0
"""How long a server may keep the stream waiting, before the connection is made anew."""
NAME_MARK = "{input}"
_DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "rtmp": 1935, "rtmps": 443, "srt": None}
_SRT_SECRETS = {"streamid": "srt_streamid", "passphrase": "passphrase"}
"""The options of an SRT address that stay off the command line, which other users can read, and FFmpeg's names."""


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict, repr=False)


def read_stream_url(url: str) -> SplitResult:
    """Raises `ValueError` for one that cannot be used."""
    check_url(url)
    parts = urlsplit(url.strip(), allow_fragments=False)
    if parts.scheme not in _DEFAULT_PORTS:
        raise ValueError(f"'{redact_url(url)}' should begin with rtsp://, rtmp:// or srt://, or be a file's name")
    if not (parts.hostname and (parts.port or _DEFAULT_PORTS[parts.scheme])):
        raise ValueError(f"'{redact_url(url)}' needs a host and a port, as in {parts.scheme}://127.0.0.1:8890")
    return parts


class StreamTarget:
    """One of `several` inputs adds its name to the path or stream id, unless the URL has a place for it."""

    def __init__(self, url: str, input_name: str, several: bool, certificate: Path | None) -> None:
        parts = read_stream_url(url.replace(NAME_MARK, escaped(input_name)))
        if several and NAME_MARK not in url:
            parts = _with_name(parts, escaped(input_name))
        if parts.scheme == "srt" and not shutil.which("ffmpeg"):
            raise EngineError("SRT needs the ffmpeg command, since PyAV is built without it. Install FFmpeg.")
        self._parts = parts
        self._certificate = certificate

    def __str__(self) -> str:
        return f"{self._parts.scheme}://{self._parts.netloc.rpartition('@')[2]}"

    def command(self, cleanup: ExitStack) -> Command:
        """Raises `OSError` if a TCP server is down, which is much cheaper than to learn it from a process."""
        if self._parts.scheme == "srt":
            return self._ffmpeg_command(Path(cleanup.enter_context(TemporaryDirectory())))
        port = self._parts.port or _DEFAULT_PORTS[self._parts.scheme] or 0
        socket.create_connection((self._parts.hostname, port), TIMEOUT_SECONDS).close()
        return self._relay_command()

    def _relay_command(self) -> Command:
        from nodes.video.live.trust import tls_options
        from nodes.write.streaming import relay

        url = self._parts.geturl()
        is_rtsp = self._parts.scheme.startswith("rtsp")
        options = {"rtsp_transport": "tcp"} if is_rtsp else {"flvflags": "no_duration_filesize", "flush_packets": "1"}
        if self._parts.scheme.endswith("s"):
            options |= tls_options(url, self._certificate, TIMEOUT_SECONDS)
        settings = {"url": url, "muxer": "rtsp" if is_rtsp else "flv", "options": options}
        return Command([sys.executable, "-P", relay.__file__], {relay.SETTINGS_VARIABLE: json.dumps(settings)})

    def _ffmpeg_command(self, private_folder: Path) -> Command:
        options = dict(parse_qsl(self._parts.query.replace("+", "%2B")))
        secrets = {name: options.pop(key) for key, name in _SRT_SECRETS.items() if key in options}
        if not all(value.isprintable() for value in secrets.values()):
            raise EngineError("an SRT stream id or passphrase holds a line break, or another control character.")
        preset = private_folder / "options"
        preset.write_text("".join(f"{name}={value}\n" for name, value in secrets.items()), encoding="utf-8")
        url = self._parts._replace(query=urlencode({"pkt_size": "1316"} | options)).geturl()
        reporting = ["-nostdin", "-loglevel", "error", "-progress", "pipe:1", "-stats_period", "0.2"]
        reading = ["-probesize", "32", "-analyzeduration", "1", "-f", "nut", "-i", "pipe:0"]
        writing = ["-fpre", str(preset), "-c", "copy", "-flush_packets", "1", "-f", "mpegts", url]
        return Command(["ffmpeg", *reporting, *reading, *writing])


def _with_name(parts: SplitResult, name: str) -> SplitResult:
    if parts.scheme != "srt":
        return parts._replace(path=f"{parts.path.rstrip('/')}/{name}")
    options = dict(parse_qsl(parts.query.replace("+", "%2B")))
    if "streamid" not in options:
        raise EngineError("with several inputs, an SRT address needs ?streamid= to tell their streams apart.")
    options["streamid"] += f"/{name}"
    return parts._replace(query="&".join(f"{key}={escaped(value)}" for key, value in options.items()))
