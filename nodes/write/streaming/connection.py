"""One connection of a live stream: an encoder, and the process that sends its packets on."""

import contextlib
import os
import re
import subprocess
import threading
from time import monotonic

import av

from engine.kit.delivery import NoListener
from engine.kit.errors import EngineError
from engine.kit.picture import Picture
from nodes.write.formats.h264 import FrameClock, H264Settings
from nodes.write.formats.yuv import YuvFormat
from nodes.write.streaming.target import TIMEOUT_SECONDS, StreamTarget

_PROGRESS_LINE = re.compile(r"\w+=")
_CLOSING_SECONDS = 1.0


class Connection:
    """It begins with a key frame and a clock at 0, as a server expects. After any failure, close it."""

    def __init__(self, target: StreamTarget, settings: H264Settings, first: Picture, rate: float) -> None:
        self._target = target
        self._format = YuvFormat(first)
        self._clock = FrameClock(rate)
        self._is_accepted = False
        self._complaint = ""
        self._writing_since: float | None = None
        self._began = monotonic()
        with contextlib.ExitStack() as cleanup:
            command = target.command(cleanup)
            self._process = subprocess.Popen(
                command.arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | command.environment,
                start_new_session=True,  # Ctrl-C is the run's to handle.
            )
            self._listener = threading.Thread(target=self._listen, name="stream relay", daemon=True)
            self._listener.start()
            cleanup.callback(self._end_process)
            assert self._process.stdin
            self._output = av.open(self._process.stdin, "w", "nut", container_options={"flush_packets": "1"})
            self._stream = settings.add_stream(self._output, self._format, rate)
            self._cleanup = cleanup.pop_all()

    def write(self, picture: Picture, time: float) -> None:
        """Raises `NoListener` until the server has accepted the stream."""
        frame = self._clock.stamp(self._format.frame(picture), time)
        self._writing_since = monotonic()
        try:
            self._output.mux(self._stream.encode(frame))
            assert self._process.stdin
            self._process.stdin.flush()
        except (OSError, av.FFmpegError):
            self._listener.join(_CLOSING_SECONDS)
            raise EngineError(f"{self._target}: {self._complaint or 'the connection was lost'}.") from None
        finally:
            self._writing_since = None
        if not self._is_accepted:
            raise NoListener(f"{self._target} had yet to accept the stream.")

    def interrupt_if_stuck(self, seconds: float = TIMEOUT_SECONDS) -> None:
        """Any thread may call this. It makes `write` fail if the server has been silent for that long."""
        since = self._writing_since if self._is_accepted else self._began
        if since is not None and monotonic() - since > seconds:
            self._complaint = self._complaint or "it did not answer in time"
            self._process.kill()

    def close(self) -> None:
        with self._cleanup, contextlib.suppress(OSError, av.FFmpegError):
            self._writing_since = monotonic()
            self._output.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in (each.decode(errors="replace").strip() for each in lines):
                if line == "progress=continue":
                    self._is_accepted = True
                elif not _PROGRESS_LINE.match(line):
                    self._complaint = self._complaint or line.rpartition(": ")[2].rstrip(".")

    def _end_process(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_CLOSING_SECONDS)
        self._process.kill()
        self._process.wait()
