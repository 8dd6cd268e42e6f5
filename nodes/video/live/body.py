"""The body of an HTTP response, whose first bytes tell what it is."""

import itertools
import re
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer

from nodes.video.live import jpeg

MAX_HEAD_BYTES = 1 << 16
"""No camera sends this much text before its first picture."""

RAW_FORMAT = "mjpeg"
RAW_OPTIONS = {"fflags": "noparse+nofillin", "raw_packet_size": "65536", "probesize": "2048"}
"""With its parser off, this demuxer passes any bytes on as they arrive. Unlike the `data` demuxer it waits for the
first of them while opening, when a slow camera is allowed more time."""

_TEXT = re.compile(rb"[\0\t\n\r -~]*")
_PLAYLIST_START = b"#EXTM3U"
# mjpg-streamer, uStreamer and the ESP32's camera server stamp each part, in seconds.
_PART_STAMP = re.compile(rb"^X-Timestamp: *(\d{1,12}\.\d{1,9})\s", re.IGNORECASE | re.MULTILINE)


class Body:
    """Reads a container that was opened with `RAW_FORMAT` and `RAW_OPTIONS`.

    Cameras get the multipart headers of MJPEG wrong in many ways, so it is known by its content alone: a JPEG after
    any text.
    """

    def __init__(self, container: InputContainer) -> None:
        self.error: Exception | None = None
        """What ended the body, if not its proper end. Where no length is stated, any hang-up is an error."""
        chunks = self._receive(container)
        head = b""
        text_length = 0
        for chunk in chunks:
            head += chunk
            text_length = _TEXT.match(head, text_length).end()  # type: ignore[union-attr]
            if len(head) >= text_length + len(jpeg.START) or len(head) > MAX_HEAD_BYTES:
                break
        has_length = bool(container.size)
        self.is_playlist = head.startswith(_PLAYLIST_START)
        # Some cameras state a length for an endless multipart stream. Bare JPEGs of known length are a file.
        self.is_mjpeg = head.startswith(jpeg.START, text_length) and (text_length > 0 or not has_length)
        self.is_file = has_length and not (self.is_mjpeg or self.is_playlist)
        self._chunks = itertools.chain([head], chunks)
        self._unread = b""

    def jpegs(self) -> Iterator[av.Packet]:
        """The pictures of an MJPEG body, with the timestamps that their headers give."""
        for headers, picture in jpeg.parts(self._chunks):
            packet = av.Packet(len(picture))  # Made from bytes, it would lack the padding that decoders read into.
            packet.update(picture)
            if stamp := _PART_STAMP.search(headers):
                packet.pts = round(float(stamp[1]) * av.time_base)
                packet.time_base = Fraction(1, av.time_base)
            yield packet

    def read(self, size: int) -> bytes:
        """As a file's, so that FFmpeg can demultiplex the body without asking the server for it again."""
        try:
            available = self._unread or next(self._chunks, b"")
        except av.FFmpegError as error:
            # PyAV may print an error that is raised here, and its text holds the whole URL.
            self.error = error
            return b""
        self._unread = available[size:]
        return available[:size]

    def _receive(self, container: InputContainer) -> Iterator[bytes]:
        try:
            yield from (bytes(packet) for packet in container.demux() if packet.size)
        except OSError as error:
            self.error = error
