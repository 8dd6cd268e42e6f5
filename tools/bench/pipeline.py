"""The basketball pipeline beside what the video codec alone costs."""

import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from tools.bench import graphs
from tools.bench.children import BenchError, metered
from tools.bench.footage import Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

FRAMES = 900


def measure(footage: Footage, rounds: int) -> str:
    footage.warm_up()
    video = footage.file
    whole = partial(graphs.basketball, video, "--set", "source.loop=true", "--set", f"sink.frames={FRAMES}")
    trials = {
        "tracking": lambda: whole(*graphs.TRACKING_ONLY).rate,
        "decoding": lambda: metered(lambda result: ["tools.bench.peer_decode", result, video, 3600]).rate,
        "whole": lambda: whole().rate,
        "re-encoding": partial(reencoding_rate, video),
    }
    tracking, decoding, everything, copying = interleave(trials, rounds).values()
    rows = [
        ["the default command", everything, "re-encoding, by FFmpeg", copying, ratios(everything, copying)],
        ["`--skip annotated`", tracking, "decoding, by OpenCV", decoding, ratios(tracking, decoding)],
    ]
    return table(["Work", "Frames/s", "Peer", "Peer, frames/s", "Ratio"], rows)


def reencoding_rate(video: Path) -> float:
    """What the annotated video must cost anyway: decoding, and x264 at the writer's default settings."""
    if not shutil.which("ffmpeg"):
        raise BenchError("The pipeline's peer is the ffmpeg command. Install it.")
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", str(video), "-frames:v", str(FRAMES), "-an"]
    began = time.perf_counter()
    subprocess.run([*command, "-c:v", "libx264", "-preset", "ultrafast", "-crf", "25", "-f", "null", "-"], check=True)
    return FRAMES / (time.perf_counter() - began)
