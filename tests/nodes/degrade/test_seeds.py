import multiprocessing
import pickle

import numpy as np
import pytest

from nodes.degrade import degrade
from nodes.degrade.apply import apply
from nodes.degrade.draw import draw
from nodes.degrade.recipe import load_recipe

PHOTO = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


def low(*seed):
    return degrade(PHOTO, "dasr", 4, *seed).tobytes()


def test_with_no_seed_every_call_draws_anew():
    assert len({low(), low(), low(None), low(None)}) == 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_with_no_seed_forked_workers_draw_differently():
    low()
    results = []
    for _ in range(2):
        with multiprocessing.get_context("fork").Pool(1) as worker:
            results.append(worker.apply(low))
    assert results[0] != results[1]


def test_a_generator_advances_and_repeats_from_its_seed():
    first = np.random.default_rng(5)
    second = np.random.default_rng(5)
    results = [low(first) for _ in range(3)]
    assert len(set(results)) == 3
    assert results == [low(second) for _ in range(3)]


@pytest.mark.parametrize("seed", [np.int64(7), np.uint8(7), np.array(7)])
def test_numpys_integers_are_plain_integers(seed):
    assert low(seed) == low(7)


def test_an_epoch_and_an_index_make_a_seed():
    assert low([1, 2]) == low((1, 2)) != low([2, 1])


@pytest.mark.parametrize("seed", [0.37, "seven", [-1]])
def test_what_is_no_seed_is_refused(seed):
    with pytest.raises(ValueError, match="a seed is an integer"):
        low(seed)


def test_the_two_halves_take_the_same_seeds():
    record = draw("dasr", 4, np.random.default_rng(1))
    assert record == draw("dasr", 4, np.random.default_rng(1)) != draw("dasr", 4, None)
    noise = [{"step": "noise", "kind": "gaussian", "sigma": 10, "colour": "independent"}]
    assert not np.array_equal(apply(PHOTO, noise, 1, None), apply(PHOTO, noise, 1, None))


def test_a_recipe_can_be_sent_to_a_spawned_worker():
    recipe = pickle.loads(pickle.dumps(load_recipe("dasr")))
    assert degrade(PHOTO, recipe, 4, 3).tobytes() == low(3)
