from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from engine import EngineError, Frame, Refused
from nodes import HsvMask, ParticleFilter, Shots
from nodes.messages import Box, MarkHoop, Pan, Track
from nodes.video.demo import Ball, Post, Throw, bouncing
from nodes.video.demo.hoop import Hoop
from tests.nodes.shots.court import GROUND, METRE, RELEASE, court, hoop_of, lone_ball, scored, shots_in, tracked

SWISH = Throw()
RIM = Throw(end="rim")
AIR = Throw(end="air")


@cache
def tracks_of(*throws):
    return tracked(court(*throws))


def assert_measures(shot, throw, playback=1.0):
    assert shot.playback == playback
    assert shot.angle == pytest.approx(throw.angle, abs=2)
    assert shot.speed == pytest.approx(throw.speed, rel=0.04)


def test_a_swish_has_its_release_figures_and_errors():
    (shot,), _ = scored(tracks_of(SWISH))
    across = SWISH.speed * np.cos(np.radians(52))
    up = SWISH.speed * np.sin(np.radians(52))
    entry = np.degrees(np.arctan2(9.81 * SWISH.arrival - up, across))
    assert (shot.shot, shot.release_frame, shot.outcome) == (1, RELEASE * 30, "made")
    truths = {"angle": 52, "speed": SWISH.speed, "rise": up**2 / 2 / 9.81, "entry_angle": entry, "distance": 5}
    for name, truth in truths.items():
        assert abs(getattr(shot, name) - truth) < 2 * getattr(shot, f"{name}_error") < 0.2 * truth, name


@pytest.mark.parametrize("hoop", [None, hoop_of()], ids=["found", "marked"])
@pytest.mark.parametrize(
    ("throw", "outcome", "distance"), [(SWISH, "made", 5), (RIM, "missed", 4.72), (AIR, "missed", 4.2)]
)
def test_outcomes_and_where_the_ball_came_down(throw, outcome, distance, hoop):
    (shot,), _ = scored(tracks_of(throw), hoop=hoop)
    assert (shot.outcome, shot.kind, shot.side) == (outcome, "jump", None)
    assert shot.distance == pytest.approx(distance, abs=0.2)
    assert shot.depth == pytest.approx(distance - 5, abs=0.15)
    assert shot.release_height == pytest.approx(throw.height, abs=0.2)
    assert_measures(shot, throw)


def test_the_ring_is_found_and_shown():
    x, y, w, _ = scored(tracks_of(SWISH))[1][10].board.hoop
    left, top, width, _ = hoop_of()
    assert (x, y, w) == pytest.approx((left, top, width), abs=0.25 * width)


def test_a_lower_ring_lowers_the_release():
    (regular,), (lower,) = (scored(tracks_of(SWISH), ring_height=height)[0] for height in (3.05, 2.6))
    assert regular.release_height - lower.release_height == pytest.approx(0.45, abs=0.1)


def close_view(throw, ring_pixels):
    """Only the hoop, enlarged until its ring is so wide. No shooter is in view."""
    left, top, width, _ = hoop_of()
    scene = court(throw)
    window = np.s_[
        round(top - 2.2 * width) : round(top + 2 * width), round(left - 1.6 * width) : round(left + 2.6 * width)
    ]
    scale = ring_pixels / width
    return [cv2.resize(scene.render(index)[window], None, fx=scale, fy=scale) for index in range(55, 96)]


@pytest.mark.parametrize("ring_pixels", [14, 60, 150])
@pytest.mark.parametrize(("throw", "outcome"), [(SWISH, "made"), (RIM, "missed")])
def test_a_close_view_is_judged_with_no_track_and_no_release(throw, outcome, ring_pixels):
    with Shots() as node:
        for image in close_view(throw, ring_pixels):
            node(image, ())
    assert [(shot.outcome, shot.angle) for shot in node.results()] == [(outcome, None)]


class LayUp(Throw):
    """It is carried up beside the ring, and dropped over its edge."""

    def position(self, time):
        if time >= self.arrival:
            return super().position(time)
        left = self.arrival - max(time, self.arrival - 0.75)
        return self.distance - 1.1 * left, 3.05 + 2.9 * left - 9.81 * left**2 / 2


def test_a_lay_up_counts():
    (shot,) = shots_in(court(LayUp()))
    assert (shot.outcome, shot.kind) == ("made", "layup")


