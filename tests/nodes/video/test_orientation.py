"""`rotate`, `mirror` and deinterlacing, which every kind of input shares."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from engine.testing import Harness, run_source
from nodes.video.node import Video
from tests.nodes.video.media import write
from tests.servers import MjpegServer

TOP_FIRST = 2
BOTTOM_FIRST = 3


def marked():
    image = np.zeros((64, 128, 3), np.uint8)
    image[:16, :48] = 255
    return image


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("name", ["a.mp4", "a.png"])
def test_a_picture_is_turned_clockwise_and_then_mirrored(tmp_path, name, rotate, mirror):
    cv2.imwrite(str(tmp_path / "a.png"), marked())
    write(tmp_path / "a.mp4", [marked()], prepare=lambda video: video.set_display_rotation(90))
    (plain,) = Video(uri=str(tmp_path / name))
    (frame,) = Video(uri=str(tmp_path / name), rotate=rotate, mirror=mirror)
    assert np.array_equal(frame.image, np.rot90(plain.image, -rotate // 90)[:, :: -1 if mirror else 1])
    assert bool(frame.picture.planes) == bool(plain.picture.planes)


def test_a_stream_is_turned_too():
    with MjpegServer([marked()]) as server:
        (frame,) = run_source(Video, 1, uri=server.url, live=True, rotate=90)
    assert np.array_equal(frame.image > 128, np.rot90(marked(), -1) > 128)


def test_only_quarter_turns_are_taken():
    with pytest.raises(ValueError, match="90"):
        Harness(Video, rotate=45)


def field(moment):
    """A bar that moves 8 px between fields, above fine horizontal lines that stand still."""
    image = np.zeros((96, 192, 3), np.uint8)
    image[:64, 8 * moment : 8 * moment + 32] = 255
    image[80:82] = 255
    image[84:86] = 255
    return image


def write_interlaced(path, codec, order):
    images = [field(2 * number) for number in range(8)]
    later_rows = slice(1 if order == TOP_FIRST else 0, None, 2)
    for number, image in enumerate(images):
        image[later_rows] = field(2 * number + 1)[later_rows]

    def flag(video):
        video.codec_context.field_order = order

    parity = "tff" if order == TOP_FIRST else "bff"
    if codec == "libx264":
        # The encoder takes the order from each frame, where only a filter can set it.
        return _write_flagged_frames(path, images, parity)
    return write(path, images, codec=codec, options={"lossless": "1"}, prepare=flag)


def _write_flagged_frames(path, images, parity):
    frames = [av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p") for image in images]
    graph = av.filter.Graph()
    source = graph.add_buffer(frames[0], time_base="1/30")
    graph.link_nodes(source, graph.add("setfield", parity), graph.add("buffersink"))
    with av.open(str(path), "w") as output:
        video = output.add_stream("libx264", 30, {"crf": "5", "flags": "+ildct"}, width=192, height=96)
        for number, frame in enumerate(frames):
            frame.pts = number
            graph.push(frame)
            output.mux(video.encode(graph.pull()))
        output.mux(video.encode(None))
    return str(path)


@pytest.mark.parametrize("order", [TOP_FIRST, BOTTOM_FIRST])
@pytest.mark.parametrize(("codec", "is_served"), [("libx264", False), ("libx264", True), ("libvpx-vp9", False)])
def test_interlaced_video_shows_its_earlier_field_and_keeps_still_detail(tmp_path, codec, is_served, order):
    path = write_interlaced(tmp_path / "a.mkv", codec, order)
    with MjpegServer([]) as server:
        server.pages["/camera"] = Path(path).read_bytes()
        frames = list(Video(uri=server.url if is_served else path))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(8) / 30, abs=0.001)
    for number, frame in enumerate(frames):
        error = cv2.absdiff(frame.image, field(2 * number))
        assert error[:56].max() < 40
        assert number == 0 or error[72:].max() < 40
