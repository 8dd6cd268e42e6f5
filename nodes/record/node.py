"""The nodes that write tables, video and recordings."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from engine import Action, EngineError, Frame, Node
from engine.kit.files import write_whole
from nodes.messages import Track
from nodes.record.layout import Deed, RunFacts, is_recording_name
from nodes.record.plain import Simplifier
from nodes.record.rows import JsonLinesFile, RowFile
from nodes.record.table import CsvFile
from nodes.video.clip import USUAL_RATE, VideoError

if TYPE_CHECKING:
    from nodes.track.flights import Flight
    from nodes.video.recording import Recording
    from nodes.video.segments import Segments

_log = logging.getLogger(__name__)

FLUSH_SECONDS = 0.5
FLIGHT_COLUMNS = ("id", *(f"{at}_{part}" for at in ("start", "apex", "end") for part in ("frame", "time", "x", "y")))


class _Writer(Node):
    only_writes_files = True

    file: Annotated[str, Field(min_length=1)] | None = None
    """The file's name in the output folder. Unset, it is the node's name plus the format's extension."""
    decimals: Annotated[int, Field(ge=1, le=17)] = 4
    """Round to this many decimals; numbers below 0.1 keep this many significant digits."""
    largest_array: Annotated[int, Field(ge=0)] = 1024
    """An array with more values than this is written as its type and shape."""

    _format: ClassVar[type[RowFile]]
    _extension: ClassVar[str]

    def open(self) -> None:
        path = self.context.path(self.file or self.context.name + self._extension, append=True)
        self._rows = self._format(path, resume=self.context.restarted)
        self._next_flush = 0.0

    def process(self, message: object) -> None:
        simplifier = Simplifier(self.decimals, self.largest_array)
        stamp = {"frame": self.context.stamp.frame, "time": simplifier.plain(self.context.stamp.time)}
        for record in simplifier.records(message):
            self._rows.add(stamp, record)
        self._flush_if_due()

    def idle(self) -> None:
        self._flush_if_due()

    def close(self) -> None:
        self._rows.close()

    def _flush_if_due(self) -> None:
        if (now := time.monotonic()) >= self._next_flush:
            self._next_flush = now + FLUSH_SECONDS
            self._rows.flush()


class CsvWriter(_Writer):
    """Write any message as a CSV row that starts with `frame,time`; a tuple of records gives a row each."""

    _format = CsvFile
    _extension = ".csv"

    def close(self) -> None:
        assert isinstance(self._rows, CsvFile)
        self._rows.name_columns(name.replace(".", "_") for each in self.context.inputs.values() for name in each.fields)
        super().close()


class JsonlWriter(_Writer):
    """Write any message as a line of JSON that starts with `frame` and `time`; a tuple of records gives a line each."""

    _format = JsonLinesFile
    _extension = ".jsonl"


class FlightWriter(Node):
    """Write each flight's start, apex and end as a CSV row. A flight is a stretch of a track in free fall."""

    only_writes_files = True

    file: Annotated[str, Field(min_length=1)] = "flights.csv"
    """The file's name in the output folder."""

    def open(self) -> None:
        from nodes.track.flights import FlightFinder

        path = self.context.path(self.file, append=True)
        self._rows = CsvFile(path, resume=self.context.restarted, columns=FLIGHT_COLUMNS)
        self._finder = FlightFinder()

    def process(self, tracks: tuple[Track, ...]) -> None:
        self._write(self._finder.add(tracks))

    def close(self) -> None:
        with closing(self._rows):
            self._write(self._finder.finish())

    def _write(self, flights: "list[Flight]") -> None:
        for flight in flights:
            moments = flight.path[0], flight.apex, flight.path[-1]
            cells = [cell for at in moments for cell in (at.frame, round(at.time, 4), round(at.x, 1), round(at.y, 1))]
            self._rows.add({}, dict(zip(FLIGHT_COLUMNS, (flight.id, *cells), strict=True)))
            self._rows.flush()


