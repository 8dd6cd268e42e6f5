import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.io import savemat

from nodes.degrade import degrade, kernels
from nodes.degrade.apply import sharpened
from nodes.degrade.blur import correlate
from nodes.degrade.matlab import bicubic
from nodes.degrade.recipe import load_recipe

PHOTO = np.random.default_rng(0).integers(0, 256, (64, 80, 3), np.uint8)
FLAT = np.full((200, 200, 3), 128, np.uint8)
RAMP = np.tile(np.arange(64, dtype=np.uint8) * 4, (64, 1))


@pytest.fixture
def run(tmp_path):
    def run(step, image, scale=1, seed=0, **assets):
        (tmp_path / "recipe.yaml").write_text(f"- {step}")
        return degrade(image, load_recipe(tmp_path / "recipe.yaml", **assets), scale, seed).astype(float)

    return run


def test_bicubic_rounds_each_pass_with_symmetric_borders():
    taps = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
    expected = PHOTO.astype(float)
    for axis in (0, 1):
        filtered = ndimage.correlate1d(expected, taps, axis, mode="reflect", origin=-1)
        expected = np.floor(filtered.take(range(0, filtered.shape[axis], 2), axis) + 0.5).clip(0, 255)
    assert np.array_equal(bicubic(PHOTO, 2), expected)
    assert np.array_equal(degrade(PHOTO, "bicubic", 2), expected)


@pytest.mark.parametrize(
    ("border", "mode"), [("mirror", "mirror"), ("symmetric", "reflect"), ("replicate", "nearest"), ("wrap", "wrap")]
)
def test_fast_filtering_matches_direct_correlation(border, mode):
    for kernel in (
        kernels.bell(21, [2, 2], 0),
        kernels.shifted(kernels.bell(21, [3, 1.5], 0.6), 1.5),
        kernels.bell(21, [3, 0.3], 0.8, "plateau", 1.5),
        kernels.low_pass(13, 1.2),
    ):
        expected = ndimage.correlate(PHOTO.astype(float), kernel[..., None], mode=mode)
        assert np.abs(correlate(PHOTO.astype(np.float32), kernel, border) - expected).max() < 0.25


def test_an_anisotropic_kernel_has_the_variances_asked_for():
    y, x = np.mgrid[-15:16, -15:16].reshape(2, -1)
    covariance = np.cov([x, y], aweights=kernels.bell(31, [3, 1], np.pi / 4).ravel(), ddof=0)
    assert covariance == pytest.approx(np.array([[5, 4], [4, 5]]), abs=0.01)


def test_sinc_passes_low_frequencies_and_stops_high_ones(run):
    for frequency, gain in ((0.4, 1), (2.4, 0)):
        wave = np.tile(np.rint(128 + 50 * np.sin(frequency * np.arange(200))), (32, 1)).astype(np.uint8)
        assert run("sinc: {cutoff: 1.2}", wave)[:, 20:-20].std() / wave.std() == pytest.approx(gain, abs=0.1)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic", "area", "box", "matlab"])
def test_resizes_are_centred(run, method):
    assert run(f"resize: {{method: {method}}}", RAMP, 3)[8, 3:-3] == pytest.approx(4 * (3 * np.arange(3, 18) + 1))


@pytest.mark.parametrize(
    ("settings", "sigma", "correlation"),
    [
        ("sigma: 10", 10, 0),
        ("sigma: 10, colour: grey", 10, 1),
        ("kind: speckle, sigma: 20", 20 * 128 / 255, 0),
        ("kind: poisson, levels: 1000", (128 * 255 / 1000) ** 0.5, 0),
        ("kind: poisson, levels: 1000, gain: 2, colour: grey", 2 * (128 * 255 / 1000) ** 0.5, 1),
        ("kind: sensor, shot: 0.001, read: 0.01", 4.74, 0),
    ],
)
def test_noise_has_the_strength_asked_for(run, settings, sigma, correlation):
    noise = (run(f"noise: {{{settings}}}", FLAT) - 128).reshape(-1, 3)
    assert noise.std() == pytest.approx(sigma, rel=0.02)
    assert abs(noise.mean()) < 0.3
    assert np.corrcoef(noise.T)[0, 1] == pytest.approx(correlation, abs=0.03)