def test_a_ball_that_is_not_orange_is_followed_and_judged():
    scene = court()
    blue = replace(scene, balls=[replace(scene.balls[0], colour=(200, 90, 30))])
    tracks = tracked(blue, network=True)
    in_flight = [(result.track.box, blue.truth(frame.index)[0].box) for frame, result in tracks[45:62]]
    assert all(found and found.iou(truth) > 0.5 for found, truth in in_flight)
    (shot,), _ = scored(tracks)
    assert (shot.outcome, shot.release_frame) == ("made", pytest.approx(RELEASE * 30, abs=2))


def test_the_network_finds_no_ball_outside_a_named_colour():
    scene = court()
    with HsvMask(colour="purple") as mask, ParticleFilter(network=True) as tracker:
        images = map(scene.render, range(30, 62))
        assert {tracker(image, mask(image)).track.state for image in images} == {"lost"}


def test_of_two_hoops_the_one_that_is_shot_at_counts():
    other = Hoop(250, 300, METRE)
    shots, outputs = scored(tracked(court(SWISH, RIM, props=other.parts)))
    assert [shot.outcome for shot in shots] == ["made", "missed"]
    assert outputs[-1].board.hoop.x == pytest.approx(hoop_of()[0], abs=8)


class HighBounce(Throw):
    """It bounces from the ring to far above the board, and comes down through the net."""

    def position(self, time):
        after = time - self.arrival
        if not 0 < after < 1.3:
            return super().position(time if after <= 0 else time - 1.3)
        return self.distance - 0.1 * np.sin(np.pi * after / 1.3), 3.15 + 9.81 * after * (1.3 - after) / 2


def test_a_ball_that_bounces_high_and_goes_in_is_one_make():
    assert [shot.outcome for shot in shots_in(court(HighBounce(), gap=4.5))] == ["made"]


def test_with_no_hoop_in_view_a_plain_throw_is_a_shot_of_unknown_outcome():
    (shot,) = shots_in(lone_ball(lambda time: SWISH.position(time - RELEASE)))
    assert (shot.outcome, shot.release_height) == ("unknown", None)
    assert_measures(shot, SWISH)


def test_a_shot_is_given_within_a_second_and_the_board_follows_it():
    _, outputs = scored(tracks_of(SWISH))
    (given,) = [at for at, output in enumerate(outputs) if output.shot]
    assert 0 < given / 30 - (RELEASE + SWISH.arrival) < 1
    flying = outputs[round((RELEASE + 0.7) * 30)].board
    last = outputs[-1].board
    assert (outputs[20].board.arc, flying.shot, flying.made) == (None, None, 0)
    assert flying.arc[-1] == pytest.approx(tracks_of(SWISH)[round((RELEASE + 0.7) * 30)][1].track.box.centre, abs=2)
    assert (last.made, last.is_decided, last.shot) == (1, True, outputs[given].shot)


def test_a_clip_that_ends_in_flight_has_its_shot_with_no_outcome():
    (shot,), outputs = scored(tracks_of(SWISH)[:62])
    assert (shot.outcome, shot.entry_angle, shot.distance) == ("unknown", None, None)
    assert not any(output.shot for output in outputs)
    assert_measures(shot, SWISH)


def test_a_clip_that_begins_in_flight_has_no_release_figures():
    (shot,), _ = scored(tracked(court(), indices=range(45, 96)))
    assert (shot.outcome, shot.release_frame, shot.angle, shot.speed, shot.rise) == ("made", 0, None, None, None)


@pytest.mark.parametrize(("filmed", "played"), [(120, 30), (15, 30), (60, 60), (43, 30)])
def test_the_playback_speed_comes_from_the_fall(filmed, played):
    (shot,), _ = scored(tracked(court(rate=filmed), played))
    assert_measures(shot, SWISH, pytest.approx(played / filmed, rel=0.04))
    assert (shot.outcome, shot.release_frame) == ("made", pytest.approx(RELEASE * filmed, abs=filmed / 25))


def test_repeated_frames_change_nothing():
    (shot,), _ = scored(tracked(court(), 60, np.repeat(np.arange(96), 2).tolist()))
    assert shot.outcome == "made"
    assert_measures(shot, SWISH)


def test_a_smaller_ball_is_not_taken_for_a_faster_clip():
    tracks = tracks_of(SWISH)
    (half,) = scored(tracks, ball_size=0.119)[0]
    (told,) = scored(tracks, ball_size=0.119, playback=0.707)[0]
    assert half.playback == pytest.approx(0.707, abs=0.03)
    assert [half.speed, told.speed] == pytest.approx([SWISH.speed * 0.707] * 2, rel=0.03)
    assert Shots(ball_size=6).ball_size == 0.23


