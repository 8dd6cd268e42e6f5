"""Connecting to an RTSP or HTTP stream, or saying why that fails."""

import errno
import time
import warnings
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from nodes.video.container import ANY_TAGS
from nodes.video.live import trust
from nodes.video.live.address import server_of, stream_url
from nodes.video.live.body import RAW_FORMAT, RAW_OPTIONS, Body
from nodes.video.live.device import Capture, Denied, NoMedia, Unreachable
from nodes.video.live.receiver import Receiver

MAX_FIRST_WAIT = 10.0
"""Seconds to allow for opening a stream that has not yet given a picture."""
MAX_SILENCE = 2.0
"""Seconds without data after which a stream counts as lost."""
MAX_SEGMENT_WAIT = 30.0
"""The same for a playlist, which gains a segment only every few seconds."""

_OPTIONS = {
    # Without "file", no redirect or playlist can lead to this computer's files.
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,data",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # Probing would queue frames, and decode them with no limit on their size.
    "probesize": "32",
    "fpsprobesize": "0",
    "codec_whitelist": "none",
}
_OVER_UDP = {
    "protocol_whitelist": "tcp,tls,rtp,udp",
    "rtsp_transport": "udp",
    # The ports that this opens take packets from the camera alone.
    "rtsp_flags": "filter_src",
    # A key frame arrives all at once, and what does not fit is lost.
    "buffer_size": str(4 << 20),
}
_NO_SERVER = (errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH)
# FFmpeg fetches a playlist's parts without our certificate options.
_NO_PLAYLISTS = {"format_whitelist": ",".join(sorted(av.formats_available - {"hls", "dash", "concat"}))}

# Which options apply is known only after any redirects, and PyAV 19 warns of the others.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


class NetworkStream:
    def __init__(
        self,
        uri: str,
        rate: float | None,
        scale: float,
        certificate: Path | None = None,
        hardware: HWAccel | None = None,
    ) -> None:
        self.name = server_of(uri)
        self._url = stream_url(uri)
        self._certificate = certificate
        self._hardware = hardware
        self._receiver = Receiver(self.name, rate, scale, hardware)
        self._patience = MAX_FIRST_WAIT
        self._seconds_to_open = 0.0
        self._is_open = False
        self._has_given_pictures = False
        self._uses_udp = False

    @property
    def rate(self) -> float | None:
        return self._receiver.rate

    @property
    def format(self) -> str:
        return self._receiver.format

    def captures(self) -> Generator[Capture]:
        options = _OPTIONS | trust.tls_options(self._url, self._certificate, self._patience)
        if self._url.startswith("https:"):
            options |= _NO_PLAYLISTS
        if self._url.startswith("rtsp:") and not self._has_given_pictures:
            yield from self._over_tcp_or_udp(options)
        else:
            yield from self._connect(options)

    def _over_tcp_or_udp(self, options: dict[str, str]) -> Generator[Capture]:
        """FFmpeg's own fallback needs the status 461, but cameras refuse TCP in many ways, or accept it in silence."""
        for uses_udp in (False, True):
            self._uses_udp = uses_udp
            try:
                yield from self._connect(options)
            except NoMedia as error:
                if self._has_given_pictures:
                    raise
                failure = error
        if self._is_open:
            raise Unreachable(f"{failure} It gives no video over TCP, so any firewall must let its UDP packets in.")
        raise failure

    def _connect(self, options: dict[str, str]) -> Generator[Capture]:
        read = self._read_http if self._url.startswith("http") else self._read_container
        try:
            with closing(read(options | _OVER_UDP if self._uses_udp else options)) as captures:
                for capture in captures:
                    # A dead connection is given up early, yet a slow camera gets the time that it has needed.
                    self._patience = max(MAX_SILENCE, 2 * self._seconds_to_open)
                    self._has_given_pictures = True
                    yield capture
            return
        except (av.FFmpegError, OSError) as error:
            failure = self._explained(error, self._is_open)
        # FFmpeg's error holds the whole URL, so it must not become this one's context.
        raise failure

    def _read_http(self, options: dict[str, str]) -> Generator[Capture]:
        with self._open(options | RAW_OPTIONS, RAW_FORMAT) as response:
            body = Body(response)
            if body.is_mjpeg:
                yield from self._receiver.read_jpegs(body.jpegs())
                return
            if not (body.is_file or body.is_playlist):
                with av.open(body, "r", container_options=options, hwaccel=self._hardware, **ANY_TAGS) as container:
                    yield from self._receiver.read_container(container)
                if body.error:
                    raise body.error
                return
        # FFmpeg needs the URL itself, to seek in a file and to find a playlist's segments.
        yield from self._read_container(options, MAX_SEGMENT_WAIT if body.is_playlist else MAX_SILENCE)

    def _read_container(self, options: dict[str, str], silence: float = MAX_SILENCE) -> Generator[Capture]:
        with self._open(options, silence=silence) as container:
            yield from self._receiver.read_container(container)

    def _open(self, options: dict[str, str], format: str | None = None, silence: float = MAX_SILENCE) -> InputContainer:
        self._is_open = False
        began = time.monotonic()
        container = av.open(
            self._url,
            format=format,
            container_options=options,
            timeout=(max(self._patience, silence), silence),
            hwaccel=self._hardware,
            **ANY_TAGS,
        )
        self._is_open = True
        self._seconds_to_open = time.monotonic() - began
        return container

    def _explained(self, error: Exception, is_open: bool) -> Unreachable:
        match error:
            case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
                return Denied(
                    f"{self.name} refused the login. Put the right user and password in the URL, before an @, "
                    "with any special characters percent-encoded."
                )
            case av.HTTPNotFoundError():
                return Unreachable(f"{self.name} has no stream at that path. Check the path in the camera's manual.")
            case av.InvalidDataError() if self._url.startswith("rtsp"):
                return NoMedia(f"{self.name} gives no stream that can be played. Check the port and the path.")
            case av.InvalidDataError():
                return Unreachable(f"{self.name} sends no video. Give the stream's own URL, not that of a web page.")
            case av.ArgumentError() if self._url.startswith("https:") and not is_open:
                return Unreachable(
                    f"{self.name} gives a playlist, whose parts cannot be verified. Use its RTSP or MJPEG URL, or "
                    "pipe it in: ffmpeg -re -i URL -f mjpeg - | engine run CONFIG -i -"
                )
            case av.ExitError() | TimeoutError():
                kind = NoMedia if is_open else Unreachable
                return kind(f"{self.name} is silent. Check the camera and the network.")
        # FFmpeg has no code for a failed handshake, and these are what its TLS libraries give.
        is_vague = isinstance(error, av.UnknownError) or getattr(error, "errno", None) == errno.EIO
        if is_vague and not is_open and not self._url.startswith("rtsp:"):
            return Unreachable(
                f"{self.name} has no trusted certificate: it is self-signed, out of date or for another name, "
                f"or the port does not speak TLS. {trust.REMEDY}"
            )
        cause = getattr(error, "strerror", None) or "unknown error"
        kind = Unreachable if getattr(error, "errno", None) in _NO_SERVER else NoMedia
        return kind(f"{self.name} cannot be read: {cause}. Check the address, and that the camera is on.")
