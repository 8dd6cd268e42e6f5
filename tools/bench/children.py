"""Running one measurement in processes of its own, under a time limit."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMIT = 120
GRACE = 3


class BenchError(Exception):
    """A measurement could not be made."""


@dataclass(frozen=True)
class Reading:
    times: list[float]
    """Each frame's arrival, in seconds since the launch."""
    megabytes: float
    """The peak resident memory of the last process in the chain."""

    @property
    def rate(self) -> float:
        """Frames per second, without the first quarter, in which buffers are still being made."""
        steady = self.times[len(self.times) // 4 :]
        if len(steady) < 2:
            raise BenchError("Too few frames arrived to give a rate. Use a longer clip.")
        return (len(steady) - 1) / (steady[-1] - steady[0])


def metered(arguments: Callable[[Path], Sequence[object]]) -> Reading:
    """Run `python -m` with the arguments for a scratch path, at which the child's `Meter` is to save."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "meter.json"
        log = Path(folder) / "log"
        command = [sys.executable, "-m", *map(str, arguments(result))]
        with log.open("wb") as output:
            began = time.monotonic()
            child = subprocess.Popen(
                command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
            try:
                fault = f"ended with status {child.returncode}" if child.wait(LIMIT) else None
            except subprocess.TimeoutExpired:
                fault = f"took more than {LIMIT} s"
            finally:
                _end_group(child)
        if fault or not result.exists():
            said = log.read_text(errors="replace")[-2000:]
            raise BenchError(f"{' '.join(command)} {fault or 'left no result'}:\n{said}")
        saved = json.loads(result.read_text())
    return Reading([moment - began for moment in saved["times"]], saved["megabytes"])


def _end_group(child: subprocess.Popen[bytes]) -> None:
    # An interrupt comes first, so that shared memory is given back.
    for ending in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, ending)
            child.wait(GRACE)
