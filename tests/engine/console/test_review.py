"""Reviewing a file: scrubbing through its run, marking and tuning for the next one, and correcting the results."""

import json

import pytest

from nodes.colour.ranges import range_around
from tests.engine.console.pages import colour, downloaded, drag, enter, frame, go_to, on_screen, sees, show, use
from tests.nodes.detect.models import red_square
from tests.pipelines import run, snapshot, table, wait_for

pytestmark = pytest.mark.system

MASKED = """
nodes:
  source: {type: video}
  mask: {type: hsv_mask, inputs: {frame: source}, params: {colour: blue}}
  rows: {type: csv_writer, inputs: {message: mask}}
"""
LAST_SHOT = "--set", "source.scale=0.5", "--set", "source.start=9"
RING = (0.515, 0.24), (0.575, 0.27)
SQUARE_LEFT = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 130, canvas.width, 1);
    return data.findIndex((level, at) => at % 4 === 0 && level > 200 && data[at + 1] < 120) / 4;
}"""


def test_any_frame_is_shown_in_any_order_and_looking_changes_nothing(page, start, walk, tmp_path):
    with start("-i", walk, pipeline=MASKED) as console:
        show(page, console, "source")
        sees(page, "#summary", "Done: 90 frames")
        files = snapshot(console.out)
        page.keyboard.press("ArrowRight")
        sees(page, "#pause", "Play")
        go_to(page, 0)
        for number in 60, 3, 88, 24, 23:
            go_to(page, number)
            assert page.locator("#picture").evaluate(SQUARE_LEFT) == pytest.approx(20 + 6 * number, abs=1)
        for button in "#step", "#step", "#step", "#back":
            page.click(button)
        sees(page, "#caption", "frame 25 ")
        page.keyboard.press("ArrowLeft")
        sees(page, "#caption", "frame 24 ")
        page.select_option("#view", "mask")
        sees(page, "#caption", "frame 24 ")
        page.click("#pause")
        sees(page, "#caption", "frame 89 ")
        sees(page, "#pause", "Play")
        assert page.inner_text("#state") == "Done"
        assert (snapshot(console.out), (console.folder / "out-2").exists()) == (files, False)
        with page.expect_download() as download:
            page.click("#files >> text=rows.csv")
        assert run(console.folder / "scene.yaml", tmp_path / "plain", "-i", walk).returncode == 0
        assert download.value.path().read_bytes() == (tmp_path / "plain/rows.csv").read_bytes()
        address = console.url.with_path(f"/results/{console.url.query['token']}/0/..%2Fscene.yaml", encoded=True)
        assert page.request.get(str(address)).status == 404
        page.close()
        assert console.process.wait(30) == 0


def test_a_mask_is_tuned_on_the_held_frame_and_the_next_run_gets_a_new_folder(page, start, walk):
    with start("-i", walk, pipeline=MASKED) as console:
        show(page, console, "mask", node="mask")
        sees(page, "#state", "Done")
        go_to(page, 40)
        assert (round(colour(page)[0]), page.get_by_label("hue 1", exact=True).input_value()) == (0, "100")
        # The slider is moved, and not yet let go.
        page.get_by_label("hue 2 slider").evaluate(
            "slider => { slider.value = 5; slider.dispatchEvent(new Event('input', {bubbles: true})); }"
        )
        wait_for(lambda: colour(page)[0] > 3)
        assert frame(page) == 40
        page.get_by_label("hue 2 slider").dispatch_event("change")
        while page.is_enabled("#undo"):
            page.click("#undo", force=True)
        wait_for(lambda: colour(page)[0] < 0.5 and page.is_hidden("#deferred"))
        use(page, "Pick colour")
        wait_for(lambda: page.locator("#picture").evaluate(SQUARE_LEFT) == pytest.approx(20 + 6 * 40, abs=1))
        page.mouse.click(*on_screen(page, (20 + 6 * 40 + 33) / 640, 133 / 360))
        sees(page, "[data-param=hue]", "from the next run")
        wait_for(lambda: page.input_value("#view") == "mask" and 1.5 < colour(page)[0] < 5)
        low, _ = range_around(*red_square(0)[133, 33, ::-1]).hue
        assert downloaded(page)["nodes"]["mask"]["params"]["hue"][0] == pytest.approx(low, abs=4)
        before = snapshot(console.out)
        page.click("#apply")
        sees(page, "#summary", "out-2")
        sees(page, "#caption", "frame 40 ")
        assert snapshot(console.out) == before
        assert (console.folder / "out-2/rows.csv").read_bytes() != before["rows.csv"]


def test_a_slow_run_is_scrubbed_as_far_as_it_has_come_and_a_change_does_not_enter_it(page, start, walk):
    own = """
import time
from engine import Frame, Node
class Gated(Node):
    gain: int = 1
    def process(self, frame: Frame) -> int:
        while frame.index == 30 and not self.context.folder.with_name("go").exists():
            time.sleep(0.02)
        return self.gain
"""
    pipeline = """
nodes:
  source: {type: video}
  gated: {type: ./own.py:Gated, inputs: {frame: source}, timeout: 300}
  rows: {type: csv_writer, inputs: {message: gated}}