def test_poisson_levels_default_to_the_distinct_values_rounded_up(run):
    image = FLAT.copy()
    image[0, :, 0] = np.arange(200)
    noise = run("noise: {kind: poisson}", image)[1:] - 128
    expected = np.rint(np.random.default_rng(1).poisson(128 * 256 / 255, 200_000) * 255 / 256)
    assert noise.std() == pytest.approx(expected.std(), rel=0.01)
    assert abs(noise.mean()) < 0.15


def test_collected_noise_loses_its_mean_and_covers_a_larger_image(run, tmp_path):
    cv2.imwrite(str(tmp_path / "patch.png"), np.random.default_rng(0).normal(60, 4, (64, 64, 3)).astype(np.uint8))
    noisy = run("noise: {kind: collected}", FLAT, noise=tmp_path)
    assert noisy.mean() == pytest.approx(128, abs=0.5)
    assert noisy[-64:, -64:].std() == pytest.approx(4, rel=0.05)


def test_simulated_jpeg_loses_as_much_as_the_real_one(run):
    image = cv2.GaussianBlur(PHOTO, None, 1)
    for quality in (30, 90):
        real, simulated = (run(f"jpeg: {{quality: {quality}, codec: {c}}}", image) for c in ("libjpeg", "simulated"))
        assert np.array_equal(real, cv2.imdecode(cv2.imencode(".jpg", image, [1, quality])[1], cv2.IMREAD_COLOR))
        assert (simulated - image).std() == pytest.approx((real - image).std(), rel=0.25)


def test_sharpening_steepens_edges_and_leaves_faint_texture():
    edge = np.tile(np.repeat(np.uint8([80, 160]), 64), (32, 1))
    assert sharpened(edge)[0, 63] < 70 and sharpened(edge)[0, 64] > 170
    faint = PHOTO // 32 + 100
    assert np.array_equal(sharpened(faint), faint)


@pytest.mark.parametrize(("name", "size", "offset"), [("k.npy", 21, 0), ("k_x4.mat", 33, 1.5), ("even.npy", 20, 0.5)])
def test_user_kernels_are_centred_whatever_their_convention(tmp_path, name, size, offset):
    line = np.exp(-((np.arange(size) - size // 2 - offset) ** 2) / 8)
    kernel = np.outer(line, line)
    np.save(tmp_path / name, kernel) if name.endswith("npy") else savemat(tmp_path / name, {"Kernel": kernel})
    recipe = load_recipe("realsr", kernels=tmp_path)
    expected = 4 * (4 * np.arange(3, 13) + 1.5)
    assert np.array_equal(degrade(RAMP, recipe, 4)[8, 3:-3], expected)
    assert np.array_equal(degrade(RAMP.T, recipe, 4)[3:-3, 8], expected)


def test_unusable_kernels_are_named(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "zero.npy", np.zeros((5, 5)))
    (tmp_path / "broken.mat").write_text("no")
    for name in ("pickled.npy", "zero.npy", "broken.mat", "absent.npy"):
        with pytest.raises(ValueError, match=name):
            load_recipe("realsr", kernels=tmp_path / name)
    np.save(tmp_path / "k_x2.npy", np.ones((5, 5)))
    with pytest.raises(ValueError, match="no kernel is for scale 4"):
        degrade(PHOTO, load_recipe("realsr", kernels=tmp_path / "k_x2.npy"), 4)


def test_varying_blur_follows_its_pattern(run):
    stripes = np.tile(np.rint(128 + 100 * np.sin(0.5 * np.arange(160))), (160, 1)).astype(np.uint8).T
    result = run("varying_blur: {pattern: 1, least: 1, most: 9}", stripes)
    for block, variance in enumerate((1, 3, 5, 7)):
        amplitude = np.ptp(result[12:-12, 40 * block + 20]) / 2
        assert amplitude == pytest.approx(100 * np.exp(-variance / 8), abs=1.5)


@pytest.mark.parametrize("border", ["mirror", "symmetric", "replicate", "wrap"])
@pytest.mark.parametrize(("stride", "side", "channels"), [(3, 7, 3), (4, 21, 1), (8, 3, 3)])
def test_a_strided_blur_is_the_full_one_thinned(border, stride, side, channels):
    random = np.random.default_rng(0)
    image = random.uniform(0, 255, (37, 50, channels)).astype(np.float32)
    kernel = random.random((side, side))
    kernel /= kernel.sum()
    assert np.allclose(
        correlate(image, kernel, border, stride), correlate(image, kernel, border)[::stride, ::stride], atol=0.05
    )
