"""The jobs that are done on the page: playing a file, selecting, drawing, and watching several cameras."""

import json
import time

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from nodes.messages import Box
from nodes.video.demo.arena import FLOOR_POINTS
from tests.engine.console.pages import downloaded, drag, enter, frame, on_screen, sees, show
from tests.nodes.detect.models import red_finder, red_square
from tests.pipelines import engine, lines, run, summary, table, wait_for

pytestmark = pytest.mark.system

SHORT = """
nodes:
  source: {type: video, params: {uri: "demo:basketball", scale: 0.25, end: 8}}
  mask: {type: hsv_mask, inputs: {frame: source}}
  rows: {type: csv_writer, inputs: {message: mask}}
"""


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """A red square that crosses the picture in three seconds."""
    folder = tmp_path_factory.mktemp("walk")
    for number in range(90):
        cv2.imwrite(folder / f"{number}.png", red_square(20 + 6 * number))
    return folder


def seek(page, second):
    page.locator("#position").fill(str(second))


def test_pausing_stepping_and_seeking_leave_the_results_whole_and_the_page_outlasts_the_file(page, start, tmp_path):
    with start(pipeline=SHORT) as console:
        show(page, console, "source")
        seek(page, 0)
        page.click("#pause")
        sees(page, "#state", "Paused")
        for second, number in (5, 150), (1, 30):
            seek(page, second)
            sees(page, "#caption", f"frame {number} ")
        page.click("#step")
        sees(page, "#caption", "frame 31 ")
        page.click("#fast")
        page.click("#pause")
        sees(page, "#summary", "Done: 240 frames")
        assert "240 frames" in page.inner_text("#totals")
        with page.expect_download() as download:
            page.click("#files >> text=rows.csv")
        assert run(console.folder / "scene.yaml", tmp_path / "plain").returncode == 0
        assert download.value.path().read_bytes() == (tmp_path / "plain/rows.csv").read_bytes()
        address = console.url.with_path(f"/results/{console.url.query['token']}/0/..%2Fscene.yaml", encoded=True)
        assert page.request.get(str(address)).status == 404
        page.select_option("#node", "mask")
        enter(page, "max_blobs", "0")
        assert downloaded(page)["nodes"]["mask"]["params"] == {"max_blobs": 0}
        page.click("#again")
        sees(page, "#summary", "out-2")
        assert (console.out / "rows.csv").read_bytes() == (tmp_path / "plain/rows.csv").read_bytes()
        assert (console.folder / "out-2/rows.csv").read_bytes() != (tmp_path / "plain/rows.csv").read_bytes()
        page.close()
        assert console.process.wait(30) == 0


def test_track_waits_for_a_selection_and_its_buttons_answer(page, start, walk):
    with start("-i", walk, pipeline="extends: track") as console:
        show(page, console, node="tracker")
        sees(page, "#hint", "The file waits for you")
        assert (frame(page), page.inner_text("#state")) == (0, "Paused")
        for part, value in zip(("x", "y", "width", "height"), ("5000", "5000", "50", "50"), strict=True):
            page.get_by_label(f"box {part}", exact=True).fill(value)
            assert not page.inner_text("[data-param=box] .error")
        page.keyboard.press("Enter")
        sees(page, "[data-param=box] .error", "lies outside the 640x360 picture")
        assert "box" not in json.dumps(downloaded(page))
        page.click("text=Save target")
        sees(page, "#latest", "There is no target to save")
        page.click("#tools >> text=Mask")
        sees(page, "#journal", "The target's mask is on")
        drag(page, (20 / 640, 100 / 360), (80 / 640, 160 / 360))
        sees(page, "#state", "Done")
    assert float(table(console.out / "track.csv")[-1]["x"]) == pytest.approx(20 + 6 * 89, abs=8)


@pytest.mark.parametrize("is_camera", [False, True])
def test_a_slow_drag_selects_what_was_under_the_press(page, start, is_camera):
    own = """
import time
from engine import Frame, Source, SourceInfo
from tests.nodes.detect.models import red_square

class Walk(Source):
    is_camera: bool
    def is_live(self): return self.is_camera
    def describe(self): return SourceInfo(20, None if self.is_camera else 10**6)
    def produce(self):
        for number in range(10**6):
            time.sleep(0.05)
            yield Frame(red_square(20 + abs(4 * number % 1000 - 500)), number, number / 20)
"""
    pipeline = f"""
nodes:
  source: {{type: ./own.py:Walk, params: {{is_camera: {is_camera}}}}}
  tracker: {{type: particle_filter, inputs: {{frame: source}}}}
  rows: {{type: csv_writer, inputs: {{message: tracker.tracks}}}}
"""
    with start(pipeline=pipeline, own=own) as console:
        show(page, console, "source")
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
        sees(page, "#hint", "Choose another")
        drag(page, (0.1, 0.1), (0.3, 0.5))
        page.click("text=Reset")
        assert wait_for(lambda: lines(console.out / "heard.jsonl")) == [{"key": "r"}]


