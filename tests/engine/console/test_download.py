import re

import pytest

from engine.console.download import tuned_yaml
from engine.kit.yaml import parse_document


def tuned(text, **changed):
    tuning = {("nodes", node, "params", name): value for node, own in changed.items() for name, value in own.items()}
    result = tuned_yaml(text.encode(), tuning)
    return result, parse_document(result, "tuned").data["nodes"]


def test_passwords_leave_values_options_and_comments():
    text, nodes = tuned(
        "# was rtsp://me:hunter2@old/\n"
        "nodes:\n"
        "  a: {params: {uri: 'http://camera/?password=hunter2', password: hunter2}}\n"
        "  b: {type: video, inputs: {token: a}}\n",
        b={"uri": "rtsp://me:hunter2@camera/"},
    )
    assert "hunter2" not in text and text.startswith("# was rtsp://***@old/")
    assert nodes["a"]["params"] == {"uri": "http://camera/***", "password": "***"}
    assert nodes["b"] == {"type": "video", "inputs": {"token": "a"}, "params": {"uri": "rtsp://***@camera/"}}


def test_a_url_stays_whole_only_if_its_secret_is_in_the_environment(monkeypatch):
    monkeypatch.setenv("WORD", "hunter2")
    monkeypatch.setenv("BASE", "rtsp://camera")
    params = {
        "rtsp://me:${WORD}@camera/live": "rtsp://me:${WORD}@camera/live",
        "rtsp://camera/${WORD}?size=2": "rtsp://camera/${WORD}?size=2",
        "rtsp://me:hunter2@camera/${WORD}": "rtsp://***@camera/***",
        "rtsp://camera:7447/hunter2": "rtsp://camera:7447/***",
        "${BASE}/hunter2": "${BASE}/***",
    }
    for written, shown in params.items():
        _, nodes = tuned(f"nodes: {{a: {{params: {{uri: '{written}', token: '${{WORD}}'}}}}}}")
        assert nodes["a"]["params"] == {"uri": shown, "token": "${WORD}"}


def test_a_change_does_not_reach_a_node_that_shares_the_parameters():
    text = "nodes:\n  a: &one {params: {blur: 1}}\n  b: *one\n  c: {<<: *one}\n  d: *one\n"
    _, nodes = tuned(text, a={"blur": 2}, c={"blur": 3})
    assert [node["params"]["blur"] for node in nodes.values()] == [2, 1, 3, 1]


def test_a_key_keeps_the_spelling_of_the_file():
    _, nodes = tuned("nodes:\n  a:\n    Params: {Max-Blobs: 1}\n", a={"max_blobs": 2, "hue": (1, 2)})
    assert nodes["a"] == {"Params": {"Max-Blobs": 2, "hue": [1, 2]}}


@pytest.mark.parametrize("hue", [[1, 2], [1, 2, 3], None, {"low": 1}])
def test_comments_in_and_after_a_block_list_stay(hue):
    text, nodes = tuned(
        "nodes:\n  a:\n    params:\n      hue:  # one\n        # two\n        - 5  # three\n        - 6  # four\n"
        "      # five\n      blur: 1\n\n  # six\n  b: {}\n",
        a={"hue": hue, "size": 9},
    )
    assert re.findall(r"# (\w+)", text) == ["one", "two", "three", "four", "five", "six"]
    assert nodes == {"a": {"params": {"hue": hue, "blur": 1, "size": 9}}, "b": {}}
    assert re.search(r"# six\s+b:", text)


@pytest.mark.parametrize(
    "inputs",
    [
        "inputs:\n  door: rtsp://me:hunter2@door/  # note\n  yard: {uri: b, counter.margin: 1}\n",
        "Inputs:\n  - {name: door, uri: 'rtsp://me:hunter2@door/'}  # note\n  - {name: yard, uri: b}\n",
    ],
)
def test_an_inputs_change_goes_into_its_entry_however_that_was_written(inputs):
    tuning = {("inputs", name, "counter", "margin"): 0.5 for name in ("door", "yard")} | {("mode",): "live"}
    text = tuned_yaml(f"{inputs}nodes: {{}}\n".encode(), tuning)
    top = {key.lower(): value for key, value in parse_document(text, "tuned").data.items()}
    tuned = {"counter": {"margin": 0.5}}
    assert top["inputs"] == {"door": {"uri": "rtsp://***@door/"} | tuned, "yard": {"uri": "b"} | tuned}
    assert (top["mode"], "# note" in text) == ("live", True)