"""
    with start("-i", walk, pipeline=pipeline, own=own) as console:
        show(page, console, node="gated")
        go_to(page, 12)
        enter(page, "gain", "7")
        sees(page, "[data-param=gain]", "from the next run")
        page.locator("#position").fill("2.501")
        sees(page, "#waiting", "has not reached this frame")
        (console.folder / "go").touch()
        sees(page, "#caption", "frame 75 ")
        sees(page, "#state", "Done")
    assert {row["value"] for row in table(console.out / "rows.csv")} == {"1"}


@pytest.mark.parametrize("by", ["box", "point"])
def test_a_target_is_chosen_on_any_frame_and_followed_at_once(page, start, walk, tmp_path, by):
    with start("-i", walk, pipeline="extends: track") as console:
        show(page, console, node="tracker")
        sees(page, "#hint", "Nothing is followed yet")
        sees(page, "#state", "Done")
        for part, value in zip(("x", "y", "width", "height"), ("5000", "5000", "50", "50"), strict=True):
            page.get_by_label(f"box {part}", exact=True).fill(value)
        page.keyboard.press("Enter")
        sees(page, "[data-param=box] .error", "lies outside the 640x360 picture")
        assert "box" not in json.dumps(downloaded(page))
        go_to(page, 20)
        drag(page, *[(140 / 640, 100 / 360), (200 / 640, 160 / 360)] if by == "box" else [(170 / 640, 130 / 360)] * 2)
        sees(page, "#summary", "seen in 70 of 90 frames")
        sees(page, "[data-mark=target]", "target")
        go_to(page, 5)
        sees(page, "[data-mark=target]", "target in frame 20")
        (tmp_path / "tuned.yaml").write_text(json.dumps(downloaded(page)))
    assert float(table(console.out / "track.csv")[-1]["x"]) == pytest.approx(20 + 6 * 89, abs=8)
    assert (console.out / "target.npz").exists()
    assert run(tmp_path / "tuned.yaml", tmp_path / "again").returncode == 0
    assert (tmp_path / "again/track.csv").read_bytes() == (console.out / "track.csv").read_bytes()


def test_a_coach_steps_to_the_end_marks_the_hoop_and_runs_again(page, start):
    with start(*LAST_SHOT, pipeline="extends: basketball") as console:
        show(page, console)
        page.mouse.click(*on_screen(page, 0.5, 0.5))
        sees(page, "#summary", "1 shot: 1 made")
        assert page.is_disabled("#undo")
        page.locator("#position").fill("4.401")
        for number in 402, 403, 404:
            sees(page, "#caption", f"frame {number} ")
            page.click("#step")
        page.click("#moments button")
        sees(page, "#caption", "frame 324 ")
        use(page, "Choose target")
        page.mouse.click(*on_screen(page, 0.5, 0.5))
        page.locator("[data-mark=target]").wait_for(state="attached")
        page.click("#undo")
        page.locator("[data-mark=target]").wait_for(state="detached")
        for corners in ((0.1, 0.2), (0.9, 0.9)), RING:
            use(page, "Mark hoop")
            drag(page, *corners)
        nodes = downloaded(page)["nodes"]
        assert ("tracker" in nodes, page.inner_text("#refusal")) == (False, "")
        hoop = {"hoop": pytest.approx([330, 86, 38, 11], abs=2), "hoop_frame": 324}
        assert nodes["shots"]["params"] == hoop
        page.click("#apply")
        sees(page, "#summary", "out-2")
        sees(page, "#summary", "1 shot: 1 made")
        assert (page.locator("#journal >> text=Shot 1").count(), page.locator("#moments button").count()) == (1, 1)
        assert page.locator("[data-mark=hoop]").count() == 1


def test_a_shot_is_corrected_and_deleted_and_the_table_and_report_follow(page, start):
    with start(*LAST_SHOT, "--skip", "annotated", pipeline="extends: basketball") as console:
        show(page, console)
        verdict = page.locator("#items select")
        sees(page, "#summary", "1 made")
        found = snapshot(console.out)
        verdict.select_option("deleted")
        sees(page, "#summary", "No shots")
        assert table(console.out / "shots.csv") == []
        verdict.select_option("made")
        sees(page, "#summary", "1 made")
        assert snapshot(console.out) == found
        verdict.select_option("missed")
        sees(page, "#items", "corrected by you from made")
        with page.expect_popup() as popup:
            page.click("#files >> text=report.html")
        sees(popup.value, "body", "0 of 1 made")
        sees(popup.value, "body", "Corrected by the user from made")
        (row,) = table(console.out / "corrections.csv")
        assert (row["outcome"], row["by"]) == ("missed", "user")
        corrected = (console.out / "shots.csv").read_bytes()
        (console.out / "shots.csv").write_bytes(corrected + b"my own note\n")
        verdict.select_option("unknown")
        sees(page, "#refusal", "shots.csv was changed")
        assert verdict.input_value() == "missed"
        (console.out / "shots.csv").write_bytes(corrected)
    done = run(console.folder / "scene.yaml", console.out, *LAST_SHOT, "--skip", "annotated", "--overwrite")
    assert "1 shot: 1 missed" in done.stdout, done.stderr
    assert (console.out / "shots.csv").read_bytes() == corrected


def test_running_again_keeps_the_results_of_a_target_that_was_chosen_outside_the_page(page, start, walk):
    own = """
from engine import Frame, Node
from nodes.messages import Box, Select
class Chooses(Node):
    def process(self, frame: Frame) -> None:
        if frame.index == 0:
            self.context.send("tracker", Select(Box(20, 100, 60, 60), frame=0))
"""
    pipeline = "extends: track\nnodes: {chooses: {type: ./own.py:Chooses, inputs: {frame: source}}}"
    with start("-i", walk, pipeline=pipeline, own=own) as console:
        show(page, console)
        sees(page, "#state", "Done")
        before = snapshot(console.out)
        page.click("#again")
        sees(page, "#summary", "out-2")
        assert snapshot(console.out) == before
