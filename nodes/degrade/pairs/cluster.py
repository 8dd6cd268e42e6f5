"""Running jobs on a Ray cluster. Tasks get bytes and return bytes, so no disk is shared."""

import logging
import os
import socket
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
        raise ValueError("--ray needs Ray. Install it with: pip install 'vision-engine[ray]'") from None
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except Exception as error:
        raise ValueError(f"cannot join Ray at {address}: {_gist(error)} Run this where `ray start` has run.") from error
    task = ray.remote(make)

    def run(jobs: Iterable[Job]) -> Iterator[Made]:
        ahead = workers or 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1)
        try:
            yield from in_order((task.remote(_packed(job)).future() for job in jobs), ahead)
        except ray.exceptions.RayError as error:
            raise BrokenExecutor(f"a Ray task failed: {_gist(error)}") from error

    try:
        yield run
    finally:
        ray.shutdown()


def _packed(job: Job) -> Job:
    if job.content is not None or "skipped" in job.entry:
        return job
    # An empty file makes the worker name the photo as unreadable.
    content = b""
    with suppress(OSError):
        content = Path(job.entry["source"]).read_bytes()
    return replace(job, content=content)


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
