"""Features for correlation filters: a grid of cells, each with a histogram of oriented gradients and soft
colour bins.
"""

import math

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.vision.pyramid import Pyramid

CELL = 4
"""Samples along a cell's side."""
DIRECTIONS = 12
"""Signed gradient directions. Half as many unsigned ones are added, as in Felzenszwalb's HOG."""
HUES = 8
CHANNELS = 32
_EDGES = DIRECTIONS + DIRECTIONS // 2
NOISE_ENERGY = 2000.0
"""A squared gradient sum under this is noise, and normalising does not raise it to full contrast."""
CLIP = 0.4
"""The most that one normalised direction counts, so that a single strong edge does not dominate."""
COLOUR_WEIGHT = 0.5
"""The scale of the colour channels, against the gradients."""
_ANGLES = np.arange(HUES) * 2 * np.pi / HUES
_HUE_AXES = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)


def describe(pyramid: Pyramid, windows: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Features of shape (n, rows, columns, CHANNELS), for n rows of (centre x, centre y, cell width, cell height)."""
    middle = windows[len(windows) // 2]
    image, reduction = pyramid.level(math.sqrt(middle[2] * middle[3]) / CELL)
    return _describe(image, windows / reduction, columns, rows, COLOUR_WEIGHT, NOISE_ENERGY)


@fast_kernel
def _describe(
    image: np.ndarray, windows: np.ndarray, columns: int, rows: int, colour_weight: float, noise: float
) -> np.ndarray:
    features = np.empty((len(windows), rows, columns, CHANNELS), np.float32)
    patch = np.empty((3, rows * CELL + 2, columns * CELL + 2), np.float32)
    for index in range(len(windows)):
        _sample(image, windows[index], patch)
        _add_edges(_edge_histograms(patch, columns, rows), features[index], noise)
        _add_colours(patch, features[index], colour_weight)
    return features


@fast_kernel
def _sample(image: np.ndarray, window: np.ndarray, patch: np.ndarray) -> None:
    """Fill three colour planes bilinearly, repeating the picture's border."""
    _, height, width = patch.shape
    lefts = np.empty(width, np.uint32)
    shares = np.empty(width, np.float32)
    for column in range(width):
        x = min(max(window[0] + (column + 0.5 - width / 2) * window[2] / CELL - 0.5, 0.0), image.shape[1] - 1.001)
        lefts[column] = int(x)
        shares[column] = x - int(x)
    first = 3 * lefts[0]
    last = 3 * lefts[width - 1] + 6
    line = np.empty(last - first, np.float32)
    lines = image.reshape(image.shape[0], -1)
    for column in range(width):
        lefts[column] = 3 * lefts[column] - first
    for row in range(height):
        y = min(max(window[1] + (row + 0.5 - height / 2) * window[3] / CELL - 0.5, 0.0), image.shape[0] - 1.001)
        upper = lines[int(y), first:last]
        lower = lines[int(y) + 1, first:last]
        down = np.float32(y - int(y))
        for at in range(len(line)):
            line[at] = np.float32(upper[at]) + down * (np.float32(lower[at]) - np.float32(upper[at]))
        for column in range(width):
            for channel in range(3):
                left = line[np.uint32(lefts[column] + channel)]
                right = line[np.uint32(lefts[column] + channel + 3)]
                patch[channel, row, column] = left + shares[column] * (right - left)


@fast_kernel
def _edge_histograms(patch: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Gradient strength by direction, shared between neighbouring cells and directions. One spare cell all round."""
    float32 = np.float32
    width = columns * CELL
    histograms = np.zeros((rows + 2, (columns + 2) * DIRECTIONS), np.float32)
    strengths = np.empty(width, np.float32)
    turns = np.empty(width, np.float32)
    line = np.empty((columns + 2) * DIRECTIONS, np.float32)
    for row in range(rows * CELL):
        for column in range(width):
            best = dx = dy = float32(0)
            for channel in range(3):
                across = patch[channel, row + 1, column + 2] - patch[channel, row + 1, column]
                down = patch[channel, row + 2, column + 1] - patch[channel, row, column + 1]
                energy = across * across + down * down
                dx = across if energy > best else dx
                dy = down if energy > best else dy
                best = max(best, energy)
            # A cubic stands in for the arctangent, which would not vectorise.
            slope = (abs(dy) - abs(dx)) / (abs(dx) + abs(dy) + float32(1e-6))
            turn = float32(0.125) + slope * (float32(0.1553) - float32(0.0303) * slope * slope)
            turn = float32(0.5) - turn if dx < 0 else turn
            turn = float32(1) - turn if dy < 0 else turn
            strengths[column] = math.sqrt(best)
            turns[column] = min(max(turn * float32(DIRECTIONS), float32(0)), float32(DIRECTIONS - 1e-3))
        line[:] = 0
        for column in range(width):
            direction = np.uint32(turns[column])
            following = np.uint32(direction + 1 if direction < DIRECTIONS - 1 else 0)
            later = strengths[column] * (turns[column] - float32(direction))
            earlier = strengths[column] - later
            cell = np.uint32((column + CELL // 2) // CELL * DIRECTIONS)
            beside = np.uint32(cell + DIRECTIONS)
            share = float32(((column + CELL // 2) % CELL + 0.5) / CELL)
            line[cell + direction] += earlier - earlier * share
            line[cell + following] += later - later * share
            line[beside + direction] += earlier * share
            line[beside + following] += later * share
        above = (row + CELL // 2) // CELL
        share = float32(((row + CELL // 2) % CELL + 0.5) / CELL)
        upper = histograms[above]
        lower = histograms[above + 1]
        for at in range(len(line)):
            upper[at] += line[at] - line[at] * share
        for at in range(len(line)):
            lower[at] += line[at] * share
    return histograms.reshape(rows + 2, columns + 2, DIRECTIONS)


@fast_kernel
def _add_edges(histograms: np.ndarray, features: np.ndarray, noise: float) -> None:
    """Signed and unsigned directions and their sum, relative to the contrast around each cell."""
    float32 = np.float32
    half = DIRECTIONS // 2
    rows, columns = features.shape[:2]
    energies = np.zeros((rows + 2, columns + 2), np.float32)
    for row in range(rows + 2):
        for column in range(columns + 2):
            inner_row = min(max(row, 1), rows)
            inner_column = min(max(column, 1), columns)
            energy = float32(0)
            for direction in range(half):
                both = histograms[inner_row, inner_column, direction]
                both += histograms[inner_row, inner_column, direction + half]
                energy += both * both
            energies[row, column] = energy
    for row in range(rows):
        for column in range(columns):
            around = total = float32(0)
            for down in range(3):
                for across in range(3):
                    around += energies[row + down, column + across] * float32((1 + down % 2) * (1 + across % 2))
            gain = float32(1) / math.sqrt(around / float32(8) + float32(noise))
            for direction in range(half):
                one = gain * histograms[row + 1, column + 1, direction]
                other = gain * histograms[row + 1, column + 1, direction + half]
                features[row, column, direction] = min(one, float32(CLIP))
                features[row, column, direction + half] = min(other, float32(CLIP))
                features[row, column, direction + DIRECTIONS] = min(one + other, float32(CLIP))
                total += min(one + other, float32(CLIP))
            features[row, column, _EDGES] = float32(0.25) * total


@fast_kernel
def _add_colours(patch: np.ndarray, features: np.ndarray, colour_weight: float) -> None:
    """Each cell's mean colour, as soft shares of eight hues and five brightnesses."""
    float32 = np.float32
    weight = np.float32(colour_weight)
    for row in range(features.shape[0]):
        for column in range(features.shape[1]):
            blue = green = red = float32(0)
            for down in range(CELL):
                for across in range(CELL):
                    y = np.uint32(row * CELL + down + 1)
                    x = np.uint32(column * CELL + across + 1)
                    blue += patch[0, y, x]
                    green += patch[1, y, x]
                    red += patch[2, y, x]
            grey = (blue + green + red) / float32(3 * 255 * CELL**2)
            unit = float32(1 / (255 * CELL**2)) / (grey + float32(0.1))
            red_cyan = (red - (green + blue) / float32(2)) * unit
            green_blue = float32(0.866) * (green - blue) * unit
            chroma = math.sqrt(red_cyan * red_cyan + green_blue * green_blue)
            gain = float32(3.3) * weight / (chroma + float32(0.2))
            for hue in range(HUES):
                along = red_cyan * _HUE_AXES[0, hue] + green_blue * _HUE_AXES[1, hue] - float32(0.6) * chroma
                features[row, column, _EDGES + 1 + hue] = gain * max(along, float32(0))
            level = float32(4) * math.sqrt(grey)
            for step in range(5):
                nearness = float32(1) - abs(level - float32(step)) / float32(1.5)
                features[row, column, _EDGES + 1 + HUES + step] = weight * max(nearness, float32(0))
