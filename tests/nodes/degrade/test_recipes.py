import json
import pickle
import random
import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest

from nodes.degrade import degrade
from nodes.degrade.apply import apply
from nodes.degrade.draw import draw
from nodes.degrade.recipe import load_recipe, shipped_recipes

NAMES = ["bicubic", "bsrgan", "bsrgan_plus", "centred", "classical", "dasr", "manet", "real_esrgan"]
PHOTO = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (131, 99))


def test_what_is_shipped():
    assert shipped_recipes() == [*NAMES, "realsr"]
    with pytest.raises(ValueError, match="needs kernels"):
        load_recipe("realsr")
    with pytest.raises(ValueError, match=r"unknown recipe 'bsr'.*bsrgan"):
        load_recipe("bsr")


@pytest.mark.parametrize("name", NAMES)
def test_a_record_makes_the_pair_again(name):
    recipe = pickle.loads(pickle.dumps(load_recipe(name)))
    json.dumps(recipe.source)
    before = PHOTO.copy()
    state = (random.getstate(), np.random.get_state()[1].tobytes())
    for seed, scale in enumerate((1, 2, 3, 4, 4, 8)):
        low = degrade(PHOTO, name, scale, seed)
        assert low.shape == (99 // scale, 131 // scale, 3) and low.dtype == np.uint8
        assert np.array_equal(low, apply(PHOTO, json.loads(json.dumps(draw(recipe, scale, seed))), scale, seed))
    assert np.array_equal(PHOTO, before)
    assert state == (random.getstate(), np.random.get_state()[1].tobytes())


@pytest.mark.parametrize("name", NAMES)
def test_grey_alpha_and_sixteen_bits(name):
    for seed in range(8):
        low = degrade(PHOTO, name, 4, seed)
        assert np.array_equal(degrade(PHOTO.astype(np.uint16) * 257, name, 4, seed), low)
        with_alpha = degrade(np.dstack([PHOTO, np.full((99, 131), 200, np.uint8)]), name, 4, seed)
        assert np.array_equal(with_alpha, np.dstack([low, np.full((24, 32), 200)]))
        grey = degrade(PHOTO[..., 0], name, 4, seed)
        assert grey.shape == (24, 32) and grey.mean() == pytest.approx(PHOTO[..., 0].mean(), abs=8)
        assert degrade(PHOTO[:16, :16], name, 4, seed).shape == (4, 4, 3)
    with pytest.raises(ValueError, match="131x15 is too small"):
        degrade(PHOTO[:15], name, 4)


def position(record):
    """How far beyond 4 * i the HR position of LR pixel i lies, across and down."""
    geometry = [step for step in record if step["step"] not in ("noise", "jpeg", "sharpen")]
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    lows = apply(ramp, geometry, 4, 0), apply(ramp.T, geometry, 4, 0).T
    return [(low - 4 * np.arange(64))[16:48, 16:48].mean() for low in lows]


@pytest.mark.parametrize(
    ("name", "offset"),
    [
        ("bicubic", 1.5),
        ("dasr", 1.5),
        ("bsrgan", 1.5),
        ("bsrgan_plus", 1.5),
        ("centred", 1.5),
        ("classical", 0),
        ("manet", -1.5),
    ],
)
def test_alignment(name, offset):
    # A ramp's value at a half-pixel position rounds either way.
    for seed in range(10):
        assert position(draw(name, 4, seed)) == pytest.approx([offset, offset], abs=0.51)


def test_real_esrgan_drifts_by_what_its_first_resize_floors_away():
    for seed in range(12):
        record = draw("real_esrgan", 4, seed)
        first = next(step for step in record if step["step"] == "resize")
        lost = 0 if first["method"] == "box" else 256 - int(256 * first["factor"]) / first["factor"]
        assert position(record) == pytest.approx([1.5 - lost / 2] * 2, abs=0.51)


def test_choices_weights_and_order(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "- shuffle:\n"
        "  - {blur: {sigma: [1, s / 2], size: [7, 11]}, ordered: true}\n"
        "  - {resize: {}, ordered: true}\n"
        "  - {jpeg: {quality: {choice: [30, 90], weights: [3, 1]}}, probability: 0.5}\n"
    )
    recipe = load_recipe(path)
    records = [draw(recipe, 4, seed) for seed in range(2000)]
    orders = Counter("".join(step["step"][0] for step in record) for record in records)
    assert orders == pytest.approx({"br": 1000, "jbr": 333, "bjr": 333, "brj": 333}, abs=70)
    steps = [step for record in records for step in record]
    assert {step["size"] for step in steps if "size" in step} == {7, 9, 11}
    assert np.mean([step["sigma"] for step in steps if "sigma" in step]) == pytest.approx(1.5, abs=0.03)
    assert np.mean([step["quality"] for step in steps if "quality" in step]) == pytest.approx(45, abs=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- blurr: {sigma: 1}", ":2: unknown step 'blurr'. Did you mean 'blur'"),
        ("- blur:\n    sigma: [3, 1]", ":3: 'sigma' runs backwards"),
        ("- blur: {sigma: 1, size: 8}", ":2: 'size' must be an odd"),
        ("- blur: {sigma: .nan}", ":2: 'sigma' must be from"),
        ("- blur: {sigma: exit()}", ":2: 'sigma' must be a number"),
        ("- noise: {kind: poisson, sigma: 3}", ":2: unknown poisson noise setting 'sigma'"),
        ("- {jpeg: {}, weight: 2}", ":2: 'weight' has a meaning only"),
        ("- jpeg: {quality: 1, quality: 2}", ":2: duplicate key"),
        ("- jpeg:\xa0{}", ":2: a no-break space"),
        ("- &a {steps: [*a]}", ":2: no earlier value"),
        ("- " + "[" * 40 + "]" * 40, ":2: the file nests"),
        ("- &a0 [0]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)), r":\d+: the file holds over"),
        ("#" * 1_000_000, ": over 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_file_line_and_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text("- jpeg\n" + text)
    with pytest.raises(ValueError, match=r"mine\.yaml" + message):
        load_recipe(tmp_path / "mine.yaml")


WORKERS = """
import multiprocessing, sys
from nodes.degrade import degrade
assert not {"cv2", "numba"} & set(sys.modules)
import cv2, numpy as np
image = np.random.default_rng(0).integers(0, 256, (384, 400, 3), np.uint8)
def make(seed):
    return degrade(image, ("bsrgan", "real_esrgan", "bsrgan_plus")[seed % 3], 4, seed).tobytes()
cv2.setNumThreads(1)
expected = [make(seed) for seed in range(12)]
cv2.setNumThreads(5)
assert [make(seed) for seed in range(12)] == expected
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(make, range(12)).get(60) == expected
"""


def test_same_bytes_for_any_thread_count_and_in_workers_forked_from_a_running_pool():
    subprocess.run([sys.executable, "-c", WORKERS], check=True, timeout=100)
