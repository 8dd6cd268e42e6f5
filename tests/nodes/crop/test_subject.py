"""Whom a reframed video follows, and the camera that knows what is coming."""

from dataclasses import replace

import numpy as np
import pytest

from engine import Frame
from engine.kit.picture import Picture
from engine.testing import run_node
from nodes.crop.director import Director
from nodes.crop.node import MainSubject, Reframe
from nodes.crop.opening import FrameTracks
from nodes.crop.protected import find_protected
from nodes.crop.reframer import Reframer, aim_at
from nodes.crop.windows import candidates
from nodes.messages import Box, Detection, Framing, Track
from tests.nodes.crop.test_reframe import scene

PICTURE = Picture(scene())
WINDOW = 202


def thing(identity, x, label="person", size=(50, 150), vx=0.0, y=150):
    return Track(0, 0, "tracking", x - size[0] / 2, y, *size, 0.9, vx, 0.0, identity, label)


def chosen(frames, **inputs):
    steps = [
        {"frame": Frame(PICTURE.image, index, index / 30), "things": tuple(each)} for index, each in enumerate(frames)
    ]
    return run_node(MainSubject, [step | inputs for step in steps])


def test_a_person_comes_before_a_larger_car_and_furniture_is_nobody():
    assert (
        chosen([[thing(1, 200, "car", (120, 90)), thing(2, 400), thing(3, 320, "couch", (300, 200))]])[0].track.id == 2
    )
    assert chosen([[thing(3, 320, "couch")]])[0].track.state == "lost"


def test_the_subject_is_kept_past_a_rival_and_given_up_only_for_a_far_greater_one():
    first = thing(1, 200)
    similar = thing(2, 450, size=(60, 180))
    great = thing(3, 420, size=(170, 300), y=20)
    ids = [each.track.id for each in chosen([[first]] * 5 + [[first, similar]] * 90 + [[first, great]] * 140)]
    assert (set(ids[:210]), ids[-1]) == ({1}, 3)


def test_someone_who_passes_close_by_is_not_followed():
    frames = [[thing(1, 200)]] * 5 + [[thing(1, 200), thing(3, 420, size=(170, 300), y=20)]] * 90
    assert {each.track.id for each in chosen(frames + [[thing(1, 200)]] * 60)} == {1}


def test_a_speck_in_the_background_soon_gives_way():
    speck = thing(1, 100, size=(12, 30))
    near = thing(2, 420)
    assert chosen([[speck]] * 5 + [[speck, near]] * 55)[-1].track.id == 2


def test_a_ball_leads_only_once_it_has_moved_free_and_a_selection_always():
    def ball(x, vx):
        return thing(9, x, "sports ball", (16, 16), vx, y=200)

    held = [[thing(1, 200), ball(205, 300)]] * 20
    thrown = [[thing(1, 200), ball(250 + 10 * n, 300)] for n in range(20)]
    found = chosen(held + thrown)
    assert (found[19].track.id, found[-1].track.id) == (1, 9)
    assert thing(1, 200).box in found[-1].framing.boxes
    assert chosen(held + thrown, selected=thing(5, 500))[-1].track.id == 5


def test_a_spot_on_a_scoreboard_is_no_ball_although_the_scene_pans_past_it():
    jitter = np.random.default_rng(0).normal(0, 0.5, 60)
    frames = [[thing(1, 200), thing(9, 500 + x, "sports ball", (8, 8), vx=300)] for x in jitter]
    assert {each.track.id for each in chosen(frames)} == {1}


def unseen(track):
    return replace(track, state="coasting", confidence=0.05)


def test_an_unseen_subject_passes_to_its_new_track_but_not_to_its_neighbour():
    own = thing(1, 300)
    neighbour = thing(2, 360, size=(45, 140))
    frames = [[own, neighbour]] * 5 + [[unseen(own), neighbour]] * 10 + [[unseen(own), neighbour, thing(3, 170)]] * 5
    assert [each.track.id for each in chosen(frames)] == [1] * 15 + [3] * 5


def directed(frames, detections=None):
    """With a second's look ahead."""
    detections = detections or [()] * len(frames)
    seen = [FrameTracks(index / 30, each, None, PICTURE, detections[index]) for index, each in enumerate(frames)]
    director = Director(True, True)
    return [director.direct(seen[index : index + 31], None, index == 0) for index in range(len(seen))]


def test_a_subject_that_will_be_seen_again_is_not_given_up_for_a_second_box_on_it():
    own = thing(1, 300)
    double = thing(2, 305, "bicycle")
    frames = [[own, double]] * 20 + [[unseen(own), double]] * 5 + [[own, double]] * 30
    assert {track.id for track, _ in directed(frames)} == {1}


def test_a_subject_that_is_found_late_is_traced_back_to_the_shots_start():
    results = directed([[thing(1, 500 - 10 * index)] if index >= 9 else [] for index in range(30)])
    assert [framing.boxes[-1].centre[0] for _, framing in results] == pytest.approx(range(500, 200, -10))
    assert [track is not None for track, _ in results[:9]] == [False] * 5 + [True] * 4


