"""Clicks, keys and saved targets."""

import logging

import cv2
import numpy as np
import pytest

from engine import EngineError, Frame
from engine.kit.picture import Picture
from engine.testing import Harness, frames, run_node
from nodes.messages import Box, Click, Key, Select
from nodes.track.history import History, Observation
from nodes.track.node import ParticleFilter
from nodes.track.object.growing import grow_box

TOY = Box(200, 120, 60, 80)
ROOM = cv2.resize(np.random.default_rng(0).integers(90, 150, (18, 32, 3), np.uint8), (640, 360))


def scene(box=None, scale=1.0):
    """A blue toy with a face, in a mottled room."""
    image = ROOM.copy()
    if box:
        toy = np.full((80, 60, 3), (200, 70, 20), np.uint8)
        toy[15:25, 10:20] = toy[15:25, 40:50] = toy[55:62, 15:45] = 30, 200, 230
        image[box.y : box.y + box.h, box.x : box.x + box.w] = cv2.resize(toy, (box.w, box.h))
    return cv2.resize(image, None, fx=scale, fy=scale)


def assert_near(found, box, scale=1.0):
    assert found
    assert np.allclose(np.divide(tuple(found), scale), tuple(box), atol=box.w / 5)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    with Harness(ParticleFilter, folder=folder, box=[*TOY]) as tracker:
        for frame in frames([scene(TOY)] * 8):
            tracker.step(frame=frame)
        tracker.control(Key("s"))
    assert [path.name for path in folder.iterdir()] == ["target.npz"]
    return folder / "target.npz"


@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_a_click_grows_to_the_object(scale):
    assert_near(grow_box(scene(TOY, scale), 215 * scale, 160 * scale), TOY, scale)


def test_a_click_on_nothing_gives_a_square_inside_the_picture():
    assert grow_box(np.full((200, 300, 3), 90, np.uint8), 300, 100) == Box(276, 88, 24, 24)


def test_a_click_belongs_to_the_frame_that_was_seen_even_at_another_size():
    with Harness(ParticleFilter, method="object") as tracker:
        for frame in frames([scene(TOY, 2)] * 2 + [scene(TOY, 0.5)] * 3):
            if frame.index == 3:
                tracker.control(Click(460, 320, 1))
            track = tracker.step(frame=frame).track
    assert_near(track.box, TOY, 0.5)


@pytest.mark.parametrize("x", [-1, 641, float("nan")])
def test_a_click_outside_leaves_the_target_alone(x, caplog):
    with Harness(ParticleFilter, box=[*TOY]) as tracker:
        tracker.step(frame=Frame(scene(TOY), 0, 0))
        tracker.control(Click(x, 10))
        assert tracker.step(frame=Frame(scene(TOY), 1, 0.03)).track.id == 1
    assert "outside the 640x360 picture" in caplog.text


def test_keys_toggle_the_mask_and_reset():
    controls = {1: Select(TOY), 2: Key("m"), 3: Key("x"), 4: Key("M"), 5: Key("r"), 7: Click(230, 160)}
    with Harness(ParticleFilter, method="object") as tracker:
        results = []
        for frame in frames([scene(TOY)] * 8):
            if frame.index in controls:
                tracker.control(controls[frame.index])
            results.append(tracker.step(frame=frame))
    assert [result.track.id for result in results] == [None, 1, 1, 1, 1, None, None, 2]
    assert [index for index, result in enumerate(results) if result.mask] == [2, 3]
    assert_near(cv2.boundingRect(results[2].mask.pixels), TOY)


def test_saving_says_how_to_use_the_file_or_that_there_is_no_target(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with Harness(ParticleFilter, folder=tmp_path, box=[*TOY]) as tracker:
        tracker.control(Key("s"))
        assert "no target to save" in caplog.text
        tracker.step(frame=Frame(scene(TOY), 0, 0))
        tracker.control(Key("s"))
    assert f"--set node.target={tmp_path}/target.npz" in caplog.text


@pytest.mark.parametrize("scale", [0.5, 1, 2])
@pytest.mark.parametrize("box", [Box(450, 200, 30, 40), Box(50, 250, 60, 80), Box(400, 100, 120, 160)])
def test_a_saved_target_is_found_at_any_size_and_resolution(saved, box, scale):
    shown = frames([scene(None, scale)] * 5 + [scene(box, scale)] * 20)
    tracks = [result.track for result in run_node(ParticleFilter, shown, target=saved)]
    assert {track.state for track in tracks[:5]} == {"lost"}
    assert_near(tracks[-1].box, box, scale)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"version": 2}, "format version 2"),
        ({"version": "one"}, "not a saved target"),
        ({"pose": np.array([{}], object)}, "damaged"),
        ({"padding": np.zeros(33 << 20, np.uint8)}, "damaged"),
        ({"shape_views": np.zeros(3)}, "shape_views"),
        ({"pose": [1, 1, np.nan, 1]}, "finite"),
        ({"size": [10**6, 0]}, "sizes"),
        ({"first_stretch": 1e9}, "proportions"),
        ({"shape_trust": np.zeros(32)}, "weights"),
    ],
)
def test_an_unfit_target_is_refused(saved, tmp_path, change, fault):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "bad.npz", **(dict(arrays) | change))
    with pytest.raises(EngineError, match=f"bad.npz: .*{fault}"):
        run_node(ParticleFilter, [], target=tmp_path / "bad.npz")


def test_a_missing_or_cut_off_target_is_refused(saved, tmp_path):
    with pytest.raises(EngineError, match="No such file"):
        run_node(ParticleFilter, [], target=tmp_path / "cut.npz")
    (tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:5000])
    with pytest.raises(EngineError, match="damaged"):
        run_node(ParticleFilter, [], target=tmp_path / "cut.npz")


def test_the_history_spans_a_second():
    history = History()
    for index in range(100):
        history.record(Observation(index, index / 32, Picture(np.zeros((2, 2, 3), np.uint8))))
    assert history.from_frame(0)[0].frame == 67
