"""configs/count.yaml, with a small real network on a real file."""

import os
import urllib.request

import msgpack
import pytest
import zmq

from tests.nodes.detect.models import red_finder, red_square
from tests.nodes.video import media
from tests.pipelines import free_port, run, running, summary, table, wait_for

PLACES = ["counter.lines={gate: [[0.5, 0], [0.5, 1]]}", "counter.zones={'=1': [[0.6,0], [0.8,0], [0.8,1], [0.6,1]]}"]
SLOW = """
import time
from engine import Frame
from nodes.detect.node import Detector
from nodes.messages import Detection

class Slow(Detector):
    def process(self, frame: Frame) -> tuple[Detection, ...] | None:
        time.sleep(0.3)
        return super().process(frame)
"""
LIVE = """
extends: count
nodes:
  detector: {{type: "./slow.py:Slow", params: {{model: "{model}"}}}}
  publish: {{type: publish, inputs: {{message: counter.events}}, params: {{address: "tcp://127.0.0.1:{port}"}}}}
"""


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("count")
    clip = media.write(folder / "street.mp4", [red_square(40 + 6 * number) for number in range(88)])
    return clip, red_finder(folder / "finder.onnx")


def count(given, out, *settings, config="count"):
    options = [f"--set={setting}" for setting in (f"detector.model={given[1]}", *settings)]
    done = run(config, out, "-i", given[0], *options)
    assert done.returncode == 0, done.stderr
    return done


def test_it_counts_with_no_settings(given, tmp_path):
    done = count(given, tmp_path)
    assert "counter: picture: 1 entered (red thing)." in done.stdout and not (tmp_path / "mot.txt").exists()
    rows = table(tmp_path / "track.csv")
    assert [(row["id"], row["label"], row["state"]) for row in rows] == [("1", "red thing", "tracking")] * 88
    assert [float(row["x"]) for row in rows] == pytest.approx(range(40, 568, 6), abs=6)
    assert summary(tmp_path)["nodes"]["detector"]["frames_out"] == 15
    assert len(media.read(tmp_path / "annotated.mp4")[0]) == 88


def test_events_totals_and_mot_text_are_the_same_wherever_nodes_run(given, tmp_path):
    apart = tmp_path / "apart.yaml"
    apart.write_text("extends: count\nnodes: {detector: {process: a}, counter: {process: b}, overlay: {process: b}}")
    for name, config in ("one", "count"), ("three", apart):
        count(given, tmp_path / name, *PLACES, "mot.file=mot.txt", config=config)
    out = tmp_path / "three"
    events = table(out / "events.csv")
    assert list(events[0])[:6] == ["frame", "time", "place", "event", "id", "label"]
    assert [(row["place"], row["event"]) for row in events] == [("gate", "right"), ("'=1", "enter"), ("'=1", "exit")]
    totals = summary(out)["totals"]["counter"]
    assert totals["events"]["gate"] == {"right": {"red thing": 1}}
    assert totals["seconds"]["=1"]["red thing"] == pytest.approx(128 / 180, abs=0.05)
    assert (out / "mot.txt").read_text().startswith("1,1,41.0,101.0,60.0,60.0,0.9,1,1,-1\n")
    assert (out / "labels.txt").read_text() == "red thing\n"
    for file in ("events.csv", "track.csv", "mot.txt", "annotated.mp4"):
        assert (out / file).read_bytes() == (tmp_path / "one" / file).read_bytes(), file


def test_a_bad_model_gets_one_message(given, tmp_path):
    done = run("count", tmp_path / "out", "-i", given[0], "--set", f"detector.model={given[0]}")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and "no ONNX file" in done.stderr


def test_live_no_frame_waits_for_a_slow_detector_and_counts_are_published_and_scraped(given, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    port = free_port()
    web = free_port()
    config = tmp_path / "live.yaml"
    config.write_text(LIVE.format(port=port, model=given[1]))
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.subscribe(b"")
        subscriber.rcvtimeo = 120_000
        subscriber.linger = 0
        subscriber.connect(f"tcp://127.0.0.1:{port}")
        options = "-i", given[0], "--headless", "--mode=live", "--set=source.loop=true", "--web", f"--port={web}"
        with running(
            config, tmp_path / "out", *options, f"--set={PLACES[0]}", env=os.environ | {"ENGINE_TOKEN": 16 * "t"}
        ) as process:
            while not (events := msgpack.unpackb(subscriber.recv())["message"]):
                pass
            assert (events[0]["place"], events[0]["event"]) == ("gate", "right")
            wanted = 'nodes_events_total{event="right",label="red thing",node="counter",place="gate"}'
            request = urllib.request.Request(
                f"http://127.0.0.1:{web}/metrics", None, {"Authorization": f"Bearer {16 * 't'}"}
            )
            wait_for(lambda: wanted in urllib.request.urlopen(request).read().decode())
            unused = 'nodes_events_total{event="left",label="",node="counter",place="gate"} 0.0'
            assert unused in urllib.request.urlopen(request).read().decode()
            process.terminate()
            assert process.wait(60) == 0
    nodes = summary(tmp_path / "out")["nodes"]
    assert nodes["tracker"]["frames_in"] > 2 * nodes["detector"]["frames_in"]
