"""Damage that FFmpeg's HEVC and JPEG decoders do not report."""

import random
import zlib
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from engine import EngineError
from nodes.video.node import Video
from tests.nodes.video.media import number_in, numbered, write
from tests.nodes.video.test_source import pretend_cores

HEVC = {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=8:wpp=0"}}
JPEG = {"codec": "mjpeg", "prepare": lambda video: setattr(video, "pix_fmt", "yuvj420p")}


def textures(count):
    noise = np.random.default_rng(0).integers(256, size=(count, 48, 64, 3), dtype=np.uint8)
    return [cv2.resize(image, (256, 192)) for image in noise]


def packets_of(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


def outcome(path):
    try:
        return tuple(zlib.crc32(frame.image) for frame in Video(uri=path))
    except EngineError as error:
        assert "damaged" in str(error)
        return "reported"


@pytest.mark.parametrize("cores", [1, 8])
@pytest.mark.parametrize(("name", "encoding"), [("a.mp4", HEVC), ("a.hevc", HEVC), ("a.avi", JPEG)])
def test_a_picture_that_ends_early_is_reported(tmp_path, monkeypatch, name, encoding, cores):
    pretend_cores(monkeypatch, cores)
    path = write(tmp_path / name, textures(12), **encoding)
    whole = Path(path).read_bytes()
    assert len(outcome(path)) == 12
    outcomes = []
    for position, size in packets_of(path)[1:]:
        middle = position + size // 2
        Path(path).write_bytes(whole[:middle] + random.Random(position).randbytes(256) + whole[middle + 256 :])
        outcomes.append({outcome(path) for _ in range(3)})
    assert {"reported"} in outcomes
    assert all(len(each) == 1 or "reported" in each for each in outcomes)


def test_a_lost_reference_frame_is_reported(tmp_path):
    path = write(tmp_path / "a.mp4", textures(8), **HEVC)
    position, _ = packets_of(path)[1]
    with Path(path).open("r+b") as file:
        file.seek(position + 6)
        file.write(bytes(4))
    assert outcome(path) == "reported"


@pytest.mark.parametrize("encoding", [HEVC, JPEG])
def test_a_sound_video_that_returns_to_earlier_pictures_is_not_reported(tmp_path, encoding):
    numbers = [0, 255, 0, 0, 255, 255, 0, 255] * 4
    path = write(tmp_path / "a.mkv", [numbered(number, (256, 192)) for number in numbers], **encoding)
    assert [number_in(frame.image) for frame in Video(uri=path)] == numbers


def test_a_recording_may_begin_between_key_frames(tmp_path):
    path = write(tmp_path / "a.ts", 24, **HEVC)
    position, _ = packets_of(path)[2]
    whole = Path(path).read_bytes()
    Path(path).write_bytes(whole[: packets_of(path)[0][0]] + whole[position:])
    assert [number_in(frame.image) for frame in Video(uri=path)] == list(range(8, 24))
