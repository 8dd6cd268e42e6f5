"""Small nodes for the engine's tests, written as a user would write them."""

import asyncio
import ctypes
import json
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from engine import Frame, Node, Source, Uri


class Count(Source):
    """Frames filled with their own number."""

    count: int = 20
    """How many frames."""
    rate: float = 30
    size: int = 8
    fail_at: int = -1
    hang_at: int = -1
    burst: int = 1
    uri: Uri = ""

    def produce(self) -> Iterator[Frame]:
        start = time.monotonic()
        for index in range(self.count):
            if index == self.fail_at:
                raise OSError("the reel broke")
            if index == self.hang_at:
                threading.Event().wait()
            if self.context.live:
                time.sleep(max(0, start + (index - index % self.burst) / self.rate - time.monotonic()))
            yield Frame(np.full((self.size, self.size, 3), index % 256, np.uint8), index, index / self.rate)


class AsyncCount(Source):
    async def produce(self) -> AsyncIterator[Frame]:
        for index in range(10):
            await asyncio.sleep(0)
            yield Frame(np.full((2, 2, 3), index, np.uint8), index, index / 30)


class Camera(Count):
    def is_live(self) -> bool:
        return True


class Pass(Node):
    """Passes frames on, and misbehaves when asked to."""

    seconds: float = 0
    every: int = 1
    at: int = -1
    do: Literal["raise", "die", "hang", "stop", "scribble", "hold_gil", "crash", "exit", "work"] = "raise"
    fail_in: Literal["", "open", "close"] = ""
    do_in: Literal["", "open", "close"] = ""
    once: bool = False
    note: Path | None = None

    def open(self) -> None:
        if self.fail_in == "open":
            raise RuntimeError("no licence")
        if self.do_in == "open":
            self._misbehave(None)

    def process(self, frame: Frame) -> Frame | None:
        if 0 <= self.at <= frame.index and not (self.once and self.context.restarted):
            self._misbehave(frame)
        if self.seconds:
            time.sleep(self.seconds)
        return frame if frame.index % self.every == 0 else None

    def _misbehave(self, frame):
        if self.note:
            self.note.write_text(f"{os.getpid()}\n")
        if self.do == "crash":
            ctypes.string_at(0)
        if self.do == "exit":
            os._exit(0)
        if self.do == "work":
            while time.thread_time() < 3:
                sum(range(10**4))
        if self.do == "raise":
            raise ValueError("deliberate")
        if self.do == "die":
            os._exit(9)
        if self.do == "hang":
            threading.Event().wait()
        if self.do == "hold_gil":
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            ctypes.PyDLL(None).sleep(1000)
        if self.do == "scribble":
            frame.image[0] = 0
        self.context.stop()

    def close(self) -> None:
        if self.fail_in == "close":
            raise RuntimeError("no goodbye")
        if self.do_in == "close":
            self._misbehave(None)


class AsyncPass(Node):
    async def process(self, frame: Frame) -> Frame:
        await asyncio.sleep(0.001)
        return frame


class Log(Node):
    """Writes what it gets to NAME.jsonl in the output folder, and ends it with "closed"."""

    file: str = ""

    def open(self) -> None:
        self._file = self.context.path(self.file or f"{self.context.name}.jsonl", append=True).open("a", buffering=1)
        self._thread = threading.get_ident()

    def process(self, frame: Frame, other: Frame | None = None) -> Frame:
        assert threading.get_ident() == self._thread
        record = {
            "frame": frame.index,
            "time": frame.time,
            "whole": bool(frame.image.min() == frame.image.max()),
            "pixel": int(frame.image[0, 0, 0]),
            "other": None if other is None else other.index,
            "pid": os.getpid(),
        }
        print(json.dumps(record), file=self._file)
        return frame

    def close(self) -> None:
        print('"closed"', file=self._file)
        self._file.close()


@dataclass(frozen=True, eq=False)
class Reading:
    name: str
    noise: np.ndarray
    level: float | None = None


class Measures(NamedTuple):
    reading: Reading
    number: int | None


class Measure(Node):
    def process(self, frame: Frame) -> Measures:
        reading = Reading(f"frame {frame.index}", self.context.random.random((100, 100)).T)
        return Measures(reading, frame.index if frame.index % 2 else None)


class Sum(Node):
    def process(self, reading: Reading) -> float:
        assert type(reading) is Reading
        return float(reading.noise[3, 5])


class Unsendable(Node):
    def process(self, frame: Frame) -> object:
        return threading.Lock()


class Anything(Node):
    def process(self, value: object) -> None:
        pass


@dataclass(frozen=True)
class Gain:
    value: int


class Commander(Node):
    to: str = "dial"

    def process(self, frame: Frame) -> None:
        if frame.index == 3:
            self.context.send(self.to, Gain(7))


class Dial(Node):
    def open(self) -> None:
        self._gain = 0

    def on_control(self, message: Gain) -> None:
        self._gain = message.value

    def process(self, frame: Frame) -> int:
        time.sleep(0.01)
        return self._gain


