import subprocess
import sys

import cv2
import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from engine.kit.errors import Refused
from nodes.crop import best_crop, head, score_crops, windows
from nodes.crop.model import SHIPPED, CropModel, load_model
from nodes.crop.scorer import ViewScorer
from nodes.vision import backbone


def scene(x=480):
    image = np.full((360, 640, 3), (190, 170, 150), np.uint8)
    image[240:] = (90, 130, 100)
    cv2.ellipse(image, (x, 220), (40, 70), 0, 0, 360, (30, 30, 200), -1)
    cv2.circle(image, (x, 125), 32, (140, 170, 230), -1)
    for side in (-12, 12):
        cv2.circle(image, (x + side, 120), 5, (0, 0, 0), -1)
    return image


@pytest.mark.parametrize("subject", [110, 320, 520])
def test_a_narrow_crop_holds_the_subject(subject):
    x, _, w, h = best_crop(scene(subject), 9 / 16)
    assert x <= subject - 40 and subject + 40 <= x + w
    assert w == pytest.approx(h * 9 / 16, abs=1)


def test_the_subject_beats_half_of_it_and_none_of_it():
    whole, half, none = score_crops(scene(), [(x, 0, 202, 360) for x in (380, 278, 60)])
    assert whole > half > none


def test_a_score_is_repeatable_and_ignores_the_other_boxes():
    boxes = [(x, 10, 200, 300) for x in range(300)]
    scores = score_crops(scene(), boxes)
    assert np.array_equal(scores, ViewScorer().score(scene(), boxes))
    assert score_crops(scene(), boxes[200:201]) == pytest.approx(scores[200:201], abs=1e-4)
    assert score_crops(scene(), []).shape == (0,)


def test_depth_and_alpha_change_nothing():
    image = scene()
    box = [(300, 20, 300, 300)]
    for same in (image / 255, image.astype(np.uint16) * 257, cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)):
        assert score_crops(same, box) == pytest.approx(score_crops(image, box), abs=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 1), (1, 5000, 3), (900, 7, 4)])
@pytest.mark.parametrize("aspect", [None, 9 / 16, 20, 1e-9])
def test_any_image_gets_a_crop_inside_it(shape, aspect):
    x, y, w, h = best_crop(np.zeros(shape, np.uint8), aspect)
    assert 0 <= x < x + w <= shape[1] and 0 <= y < y + h <= shape[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: best_crop(None), "non-empty array"),
        (lambda: best_crop(np.zeros((4, 4), int)), "int64"),
        (lambda: best_crop(scene(), 0), "positive"),
        (lambda: score_crops(scene(), [(0, 0, 5)]), "four finite"),
        (lambda: score_crops(scene(), [(0, 0, 5, np.nan)]), "four finite"),
        (lambda: score_crops(scene(), [(700, 0, 5, 5)]), "covers nothing"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(Refused, match=message):
        call()


@pytest.mark.parametrize(("pooling", "expected"), [("average", 5.5), ("max", 8), ("none", 3)])
def test_pooling_reads_the_window(pooling, expected):
    weights = {name: np.zeros(shape, np.float32) for name, shape in head.shapes(pooling, 1).items()}
    weights["fc1"][0, 0, 0] = 1
    weights["fc2"][0, 0, 0] = 1
    columns = np.tile(np.arange(16, dtype=np.float32)[:, None], (1, 16, 1, head.MAPS))
    box = np.float32([[[4, 2, 10, 8]]]) / 16
    assert head.score(weights, columns, box, np.float32([1]), pooling, True).item() == pytest.approx(expected)


def test_mined_crops_are_the_papers():
    crops = windows.mined(2.0, np.random.default_rng(0))
    w, h = (crops[:, 2:] - crops[:, :2]).T
    assert h == pytest.approx(np.repeat([0.5, 0.6, 0.7, 0.8], [4, 4, 3, 3]), abs=0.02)
    assert w == pytest.approx(h / np.repeat([1, 2], [8, 6]))
    assert np.minimum(crops[:8, :2], 1 - crops[:8, 2:]).max() < 0.06
    assert crops[8:11, 0] / (1 - w[8:11]) == pytest.approx([0, 0.5, 1], abs=0.1)
    assert crops.min() >= 0 and crops.max() <= 1


def test_agreeing_windows_outvote_a_lone_peak():
    boxes = np.array([(x, 0, x + 0.3, 1) for x in (0, 0.6, 0.62, 0.64)])
    assert windows.consensus(boxes, np.array([1.05, 1, 1, 1]))[0] == 0.62


def test_a_model_is_read_again_when_its_file_changes(tmp_path):
    shipped = load_model()
    box = [(0, 0, 300, 300)]
    for factor in (1, -2):
        CropModel({**shipped.weights, "fc2": factor * shipped.weights["fc2"]}, "average", True).save(tmp_path / "m")
        assert score_crops(scene(), box, tmp_path / "m") == pytest.approx(factor * score_crops(scene(), box))


def test_bad_models_are_named(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:5000])
    np.savez(tmp_path / "new.npz", version=99)
    np.savez(tmp_path / "pickled.npz", version=np.array({}))
    for name, message in {"cut": "damaged", "new": "version 99", "pickled": "damaged", "no": "cannot be read"}.items():
        with pytest.raises(Refused, match=message):
            load_model(tmp_path / f"{name}.npz")


def test_the_backbone_comes_from_the_cache_or_a_folder_without_the_network(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.delenv(backbone.VARIABLE, raising=False)
    cached = backbone.find_weights()
    expected = best_crop(scene())
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert backbone.find_weights() == cached
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(Refused, match=r"could not be downloaded.*--backbone"):
        ViewScorer()
    assert ViewScorer(backbone=cached.parent).best(scene()) == expected
    monkeypatch.setenv(backbone.VARIABLE, str(tmp_path))
    with pytest.raises(Refused, match="does not exist"):
        ViewScorer()
    save_file({"other": np.zeros(1)}, tmp_path / backbone.FILE)
    with pytest.raises(Refused, match="another network"):
        ViewScorer()


def test_imports_stay_light():
    code = (
        "import sys, numpy, nodes.crop; assert not {'cv2', 'onnxruntime'} & set(sys.modules);"
        "import nodes.crop.training; nodes.crop.best_crop(numpy.zeros((9, 9))); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
