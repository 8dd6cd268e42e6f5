"""The steps that filter the whole image with one kernel."""

import cv2
import numpy as np

from nodes.degrade import kernels
from nodes.degrade.draw import Step
from nodes.degrade.pixels import clip

_BORDERS = {"mirror": cv2.BORDER_REFLECT_101, "symmetric": cv2.BORDER_REFLECT, "replicate": cv2.BORDER_REPLICATE}


def blur(image: np.ndarray, step: Step) -> np.ndarray:
    kernel = kernels.bell(step["size"], step["sigma"], step["angle"], step["shape"], step["beta"])
    return correlate(image, kernels.shifted(kernel, step["offset"]), step["border"], step["stride"])


def user_blur(image: np.ndarray, step: Step) -> np.ndarray:
    kernel = kernels.recentred(np.array(step["weights"]), step["offset"])
    return correlate(image, kernel, step["border"], step["stride"])


def sinc(image: np.ndarray, step: Step) -> np.ndarray:
    return correlate(image, kernels.low_pass(step["size"], step["cutoff"]))


def sharpen(image: np.ndarray, amount: float, sigma: float, threshold: float) -> np.ndarray:
    """An unsharp mask that acts only near edges."""
    taps = cv2.getGaussianKernel(2 * max(1, round(3.125 * sigma)) + 1, sigma, cv2.CV_32F)
    detail = image - cv2.sepFilter2D(image, -1, taps, taps).reshape(image.shape)
    mask = cv2.sepFilter2D((np.abs(detail) > threshold).astype(np.float32), -1, taps, taps)
    detail *= amount
    detail += image
    clip(detail)
    detail -= image
    detail *= mask.reshape(image.shape)
    detail += image
    return detail


def correlate(image: np.ndarray, kernel: np.ndarray, border: str = "mirror", stride: int = 1) -> np.ndarray:
    kernel = kernels.trimmed(kernel)
    if stride > 2:
        return _by_phases(image, kernel, border, stride)
    if border == "wrap":
        y = kernel.shape[0] // 2
        x = kernel.shape[1] // 2
        padded = np.pad(image, ((y, y), (x, x), (0, 0)), "wrap")
        result = _filter(padded, kernel, cv2.BORDER_REPLICATE)[y : y + image.shape[0], x : x + image.shape[1]]
    else:
        result = _filter(image, kernel, _BORDERS[border])
    return np.ascontiguousarray(result[::stride, ::stride])


def _by_phases(image: np.ndarray, kernel: np.ndarray, border: str, stride: int) -> np.ndarray:
    """Only the pixels that are kept: a sum of small filters, one for each offset within the stride."""
    y = kernel.shape[0] // 2
    x = kernel.shape[1] // 2
    padded = cv2.copyMakeBorder(image, y, y, x, x, _BORDERS.get(border, cv2.BORDER_WRAP))
    height, width = (-(-side // stride) for side in image.shape[:2])
    result = np.zeros((height, width, image.shape[2]), np.float32)
    for row, column in np.ndindex(min(stride, kernel.shape[0]), min(stride, kernel.shape[1])):
        taps = kernel[row::stride, column::stride].astype(np.float32)
        size = width + taps.shape[1] - 1, height + taps.shape[0] - 1
        placing = np.array([[stride, 0, column], [0, stride, row]], np.float32)
        phase = cv2.warpAffine(padded, placing, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        result += cv2.filter2D(phase, -1, taps, anchor=(0, 0))[:height, :width].reshape(result.shape)
    return result


def _filter(image: np.ndarray, kernel: np.ndarray, border: int) -> np.ndarray:
    """A few separable passes match a smooth kernel, at a fraction of the cost of a Fourier transform."""
    columns, values, rows = np.linalg.svd(kernel, full_matrices=False)
    columns = columns * values
    total = np.zeros_like(kernel)
    rank = 0
    while np.abs(kernel - total).sum() > 2e-3:
        total += np.outer(columns[:, rank], rows[rank])
        rank += 1
    if rank > 6 or (rank > 1 and kernel.size < 50):
        return cv2.filter2D(image, -1, kernel.astype(np.float32), borderType=border).reshape(image.shape)
    columns = (columns / total.sum()).T.astype(np.float32, order="C")
    rows = rows.astype(np.float32)
    result = cv2.sepFilter2D(image, -1, rows[0], columns[0], borderType=border)
    part = None
    for index in range(1, rank):
        part = cv2.sepFilter2D(image, -1, rows[index], columns[index], part, borderType=border)
        cv2.add(result, part, result)
    return result.reshape(image.shape)
