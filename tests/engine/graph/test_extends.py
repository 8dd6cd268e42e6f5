import pytest

from engine import Refused
from tests.pipelines import load

DOOR = """
import threading
from dataclasses import dataclass
from engine import Frame, Node

@dataclass
class Door:
    locks: list[threading.Event]

class Doorman(Node):
    def process(self, frame: Frame) -> Door | None: ...
"""
LINES = "extends: count\nnodes:\n  counter:\n    params:\n      lines:\n        gate: [[0, 0], [1, 1]]\n"


def saved(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def test_mappings_merge_and_null_removes_a_node_with_the_inputs_that_it_fed(tmp_path):
    text = "extends: basketball\nnodes:\n  Tracker: {process: far, Params: {Particles: 500}}\n  refiner: null\n"
    nodes = load(saved(tmp_path, "mine.yaml", text)).nodes
    tracker = nodes["tracker"]
    assert (tracker.process, tracker.params["particles"], tracker.params["coast"]) == ("far", 500, 0.5)
    assert set(load("basketball").nodes) - set(nodes) == {"refiner"}
    assert "segments" not in [edge.input for edge in nodes["overlay"].edges]


def test_paths_start_at_the_file_that_gives_them(tmp_path):
    clip = saved(tmp_path, "base/clip.mp4", "")
    saved(tmp_path, "base/base.yaml", "extends: track\nnodes: {source: {params: {uri: clip.mp4}}}")
    plan = load(saved(tmp_path, "mine.yaml", "extends: base/base.yaml\nseed: 3"))
    assert (plan.nodes["source"].params["uri"], plan.seed) == (str(clip), 3)


def test_a_copy_may_extend_the_shipped_pipeline_of_its_own_name(tmp_path):
    assert load(saved(tmp_path, "track.yaml", "extends: track")).nodes.keys() == load("track").nodes.keys()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extends: baskteball", r"mine.yaml:1: .*Did you mean 'basketball'"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: [track, webcam]", "one path"),
        ("extends: track\nnodes: {windw: null}", r"mine.yaml:2: .*Did you mean 'window'"),
        ("extends: track\nnodes:\n  tracker: {params: {size: 1}}", r"mine.yaml:3: tracker.size"),
        ("extends: track\nnodes: {trackr: {process: far}}", r"mine.yaml:2: 'trackr' needs a 'type'"),
        ("extends: track\nnodes: {tracker: null}", "mine.yaml:2: 'track_table' needs its input"),
        ("extends: track\nnodes:\n  tracker:\n    inputs: {frame: null}", "mine.yaml:4: 'tracker' needs its input"),
        ("extends: basketball\nnodes:\n  tracker:\n    type: hsv_mask", "mine.yaml:4: unknown"),
        ("extends: track\nnodes:\n  tracker:\n    inputs: {frame: overlay}", "mine.yaml:4: a cycle"),
        ("extends: track\nnodes:\n  overlay: {type: video, params: null, inputs: null}", "mine.yaml:3: .*two sources"),
        ("extends: reframe\nnodes:\n  reframe: {inputs: {framing: {take: latest}}}", "mine.yaml:3: .*look ahead"),
        ("extends: track\nnodes:\n  source:\n    params:\n      start: 2\n      end: 1", "mine.yaml:5: source: end"),
        ("extends: track\nnodes:\n  source:\n    params:\n      size: [1, 2]\n      uri: rtsp:/a", "mine.yaml:6: "),
        (f"{LINES}        door: [[320, 0], [320, 360]]", "mine.yaml:7: counter.lines"),
        (f"{LINES}        door: [[0, 0], [0, 0]]", "mine.yaml:7: counter: the line 'door'"),
        (f"{LINES}        door: [[0, 0], ['${{UNSET}}', 1]]", "mine.yaml:7: counter.lines: .* UNSET"),
        ("extends: count\ninputs:\n  a:\n    uri: a.mp4\n    counter.lines: {b: [[0, 0], [0, 0]]}", "mine.yaml:5: "),
    ],
)
def test_a_mistake_is_refused_in_the_file_that_holds_it(tmp_path, text, words):
    with pytest.raises(Refused, match=words):
        load(saved(tmp_path, "mine.yaml", text), input_name="a")


