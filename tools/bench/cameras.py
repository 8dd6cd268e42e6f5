"""Sixteen cameras in one run of `count.yaml`, beside sixteen plain scripts that detect as often."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from tools.bench.children import LIMIT, ROOT, BenchError
from tools.bench.footage import Footage
from tools.bench.rounds import interleave
from tools.bench.tables import table

CAMERAS = 16
RATE = 10
DETECTIONS = 2
SETTLING_SECONDS = 5
SECONDS = 10


class Load(NamedTuple):
    cores: float
    megabytes: float
    positions: float
    """Frames with positions, per camera and second."""


def ours(clip: Path, model: Path, folder: Path) -> Load:
    command = ["-m", "engine", "run", "count", "-o", folder, "--headless", "--mode", "live", "--skip", "annotated"]
    command += [f"--set=detector.{each}" for each in (f"model={model}", f"rate={DETECTIONS}", "still=0")]
    return _measure([[*command, *CAMERAS * ("-i", clip)]], lambda: list(folder.glob("*/track.csv")))


def scripts(clip: Path, model: Path, folder: Path) -> Load:
    commands = [["-m", "tools.bench.peer_camera", clip, model, DETECTIONS, folder / f"{n}.csv"] for n in range(CAMERAS)]
    return _measure(commands, lambda: list(folder.glob("*.csv")))


def _measure(commands: Sequence[Sequence[object]], tables: Callable[[], list[Path]]) -> Load:
    def frames() -> list[int]:
        return [len({line.partition(",")[0] for line in path.read_text().splitlines()}) for path in tables()]

    with contextlib.ExitStack() as stack:
        roots = []
        quiet = subprocess.DEVNULL
        for command in commands:
            roots.append(psutil.Popen([sys.executable, *map(str, command)], cwd=ROOT, stdout=quiet, stderr=quiet))
            stack.callback(roots[-1].wait)
            stack.callback(roots[-1].terminate)
        until = time.monotonic() + LIMIT
        while sum(count > 1 for count in frames()) < CAMERAS:
            if time.monotonic() > until or any(root.poll() is not None for root in roots):
                raise BenchError("Not every camera gave positions. Check that the model finds something in the clip.")
            time.sleep(0.5)
        time.sleep(SETTLING_SECONDS)
        processes = [each for root in roots for each in (root, *root.children(recursive=True))]
        samples = []
        for wait in SECONDS, 0:
            samples.append((sum(sum(each.cpu_times()[:2]) for each in processes), sum(frames()), time.monotonic()))
            time.sleep(wait)
        busy, count, seconds = (after - before for before, after in zip(*samples, strict=True))
        megabytes = sum(each.memory_full_info().pss for each in processes) / 2**20
    return Load(busy / seconds, megabytes, count / seconds / CAMERAS)


def measure(footage: Footage, rounds: int) -> str:
    def trial(side: Callable[[Path, Path, Path], Load]) -> Load:
        with tempfile.TemporaryDirectory() as folder:
            return side(clip, footage.model, Path(folder))

    clip = footage.as_camera((640, 360), RATE, LIMIT + SETTLING_SECONDS + SECONDS)
    got = interleave({"one run": partial(trial, ours), f"{CAMERAS} scripts": partial(trial, scripts)}, rounds)
    rows = []
    for name, loads in got.items():
        cores, megabytes, positions = zip(*loads, strict=True)
        rows.append([name, [CAMERAS / each for each in cores], megabytes, positions])
    return table([f"{CAMERAS} cameras in", "Cameras per core", "Memory, MB", "Positions a second, each"], rows)
