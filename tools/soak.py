"""Eight RTSP cameras under random faults: python -m tools.soak CLIP MODEL [--minutes 60] [--faults 300] [--seed 0]

`count.yaml` runs on one test host (as root), and mediamtx with an FFmpeg for each camera on another. The time to come
back runs from the fault's end to the first tracks of a frame that was captured after it. A killed camera's fault ends
when the server has its stream again, and a killed process's at once.
"""

import argparse
import contextlib
import itertools
import json
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.hosts import Host, host_probe, hosts
from tests.pipelines import running, summary, wait_for

RATE = 10
LIMIT_SECONDS = 2.0
OWN_FAULTS = ("camera killed", "camera stalled", "link cut", "node raises")
FAULTS = (*OWN_FAULTS, "process killed")
_QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass
class Outcome:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    lost_by_others: int = 0
    """Frames, during a camera's own faults."""
    seen_by_others: int = 0
    megabytes: list[float] = field(default_factory=list)
    open_files: list[int] = field(default_factory=list)
    status: int = 0
    restarts: int = 0


class Cameras(contextlib.ExitStack):
    """Each has an address of its own on the server's host, so that its link can be cut alone."""

    def __init__(self, host: Host, folder: Path, clip: Path, count: int) -> None:
        super().__init__()
        self._host = host
        self._log = folder / "mediamtx.log"
        self._clip = folder / "clip.mp4"
        self.addresses = {f"camera{number}": f"10.77.0.{100 + number}" for number in range(count)}
        encoding = f"-an -t 30 -vf fps={RATE},scale=640:360 -c:v libx264 -tune zerolatency -g {RATE // 2}"
        subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *encoding.split(), self._clip], check=True)
        for address in self.addresses.values():
            self._call("ip", "address", "add", f"{address}/24", "dev", "eth0")
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"rtspTransports": ["tcp"]}
        settings |= {"logDestinations": ["file"], "logFile": str(self._log), "paths": {"all_others": {}}}
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._log.touch()
        self._launch("mediamtx", folder / "mediamtx.yml")
        wait_for(lambda: ":8554" in self._log.read_text())
        self._senders = {name: self._send(name) for name in self.addresses}

    def kill(self, name: str, seconds: float) -> None:
        self._senders[name].kill()
        self._senders[name].wait()
        time.sleep(seconds)
        self._senders[name] = self._send(name)

    def stall(self, name: str, seconds: float) -> None:
        self._senders[name].send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._senders[name].send_signal(signal.SIGCONT)

    def cut(self, name: str, seconds: float) -> None:
        address = self.addresses[name]
        rules = (
            f"chain {hook} {{ type filter hook {hook} priority 0; ip {end} {address} drop; }}"
            for hook, end in (("input", "daddr"), ("output", "saddr"))
        )
        self._call("nft", "table ip cut {{\n{}\n}}".format("\n".join(rules)))
        time.sleep(seconds)
        self._call("nft", "delete table ip cut")

    def _send(self, name: str) -> "subprocess.Popen[bytes]":
        sign = f"is publishing to path '{name}'"
        before = self._log.read_text().count(sign)
        url = f"rtsp://127.0.0.1:8554/{name}"
        output = "-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", url
        sender = self._launch("ffmpeg", "-re", "-stream_loop", "-1", "-i", self._clip, *output)
        wait_for(lambda: self._log.read_text().count(sign) > before)
        return sender

    def _call(self, *command: object) -> None:
        subprocess.run([*self._host.prefix, *map(str, command)], check=True)

    def _launch(self, *command: object) -> "subprocess.Popen[bytes]":
        process = self.enter_context(subprocess.Popen([*self._host.prefix, *map(str, command)], **_QUIET))
        self.callback(process.kill)
        return process


