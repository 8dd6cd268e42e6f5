import json
import re
import shutil
from dataclasses import replace

import av
import msgpack
import numpy as np
import pytest
import zmq

from engine.testing import Harness
from nodes import Shots
from nodes.messages import Shot
from nodes.shots import report as page
from nodes.shots.totals import in_words
from nodes.video.demo import Throw
from tests.nodes.shots.court import RELEASE, court, hoop_of, lone_ball, tracked
from tests.nodes.video import media
from tests.pipelines import free_port, lines, load, run, running, summary, table, wait_for
from tests.screen import virtual_screen

ODD_NAME = "=1+1 <b>&"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, scene in (ODD_NAME, court(Throw(end="rim"), Throw(angle=56))), ("air", court(Throw(end="air"))):
        media.write(folder / f"{name}.mp4", [scene.render(index) for index in range(scene.frames)], sound="aac")
    return folder


@pytest.fixture(scope="module")
def single(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("single")
    done = run("basketball", out, "-i", clips / f"{ODD_NAME}.mp4", "--set", "shots.clips=true", "--skip", "annotated")
    assert done.returncode == 0, done.stderr
    return out, done.stdout


def test_the_table_the_summary_and_the_closing_message_agree(single):
    out, printed = single
    rows = table(out / "shots.csv")
    assert ",".join(rows[0]).startswith("shot,release_frame,release_time,angle,speed,rise,entry_angle,outcome,")
    assert list(rows[0])[-4:] == ["release_height", "depth", "side", "kind"]
    assert [(row["shot"], row["outcome"]) for row in rows] == [("1", "missed"), ("2", "made")]
    assert [float(row["angle"]) for row in rows] == pytest.approx([52, 56], abs=2)
    assert "shots: 2 shots: 1 made, 1 missed. Released at 5" in printed
    assert '"made"' in json.dumps(summary(out)["totals"]["shots"])


def test_each_shot_has_a_clip_with_its_sound_and_its_arc(single):
    out, _ = single
    for row in table(out / "shots.csv"):
        with av.open(out / "clips" / f"shot_00{row['shot']}.mp4") as clip:
            assert clip.streams.audio
            images = [frame.to_ndarray(format="bgr24").astype(int) for frame in clip.decode(video=0)]
        assert len(images) == pytest.approx(int(row["end_frame"]) - int(row["release_frame"]) + 31, abs=1)
        assert (np.abs(images[-1] - images[0])[60:130, 150:380].max(axis=2) > 40).sum() > 300


def test_the_report_is_one_file_and_names_are_text(single):
    html = (single[0] / "report.html").read_text("utf-8")
    assert "1 of 2 made" in html
    assert "=1+1 &lt;b&gt;&amp;.mp4" in html
    assert re.findall(r'(?:src|href)="([^,"]*)', html) == ["data:image/jpeg;base64"] * 2
    assert html.count('class="arc ') == 2
    titles = ["Shot chart", "All arcs", "At the ring", "Makes beside misses", "Consistency", "Each shot"]
    assert re.findall("<h2>(.*?)</h2>", html) == titles
    assert "1/2 &middot; 50%" in html


def test_several_inputs_give_one_table_and_one_report(clips, tmp_path):
    (tmp_path / "broken.mp4").write_text("no video")
    done = run("basketball", tmp_path / "out", "-i", clips, "-i", tmp_path / "broken.mp4", "--skip", "annotated")
    rows = table(tmp_path / "out" / "shots.csv")
    assert done.returncode == 1
    assert [(row["shot"], row["outcome"]) for row in rows] == [("1", "missed"), ("2", "made"), ("1", "missed")]
    assert rows[2] == table(tmp_path / "out" / "air" / "shots.csv")[0] | {"input": "air"}
    assert "shots: 3 shots: 1 made, 2 missed." in done.stdout
    html = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert html.count("<img") == 3
    assert "<th>1. 1-1-b</th><td>2</td><td>1</td><td>50%</td>" in html.partition("<h2>Trend</h2>")[2]


def test_a_misplaced_hoop_is_pointed_out(clips, tmp_path):
    done = run("basketball", tmp_path, "-i", clips / "air.mp4", "--set=shots.hoop=[600, 20, 28, 4]", "--skip=annotated")
    assert "No shots. 1 throw stayed far from the hoop" in done.stdout
    assert (table(tmp_path / "shots.csv"), (tmp_path / "shots.csv").read_text()[:5]) == ([], "shot,")


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        (lambda: replace(court(), balls=[], players=[], frames=20), "No ball was found"),
        (lambda: lone_ball(lambda time: Throw().position(time - 4), 30), "No hoop was found"),
        (lambda: replace(court(), frames=20), "no flight to the hoop"),
    ],
)
def test_no_shots_says_why(scene, cause, tmp_path):
    with Harness(Shots, folder=tmp_path, report="report.html") as node:
        for frame, result in tracked(scene()):
            node.step(frame=frame, tracks=result.tracks)
    assert cause in node.finding
    assert cause in (tmp_path / "report.html").read_text("utf-8")


