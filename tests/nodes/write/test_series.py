import json

import numpy as np
import pytest

from engine.testing import Harness, frames
from engine.transport.control import Control
from nodes import CsvWriter, JsonlWriter, Record, Video, VideoWriter
from nodes.messages import Key
from tests.pipelines import table

NOISE = frames(np.random.default_rng(0).integers(0, 255, (240, 48, 64, 3), np.uint8))


def test_a_table_is_cut_by_time_and_each_part_has_its_header(tmp_path):
    with Harness(CsvWriter, folder=tmp_path, file="a.csv", segment=1) as writer:
        for number in range(75):
            writer.step(message={"number": number})
    parts = [[int(row["number"]) for row in table(file)] for file in sorted(tmp_path.glob("a-*.csv"))]
    assert parts == [list(range(30)), list(range(30, 60)), list(range(60, 75))]


@pytest.mark.parametrize(
    ("kind", "port", "megabytes"),
    [
        (CsvWriter, "message", 0.004),
        (JsonlWriter, "message", 0.008),
        (Record, "camera", 0.6),
        (VideoWriter, "frame", 0.3),
    ],
)
def test_a_size_is_kept_to_through_a_restart_and_no_other_file_is_deleted(tmp_path, kind, port, megabytes):
    name = {CsvWriter: "a.csv", JsonlWriter: "a.jsonl", Record: "a.mcap", VideoWriter: "a.mp4"}[kind]
    theirs = tmp_path / name.replace("a.", "a-0001.")
    theirs.write_text("a user's")
    for restarted in False, True:
        with Harness(kind, folder=tmp_path, file=name, keep=megabytes, live=True, restarted=restarted) as writer:
            for frame in NOISE:
                writer.step(**{port: "x" * 40 if port == "message" else frame})
    files = sorted(tmp_path.glob("a-*"))
    assert (files[0], theirs.read_text()) == (theirs, "a user's")
    assert 0.5 < sum(file.stat().st_size for file in files) / 1e6 / megabytes < 1.15
    numbers = [int(file.stem[2:]) for file in files[1:]]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert numbers[0] > 5


def test_each_part_of_a_recording_replays(tmp_path):
    with Harness(Record, folder=tmp_path, segment=2) as writer:
        for frame in NOISE[:150]:
            writer.step(camera=frame)
    played = [frame for file in sorted(tmp_path.glob("*.mcap")) for frame in Video(uri=str(file))]
    assert [frame.index for frame in played] == list(range(150))
    assert np.array_equal(played[149].image, NOISE[149].image)


def test_each_part_of_a_recording_begins_with_the_parameters_in_force(tmp_path):
    with Harness(Record, folder=tmp_path, segment=1) as writer:
        for frame in NOISE[:70]:
            if frame.index in (5, 10):
                writer.control(Control.of("console", {"size": frame.index}, True).as_action("blur", frame.index))
            if frame.index == 7:
                writer.control(Control.of("console", Key("r")).as_action("tracker", 7))
            writer.step(camera=frame)
    with Harness(Video, uri=str(tmp_path / "recording-0003.mcap")) as source:
        next(source.frames())
    assert [json.loads(action.text) for action in source.replayed] == [{"set": {"size": 10}}]
