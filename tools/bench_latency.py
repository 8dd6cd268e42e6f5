"""Capture to published position, as a subscriber sees it: python -m tools.bench_latency [--seconds 600] [OPTION...]

Runs webcam.yaml live on the demo scene's near ball (720p, 30 fps), with a box on it.
Further options go to `engine run`.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgpack
import numpy as np
import psutil
import zmq

from nodes.video.demo import basketball

WINDOWS = 5
START_FRAME = 15


def footprint(process: subprocess.Popen[bytes]) -> tuple[float, int]:
    """Megabytes resident, and files open, in the run's processes."""
    parent = psutil.Process(process.pid)
    family = [parent, *parent.children(recursive=True)]
    return sum(member.memory_info().rss for member in family) / 1e6, sum(member.num_fds() for member in family)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--config", help="another pipeline with nodes named source and publish")
    arguments, options = parser.parse_known_args()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    settings = ["source.loop=true", f"source.start={START_FRAME / 30}", "source.end=8"]
    settings += [f"publish.address={address}"]
    if not arguments.config:
        settings.append(f"tracker.box={[float(side) for side in basketball().truth(START_FRAME)[0][0] or ()]}")
    every: list[float] = []
    subscriber = zmq.Context().socket(zmq.SUB)
    subscriber.subscribe(b"")
    subscriber.rcvtimeo = 120_000
    subscriber.connect(address)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "engine", "run", arguments.config or "webcam", "-i", "demo:basketball"]
        command += ["--mode", "live", "-o", out, *options, *(f"--set={setting}" for setting in settings)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
            try:
                subscriber.recv()
                for window in range(1, WINDOWS + 1):
                    ages = []
                    until = time.monotonic() + arguments.seconds / WINDOWS
                    while time.monotonic() < until:
                        captured = msgpack.unpackb(subscriber.recv())["captured"]
                        ages.append(1000 * (time.time() - captured))
                    every += ages
                    median, tail = np.percentile(ages, [50, 99])
                    memory, files = footprint(run)
                    print(
                        f"to {window * arguments.seconds / WINDOWS:4.0f} s: median {median:.1f} ms, 99th percentile"
                        f" {tail:.1f} ms, {memory:.0f} MB, {files} open files",
                        flush=True,
                    )
            finally:
                run.terminate()
        summary = json.loads((Path(out) / "summary.json").read_text())
    print("In all: median {:.1f} ms, 99th percentile {:.1f} ms,".format(*np.percentile(every, [50, 99])), end=" ")
    print(f"{summary['frames']} frames, {summary['dropped']} dropped")


if __name__ == "__main__":
    main()
