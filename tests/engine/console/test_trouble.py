"""What the page says when things go wrong."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest

from tests.engine.console.pages import enter, is_dim, sees, show
from tests.engine.console.test_page import CAMERA
from tests.pipelines import free_port, wait_for
from tests.servers import MjpegServer

pytestmark = pytest.mark.system

TUNNEL = """
import asyncio, sys

async def pipe(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()

async def connect(reader, writer):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[2]))
    await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

async def main():
    await (await asyncio.start_server(connect, "127.0.0.1", int(sys.argv[1]))).serve_forever()

asyncio.run(main())
"""


@pytest.fixture
def tunnel(console):
    port = free_port()
    with subprocess.Popen([sys.executable, "-c", TUNNEL, str(port), str(console.url.port)]) as process:
        with socket.socket() as probe:
            wait_for(lambda: not probe.connect_ex(("127.0.0.1", port)))
        process.url = console.url.with_port(port)
        yield process
        process.kill()


@pytest.mark.parametrize("stalled", ["tunnel", "console"])
def test_a_stalled_link_or_engine_dims_the_page_and_an_edit_is_not_shown_as_made(page, console, tunnel, stalled):
    show(page, tunnel, node="mask")
    process = tunnel if stalled == "tunnel" else console.process
    before = page.get_by_label("opening", exact=True).input_value()
    process.send_signal(signal.SIGSTOP)
    try:
        enter(page, "opening", str(int(before) + 1))
        sees(page, "#notice", "suspended, or the link to it has stalled")
        assert (page.inner_text("#state"), is_dim(page)) == ("No answer", True)
        assert page.get_by_label("opening", exact=True).input_value() == before
        sees(page, "[data-param=opening] .error", "may not have arrived")
    finally:
        process.send_signal(signal.SIGCONT)
    sees(page, "#state", "Running")
    caption = page.inner_text("#caption")
    wait_for(lambda: page.inner_text("#caption") != caption and not is_dim(page))


def test_a_lost_camera_and_a_restart_are_shown_with_their_causes(page, start):
    with MjpegServer([np.zeros((48, 64, 3), np.uint8)]) as camera, start("-i", camera.url, pipeline=CAMERA) as console:
        show(page, console)
        camera.silent = True
        sees(page, "#notice", "No frames come from 'source'")
        assert (page.inner_text("#state"), is_dim(page)) == ("Stalled", True)
        camera.silent = False
        sees(page, "#state", "Running")
        os.kill(
            next(each.pid for each in psutil.Process(console.process.pid).children() if "main" in each.cmdline()), 9
        )
        sees(page, "#journal", "process 'main' was ended by SIGKILL")
        page.locator("#totals", has_text="1 restart").wait_for()
        assert page.inner_text("#totals").endswith(" 1 restart")


def test_a_hung_node_is_named_and_a_failed_run_shows_its_error_and_its_folder(page, start):
    with start(status=1) as console:
        show(page, console, node="listener")
        enter(page, "delay", "4")
        sees(page, "#notice", "'listener' has been on frame")
        page.get_by_label("breaks").check()
        sees(page, "[data-param=breaks]", "from the next frame")
        sees(page, "#state", "Failed")
        assert "it broke." in page.inner_text("#notice")
        assert f"Results are in {console.out}" in page.inner_text("#summary")


def test_a_refused_run_says_why_and_that_nothing_was_written(page, start):
    slow = "import time\nfrom engine import *\nclass Slow(Source):\n  uri: Uri = ''\n  def produce(self): yield\n"
    slow += "  def open(self):\n    while not self.context.folder.with_name('go').exists(): time.sleep(0.05)\n"
    slow += "    raise EngineError('there is no reel.')"
    with start(pipeline="nodes: {source: {type: ./own.py:Slow}}", own=slow, status=2) as console:
        page.goto(str(console.url))
        sees(page, "#state", "Starting")
        (console.folder / "go").touch()
        sees(page, "#state", "Refused")
        assert "there is no reel." in page.inner_text("#notice")
        assert "Nothing was written." in page.inner_text("#summary")


@pytest.mark.parametrize("token", [None, "the-same-token-for-both"])
def test_a_new_engine_at_the_same_address_is_noticed_and_gets_no_camera(page, start, token):
    options = {"pipeline": CAMERA, "env": os.environ | ({"ENGINE_TOKEN": token} if token else {})}
    port = "--port", free_port()
    page.context.grant_permissions(["camera"])
    with start(*port, **options, status=-signal.SIGKILL) as console:
        page.goto(str(console.url))
        page.click("text=Start camera")
        sees(page, "#caption", "frame")
        console.process.send_signal(signal.SIGSTOP)
        sees(page, "#state", "No answer")
        page.click("text=Stop camera")
        console.process.send_signal(signal.SIGCONT)
        sees(page, "#state", "Stalled")
        page.click("text=Start camera")
        sees(page, "#camera", "Stop camera")  # A picture from before the stall may make it run a moment sooner.
        sees(page, "#state", "Running")
        console.process.kill()
        sees(page, "#camera-error", "The camera was stopped")
    with start(*port, **options):
        sees(page, "#state", "Stalled" if token else "Replaced")
        assert page.inner_text("#camera") == "Start camera"
        assert not token or "0 frames" in page.inner_text("#totals")
