"""Each receiver is stopped and started again in mid-run. No event may be lost, and no frame dropped."""

import contextlib
import json
import signal

import pytest

from tests.pipelines import free_port, lines, probe, running, summary, wait_for, write
from tests.receivers import Broker, SerialDevice, UdpReceiver, WebhookServer, stopped
from tests.servers import Server

TOKEN = "a-token-for-the-tests"
PAGE = """<script>
const heard = [];
const socket = new WebSocket("%s");
socket.onmessage = message => heard.push(JSON.parse(message.data));
</script>"""


class BrowserPage(Server):
    """A local file in Chromium, which listens on a WebSocket."""

    def __init__(self, folder, browser):
        super().__init__()
        self.url = f"ws://127.0.0.1:{free_port()}/?token={TOKEN}"
        self._file = folder / "page.html"
        self._file.write_text(PAGE % self.url)
        self._browser = browser
        self._earlier = []
        self._page = None

    @property
    def envelopes(self):
        if self._page and self._page.evaluate("socket.readyState == WebSocket.CLOSED && !heard.length"):
            self._page.reload()  # The run had yet to listen.
        return self._earlier + (self._page.evaluate("heard") if self._page else [])

    def start(self):
        self._page = self._running.enter_context(self._browser.new_context()).new_page()
        self._page.goto(self._file.as_uri())

    def stop(self):
        self._earlier = self.envelopes
        self._page = None
        super().stop()


@contextlib.contextmanager
def publishing(folder, address, **params):
    nodes = {
        "source": probe("Camera", count=10**6, rate=10),
        "knocker": probe("Knocker", "source", every=5),
        "log": {"type": "jsonl_writer", "inputs": {"message": "knocker"}, "params": {"file": "events.jsonl"}},
        "publish": {"type": "publish", "inputs": {"message": "knocker"}, "params": {"address": address, **params}},
    }
    with running(write(folder, **nodes), folder / "out") as process:
        yield process


def happened(folder):
    return [line["number"] for line in lines(folder / "out" / "events.jsonl")]


def wait_for_events(folder, count):
    wanted = len(happened(folder)) + count
    wait_for(lambda: len(happened(folder)) >= wanted)


def check_an_outage(folder, receiver, **params):
    def arrived():
        """An event whose acknowledgement the outage cut off comes twice."""
        return list(dict.fromkeys(envelope["message"]["number"] for envelope in receiver.envelopes))

    with receiver, publishing(folder, receiver.url, **params) as process:
        wait_for(arrived)
        # UDP and serial have no acknowledgement, so the receiver goes between two events.
        wait_for_events(folder, 1)
        wait_for(lambda: arrived() == happened(folder))
        with stopped(receiver):
            wait_for_events(folder, 4)
        wait_for(lambda: arrived() == happened(folder))
        process.terminate()
        said = process.communicate(timeout=60)
        assert process.returncode == 0, said
        wait_for(lambda: arrived() == happened(folder), 10)
    result = summary(folder / "out")
    assert result["dropped"] == 0
    assert result["totals"]["publish"]["dropped_events"] == 0
    assert "Traceback" not in said[1]


@pytest.mark.system
def test_a_broker(tmp_path):
    check_an_outage(tmp_path, Broker(tmp_path))


@pytest.mark.system
def test_a_browser(tmp_path, browser):
    check_an_outage(tmp_path, BrowserPage(tmp_path, browser), origins=["null"])


@pytest.mark.system
def test_a_serial_device(tmp_path):
    check_an_outage(tmp_path, SerialDevice(tmp_path))


@pytest.mark.system
def test_a_slow_webhook(tmp_path):
    check_an_outage(tmp_path, WebhookServer(delay=0.25))


@pytest.mark.system
def test_a_udp_receiver(tmp_path):
    check_an_outage(tmp_path, UdpReceiver())


@pytest.mark.system
def test_the_broker_says_offline_for_a_run_that_is_killed(tmp_path):
    with Broker(tmp_path) as broker, publishing(tmp_path, broker.url) as process:
        wait_for(lambda: broker.envelopes)
        process.send_signal(signal.SIGKILL)
        wait_for(lambda: broker.payloads("shop/status") == ["online", "offline"])
        assert json.loads(broker.payloads("shop")[0])["message"] == {"number": 0}
