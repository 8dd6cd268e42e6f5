"""Several cameras on one page."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.engine.console.pages import downloaded, drag, enter, is_dim, is_on_screen, on_screen, sees, show, use
from tests.engine.console.test_page import CAMERA
from tests.nodes.detect.models import red_finder
from tests.pipelines import PROBES, engine, free_port, running, summary, wait_for

pytestmark = pytest.mark.system

NAMES = ["door", "yard", "gate", "shed"]


@pytest.fixture
def counting(start, walk, tmp_path):
    def started(names=NAMES):
        detector = {"params": {"model": red_finder(tmp_path / "red.onnx")}}
        nodes = {"detector": detector, "source": {"params": {"loop": True, "rate": 10}}}
        pipeline = {"extends": "count", "mode": "live", "inputs": dict.fromkeys(names, str(walk)), "nodes": nodes}
        return start(pipeline=json.dumps(pipeline))

    return started


def add_line(page, x, name):
    use(page, "Add line")
    drag(page, (x, 0.1), (x, 0.9))
    page.locator(f"[data-place={name}]").wait_for(state="attached")


def test_each_of_four_cameras_has_a_tile_and_lines_and_zones_of_its_own(page, counting, tmp_path):
    with counting() as console:
        show(page, console, node="counter")
        for name in NAMES:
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
    assert [sample.labels["input"] for sample in samples] == NAMES


def test_lines_are_edited_from_two_pages_and_a_name_is_never_handed_down(page, counting):
    with counting(["door"]) as console:
        other = page.context.new_page()
        for each in other, page:
            show(each, console, node="counter")
        add_line(page, 0.3, "line1")
        page.get_by_label("lines line1").fill("entrance")
        add_line(other, 0.5, "line2")
        page.get_by_label("lines line1").press("Enter")
        other.locator("[data-place=entrance]").wait_for(state="attached")
        page.mouse.dblclick(*on_screen(page, 0.5, 0.9))
        page.locator("[data-place=line2]").wait_for(state="detached")
        assert page.evaluate("getSelection().toString()") == ""
        page.click("#undo")
        add_line(page, 0.7, "line3")
        drag(page, (0.7, 0.1), (0.8, 0.1))
        enter(page, "lines line3", "Entrance")
        sees(page, "#refusal", "the name 'Entrance' is taken. Choose another.")
        lines = downloaded(page)["inputs"]["door"]["counter"]["lines"]
    assert {name: round(points[0][0], 1) for name, points in lines.items()} == {
        "entrance": 0.3,
        "line2": 0.5,
        "line3": 0.8,
    }


def test_on_a_phone_the_chosen_camera_and_a_refusal_are_in_sight_and_a_reload_keeps_the_choice(page, counting):
    names = [f"warehouse-north-loading-dock-camera-{number}" for number in range(6)]
    page.set_viewport_size({"width": 360, "height": 640})
    with counting(names) as console:
        show(page, console, node="counter")
        is_whole = "name => name.scrollWidth <= name.clientWidth"
        assert page.locator(".tile strong").first.evaluate(is_whole)
        page.click(f".tile[data-input={names[1]}]")
        sees(page, "#title", names[1])
        sees(page, "#caption", "frame")
        assert is_on_screen(page, "#picture")
        use(page, "Add zone")
        drag(page, (0.2, 0.2), (0.5, 0.5))
        enter(page, "zones zone1", " ")
        sees(page, "#refusal", "needs a name")
        assert is_on_screen(page, "#refusal")
        page.reload()
        sees(page, "#title", names[1])


def test_a_tile_is_dimmed_while_its_picture_stands_still(page, start):
    own = """
from engine import Frame, Node
class Freezes(Node):
    def process(self, frame: Frame) -> Frame | None:
        return None if self.context.input_name == "b" and (self.context.folder.parent / "../frozen").exists() else frame
"""
    pipeline = f"""
inputs: {{a: one, b: two}}
nodes:
  source: {{type: "{PROBES}:Camera", params: {{count: 1000000}}}}
  shown: {{type: ./own.py:Freezes, inputs: {{frame: source}}}}
"""
    with start(pipeline=pipeline, own=own) as console:
        show(page, console)
        wait_for(lambda: not is_dim(page, "[data-input=b] canvas"))
        (console.folder / "frozen").touch()
        wait_for(lambda: is_dim(page, "[data-input=b] canvas") and not is_dim(page, "[data-input=a] canvas"))
        sees(page, "[data-input=b]", "Running")


@pytest.mark.parametrize("other", ["browser:", "demo:arena"])
def test_the_browsers_camera_keeps_feeding_its_own_input(page, start, other):
    def frames(name):
        return int(page.inner_text(f"[data-input={name}] span").split(" · ")[1].replace(",", ""))

    page.context.grant_permissions(["camera"])
    with start(pipeline=f'inputs: {{desk: "browser:", other: "{other}"}}\n{CAMERA}') as console:
        page.goto(str(console.url))
        page.click("text=Start camera")
        sees(page, "#caption", "1280")
        page.click("[data-input=other]")
        sees(page, "#camera", "Stop camera for desk")
        before = frames("desk")
        wait_for(lambda: frames("desk") > before + 10)
        assert other != "browser:" or frames("other") == 0


def test_the_download_keeps_the_names_of_inputs_and_finished_files_have_pictures(page, start, walk, tmp_path):
    names = ["2027.01.04", "hall.v2.final"]
    for name in names:
        (tmp_path / f"{name}.png").write_bytes((walk / "0.png").read_bytes())
    options = [word for name in names for word in ("-i", tmp_path / f"{name}.png")]
    with start(*options, "--set", "inputs.hall.v2.final.mask.blur=2", pipeline=CAMERA) as console:
        show(page, console)
        wait_for(lambda: page.locator(".tile canvas[width='400']:not(.old)").count() == 2)
        file = downloaded(page)
    assert sorted(file["inputs"]) == names
    assert file["inputs"]["hall.v2.final"]["mask"] == {"blur": 2}
    (tmp_path / "tuned.yaml").write_text(json.dumps(file))
    assert engine("run", tmp_path / "tuned.yaml", "-o", tmp_path / "again").returncode == 0
    assert all((tmp_path / "again" / name / "summary.json").exists() for name in names)


@pytest.mark.parametrize("mode", ["live", "lossless"])
def test_another_hosts_events_warnings_and_pictures_reach_the_page(page, start, tmp_path, mode):
    own = """
import logging
from engine import Frame, Node
class Speaks(Node):
    def process(self, frame: Frame) -> Frame:
        if frame.index % 30 == 20:
            self.context.announce("A ball went by.")
            logging.getLogger("engine").warning("The lens is dirty.")
        return frame
"""
    pipeline = f"""
mode: {mode}
processes: {{here: {{address: "tcp://127.0.0.1:{free_port()}"}}}}
nodes:
  source: {{type: video, process: here, params: {{scale: 0.25, end: 2, loop: {mode == "live"}}}}}
  speaks: {{type: ./own.py:Speaks, process: far, inputs: {{frame: source}}}}
"""
    with start("--process", "here", pipeline=pipeline, own=own) as console:
        page.goto(str(console.url))
        with running(console.folder / "scene.yaml", tmp_path / "far", "--process", "far"):
            page.select_option("#view", "speaks")
            sees(page, "#journal", "A ball went by.")
            sees(page, "#journal .error", "far: The lens is dirty.")
            sees(page, "#caption", "frame" if mode == "live" else "frame 59 ")
