"""720p between two test hosts, encrypted: python -m tools.bench_hosts [--seconds 10]

Needs root. Each case is measured in the middle of its run. CPU time, memory and traffic cover all of a host's
processes. The last case is edge.yaml with no window, following the ball.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from nodes.video.demo import basketball
from tests.host_probes import FIRST_FRAME
from tests.hosts import Deployment, Host, host_probe
from tests.pipelines import summary, wait_for, write

SIDES = ("server", "camera")
CASES = {"live, JPEG 85": ("live", 85), "live, raw": ("live", None), "lossless": ("lossless", None)}


def usage(host: Host) -> np.ndarray:
    """CPU seconds and bytes sent so far, and bytes resident."""
    family = [psutil.Process(pid) for pid in host.pids()]
    devices = Path(f"/proc/{family[0].pid}/net/dev").read_text()
    sent = int(devices.partition("eth0:")[2].split()[8])
    return np.array([sum(sum(p.cpu_times()[:2]) for p in family), sent, sum(p.memory_info().rss for p in family)])


def measure(folder: Path, config: Path, seconds: float) -> str:
    with Deployment(folder, *SIDES) as site:
        runs = [site.start(side, config) for side in SIDES]
        wait_for(lambda: len(site.arrivals()) > 30)
        before = [usage(site.hosts[side]) for side in SIDES]
        start = time.monotonic()
        time.sleep(seconds)
        after = [usage(site.hosts[side]) for side in SIDES]
        end = time.monotonic()
        for run in reversed(runs):
            run.terminate()
            run.wait(30)
        seen = [arrival for arrival in site.arrivals() if start <= arrival["at"] < end]
        dropped = summary(site.outs["camera"])["dropped"]
    count = len(seen)
    age = 1000 * np.median([arrival["age"] for arrival in seen])
    missing = seen[-1]["frame"] - seen[0]["frame"] + 1 - count
    costs = (
        f"{side} {1000 * (new[0] - old[0]) / count:.1f} ms CPU and {(new[1] - old[1]) / count / 1e3:.0f} kB sent"
        f" per frame, {new[2] / 1e6:.0f} MB"
        for side, old, new in zip(SIDES, before, after, strict=True)
    )
    rate = f"{count / (end - start):.1f} fps, {missing} dropped ({dropped} in the whole run), median age {age:.1f} ms"
    return "; ".join([rate, *costs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    seconds = parser.parse_args().seconds
    source = host_probe("Replay", process="camera", count=10**9)
    for case, (mode, jpeg) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            log = host_probe("Arrivals", "source", "server", inspect=False)
            config = write(folder, mode, {"processes": {"server": {"jpeg": jpeg}}}, source=source, log=log)
            print(f"{case}: {measure(Path(folder), config, seconds)}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        box = [float(side) for side in basketball().truth(FIRST_FRAME)[0][0] or ()]
        log = host_probe("Arrivals", "source", "server", inspect=False)
        nodes = {"source": source, "tracker": {"params": {"box": box}}, "log": log}
        config = write(folder, "live", {"extends": "edge"}, **nodes)
        print(f"edge.yaml: {measure(Path(folder), config, seconds)}")


if __name__ == "__main__":
    main()
