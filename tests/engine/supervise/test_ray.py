import os
import pty
import signal
import subprocess
import sys

import pytest

from engine.kit.errors import Refused
from engine.observe.folder import RunFolder
from engine.supervise.ray.placement import check_resources, packs_that_fit, reads_this_machine
from engine.supervise.ray.results import ResultReceiver, ResultSender
from tests.cluster import two_machines
from tests.pipelines import ROOT, is_alive, lines, load, logged, probe, run, summary, table, wait_for, write

OWN_NODE = """
from pathlib import Path
from engine import Frame, Node

class Scale(Node):
    factor: Path

    def process(self, frame: Frame) -> dict:
        from neighbour import OFFSET
        return {"value": frame.index * int(self.factor.read_text()) + OFFSET, "read": [__file__, str(self.factor)]}
"""
SPLIT = {"processes": {"main": {"resources": {"head": 1}}, "far": {"resources": {"worker": 1, "CPU": 0.5}}}}


@pytest.fixture(scope="module")
def cluster():
    with two_machines() as started:
        yield started


def endless(folder, mode):
    return write(
        folder,
        mode,
        SPLIT,
        source=probe("Count", count=10**9),
        log=probe("Log", "source", "far"),
        rows={"type": "csv_writer", "process": "far", "inputs": {"message": "dial"}},
        dial=probe("Dial", "source"),
        odometer=probe("Odometer", "source", "far"),
    )


@pytest.mark.system
def test_the_cluster_writes_the_same_bytes_as_one_process(cluster, tmp_path):
    short = "--set=source.end=1", "--skip=annotated", "--skip=trajectory"
    placed = "--set=processes.read.resources={head: 1}", "--set=processes.track.resources={worker: 1}"
    status, said = cluster.run(ROOT / "configs/distributed.yaml", tmp_path / "ray", *short, *placed)
    assert status == 0, said
    assert run("basketball", tmp_path / "one", *short).returncode == 0
    assert (tmp_path / "ray/track.csv").read_bytes() == (tmp_path / "one/track.csv").read_bytes()
    assert summary(tmp_path / "ray")["status"] == "done"
    assert summary(tmp_path / "ray")["frames"] == len(table(tmp_path / "ray/track.csv")) > 20


@pytest.mark.system
def test_a_program_feeds_and_reads_a_pipeline_on_the_cluster(cluster, tmp_path):
    config = write(tmp_path, source=probe("Count"), measure=probe("Measure", "source", "far"))
    program = (
        "import sys, engine, numpy; images = numpy.zeros((6, 4, 4, 3), 'uint8')\n"
        "print(list(engine.stream(sys.argv[1], 'measure.number', input=images, ray=sys.argv[2])))"
    )
    command = [*cluster.head.prefix, sys.executable, "-c", program, config, cluster.address]
    done = subprocess.run(command, env=cluster.env, capture_output=True, text=True, timeout=120)
    assert done.stdout == "[1, 3, 5]\n", done.stderr


@pytest.mark.system
def test_a_node_file_travels_with_its_neighbour_and_its_data(cluster, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_NODE)
    (tmp_path / "neighbour.py").write_text("OFFSET = 100")
    (tmp_path / "factor.txt").write_text("3")
    scale = {"type": "./mine.py:Scale", "params": {"factor": "factor.txt"}, "inputs": {"frame": "source"}}
    rows = {"type": "jsonl_writer", "inputs": {"message": "scale"}}
    config = write(tmp_path, top=SPLIT, source=probe("Count", count=5), scale=scale | {"process": "far"}, rows=rows)
    status, said = cluster.run(config, tmp_path / "out")
    assert status == 0, said
    records = lines(tmp_path / "out/rows.jsonl")
    assert [record["value"] for record in records] == [100, 103, 106, 109, 112]
    assert all(path.startswith(str(cluster.home / "ray")) for path in records[0]["read"])


@pytest.mark.system
@pytest.mark.parametrize(
    ("address", "words"),
    [(None, "no machine of the cluster has what 'main' asks for (lidar: 1)"), ("127.0.0.1:9", "does not answer")],
)
def test_a_run_that_cannot_be_placed_is_refused(cluster, tmp_path, address, words):
    config = write(tmp_path, top={"processes": {"main": {"resources": {"lidar": 1}}}}, source=probe("Count"))
    status, said = cluster.run(config, tmp_path / "out", address=address)
    assert (status, words in said, (tmp_path / "out").exists()) == (2, True, False), said


