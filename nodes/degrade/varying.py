"""MANet's spatially varying blur: one Gaussian for each block of the image."""

import numpy as np

from engine.kit.compiled import kernel
from nodes.degrade.draw import Step


def varying_blur(image: np.ndarray, step: Step) -> np.ndarray:
    block = step["block"]
    offset = step["offset"]
    reach = step["size"] // 2
    field = _field(step, -(-image.shape[0] // block), -(-image.shape[1] // block))
    # The window narrows as the centre moves, so that it stays symmetric about it.
    taps = np.arange(-reach, reach + 1)
    taps = taps[np.abs(taps - offset) <= max(reach - abs(offset), np.abs(taps - offset).min())]
    return _blur(image, field, block, step["stride"], taps, float(offset))


def _field(step: Step, rows: int, columns: int) -> np.ndarray:
    """Two variances and an angle for each block."""
    down, across = np.indices((rows, columns))
    x = down / rows
    y = across / columns
    one = np.ones((rows, columns))
    first, second, turn = {
        1: (one, y, 0 * one),
        2: (x, y, 0 * one),
        3: (one, 0 * one, y),
        4: (x, y, y),
        5: tuple(np.random.default_rng(step["seed"]).random((3, rows, columns))),
        6: (one, 0 * one, 0.25 + 0.5 * ((down + across) % 2)),
    }[step["pattern"]]
    min_variance = step["least"]
    span = step["most"] - step["least"]
    return np.dstack([min_variance + span * first, min_variance + span * second, np.pi * turn])


@kernel
def _blur(image: np.ndarray, field: np.ndarray, block: int, stride: int, taps: np.ndarray, offset: float) -> np.ndarray:
    height, width, channels = image.shape
    result = np.empty((-(-height // stride), -(-width // stride), channels), np.float32)
    weights = np.empty((len(taps), len(taps)))
    for row in range(field.shape[0]):
        for column in range(field.shape[1]):
            cos = np.cos(field[row, column, 2])
            sin = np.sin(field[row, column, 2])
            weight = 0.0
            for i in range(len(taps)):
                for j in range(len(taps)):
                    dy = taps[i] - offset
                    dx = taps[j] - offset
                    q = (dx * cos + dy * sin) ** 2 / field[row, column, 0]
                    weights[i, j] = np.exp(-0.5 * (q + (dy * cos - dx * sin) ** 2 / field[row, column, 1]))
                    weight += weights[i, j]
            for y in range(-(-row * block // stride), -(-min((row + 1) * block, height) // stride)):
                for x in range(-(-column * block // stride), -(-min((column + 1) * block, width) // stride)):
                    for channel in range(channels):
                        total = 0.0
                        for i in range(len(taps)):
                            v = min(max(y * stride + taps[i], 0), height - 1)
                            for j in range(len(taps)):
                                u = min(max(x * stride + taps[j], 0), width - 1)
                                total += weights[i, j] * image[v, u, channel]
                        result[y, x, channel] = total / weight
    return result
