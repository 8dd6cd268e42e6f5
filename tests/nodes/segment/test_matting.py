import cv2
import numpy as np
import pytest

from nodes.segment.matting import matte

OBJECT = np.array([60, 90, 200])
SCREEN = np.array([40, 220, 50])


@pytest.mark.parametrize(("softness", "shift"), [(0.5, 0), (1.5, 0), (3, 0), (1.5, 2), (1.5, -2)])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_a_soft_edge_is_found_and_keeps_none_of_the_screen(softness, shift, kind):
    depth = 40 - np.hypot(*(np.mgrid[:120, :120] - 59.5))
    white = np.iinfo(kind).max
    alpha = (0.5 + depth / (2 * softness)).clip(0, 1)[..., None]
    mixed = alpha * OBJECT + (1 - alpha) * SCREEN + np.random.default_rng(0).normal(0, 2, (120, 120, 3))
    pixels = (mixed * white / 255).astype(kind)
    found = matte(pixels, depth > shift)
    shown = found[..., 3] > 0
    assert np.abs(found[..., 3] / white - alpha[..., 0])[np.abs(depth) < 4].mean() < 0.06
    assert np.abs(found[shown][:, :3] * (255 / white) - OBJECT).max() < 22
    assert np.array_equal(found[depth > 10][:, :3], pixels[depth > 10])
    assert not found[~shown].any()


@pytest.mark.parametrize("seed", range(12))
def test_any_mask_is_changed_only_near_its_outline(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 70, 2)
    mask = cv2.resize(random.random((4, 4)), size) > random.choice([0, 0.3, 0.6, 0.9, 1])
    mask ^= random.random(mask.shape) < 0.002 * (seed % 2)
    alpha = matte(random.integers(0, 256, (*mask.shape, 3), np.uint8), mask)[..., 3]
    near = np.ones((17, 17), np.uint8)
    assert (alpha[cv2.erode(mask.view(np.uint8), near) > 0] == 255).all()
    assert not alpha[cv2.dilate(mask.view(np.uint8), near) == 0].any()
