"""Decoded frames keep their planes, and nobody can tell but by the speed."""

import av
import cv2
import numpy as np
import pytest

import engine
from nodes import GrabCut, HsvMask, Overlay, ParticleFilter, Video, VideoWriter
from nodes.messages import Box, Mask, Track
from nodes.video import demo
from tests.nodes.video import media

CODINGS = {"BT.601": (6, 1), "BT.709": (1, 1), "BT.601 full": (6, 2), "BT.709 full": (1, 2)}
TURNS = {0: lambda image: image, 90: np.rot90, 180: lambda image: image[::-1, ::-1]}


def clip(path, images, coding="BT.709", turn=0):
    def prepare(video):
        video.colorspace, video.color_range = CODINGS[coding]
        video.set_display_rotation(turn)

    return media.write(path, images, prepare=prepare, options={"crf": "12"})


def colourful(count=2):
    return [cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8), (300, 200))] * count


@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("coding", CODINGS)
def test_the_image_is_ffmpegs(tmp_path, coding, turn):
    file = clip(tmp_path / "clip.mp4", colourful(), coding, turn)
    for frame, expected in zip(Video(uri=file), media.read(file)[1], strict=True):
        assert frame.picture.planes and np.array_equal(frame.image, TURNS[turn](expected))


def test_a_hardware_decoders_layout_gives_the_same_image(tmp_path):
    images = []
    for layout in ("nv12", "yuv420p"):
        with av.open(str(file := tmp_path / f"{layout}.nut"), "w") as output:
            stream = output.add_stream("rawvideo", 30, width=300, height=200, pix_fmt=layout)
            planar = av.VideoFrame.from_ndarray(colourful()[0], "bgr24").reformat(format="yuv420p")
            output.mux(stream.encode(planar.reformat(format=layout)))
        images += [frame.image for frame in Video(uri=str(file)) if frame.picture.planes]
    assert np.array_equal(*images)


@pytest.mark.parametrize(
    "choice, reason",
    [
        ("CUDA:99", "no CUDA:99 device"),
        ("cuda:first", "no cuda:first device"),
        ("cdua", "this FFmpeg has no cdua"),
        ("qsv", "this FFmpeg has no qsv decoding. Choose from: auto, cuda."),
    ],
)
def test_without_the_device_the_cpu_decodes_and_says_so(tmp_path, caplog, choice, reason):
    file = media.write(tmp_path / "clip.mp4", 5)
    assert [media.number_in(frame.image) for frame in Video(uri=file, hardware=choice)] == list(range(5))
    assert f"Decoding on the CPU, since {reason}" in caplog.text


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("planes") / "demo.mp4", [demo.basketball().render(n) for n in range(20)])


def test_planes_and_arrays_give_the_same_results_wherever_nodes_run(shots):
    mask = HsvMask()
    tracker = ParticleFilter()
    refiner = GrabCut()
    expected = []
    for frame in Video(uri=shots):
        bare = frame.with_image(frame.image)
        tracks = tracker(bare, mask(bare)).tracks
        expected.append((tracks, [segment.area for segment in refiner(bare, tracks)]))
    assert expected[-1][1]
    for process in ("main", "other"):
        pipeline = engine.Pipeline()
        source = pipeline.add("source", Video(uri=shots))
        masks = pipeline.add("mask", HsvMask(), frame=source)
        found = pipeline.add(tracker.context.name, ParticleFilter(), frame=source, mask=masks, process=process)
        cut = pipeline.add("refiner", GrabCut(), frame=source, tracks=found.tracks)
        results = engine.stream(pipeline, [found.tracks, cut])
        assert [(tracks, [segment.area for segment in segments]) for tracks, segments in results] == expected


@pytest.mark.parametrize("coding", CODINGS)
def test_the_overlay_draws_on_planes_as_on_an_image(tmp_path, coding):
    (frame,) = Video(uri=clip(tmp_path / "clip.mp4", [cv2.resize(colourful()[0], (1280, 720))], coding))
    before = frame.picture.planes.y.copy()
    drawing = {
        "tracks": (Track(0, 0.0, "tracking", 300, 200, 200, 200, 0.9, id=1),),
        "mask": Mask(np.full((2, 2), 255, np.uint8), Box(800, 100, 200, 200)),
    }
    on_planes = Overlay()(frame, **drawing)
    on_image = Overlay()(frame.with_image(frame.image), **drawing)
    assert on_planes.picture.planes and np.array_equal(frame.picture.planes.y, before)
    assert np.array_equal(on_planes.image[420:], frame.image[420:])
    blurred = (cv2.blur(drawn.image, (8, 8)) for drawn in (on_planes, on_image))
    assert cv2.absdiff(*blurred).max() < 24 < cv2.absdiff(on_planes.image, frame.image)[150, 900].max()


@pytest.mark.parametrize("coding", CODINGS)
def test_a_written_video_keeps_its_colours_whether_frames_are_planes_or_arrays(tmp_path, monkeypatch, coding):
    monkeypatch.chdir(tmp_path)
    frames = list(Video(uri=clip(tmp_path / "clip.mp4", colourful(4), coding)))
    with VideoWriter(file="copy.mp4", crf=10) as writer:
        for frame in frames:
            writer(frame.with_image(frame.image) if frame.index % 2 else frame)
    written = media.read(next(tmp_path.rglob("copy.mp4")))[1]
    assert len(written) == 4 and max(cv2.absdiff(image, frames[0].image).mean() for image in written) < 3