class Arrivals:
    """What one camera's last node has logged since `forget`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._rows = list[dict[str, float]]()

    def rows(self) -> list[dict[str, float]]:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            whole = b"".join(file.read().rpartition(b"\n")[:2])
            self._offset += len(whole)
            self._rows += map(json.loads, whole.splitlines())
        return self._rows

    def forget(self) -> None:
        del self.rows()[:-1]

    def back_after(self, moment: float) -> float:
        fresh = wait_for(lambda: [row for row in self.rows() if row["at"] - row["age"] > moment])
        # A frame or two may still pass before a kill is noticed.
        resumed = (row for before, row in itertools.pairwise(fresh[:5]) if row["at"] - before["at"] > 3 / RATE)
        return float(next(resumed, fresh[0])["at"] - moment)

    def lost(self) -> int:
        rows = self.rows()
        return int(rows[-1]["frame"] - rows[0]["frame"] + 1 - len(rows))


def _pipeline(folder: Path, cameras: Cameras, model: Path) -> Path:
    nodes = {
        "detector": {"params": {"model": str(model.absolute()), "rate": 2}},
        "flaky": host_probe("Flaky", "source", flags=str(folder)),
        "found": host_probe("Arrivals", {"frame": "source", "after": "detector"}, inspect=False),
        "log": host_probe("Arrivals", {"frame": "flaky", "after": "counter.totals"}, inspect=False),
    }
    inputs = {name: f"rtsp://{address}:8554/{name}" for name, address in cameras.addresses.items()}
    path = folder / "pipeline.yaml"
    path.write_text(json.dumps({"extends": "count", "inputs": inputs, "nodes": nodes}))
    return path


def soak(folder: Path, clip: Path, model: Path, seconds: float, faults: int, seed: int, count: int = 8) -> Outcome:
    chance = random.Random(seed)
    outcome = Outcome()
    out = folder / "out"
    plan = list(itertools.islice(itertools.cycle(FAULTS), faults))
    chance.shuffle(plan)
    with contextlib.ExitStack() as stack:
        here, there = stack.enter_context(hosts(2))
        cameras = stack.enter_context(Cameras(there, folder, clip, count))
        log = stack.enter_context((folder / "engine.log").open("w"))
        config = _pipeline(folder, cameras, model)
        run = stack.enter_context(running(config, out, "--headless", prefix=here.prefix, stdout=log, stderr=log))
        arrivals = {name: Arrivals(out / name / "log.jsonl") for name in cameras.addresses}

        detections = {name: Arrivals(out / name / "found.jsonl") for name in arrivals}

        def raise_for(name: str, seconds: float) -> None:
            (folder / name).touch()
            time.sleep(seconds)
            (folder / name).unlink()

        def kill_a_process(*_: object) -> None:
            # The others are idle: one stands by, and one cleans up after a kill of the whole.
            workers = [each for each in psutil.Process(run.pid).children() if each.num_threads() > count]
            chance.choice(workers).kill()

        acts: list[Callable[[str, float], None]] = [cameras.kill, cameras.stall, cameras.cut, raise_for, kill_a_process]
        for each in arrivals.values():
            each.back_after(time.monotonic())
        began = time.monotonic() + 5
        time.sleep(5)
        for number, fault in enumerate(plan, 1):
            for each in *arrivals.values(), *detections.values():
                each.forget()
            name = chance.choice(list(arrivals))
            stolen = psutil.cpu_times().steal
            acts[FAULTS.index(fault)](name, chance.uniform(0.2, 5))
            ended = time.monotonic()
            hit = [name] if fault in OWN_FAULTS else list(arrivals)
            time.sleep(max(began + number * seconds / faults - time.monotonic(), 2 * LIMIT_SECONDS))
            logs = [arrivals[name]] if fault in OWN_FAULTS else [*arrivals.values(), *detections.values()]
            outcome.seconds[fault].append(max(each.back_after(ended) for each in logs))
            others = [arrivals[each] for each in arrivals if each not in hit]
            lost = sum(each.lost() for each in others)
            outcome.lost_by_others += lost
            outcome.seen_by_others += sum(len(each.rows()) for each in others)
            processes = [psutil.Process(pid) for pid in here.pids()]
            outcome.megabytes.append(sum(each.memory_full_info().pss for each in processes) / 2**20)
            outcome.open_files.append(sum(each.num_fds() for each in processes))
            figures = f"{outcome.seconds[fault][-1]:.2f} s, {lost} lost, {outcome.megabytes[-1]:.0f} MB"
            figures += f", {outcome.open_files[-1]} files, {psutil.cpu_times().steal - stolen:.1f} s stolen by the host"
            print(f"{number}: {fault}: {figures}", file=sys.stderr)
        run.terminate()
        outcome.status = run.wait(60)
        outcome.restarts = max(summary(out / name)["restarts"] for name in arrivals)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcome = soak(Path(folder), given.clip, given.model, 60 * given.minutes, given.faults, given.seed)
    late = 0
    for fault, seconds in outcome.seconds.items():
        over = sum(each > LIMIT_SECONDS for each in seconds)
        late += over
        figures = (
            f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s, {over} over {LIMIT_SECONDS:g} s"
        )
        print(f"{fault}, {len(seconds)} times: {figures}")
    print(f"other cameras lost {outcome.lost_by_others} frames and kept {outcome.seen_by_others:,}")
    fifth = max(given.faults // 5, 1)
    for title, samples in ("MB", outcome.megabytes), ("open files", outcome.open_files):
        medians = (statistics.median(samples[at : at + fifth]) for at in range(0, len(samples), fifth))
        print(f"{title}, by fifths of the run: {', '.join(f'{each:.0f}' for each in medians)}")
    print(f"{outcome.restarts} restarts, exit {outcome.status}")
    sys.exit(bool(late or outcome.lost_by_others or outcome.status))


if __name__ == "__main__":
    main()
