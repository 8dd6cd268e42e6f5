"""Two hosts joined by 1 Mbit/s with a round trip of 600 ms and 2% loss, or through remapped ports."""

import statistics
import subprocess

import pytest

from tests.hosts import PORT, Deployment, host_probe
from tests.pipelines import logged, probe, run, table, wait_for, write
from tests.poor_link import poor_link

pytestmark = pytest.mark.system
REMAP = "table ip ports {{ chain inwards {{ type nat hook prerouting priority -100; {rules} }}; }}"


@pytest.fixture
def site(tmp_path):
    with Deployment(tmp_path, "camera", "server") as site:
        yield site


def test_a_lossless_run_writes_the_same_track(site, tmp_path):
    config = write(
        tmp_path,
        source={"type": "video", "process": "camera", "params": {"start": 0.5, "end": 0.7, "scale": 0.125}},
        tracker={"type": "particle_filter", "process": "server", "inputs": {"frame": "source"}},
        track={"type": "csv_writer", "process": "server", "inputs": {"message": "tracker"}},
    )
    assert run(config, tmp_path / "alone").returncode == 0
    with poor_link(site.hosts["camera"]):
        assert [each.wait(180) for each in [site.start(name, config) for name in site.hosts]] == [0, 0]
    assert "tracking" in {row["state"] for row in table(tmp_path / "alone" / "track.csv")}
    assert (site.outs["server"] / "track.csv").read_bytes() == (tmp_path / "alone" / "track.csv").read_bytes()


def test_live_frames_do_not_pile_up(site, tmp_path):
    config = write(
        tmp_path,
        "live",
        source={"type": "video", "process": "camera", "params": {"loop": True, "end": 2, "scale": 0.5}},
        log=host_probe("Arrivals", "source", "server", inspect=False),
    )
    with poor_link(site.hosts["camera"]):
        for name in site.hosts:
            site.start(name, config)
        arrivals = wait_for(lambda: len(found := site.arrivals()) >= 24 and found, 150)
    # Unchecked, 30 frames a second would be 7 Mbit/s, and each would wait a second longer than the one before.
    assert statistics.median(each["age"] for each in arrivals[-10:]) < 4


@pytest.mark.parametrize(("stream", "options"), [(9001, ()), (5555, ("--set=processes.server.stream_port=5555",))])
def test_remapped_ports_work(site, tmp_path, stream, options):
    rules = f"tcp dport {{ {PORT}, {PORT + 1} }} drop; tcp dport 9000 redirect to {PORT};"
    rules += f" tcp dport {stream} redirect to {PORT + 1};"
    command = [*site.hosts["server"].prefix, "nft", "-f", "-"]
    subprocess.run(command, input=REMAP.format(rules=rules), text=True, check=True)
    config = write(tmp_path, source=probe("Count", process="camera"), log=probe("Log", "source", "server"))
    server = site.start("server", config)
    site.addresses["server"] = site.addresses["server"].replace(str(PORT), "9000")
    assert (site.start("camera", config, *options).wait(60), server.wait(60)) == (0, 0)
    assert logged(site.outs["server"]) == list(range(20))
