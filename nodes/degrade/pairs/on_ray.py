"""Running jobs on a Ray cluster. Tasks get bytes and return bytes, so no disk is shared."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from engine.kit.ray import gist, joined
from nodes.degrade.pairs.make import Made, PairJob, make
from nodes.degrade.pairs.workers import Runner, in_order


@contextmanager
def on_ray(address: str, workers: int | None) -> Iterator[Runner]:
    with joined(address):
        import ray

        task = ray.remote(_make_from)

        def run(jobs: Iterable[PairJob]) -> Iterator[Made]:
            ahead = workers or 2 * max(int(ray.cluster_resources().get("CPU", 1)), 1)
            try:
                yield from in_order((task.remote(job, _files_of(job)).future() for job in jobs), ahead)
            except ray.exceptions.RayError as error:
                raise BrokenExecutor(f"a Ray task failed: {gist(error)}") from error

        yield run


def _files_of(job: PairJob) -> dict[str, bytes]:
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


def _make_from(job: PairJob, files: dict[str, bytes]) -> Made:
    if not files:
        return make(job)
    with tempfile.TemporaryDirectory() as folder:
        copies = {path: str(Path(folder, f"{number}{Path(path).suffix}")) for number, path in enumerate(files)}
        for path, copy in copies.items():
            Path(copy).write_bytes(files[path])
        source = job.entry["source"]
        record = job.entry["record"]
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
