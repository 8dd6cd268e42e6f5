"""An RTSP or HTTP stream."""

import errno
import time
import warnings
from collections.abc import Generator
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from engine.kit.timing import USUAL_RATE
from nodes.video.clip import VideoError
from nodes.video.container import ANY_TAGS
from nodes.video.hardware import note_fallback
from nodes.video.live import trust
from nodes.video.live.address import server_of, stream_url
from nodes.video.live.decoder import PromptDecoder
from nodes.video.live.device import Capture, Denied, Unreachable
from nodes.video.upright import Upright

_FIRST_PATIENCE, _SILENCE, _KEY_FRAME_PATIENCE = 10.0, 2.0, 20.0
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
        self._url, self._scale, self._certificate = stream_url(uri), scale, certificate
        self._hardware, self._patience = hardware, _FIRST_PATIENCE
        self.name, self.rate, self.format = server_of(uri), rate, ""

    def captures(self) -> Generator[Capture]:
        options = _OPTIONS | trust.tls_options(self._url, self._certificate, self._patience)
        if self._url.startswith("https:"):
            options |= _NO_PLAYLISTS
        began, container = time.monotonic(), None
        try:
            with av.open(
                self._url,
                container_options=options,
                timeout=(self._patience, _SILENCE),
                hwaccel=self._hardware,
                **ANY_TAGS,
            ) as container:
                # A dead connection is given up early, yet a slow camera gets the time that it has needed.
                self._patience = max(_SILENCE, 2 * (time.monotonic() - began))
                yield from self._read(container)
            return
        except (av.FFmpegError, OSError) as error:
            failure = self._explained(error, is_open=container is not None)
        # FFmpeg's error holds the whole URL, so it must not become this one's context.
        raise failure

    def _read(self, container: InputContainer) -> Generator[Capture]:
        stream = next(iter(container.streams.video), None)
        if stream is None or stream.codec_context is None:
            raise Unreachable(f"{self.name} offers no video that can be decoded. Set the camera to H.264 or MJPEG.")
        is_recording = self._url.startswith("http") and container.format.name != "mpjpeg" and _has_end(container)
        if not self.format:
            note_fallback(self._hardware, stream.codec_context)
        self.format = stream.codec_context.name
        # An MJPEG stream states no rate, and FFmpeg makes one up.
        if container.format.name != "mpjpeg" and stream.average_rate:
            self.rate = float(stream.average_rate)
        decoder, upright, count = PromptDecoder(self.name, stream.codec_context), None, 0
        waiting_since = time.monotonic()
        for packet in container.demux(stream):
            moment = time.monotonic()
            if moment - waiting_since > _KEY_FRAME_PATIENCE:
                raise Unreachable(f"{self.name} sends no readable frame. Lower its key frame interval or its size.")
            if packet.is_corrupt:
                continue
            for frame in decoder.frames(packet):
                pixel_shape = stream.sample_aspect_ratio or decoder.pixel_shape
                upright = upright or Upright(pixel_shape, self._scale, self.name)
                second = count / (self.rate or USUAL_RATE) if frame.pts is None else frame.pts * (stream.time_base or 0)
                yield Capture(upright(frame), moment, float(second) if is_recording else None)
                count, waiting_since = count + 1, time.monotonic()
        if not is_recording:
            raise Unreachable(f"{self.name} ended its stream. Check that the camera is sending.")
        if not count:
            raise VideoError(f"{self.name} gives a file with no readable frame. Download it, and name the file.")

    def _explained(self, error: Exception, is_open: bool) -> Unreachable:
        match error:
            case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
                return Denied(
                    f"{self.name} refused the login. Put the right user and password in the URL, before an @, "
                    "with any special characters percent-encoded."
                )
            case av.HTTPNotFoundError():
                return Unreachable(f"{self.name} has no stream at that path. Check the path in the camera's manual.")
            case av.InvalidDataError():
                return Unreachable(f"{self.name} sends no video. Give the stream's own URL, not that of a web page.")
            case av.ArgumentError() if self._url.startswith("https:") and not is_open:
                return Unreachable(
                    f"{self.name} gives a playlist, whose parts cannot be verified. Use its RTSP or MJPEG URL, or "
                    "pipe it in: ffmpeg -re -i URL -f mjpeg - | engine run CONFIG -i -"
                )
            case av.ExitError() | TimeoutError():
                return Unreachable(f"{self.name} is silent. Check the camera and the network.")
        # FFmpeg has no code for a failed handshake, and these are what its TLS libraries give.
        is_vague = isinstance(error, av.UnknownError) or getattr(error, "errno", None) == errno.EIO
        if is_vague and not is_open and not self._url.startswith("rtsp:"):
            return Unreachable(
                f"{self.name} has no trusted certificate: it is self-signed, out of date or for another name, "
                f"or the port does not speak TLS. {trust.REMEDY}"
            )
        cause = getattr(error, "strerror", None) or "unknown error"
        return Unreachable(f"{self.name} cannot be read: {cause}. Check the address, and that the camera is on.")


def _has_end(container: InputContainer) -> bool:
    return bool(container.duration or container.size)
