"""Addresses and `${NAME}`, from the user's text to the node, and to nowhere else."""

import json
import os
import traceback
from pathlib import Path

import numpy as np
import pytest

import engine
from engine import Pipeline, Refused
from engine.console.figures import values_of
from engine.graph.options import RunOptions
from engine.kit.plugins import load_class
from engine.run import Run
from engine.transport.control import CONSOLE
from tests import pipelines
from tests.pipelines import load, probe, run, snapshot, summary, write
from tests.servers import MjpegServer

CLIENT = """
import logging
from pathlib import Path
from typing import Annotated, Literal
from engine import Frame, Node

class Client(Node):
    token: str = ""
    headers: dict[str, list[str]] = {}
    file: Path | None = None
    level: Literal["low", "high"] = "low"
    count: int = 0
    lines: Annotated[dict[str, str], "lines"] = {}
    fails_in: str = ""

    def fail_in(self, moment):
        if self.fails_in == moment:
            raise KeyError(f"{self.token} is wrong")

    def check(self) -> None:
        self.fail_in("check")

    def why_idle(self, name, live):
        self.fail_in("why_idle")

    def open(self) -> None:
        logging.getLogger("client").warning("using %r", self.token)
        self.context.conclude(f"used {self.token}")

    def process(self, frame: Frame) -> str:
        self.fail_in("process")
        return f"{self.token} {self.headers} {self.file} {self.level} {self.count} {self.lines}"
"""


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("TOKEN", "hunter2")
    (tmp_path / "client.py").write_text(CLIENT)


def config_with(folder, process=None, **params):
    client = {"type": "./client.py:Client", "inputs": {"frame": "source"}, "params": params, "process": process}
    return write(folder, source=probe("Count", count=3), client=client)


def all_shown(done, folder):
    return done.stdout + done.stderr + str(snapshot(folder) if folder.exists() else "")


def test_no_key_of_any_camera_is_shown_or_stored(tmp_path):
    config = write(tmp_path, source={"type": "video", "params": {"end": 0.1}}, log=probe("Log", "source"))
    with MjpegServer([np.zeros((48, 64, 3), np.uint8)]) as server:
        at = f"127.0.0.1:{server.port}"
        server.pages["/page/hunter2"] = b"no video"
        paths = ["/hunter2?enableSrtp", "/a?p=hunter2", "/a?jwt=hunter2", "/page/hunter2"]
        uris = [*(f"http://{at}{path}" for path in paths), f"http://hunter2@{at}/b", f"{at}/hunter2", "${BASE}/hunter2"]
        out = tmp_path / "out"
        options = [*(f"--input={uri}" for uri in uris), "--trace", out / "trace.json"]
        done = run(config, out, *options, env=os.environ | {"COLUMNS": "300", "BASE": f"http://{at}/base"})
    assert len(list(out.glob("*/summary.json"))) == 5, done.stderr
    assert f"http://{at}/***" in done.stdout
    assert "hunter2" not in all_shown(done, out)


@pytest.mark.parametrize("mark", "/?#")
def test_a_user_name_is_never_dialled_as_the_host(tmp_path, mark):
    config = write(tmp_path, source={"type": "video"}, log=probe("Log", "source"))
    with MjpegServer([np.zeros((48, 64, 3), np.uint8)]) as server:
        uri = f"http://127.0.0.1:{server.port}{mark}hunter2@127.0.0.1:{server.port}/camera"
        done = run(config, tmp_path / "out", "-i", uri, "--set", "source.end=0.1")
    assert (done.returncode, server.requests) == (2, [])
    assert "-i: " in done.stderr and "%2F" in done.stderr
    assert "hunter2" not in done.stderr and str(server.port) not in done.stderr


@pytest.mark.parametrize("process", [None, "far"])
def test_variables_reach_the_node_wherever_it_runs(tmp_path, monkeypatch, process):
    monkeypatch.setenv("COUNT", "7")
    params = {"token": "${TOKEN}", "headers": {"a": ["Bearer ${TOKEN}", "$${TOKEN}"]}, "file": "${TOKEN}/key"}
    config = config_with(tmp_path, process, **params)
    expected = f"hunter2 {{'a': ['Bearer hunter2', '${{TOKEN}}']}} {tmp_path / 'hunter2' / 'key'} low 7 {{}}"
    assert list(engine.stream(config, "client", client={"count": "${COUNT}"})) == [expected] * 3


