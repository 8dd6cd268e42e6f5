"""Scores estimated kernels against DIV2KRK's true ones, beside the bicubic kernel and a fixed Gaussian.

python -m tools.score_kernels DIV2KRK    # the folder that holds lr_x2, gt_k_x2, lr_x4 and gt_k_x4
python -m tools.score_kernels --sharp PHOTOS    # sharp photos, which are halved with the bicubic kernel
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage
from scipy.io import loadmat

from nodes.degrade import degrade
from nodes.degrade.estimate.kernelgan import estimate
from nodes.degrade.estimate.shaping import bicubic, centroid, covariance_of, to_x4
from nodes.video.images import list_images, read_image

SIZE = 41


def pad(kernel: np.ndarray) -> np.ndarray:
    return np.pad(kernel, (SIZE - len(kernel)) // 2)


def true_kernel(path: Path, scale: int) -> np.ndarray:
    """DIV2KRK stores kernels centred, so this moves one to where KernelGAN's have their mass."""
    kernel = pad(loadmat(path)["Kernel"].astype(np.float64))
    return ndimage.shift(kernel, SIZE // 2 + (scale - 1) / 2 - centroid(kernel))


def gaussian(scale: int) -> np.ndarray:
    """A guess that knows the data set but not the image: round, with its generator's mean variance at x2."""
    # Two x2 steps add 1 + 4 times the variance of one.
    variance = (0.175 + 2.5) * {2: 1, 4: 5}[scale]
    taps = np.exp(-((np.arange(SIZE) - SIZE // 2 - (scale - 1) / 2) ** 2) / (2 * variance))
    return np.outer(taps, taps) / taps.sum() ** 2


def distance(kernel: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm(pad(kernel) - truth))


def score_sharp(folder: Path, iterations: int | None, seed: int) -> None:
    print("The final kernel's L2 distance to the bicubic kernel, and its mean variance.")
    with tempfile.TemporaryDirectory() as scratch:
        halved = Path(scratch, "halved.png")
        for photo in list_images(folder):
            cv2.imwrite(str(halved), degrade(read_image(photo), "bicubic", 2))
            try:
                final = estimate(halved, iterations=iterations, seed=seed).final
            except ValueError as error:
                print(f"{photo.stem:10} refused: {error}")
                continue
            variance = np.trace(covariance_of(final)) / 2
            print(f"{photo.stem:10} {distance(final, bicubic(SIZE, 2)):8.4f} {variance:6.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, choices=(2, 4), default=2)
    parser.add_argument("--iterations", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sharp", action="store_true")
    options = parser.parse_args()
    if options.sharp:
        score_sharp(options.folder, options.iterations, options.seed)
        return
    scale = options.scale
    images = list_images(options.folder / f"lr_x{scale}")
    truths = [true_kernel(options.folder / f"gt_k_x{scale}/kernel_{path.stem[3:]}.mat", scale) for path in images]
    print("L2 distance to the true kernel. 'others' is the final kernel's mean distance to the other images' kernels.")
    print("image      final     best  bicubic Gaussian   others  seconds")
    rows = []
    for image, truth in zip(images, truths, strict=True):
        start = time.perf_counter()
        best, final = estimate(image, iterations=options.iterations, seed=options.seed)
        seconds = time.perf_counter() - start
        if scale == 4:
            best = to_x4(best)
            final = to_x4(final)
        row = [distance(kernel, truth) for kernel in (final, best, bicubic(SIZE, scale), gaussian(scale))]
        rows.append([*row, np.mean([distance(final, other) for other in truths if other is not truth])])
        print(f"{image.stem:7}", *(f"{value:8.4f}" for value in rows[-1]), f"{seconds:8.1f}", flush=True)
    table = np.array(rows)
    print("mean   ", *(f"{value:8.4f}" for value in table.mean(0)))
    for column, name in ((2, "bicubic"), (3, "the Gaussian"), (4, "others")):
        print(f"final beats {name} on {(table[:, 0] < table[:, column]).sum()} of {len(rows)}")


if __name__ == "__main__":
    main()
