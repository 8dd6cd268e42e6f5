"""What each transport of `publish` sends, as real receivers get it."""

import asyncio
import re

import aiohttp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pythonosc.osc_packet import OscPacket

from engine import EngineError
from engine.kit import delivery
from engine.testing import Harness
from nodes.messages import Event, Track
from nodes.write.publish import Publish
from nodes.write.transports.address import FORMS, escaped, read_address
from tests.pipelines import free_port, probe, run, summary, wait_for, write
from tests.receivers import Broker, UdpReceiver, WebhookServer

TRACK = Track(3, 0.1, "tracking", 1.5, 2.5, 3, 4, id=7)
TOKEN = "a-token-for-the-tests"


def event(number, place="door"):
    return Event(number, number / 30, place, "enter", number, "person")


def publish(address, *messages, **params):
    """The node's finding, after it has sent the messages and closed."""
    with Harness(Publish, address=address, live=True, **params) as harness:
        for message in messages:
            harness.step(message=message)
    return harness.finding


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(delivery, "LINGER_SECONDS", 1.0)


def test_each_record_of_a_list_has_its_own_envelope_and_an_empty_list_none():
    with UdpReceiver() as receiver:
        publish(receiver.url, (), (event(1), event(2, "caf\u00e9")))
    first, second = receiver.envelopes
    assert first.keys() == {"version", "frame", "time", "captured", "width", "height", "message"}
    assert (first["frame"], first["message"]["id"], second["message"]["place"]) == (1, 1, "caf\u00e9")


def test_values_that_json_lacks_become_null():
    with UdpReceiver() as receiver:
        publish(receiver.url, {"a": float("nan"), "b": np.float32("inf"), "c": np.arange(2)})
    assert receiver.envelopes[0]["message"] == {"a": None, "b": None, "c": [0, 1]}


def test_a_message_too_large_for_a_datagram_is_reported_and_the_next_one_sent():
    with UdpReceiver() as receiver:
        finding = publish(receiver.url, "x" * 70_000, "y", kind="event")
    assert [envelope["message"] for envelope in receiver.envelopes] == ["y"]
    assert "do not fit into a datagram" in finding


def osc_fields(message):
    with UdpReceiver("osc", "/ball") as receiver:
        publish(receiver.url, message)
    (datagram,) = receiver.chunks
    return {each.message.address: each.message.params for each in OscPacket(datagram).messages}


def test_osc_has_an_address_for_each_field():
    fields = osc_fields(TRACK)
    assert (fields["/ball/x"], fields["/ball/state"], fields["/ball/id"]) == ([1.5], ["tracking"], [7])
    assert "/ball/label" not in fields


def test_osc_keeps_to_the_types_and_addresses_that_every_receiver_knows():
    fields = osc_fields({"a/../b *": {"big": 2**40, "huge": 1e300, "yes": True, "text": "a\0b", "pair": [1, 0.5]}})
    values = {address.removeprefix("/ball/a%2F..%2Fb%20%2A/"): value for address, value in fields.items()}
    assert values == {"big": [2.0**40], "huge": [np.finfo("f4").max], "yes": [1], "text": ["ab"], "pair": [1, 0.5]}


def test_several_inputs_share_a_port_and_differ_by_prefix(tmp_path):
    with UdpReceiver("osc", "/hall") as receiver:
        nodes = {"source": probe("Count", count=1), "knocker": probe("Knocker", "source")}
        nodes["publish"] = {"type": "publish", "inputs": {"message": "knocker"}, "params": {"address": receiver.url}}
        done = run(write(tmp_path, top={"inputs": {"east": "a", "west": "b"}}, **nodes), tmp_path / "out")
    assert done.returncode == 0, done.stderr
    addresses = [OscPacket(datagram).messages[0].message.address for datagram in receiver.chunks]
    assert sorted(addresses) == ["/hall/east/number", "/hall/west/number"]


@settings(max_examples=200, derandomize=True)
@given(st.text(max_size=12) | st.text("./%", max_size=4))
def test_a_name_is_always_one_plain_level(name):
    assert re.fullmatch(r"[\w.~%-]+", escaped(name), re.ASCII)
    assert escaped(name).strip(".")