class VideoWriter(Node):
    """Write frames as an H.264 MP4 that plays in a browser, with the source's timing and sound."""

    only_writes_files = True
    read_at_start = ("crf", "preset", "sound", "segment")

    file: Annotated[str, Field(min_length=1)] = "annotated.mp4"
    """The file's name in the output folder."""
    crf: Annotated[int, Field(ge=1, le=51)] = 25
    """Quality, as x264's rate factor: lower is better, and 6 less about doubles the file."""
    preset: Literal["ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow"] = "ultrafast"
    """Slower presets make smaller files; `veryfast` takes three times the CPU for a third of the size."""
    sound: bool = True
    """Carry the source file's sound over."""
    segment: Annotated[float, Field(ge=1, le=21_600)] | None = None
    """Write numbered files of this many seconds each. A live run records only if this is set."""

    def check(self) -> None:
        if Path(self.file).suffix.lower() not in (".mp4", ".m4v", ".mov"):
            raise ValueError(f"file '{self.file}' would hold an MP4, so its name should end in .mp4")

    def open(self) -> None:
        self._recording: Recording | Segments | None = None
        if self.segment:
            from nodes.video import segments

            names = segments.numbered_names(self.context.folder, self.file)
            self._recording = segments.Segments(map(self._new_recording, names), self.segment)
        elif not self.context.live:
            self._recording = self._new_recording(self.file)
        elif not self.context.restarted:
            _log.info("A live run records no video unless asked: add --set %s.segment=60", self.context.name)

    def process(self, frame: Frame) -> None:
        if self._recording is None:
            return
        with _as_engine_errors():
            if not self._recording.begun:
                self._begin(self._recording, frame)
            self._recording.write(frame.image, frame.time)

    def close(self) -> None:
        with _as_engine_errors():
            if self._recording:
                self._recording.close()

    def _new_recording(self, name: str) -> "Recording":
        from nodes.video.recording import Recording

        return Recording(self.context.path(name), self.crf, self.preset, self.context.live)

    def _begin(self, recording: "Recording | Segments", frame: Frame) -> None:
        from nodes.video.images import is_image_name
        from nodes.video.sound import Sound

        source, sound = self.context.source, None
        if self.sound and source.path and Path(source.path).is_file() and not is_image_name(Path(source.path)):
            sound = Sound(Path(source.path), source.start, source.period)
        recording.begin(frame.image, frame.time, source.rate or USUAL_RATE, sound)


class Record(Node):
    """Write any inputs, a channel each, and the user's actions to an MCAP file that `-i FILE.mcap` replays."""

    only_writes_files = True
    witness = True

    file: Annotated[str, Field(min_length=1)] = "recording.mcap"
    """The file's name in the output folder."""
    codec: Literal["lossless", "jpeg"] = "lossless"
    """How frames are stored; `jpeg` is about a sixth of the size, but its replay may track differently."""
    quality: Annotated[int, Field(ge=1, le=100)] = 90
    """For `jpeg`: higher is better and larger."""

    def check(self) -> None:
        if not is_recording_name(self.file):
            raise ValueError(f"file '{self.file}' must end in .mcap to be replayed")

    def open(self) -> None:
        from nodes.record.recorder import Recorder

        context = self.context
        facts = RunFacts(float(context.source.rate or 0) or None, context.seed, context.interactive)
        self._recorder = Recorder(context.path(self.file), facts)

    def process(self, **edges: object) -> None:
        for name, message in edges.items():
            if message is not None:
                own = self.context.stamp_of(name)
                stamp = {"frame": own.frame, "time": own.time, "captured": own.captured}
                self._recorder.add(name, message, stamp, self.quality if self.codec == "jpeg" else None)

    def on_control(self, message: Action) -> None:
        deed = Deed(message.frame, message.node, message.sender, message.text, message.data)
        self._recorder.add_action(deed, time.time())

    def close(self) -> None:
        self._recorder.close()


@contextmanager
def _as_engine_errors() -> Iterator[None]:
    try:
        yield
    except VideoError as error:
        raise EngineError(str(error)) from error


class ImageWriter(Node):
    """Save each frame as a PNG, named by its number."""

    only_writes_files = True

    folder: Annotated[str, Field(min_length=1)] | None = None
    """The folder's name in the output folder. Unset, it is the node's name."""
    every: Annotated[int, Field(ge=1)] = 1
    """Save only the frames whose number this divides."""

    def open(self) -> None:
        import cv2

        self._encode = cv2.imencode

    def process(self, frame: Frame) -> None:
        if frame.index % self.every == 0:
            path = self.context.path(f"{self.folder or self.context.name}/{frame.index:08d}.png")
            write_whole(path, self._encode(".png", frame.image)[1].tobytes())
