"""A live run of a shipped pipeline, recorded and replayed."""

import time
from pathlib import Path

import numpy as np
import pytest

import engine
from nodes import Video
from tests.pipelines import run, table, write

USER = f"{Path(__file__).with_name('user.py')}:User"


@pytest.mark.parametrize(
    ("name", "change", "process", "scale"),
    [
        ("webcam", ("tracker", "particles", 64), "main", []),
        ("colour", ("mask", "hue", [0, 25]), "apart", ["--set=source.scale=0.25"]),
    ],
)
def test_a_replay_gives_the_live_track(tmp_path, name, change, process, scale):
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

    result = run(config, tmp_path / "again", "-i", recording, *scale)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "again" / "track.csv").read_bytes() == (live / "track.csv").read_bytes()
    assert (tmp_path / "again" / "annotated.mp4").stat().st_size

    moved = run(config, tmp_path / "moved", "-i", recording, "--set=source.mirror=true")
    assert moved.returncode == 2
    assert "which source.mirror would not move" in moved.stderr


def test_recorded_frames_are_not_resized_or_turned_twice(tmp_path):
    adjustments = {"scale": 0.1, "rotate": 90, "mirror": True}
    source = {"type": "video", "params": {"end": 0.1, **adjustments}}
    config = write(tmp_path, source=source, recorder={"type": "record", "inputs": {"camera": "source"}})
    seen = [frame.image for frame in engine.stream(config, "source", out=tmp_path / "out")]
    recording = str(tmp_path / "out/recording.mcap")
    for again in (adjustments, {"rotate": 90}, {}):
        assert np.array_equal([frame.image for frame in Video(uri=recording, **again)], seen)
    assert np.array_equal([frame.image for frame in Video(uri=recording, rotate=180)], np.rot90(seen, 2, (1, 2)))
