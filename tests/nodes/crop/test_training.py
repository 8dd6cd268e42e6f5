import cv2
import numpy as np
import pytest

from engine.kit.errors import Refused
from nodes.crop import best_crop, score_crops
from nodes.crop.examples import read_examples
from nodes.crop.training import train
from nodes.vision.backbone import Backbone

LEFT = (0, 0, 80, 120)
RIGHT = (80, 0, 80, 120)


def picture(x):
    return cv2.circle(np.full((120, 160, 3), 170, np.uint8), (x, 60), 18, (20, 20, 220), -1)


@pytest.fixture
def photos(tmp_path):
    paths = {tmp_path / f"{x}.png": x for x in (30, 45, 115, 130)}
    for path, x in paths.items():
        cv2.imwrite(str(path), picture(x))
    return paths


def test_labels_are_mirrored_with_the_photograph(photos):
    _, mirrored = read_examples(next(iter(photos)), [(16, 12, 80, 60)], [(LEFT, RIGHT)], Backbone())
    assert mirrored.crops[0] == pytest.approx([0.4, 0.1, 0.9, 0.6])
    assert mirrored.pairs.tolist() == [[[0.5, 0, 1, 1], [0, 0, 0.5, 1]]]


def test_a_crop_outside_its_photograph_is_named(photos):
    with pytest.raises(Refused, match=r"30\.png.*covers nothing"):
        read_examples(next(iter(photos)), [(500, 0, 9, 9)], [], Backbone())


@pytest.mark.system
def test_the_hinge_has_a_margin_of_one():
    import torch

    from nodes.crop.fitting import hinge

    first_wins = torch.tensor([[0.0, 1], [0, 0]])
    assert [hinge(torch.tensor([gap, 0.0]), first_wins).item() for gap in (2, 1, 0.25, -1)] == [0, 0, 0.75, 2]


@pytest.mark.system
@pytest.mark.parametrize("pooling", ["none", "max", "average"])
def test_it_learns_a_taste_for_the_empty_half(photos, tmp_path, pooling):
    crops = {path: [RIGHT if x < 80 else LEFT] for path, x in photos.items()}
    out = tmp_path / "model.npz"
    train(list(photos), crops, {}, out, pooling=pooling, epochs=100)
    assert [score_crops(picture(x), [LEFT, RIGHT], out).argmax() for x in (38, 122)] == [1, 0]


@pytest.mark.system
def test_it_learns_from_votes(photos, tmp_path):
    empty = (0, 0, 40, 30)
    full = (20, 20, 120, 80)
    out = tmp_path / "model.npz"
    train(list(photos), {}, {path: [(empty, full)] for path in photos}, out)
    assert [score_crops(picture(45), [empty, full], model).argmax() for model in (None, out)] == [1, 0]


@pytest.mark.system
def test_the_papers_recipe_prefers_the_whole_and_repeats(photos, tmp_path):
    for name in "ab":
        train(list(photos), {}, {}, tmp_path / name, recipe="paper", epochs=40)
    boxes = [(0, 0, 160, 120), (0, 0, 80, 60), (64, 48, 96, 72)]
    scores = score_crops(picture(45), boxes, tmp_path / "a")
    assert scores[0] > scores[1:].max() + 0.5
    assert np.array_equal(scores, score_crops(picture(45), boxes, tmp_path / "b"))


@pytest.mark.system
def test_photographs_alone_give_a_model_that_finds_the_subject(photos, tmp_path):
    out = tmp_path / "model.npz"
    train(list(photos), {}, {}, out)
    for subject in (35, 125):
        x, _, w, _ = best_crop(picture(subject), 9 / 16, out)
        assert x < subject - 10 and subject + 10 < x + w
