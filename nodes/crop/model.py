"""A trained head and its file: a versioned `.npz` of plain arrays."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.kit.errors import Refused
from nodes.crop import head
from nodes.saved import load_arrays, save_arrays

SHIPPED = Path(__file__).with_name("default.npz")
VERSION = 1
_CHUNK = 128


@dataclass(frozen=True)
class CropModel:
    weights: dict[str, np.ndarray]
    pooling: str
    context: bool

    def score(self, features: tuple[np.ndarray, np.ndarray], corners: np.ndarray, aspect: float) -> np.ndarray:
        """For windows as corners from 0 to 1, in a picture of the given width over height."""
        maps = head.project(self.weights, features[0][None], features[1][None])
        boxes = corners.astype(np.float32)[None]
        shape = np.array([aspect], np.float32)
        parts = [
            head.score(self.weights, maps, boxes[:, start : start + _CHUNK], shape, self.pooling, self.context)
            for start in range(0, len(corners), _CHUNK)
        ]
        return np.concatenate(parts, axis=2)[:, 0].mean(axis=0, dtype=float) if parts else np.zeros(0)

    def save(self, path: Path) -> None:
        save_arrays(path, VERSION, {"pooling": self.pooling, "context": self.context, **self.weights})


def load_model(path: Path | None = None) -> CropModel:
    try:
        arrays = load_arrays(Path(path or SHIPPED), VERSION, "a crop model")
        with suppress(KeyError, TypeError, ValueError):
            pooling = str(arrays["pooling"])
            shapes = head.shapes(pooling, max(len(arrays["fc1"]), 1))
            weights = {name: arrays[name].astype(np.float32) for name in shapes}
            if all(value.shape == shapes[name] and np.isfinite(value).all() for name, value in weights.items()):
                return CropModel(weights, pooling, bool(arrays["context"]))
        raise ValueError("it is damaged, or not a crop model")
    except ValueError as error:
        raise Refused(f"cannot use the model {path}: {error}. `engine crop train` writes one.") from None