class OnMainThread(Node):
    main_thread = True

    def process(self, frame: Frame) -> bool:
        return threading.current_thread() is threading.main_thread()


class Window(Node):
    needs_screen = True

    def process(self, frame: Frame) -> None:
        pass


class Meet(Node):
    """Finishes a frame only while another Meet of the same process is working too."""

    first: bool
    _barrier = threading.Barrier(2)

    def process(self, frame: Frame) -> Frame:
        if frame.index == int(self.first):
            self._barrier.wait(20)
        return frame


class Origin(Node):
    """The frame of `other` as the context gives it, or -1 if there is none."""

    def process(self, frame: Frame, other: Frame | None) -> int:
        assert self.context.stamp_of("frame").frame == frame.index
        assert other is None or self.context.stamp_of("other") == other.stamp
        return self.context.stamp_of("other").frame if other else -1


class Seer(Node):
    """Gives the numbers of the frames that it sees ahead, after checking their pixels."""

    def process(self, frame: Frame | None) -> tuple[int, ...]:
        later = self.context.ahead("frame")
        assert all(each is None or each.image[0, 0, 0] == stamp.frame % 256 for stamp, each in later)
        return (self.context.stamp.frame, *(stamp.frame for stamp, _ in later))


class Odometer(Node):
    """Counts how often it has been opened, in a keepsake."""

    def open(self) -> None:
        if file := self.context.keepsake("lives"):
            lives = int(file.read_text()) + 1 if file.exists() else 1
            file.write_text(str(lives))
            self.context.set_count("lives", lives)

    def process(self, frame: Frame) -> None:
        pass


class Tunable(Node):
    """Reads each of its parameters at another moment."""

    opened: int = 1
    both: int = 1
    deferred: int = 1
    cached: int = 1
    closed: int = 1

    def open(self) -> None:
        self._fixed = self.opened * self.both * self.deferred
        self._read_deferred = lambda: self.deferred
        self._cached = 0

    def process(self, frame: Frame) -> tuple[int, int]:
        self._cached = self._cached or self.cached
        return self.both, self._read_deferred()

    def close(self) -> None:
        self.context.conclude(str(self.closed))


@dataclass(frozen=True)
class Knock:
    is_event: ClassVar = True

    number: int


class Knocker(Node):
    """Gives an event in one of `every` frames."""

    every: int = 2

    def process(self, frame: Frame) -> tuple[Knock, ...]:
        return () if frame.index % self.every else (Knock(frame.index),)


class Caller(Node):
    """A slow output. It notes each call in calls.jsonl, and its first `failures` calls raise."""

    seconds: float = 0
    failures: int = 0

    def open(self) -> None:
        self._file = self.context.path("calls.jsonl", append=True)
        self._thread = threading.get_ident()

    def process(self, message: object) -> None:
        assert threading.get_ident() == self._thread
        time.sleep(self.seconds)
        self.failures -= 1
        if self.failures >= 0:
            raise ConnectionError("the line is busy")
        with self._file.open("a") as file:
            print(json.dumps({"frame": self.context.stamp.frame}), file=file)


class Jittery(Source):
    """Frames at the given times."""

    times: tuple[float, ...]

    def produce(self) -> Iterator[Frame]:
        for index, second in enumerate(self.times):
            yield Frame(np.full((2, 2, 3), index % 256, np.uint8), index, second)


class Ticker(Source):
    """A camera that captures on the wall clock's multiples of `interval`, and gives each frame `late`."""

    interval: float
    late: float = 0
    seconds: float = 1e9

    def is_live(self) -> bool:
        return True

    def produce(self) -> Iterator[Frame]:
        first = int(time.time() / self.interval) + 1
        for index in range(int(self.seconds / self.interval)):
            captured = (first + index) * self.interval
            if self.context.stopping.wait(max(captured + self.late - time.time(), 0)):
                return
            yield Frame(np.zeros((2, 2, 3), np.uint8), index, index * self.interval, captured)


@dataclass(frozen=True)
class Pairing:
    captured: float
    other: float | None


class Pair(Node):
    """The capture times of a frame and of its partner."""

    def process(self, frame: Frame, other: Frame | None) -> Pairing:
        assert other is None or self.context.stamp_of("other").frame == other.index
        return Pairing(frame.captured, other and self.context.stamp_of("other").captured)


@dataclass(frozen=True)
class Merged:
    input: str
    index: int


class Merger(Node):
    """Says which input's frame it ran on. `offsets` are the inputs' times on the common clock."""

    offsets: dict[str, float] | None = None
    fail_at: int = -1

    def common_time(self, input: str, time: float) -> float:
        return time + (self.offsets or {}).get(input, 0)

    def process(self, **frames: Frame | None) -> Merged:
        ((name, frame),) = [item for item in frames.items() if item[1]]
        assert self.context.stamp_of(name).frame == frame.index
        if self.context.stamp.frame == self.fail_at:
            raise ValueError("deliberate")
        return Merged(name, frame.index)
