"""When the object tracker gets its network, and how it does without."""

import http.server
import os
import subprocess
import threading

import pytest

from tests.pipelines import PYTHON, ROOT

pytestmark = pytest.mark.cold  # The hub's library reads its variables when it is imported.

PRELUDE = """
import sys
import numpy as np
from engine.testing import Harness, frames
from nodes.messages import Box, Select
from nodes.track.node import ParticleFilter

image = np.full((96, 128, 3), 120, np.uint8)
image[40:60, 20:40] = 200, 70, 20

def select_and_follow(tracker):
    tracker.control(Select(Box(20, 40, 20, 20)))
    print([tracker.step(frame=frame).track.state for frame in frames([image] * 5)][-1])
"""


@pytest.fixture
def hub():
    """A hub on loopback that says it has every file, and then sends none."""
    is_over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in ("X-Repo-Commit", "a" * 40), ("ETag", '"b"'), ("Content-Length", 1000):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            is_over.wait()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        is_over.set()
        server.shutdown()


def run(program, port, home):
    """With an empty cache."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "ENGINE_"))}
    variables = inherited | {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    command = [*PYTHON, "-c", PRELUDE + program]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True, timeout=300, check=True)


def test_offline_it_follows_and_says_once_what_it_lacks(tmp_path, hub):
    hub.shutdown()
    hub.server_close()
    program = """
with Harness(ParticleFilter, method="object") as tracker:
    select_and_follow(tracker)
    select_and_follow(tracker)
"""
    done = run(program, hub.server_port, tmp_path)
    assert done.stdout.split() == ["tracking", "tracking"]
    (warning,) = done.stderr.splitlines()
    assert "without a network" in warning
    assert "ENGINE_CROP_BACKBONE" in warning


def test_balls_need_no_network_and_a_live_run_does_not_wait_for_a_download(tmp_path, hub):
    program = """
with Harness(ParticleFilter, live=True, interactive=True) as tracker:
    tracker.step(frame=frames([image])[0])
    print("nodes.vision.backbone" in sys.modules)
    select_and_follow(tracker)
with Harness(ParticleFilter, live=True, method="object") as tracker:
    select_and_follow(tracker)
"""
    assert run(program, hub.server_port, tmp_path).stdout.split() == ["False", "tracking", "tracking"]