@settings(max_examples=300, derandomize=True)
@given(st.sampled_from(list(FORMS)), st.text(":/@?#[]=&%a1 .", max_size=14))
def test_any_address_is_read_or_refused(scheme, rest):
    try:
        address = read_address(f"{scheme}://{rest}")
    except ValueError:
        return
    assert address.path if scheme in ("ipc", "serial") else address.host and address.port


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"address": "mqt://host/a"}, "mqtt://HOST:PORT/TOPIC"),
        ({"address": "mqtt://host"}, "mqtt://HOST:PORT/TOPIC"),
        ({"address": "mqtt://host/a/#"}, "none of the characters"),
        ({"address": "udp://host"}, "udp://HOST:PORT"),
        ({"address": "serial:COM3?baud=fast"}, r"serial:PORT\?baud=N"),
        ({"address": "serial:COM3?rate=9600"}, r"\?baud="),
        ({"address": "ws://0.0.0.0:9000"}, "only on 127.0.0.1"),
        ({"address": "udp://host:9", "home_assistant": True}, "mqtt"),
        ({"address": "http://host", "headers": {"X-Name": "a\r\nb: c"}}, "line break"),
        ({"address": "http://host", "headers": {"Authorization": "Bearer abc"}}, "from the environment"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_remedy(params, message):
    with pytest.raises(EngineError, match=message):
        Harness(Publish, **params)


def test_a_webhook_retries_in_order_under_one_key_and_follows_no_redirect():
    with WebhookServer([503, 307, 204, 422]) as hook:
        finding = publish(hook.url, (event(1), event(2), event(3)))
    assert [request.envelope["message"]["id"] for request in hook.requests] == [1, 1, 1, 2, 3]
    keys = [request.headers["Idempotency-Key"] for request in hook.requests]
    assert keys[0] == keys[2]
    assert len(set(keys)) == 3
    assert {request.path for request in hook.requests} == {"/hook"}
    assert "1 event could not be delivered" in finding
    assert "status 422" in finding


def test_a_webhook_gets_its_credentials_and_nothing_else_shows_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "s3cret-token")
    with WebhookServer([500]) as hook:
        params = {"address": hook.url + "?key=${HOOK_TOKEN}", "headers": {"Authorization": "Bearer ${HOOK_TOKEN}"}}
        nodes = {"source": probe("Count", count=1), "knocker": probe("Knocker", "source")}
        nodes["publish"] = {"type": "publish", "inputs": {"message": "knocker"}, "params": params}
        done = run(write(tmp_path, **nodes), tmp_path / "out")
    request = hook.requests[-1]
    assert (request.path, request.headers["Authorization"]) == ("/hook?key=s3cret-token", "Bearer s3cret-token")
    assert "status 500" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr + str(summary(tmp_path / "out"))


@pytest.mark.parametrize("kind", ["webhook", pytest.param("broker", marks=pytest.mark.system)])
def test_tls_is_verified(tmp_path, issue, impatient, kind):
    def received(shown, trusted):
        with WebhookServer(tls=shown) if kind == "webhook" else Broker(tmp_path, tls=shown) as receiver:
            finding = publish(receiver.url, (event(1),), certificate=trusted)
            return finding or len(wait_for(lambda: receiver.envelopes))

    authority = issue()
    assert received(issue("127.0.0.1", authority), authority) == 1
    assert "certificate is not trusted" in received(issue("127.0.0.1", authority), None)
    assert "certificate is not trusted" in received(issue("another.test", authority), authority)


@pytest.mark.system
def test_a_broker_takes_a_login_from_the_environment(tmp_path, monkeypatch, impatient):
    with Broker(tmp_path, login=("me", "p@ss/word#1")) as broker:
        address = broker.url.replace("//", "//me:${PASSWORD}@")
        monkeypatch.setenv("PASSWORD", "another")
        assert "Check the user and password" in publish(address, (event(1),))
        monkeypatch.setenv("PASSWORD", "p@ss/word#1")
        assert not publish(address, (event(2),))
        wait_for(lambda: broker.payloads("shop/status") == ["online", "offline"])
    assert [envelope["message"]["id"] for envelope in broker.envelopes] == [2]


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        (TOKEN, {}, 101),
        (TOKEN, {"Origin": "http://localhost:8000"}, 101),
        (TOKEN, {"Origin": "http://localhost:8001"}, 403),
        (TOKEN, {"Host": "localhost.example"}, 403),
        ("", {}, 403),
    ],
)
async def test_a_websocket_needs_the_token_and_a_listed_origin(query, headers, status):
    address = f"ws://127.0.0.1:{free_port()}"
    with Harness(Publish, address=f"{address}?token={TOKEN}", origins=["http://localhost:8000"], live=True):
        async with aiohttp.ClientSession() as session:
            try:
                await (await session.ws_connect(f"{address}/?token={query}", headers=headers)).close()
            except aiohttp.WSServerHandshakeError as refusal:
                assert refusal.status == status
            else:
                assert status == 101


async def test_events_wait_for_the_first_client_of_the_printed_address(capsys):
    with Harness(Publish, address=f"ws://127.0.0.1:{free_port()}", live=True) as harness:
        harness.step(message=(event(1), event(2)))
        url = capsys.readouterr().out.split()[-1]
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket, asyncio.timeout(60):
            assert [(await socket.receive_json())["message"]["id"] for _ in range(2)] == [1, 2]
            closing = asyncio.create_task(socket.receive())
            await asyncio.to_thread(harness.close)
            await closing
    assert not harness.finding
