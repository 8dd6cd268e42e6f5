"""Models are fetched as pinned, and with no telemetry."""

import http.server
import os
import subprocess
import threading

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from nodes.vision import backbone
from tests.pipelines import PYTHON, ROOT

LOAD = "from nodes.vision.backbone import Backbone; Backbone()"


def python(program, **variables):
    """Runs with nothing set that the product should set itself."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "HF_", "ENGINE_"))}
    command = [*PYTHON, "-c", program]
    return subprocess.run(command, cwd=ROOT, env=inherited | variables, capture_output=True, text=True, timeout=120)


@pytest.fixture
def hub(tmp_path):
    """A hub on loopback that answers with its `weights` for any `revision`, until one is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.server.paths.add(self.path)
            self.send_response(200 if self.server.revision in self.path else 404)
            for header in ("X-Repo-Commit", "a" * 40), ("ETag", '"b"'), ("Content-Length", len(self.server.weights)):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.server.weights)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = set()
        server.weights = backbone.find_weights().read_bytes()
        server.revision = ""
        server.variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.cold
def test_telemetry_is_off_before_onnx_runtime_is_imported():
    # The hook ends the process at the import, so that a failing test sends nothing either.
    program = """
import os, sys
sys.addaudithook(
    lambda event, details: event == "import" and details[0] == "onnxruntime"
    and sys.exit(f"disabled: {os.environ.get('ORT_DISABLE_TELEMETRY')}")
)
import nodes.crop.scorer
"""
    assert python(program, ORT_DISABLE_TELEMETRY="0").stderr == "disabled: 1\n"


@pytest.mark.cold
def test_the_hub_is_asked_for_the_weights_only_and_once(hub):
    assert python(LOAD, **hub.variables).returncode == 0
    assert hub.paths == {f"/{backbone.NAME}/resolve/1824797e7887cbec1990e4adbd6675960a36c589/{backbone.FILE}"}
    hub.paths.clear()
    assert python(LOAD, **hub.variables).returncode == 0
    assert not hub.paths


def test_a_mirror_of_the_main_branch_serves_the_backbone(hub):
    hub.revision = "/main/"
    assert python(LOAD, **hub.variables).returncode == 0


def test_other_weights_are_refused_from_the_hub_and_its_cache_until_deleted(hub, tmp_path):
    right = hub.weights
    hub.weights = hub.weights[:-1] + bytes([hub.weights[-1] ^ 1])
    assert "is damaged or has changed" in python(LOAD, **hub.variables).stderr
    hub.weights = right
    named = next(tmp_path.rglob(backbone.FILE)).resolve()
    assert f"{named} is damaged or has changed" in python(LOAD, **hub.variables).stderr
    named.unlink()
    assert python(LOAD, **hub.variables).returncode == 0


def test_weights_in_a_named_folder_may_be_the_users_own(tmp_path):
    weights = load_file(backbone.find_weights())
    image = np.zeros((backbone.SIDE, backbone.SIDE, 3), np.float32)
    last = {"blocks.5.0.bn1.weight": np.zeros(576, np.float32), "blocks.5.0.bn1.bias": np.full(576, 5, np.float32)}
    save_file(weights | last, tmp_path / backbone.FILE)
    assert np.allclose(backbone.Backbone(tmp_path)(image)[-1], 5)
