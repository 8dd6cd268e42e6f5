"""The JPEG step: the real codec, or the floating-point imitation that Real-ESRGAN trains on."""

import cv2
import numpy as np
from scipy.fft import dct

from engine.kit.compiled import kernel
from nodes.degrade.draw import Step
from nodes.degrade.pixels import clip, to_bytes

# The standard's tables, transposed as in Real-ESRGAN.
_LUMA = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ],
    np.float32,
).T.copy()
_CHROMA = np.full((8, 8), 99, np.float32)
_CHROMA[:4, :4] = [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]]
_DCT = np.ascontiguousarray(dct(np.eye(8), axis=0, norm="ortho"), np.float32)
_TO_YCC = np.array([[0.114, 0.587, 0.299, -128], [0.5, -0.331264, -0.168736, 0], [-0.081312, -0.418688, 0.5, 0]])
_TO_BGR = np.array([[1, 1.772, 0, 128], [1, -0.344136, -0.714136, 128], [1, 0, 1.402, 128]])


def jpeg(image: np.ndarray, step: Step) -> np.ndarray:
    if step["codec"] == "simulated":
        return _simulated(clip(image), step["quality"])
    if max(image.shape) > 65500:
        raise ValueError("JPEG cannot hold an image over 65,500 pixels a side.")
    encoded = cv2.imencode(".jpg", to_bytes(image), [cv2.IMWRITE_JPEG_QUALITY, round(step["quality"])])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED), np.float32).reshape(image.shape)


def _simulated(image: np.ndarray, quality: float) -> np.ndarray:
    height, width, channels = image.shape
    factor = np.float32(max(50 / quality if quality < 50 else 2 - quality / 50, 1e-3))
    padded = cv2.copyMakeBorder(image, 0, -height % 16, 0, -width % 16, cv2.BORDER_CONSTANT)
    if channels == 1:
        result = _quantised(padded - 128, _LUMA * factor)[..., None] + 128
    else:
        luma, *chroma = cv2.split(cv2.transform(padded, _TO_YCC))
        planes = [_quantised(luma, _LUMA * factor)]
        for plane in chroma:
            half = _quantised(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), _CHROMA * factor)
            planes.append(cv2.resize(half, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST))
        result = cv2.transform(cv2.merge(planes), _TO_BGR)
    return np.clip(result[:height, :width], 0, 255)


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray) -> None:
    for i in range(8):
        for j in range(8):
            total = np.float32(0)
            for k in range(8):
                total += left[i, k] * right[k, j]
            product[i, j] = total


@kernel
def _quantised(plane: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Rounds each block's cosine coefficients, in place."""
    forward = _DCT.copy()
    backward = _DCT.T.copy()
    block = np.empty((8, 8), np.float32)
    half = np.empty((8, 8), np.float32)
    for y in range(0, plane.shape[0], 8):
        for x in range(0, plane.shape[1], 8):
            _multiply(forward, plane[y : y + 8, x : x + 8], half)
            _multiply(half, backward, block)
            for i in range(8):
                for j in range(8):
                    block[i, j] = np.rint(block[i, j] / table[i, j]) * table[i, j]
            _multiply(backward, block, half)
            _multiply(half, forward, plane[y : y + 8, x : x + 8])
    return plane
