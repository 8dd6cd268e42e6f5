import re

import cv2
import numpy as np
import pytest

from engine.kit.folder import OutputFolder
from nodes.degrade.estimate.noise import collect_noise


def collect(images, out, *preset, **options):
    with OutputFolder(out, overwrite=True) as folder:
        return collect_noise(images, folder, *preset, **options)


def photo(path, mean=120, deviation=3, size=(256, 256), seed=0):
    grey = np.random.default_rng(seed).normal(mean, deviation, size).round().clip(0, 255).astype(np.uint8)
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), grey)
    return path


@pytest.mark.parametrize(("preset", "count"), [("64", 16), ("128", 4), ("256", 1)])
def test_presets_tile_the_image(tmp_path, preset, count):
    line = collect([photo(tmp_path / "a.png")], tmp_path / "out", preset)
    assert [cv2.imread(str(p)).shape for p in (tmp_path / "out").glob("*.png")] == [
        (int(preset), int(preset), 3)
    ] * count
    assert line.startswith(f"Wrote {count} noise patch")
    assert "deviation 3.0" in line


def test_only_the_flat_window_is_kept_with_its_own_pixels(tmp_path):
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (130, 200, 3), np.uint8)
    image[64:128, 128:192] = random.normal((60, 120, 180), 3, (64, 64, 3))
    cv2.imwrite(str(tmp_path / "a.png"), image)
    collect([tmp_path / "a.png"], tmp_path / "out", "64")
    (patch,) = (tmp_path / "out").glob("*.png")
    assert patch.name.startswith("a_x128_y64_")
    assert np.array_equal(cv2.imread(str(patch)), image[64:128, 128:192])


@pytest.mark.parametrize(
    ("look", "reason"),
    [
        ({"size": (50, 300)}, "too small"),
        ({"deviation": 9}, "too textured"),
        ({"mean": 20}, "too dark"),
        ({"mean": 30, "deviation": 9}, "too textured"),
    ],
)
def test_finding_none_says_why_and_the_advice_works(tmp_path, look, reason):
    images = [photo(tmp_path / "a.png", **look)]
    with pytest.raises(ValueError, match=rf"{reason}.*nearest is '.*a\.png'") as caught:
        collect(images, tmp_path / "out", "256")
    assert not (tmp_path / "out").exists()
    advice = re.findall(r"--(window|max-variance|min-mean) (\d+)", str(caught.value))
    options = {name.replace("-", "_"): int(value) for name, value in advice}
    assert collect(images, tmp_path / "out", "256", **options).startswith("Wrote")


def test_clipped_white_is_not_noise(tmp_path):
    with pytest.raises(ValueError, match="one flat colour"):
        collect([photo(tmp_path / "a.png", 255, 0)], tmp_path / "out", "128")


def test_unreadable_images_are_named_and_skipped(tmp_path):
    bad = tmp_path / "bad.png"
    bad.write_bytes(b"not a picture")
    line = collect([bad, photo(tmp_path / "a.png")], tmp_path / "out", "256")
    assert "bad.png' is damaged" in line
    assert "from 1 of 2 images" in line
    with pytest.raises(ValueError, match=r"(?s)no readable image.*bad\.png"):
        collect([bad], tmp_path / "out", "256")


def test_equal_stems_never_collide_and_reruns_add_nothing(tmp_path):
    one = photo(tmp_path / "1/a.png", seed=1)
    two = photo(tmp_path / "2/a.png", seed=2)
    for images in ([one], [two], [one, two]):
        collect(images, tmp_path / "out", "256")
    assert len(list((tmp_path / "out").glob("*.png"))) == 2


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"preset": "32"}, "64, 128, 256"),
        ({"window": 0}, "too small"),
        ({"max_variance": float("nan")}, "variance"),
        ({"min_mean": 255}, "out of range"),
    ],
)
def test_bad_settings_are_refused(tmp_path, options, reason):
    with pytest.raises(ValueError, match=reason):
        collect([], tmp_path, **options)
