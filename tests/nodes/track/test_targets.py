"""Several balls at once."""

import itertools
import math

import pytest

from engine.testing import frames, run_node
from nodes.track.node import ParticleFilter
from nodes.video.demo import Ball, Scene, bouncing, in_turn, straight

SMALL = (480, 270)
RADIUS = 12
CROSSING = [
    straight((30, 60), (260, 70)),
    straight((450, 60), (-260, 70)),
    bouncing((60, 220), (230, -380), floor=240, gravity=600),
    straight((275, 165)),
]


def follow(paths, count, **params):
    scene = Scene([Ball(path, RADIUS) for path in paths], SMALL, frames=count)
    return run_node(ParticleFilter, frames(map(scene.render, range(count))), **params)


@pytest.mark.parametrize("seed", range(3))
def test_three_identical_balls_cross_beside_a_resting_one(seed):
    results = follow(CROSSING, 46, targets=4, seed=seed)[5:]
    assert min(math.dist(CROSSING[0](index / 30), CROSSING[1](index / 30)) for index in range(46)) < RADIUS / 2
    for slot in range(4):
        rows = [result.tracks[slot] for result in results]
        path = min(CROSSING, key=lambda path: math.dist(path(rows[0].time), rows[0].box.centre))
        assert len({row.id for row in rows}) == 1
        assert max(math.dist(path(row.time), row.box.centre) for row in rows) < 0.6 * RADIUS
        for row in rows:
            nearest = min(math.dist(path(row.time), other(row.time)) for other in CROSSING if other is not path)
            assert row.state == "tracking" or nearest < 2 * RADIUS
    assert {row.id for row in results[-1].tracks} == {1, 2, 3, 4}
    for result in results:
        seen = [row.box.centre for row in result.tracks if row.state == "tracking"]
        assert all(math.dist(*pair) > 0.4 * RADIUS for pair in itertools.combinations(seen, 2))
        assert result.track.confidence == max(row.confidence for row in result.tracks)
        assert result.cloud.weights.sum() == pytest.approx(1)
    assert len(results[-1].cloud.points) > 256


def test_spare_targets_stay_lost():
    for result in follow(CROSSING[:1], 30, targets=3)[2:]:
        assert [row.state for row in result.tracks] == ["tracking", "lost", "lost"]
        assert result.track == result.tracks[0]


def test_no_more_balls_are_followed_than_asked_for():
    lanes = [straight((30, y), (250, 0)) for y in (50, 130, 210)]
    results = follow(lanes, 30, targets=2)[4:]
    assert len({tuple(row.id for row in result.tracks) for result in results}) == 1
    assert len({round(row.box.centre[1] / 80) for row in results[-1].tracks}) == 2


def test_a_ball_that_returns_has_a_new_id_and_the_other_keeps_its_own():
    away = in_turn((0, straight((330, 60), (400, 0))), (1.0, straight((500, 60), (-400, 0))))
    results = follow([away, straight((30, 200), (250, 0))], 45, targets=2)
    before, between, after = (sorted(results[at].tracks, key=lambda row: row.y or 0) for at in (6, 25, 44))
    assert [row.state for row in between] == ["lost", "tracking"]
    assert [row.id for row in after] == [3, before[1].id]


def test_several_targets_need_the_evidence_method():
    with pytest.raises(ValueError, match="Set targets to 1"):
        run_node(ParticleFilter, [], targets=2, method="centroid")
