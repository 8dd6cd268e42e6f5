"""Kill and cut a live run at random, and see that it comes back: python -m tools.chaos [--faults 50] [--seed 0]

Three test hosts (as root) pass frames along, encrypted: camera, filter, server. The time to come back runs from the
kill, or from the end of the cut, to the arrival of a frame that was captured after it. A killed host is started again
at once, so its time includes starting Python.
"""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from tests.hosts import Deployment, host_probe
from tests.pipelines import probe, wait_for, write

PROCESSES = ("camera", "filter", "server")
FAULTS = ("worker killed", "host killed", "link cut")
LIMIT_SECONDS = 2.0
CALM_SECONDS = 1.3
"""Between faults; a worker that never works for a second is rightly given up on."""


@dataclass
class Outcome:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    arrivals: list[dict[str, Any]] = field(default_factory=list)
    open_files: list[int] = field(default_factory=list)
    leaked: list[str] = field(default_factory=list)
    statuses: list[int] = field(default_factory=list)

    @property
    def torn(self) -> int:
        return sum(not arrival["whole"] for arrival in self.arrivals)

    @property
    def out_of_order(self) -> int:
        return sum(b["frame"] <= a["frame"] for a, b in itertools.pairwise(self.arrivals))


def _processes(site: Deployment) -> list[psutil.Process]:
    return [psutil.Process(pid) for host in site.hosts.values() for pid in host.pids()]


def _shared_memory(site: Deployment) -> set[Path]:
    files = (Path(mapped.path) for process in _processes(site) for mapped in process.memory_maps())
    return {file.parent for file in files if file.parent.parent == Path("/dev/shm")}


def _open_files(site: Deployment) -> int:
    """Without shared memory's slots. Each takes one in every process that maps it, and a busy moment may add a slot."""
    links = (link for process in _processes(site) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    return sum(not link.readlink().name.startswith("slot-") for link in links)


def _come_back(site: Deployment) -> float:
    since = time.monotonic()
    fresh = wait_for(lambda: [each for each in site.arrivals()[-30:] if each["at"] - each["age"] > since], 30)
    time.sleep(CALM_SECONDS)
    return float(fresh[0]["at"] - since)


def shake(folder: Path, faults: int, seed: int) -> Outcome:
    chance = random.Random(seed)
    outcome = Outcome()
    config = write(
        folder,
        "live",
        source=probe("Count", process="camera", count=10**9, size=480),
        filter=probe("Pass", "source", "filter"),
        log=host_probe("Arrivals", "filter", "server"),
    )
    plan = list(itertools.islice(itertools.cycle(FAULTS), faults))
    chance.shuffle(plan)
    with Deployment(folder, *PROCESSES) as site:
        runs = {name: site.start(name, config) for name in PROCESSES}
        _come_back(site)
        outcome.open_files.append(_open_files(site))
        memory = _shared_memory(site)
        for fault in plan:
            name = chance.choice(PROCESSES)
            if fault == "worker killed":
                # The other children are idle, and have no sockets.
                max(psutil.Process(runs[name].pid).children(), key=psutil.Process.num_fds).kill()
            elif fault == "host killed":
                site.hosts[name].kill()
                runs[name].wait()
                outcome.arrivals += site.arrivals() if name == "server" else []
                runs[name] = site.start(name, config)
            else:
                site.hosts[name].cut()
                time.sleep(chance.uniform(0.1, 3))
                site.hosts[name].mend()
            outcome.seconds[fault].append(_come_back(site))
            memory |= _shared_memory(site)
        outcome.open_files.append(_open_files(site))
        for run in runs.values():
            run.terminate()
        outcome.statuses = [run.wait(30) for run in runs.values()]
        outcome.arrivals += site.arrivals()
        outcome.leaked = [str(left) for left in (*_processes(site), *filter(Path.exists, memory))]
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcome = shake(Path(folder), arguments.faults, arguments.seed)
    for fault, seconds in outcome.seconds.items():
        print(f"{fault}, {len(seconds)} times: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")
    late = sum(each > LIMIT_SECONDS for seconds in outcome.seconds.values() for each in seconds)
    print(f"{late} took over {LIMIT_SECONDS:g} s")
    print(f"{len(outcome.arrivals)} frames, {outcome.torn} torn, {outcome.out_of_order} out of order")
    print(f"open files before and after: {outcome.open_files}; left behind: {outcome.leaked}; exit {outcome.statuses}")
    sys.exit(bool(late or outcome.torn or outcome.out_of_order or outcome.leaked or any(outcome.statuses)))


if __name__ == "__main__":
    main()
