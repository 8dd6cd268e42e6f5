import json

import cv2
import numpy as np
import pytest

from engine import EngineError
from engine.testing import frames, run_node
from nodes.degrade.apply import apply
from nodes.degrade.node import SrDegrader
from nodes.messages import Track
from nodes.track.difference import Difference, difference
from tests.pipelines import lines, run, table

STILL = frames([np.random.default_rng(0).integers(0, 256, (67, 90, 3), np.uint8)] * 40)


def test_one_draw_holds_while_the_noise_is_fresh():
    first, second = run_node(SrDegrader, STILL[:2], recipe="real_esrgan")
    assert (first.low.size, first.high.size) == ((22, 16), (88, 64))
    assert first.record.steps == second.record.steps
    assert not np.array_equal(first.low.image, second.low.image)


@pytest.mark.parametrize("recipe", ["dasr", "bsrgan", "real_esrgan", "manet"])
def test_a_drift_keeps_its_steps_and_moves_in_small_ones(recipe):
    records = [output.record.steps for output in run_node(SrDegrader, STILL, recipe=recipe, drift=1)]
    assert len({tuple(step["step"] for step in record) for record in records}) == 1
    sigmas = np.array([np.hstack([0, *(step.get("sigma") or 0 for step in record)]) for record in records])
    assert np.abs(np.diff(sigmas, axis=0)).max() <= 25 * 1.5 / 30 + 1
    assert recipe == "manet" or records[0] != records[-1]


@pytest.mark.parametrize(("cleanup", "size"), [(None, (44, 32)), (1, (88, 64))])
def test_realsr_reduces_the_frame_to_get_hr(tmp_path, cleanup, size):
    np.save(tmp_path / "box.npy", np.full((5, 5), 1 / 25))
    [(low, high, record)] = run_node(SrDegrader, STILL[:1], recipe="realsr", kernels=tmp_path, cleanup=cleanup)
    assert high.size == size
    assert np.array_equal(apply(high.image, record.steps, record.scale, record.noise_seed), low.image)


def test_a_wrong_recipe_is_named():
    with pytest.raises(EngineError, match="bsrgna"):
        run_node(SrDegrader, STILL, recipe="bsrgna")


def test_a_saved_pair_can_be_made_again_from_its_record(tmp_path):
    assert run("sr_pairs", tmp_path, "--set=source.end=0.1", "--set=degrader.drift=0.5").returncode == 0
    record = lines(tmp_path / "records.jsonl")[2]
    high, low = (cv2.imread(tmp_path / folder / "00000002.png") for folder in ("HR", "LR"))
    assert np.array_equal(apply(high, record["steps"], record["scale"], record["noise_seed"]), low)


def test_the_difference_of_two_boxes():
    one = Track(0, 0, "tracking", 0, 0, 10, 10)
    other = Track(0, 0, "coasting", 5, 0, 10, 10)
    assert difference(one, other) == Difference("tracking", "coasting", 1 / 3, 5)
    assert difference(one, Track(0, 0, "lost")) == Difference("tracking", "lost")


def test_the_demo_ball_survives_degradation(tmp_path):
    done = run("robustness", tmp_path, "--set=source.end=1")
    assert "The tracks agree in" in done.stdout
    report = json.loads((tmp_path / "difference.json").read_text())
    assert report["frames"] == len(table(tmp_path / "difference.csv")) == 30
    assert report["agreed"] > 0.8 * report["tracked"] > 15