def test_a_dragged_hoop_goes_into_the_download_and_shots_are_shown_as_they_come(page, start):
    with start("--skip", "annotated", "--set", "source.scale=0.5", pipeline="extends: basketball") as console:
        show(page, console, node="shots")
        page.click("#pause")
        page.click("text=Mark hoop")
        drag(page, (0.515, 0.24), (0.575, 0.27))
        page.click("#fast")
        page.click("#pause")
        sees(page, "#journal", "Shot 1: made")
        sees(page, "#counts", "made")
        assert downloaded(page)["nodes"]["shots"]["params"]["hoop"] == pytest.approx([330, 86, 38, 11], abs=2)
        with page.expect_popup() as popup:
            page.click("#files >> text=report.html")
        sees(popup.value, "body", "1 of 1")


def test_each_of_four_cameras_has_a_tile_and_lines_and_zones_of_its_own(page, start, walk, tmp_path):
    names = ["door", "yard", "gate", "shed"]
    nodes = {"detector": {"params": {"model": red_finder(tmp_path / "red.onnx")}}, "source": {"params": {"loop": True}}}
    pipeline = {"extends": "count", "mode": "live", "inputs": dict.fromkeys(names, str(walk)), "nodes": nodes}
    with start("--set", "source.rate=10", pipeline=json.dumps(pipeline)) as console:
        show(page, console, node="counter")
        for name in names:
            sees(page, f".tile[data-input={name}]", "Running")
            wait_for(lambda name=name: page.get_attribute(f".tile[data-input={name}] canvas", "width") == "400")
        page.click(".tile[data-input=yard]")
        sees(page, "#title", "yard")
        sees(page, "#caption", "frame")
        for tool, start_at, end_at in ("line", (0.4, 0.1), (0.5, 0.9)), ("zone", (0.7, 0.2), (0.9, 0.8)):
            page.click(f"text=Add {tool}")
            drag(page, start_at, end_at)
            page.locator(f"[data-place={tool}1]").wait_for(state="attached")
        drag(page, (0.4, 0.1), (0.5, 0.1))
        drag(page, (0.8, 0.8), (0.8, 0.95))
        wait_for(lambda: page.locator("[data-place=zone1] .corner").count() == 5)
        page.mouse.dblclick(*on_screen(page, 0.7, 0.2))
        enter(page, "lines line1", "<b>middle")
        sees(page, "#journal", "<b>middle: red thing")
        sees(page, "#counts", "<b>middle · right")
        sees(page, "#rate", "frames/s")
        sees(page, "#age", " ms")
        file = downloaded(page)
        metrics = page.request.get(str(console.url.with_path("/metrics").with_query(console.url.query))).text()
    drawn = file["inputs"]["yard"]["counter"]
    assert drawn["lines"] == {"<b>middle": [pytest.approx(point, abs=0.01) for point in [(0.5, 0.1), (0.5, 0.9)]]}
    corners = [(0.9, 0.2), (0.9, 0.8), (0.8, 0.95), (0.7, 0.8)]
    assert drawn["zones"] == {"zone1": [pytest.approx(point, abs=0.01) for point in corners]}
    assert "counter" not in file["inputs"]["door"]
    (tmp_path / "tuned.yaml").write_text(json.dumps(file))
    assert engine("check", tmp_path / "tuned.yaml").returncode == 0
    places = [set(summary(console.out / name)["totals"]["counter"]["events"]) for name in ("door", "yard")]
    assert (places[0], "<b>middle" in places[1]) == ({"picture"}, True)
    samples = next(each.samples for each in text_string_to_metric_families(metrics) if each.name == "engine_frames")
    assert [sample.labels["input"] for sample in samples] == names


def test_the_floor_and_a_region_are_marked_on_the_picture(page, start):
    pipeline = "extends: motion\nmode: live\nnodes: {source: {params: {loop: true, scale: 0.5}}}"
    answers = iter(["0 0", "far", "0,7; 0", "0.7,0.6", "0, 0.6"])
    page.on("dialog", lambda dialog: dialog.accept(next(answers)))
    with start(pipeline=pipeline) as console:
        show(page, console)
        page.click("text=Mark floor")
        for x, y, _, _ in FLOOR_POINTS:
            page.mouse.click(*on_screen(page, x, y))
        wait_for(lambda: table(console.out / "world.csv"))
        points = downloaded(page)["nodes"]["world"]["params"]["points"]
        assert np.array(points) == pytest.approx(np.array(FLOOR_POINTS), abs=0.005)
        drag(page, FLOOR_POINTS[0][:2], (0.05, 0.05))
        assert downloaded(page)["nodes"]["world"]["params"]["points"][0] == pytest.approx([0.05, 0.05, 0, 0], abs=0.005)
        drag(page, (0.05, 0.05), (0.95, 0.5))
        sees(page, "[data-param=points] .error", "another order")
        page.click("text=Add region")
        drag(page, (0.02, 0.02), (0.5, 0.98))
        assert list(downloaded(page)["nodes"]["detector"]["params"]["regions"]) == ["region1"]
    assert {row["unit"] for row in table(console.out / "objects.csv")} == {"m"}
