"""Every example runs as its first lines say, and gives what it promises."""

import json
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket

from nodes.video.demo import basketball
from tests.pipelines import ROOT, run, running, table, wait_for, write
from tests.receivers import Broker, UdpReceiver

pytestmark = pytest.mark.system

EXAMPLES = ROOT / "examples"


def python(name, *arguments, cwd):
    done = subprocess.run([sys.executable, EXAMPLES / name, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_is_listed_and_has_a_test():
    files = {path.name for path in EXAMPLES.iterdir() if path.is_file()} - {"README.md"}
    assert set(re.findall(r"\]\((.*?)\)", (EXAMPLES / "README.md").read_text())) == files
    assert all(f"test_{name.partition('.')[0]}" in globals() for name in files)


def test_own_loop(tmp_path):
    source = {"type": "video", "params": {"end": 1.5}}
    config = write(tmp_path, source=source, clip={"type": "video_writer", "inputs": {"frame": "source"}})
    assert run(config, tmp_path / "out").returncode == 0
    place = re.search(
        r"frame 30: the ball is at (\d+), (\d+)", python("own_loop.py", "out/annotated.mp4", cwd=tmp_path)
    )
    assert tuple(map(int, place.groups())) == pytest.approx(basketball().truth(30)[0].box.centre, abs=5)


def test_notebook(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "Shot 1: made" in outputs
    assert outputs.count("image/png") == 2


def test_build_pipeline(tmp_path):
    assert python("build_pipeline.py", cwd=tmp_path) == "Shot 1, at 10.8 s: made\n"


def test_custom_node(tmp_path):
    assert run(EXAMPLES / "custom_node.yaml", tmp_path, "--set=source.end=2").returncode == 0
    video = cv2.VideoCapture(tmp_path / "annotated.mp4")
    last = [video.read()[1] for _ in range(60)][-1]
    is_changed = cv2.absdiff(last, basketball().render(59)).max(axis=2) > 60
    assert is_changed.sum() > 5 * np.pi * 32**2


def test_with_supervision(tmp_path):
    assert python("with_supervision.py", cwd=tmp_path) == "ids in the last frame: 1 2 3\n"
    assert cv2.imread(tmp_path / "tracked.png").shape == (600, 800, 3)


def test_home_assistant(tmp_path):
    with Broker(tmp_path) as broker:
        address = f"--set=publish.address={broker.url}"
        with running(EXAMPLES / "home_assistant.yaml", tmp_path / "out", "--headless", address):
            wait_for(lambda: int(broker.latest().get("shop/places/middle/enter", 0)) > 0)
            assert any(topic.startswith("homeassistant/sensor/") for topic in broker.latest())


def test_touchdesigner(tmp_path):
    def channels():
        return [{each.message.address: each.message.params[0] for each in OscPacket(data).messages} for data in sent]

    with UdpReceiver() as receiver:
        sent = receiver.chunks
        address = f"--set=publish.address=osc://127.0.0.1:{receiver.port}/ball"
        with running(EXAMPLES / "touchdesigner.yaml", tmp_path / "out", "--headless", address):
            wait_for(lambda: sum(each["/ball/visible"] for each in channels()) > 30)
    assert {tuple(each) for each in channels()} == {("/ball/u", "/ball/v", "/ball/visible")}
    assert all(
        0.25 < each["/ball/u"] < 0.75 and 0 < each["/ball/v"] < 1 for each in channels() if each["/ball/visible"]
    )
    assert np.ptp([each["/ball/u"] for each in channels()]) > 0


def test_arena(tmp_path):
    assert run(EXAMPLES / "arena.yaml", tmp_path, "--skip=annotated").returncode == 0
    animals = table(tmp_path / "objects.csv")
    assert [row["unit"] for row in animals] == ["m"] * 3
    assert all(1 < float(row["distance"]) < 4 for row in animals)
    assert "centre" in (tmp_path / "report.html").read_text()


def test_rig(tmp_path):
    printed = python("rig.py", cwd=tmp_path)
    assert re.findall(r"began at (\S+) s", printed) == ["0.00", "1.20", "3.00"]
    assert 3.5 < float(re.search(r"was (\S+) m/s", printed)[1]) < 6


def test_degraded_dataset(tmp_path):
    for number in range(5):
        cv2.imwrite(tmp_path / f"{number}.png", basketball().render(number))
    printed = python("degraded_dataset.py", ".", cwd=tmp_path)
    assert printed.splitlines() == ["(4, 3, 64, 64) (4, 3, 256, 256)", "(1, 3, 64, 64) (1, 3, 256, 256)"]
