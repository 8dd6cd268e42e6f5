"""A live run of a shipped pipeline, recorded and replayed."""

import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import engine
from tests.pipelines import ROOT, run, table, write

USER = f"{Path(__file__).with_name('user.py')}:User"


@pytest.mark.parametrize(
    ("name", "change", "process"),
    [("webcam", ("tracker", "particles", 64), "main"), ("colour", ("mask", "hue", [0, 25]), "apart")],
)
def test_a_replay_gives_the_live_track(tmp_path, name, change, process):
    nodes = YAML(typ="safe").load(ROOT / "configs" / f"{name}.yaml")["nodes"]
    del nodes["publish"]
    nodes["window"]["type"] = USER
    nodes["source"]["params"] = {"scale": 0.25, "loop": True}
    nodes["recorder"] = {"type": "record", "inputs": {"camera": "source", "tracks": "tracker.tracks"}}
    nodes["recorder"]["process"] = process
    live = tmp_path / "live"
    with engine.stream(write(tmp_path, "live", **nodes), "tracker", out=live, headless=False) as tracks:
        for count, _ in zip(range(40), tracks, strict=False):
            if count == 16:
                session = tracks._session
                session._loop.call_soon_threadsafe(session._leader.desk.change, *change)
            if count % 10 == 9:
                time.sleep(0.3)  # Holding the pipeline up makes it drop frames.
    rows = table(live / "track.csv")
    assert int(rows[-1]["frame"]) >= len(rows)
    assert "tracking" in {row["state"] for row in rows}
    recording = live / "recording.mcap"
    assert all(word.encode() in recording.read_bytes() for word in ('"box"', '"key"', f'"{change[1]}"'))

    del nodes["source"]["params"]
    result = run(write(tmp_path, **nodes), tmp_path / "again", "-i", recording)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "again" / "track.csv").read_bytes() == (live / "track.csv").read_bytes()
    assert (tmp_path / "again" / "annotated.mp4").stat().st_size
