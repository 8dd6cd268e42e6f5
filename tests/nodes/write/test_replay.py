"""A live run of a shipped pipeline, recorded and replayed."""

import time
from pathlib import Path

import pytest

import engine
from tests.pipelines import run, table, write

USER = f"{Path(__file__).with_name('user.py')}:User"


@pytest.mark.parametrize(
    ("name", "change", "process"),
    [("webcam", ("tracker", "particles", 64), "main"), ("colour", ("mask", "hue", [0, 25]), "apart")],
)
def test_a_replay_gives_the_live_track(tmp_path, name, change, process):
    recorder = {"type": "record", "inputs": {"camera": "source", "tracks": "tracker.tracks"}, "process": process}
    config = write(tmp_path, top={"extends": name}, publish=None, window={"type": USER}, recorder=recorder)
    options = {"mode": "live", "input": "demo:basketball", "source": {"scale": 0.25, "loop": True}}
    live = tmp_path / "live"
    with engine.stream(config, "tracker", out=live, headless=False, **options) as tracks:
        for count, _ in zip(range(40), tracks, strict=False):
            if count == 16:
                tracks.set(change[0], **{change[1]: change[2]})
            if count % 10 == 9:
                time.sleep(0.3)  # Holding the pipeline up makes it drop frames.
    rows = table(live / "track.csv")
    assert int(rows[-1]["frame"]) >= len(rows)
    assert "tracking" in {row["state"] for row in rows}
    recording = live / "recording.mcap"
    assert all(word.encode() in recording.read_bytes() for word in ('"box"', '"key"', f'"{change[1]}"'))

    result = run(config, tmp_path / "again", "-i", recording)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "again" / "track.csv").read_bytes() == (live / "track.csv").read_bytes()
    assert (tmp_path / "again" / "annotated.mp4").stat().st_size
