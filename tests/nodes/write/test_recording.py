import base64
import json
import logging
import struct
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgpack
import numpy as np
import psutil
import pytest
from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader, make_reader
from mcap.stream_reader import CRCValidationError
from mcap.writer import CompressionType, Writer

from engine import Action, EngineError, Frame, SourceInfo
from engine.testing import Harness, run_source
from nodes.messages import Box, Detection, Track
from nodes.video.node import Video
from nodes.video.recordings import pixels
from nodes.write.formats.mcap_file import ChunkFile
from nodes.write.record import Record
from tests.pipelines import run, running, table, wait_for, write

VERSION_1 = Path(__file__).with_name("data") / "version-1.mcap"
FACTS = {"version": "1", "rate": "25.0", "seed": "0", "interactive": "false"}
CLICK = Action(5, "tracker", "window", '{"message": {"key": "r"}}', b"\x01")
CHANGE = Action(3, "mask", "(console)", '{"set": {"blur": 2}}', b"\x02")


def picture(number):
    return ((np.arange(6 * 8 * 3) ** 2 + 41 * number) % 256).astype(np.uint8).reshape(6, 8, 3)


FRAMES = [Frame(picture(number), number, number / 25, 1000.0 + number) for number in (2, 3, 5, 9)]


def record(folder, **options):
    with Harness(Record, folder=folder, source=SourceInfo(25), interactive=True, **options) as harness:
        harness.control(CLICK)
        for frame in FRAMES:
            harness.step(camera=frame, count=frame.index, nothing=None)
        harness.control(CHANGE)
    return folder / "recording.mcap"


def replayed(path, **options):
    """Each frame's number, after the actions that came before it."""
    events = []
    with Harness(Video, uri=str(path), **options) as harness:
        for frame in harness.node.produce():
            assert frame.time == frame.index / 25
            assert np.array_equal(frame.image, picture(frame.index))
            events += [*harness.replayed, frame.index]
            harness.replayed.clear()
    return events


def read(path, topic):
    with path.open("rb") as file:
        messages = make_reader(file, validate_crcs=True).iter_messages(topics=[topic])
        return [msgpack.unpackb(message.data) for _, _, message in messages]


def test_new_and_version_1_recordings_replay_frames_and_actions_in_order(tmp_path):
    for path in (record(tmp_path), VERSION_1):
        assert replayed(path) == [2, CHANGE, 3, CLICK, 5, 9]
        with Harness(Video, uri=str(path)) as harness:
            assert harness.node.describe() == SourceInfo(25, 4, path=None, interactive=True)


def rewritten(path, target, **options):
    """As `mcap compress` and its kin do it: other chunks, other ids, and the metadata last."""
    with path.open("rb") as file:
        reader = make_reader(file)
        writer = Writer(str(target), **options)
        writer.start()
        summary = reader.get_summary()
        ids = {}
        for channel in reversed(summary.channels.values()):
            schema = summary.schemas.get(channel.schema_id)
            number = writer.register_schema(schema.name, schema.encoding, schema.data) if schema else 0
            ids[channel.id] = writer.register_channel(channel.topic, channel.message_encoding, number, channel.metadata)
        for _, channel, message in reader.iter_messages():
            writer.add_message(ids[channel.id], message.log_time, message.data, message.publish_time)
        for metadata in reader.iter_metadata():
            writer.add_metadata(metadata.name, metadata.metadata)
        writer.finish()
    return target


@pytest.mark.parametrize("compression", CompressionType)
@pytest.mark.parametrize(
    "options", [{}, {"chunk_size": 1}, {"chunk_size": 600}, {"use_chunking": False}, {"enable_crcs": False}]
)
def test_a_recording_that_a_tool_has_compressed_or_rechunked_replays(tmp_path, compression, options):
    for path in (record(tmp_path), VERSION_1):
        other = rewritten(path, tmp_path / "other.mcap", compression=compression, **options)
        assert replayed(other) == [2, CHANGE, 3, CLICK, 5, 9]


