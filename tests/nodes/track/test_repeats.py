"""Footage whose pictures repeat, and scenes that only look so."""

import io
from functools import cache

import av
import cv2
import numpy as np
import pytest

from engine.testing import Harness, frames
from nodes.colour.node import HsvMask
from nodes.track.node import ParticleFilter
from nodes.video.demo import Ball, Scene, bouncing
from nodes.vision.flights import FlightFinder
from nodes.vision.repeats import Cadence

GREEN = (40, 180, 40)
SIZE = (480, 270)
THROW = bouncing((30, 200), (360, -550), floor=250, gravity=1000)
every_method = pytest.mark.parametrize("method", ["evidence", "object", "colour", "centroid"])


def scene(path, rate=30, radius=14, **options):
    return Scene([Ball(path, radius, GREEN, spin=0)], SIZE, rate, rate, **options)


@cache
def converted(rate, to):
    """A second's throw at another frame rate, after lossy coding."""
    throw = scene(THROW, rate)
    file = io.BytesIO()
    with av.open(file, "w", "mp4") as clip:
        stream = clip.add_stream("libx264", to, {"crf": "23", "threads": "1"}, width=SIZE[0], height=SIZE[1])
        for index in range(to):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(throw.render(index * rate // to), format="bgr24")))
        clip.mux(stream.encode())
    file.seek(0)
    with av.open(file, "r") as clip:
        return frames([frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0)], to)


def follow(shown, method, first):
    box = [*first.truth(0)[0].box] if method == "object" else None
    with (
        Harness(HsvMask, colour="green", size=None) as masks,
        Harness(ParticleFilter, method=method, box=box) as tracker,
    ):
        return [tracker.step(frame=frame, mask=masks.step(frame=frame)).track for frame in shown]


def flights_of(tracks):
    finder = FlightFinder()
    return [flight for track in tracks for flight in finder.add([track])] + finder.finish()


@every_method
@pytest.mark.parametrize(("rate", "to"), [(30, 60), (24, 30), (24, 60)])
def test_converted_footage_gives_the_true_velocity(method, rate, to):
    tracks = follow(converted(rate, to), method, scene(THROW))
    assert [track.frame for track in tracks] == list(range(to))
    assert [track.vx for track in tracks[to // 2 :]] == pytest.approx([360] * (to // 2), abs=45)
    assert {track.id for track in tracks} - {None} == {1}


def test_converted_footage_gives_the_same_flight():
    (original,), (doubled,) = (flights_of(follow(converted(30, to), "evidence", None)) for to in (30, 60))
    assert doubled.apex[1:4] == pytest.approx(original.apex[1:4], rel=0.02)
    assert len(doubled.path) == pytest.approx(len(original.path), abs=1)


def test_a_pointer_that_moves_in_every_frame_does_not_matter():
    images = [cv2.circle(f.image.copy(), (5 * f.index, 260), 6, (255, 255, 255), -1) for f in converted(30, 60)]
    assert [track.vx for track in follow(frames(images, 60), "evidence", None)[20:]] == pytest.approx(
        [360] * 40, abs=30
    )


@every_method
@pytest.mark.parametrize("noise", [0, 1.3])
def test_a_ball_that_stops_loses_its_velocity(method, noise):
    stopping = scene(lambda time: (30 + 360 * min(time, 0.5), 120), noise=noise)
    tracks = follow(frames(map(stopping.render, range(30))), method, stopping)
    assert tracks[14].vx == pytest.approx(360, abs=30)
    assert all(track.state == "tracking" and abs(track.vx) < 25 for track in tracks[22:])


@pytest.mark.parametrize("method", ["object", "colour"])
def test_a_tiny_slow_ball_is_followed(method):
    creeping = scene(lambda time: (100 + 12 * time, 120), radius=5, noise=0)
    tracks = follow(frames(map(creeping.render, range(30))), method, creeping)
    assert [track.box.centre[0] for track in tracks] == pytest.approx(100 + 0.4 * np.arange(30), abs=1.5)
    assert np.mean([track.vx for track in tracks[10:]]) == pytest.approx(12, abs=4)


def test_frames_lost_at_random_keep_their_timestamps():
    cadence = Cadence()
    gaps = [1] * 9 + [2] + [1] * 12 + [3] + [1] * 8 + [2, 1, 1]
    assert [cadence.step(gap / 30, gap) for gap in gaps] == [gap / 30 for gap in gaps]
