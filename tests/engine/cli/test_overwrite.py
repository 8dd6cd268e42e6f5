"""`--overwrite` deletes a file only when complete results have replaced it, and it is provably unchanged."""

import signal

import pytest

from engine.cli.folders import assign_folders
from engine.kit.folder import OutputFolder
from engine.kit.ledger import Ledger
from tests.pipelines import logged, probe, run, running, snapshot, wait_for, write

NODES = """
import time
from pathlib import Path
import numpy as np
from engine import EngineError, Frame, Node, Source, Uri

class Bytes(Source):
    uri: Uri = ""

    def open(self) -> None:
        if not Path(self.uri).exists():
            raise EngineError("it is missing.")

    def produce(self):
        for index, value in enumerate(Path(self.uri).read_bytes()):
            if value == ord("!"):
                raise EngineError("it is torn.")
            if value == ord("~"):
                self.context.stopping.wait()
                return
            yield Frame(np.full((2, 2, 3), value, np.uint8), index, index / 30)

class Copy(Node):
    def open(self) -> None:
        self._file = self.context.path("copy.txt").open("wb", buffering=0)

    def process(self, frame: Frame) -> None:
        self._file.write(bytes([frame.image[0, 0, 0]]))

    def combine(self, folders, path):
        path("copy.txt").write_bytes(b"+".join((folder / "copy.txt").read_bytes() for folder in folders.values()))
"""


class Site:
    """A pipeline that copies text files. A `!` in one fails its run, and a `~` makes it wait."""

    def __init__(self, folder):
        (folder / "text.py").write_text(NODES)
        copy = {"type": "./text.py:Copy", "inputs": {"frame": "source"}}
        self.config = write(folder, source={"type": "./text.py:Bytes"}, copy=copy)
        self.folder = folder
        self.out = folder / "out"

    def arguments(self, inputs):
        """`inputs` are names to contents; `None` leaves the file as it is."""
        for name, text in inputs.items():
            if text is not None:
                (self.folder / name).parent.mkdir(exist_ok=True)
                (self.folder / name).write_text(text)
        return "--overwrite", *(f"--input={self.folder / name}" for name in inputs)

    def run(self, inputs):
        return run(self.config, self.out, *self.arguments(inputs))

    def interrupt(self, inputs, result, number):
        with running(self.config, self.out, "--headless", *self.arguments(inputs)) as process:
            wait_for(lambda: self.results().get(result) == "part")
            process.send_signal(number)
            process.communicate(timeout=60)

    def results(self):
        return {name: data.decode() for name, data in snapshot(self.out).items() if name.endswith(".txt")}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_no_input_of_a_batch_replaces_another(site):
    site.run({"a": "first", "b": "other"})
    done = site.run({"a": "again", "out/a/copy.txt": None})
    assert (done.returncode, "this run's input" in done.stderr) == (1, True)
    assert site.results()["a/copy.txt"] == site.results()["copy/copy.txt"] == "first"


@pytest.mark.parametrize("batch", [{"no": None, "none": None}, {"b": "b", "c": "c"}], ids=["refused", "complete"])
def test_a_batch_leaves_what_a_failure_set_aside(site, batch):
    site.run({"a": "good"})
    assert site.run({"a": "ba!d"}).returncode == 1
    site.run(batch)
    assert site.results()[".replaced/1/copy.txt"] == "good"


def test_an_input_replaces_only_its_own_results_whatever_its_name_and_place_in_the_batch(site):
    site.run({"monday/shot": "mon", "x": "x"})
    site.run({"tuesday/shot": "tue", "x": "x"})
    site.run({"tuesday/shot": "TUE", "monday/shot": "MON"})
    expected = {"shot/copy.txt": "MON", "shot-2/copy.txt": "TUE", "x/copy.txt": "x", "copy.txt": "TUE+MON"}
    assert site.results() == expected


def test_combined_results_leave_out_a_refused_input_and_cost_no_whole_ones(site):
    site.run({"a": "old", "b": "b"})
    (site.folder / "a").unlink()
    assert site.run({"a": None, "b": "new"}).returncode == 1
    assert site.results() == {
        "a/copy.txt": "old",
        "b/copy.txt": "new",
        "copy.txt": "new",
        ".replaced/1/copy.txt": "old+b",
    }


def test_combined_results_do_not_cost_those_of_a_single_run(site):
    site.run({"a": "alone"})
    done = site.run({"b": "b", "c": "c"})
    assert (site.results()["copy.txt"], site.results()[".replaced/1/copy.txt"]) == ("b+c", "alone")
    assert ".replaced" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_keeps_the_whole_results_until_one_completes(site, number):
    site.run({"a": "whole"})
    site.interrupt({"a": "part~"}, "copy.txt", number)
    assert site.results() == {"copy.txt": "part", ".replaced/1/copy.txt": "whole"}
    site.run({"a": "anew"})
    assert site.results() == {"copy.txt": "anew"}
    assert not (site.out / ".replaced").exists()


def test_a_camera_that_is_stopped_has_completed(tmp_path):
    config = write(tmp_path, source=probe("Camera", count=10**6), log=probe("Log", "source"))
    out = tmp_path / "out"
    pids = set()
    for _ in range(2):
        with running(config, out, "--overwrite") as process:
            pids.update(wait_for(lambda: {*logged(out, key="pid")} - pids))
            process.terminate()
            assert process.wait(60) == 0
    assert not (out / ".replaced").exists()


def test_a_table_that_was_edited_after_a_kill_is_never_deleted(site):
    site.interrupt({"a": "part~"}, "copy.txt", signal.SIGKILL)
    (site.out / "copy.txt").write_text("edited")
    assert ".replaced" in site.run({"a": "anew"}).stderr
    site.run({"a": "again"})
    assert site.results() == {"copy.txt": "again", ".replaced/1/copy.txt": "edited"}


@pytest.mark.parametrize("fate", ["edited", "read"])
def test_a_file_that_was_set_aside_stays_if_it_is_edited_or_read(site, fate):
    site.run({"a": "good"})
    site.run({"a": "ba!d"})
    if fate == "edited":
        (site.out / ".replaced/1/copy.txt").write_text("GOOD")
    assert site.run({"a": "anew"} if fate == "edited" else {"out/.replaced/1/copy.txt": None}).returncode == 0
    assert site.results()[".replaced/1/copy.txt"].lower() == "good"
    assert not (site.out / ".replaced/2").exists()


def test_a_picture_that_was_edited_to_the_same_size_is_the_users(tmp_path):
    with OutputFolder(tmp_path) as folder:
        folder.write("mask.png", b"ours")
    (tmp_path / "mask.png").write_bytes(b"mine")
    with OutputFolder(tmp_path, overwrite=True) as folder:
        folder.clear()
    assert (tmp_path / "mask.png").read_bytes() == b"mine"


def test_a_folder_of_an_unknown_input_is_used_but_its_results_are_kept(tmp_path):
    """As older ledgers have it: with no owner, and only the size of a video."""
    old = tmp_path / "shot"
    old.mkdir()
    (old / "annotated.mp4").write_bytes(b"old")
    (old / ".files").write_text("annotated.mp4\t3:00000000\n")
    assert assign_folders(tmp_path, {"shot": "abc"}) == {"shot": old}
    with OutputFolder(old, overwrite=True, owner="abc", batch=set()) as folder:
        folder.clear()
        folder.write("annotated.mp4", b"new")
    assert (old / ".replaced/1/annotated.mp4").read_bytes() == b"old"
    assert Ledger(old).owner() == "abc"