def test_the_subject_has_the_detectors_boxes_and_is_only_predicted_beyond_them():
    boxes = [Box(275, 150, 50 + 4 * index, 150) for index in range(10)]
    detections = [(Detection(box, 0.9, "person"),) if index % 3 == 0 else () for index, box in enumerate(boxes)]
    tracks = [track for track, _ in directed([[thing(1, 300)]] * 12, detections + [()] * 2)]
    assert [track.w for track in tracks[:10]] == pytest.approx([box.w for box in boxes])
    assert [track.state for track in tracks[9:]] == ["tracking", "coasting", "coasting"]


@pytest.mark.parametrize("side", [-1, 1])
def test_a_running_animal_has_its_head_in_front(side):
    head, body = chosen([[thing(1, 320, "dog", (400, 150), vx=300 * side)]] * 40)[-1].framing.boxes
    assert side * (head.centre[0] - body.centre[0]) > 130


RED = (40, 40, 190)
BLUE = (170, 90, 40)
GREEN = (60, 160, 60)


def subjects_colours(*shots):
    """Each shot lists its people as (colour, x, height), and has a background and ids of its own."""
    steps = []
    colours = {}
    for number, people in enumerate(shots):
        image = scene(number)
        things = []
        for colour, x, height in people:
            image[40 : 40 + height, x - 30 : x + 30] = np.multiply(colour, 1 - 0.08 * (number % 2))
            things.append(thing(len(colours), x, size=(60, height), y=40))
            colours[len(colours)] = colour
        for _ in range(20):
            steps.append({"frame": Frame(image, len(steps), len(steps) / 30), "things": tuple(things)})
    found = [colours[each.track.id] for each in run_node(MainSubject, steps)]
    assert found == [colour for colour in found[::20] for _ in range(20)]
    return found[::20]


def test_the_subject_is_recognised_after_each_cut_although_the_other_looms_larger():
    first = [(RED, 300, 280), (BLUE, 500, 150)]
    second = [(RED, 480, 150), (BLUE, 300, 280)]
    assert subjects_colours(first, second, first, second) == [RED] * 4


def test_a_shot_of_someone_else_does_not_displace_the_subject():
    both = [(RED, 480, 150), (BLUE, 300, 280)]
    assert subjects_colours([(RED, 300, 280)], [(BLUE, 300, 280)], both) == [RED, BLUE, RED]


def test_among_strangers_the_most_important_is_chosen():
    assert subjects_colours([(RED, 300, 280)], [(GREEN, 480, 150), (BLUE, 300, 280)]) == [RED, BLUE]


def test_a_group_is_held_together_where_it_fits():
    [found] = chosen([[thing(1, 320), thing(2, 400), thing(3, 100)]])
    aim = aim_at(found.framing, 0, WINDOW)
    assert (aim.centre, aim.wider_centre - aim.wider_radius, aim.wider_centre + aim.wider_radius) == (320, 295, 425)


def planned(centres, rate=30, cuts=()):
    reframer = Reframer(Reframe(), 9 / 16, None, 0)
    path = []
    framings = [
        (index / rate, Framing(() if x is None else (Box(x - 10, 40, 20, 20),), cut=index in cuts))
        for index, x in enumerate(centres)
    ]
    for index, (time, framing) in enumerate(framings):
        path.append(reframer.reframe(PICTURE, time, framing, None, framings[index + 1 :][: int(1.5 * rate)])[1])
    return np.array([each.x + each.w / 2 for each in path]), [index for index, each in enumerate(path) if each.cut]


def test_a_clip_opens_on_a_subject_that_is_found_late():
    assert planned([None] * 20 + [500] * 40)[0] == pytest.approx(500, abs=15)


@pytest.mark.parametrize("rate", [12, 30, 60])
def test_the_camera_sets_off_in_time_and_gently(rate):
    centres = np.interp(np.arange(4 * rate) / rate, [1.5, 2.1], [120, 520])
    path, cuts = planned(centres, rate)
    assert np.abs(path - centres).max() < WINDOW / 2 - 10
    assert np.abs(np.diff(path, 2)).max() * rate**2 < 1.05 * 0.4 * 6 * 640
    assert cuts == [0]


def test_a_trembling_subject_gives_a_still_window():
    assert np.ptp(planned(300 + np.random.default_rng(0).normal(0, 6, 120))[0]) < 1


def test_the_camera_jumps_only_at_a_cut_that_moves_the_subject():
    assert planned([120] * 30 + [130] * 30 + [520] * 30, cuts=(30, 60))[1] == [0, 60]
    path, cuts = planned([120] * 45 + [None] * 20 + [520] * 45)
    assert (cuts, np.abs(np.diff(path)).max() < 30, path[-1]) == ([0], True, pytest.approx(520, abs=25))


def test_a_crop_keeps_the_head_of_someone_who_leans():
    class Network:
        def detect(self, image, threshold):
            return (Detection(Box(150, 60, 340, 300), 0.9, "person"),)

    image = np.full((360, 640, 3), 200, np.uint8)
    image[180:, 160:480] = (120, 40, 40)
    image[70:180, 390:470] = (90, 130, 190)
    for left, top, right, _ in find_protected(image, Network()).least_harmful(candidates(202 / 640)) * (
        640,
        360,
        640,
        360,
    ):
        assert left <= 390 < 470 <= right
        assert top <= 70
