import signal

import pytest

from engine.cli.inputs import folder_names
from tests.pipelines import is_alive, lines, logged, probe, run, running, summary, wait_for, write

REEL = """
import numpy as np
from engine import EngineError, Frame, Source, Uri

class Reel(Source):
    uri: Uri = ""

    def open(self) -> None:
        if "missing" in self.uri:
            raise EngineError(f"cannot open {self.uri}.")

    def produce(self):
        for index in range(len(self.uri)):
            if index == 2 and "torn" in self.uri:
                raise EngineError("it is torn.")
            yield Frame(np.full((2, 2, 3), self.context.copy, np.uint8), index, index / 30)
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "reel.py").write_text(REEL)
    return write(tmp_path, source={"type": "./reel.py:Reel"}, log=probe("Log", "source"))


def test_each_input_has_a_name_of_its_own_with_no_password():
    names = {
        "a/shot.mp4": "shot",
        "b/Shot.mov": "Shot-2",
        "shot-2.mp4": "shot-2-2",
        "frames/%04d.png": "frames",
        "rtsp://me:se/cr?e@t@door:554/live?token=secret": "door-554-live",
        "rtsp://door/user=me_password=secret": "door-user-me_password",
        "0": "0",
        "..": "input",
        "x" * 300: "x" * 60,
    }
    assert folder_names(list(names)) == list(names.values())


def test_each_copy_writes_its_own_folder_and_replaces_it_only_when_told(config, tmp_path):
    out, inputs = tmp_path / "out", ("-i", "a/x", "-i", "bb/x", "-i", "y")
    done = run(config, out, *inputs, "--seed", 7)
    assert done.returncode == 0, done.stderr
    assert [logged(out / name, key="pixel") for name in ("x", "x-2", "y")] == [[0] * 3, [1] * 4, [2]]
    assert summary(out / "y")["seed"] == 7
    assert ["bb/x", "x-2", "done", "4"] in [line.split() for line in done.stdout.splitlines()]
    again = run(config, out, *inputs)
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)
    assert run(config, out, "-i", "ccc/x", "-i", "y", "--overwrite").returncode == 0
    assert logged(out / "x") == [0, 1, 2, 3, 4]


def test_bad_inputs_do_not_stop_the_others(config, tmp_path):
    done = run(config, tmp_path / "out", "-i", "rtsp://me:secret@missing/1", "-i", "torn", "-i", "good")
    assert done.returncode == 1
    assert {path.name: logged(path) for path in (tmp_path / "out").iterdir()} == {"torn": [0, 1], "good": [0, 1, 2, 3]}
    assert "torn: error: 'source' failed at frame 2: it is torn." in done.stderr
    assert "refused" in done.stdout
    assert "secret" not in done.stdout + done.stderr


def test_a_batch_with_no_good_input_is_refused_and_leaves_nothing(config, tmp_path):
    assert run(config, tmp_path / "out", "-i", "missing-1", "-i", "missing-2").returncode == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_live_copies_run_together_and_end_with_their_parent(tmp_path, number):
    config = write(tmp_path, source=probe("Camera", count=10**9), log=probe("Log", "source"))
    folders = [tmp_path / "out" / name for name in "abc"]
    with running(config, tmp_path / "out", "-i", "a", "-i", "b", "-i", "c") as parent:
        wait_for(lambda: all(map(logged, folders)))
        parent.send_signal(number)
        parent.communicate(timeout=60)  # the copies share its output, so this waits for them too
    assert parent.returncode == (-number if number == signal.SIGKILL else 0)
    for folder in folders:
        assert lines(folder / "log.jsonl")[-1] == "closed"
        assert number == signal.SIGKILL or summary(folder)["status"] == "stopped"
        assert not is_alive(logged(folder, key="pid")[0])
