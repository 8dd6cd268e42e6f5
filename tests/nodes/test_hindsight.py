"""Any ball and its whole path, through the shipped `ball` pipeline."""

import functools

import cv2
import numpy as np
import pytest

import engine
from engine import Frame
from engine.testing import Harness
from nodes import Hindsight, ParticleFilter
from nodes.hindsight.smoother import PathSmoother
from nodes.messages import Box, Click, Key, Pan, Rivals, Track
from nodes.track.rivals import NO_RIVALS, UNTRUSTED, rival
from tests.nodes.count.traffic import texture
from tests.nodes.rallies import FLOOR, RATE, RIGHT, SIZE, ball_at, rally
from tests.pipelines import summary, table

RULER = {"ruler": (0, 100, 0, 300, 2.0)}
SCENERY = [texture(*SIZE, seed) // 2 for seed in (1, 2)]


def follow(frames, out, **settings):
    outputs = ["hindsight.tracks", "tracker.track"]
    found = engine.stream("ball", outputs, input=frames, out=out, skip=["annotated", "trajectory"], **settings)
    return [(path[0], track) for path, track in found]


def misses(tracks, centres):
    return np.array(
        [
            np.hypot(*(each.box.centre - true)) if each.box else np.inf
            for each, true in zip(tracks, centres, strict=True)
        ]
    )


@pytest.mark.parametrize(
    "scene",
    [{}, {"colour": (20, 20, 20), "radius": 3}, {"shutter": 0.8, "radius": 2.5}, {"pan": 1.7}, {"radius": 12}],
    ids=["four pixels", "dark", "blurred", "panning", "large"],
)
def test_any_ball_is_found_unaided(tmp_path, scene):
    frames, centres = rally(**scene)
    path, track = zip(*follow(frames, tmp_path), strict=True)
    assert np.mean(misses(path, centres) < 2) > 0.93
    assert np.mean(misses(track, centres) < 5) > 0.7
    assert {each.id for each in path} <= {1, None}


def test_hindsight_begins_earlier_and_bridges_a_gap_with_a_bounce_in_it(tmp_path):
    hidden = range(48, 55)
    frames, centres = rally(hidden=hidden, colour=(175, 195, 155))
    path, track = zip(*follow(frames, tmp_path), strict=True)
    assert np.argmax(misses(path, centres) < 3) < np.argmax(misses(track, centres) < 3)
    assert {path[index].state for index in hidden} == {"coasting"}
    assert misses(path, centres)[hidden].max() < 3 < misses(track, centres)[hidden].max()
    assert list(table(tmp_path / "path.csv")[0]) == list(table(tmp_path / "track.csv")[0])


@pytest.mark.parametrize("scale", [{"ruler": (0, 100, 0, 300, 2.0)}, {"diameter": 0.12}])
def test_hits_and_bounces_are_listed_and_measured_in_metres(tmp_path, scale):
    follow(rally(80, radius=6)[0], tmp_path, hindsight=scale)
    hits = table(tmp_path / "hits.csv")
    assert [(int(hit["frame"]), hit["kind"]) for hit in hits] == [
        (21, "bounce"),
        (30, "hit"),
        (51, "bounce"),
        (60, "hit"),
    ]
    assert (float(hits[0]["y"]), float(hits[1]["x"])) == pytest.approx((FLOOR, RIGHT), abs=2)
    tolerance = 0.01 if "ruler" in scale else 0.06
    row = table(tmp_path / "motion.csv")[10]
    time = float(row["time"])
    place = (ball_at(time) - np.divide(SIZE, 2)) / 100
    velocity = (ball_at(time + 1e-3) - ball_at(time - 1e-3)) * 5
    assert [float(row[key]) for key in ("x", "y", "vx", "vy")] == pytest.approx(
        [*place * (1, -1), *velocity * (1, -1)], rel=tolerance, abs=0.03
    )
    assert float(hits[1]["metres_after"]) == pytest.approx(float(hits[1]["speed_after"]) / 100, rel=tolerance)


def test_a_clip_with_no_ball_says_so(tmp_path):
    assert not any(path.box for path, _ in follow(rally(hidden=range(90))[0], tmp_path))
    assert "there is no path" in summary(tmp_path)["findings"]["hindsight"]


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_box_says_which_ball(tmp_path, chosen):
    frames, centres = rally(60, radius=5, colour=(40, 230, 240), other=(250, 250, 250))
    if chosen:
        centres = np.array([ball_at(index / RATE + 1.4) * (1, 0.9) - (0, 110) for index in range(60)])
    found = follow(frames, tmp_path, tracker={"box": (*centres[0] - 5, 10, 10)})
    assert np.mean(misses([path for path, _ in found], centres) < 3) > 0.9


def test_a_click_on_a_small_ball_says_which(tmp_path):
    frames, centres = rally(40, radius=3, colour=(40, 230, 240), other=(250, 250, 250))
    tracker = ParticleFilter(method="ball")
    tracker.on_control(Click(*centres[0]))
    assert np.mean(misses([tracker(frame).track for frame in frames], centres) < 5) > 0.8


@pytest.mark.parametrize("way", ["restart", "saved"])
@pytest.mark.parametrize("is_second", [False, True])
def test_a_chosen_ball_is_found_again_beside_another(tmp_path, way, is_second):
    frames, first = rally(70, radius=6, colour=(40, 230, 240), other=(230, 60, 200))
    second = np.array([ball_at(each.time + 1.4) * (1, 0.9) - (0, 110) for each in frames])
    centres = second if is_second else first
    options = {"method": "ball", "folder": tmp_path, "live": way == "restart"}
    with Harness(ParticleFilter, box=(*centres[0] - 6, 12, 12), **options) as tracker:
        for frame in frames[:15]:
            tracker.step(frame=frame)
        tracker.control(Key("s"))
    with Harness(ParticleFilter, target=tmp_path / "target.npz" if way == "saved" else None, **options) as tracker:
        found = [tracker.step(frame=frame).selected for frame in frames[35:]]
    assert np.mean(misses(found, centres[35:]) < 5) > 0.7
    with pytest.raises(engine.EngineError, match="only the method ball"):
        ParticleFilter(target=tmp_path / "target.npz").open()


def test_several_balls_have_a_path_each():
    frames, centres = rally(50, radius=11, colour=(40, 230, 240), other=(50, 220, 240))
    found = list(engine.stream("ball", "hindsight", input=frames, tracker={"targets": 2}))
    assert np.mean([all(each.box for each in tracks) for tracks in found]) > 0.8
    assert max(np.mean(misses(path, centres) < 3) for path in zip(*found, strict=True)) > 0.8


def test_a_picture_that_changes_size_begins_a_new_path(tmp_path):
    frames, _ = rally(60, radius=3)
    frames[30:] = [Frame(each.image[:340, :600], each.index, each.time) for each in frames[30:]]
    path = [each for each, _ in follow(frames, tmp_path)]
    assert (path[20].id, path[50].id) == (1, 2)


def test_live_tracks_pass_unchanged_and_hits_follow_soon():
    tracker = ParticleFilter(method="ball")
    hits = []
    with Harness(Hindsight, live=True, hits=True, diameter=0.04, unaligned=["rivals"]) as live:
        for frame in rally(50)[0]:
            tracked = tracker(frame)
            judged = live.step(tracks=tracked.tracks, rivals=tracked.rivals)
            assert judged.tracks == tracked.tracks
            hits += [(hit.frame, frame.index - hit.frame <= RATE / 2) for hit in judged.hits]
    assert hits == [(21, True), (30, True)]
    assert judged.motion[0].vx == pytest.approx(-4.2, rel=0.25)


@pytest.mark.parametrize("params", [{"ruler": (5, 5, 5, 5, 1)}, {"ruler": (0, 0, 5, 5, 0)}, {"diameter": 6.7}])
def test_a_scale_that_cannot_be_is_refused(params):
    with pytest.raises(engine.Refused, match=next(iter(params))):
        Hindsight(**params)


def judged(tables, pans=None):
    judge = PathSmoother((1280, 720))
    for index, rivals in enumerate(tables):
        judge.see(Rivals((Track(index, index / RATE, "lost"),), rivals, 1 / RATE, pans and pans[index]))
    return [judge.decide()[0][0] for _ in tables]


@pytest.mark.parametrize("seed", range(8))
def test_a_flight_is_picked_from_clutter_that_looks_better_and_is_smoothed(seed):
    random = np.random.default_rng(seed)
    ticks = np.arange(400)[:, None]
    speck = functools.partial(rival, trust=UNTRUSTED, confidence=1)
    true = (640, 360) + (500, 250) * np.sin(ticks / (20, 17) + random.uniform(0, 6, 2))
    seen = true + random.normal(0, 0.7, true.shape)
    clutter = random.uniform(0, 700, (6, 2))
    tables = []
    for x, y in seen:
        clutter += random.normal(0, 0.5, clutter.shape)
        rows = [speck(Box(*each, 6, 6), 1.0) for each in clutter]
        rows += [speck(Box(*each, 6, 6), -4.0) for each in random.uniform(0, 700, (6, 2))]
        tables.append(np.array(rows + [speck(Box(x - 3, y - 3, 6, 6), 0.0)] * (random.random() > 0.15)))
    off = misses(judged(tables), true)
    assert np.mean(off < 4) > 0.93
    assert np.median(off) < 1.5


def test_velocities_are_against_the_scene():
    tables = [np.array([rival(Box(100 + 4 * index, 300, 20, 20), 0, 8, 1)]) for index in range(20)]
    track = judged(tables, [Pan(-6, 0)] * 20)[10]
    assert (track.x, track.vx, track.vy) == pytest.approx((140, 10 * RATE, 0))


def test_a_leap_to_another_thing_is_not_bridged():
    def at(x, y):
        return np.array([rival(Box(x, y, 20, 20), 0, 8, 1)])

    path = judged([at(100 + index, 300) for index in range(20)] + [NO_RIVALS] * 8 + [at(700, 100)] * 20)
    assert [each.id for each in path] == [1] * 20 + [None] * 8 + [2] * 20


def test_a_cut_is_no_hit_and_the_ruler_does_not_hold_in_the_other_view(tmp_path):
    frames = [frame.image for frame in rally(45, radius=6)[0][:15] + rally(45, radius=6, seed=1)[0][33:]]
    follow([cv2.add(image, SCENERY[index >= 15]) for index, image in enumerate(frames)], tmp_path, hindsight=RULER)
    assert not table(tmp_path / "hits.csv")
    assert max(int(row["frame"]) for row in table(tmp_path / "motion.csv")) == 14
    assert "12 frames of another view" in summary(tmp_path)["findings"]["hindsight"]


def test_a_change_of_resolution_leaves_speeds_in_metres_as_they_are(tmp_path):
    frames = [frame.image for frame in rally(50, radius=6)[0]]
    doubled = frames[:33] + [cv2.resize(image, None, fx=2, fy=2) for image in frames[33:]]
    speeds = []
    for name, images in ("plain", frames), ("doubled", doubled):
        follow(images, tmp_path / name, hindsight=RULER)
        speeds += [float(row["speed"]) for row in table(tmp_path / name / "motion.csv") if row["frame"] == "44"]
    assert speeds[1] == pytest.approx(speeds[0], rel=0.05)
