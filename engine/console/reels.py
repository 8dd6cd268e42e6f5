"""The pictures of files' runs, kept in temporary files so that any frame can be shown at once."""

import bisect
import shutil
import tempfile
import threading
from collections import defaultdict, deque
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np

from engine.frame import Stamp
from engine.kit.timing import ROUNDING
from engine.observe.film import FilmPacket, OutputKey
from engine.observe.preview import DrawnOutput

MAX_BYTES = 8 << 30
"""For all runs together. Less is used if the temporary folder has under twice as much room."""
MAX_FILMS = 200
"""Each holds a file open."""


class _Entry(NamedTuple):
    packet: FilmPacket
    """Without its data."""
    offset: int
    size: int


class Film:
    """One run's pictures, with a reel of them for each output. It is safe on any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._reels: dict[OutputKey, list[_Entry]] = defaultdict(list)
        self._decoding = threading.Lock()
        self._decoded: dict[OutputKey, tuple[int, Any, list[np.ndarray]]] = {}
        """For each reel that was looked at: a key frame's place, its decoder, and the pictures from there on."""
        self.size = 0
        self.is_cut_short = False
        """Whether some pictures could not be kept."""

    def add(self, packet: FilmPacket) -> None:
        with self._lock:
            if self.is_cut_short:
                return
            try:
                # It has no name, so nothing is left even if the engine is killed.
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._file.seek(self.size)
                self.is_cut_short = self._file.write(packet.data) != len(packet.data)
            except OSError:
                self.is_cut_short = True
            if not self.is_cut_short:
                entry = _Entry(replace(packet, data=b""), self.size, len(packet.data))
                self._reels[packet.node, packet.port].append(entry)
                self.size += entry.size

    def discard(self) -> None:
        with self._decoding, self._lock:
            self.is_cut_short = True
            self._reels.clear()
            self._decoded.clear()
            self.size = 0
            if self._file:
                self._file.close()

    def span(self, output: OutputKey) -> tuple[float, float] | None:
        """The times of an output's first and last picture so far."""
        reel = self._reels.get(output)
        return (reel[0].packet.stamp.time, reel[-1].packet.stamp.time) if reel else None

    def stamp_at(self, output: OutputKey, time: float, step: int = 0) -> Stamp | None:
        """The frame that is on show at this time, or `step` frames from it, as far as there are any."""
        reel = self._reels.get(output)
        if not reel:
            return None
        place = max(_place_at(reel, time), 0) + step
        return reel[min(max(place, 0), len(reel) - 1)].packet.stamp

    def picture(self, output: OutputKey, stamp: Stamp) -> DrawnOutput | None:
        """The output's picture for exactly this frame, if it gave one."""
        import av
        import cv2

        with self._decoding:
            reel = self._reels.get(output, [])
            place = bisect.bisect_left(reel, stamp.frame, key=lambda entry: entry.packet.stamp.frame)
            if place == len(reel) or reel[place].packet.stamp.frame != stamp.frame:
                return None
            key = next((at for at in range(place, 0, -1) if reel[at].packet.is_key), 0)
            if output not in self._decoded or self._decoded[output][0] != key:
                self._decoded[output] = key, av.CodecContext.create("mpeg4", "r"), []
                self._decoded[output][1].thread_count = 1
            _, decoder, pictures = self._decoded[output]
            for entry in reel[key + len(pictures) : place + 1]:
                packet = av.Packet(entry.size)  # Made from bytes, it would lack the padding that decoders read into.
                packet.update(self._read(entry))
                (frame,) = decoder.decode(packet)
                pictures.append(frame.to_ndarray())
            image = cv2.cvtColor(pictures[place - key], cv2.COLOR_YUV2BGR_I420)
            return DrawnOutput(image, reel[place].packet.has_source_size)

    def forget_decoded(self) -> None:
        self._decoded = {}

    def _read(self, entry: _Entry) -> bytes:
        with self._lock:
            assert self._file
            self._file.seek(entry.offset)
            return self._file.read(entry.size)


class FilmShelf:
    """Holds all films within the limits. It discards the oldest, or cuts that short if it is still being made."""

    def __init__(self, max_bytes: int | None = None) -> None:
        self._max_bytes = max_bytes or min(MAX_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 2)
        self._films: deque[Film] = deque()
        self._lock = threading.Lock()

    def keep(self, film: Film, packet: FilmPacket) -> None:
        with self._lock:
            if not (film.size or film.is_cut_short):
                self._films = deque([*(other for other in self._films if other.size), film])
            films = self._films
            while len(films) > MAX_FILMS or sum(each.size for each in films) + len(packet.data) > self._max_bytes:
                if film.is_cut_short or films[0] is film:
                    film.is_cut_short = True
                    return
                films.popleft().discard()
            film.add(packet)


def _place_at(reel: list[_Entry], time: float) -> int:
    return bisect.bisect_right(reel, time + ROUNDING, key=lambda entry: entry.packet.stamp.time) - 1