def test_a_mistake_is_not_blamed_on_a_later_change_that_is_sound(tmp_path):
    saved(tmp_path, "base.yaml", f"{LINES}        door: [[0, 0], [0, 0]]")
    with pytest.raises(Refused, match=r"base.yaml:7: "):
        load(saved(tmp_path, "mine.yaml", LINES.replace("count\n", "base.yaml\n")), params={"counter.margin": 0.1})


@pytest.mark.parametrize(
    ("params", "option"),
    [
        ({"source.scale": 0.5, "source.start": 9}, "source.start"),
        ({"counter.lines": {"gate": [[0, 0], [0, 0]]}}, "counter.lines"),
        ({"counter.lines": {"gate": [[0, 0], [0, 99]]}}, "counter.lines"),
        ({"counter.zones": {"gate": [[0, 0], [0, 1], [1, 1]]}}, "counter.zones"),
        ({"source.uri": "rtsp://${UNSET}"}, "source.uri"),
        ({"source.channel": 10**20, "source.rate": 10**20}, "source.rate"),
    ],
)
def test_a_mistake_in_an_option_is_blamed_on_that_option(tmp_path, params, option):
    config = saved(tmp_path, "mine.yaml", f"{LINES}  source: {{params: {{end: 5}}}}")
    with pytest.raises(Refused, match=f"^--set {option}: "):
        load(config, params=params)


def test_a_message_that_cannot_cross_is_refused_only_between_processes(tmp_path):
    saved(tmp_path, "door.py", DOOR)
    text = """extends: track
nodes:
  door: {type: "./door.py:Doorman", inputs: {frame: source}, process: %s}
  track_table: {inputs: {message: door}}
"""
    assert "door" in load(saved(tmp_path, "mine.yaml", text % "main")).nodes
    with pytest.raises(Refused, match=r"mine.yaml:4: .*cannot cross from process 'far' to 'main' .*Event"):
        load(saved(tmp_path, "mine.yaml", text % "far"))


def test_a_host_imports_only_its_own_nodes(tmp_path):
    text = "extends: edge\nnodes:\n  big: {type: 'absent.gpu:Net', inputs: {frame: source}, process: server}\n"
    path = saved(tmp_path, "mine.yaml", text)
    assert [name for name, vertex in load(path, host="camera").nodes.items() if vertex.kind] == ["source"]
    with pytest.raises(Refused, match=r"cannot import absent\.gpu"):
        load(path, host="server")


def test_nodes_that_go_with_another_share_its_process_and_its_removal(tmp_path):
    text = "extends: basketball\nnodes:\n  tracker: {process: far}\n  track_table: null\n  shots: {process: near}\n"
    nodes = load(saved(tmp_path, "mine.yaml", text), mode="live").nodes
    assert [nodes[name].process for name in ("hindsight", "shots", "publish")] == ["far", "near", "near"]
    assert "path_table" not in nodes
    text = "extends: basketball\nnodes:\n  shots: null\n  publish: null\n"
    assert "publish" not in load(saved(tmp_path, "mine.yaml", text), mode="live").nodes


@pytest.mark.parametrize(("other", "cause"), [("shots", "circle"), ("trakcer", "Did you mean 'tracker'")])
def test_a_node_goes_with_one_that_has_a_place(tmp_path, other, cause):
    with pytest.raises(Refused, match=cause):
        load(saved(tmp_path, "mine.yaml", f"extends: basketball\nnodes:\n  tracker: {{goes_with: {other}}}\n"))


def test_a_tracker_of_your_own_needs_only_the_outputs_that_others_cannot_do_without(tmp_path):
    own = "class Found(NamedTuple):\n    tracks: tuple[Track, ...]\n    cloud: Cloud\n\n"
    own += "class Mine(Node):\n    def process(self, frame: Frame, mask: Mask) -> Found: ...\n"
    imports = "from typing import NamedTuple\nfrom engine import Frame, Node\nfrom nodes.messages import *\n"
    saved(tmp_path, "mine.py", imports + own)
    text = "extends: basketball\nnodes:\n  tracker: {type: ./mine.py:Mine, params: null}\n"
    nodes = load(saved(tmp_path, "mine.yaml", text)).nodes
    assert [edge.input for edge in nodes["hindsight"].edges] == ["tracks"]
    with pytest.raises(Refused, match="pan"):
        load(saved(tmp_path, "mine.yaml", f"{text}  shots: {{inputs: {{pan: tracker.pan}}}}\n"))
