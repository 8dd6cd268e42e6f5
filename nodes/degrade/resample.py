"""Separable resampling by tables of source indices and weights."""

import numpy as np

from engine.kit.compiled import kernel

Taps = tuple[np.ndarray, np.ndarray]


def resample(image: np.ndarray, rows: Taps, columns: Taps, rounded: bool = False) -> np.ndarray:
    """Vertical pass first, in float64. `rounded` keeps each pass to 8 bits, as MATLAB does."""
    height, width, channels = image.shape
    flat = _resample(np.ascontiguousarray(image).reshape(height, width * channels), channels, *rows, *columns, rounded)
    return flat.reshape(len(flat), -1, channels)


@kernel
def _resample(
    image: np.ndarray,
    channels: int,
    rows: np.ndarray,
    row_weights: np.ndarray,
    columns: np.ndarray,
    column_weights: np.ndarray,
    rounded: bool,
) -> np.ndarray:
    result = np.empty((len(rows), len(columns) * channels), np.float32)
    line = np.empty(image.shape[1])
    for y in range(len(rows)):
        line.fill(0)
        for tap in range(rows.shape[1]):
            source = image[rows[y, tap]]
            weight = row_weights[y, tap]
            for x in range(len(line)):
                line[x] += weight * source[x]
        if rounded:
            for x in range(len(line)):
                line[x] = min(max(np.floor(line[x] + 0.5), 0.0), 255.0)
        for x in range(len(columns)):
            for channel in range(channels):
                total = 0.0
                for tap in range(columns.shape[1]):
                    total += column_weights[x, tap] * line[columns[x, tap] * channels + channel]
                result[y, x * channels + channel] = min(max(np.floor(total + 0.5), 0.0), 255.0) if rounded else total
    return result
