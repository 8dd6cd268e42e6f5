"""The shipped `rig` pipeline, live, on hosts that are network namespaces."""

import json

import numpy as np
import pytest

from nodes.video.demo.room import ball_position
from tests.hosts import Deployment, host_probe
from tests.pipelines import lines, wait_for
from tests.poor_link import poor_link

pytestmark = pytest.mark.system
CAMERAS = "one", "two", "three"


def test_positions_are_within_three_centimetres_and_go_on_while_hosts_are_killed_and_return(tmp_path):
    nodes = {f"camera_{number}": {"params": {"loop": True}} for number in (1, 2, 3)}
    nodes["log"] = host_probe("Positions", {"position": "triangulate"}, "server")
    config = tmp_path / "live.yaml"
    config.write_text(json.dumps({"extends": "rig", "mode": "live", "nodes": nodes}))
    with Deployment(tmp_path, "server", *CAMERAS) as site:

        def median_error(cameras):
            """Of the next 200 positions that this many cameras give."""
            known = len(lines(log))

            def found():
                return [row for row in lines(log)[known:] if row["cameras"] == cameras]

            wait_for(lambda: len(found()) >= 200, seconds=120)
            errors = [np.linalg.norm(row["point"] - ball_position(row["captured"])) for row in found()]
            age = np.median([row["age"] for row in found()])
            print(f"{cameras} cameras: median error {100 * np.median(errors):.2f} cm, age {1000 * age:.0f} ms")
            return np.median(errors)

        for name in CAMERAS:
            site.enter_context(poor_link(site.hosts[name], trip=0.04, bits=1e8, loss=0))
        server, *_ = [site.start(name, config) for name in ("server", "one", "two")]
        log = site.outs["server"] / "log.jsonl"
        assert median_error(cameras=2) < 0.03
        site.start("three", config)
        assert median_error(cameras=3) < 0.03
        site.hosts["one"].kill()
        assert median_error(cameras=2) < 0.03
        # A host that returns starts a new epoch, which must not wait for the one that is still away.
        site.hosts["two"].kill()
        site.start("one", config)
        wait_for(lambda: site.said("server").count("Linked to 'one'") >= 2)
        assert median_error(cameras=2) < 0.03
        server.terminate()
        assert server.wait(30) == 0, site.said("server")