def test_foxglove_gets_pictures_and_boxes_as_json_with_schemas(tmp_path):
    tracks = (Track(0, 0.0, "tracking", 1, 2, 3, 4, 0.5, id=7, label="cat"), Track(0, 0.0, "lost"))
    with Harness(Record, folder=tmp_path) as harness:
        frame = Frame(np.full((16, 24, 3), 200, np.uint8), 0, 0.0, 1000.25)
        harness.step(camera=frame, tracks=tracks, found=[Detection(Box(5, 6, 7, 8))], numbers=(1, 2))
        harness.step(camera=frame, tracks=(), numbers=())
    shown = {}
    with (tmp_path / "recording.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages(log_time_order=False):
            if schema:
                assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
                assert json.loads(message.data).keys() == json.loads(schema.data)["properties"].keys()
                shown.setdefault((channel.topic, schema.name), []).append(json.loads(message.data))
    assert len(shown) == 5
    image, _ = shown["camera/image", "foxglove.CompressedImage"]
    assert (cv2.imdecode(np.frombuffer(base64.b64decode(image["data"]), np.uint8), cv2.IMREAD_COLOR) == 200).all()
    drawn, cleared = shown["tracks/annotations", "foxglove.ImageAnnotations"]
    assert [(point["x"], point["y"]) for point in drawn["points"][0]["points"]] == [(1, 2), (4, 2), (4, 6), (1, 6)]
    assert (drawn["texts"][0]["text"], cleared["points"]) == ("7 cat", [])
    assert drawn["points"][0]["timestamp"] == image["timestamp"] == {"sec": 1000, "nsec": 250_000_000}
    assert shown["found/boxes", "vision_engine.Boxes"][0]["boxes"] == [{"x": 5, "y": 6, "w": 7, "h": 8, "score": 1}]


def test_a_span_keeps_earlier_changes_but_not_earlier_clicks():
    assert replayed(VERSION_1, start=0.3) == [CHANGE, 9]
    assert replayed(VERSION_1, start=0.2, end=0.3) == [CHANGE, CLICK, 5]
    with pytest.raises(EngineError, match="holds no frame from 4 s on"):
        replayed(VERSION_1, start=4)


def test_the_mcap_library_reads_every_channel(tmp_path):
    path = record(tmp_path, seed=7)
    assert [(row["frame"], row["captured"]) for row in read(path, "camera")] == [(n, 1000 + n) for n in (2, 3, 5, 9)]
    assert read(path, "count")[0] == {"frame": 2, "time": 0.08, "captured": 1002, "message": 2}
    assert [row["text"] for row in read(path, "(actions)")] == [CLICK.text, CHANGE.text]
    with path.open("rb") as file:
        reader = make_reader(file)
        assert reader.get_summary().statistics.message_count == 14
        facts = FACTS | {"version": "2", "seed": "7", "interactive": "true", "adjustments": "{}"}
        assert next(reader.iter_metadata()).metadata == facts


def test_arrays_and_digits_are_kept_whole(tmp_path):
    @dataclass(frozen=True)
    class Found:
        score: float
        points: np.ndarray

    points = np.random.default_rng(0).random((3000, 2))[::2]
    with Harness(Record, folder=tmp_path) as harness:
        harness.step(found=Found(1 / 3, points))
    (row,) = read(tmp_path / "recording.mcap", "found")
    array = row["message"]["points"]
    assert row["message"]["score"] == 1 / 3
    assert np.array_equal(np.frombuffer(array["data"], array["dtype"]).reshape(array["shape"]), points)


def test_jpeg_frames_and_the_choice_of_channel(tmp_path):
    dark, light = (Frame(np.full((16, 24, 3), level, np.uint8), 0, 0.0) for level in (40, 200))
    with Harness(Record, folder=tmp_path, codec="jpeg") as harness:
        harness.step(dark=dark, light=light)
    path = tmp_path / "recording.mcap"
    assert read(path, "dark")[0]["data"].startswith(b"\xff\xd8")
    (frame,) = run_source(Video, uri=str(path), channel="light", scale=0.5)
    assert (frame.size, frame.image.mean()) == ((12, 8), 200)
    for channel in (None, "grey"):
        with pytest.raises(EngineError, match=r"'dark', 'light'.*node.channel"):
            run_source(Video, uri=str(path), channel=channel)


def test_another_seed_is_warned_of(caplog):
    with caplog.at_level(logging.WARNING):
        replayed(VERSION_1)
        assert not caplog.text
        replayed(VERSION_1, seed=3)
    assert "--seed 0" in caplog.text


def test_a_restart_writes_beside_the_first_file(tmp_path):
    before = record(tmp_path).read_bytes()
    assert record(tmp_path, restarted=True).read_bytes() == before
    assert replayed(tmp_path / "recording-2.mcap")[-1] == 9


def test_memory_stays_flat(tmp_path):
    with Harness(Record, folder=tmp_path) as harness:
        harness.step(count=0)
        tracemalloc.start()
        for count in range(2000):
            harness.step(count=count)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < 50_000


@pytest.mark.parametrize("compression", [None, *CompressionType])
def test_no_cut_or_changed_byte_gives_a_wrong_frame_or_a_traceback(tmp_path, compression):
    sound = rewritten(VERSION_1, tmp_path / "other.mcap", compression=compression) if compression else VERSION_1
    whole = sound.read_bytes()
    path = tmp_path / "broken.mcap"
    for at in range(0, len(whole), 7):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :]):
            path.write_bytes(data)
            try:
                assert replayed(path) == [2, CHANGE, 3, CLICK, 5, 9]
            except EngineError as error:
                assert "broken.mcap" in str(error)