@pytest.mark.system
def test_cameras_share_an_actor_and_its_processes(cluster, tmp_path):
    names = [f"camera{number}" for number in range(6)]
    out = tmp_path / "out"
    top = {"inputs": {name: f"test://{name}" for name in names}, "processes": {"main": {"resources": {"worker": 3}}}}
    config = write(tmp_path, top=top, source=probe("Camera", count=10**9, rate=10), log=probe("Log", "source"))
    with cluster.running(config, out) as driver:
        wait_for(lambda: all(logged(out / name) for name in names), 120)
        pids = {logged(out / name, key="pid")[0] for name in names}
        assert pids <= set(cluster.worker.pids()) and len(pids) <= os.cpu_count()
        driver.terminate()
        said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 0, said
    assert all(lines(out / name / "log.jsonl")[-1] == "closed" for name in names)
    wait_for(lambda: not any(map(is_alive, pids)) and not cluster.leftovers())


@pytest.mark.system
def test_a_run_on_the_cluster_shows_its_progress(cluster, tmp_path):
    config = write(tmp_path, source=probe("Count", count=40), slow=probe("Pass", "source", seconds=0.05))
    terminal, own = pty.openpty()
    with os.fdopen(terminal, "rb") as screen, cluster.running(config, tmp_path / "out", stderr=own) as driver:
        os.close(own)
        shown = b""
        while b" frames  " not in shown:
            shown += screen.read1()
        assert driver.wait(120) == 0


@pytest.mark.system
def test_a_killed_driver_leaves_nothing(cluster, tmp_path):
    with cluster.running(endless(tmp_path, "live"), tmp_path / "out") as driver:
        worker = wait_for(lambda: logged(tmp_path / "out", key="pid"))[0]
        assert worker in cluster.worker.pids()
        driver.kill()
    wait_for(lambda: not is_alive(worker) and not cluster.leftovers())


@pytest.mark.system
def test_a_lost_actor_fails_a_lossless_run_and_keeps_its_results(cluster, tmp_path):
    out = tmp_path / "out"
    with cluster.running(endless(tmp_path, "lossless"), out) as driver:
        wait_for(lambda: logged(out))
        for pid in cluster.worker.pids():
            if b"ray::EngineHost" in subprocess.run(["ps", "-o", "args=", "-p", str(pid)], capture_output=True).stdout:
                os.kill(pid, signal.SIGKILL)
        said = driver.communicate(timeout=120)[1]
    assert (driver.returncode, "process 'far' was lost" in said) == (1, True), said
    assert logged(out) == list(range(len(logged(out))))
    assert summary(out)["status"] == "failed"


@pytest.mark.system
def test_when_a_machine_is_lost_a_live_run_moves_and_a_lossless_one_says_why_it_failed(cluster, tmp_path):
    out = tmp_path / "out"
    exact = tmp_path / "exact"
    exact.mkdir()
    with (
        cluster.running(endless(tmp_path, "live"), out) as driver,
        cluster.running(endless(exact, "lossless"), exact / "out") as lossless,
    ):
        wait_for(lambda: logged(exact / "out"))
        wait_for(lambda: len(logged(out)) > 10 and (out / "rows.csv").exists() and table(out / "rows.csv"))
        cluster.worker.cut()
        cluster.worker.kill()
        before = (out / "log.jsonl").read_bytes()
        cluster.join(cluster.spare)
        said = lossless.communicate(timeout=120)[1]
        assert (lossless.returncode, "'far' was lost with its actor or its machine" in said) == (1, True), said
        assert logged(exact / "out") == list(range(len(logged(exact / "out"))))
        wait_for(lambda: logged(out, key="pid")[-1] in cluster.spare.pids(), 120)
        driver.send_signal(signal.SIGINT)
        said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 0, said
    assert (out / "log.jsonl").read_bytes().startswith(before)
    assert lines(out / "log.jsonl")[-1] == "closed"
    frames = [int(row["frame"]) for row in table(out / "rows.csv")]
    assert frames == sorted(set(frames))
    assert frames[-1] == pytest.approx(logged(out)[-1], abs=2)
    assert (summary(out)["status"], summary(out)["restarts"]) == ("stopped", 1)
    assert summary(out)["totals"]["odometer"]["lives"] == 2


