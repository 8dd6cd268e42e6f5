"""Measure the engine beside its peers, interleaved, and print Markdown tables."""

import argparse
import importlib.util
import os
import platform
import signal
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import cv2

from engine import EngineError
from tools.bench import algorithms, cameras, commands, crowd, outputs, overhead, pipeline, scaling, startup, transport
from tools.bench.children import BenchError
from tools.bench.footage import Footage

SECTIONS = {
    "transport": transport.measure,
    "overhead": overhead.measure,
    "pipeline": pipeline.measure,
    "commands": commands.measure,
    "algorithms": algorithms.measure,
    "crowd": crowd.measure,
    "cameras": cameras.measure,
    "outputs": outputs.measure,
    "startup": startup.measure,
    "scaling": scaling.measure,
}
PEERS = {
    "transport": ("imagezmq", "ezmsg"),
    "commands": ("quitefastmst",),
    "crowd": ("trackers",),
    "cameras": ("trackers",),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("--video", type=Path, metavar="FILE", help="a clip to use in place of the demo scene")
    parser.add_argument("--model", type=Path, metavar="FILE", help="an ONNX detector to use in place of a stand-in")
    parser.add_argument("--only", choices=SECTIONS, action="append", help="run this section alone; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="measurements of each figure (default 3)")
    arguments = parser.parse_args()
    chosen = arguments.only or list(SECTIONS)
    peers = [peer for name in chosen for peer in PEERS.get(name, ())]
    peers = list(dict.fromkeys(peers))
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.video and not arguments.video.is_file():
        parser.error(f"there is no file {arguments.video}")
    if missing := [peer for peer in peers if not importlib.util.find_spec(peer)]:
        parser.error(f"{' and '.join(missing)} must be installed: pip install -e '.[bench]'")
    # Children have their own process groups, so only unwinding ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    versions = ", ".join(f"{name} {version(name)}" for name in ("scipy", "pyzmq", *peers))
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()},")
    print(f"OpenCV {cv2.__version__}, {versions}. Input: {arguments.video or 'the demo scene'}.")
    print(f"Each figure is the median (least to greatest) of {arguments.rounds} interleaved round(s).", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        footage = Footage(arguments.video, arguments.model, Path(folder))
        for name in chosen:
            began = time.monotonic()
            print(f"\n## {name.capitalize()}\n\n{SECTIONS[name](footage, arguments.rounds)}", flush=True)
            print(f"({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, EngineError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
