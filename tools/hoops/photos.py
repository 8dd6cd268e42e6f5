"""Labelled photographs: `images/`, and `boxes.csv` with the columns image, label, x, y, w and h."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np


class Photo(NamedTuple):
    image: np.ndarray
    rings: np.ndarray
    """Rows of the centre's x and y, the width, and the openness, which is NaN where the box took in the net."""
    balls: np.ndarray
    """Rows of x, y, w and h."""


def read_photos(folder: Path) -> list[Photo]:
    """The labels are `ball`, `ring`, and `ring_and_net` for a box around both."""
    rings = defaultdict(list)
    balls = defaultdict(list)
    with (folder / "boxes.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            x, y, w, h = (float(row[name]) for name in "xywh")
            if row["label"] == "ball":
                balls[row["image"]].append((x, y, w, h))
            elif row["label"] == "ring":
                rings[row["image"]].append((x + w / 2, y + h / 2, w, max(h / w - 0.06, 0)))
            else:
                rings[row["image"]].append((x + w / 2, y + 0.14 * w, 0.95 * w, np.nan))
    return [
        Photo(cv2.imread(str(path)), np.reshape(rings[path.name], (-1, 4)), np.reshape(balls[path.name], (-1, 4)))
        for path in sorted((folder / "images").iterdir())
    ]