def test_a_path_from_the_environment_may_be_absolute(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYS", str(tmp_path.parent))
    vertex = load(config_with(tmp_path, file="${KEYS}/key")).nodes["client"]
    assert vertex.spec.create(vertex.params).file == tmp_path.parent / "key"


@pytest.mark.parametrize(
    "setting", ["fails_in=check", "fails_in=why_idle", "fails_in=process", "level=${TOKEN}", "count=${TOKEN}"]
)
def test_a_value_that_a_node_or_its_check_quotes_is_hidden(tmp_path, setting):
    done = run(config_with(tmp_path, token="${TOKEN}"), tmp_path / "out", "--set", f"client.{setting}")
    assert done.returncode != 0
    assert "${TOKEN}" in done.stderr
    assert "hunter2" not in all_shown(done, tmp_path / "out")


def test_an_unset_name_is_refused_with_its_line_only_where_its_node_runs(tmp_path):
    config = tmp_path / "mine.yaml"
    config.write_text("extends: edge\nnodes:\n  source:\n    params:\n      uri: rtsp://me:${UNSET}@camera/live")
    with pytest.raises(Refused, match=r"mine.yaml:5: source.uri: the environment variable UNSET"):
        load(config)
    assert load(config, host="server", console=True).nodes["source"].is_live
    assert load(config, input="demo:basketball").nodes["source"].params["uri"] == "demo:basketball"


def test_a_hosts_address_may_come_from_the_environment(monkeypatch):
    params = {"processes.server.address": "${SERVER}:7100"}
    with pytest.raises(Refused, match="SERVER is empty"):
        load("edge", params=params)
    monkeypatch.setenv("SERVER", "127.0.0.1")
    assert load("edge", params=params).hosts["server"].address == "tcp://127.0.0.1:7100"


def test_an_unquoted_variable_in_braces_is_explained(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: track\nnodes:\n  source: {params: {uri: ${TOKEN}}}")
    with pytest.raises(Refused, match=r"mine.yaml:3: .* in quotes"):
        load(tmp_path / "mine.yaml")


def test_a_node_made_in_python_gets_the_value_and_shows_the_name(tmp_path):
    client = load_class(f"{tmp_path / 'client.py'}:Client", tmp_path, engine.Node)
    node = client(token="${TOKEN}", file=Path("${TOKEN}"), headers={"a": ["$${TOKEN}", "http://camera/key"]})
    assert (node.token, node.file.name, node.headers["a"][0]) == ("hunter2", "hunter2", "${TOKEN}")
    pipeline = Pipeline.load(write(tmp_path, source=probe("Count", count=1)))
    pipeline.add("client", node, frame="source")
    pipeline.save(tmp_path / "saved.yaml")
    assert list(engine.stream(tmp_path / "saved.yaml", "client")) == [node(np.zeros((8, 8, 3), np.uint8))]
    assert "hunter2" not in (tmp_path / "saved.yaml").read_text()
    with pytest.raises(Refused) as caught:
        client(token="${TOKEN}", fails_in="check")
    shown = repr([node, pipeline.plan(), caught.value]) + "".join(traceback.format_exception(caught.value))
    assert "hunter2" not in shown and "/key" not in shown
    with pytest.raises(Refused, match="UNSET"):
        client(token="${UNSET}").open()


def test_the_program_may_name_a_variable_but_the_page_may_not(tmp_path, monkeypatch):
    monkeypatch.setenv("LEVEL", "high")
    config = config_with(tmp_path)
    config.write_text(config.read_text().replace('"count": 3', '"count": 500'))
    with engine.stream(config, "client", out=tmp_path / "out") as stream:
        with pytest.raises(Refused, match="should be 'low' or 'high'"):
            stream.change("client", {"level": "${LEVEL}"}, CONSOLE)
        with pytest.raises(Refused, match="UNSET"):
            stream.set("client", lines={"a": "${UNSET}"})
        stream.change("client", {"lines": {"${TOKEN}": "${TOKEN}"}}, CONSOLE)
        stream.set("client", level="${LEVEL}")
        assert list(stream)[-1].endswith("high 0 {'${TOKEN}': '${TOKEN}'}")
        shown = json.dumps(values_of(stream)) + (tmp_path / "out" / "controls.jsonl").read_text()
    assert "high" not in shown and "hunter2" not in shown and "${LEVEL}" in shown
    assert summary(tmp_path / "out")["status"] == "done"


@pytest.mark.parametrize("is_started", [False, True])
@pytest.mark.parametrize("change", [{"count": 10**20 - 1, "level": "high"}, {"lines": {"\ud800": "a"}}])
def test_a_change_that_cannot_be_sent_leaves_no_trace(tmp_path, is_started, change):
    stream = Run(Pipeline.load(config_with(tmp_path)), RunOptions(out=tmp_path / "out", embedded="main"), "client")
    if is_started:
        stream.start()
    with pytest.raises(Refused):
        stream.set("client", **change)
    assert (stream.changes, stream.pending_changes()) == ({}, [])
    with stream if is_started else stream.start():
        assert all(result.endswith("low 0 {}") for result in stream)
    assert pipelines.lines(tmp_path / "out" / "controls.jsonl") == []
