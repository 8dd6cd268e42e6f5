"""A change to a parameter takes effect, or the run says that it has not."""

import copy
import re

import pytest

import engine
from engine import Pipeline, Run
from engine.graph.options import RunOptions
from engine.runtime.attribute_watch import unwatch, watch
from tests.pipelines import free_port, probe, running, wait_for, write


def without_effect(caplog):
    return sorted(re.findall(r"The change to (\S+) has had no effect", "\n".join(caplog.messages)))


@pytest.mark.parametrize("process", [None, "far"])
def test_only_the_changes_that_a_node_never_reads_are_warned_of(tmp_path, caplog, process):
    config = write(tmp_path, source=probe("Count", count=200), gain=probe("Tunable", "source", process))
    with engine.stream(config, "gain") as run:
        next(run)
        run.set("gain", opened=2, both=3, deferred=4, cached=5, closed=6)
        run.set("source", count=300, size=16)
        assert list(run)[-1] == (3, 4)
    assert without_effect(caplog) == ["gain.cached", "gain.opened", "source.count"]


def test_setting_the_value_that_is_in_force_is_no_change(tmp_path, caplog):
    config = write(tmp_path, source=probe("Count", count=100), gain=probe("Tunable", "source", opened=2))
    with engine.stream(config, "gain") as run:
        next(run)
        run.set("gain", opened=2)
        assert len(list(run)) == 99
    assert not without_effect(caplog)


def test_the_host_that_made_a_change_is_warned_while_the_run_goes_on(tmp_path, caplog):
    top = {"processes": {"server": {"address": f"tcp://127.0.0.1:{free_port()}"}}}
    camera = probe("Camera", process="camera", count=10**6)
    config = write(tmp_path, "live", top, source=camera, gain=probe("Tunable", "source", "server"))
    here = Run(Pipeline.load(config), RunOptions(out=tmp_path / "here", host="camera", console=True))
    with running(config, tmp_path / "there", "--headless", "--process=server") as server, here.start():
        wait_for(lambda: here.tally.of("gain").frames_out)
        here.set("gain", opened=2, both=3)
        assert wait_for(lambda: without_effect(caplog)) == ["gain.opened"]
        server.terminate()
        assert "gain.opened has had no effect" in server.communicate()[1]


def test_a_watch_sees_one_instance_and_leaves_its_class_as_it_was():
    class Plain:
        size = 1

    class Shouting(Plain):
        def __getattribute__(self, name):
            return super().__getattribute__(name.lower())

    before = dict(vars(Shouting))
    plain = Plain()
    shouting = Shouting()
    reads = []
    watch(plain, reads.append)
    watch(shouting, reads.append)
    assert (Plain().size, plain.size, shouting.SIZE) == (1, 1, 1)
    assert reads == ["size", "SIZE"]
    assert type(copy.copy(plain)) is Plain
    unwatch(plain)
    unwatch(shouting)
    assert "__getattribute__" not in vars(Plain)
    assert vars(Shouting) == before
