"""Every command from launch to exit, and its Python call, on a small and a large input, beside the obvious peer."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import engine
from nodes.cluster import mst_clusters
from nodes.crop import best_crop
from nodes.degrade import degrade
from tools.bench.algorithms import subject
from tools.bench.children import ROOT, BenchError
from tools.bench.footage import Footage
from tools.bench.peer_files import CLUSTERS
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

FRAMES = 60, 600
PHOTOS = 4, 40
POINTS = 10_000, 1_000_000
_X264 = "-c:v", "libx264", "-preset", "ultrafast", "-crf", 25
_VERTICAL = "-vf", "crop=ih*9/16:ih,scale=1080:1920"
_PRORES = "-c:v", "prores", "-profile:v", 4, "-pix_fmt", "yuva444p10le"

Work = Callable[[Path], object]
"""It is given a path that does not exist yet, for its results."""


class Contest(NamedTuple):
    name: str
    size: str
    command: Work
    call: Work | None
    """The same work from Python, in a process that has done it before."""
    peer_name: str
    peer: Work


def measure(footage: Footage, rounds: int) -> str:
    if not shutil.which("ffmpeg"):
        raise BenchError("The commands' peer is the ffmpeg command. Install it.")
    os.environ["ENGINE_DETECTOR"] = str(footage.model)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for contest in (*_video_contests(footage, folder), *_photo_contests(footage, folder), *_point_contests(folder)):
            sides = {"command": contest.command, "call": contest.call, "peer": contest.peer}
            trials = {side: partial(_seconds, work) for side, work in sides.items() if work}
            # The first round loads and compiles, and is left out.
            got = {side: samples[1:] for side, samples in interleave(trials, rounds + 1).items()}
            ours = got["command"], got.get("call", "")
            rows.append([*contest[:2], *ours, contest.peer_name, got["peer"], ratios(got["command"], got["peer"])])
    return table(["Command", "Input", "Seconds", "From Python", "Peer", "Peer, seconds", "Times as long"], rows)


def _video_contests(footage: Footage, folder: Path) -> Iterator[Contest]:
    box = subject(footage.opening[:1])
    box_text = ",".join(map(str, box))
    for frames in FRAMES:
        clip = folder / f"{frames}.mp4"
        size = f"{frames} frames"
        _launch("ffmpeg", "-stream_loop", -1, "-i", footage.file, "-frames:v", frames, "-an", "-c", "copy", clip)
        for config in "basketball", "ball", "track", "count", "motion", "reframe":
            params = {"tracker.box": list(box)} if config == "track" else {}
            options = [f"--set={name}={value}" for name, value in params.items()]
            command = partial(_engine, ["run", config, "-i", clip, "--headless", *options], "")
            call = partial(_stream, config, clip, params)
            peer = partial(_ffmpeg, clip, (*_VERTICAL, *_X264) if config == "reframe" else _X264)
            yield Contest(f"run {config}", size, command, call, "FFmpeg to H.264", peer)
        command = partial(_engine, ["segment", clip, "--box", box_text], ".mov")
        yield Contest("segment", size, command, None, "FFmpeg to ProRes", partial(_ffmpeg, clip, _PRORES))


def _photo_contests(footage: Footage, folder: Path) -> Iterator[Contest]:
    for count in PHOTOS:
        photos = folder / f"{count}-photos"
        photos.mkdir()
        for frame in footage.opening[:count]:
            cv2.imwrite(str(photos / f"{frame.index}.jpg"), frame.image)
        for name, function, job, peer_name in (
            ("crop", best_crop, "copy", "reading and writing"),
            ("degrade", partial(degrade, recipe="bsrgan", scale=4, seed=0), "shrink", "resizing, to PNG"),
        ):
            command = partial(_engine, [name, photos], "")
            call = partial(_each_photo, function, photos)
            yield Contest(name, f"{count} photos", command, call, peer_name, partial(_peer_script, job, photos))


def _point_contests(folder: Path) -> Iterator[Contest]:
    random = np.random.default_rng(0)
    for count in POINTS:
        points = (random.normal(size=(count, 2)) + 20 * random.integers(0, 3, (count, 2))).round(6)
        file = folder / f"{count}.csv"
        np.savetxt(file, points, "%.6f", ",", header="x,y", comments="")
        command = partial(_engine, ["cluster", file, "--points", "-k", CLUSTERS], ".csv")
        call = partial(_cluster, points)
        yield Contest(
            "cluster", f"{count:,} points", command, call, "quitefastmst", partial(_peer_script, "cluster", file)
        )


def _seconds(work: Work) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        work(Path(folder, "out"))
        return time.perf_counter() - began


def _launch(*command: object) -> None:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{' '.join(words)} ended with status {done.returncode}:\n{done.stderr[-2000:]}")


def _engine(arguments: Sequence[object], suffix: str, out: Path) -> None:
    _launch(sys.executable, "-m", "engine", *arguments, "-o", out.with_suffix(suffix))


def _ffmpeg(clip: Path, options: Sequence[object], out: Path) -> None:
    _launch("ffmpeg", "-i", clip, *options, out.with_suffix(".mov"))


def _peer_script(job: str, source: Path, out: Path) -> None:
    _launch(sys.executable, "-m", "tools.bench.peer_files", job, source, out)


def _stream(config: str, clip: Path, params: dict[str, list[int]], out: Path) -> None:
    engine.stream(config, input=clip, out=out, **params).wait()


def _each_photo(function: Callable[[np.ndarray], object], photos: Path, _: Path) -> None:
    for file in photos.iterdir():
        function(cv2.imread(str(file)))


def _cluster(points: np.ndarray, _: Path) -> None:
    mst_clusters(points, CLUSTERS)
