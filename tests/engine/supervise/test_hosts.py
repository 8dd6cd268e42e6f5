"""One pipeline on several hosts, which are network namespaces."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from engine.transport.keys import SHARED, make_keys
from tests.hosts import PORT, Deployment, host_probe
from tests.pipelines import ROOT, logged, probe, run, running, summary, table, wait_for, write
from tools.chaos import shake

pytestmark = pytest.mark.system
SHORT = "--set=source.end=1"

# Knows the server's public key, but holds no key that the server allows. Prints what became of each attempt.
STRANGER = """
import sys, zmq, zmq.auth
from zmq.utils.monitor import recv_monitor_message

address, security, key = sys.argv[1:]
socket = zmq.Context().socket(zmq.DEALER)
socket.linger = 0
if security == "curve":
    socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
    socket.curve_serverkey = zmq.auth.load_certificate(key)[0]
elif security == "plain":
    socket.plain_username, socket.plain_password = b"camera", b"wrong"
monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)
socket.connect(address)
socket.send(b"hello")
print(recv_monitor_message(monitor)["event"].name, socket.poll(100))
"""


@pytest.fixture
def site(tmp_path):
    with Deployment(tmp_path, "camera", "server") as site:
        yield site


def pair(folder, mode, count=10**9, seconds=0, log="Arrivals", **top):
    return write(
        folder,
        mode,
        top,
        source=probe("Count", process="camera", count=count, size=200),
        work=probe("Pass", "source", "server", seconds=seconds),
        log=(host_probe if log == "Arrivals" else probe)(log, "work", "server"),
    )


def start_both(site, config):
    return site.start("camera", config), site.start("server", config)


def more_arrivals(site):
    known = len(site.arrivals())
    return wait_for(lambda: len(site.arrivals()) > known + 10 and site.arrivals()[known:])


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    assert run("basketball", out, SHORT).returncode == 0
    assert "tracking" in {row["state"] for row in table(out / "track.csv")}
    return (out / "track.csv").read_bytes()


@pytest.mark.parametrize("order", [("camera", "server"), ("server", "camera")])
def test_hosts_start_in_either_order(site, tmp_path, order):
    config = pair(tmp_path, "lossless", 40, log="Log")
    first = site.start(order[0], config)
    wait_for(lambda: f"Waiting for '{order[1]}'" in site.said(order[0]))
    assert (site.start(order[1], config).wait(60), first.wait(60)) == (0, 0)
    assert logged(site.outs["server"]) == logged(site.outs["server"], key="pixel") == list(range(40))


def test_three_hosts_write_the_same_track_as_one_process(tmp_path, alone):
    with Deployment(tmp_path, "read", "track", "write", listeners=["track"]) as site:
        runs = [site.start(name, "distributed", SHORT) for name in site.hosts]
        assert [each.wait(120) for each in runs] == [0, 0, 0]
    assert (site.outs["write"] / "track.csv").read_bytes() == alone


def test_two_hosts_write_the_same_track_as_one_process(site, tmp_path, alone):
    nodes = YAML(typ="safe").load(ROOT / "configs" / "basketball.yaml")["nodes"]
    placed = {name: nodes[name] | {"process": "server"} for name in ("mask", "tracker", "track_table")}
    config = write(tmp_path, source=nodes["source"] | {"process": "camera"}, **placed)
    assert [each.wait(120) for each in [site.start(name, config, SHORT) for name in site.hosts]] == [0, 0]
    assert (site.outs["server"] / "track.csv").read_bytes() == alone


def test_a_lossless_run_loses_and_repeats_nothing_in_a_cut(site, tmp_path):
    runs = start_both(site, pair(tmp_path, "lossless", 150, 0.01, log="Log"))
    wait_for(lambda: logged(site.outs["server"]))
    site.hosts["camera"].cut()
    wait_for(lambda: all("is down" in site.said(name) for name in site.hosts))
    assert len(logged(site.outs["server"])) < 150
    site.hosts["camera"].mend()
    assert [each.wait(60) for each in runs] == [0, 0]
    assert logged(site.outs["server"]) == logged(site.outs["server"], key="pixel") == list(range(150))


def test_a_peer_that_stays_away_fails_a_lossless_run(site, tmp_path):
    runs = start_both(site, pair(tmp_path, "lossless", seconds=0.01, patience=1))
    more_arrivals(site)
    site.hosts["camera"].cut()
    assert [each.wait(60) for each in runs] == [1, 1]
    assert "'camera' has been out of reach" in site.said("server")
    assert "'server' has been out of reach" in site.said("camera")
    frames = logged(site.outs["server"])
    assert frames == list(range(len(frames)))


def test_a_live_run_resumes_with_fresh_frames(site, tmp_path):
    config = pair(tmp_path, "live")
    camera, server = start_both(site, config)
    more_arrivals(site)
    site.hosts["server"].cut()
    wait_for(lambda: all("is down" in site.said(name) for name in site.hosts))
    known = len(site.arrivals())
    noticed = time.monotonic()
    time.sleep(0.3)
    site.hosts["server"].mend()
    more_arrivals(site)
    assert all(each["at"] - each["age"] > noticed for each in site.arrivals()[known:])

    camera.terminate()
    assert camera.wait(60) == 0
    camera = site.start("camera", config)
    more_arrivals(site)
    server.terminate()
    assert server.wait(60) == 0
    frames = logged(site.outs["server"])
    restarted = time.monotonic()
    site.start("server", config)
    assert all(each["at"] - each["age"] > restarted for each in more_arrivals(site))
    assert all(a < b for a, b in itertools.pairwise(frames + logged(site.outs["server"])))
    assert camera.poll() is None


def test_another_graph_is_refused_by_name(site, tmp_path):
    (tmp_path / "other").mkdir()
    site.start("server", pair(tmp_path, "live"))
    assert site.start("camera", pair(tmp_path / "other", "live", log="Log")).wait(60) == 2
    assert all("'camera' has the graph" in site.said(name) for name in site.hosts)
    assert site.arrivals() == []


def test_no_keys_is_refused_with_what_to_run(site, tmp_path):
    with running("edge", tmp_path / "out", "--process", "server", prefix=site.hosts["server"].prefix) as server:
        assert "engine keys" in server.communicate(timeout=60)[1]
        assert server.returncode == 2


def test_a_client_with_the_wrong_key_receives_nothing_and_can_send_nothing(site, tmp_path):
    config = pair(tmp_path, "live")
    make_keys(tmp_path / "other", [SHARED])
    server = site.start("server", config)
    camera = site.start("camera", config, keys=tmp_path / "other")
    wait_for(lambda: "Check that the keys match" in site.said("camera"))
    camera.terminate()
    camera.wait(60)
    assert site.arrivals() == []
    assert "Linked" not in site.said("camera") + site.said("server")

    site.start("camera", config)
    more_arrivals(site)
    for port, security in itertools.product((PORT, PORT + 1), ("none", "plain", "curve")):
        arguments = f"tcp://{site.hosts['server'].ip}:{port}", security, site.keys / f"{SHARED}.key"
        command = [*site.hosts["camera"].prefix, sys.executable, "-c", STRANGER, *arguments]
        assert subprocess.check_output(command, text=True, timeout=60) == "DISCONNECTED 0\n"
    more_arrivals(site)
    server.terminate()
    assert server.wait(60) == 0
    assert summary(site.outs["server"])["rejected"] == 0  # what got in would have been counted as malformed


def test_the_camera_side_loads_neither_numba_nor_onnx_runtime(site):
    def libraries(name):
        return "".join(Path(f"/proc/{pid}/maps").read_text() for pid in site.hosts[name].pids())

    site.start("server", "edge")
    site.start("camera", "edge", "-i", "demo:basketball", "--set=source.loop=true")
    track = site.outs["server"] / "track.csv"
    wait_for(lambda: track.exists() and table(track))
    assert "/numba/" in libraries("server")
    assert "/cv2/" in libraries("camera")
    assert not [name for name in ("/numba/", "/llvmlite/", "/onnxruntime/") if name in libraries("camera")]


def test_frame_age_allows_for_clocks_that_differ(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\ntime.time = lambda true=time.time: true() + 3600\nprint('an hour fast', file=sys.stderr)\n"
    )
    config = pair(tmp_path, "live")
    site.start("camera", config, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    site.start("server", config)
    more_arrivals(site)
    assert "an hour fast" in site.said("camera")
    assert all(abs(each["age"]) < 60 for each in site.arrivals())


def test_a_live_run_survives_kills_and_cuts(tmp_path):
    outcome = shake(tmp_path, faults=4, seed=1)
    assert (outcome.torn, outcome.out_of_order, outcome.leaked, outcome.statuses) == (0, 0, [], [0, 0, 0])
