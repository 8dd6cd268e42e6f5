import asyncio
import json
import os
from types import SimpleNamespace
from unittest.mock import AsyncMock

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from engine.console.viewer import Viewer
from tests.pipelines import PROBES, engine, run


@pytest.fixture
async def client():
    async with aiohttp.ClientSession() as session:
        yield session


def at(console, path):
    return console.url.with_path(path).with_query(console.url.query)


async def until(socket, kind, holds=lambda _: True):
    async with asyncio.timeout(60):
        async for message in socket:
            if message.type is aiohttp.WSMsgType.BINARY:
                told = {"type": "picture", **json.loads(message.data[4 : 4 + int.from_bytes(message.data[:4])])}
            else:
                told = message.json()
            if told["type"] == kind and holds(told):
                return told
    raise AssertionError(f"closed with {socket.close_code}")


async def change(socket, node, param, value):
    await until(socket, "figures", lambda figures: figures["frames"])
    await socket.send_json({"type": "change", "node": node, "param": param, "value": value})
    return (await until(socket, "answer"))["error"]


@pytest.mark.parametrize(
    "path", ["/", "/metrics", "/pipeline.yaml", "/socket", "/still", "/static/wrong/app.js", "/none"]
)
@pytest.mark.parametrize("query", [{}, {"token": "wrong"}, {"token": "é"}])
async def test_everything_needs_the_token(console, client, path, query):
    assert (await client.get(console.url.with_path(path).with_query(query))).status == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_host_and_origin_allow_only_a_tunnel(console, client, headers, status):
    response = await client.get(console.url, headers=headers)
    assert response.status == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


async def test_metrics_with_a_fixed_bearer_token(start, client):
    token = "a-fixed-token-for-scrapers"
    with start(env=os.environ | {"ENGINE_TOKEN": token}) as console:
        async with client.ws_connect(at(console, "/socket")) as socket:
            seen = await until(socket, "figures", lambda figures: figures["frames"] > 5)
        response = await client.get(console.url.with_path("/metrics"), headers={"Authorization": f"Bearer {token}"})
        families = {family.name: family.samples for family in text_string_to_metric_families(await response.text())}
    assert families["engine_frames"][0].value >= seen["frames"]
    placed = {sample.labels["node"]: sample.labels["process"] for sample in families["engine_node_busy_seconds"]}
    assert placed == {"source": "main", "mask": "main", "listener": "aside"}


def test_a_taken_port_is_refused(console, tmp_path):
    result = run(console.folder / "scene.yaml", tmp_path / "out", "--web", "--port", console.url.port)
    assert (result.returncode, "--port" in result.stderr) == (2, True)


async def test_a_change_is_downloaded_and_passes_the_check(console, client):
    async with client.ws_connect(at(console, "/socket")) as socket:
        assert "hunter2" not in json.dumps(await until(socket, "outline"))
        assert "cannot be changed" in await change(socket, "listener", "address", "elsewhere")
        assert await change(socket, "mask", "hue", [20, 40]) is None
        await until(socket, "figures", lambda figures: figures["values"]["mask"]["hue"] == [20, 40])
    text = await (await client.get(at(console, "/pipeline.yaml"))).text()
    assert "hue: [20, 40]" in text and "# the ball" in text
    (console.folder / "tuned.yaml").write_text(text)
    assert engine("check", console.folder / "tuned.yaml").returncode == 0


async def test_the_slow_node_is_the_bottleneck(console, client):
    async with client.ws_connect(at(console, "/socket")) as socket:
        assert await change(socket, "listener", "delay", 0.2) is None
        await until(socket, "figures", lambda figures: figures["bottleneck"] == "listener" and figures["dropped"])
        await change(socket, "listener", "delay", 0)


async def test_the_next_picture_waits_until_the_last_is_taken(console, client):
    async with client.ws_connect(at(console, "/socket")) as socket:
        await socket.send_json({"type": "watch", "view": ["source", "out"]})
        first = await until(socket, "picture")
        assert (first["width"], first["height"]) == (320, 180)
        assert {(await socket.receive_json())["type"] for _ in range(3)} <= {"figures", "journal", "timeline"}
        await socket.send_json({"type": "taken"})
        assert (await until(socket, "picture"))["frame"] > first["frame"]


@pytest.mark.parametrize(
    "text",
    [
        "[",
        '{"type": "watch", "view": ["none", "out"]}',
        '{"type": "send", "node": "listener", "gesture": "click", "message": {"x": NaN, "y": 1}}',
        '{"type": "shape", "node": "mask", "param": "hue", "points": [[0, 0], [1, 1]]}',
        '{"type": "taken"}' + " " * 70_000,
    ],
    ids=["broken", "unknown", "nan", "no shape", "long"],
)
async def test_a_bad_request_closes_its_socket(console, client, text):
    async with client.ws_connect(at(console, "/socket")) as socket:
        await socket.send_str(text)
        with pytest.raises(AssertionError, match="closed with 1008"):
            await until(socket, "never")


async def test_a_change_that_the_node_does_not_read_is_among_the_events(start, client):
    pipeline = f"""
mode: live
nodes:
  source: {{type: "{PROBES}:Camera", params: {{count: 1000000}}}}
  gain: {{type: "{PROBES}:Tunable", inputs: {{frame: source}}, process: aside}}
"""
    with start(pipeline=pipeline) as console:
        async with client.ws_connect(at(console, "/socket")) as socket:
            assert await change(socket, "gain", "opened", 2) is None
            journal = await until(socket, "journal", lambda told: told["entries"][-1]["isWarning"])
    assert "gain.opened has had no effect" in journal["entries"][-1]["text"]


def test_choosing_another_input_keeps_the_answer_to_the_cameras_picture():
    viewer = Viewer(SimpleNamespace(send_json=AsyncMock()), "desk")
    for kind in "figures", "fed":
        viewer.tell({"type": kind})
    viewer.choose("door")
    asyncio.run(viewer.flush())
    viewer.socket.send_json.assert_awaited_once_with({"type": "fed"})
