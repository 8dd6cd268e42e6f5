"""Writing and running pipelines in tests."""

import contextlib
import csv
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from engine import Pipeline
from engine.graph.options import RunOptions

ENGINE = str(Path(sys.executable).with_name("engine"))
PYTHON = [sys.executable, "-P"]
"""Like `ENGINE`, it starts with everything imported: see warm.py."""
ROOT = Path(__file__).resolve().parents[1]
PROBES = ROOT / "tests" / "probes.py"


def load(config, **options):
    return Pipeline.load(config).plan(RunOptions(**options))


def probe(name, inputs=None, process=None, timeout=None, **params):
    """A pipeline entry for a node of probes.py. A string as `inputs` feeds its port `frame`."""
    inputs = {"frame": inputs} if isinstance(inputs, str) else inputs
    entry = {"type": f"{PROBES}:{name}", "params": params, "inputs": inputs, "process": process, "timeout": timeout}
    return {key: value for key, value in entry.items() if value}


def latest(node):
    return {"from": node, "take": "latest"}


def fresh(node):
    return {"from": node, "take": "fresh"}


def nearest(node, within=None):
    return {"from": node, "take": "nearest", "within": within}


def each(node):
    return {"from": node, "take": "each"}


def previous(node):
    return {"from": node, "take": "previous"}


def write(folder, mode="auto", top=None, **nodes):
    path = Path(folder) / "pipeline.yaml"
    path.write_text(json.dumps({"mode": mode, "nodes": nodes, **(top or {})}, indent=1))
    return path


def engine(*arguments, **options):
    return subprocess.run([ENGINE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def run(config, out, *arguments, **options):
    return engine("run", config, "--headless", "-o", out, *arguments, **options)


@contextlib.contextmanager
def running(config, out, *arguments, prefix=(), **options):
    """A run in the background, which is ended if the test leaves it running."""
    command = [*prefix, ENGINE, "run", config, "-o", out, *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def lines(path):
    """The complete JSON lines of a file that may still be growing."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def logged(out, node="log", key="frame"):
    return [record[key] for record in lines(Path(out) / f"{node}.jsonl") if record != "closed"]


def table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(out):
    return json.loads((Path(out) / "summary.json").read_text())


def snapshot(folder):
    """The bytes of every file, and False for every folder, by name."""
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def wait_for(condition, seconds=60):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "the condition never held"
        time.sleep(min(0.02 + waited / 10, 0.25))
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
