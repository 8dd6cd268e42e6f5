"""Detectors from a stand-in for Hugging Face."""

import hashlib
import http.server
import json
import threading
from pathlib import Path

import pytest

from nodes.detect.files import DEFAULT
from tests.nodes.detect.models import constant, yolox_rows
from tests.nodes.vision.test_inference import python


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def weights(file):
    """A YOLOX that names no classes, and finds class 2."""
    return Path(constant(file, {"output": yolox_rows()})).read_bytes()


def config(prefix):
    return json.dumps({"id2label": {number: f"{prefix}{number}" for number in range(80)}}).encode()


def fetch(repository, file):
    return f"import huggingface_hub; huggingface_hub.hf_hub_download({repository!r}, {file!r})"


def expect(content):
    return f"files.DEFAULT = files.DEFAULT._replace(sha256='{hashlib.sha256(content).hexdigest()}')"


@pytest.fixture
def hub(tmp_path):
    """A hub on loopback whose every repository holds `files`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            held = self.server.files
            self.server.paths.append(self.path)
            listing = [{"type": "file", "path": name, "size": 1, "oid": "c"} for name in held]
            self.body = json.dumps(listing).encode() if "/api/" in self.path else held.get(self.path.split("/", 5)[-1])
            self.send_response(404 if self.body is None else 200)
            self.body = self.body or b""
            tag = f'"{hashlib.sha1(self.body).hexdigest()}"'
            for header in ("X-Repo-Commit", "a" * 40), ("ETag", tag), ("Content-Length", len(self.body)):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        server.files = {}
        server.variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hf")}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def labels_from(hub, arguments="", before="", **variables):
    program = f"""
import numpy as np
from nodes import Detector
from nodes.detect import files
{before}
print(*(each.label for each in Detector({arguments})(np.zeros((64, 64, 3), np.uint8))))
"""
    done = python(program, **hub.variables, **variables)
    return done.stdout.strip() or done.stderr.splitlines()[-1]


def test_the_default_is_fetched_once_from_its_commit_and_must_have_its_checksum(hub, weights):
    refusal = labels_from(hub)
    assert "the default detector could not be downloaded" in refusal
    assert "the motion pipeline needs no model" in refusal
    hub.files[DEFAULT.file] = weights
    assert f"its SHA-256 should be {DEFAULT.sha256}" in labels_from(hub)
    assert set(hub.paths) == {f"/{DEFAULT.repository}/resolve/78c368f74ce73ee28fc7a1be418a598c71b58b52/{DEFAULT.file}"}
    hub.paths.clear()
    assert labels_from(hub, before=expect(weights)) == "car"
    assert not hub.paths


def test_a_default_that_was_fetched_from_the_main_branch_works_offline(hub, weights):
    hub.files[DEFAULT.file] = weights
    python(fetch(DEFAULT.repository, DEFAULT.file), **hub.variables)
    assert labels_from(hub, before=expect(weights), HF_HUB_OFFLINE="1") == "car"


def test_a_repository_brings_its_config_and_is_then_read_from_the_cache(hub, file):
    hub.files["config.json"] = json.dumps({"model_type": "d_fine", "id2label": {"0": "crate"}}).encode()
    assert "hf:some/one holds no ONNX file" in labels_from(hub, "model='hf:some/one'")
    constant(file, {"logits": [[2]], "pred_boxes": [(0.5, 0.5, 0.25, 0.5)]}, name="pixel_values")
    hub.files |= {"onnx/model.onnx": file.read_bytes(), "onnx/model_int8.onnx": b"other"}
    assert labels_from(hub, "model='hf:some/one'") == "crate"
    hub.paths.clear()
    assert labels_from(hub, "model='hf:some/one'") == "crate" and not hub.paths


@pytest.mark.parametrize("model", ["hf:some/one", "hf:some/one@v2", "hf:some/one/export/traffic.onnx"])
def test_a_model_of_any_name_works_offline_once_it_is_fetched(hub, weights, model):
    hub.files |= {"export/traffic.onnx": weights, "export/config.json": config("own"), "config.json": config("root")}
    assert labels_from(hub, f"model={model!r}") == "own2"
    hub.paths.clear()
    assert labels_from(hub, f"model={model!r}") == "own2" and not hub.paths
    assert labels_from(hub, f"model={model!r}", HF_HUB_OFFLINE="1") == "own2"


def test_a_config_is_fetched_for_weights_that_another_program_cached(hub, weights):
    hub.files |= {"model.onnx": weights, "config.json": config("own")}
    assert labels_from(hub, "model='hf:some/one'", fetch("some/one", "model.onnx")) == "own2"


def test_a_config_that_was_deleted_from_the_cache_is_fetched_again(hub, weights, tmp_path):
    hub.files |= {"model.onnx": weights, "config.json": config("own")}
    assert labels_from(hub, "model='hf:some/one'") == "own2"
    next(tmp_path.rglob("config.json")).unlink()
    assert labels_from(hub, "model='hf:some/one'") == "own2"


def test_a_cached_variant_does_not_pass_for_the_repositorys_model(hub, weights):
    hub.files |= {"model.onnx": weights, "small/tiny.onnx": weights, "small/config.json": config("small")}
    assert labels_from(hub, "model='hf:some/one/small/tiny.onnx'") == "small2"
    assert "could not be downloaded" in labels_from(hub, "model='hf:some/one'", HF_HUB_OFFLINE="1")
    assert labels_from(hub, "model='hf:some/one'") == "car"


def test_offline_the_user_is_told_that_a_config_may_be_missing(hub, weights):
    hub.files["traffic.onnx"] = weights
    python(fetch("some/one", "traffic.onnx"), **hub.variables)
    program = "from nodes.detect.network import Network; print(Network('hf:some/one').names[2])"
    done = python(program, **hub.variables, HF_HUB_OFFLINE="1")
    assert done.stdout == "car\n" and "could not be asked for a config.json" in done.stderr
    assert python(program, **hub.variables).stderr.count("config.json") == 0
    assert python(program, **hub.variables, HF_HUB_OFFLINE="1").stderr == ""