def test_foreign_newer_and_missing_files_are_refused(tmp_path):
    (tmp_path / "text.mcap").write_text("no recording")
    writer = Writer(str(tmp_path / "robot.mcap"))
    writer.start()
    writer.finish()
    ChunkFile(tmp_path / "newer.mcap", {"version": "3"}).close()
    causes = {"text": "is not an MCAP", "robot": "was not written by", "newer": "has format version 3", "no": "cannot"}
    for name, cause in causes.items():
        with pytest.raises(EngineError, match=f"{name}.mcap {cause}"):
            replayed(tmp_path / f"{name}.mcap")


@pytest.mark.parametrize("codec", [pixels.LOSSLESS, pixels.JPEG])
@pytest.mark.parametrize(("side", "cause"), [(10**6, "16,384 px"), (16_000, "do not match"), (-1, "its size")])
def test_a_false_size_is_refused(tmp_path, codec, side, cause):
    file = ChunkFile(tmp_path / "false.mcap", FACTS)
    frame = {"frame": 0, "time": 0.0, "width": side, "height": side, "codec": codec}
    data = msgpack.packb(frame | {"data": pixels.encode(picture(0), codec, 90)})
    file.add(file.add_channel("camera", "frames"), 0, 0.0, data)
    file.close()
    with pytest.raises(EngineError, match=cause):
        replayed(tmp_path / "false.mcap")


@pytest.mark.cold
def test_a_killed_run_replays_what_it_wrote_and_ends_with_status_1(tmp_path):
    config = write(
        tmp_path,
        source={"type": "video", "params": {"scale": 0.1, "loop": True}},
        recorder={"type": "record", "inputs": {"camera": "source"}},
    )
    path = tmp_path / "killed" / "recording.mcap"
    with running(config, path.parent, "--headless", "--mode", "live") as process:
        wait_for(lambda: path.exists() and path.stat().st_size > 100_000)
        # Workers that outlived their parent would close the file properly.
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for worker in family:
            worker.suspend()
        for worker in family:
            worker.kill()
    numbers = []
    with path.open("rb") as file, pytest.raises((EndOfFile, struct.error, CRCValidationError)):
        for _, _, message in NonSeekingReader(file, validate_crcs=True).iter_messages("camera", log_time_order=False):
            numbers.append(message.sequence)
    config = write(
        tmp_path,
        source={"type": "video"},
        seen={"type": "csv_writer", "inputs": {"message": "source"}},
        copy={"type": "video_writer", "inputs": {"frame": "source"}},
    )
    result = run(config, tmp_path / "again", "-i", path)
    assert result.returncode == 1
    assert "recording.mcap is cut off" in result.stderr
    assert len(numbers) > 2
    assert [int(row["frame"]) for row in table(tmp_path / "again" / "seen.csv")] == numbers
