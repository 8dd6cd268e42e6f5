from engine.console.download import tuned_yaml
from engine.kit.yaml import parse_document


def tuned(text, **changed):
    result = tuned_yaml(text.encode(), changed)
    return result, parse_document(result, "tuned").data["nodes"]


def test_passwords_leave_values_options_and_comments():
    text, nodes = tuned(
        "# was rtsp://me:hunter2@old/\n"
        "nodes:\n"
        "  a: {params: {uri: 'http://camera/?password=hunter2', password: hunter2}}\n"
        "  b: {type: video, inputs: {token: a}}\n",
        b={"uri": "rtsp://me:hunter2@camera/"},
    )
    assert "hunter2" not in text and text.startswith("# was rtsp://me:***@old/")
    assert nodes["a"]["params"] == {"uri": "http://camera/?password=***", "password": "***"}
    assert nodes["b"] == {"type": "video", "inputs": {"token": "a"}, "params": {"uri": "rtsp://me:***@camera/"}}


def test_a_change_does_not_reach_a_node_that_shares_the_parameters():
    text = "nodes:\n  a: &one {params: {blur: 1}}\n  b: *one\n  c: {<<: *one}\n  d: *one\n"
    _, nodes = tuned(text, a={"blur": 2}, c={"blur": 3})
    assert [node["params"]["blur"] for node in nodes.values()] == [2, 1, 3, 1]


def test_a_key_keeps_the_spelling_of_the_file():
    _, nodes = tuned("nodes:\n  a:\n    Params: {Max-Blobs: 1}\n", a={"max_blobs": 2, "hue": (1, 2)})
    assert nodes["a"] == {"Params": {"Max-Blobs": 2, "hue": [1, 2]}}