def test_without_ray_the_remedy_is_named(tmp_path):
    program = "import sys; sys.modules['ray'] = None; from engine.cli import main; main()"
    arguments = "run", write(tmp_path, source=probe("Count")), "-o", tmp_path / "out", "--ray", "127.0.0.1:9"
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (done.returncode, ".[ray]" in done.stderr, (tmp_path / "out").exists()) == (2, True, False)


def test_resources_must_fit_one_machine_each_and_the_cluster_in_all():
    machines = [{"CPU": 2, "camera": 1}, {"CPU": 4}]
    check_resources({"a": {"CPU": 2, "camera": 1}, "b": {"CPU": 4}}, machines)
    with pytest.raises(Refused, match="what 'a' asks for"):
        check_resources({"a": {"CPU": 3, "camera": 1}}, machines)
    with pytest.raises(Refused, match="2 camera in all, and the cluster has 1"):
        check_resources({"a": {"camera": 1}, "b": {"camera": 1}}, machines)


@pytest.mark.parametrize(
    ("uri", "is_local"), [("clip.mp4", True), ("0", True), ("rtsp://camera/1", False), ("demo:basketball", False)]
)
def test_only_files_and_devices_tie_a_source_to_the_driver(tmp_path, uri, is_local):
    assert reads_this_machine(load(write(tmp_path, source=probe("Count", uri=uri))), "main") == is_local


class Life:
    """A host's scratch folder, and its way home."""

    def __init__(self, folder, receiver):
        folder.mkdir()
        self.folder = folder
        self._receiver = receiver
        self._sender = ResultSender(folder, receiver.begin_incarnation())

    def write(self, file, content, at=None):
        (self.folder / file).touch()
        with (self.folder / file).open("ab" if at is None else "r+b") as stream:
            stream.seek(at or 0)
            stream.write(content)

    def sweep(self, is_last=False):
        changes = [change for batch in self._sender.sweep(is_last) for change in batch]
        for change in changes:
            self._receiver.apply(change)
        return sum(len(block) for change in changes for block in change.blocks.values())


@pytest.fixture
def receiver(tmp_path):
    return ResultReceiver(RunFolder(tmp_path / "out", load(write(tmp_path, source=probe("Count")))), "far")


def test_results_follow_growth_a_rewritten_header_and_removal(tmp_path, receiver):
    incarnation_id = Life(tmp_path / "incarnation", receiver)
    incarnation_id.write("video", os.urandom(20 << 20))
    incarnation_id.write("old", b"a segment")
    assert (incarnation_id.sweep(), incarnation_id.sweep()) == ((20 << 20) + 9, 0)
    incarnation_id.write("video", b"index")
    incarnation_id.write("video", b"header", at=0)
    (incarnation_id.folder / "old").unlink()
    assert (incarnation_id.sweep(), incarnation_id.sweep(is_last=True)) == (5, 1 << 16)
    assert (tmp_path / "out/video").read_bytes() == (incarnation_id.folder / "video").read_bytes()
    assert not (tmp_path / "out/old").exists()


def test_a_later_life_continues_a_log_on_a_new_line(tmp_path, receiver):
    first = Life(tmp_path / "first", receiver)
    first.write("rows.txt", b"a,b\n1,2\n3,")
    first.sweep()
    second = Life(tmp_path / "second", receiver)
    assert (second.folder / "rows.txt").read_bytes() == b"a,b\n"
    second.write("rows.txt", b"5,6\n")
    second.sweep(is_last=True)
    assert (tmp_path / "out/rows.txt").read_bytes() == b"a,b\n1,2\n3,\n5,6\n"


def test_a_later_life_can_write_a_small_table_again(tmp_path, receiver):
    first = Life(tmp_path / "first", receiver)
    first.write("rows.csv", b"a,b\n1,2\n3,")
    first.sweep()
    second = Life(tmp_path / "second", receiver)
    assert (second.folder / "rows.csv").read_bytes() == b"a,b\n1,2\n3,"
    (second.folder / "rows.csv").write_bytes(b"a,b\n1,7\n")
    second.sweep(is_last=True)
    assert (tmp_path / "out/rows.csv").read_bytes() == b"a,b\n1,7\n"


@pytest.mark.parametrize(("resources", "packs"), [({}, 3), ({"GPU": 1}, 2), ({"GPU": 0.5}, 3), ({"CPU": 7}, 1)])
def test_cameras_are_packed_onto_as_many_actors_as_fit(resources, packs):
    assert packs_that_fit({"main": resources}, [{"CPU": 4, "GPU": 1}, {"CPU": 4, "GPU": 1}, {"CPU": 2}]) == packs
