"""The two shipped networks, on scenes and attempts that they were not trained on, and the tools that train them."""

import cv2
import numpy as np
import pytest

from nodes.detect import court
from nodes.shots import passage
from tools.hoops import physics
from tools.hoops.observe import observe
from tools.hoops.render_hoop import render_hoop
from tools.hoops.render_things import moving_ball, render_backdrop, render_ball
from tools.hoops.view import BALL_RADIUS, BOARD_Z, RING_RADIUS, View

SEED = 1234


def test_the_weights_together_stay_under_a_megabyte():
    assert court.WEIGHTS.stat().st_size + passage.WEIGHTS.stat().st_size < 1e6


def test_rings_and_balls_are_found_at_their_place_and_size():
    random = np.random.default_rng(SEED)
    rings = balls = 0
    for _ in range(40):
        width = random.uniform(14, 70)
        hoop = render_hoop(random, width)
        before = cv2.convertScaleAbs(render_backdrop(random, 200), alpha=0.5, beta=110)
        for sprite in hoop.board, *hoop.resting:
            sprite.paste(before, 120, 110)
        image = before.copy()
        moving_ball(render_ball(random), 20, np.zeros(2)).paste(image, 30, 40)
        maps = court.CourtMaps(image, before)
        rings += any(np.allclose(each[:3], (120, 110, width), atol=0.2 * width) for each in maps.rings(0.5)[:1])
        balls += any(np.allclose(each[:3], (30, 40, 20), atol=3) for each in maps.balls(0.5)[:1])
    assert min(rings, balls) >= 35


def test_simulated_attempts_are_judged_right_and_a_mirror_changes_nothing():
    random = np.random.default_rng(SEED)
    right = []
    while len(right) < 300:
        equipment = physics.Equipment.random(random)
        path, is_made = physics.random_attempt(random, equipment)
        sightings, openness, has_net, shows_arrival = observe(path, View.random(random), equipment, random)
        if shows_arrival and len(sightings) >= passage.MIN_SIGHTINGS:
            found = passage.judge(sightings, openness, has_net)
            assert passage.judge(sightings * (8, -1, 1, 1, 1), openness, has_net) == pytest.approx(found, abs=1e-3)
            right.append((found.made > found.missed) == is_made)
    assert np.mean(right) > 0.9


def test_a_simulated_ball_passes_through_nothing_hard():
    random = np.random.default_rng(SEED)
    for _ in range(100):
        equipment = physics.Equipment.random(random)
        start = np.array([random.normal(0, 0.2), 1.0, 1.0])
        path, is_made = physics._simulate(start, random.normal((0, 0, -2.2), 0.4), np.zeros(3), equipment)
        x, y, z = path.T
        assert np.hypot(np.hypot(x, z) - RING_RADIUS, y).min() > 0.85 * BALL_RADIUS
        assert z[(np.abs(x) < 0.5) & (y > 0) & (y < 0.8)].min(initial=0) > BOARD_Z
        assert is_made == (np.hypot(x, z)[np.flatnonzero(y >= 0)[-1]] < RING_RADIUS)


@pytest.mark.system
def test_training_repeats_from_its_seed_and_exports_what_the_product_runs(tmp_path):
    import torch

    from nodes.vision.inference import OnnxSession
    from tools.hoops import train_court, train_passage
    from tools.hoops.export import export

    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "images" / "a.png"), render_backdrop(np.random.default_rng(0), 200))
    rows = "image,label,x,y,w,h", "a.png,ring,50,50,40,8", "a.png,ball,120,90,20,20"
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    trainings = [
        (lambda: train_court.train(tmp_path, 3, 0), (1, 6, 32, 48), [2, 3]),
        (lambda: train_passage.train(200, 0), (5, 2, passage.FEATURES), [0]),
    ]
    for train, shape, varying_axes in trainings:
        example = torch.rand(shape)
        first, second = train().eval(), train().eval()
        export(first, example, varying_axes, tmp_path / "model.onnx")
        [exported] = OnnxSession(tmp_path / "model.onnx").run({"input": example.numpy()})
        assert exported == pytest.approx(second(example).detach().numpy(), abs=1e-3)
