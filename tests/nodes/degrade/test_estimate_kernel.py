import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pytest
from scipy import ndimage, signal
from scipy.io import loadmat

from engine.kit.folder import OutputFolder
from nodes.degrade import degrade
from nodes.degrade.estimate.edges import edge_covariance
from nodes.degrade.estimate.kernelgan import KernelEstimate, estimate, kernel_files
from nodes.degrade.estimate.noise import collect_noise
from nodes.degrade.estimate.shaping import bicubic, centroid, covariance_of, tidy, to_x4
from nodes.degrade.recipe import load_recipe


def save(kernels, name, out):
    with OutputFolder(out) as folder:
        return [folder.write(file, data) for file, data in kernel_files(kernels, name).items()]


def gaussian(down, across, both=0.0, size=17):
    offsets = np.indices((size, size)) - size // 2 - 0.5
    kernel = np.exp(-np.einsum("iyx,ij,jyx->yx", offsets, np.linalg.inv([[down, both], [both, across]]), offsets) / 2)
    return kernel / kernel.sum()


def leaves(path, kernel):
    """Overlapping discs of all sizes, which look alike at every scale, blurred and halved."""
    random = np.random.default_rng(0)
    image = np.full((1536, 1536), 128, np.uint8)
    for radius in 8 / np.sqrt(random.uniform(0.002, 1, 5000)):
        cv2.circle(image, random.integers(0, 1536, 2).tolist(), int(radius), int(random.integers(256)), -1)
    sharp = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(path), cv2.filter2D(sharp, -1, kernel)[::2, ::2])
    return path


