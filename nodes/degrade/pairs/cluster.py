"""Running jobs on a Ray cluster. Tasks get bytes and return bytes, so no disk is shared."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from nodes.degrade.pairs.make import Job, Made, make
from nodes.degrade.pairs.workers import Runner, in_order


@contextmanager
def on_ray(address: str, workers: int | None) -> Iterator[Runner]:
    """Never starts a cluster."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    options = {} if address == "auto" else _reach(address)
    try:
        import ray
    except ImportError:
        raise ValueError('--ray needs Ray. In the project\'s folder, run: pip install ".[ray]"') from None
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except Exception as error:
        raise ValueError(f"cannot join Ray at {address}: {_gist(error)} Run this where `ray start` has run.") from error
    task = ray.remote(_make_from)

    def run(jobs: Iterable[Job]) -> Iterator[Made]:
        ahead = workers or 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1)
        try:
            yield from in_order((task.remote(job, _luggage(job)).future() for job in jobs), ahead)
        except ray.exceptions.RayError as error:
            raise BrokenExecutor(f"a Ray task failed: {_gist(error)}") from error

    try:
        yield run
    finally:
        ray.shutdown()


def _luggage(job: Job) -> dict[str, bytes]:
    """The files that the job reads: its photo and its noise patches."""
    if "skipped" in job.entry:
        return {}
    paths = [step["patch"] for step in job.entry["record"] if "patch" in step]
    # An empty file makes the task name it as unreadable.
    files = dict.fromkeys(paths + ([job.entry["source"]] if job.frame is None else []), b"")
    for path in files:
        with suppress(OSError):
            files[path] = Path(path).read_bytes()
    return files


def _make_from(job: Job, files: dict[str, bytes]) -> Made:
    if not files:
        return make(job)
    with tempfile.TemporaryDirectory() as folder:
        copies = {path: str(Path(folder, f"{number}{Path(path).suffix}")) for number, path in enumerate(files)}
        for path, copy in copies.items():
            Path(copy).write_bytes(files[path])
        source, record = job.entry["source"], job.entry["record"]
        moved = {
            "source": copies.get(source, source),
            "record": [step | {"patch": copies[step["patch"]]} if "patch" in step else step for step in record],
        }
        entry, contents = make(replace(job, entry=job.entry | moved))
    if "skipped" not in entry:
        return entry | {"source": source, "record": record}, contents
    for path, copy in copies.items():
        entry["skipped"] = entry["skipped"].replace(copy, path)
    return entry | {"source": source}, contents


def _reach(address: str) -> dict[str, str]:
    """Finds our address towards the head, and in seconds that nothing answers, which takes Ray minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError(address)
        with socket.create_connection((parts.hostname, parts.port), 5) as probe:
            own = probe.getsockname()[0]
    except ValueError:
        raise ValueError(f"--ray takes the head's HOST:PORT, or auto, not '{address}'.") from None
    except OSError:
        raise ValueError(f"Ray does not answer at {address}. Give the address that `ray start` showed.") from None
    return {} if ip_address(own).is_loopback else {"_node_ip_address": own}


def _gist(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1][:300].rstrip(". ") + "."