@pytest.mark.parametrize(
    "scene",
    [
        {"ground": 215},
        {"props": [Post(230, 330, width=70)]},
        {"props": [Post(370, 330, width=30)]},
        {"pan": lambda time: (25 * min(time, 2.2), 5 + 4 * np.sin(3 * time))},
    ],
    ids=["over the top edge", "hidden rising", "hidden falling", "panning"],
)
def test_an_interrupted_flight_is_one_shot(scene):
    ground = scene.get("ground", GROUND)
    x, y = scene.get("pan", lambda _: (0, 0))(0)
    left, top, *size = hoop_of(ground=ground)
    tracks = tracked(court(**scene))
    for hoop in None, (left - x, top - y, *size):
        (shot,), _ = scored(tracks, hoop=hoop)
        assert shot.outcome == "made"
        assert shot.angle == pytest.approx(52, abs=3)


def test_a_shot_is_found_while_the_tracker_follows_another_ball():
    other = Ball(bouncing((560, 270), (-60, 0), 335, 9.81 * METRE, 0.95), 0.119 * METRE)
    scene = court(balls=[other])

    def on_other(index):
        x, y, w, h = scene.truth(index)[1].box
        return (Track(index, index / 30, "tracking", x, y, w, h, 1.0, id=1),)

    with Shots() as node:
        for index in range(scene.frames):
            node(scene.render(index), on_other(index))
    (shot,) = node.results()
    assert shot.outcome == "made"
    assert_measures(shot, SWISH)


def passed(time):
    """From the chest at 20 degrees, and caught."""
    flown = min(max(time - 0.6, 0), 0.7)
    return 8 * flown + 0.5 * min(time, 0.6), 1.3 + 3 * flown - 9.81 * flown**2 / 2


def dropped(time):
    x, y = bouncing((0, -4.0), (2.0, 0), -0.119, 9.81, 0.85)(time)
    return x, -y


@pytest.mark.parametrize("path", [lambda time: SWISH.position(time - 4), passed, dropped])
def test_dribbles_passes_and_high_bounces_are_no_shots(path):
    assert shots_in(lone_ball(path, 105 if path is dropped else 60)) == []


def test_a_hoop_that_is_marked_late_wins_from_then_on():
    with Shots() as node:
        for frame, result in tracks_of(AIR, AIR):
            if frame.index == 100:
                node.on_control(MarkHoop(Box(*hoop_of()), frame=95))
            board = node(frame, result.tracks).board
    assert [shot.outcome for shot in node.results()] == ["missed", "missed"]
    assert tuple(board.hoop) == pytest.approx(hoop_of(), abs=0.1)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"hoop": (0.6, 0.3, 0.05, 0.01)}, "not fractions"),
        ({"hoop": (400, 100, 30, 0)}, "no area"),
        ({"hoop": (400, 100, 430, 110)}, "not two corners"),
        ({"hoop": (900, 100, 30, 8)}, "outside the 640x360"),
        ({"ball_size": 24}, "in metres"),
    ],
)
def test_a_mistyped_setting_is_refused_by_its_cause(params, cause):
    with pytest.raises((Refused, EngineError), match=cause):
        scored(tracks_of(SWISH)[:1], **params)


@pytest.mark.parametrize("seed", range(4))
def test_any_tracks_times_and_sizes_are_survived(seed):
    random = np.random.default_rng(seed)
    images = [random.integers(0, 255, (*size, 3), np.uint8) for size in ((90, 160), (90, 160), (1, 1), (700, 33))]
    place = np.array([80.0, 20])
    velocity = np.zeros(2)
    time = 0.0
    radius = 2.0
    image = 0
    with Shots(hoop=(100, 20, 8, 2)) as node:
        for index in range(700):
            if random.random() < 0.04:
                place = random.uniform(-20, 120, 2)
                velocity = random.normal(0, 120, 2)
                radius = random.choice([0.1, 2, 2, 2, 500])
                image = random.choice([0, 0, 0, 0, 0, 2, 3])
            step = random.choice([1 / 30, 0, -1, 1e-7, 5], p=[0.95, 0.02, 0.01, 0.01, 0.01])
            place = place + velocity / 30
            velocity = velocity + np.array([0, 165 / 30])
            time = time + step
            track = Track(index, time, "tracking", *(place - radius), 2 * radius, 2 * radius, 1.0, *velocity, id=1)
            pan = Pan(*random.normal(0, 9, 2), random.normal(0, 0.1), 0.9) if random.random() < 0.03 else None
            board = node(Frame(images[image or index % 2], index, time), (track,), pan).board
            assert board.arc is None or np.isfinite(board.arc).all()
    assert all(np.isfinite(shot.angle or 0) for shot in node.results())
