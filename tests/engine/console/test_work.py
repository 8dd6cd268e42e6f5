"""The jobs that are done on the page: selecting and drawing, while a live run goes on."""

import time

import numpy as np
import pytest

from nodes.messages import Box
from nodes.video.demo.arena import FLOOR_POINTS
from tests.engine.console.pages import downloaded, drag, frame, on_screen, sees, show, use
from tests.pipelines import lines, table, wait_for

pytestmark = pytest.mark.system


def test_a_slow_drag_selects_what_was_under_the_press(page, start):
    own = """
import time
from engine import Frame, Source, SourceInfo
from tests.nodes.detect.models import red_square

class Walk(Source):
    def is_live(self): return True
    def describe(self): return SourceInfo(20)
    def produce(self):
        for number in range(10**6):
            time.sleep(0.05)
            yield Frame(red_square(20 + abs(4 * number % 1000 - 500)), number, number / 20)
"""
    pipeline = """
nodes:
  source: {type: ./own.py:Walk}
  tracker: {type: particle_filter, inputs: {frame: source}}
  rows: {type: csv_writer, inputs: {message: tracker.tracks}}
"""
    with start(pipeline=pipeline, own=own) as console:
        show(page, console, "source")
        use(page, "Choose target")
        page.mouse.move(*on_screen(page, 0.5, 0.5))
        # The press is made in the page, since only there can it be sure of the frame.
        pressed = page.evaluate("""() => {
            const number = Number(document.getElementById("caption").textContent.split(" ")[1]);
            const canvas = document.getElementById("picture"), area = canvas.getBoundingClientRect();
            const x = 20 + Math.abs(4 * number % 1000 - 500), place = (x, y) => ({
                clientX: area.left + x * area.width / 640, clientY: area.top + y * area.height / 360,
                isPrimary: true, pointerId: 1});
            canvas.dispatchEvent(new PointerEvent("pointerdown", place(x, 100)));
            window.letGo = () => canvas.dispatchEvent(new PointerEvent("pointerup", place(x + 60, 160)));
            return number;
        }""")
        time.sleep(2.5)
        assert frame(page) == pressed
        page.evaluate("letGo()")
        wait_for(lambda: frame(page) > pressed + 80)
    last = table(console.out / "rows.csv")[-1]
    truth = Box(20 + abs(4 * int(last["frame"]) % 1000 - 500), 100, 60, 60)
    assert Box(*(float(last[key]) for key in "xywh")).iou(truth) > 0.7


def test_nothing_can_be_selected_in_a_view_that_moves_the_picture(page, start):
    pipeline = """
mode: live
nodes:
  source: {type: video, params: {uri: "demo:basketball", loop: true, scale: 0.25}}
  listener: {type: ./listener.py:Listener, inputs: {frame: source}}
  both: {type: side_by_side, inputs: {left: source, right: source}}
"""
    with start(pipeline=pipeline) as console:
        show(page, console)
        assert page.input_value("#view") == "source"
        page.select_option("#view", "both")
        use(page, "Choose target")
        sees(page, "#hint", "Choose another")
        drag(page, (0.1, 0.1), (0.3, 0.5))
        page.click("text=Reset")
        assert wait_for(lambda: lines(console.out / "heard.jsonl")) == [{"key": "r"}]


def test_the_floor_and_a_region_are_marked_on_the_picture(page, start):
    pipeline = "extends: motion\nmode: live\nnodes: {source: {params: {loop: true, scale: 0.5}}}"
    answers = iter(["0 0", "far", "0,7; 0", "0.7,0.6", "0, 0.6"])
    page.on("dialog", lambda dialog: dialog.accept(next(answers)))
    with start(pipeline=pipeline) as console:
        show(page, console)
        positions = console.out / "world.csv"
        assert not positions.exists()
        page.click("text=Mark floor")
        for x, y, _, _ in FLOOR_POINTS:
            page.mouse.click(*on_screen(page, x, y))
        wait_for(lambda: positions.exists() and table(positions))
        points = downloaded(page)["nodes"]["world"]["params"]["points"]
        assert np.array(points) == pytest.approx(np.array(FLOOR_POINTS), abs=0.005)
        drag(page, FLOOR_POINTS[0][:2], (0.05, 0.05))
        assert downloaded(page)["nodes"]["world"]["params"]["points"][0] == pytest.approx([0.05, 0.05, 0, 0], abs=0.005)
        drag(page, (0.05, 0.05), (0.95, 0.5))
        sees(page, "[data-param=points] .error", "another order")
        assert page.get_attribute("#points circle", "cx").startswith(("4.", "5"))
        page.click("text=Add region")
        drag(page, (0.02, 0.02), (0.5, 0.98))
        assert list(downloaded(page)["nodes"]["detector"]["params"]["regions"]) == ["region1"]
    assert {row["unit"] for row in table(console.out / "objects.csv")} == {"m"}


def test_a_colour_is_picked_from_a_live_picture_and_a_hoop_goes_into_the_download(page, start):
    options = "--mode", "live", "--set", "source.loop=true", "--set", "source.scale=0.5"
    with start(*options, pipeline="extends: basketball") as console:
        show(page, console, node="mask")
        use(page, "Mark hoop")
        drag(page, (0.515, 0.24), (0.575, 0.27))
        page.locator("[data-mark=hoop]").wait_for(state="attached")
        use(page, "Pick colour")
        wait_for(lambda: page.input_value("#view") == "source" and "aimable" in page.get_attribute("#picture", "class"))
        page.mouse.click(*on_screen(page, 0.99, 0.99))  # the wooden floor
        wait_for(lambda: page.get_by_label("hue 1", exact=True).input_value() != "155")
        nodes = downloaded(page)["nodes"]
    assert nodes["shots"]["params"]["hoop"] == pytest.approx([330, 86, 38, 11], abs=2)
    assert nodes["mask"]["params"]["hue"] == pytest.approx([7, 23], abs=5)