def test_a_live_shot_is_published_within_a_second_of_its_end(clips, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    options = "--headless", "--mode=live", "-i", clips / f"{ODD_NAME}.mp4", f"--set=publish.address={address}"
    with zmq.Context() as context, context.socket(zmq.SUB) as socket, running("basketball", tmp_path, *options) as live:
        socket.rcvtimeo = 120_000
        socket.linger = 0
        socket.subscribe(b"")
        socket.connect(address)
        record = msgpack.unpackb(socket.recv())
        assert live.wait(60) == 0
    assert (record["message"]["shot"], record["message"]["outcome"]) == (1, "missed")
    assert 0 < record["time"] - (RELEASE + Throw(end="rim").arrival) < 1


def test_a_file_publishes_only_when_given_an_address():
    assert "publish" not in load("basketball").nodes
    assert "publish" in load("basketball", mode="live").nodes
    assert "publish" in load("basketball", params={"publish.address": "tcp://127.0.0.1:6000"}).nodes


def test_a_long_session_keeps_every_row_and_the_latest_pictures(monkeypatch):
    monkeypatch.setattr(page, "MAX_PICTURES", 3)
    entries = [page.Entry(Shot(n, 0, 0.0, None, None, None, None, "unknown"), [], None, f"A{n}") for n in range(1, 5)]
    html = page.report({"one": entries[:2], "two": entries[2:]}).decode()
    assert (html.count("<article>"), re.findall(r"base64,(\w+)", html)) == (4, ["A2", "A3", "A4"])


@pytest.mark.parametrize(
    ("playbacks", "words"),
    [((1.0, None), None), ((0.25,), "Played at 1/4 of the real"), ((1.0, 2.0), "Some play at 2 times the real")],
)
def test_the_playback_speed_is_reported_unless_it_is_that_of_life(playbacks, words):
    said = in_words([Shot(1, 0, 0.0, None, None, None, None, "made", playback=each) for each in playbacks])
    assert words in said if words else said == "2 shots: 2 made."


@pytest.mark.system
def test_the_report_fits_a_small_phone(single):
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        tab = browser.new_page(viewport={"width": 320, "height": 600})
        tab.goto((single[0] / "report.html").as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") == 320
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [640, 640]
        assert tab.evaluate("[...document.querySelectorAll('dl')].every(row => row.scrollWidth <= row.clientWidth)")


@pytest.mark.system
def test_the_hoop_is_dragged_in_the_window(clips, tmp_path):
    x, y, w, h = map(round, hoop_of())
    options = "-i", clips / "air.mp4", "--set=window.slow=4"
    with virtual_screen() as screen, running("basketball", tmp_path, *options, env=screen.env) as process:
        window = screen.window()
        wait_for(lambda: (picture := screen.picture(window)).shape[:2] == (360, 640) and picture.any())
        screen.drag(window, (x, y - 2), (x + 5, y + 2), (x + w, y + h + 2))
        screen.press(window, "p")
        assert process.wait(90) == 0, process.stderr.read()
    assert [row["outcome"] for row in table(tmp_path / "shots.csv")] == ["missed"]
    assert [control["to"] for control in lines(tmp_path / "controls.jsonl")] == ["shots", "overlay"]