def assert_constraints(kernel, scale):
    assert kernel.sum() == pytest.approx(1, abs=1e-6)
    assert centroid(kernel) == pytest.approx([len(kernel) // 2 + (scale - 1) / 2] * 2, abs=0.01)
    assert kernel.min() >= 0
    assert (kernel > 0.01 * kernel.max()).mean() < 0.5
    assert kernel[[0, -1]].sum() + kernel[:, [0, -1]].sum() < 1e-4


def test_tidying_meets_the_constraints_and_keeps_the_shape():
    raw = 1.2 * np.roll(gaussian(1, 2, size=13), -1, 1) + np.random.default_rng(0).normal(0, 5e-4, (13, 13))
    assert_constraints(tidy(raw), 2)
    assert_constraints(to_x4(tidy(raw)), 4)
    assert np.linalg.norm(tidy(raw) - gaussian(1, 2)) < 0.03


def test_the_x4_kernel_is_two_x2_steps():
    kernel = tidy(gaussian(1, 2, 0.7, size=13))
    image = np.random.default_rng(0).random((96, 96))
    twice = ndimage.correlate(ndimage.correlate(image, kernel)[::2, ::2], kernel)[::2, ::2]
    assert to_x4(kernel).shape == (33, 33)
    assert np.allclose(ndimage.correlate(image, to_x4(kernel))[::4, ::4][6:-6, 6:-6], twice[6:-6, 6:-6])


def test_bicubic_has_matlabs_taps():
    assert bicubic(9, 2).sum(0) * 256 == pytest.approx([0, -3, -9, 29, 111, 111, 29, -9, -3])


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (np.random.default_rng(0).integers(0, 256, (100, 400), np.uint8), "too small"),
        (np.full((200, 200), 90, np.uint8), "too flat"),
        (np.random.default_rng(0).integers(90, 92, (201, 203), np.uint8), "too flat"),
        (np.random.default_rng(0).normal(128, 20, (200, 200)).astype(np.uint8), "no edges that stand out"),
        (np.tile(np.arange(200, dtype=np.uint8) // 20 % 2 * 200, (200, 1)), "no edges that stand out"),
        (None, "does not exist"),
    ],
)
def test_useless_images_are_refused(tmp_path, image, reason):
    if image is not None:
        cv2.imwrite(str(tmp_path / "a.png"), image)
    with pytest.raises(ValueError, match=rf"a\.png.*{reason}"):
        estimate(tmp_path / "a.png", iterations=1)


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize("moments", [(1, 1, 0), (4, 1.5, 0), (3, 3, -1.5), (6, 6, 0)])
def test_the_sharpest_edges_show_the_kernels_covariance(tmp_path, moments, noise):
    truth = gaussian(*moments, size=25)
    image = cv2.imread(str(leaves(tmp_path / "a.png", truth)))
    image = image + np.random.default_rng(0).normal(0, noise, (*image.shape[:2], 1))
    assert edge_covariance(image, "a") == pytest.approx(covariance_of(truth), abs=0.3 * moments[0])


def test_a_blur_too_wide_for_a_kernel_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"a\.png' is too blurred"):
        estimate(leaves(tmp_path / "a.png", gaussian(20, 20, size=41)))


@pytest.mark.system
@pytest.mark.parametrize(("truth", "learnt"), [(1, 5), (5, 1)])
def test_a_learnt_kernel_that_the_edges_contradict_is_not_saved(tmp_path, monkeypatch, truth, learnt):
    wrong = gaussian(learnt, learnt, size=13)
    monkeypatch.setattr("nodes.degrade.estimate.training.train", lambda *_: (wrong, wrong))
    said = []
    for kernel in estimate(leaves(tmp_path / "a.png", gaussian(truth, truth)), progress=said.append):
        assert np.diag(covariance_of(kernel)) == pytest.approx([truth, truth], rel=0.35)
        assert centroid(kernel) == pytest.approx([8.5, 8.5])
    assert "The Gaussian that fits the edges is saved" in said[-1]


def test_importing_does_not_load_torch():
    code = "import sys, nodes.degrade.estimate.kernelgan; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("scale", [2, 4])
def test_realsr_uses_the_final_kernel_and_the_noise_and_stays_centred(tmp_path, scale):
    final = tidy(gaussian(1, 3, 1, size=13))
    save(KernelEstimate(best=tidy(gaussian(3, 1, size=13)), final=final), "a", tmp_path / "kernels")
    grain = np.random.default_rng(0).normal(120, 3, (256, 256, 3)).round().astype(np.uint8)
    cv2.imwrite(str(tmp_path / "wall.png"), grain)
    with OutputFolder(tmp_path / "noise") as folder:
        collect_noise([tmp_path / "wall.png"], folder, "128")
    recipe = load_recipe("realsr", kernels=tmp_path / "kernels", noise=tmp_path / "noise")
    assert [kernel.scale for kernel in recipe.kernels] == [2, 4]
    assert np.allclose(recipe.kernels[0].weights, final)
    ramp = np.dstack([np.tile(np.arange(0, 256, 2, dtype=np.uint8), (128, 1))] * 3)
    error = degrade(ramp, recipe, scale) - 2 * (scale * np.arange(128 // scale)[:, None] + (scale - 1) / 2)
    assert error[:, 4:-4].mean() == pytest.approx(0, abs=0.3)
    assert error[:, 4:-4].std() == pytest.approx(3, abs=0.3)


def test_the_best_kernels_unpack_to_a_folder_for_realsr(tmp_path):
    best = tidy(gaussian(3, 1, size=13))
    save(KernelEstimate(best=best, final=tidy(gaussian(1, 3, size=13))), "a", tmp_path)
    with zipfile.ZipFile(tmp_path / "a_best.zip") as archive:
        archive.extractall(tmp_path / "best")
    x2, x4 = load_recipe("realsr", kernels=tmp_path / "best").kernels
    assert np.allclose(x2.weights, best)
    assert np.allclose(x4.weights, to_x4(best))


@pytest.mark.system
def test_the_generator_halves_by_correlating():
    import torch

    from nodes.degrade.estimate.networks import Generator

    source = torch.rand(25, 25)
    kernel = torch.rand(13, 13)
    halved = Generator().halve(source.reshape(1, -1), kernel).reshape(7, 7)
    assert np.allclose(halved, signal.correlate2d(source.numpy(), kernel.numpy(), "valid")[::2, ::2], atol=1e-3)


@pytest.mark.system
@pytest.mark.parametrize("lean", [1.5, -1.5])
def test_the_estimate_follows_the_images_blur(tmp_path, lean):
    truth = gaussian(2.5, 2.5, lean)
    for kernel in estimate(leaves(tmp_path / "a.png", truth), iterations=500):
        assert_constraints(kernel, 2)
        assert np.linalg.norm(kernel - truth) < np.linalg.norm(gaussian(2.5, 2.5) - truth)
        assert np.linalg.norm(kernel - truth) < np.linalg.norm(bicubic(17, 2) - truth) / 3


@pytest.mark.system
def test_files_are_kernelgans_and_follow_the_seed(tmp_path):
    image = leaves(tmp_path / "a.png", gaussian(1, 1))
    lines = []
    kernels = []
    for run, seed in enumerate((1, 1, 2)):
        x2, x4, *_, sheet = save(
            estimate(image, iterations=8, seed=seed, progress=lines.append), "a", tmp_path / str(run)
        )
        kernels.append(loadmat(x2)["Kernel"])
    assert (x2.name, x4.name) == ("a_kernel_x2.mat", "a_kernel_x4.mat")
    assert (kernels[0].dtype, loadmat(x4)["Kernel"].dtype) == (np.float32, np.float64)
    assert_constraints(loadmat(x4)["Kernel"], 4)
    assert np.array_equal(kernels[0], kernels[1])
    assert not np.array_equal(kernels[0], kernels[2])
    assert cv2.imread(str(sheet)).max() == 255
    assert lines[-1].startswith("step 8 of 8")
