import json
import math

import cv2
import numpy as np
import pytest

import engine
from engine import Refused
from nodes import HsvMask, MultiTracker
from nodes.messages import Box, Mask
from nodes.track.history import Origin
from nodes.track.masked.tracker import ClosedTracker
from nodes.track.settings.masked import PopulationSettings


def mask_of(*discs, scale=1):
    """Discs of x, y and radius, in a picture of 400 by 200."""
    pixels = np.zeros((200 // scale, 400 // scale), np.uint8)
    for x, y, radius in discs:
        cv2.circle(pixels, (round(x / scale), round(y / scale)), round(radius / scale), 255, cv2.FILLED)
    return Mask(pixels, Box(0, 0, 400, 200))


def follow(masks, **params):
    with MultiTracker(**params) as tracker:
        return [tracker(mask=mask) for mask in masks]


def id_at(tracks, x, y):
    nearest = min(tracks, key=lambda track: math.dist(track.box.centre, (x, y)))
    assert math.dist(nearest.box.centre, (x, y)) < 5
    return nearest.id


@pytest.mark.parametrize("count", [None, 2])
@pytest.mark.parametrize("seed", range(4))
def test_two_that_brush_past_each_other_are_split_and_keep_their_ids(count, seed):
    speed, gap = np.random.default_rng(seed).uniform((2, 12), (4, 20))
    pairs = [[(200 - speed * step, 90, 12), (200 + speed * step, 90 + gap, 12)] for step in range(-30, 30)]
    results = follow([mask_of(*pair, scale=1 + seed % 2) for pair in pairs], count=count)
    ids = {
        tuple(id_at(tracks, *disc[:2]) for disc in pair) for tracks, pair in list(zip(results, pairs, strict=True))[5:]
    }
    assert ids in ({(1, 2)}, {(2, 1)})


def test_with_a_count_a_hidden_animal_waits_where_it_was_and_returns_under_its_id():
    results = follow(
        [mask_of((50, 50, 10), (300, 100, 10))] * 20
        + [mask_of((50, 50, 10))] * 300
        + [mask_of((50, 50, 10), (200, 170, 10))] * 10,
        count=2,
    )
    hidden = id_at(results[0], 300, 100)
    assert [track.state for track in results[300] if track.id == hidden] == ["coasting"]
    assert id_at(results[300], 300, 100) == id_at(results[-1], 200, 170) == hidden


def test_with_a_count_a_start_on_a_speck_corrects_itself():
    speck = 350, 20, 2
    results = follow([mask_of(speck, (50, 50, 10))] * 30 + [mask_of(speck, (50, 50, 10), (200, 99, 10))] * 10, count=2)
    assert {id_at(results[-1], 50, 50), id_at(results[-1], 200, 99)} == {1, 2}


def test_with_a_count_flicker_is_not_kept_as_an_animal():
    assert follow([mask_of((50, 50, 3))] * 3 + [mask_of()] * 30, count=1)[-1] == ()


def test_with_a_count_a_hand_in_the_arena_takes_no_id():
    walk = [[(20 + 4 * step, 30, 8)] for step in range(40)]
    results = follow([mask_of(*discs) for discs in walk] + [mask_of(*walk[-1], (300, 130, 60))] * 45, count=1)
    assert id_at(results[-1], *walk[-1][0][:2]) == 1


def test_two_that_came_in_touching_get_an_id_each_once_they_part():
    pairs = [[(200 - max(step, 0), 90, 12), (220 + max(step, 0), 90, 12)] for step in range(-20, 30)]
    for count in None, 2:
        tracks = follow([mask_of(*pair) for pair in pairs], count=count)[-1]
        assert len({id_at(tracks, *disc[:2]) for disc in pairs[-1]}) == len(tracks) == 2


def test_ids_outlast_a_restart_and_a_change_of_size():
    before = ClosedTracker(2, PopulationSettings())
    before.update(Origin(0, 0.0), mask_of((50, 50, 12), (300, 100, 10)))
    after = ClosedTracker(2, PopulationSettings())
    after.restore(json.loads(json.dumps(before.to_json())))
    tracks = after.update(Origin(9, 0.3), mask_of((60, 50, 10), (290, 100, 12), scale=2))
    assert (id_at(tracks, 60, 50), id_at(tracks, 290, 100)) == (1, 2)


@pytest.mark.parametrize("count", [None, 1, 7])
def test_random_masks_give_finite_tracks_with_distinct_ids(count):
    random = np.random.default_rng(0)
    masks = [mask_of(*random.uniform(0, (400, 200, 30), (random.integers(12), 3))) for _ in range(150)]
    masks[70] = Mask(np.zeros((0, 0), np.uint8), Box(0, 0, 0, 0))
    for tracks in follow(masks, count=count):
        assert len({track.id for track in tracks}) == len(tracks) <= (count or 99)
        assert all(math.isfinite(sum(track.box) + track.vx + track.vy) for track in tracks)


def test_snow_does_not_end_the_run():
    flakes = np.zeros((400, 400), np.uint8)
    flakes[::4, ::4] = 255
    assert len(follow([Mask(flakes, Box(0, 0, 400, 400))] * 5)[-1]) == 1000


def test_a_count_is_refused_for_detections():
    with pytest.raises(Refused, match="count needs a mask"):
        MultiTracker(count=2)(np.array([[0, 0, 9, 9]]))


def coloured(step):
    """Two red discs that are waved quickly, and a blue one that crosses one of them."""
    swing = 120 * math.sin(step / 5)
    discs = {"red": [(200 + swing, 40), (200 - swing, 150)], "blue": [(20 + 6 * step, 165)]}
    image = np.full((200, 400, 3), 90, np.uint8)
    for name, centres in discs.items():
        for x, y in centres:
            cv2.circle(image, (round(x), y), 16, (20, 20, 220) if name == "red" else (220, 60, 20), cv2.FILLED)
    return image, discs


def test_the_colour_pipeline_follows_several_objects_of_several_colours():
    images, truths = zip(*map(coloured, range(60)), strict=True)
    settings = {"mask": {"colour": "Red, blue,green"}, "tracker": {"targets": 2}}
    results = list(engine.stream("colour", "tracker.followed", input=iter(images), mode="lossless", **settings))
    ids = set()
    for tracks, truth in zip(results, truths, strict=True):
        assert [track.label for track in tracks] == ["red", "red", "blue", "blue", "green", "green"]
        assert [track.state for track in tracks] == ["tracking"] * 3 + ["lost"] * 3
        reds = sorted(tracks[:2], key=lambda track: track.y)
        for track, centre in zip([*reds, tracks[2]], truth["red"] + truth["blue"], strict=True):
            assert math.dist(track.box.centre, centre) < 8
        ids.add((reds[0].id, reds[1].id, tracks[2].id))
    assert len(ids) == 1


def test_a_count_is_for_each_colour():
    mask = HsvMask(colour=["red", "blue"])(coloured(0)[0])
    assert [(track.id, track.label) for track in MultiTracker(count=1)(mask=mask)] == [(1, "red"), (2, "blue")]


def test_several_colours_take_no_hue():
    with pytest.raises(Refused, match="for one colour"):
        HsvMask(colour=["red", "blue"], hue=(0, 9))
