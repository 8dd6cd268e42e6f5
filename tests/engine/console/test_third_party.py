"""Another package's nodes get console tools, preloading, logs and the compile notice as the shipped ones do."""

import json
import os
import subprocess
import sys

import pytest

from tests.engine.console.pages import drag, show
from tests.pipelines import run, wait_for, write

PACKAGE = """
import dataclasses, json, logging
from typing import Annotated

from engine import BoxTool, ButtonTool, Frame, Node, ShapeTool
from engine.kit.compiled import kernel
from nodes.messages import Box

warmed = []

@dataclasses.dataclass(frozen=True)
class Tare:
    grams: int

@dataclasses.dataclass(frozen=True)
class MarkDial:
    box: Box
    frame: int

TARE = ButtonTool("Tare <b>", Tare(5))
DIAL = BoxTool("Mark dial", "Drag round the dial.", MarkDial)
BELTS = ShapeTool("Add belt", "Drag along the belt.", noun="belt", is_closed=False)

@kernel
def double(number):
    return 2 * number

def warm_up():
    warmed.append(True)

class Scale(Node):
    belts: Annotated[dict[str, list[tuple[float, float]]], "belts"] = {}
    note: Annotated[str, "dial"] = ""

    def open(self):
        logging.getLogger(__name__).info("Twice two is %d.", double(2))
        self._heard = []

    def on_control(self, message: Tare | MarkDial):
        self._heard.append(type(message).__name__)

    def process(self, frame: Frame) -> None:
        self.context.path("state.json", append=True).write_text(json.dumps([self._heard, list(self.belts)]))
"""
ENTRY_POINTS = """
[engine.nodes]
scale = acme.weighing:Scale
[engine.console_tools]
tare = acme.weighing:TARE
dial = acme.weighing:DIAL
belts = acme.weighing:BELTS
broken = acme.missing:TOOL
"""
PIPELINE = """
mode: live
nodes:
  source: {type: video, params: {uri: "demo:basketball", loop: true, scale: 0.25}}
  scale: {type: scale, inputs: {frame: source}}
"""


@pytest.fixture
def site(tmp_path):
    """A user's site folder, in which the package is installed."""
    folder = tmp_path / "site"
    (folder / "acme").mkdir(parents=True)
    (folder / "acme/__init__.py").touch()
    (folder / "acme/weighing.py").write_text(PACKAGE)
    (folder / "acme-1.dist-info").mkdir()
    (folder / "acme-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (folder / "acme-1.dist-info/entry_points.txt").write_text(ENTRY_POINTS)
    return os.environ | {"PYTHONPATH": str(folder)}


def python(program, site):
    return subprocess.run([sys.executable, "-c", program], env=site, capture_output=True, text=True, check=True).stdout


@pytest.mark.cold
def test_its_logs_and_its_compile_notice_are_shown(site, tmp_path):
    source = {"type": "video", "params": {"end": 0.1, "scale": 0.25}}
    config = write(tmp_path, source=source, scale={"type": "scale", "inputs": {"frame": "source"}})
    printed = run(config, tmp_path / "out", env=site).stderr
    assert "Compiling the weighing loops" in printed and "Twice two is 4." in printed


def test_a_spare_process_would_preload_it(site):
    program = (
        "import acme.weighing; from engine.supervise import process_setup as setup;"
        "setup.preload(setup.preloadable_modules()); print(acme.weighing.warmed)"
    )
    assert python(program, site).strip() == "[True]"


def test_only_a_shape_tools_name_makes_a_parameter_changeable(site):
    program = "import acme.weighing, engine.contract.spec as spec; print(spec.spec_of(acme.weighing.Scale).tunables)"
    assert python(program, site).strip() == "['belts']"


@pytest.mark.system
def test_its_tools_work_in_the_console(site, start, page):
    with start(pipeline=PIPELINE, env=site) as console:
        show(page, console, "source")
        page.wait_for_selector("text=Add belt")
        assert page.locator("#tools button:visible").all_inner_texts() == ["Add belt", "Mark dial", "Tare <b>", "Undo"]
        for label, top in ("Add belt", 0.1), ("Mark dial", 0.5):
            page.click(f"text={label}")
            drag(page, (0.2, top), (0.6, top + 0.3))
        page.click("text=Tare")
        state = console.out / "state.json"
        wait_for(lambda: state.exists() and state.read_text() == json.dumps([["MarkDial", "Tare"], ["belt1"]]))
        assert "the console tool 'broken' cannot be loaded" in console.printed.read_text()
