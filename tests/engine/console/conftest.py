import contextlib
import os
import re
from types import SimpleNamespace

import cv2
import pytest
from yarl import URL

from tests.nodes.detect.models import red_square
from tests.pipelines import ROOT, running, wait_for

PIPELINE = """\
# A scene to tune.
mode: live
nodes:
  source:
    type: video
    params: {uri: "demo:basketball", loop: true, scale: 0.25}
  mask:
    type: hsv_mask
    inputs: {frame: source}
    params:
      hue: [155, 17]    # the ball
  listener:
    type: ./listener.py:Listener
    inputs: {frame: source}
    process: aside
"""
LISTENER = '''\
import dataclasses, json, time
from engine import EngineError, Frame, Node
from nodes.messages import Click, Key, MarkHoop, Select

class Listener(Node):
    """Notes <b>controls</b>."""

    delay: float = 0.0
    """Seconds, as for `time.sleep`."""
    breaks: bool = False
    address: str = "rtsp://me:hunter2@camera/"

    def on_control(self, message: Select | Click | Key | MarkHoop) -> None:
        self._file = getattr(self, "_file", None) or self.context.path("heard.jsonl")
        with self._file.open("a") as file:
            hoop = {"hoop": True} if isinstance(message, MarkHoop) else {}
            print(json.dumps(dataclasses.asdict(message) | hoop), file=file)

    def process(self, frame: Frame) -> None:
        time.sleep(self.delay)
        if self.breaks:
            raise EngineError("it broke.")
'''


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    @contextlib.contextmanager
    def console(*arguments, pipeline=PIPELINE, own="", status=0, **options):
        folder = tmp_path_factory.mktemp("console")
        config = folder / "scene.yaml"
        out = folder / "out"
        printed = folder / "printed.txt"
        config.write_text(pipeline)
        (folder / "listener.py").write_text(LISTENER)
        (folder / "own.py").write_text(own)
        options["env"] = {"PYTHONPATH": str(ROOT)} | dict(options.get("env", os.environ))
        arguments = ("--headless", "--web", *arguments)
        with printed.open("w") as log, running(config, out, *arguments, stdout=log, stderr=log, **options) as process:
            wait_for(lambda: "token=" in printed.read_text() or process.poll() is not None)
            found = re.search(r"http://\S+token=\S+", printed.read_text())
            assert found, printed.read_text()
            yield SimpleNamespace(url=URL(found[0]), process=process, folder=folder, out=out, printed=printed)
            process.terminate()
            assert process.wait(30) == status, printed.read_text()
            assert "Traceback" not in printed.read_text()

    return console


@pytest.fixture(scope="module")
def console(start):
    with start() as run:
        yield run


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """A red square that crosses the picture in three seconds."""
    folder = tmp_path_factory.mktemp("walk")
    for number in range(90):
        cv2.imwrite(folder / f"{number}.png", red_square(20 + 6 * number))
    return folder


@pytest.fixture
def page(browser):
    with browser.new_context(has_touch=True) as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
        assert not errors
