import cv2
import numpy as np
import pytest

from engine import Refused
from nodes.degrade.command import app
from tests.pipelines import engine


@pytest.fixture
def folder(tmp_path):
    wall = np.random.default_rng(0).normal(128, 3, (200, 200, 3)).round().astype(np.uint8)
    cv2.imwrite(str(tmp_path / "wall.png"), wall)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("run missing.png", "does not exist"),
        ("run wall.png --recipe unheard", "bsrgan"),
        ("run wall.png --patch 30", "multiple of 4"),
        ("run wall.png --val 1", "fraction"),
        ("run wall.png --resume --overwrite", "Give one"),
        ("run wall.png --ray nowhere", "HOST:PORT"),
        ("noise wall.png -o .", "in use"),
        ("noise wall.png -o . --overwrite", "in use"),
        ("noise wall.png -o wall.png/noise", "is a file"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(folder, arguments, reason, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(Refused, match=reason):
        app(arguments.split(), standalone_mode=False)
    assert [path.name for path in folder.iterdir()] == ["wall.png"]


def test_overwrite_replaces_noise_patches_only_once_there_are_new_ones(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def patches(options):
        app(["noise", "wall.png", *options.split()], standalone_mode=False)
        return len(list((folder / "noise").glob("*.png")))

    assert patches("--preset 64") == 9
    with pytest.raises(Refused, match="--overwrite"):
        patches("--preset 128")
    with pytest.raises(Refused, match="too small"):
        patches("--preset 256 --overwrite")
    assert len(list((folder / "noise").glob("*.png"))) == 9
    assert patches("--preset 128 --overwrite") == 1


def test_collected_noise_and_a_kernel_feed_realsr(folder):
    cv2.imwrite(str(folder / "flat.png"), np.full((256, 256, 3), 90, np.uint8))
    np.save(folder / "box.npy", np.full((5, 5), 1 / 25))
    assert engine("degrade", "noise", "wall.png", "--preset=64", cwd=folder).returncode == 0
    done = engine("degrade", "run", "flat.png", "--recipe=realsr", "--kernels=box.npy", "--noise=noise", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "1 (1 train, 0 val)" in done.stdout
    lr = cv2.imread(str(folder / "pairs/train/LR/flat.png"))
    assert (lr.mean(), lr.std()) == pytest.approx((90, 3), abs=0.3)
