"""A trained head and its file: a versioned `.npz` of plain arrays."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engine.kit.files import replacing
from nodes.crop import head
from nodes.crop.errors import CropError

SHIPPED, VERSION = Path(__file__).with_name("default.npz"), 1
_CHUNK = 128


@dataclass(frozen=True)
class Model:
    weights: dict[str, np.ndarray]
    pooling: str
    context: bool

    def score(self, features: tuple[np.ndarray, np.ndarray], corners: np.ndarray, aspect: float) -> np.ndarray:
        """For windows as corners from 0 to 1, in a picture of the given width over height."""
        maps = head.project(self.weights, features[0][None], features[1][None])
        boxes, shape = corners.astype(np.float32)[None], np.array([aspect], np.float32)
        parts = [
            head.score(self.weights, maps, boxes[:, start : start + _CHUNK], shape, self.pooling, self.context)
            for start in range(0, len(corners), _CHUNK)
        ]
        return np.concatenate(parts, axis=2)[:, 0].mean(axis=0, dtype=float) if parts else np.zeros(0)

    def save(self, path: Path) -> None:
        arrays: dict = {"version": VERSION, "pooling": self.pooling, "context": self.context, **self.weights}
        with replacing(path) as file:
            np.savez(file, **arrays)


def load_model(path: Path | None = None) -> Model:
    path = Path(path or SHIPPED)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if (version := int(arrays["version"])) == VERSION:
                pooling = str(arrays["pooling"])
                shapes = head.shapes(pooling, max(len(arrays["fc1"]), 1))
                weights = {name: arrays[name].astype(np.float32) for name in shapes}
                if any(value.shape != shapes[name] or not np.isfinite(value).all() for name, value in weights.items()):
                    raise ValueError
                return Model(weights, pooling, bool(arrays["context"]))
    except OSError as error:
        raise CropError(f"the model {path} cannot be read: {error.strerror}. Check the name.") from None
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error):
        raise CropError(f"{path} is damaged or not a crop model. `engine crop train` writes one.") from None
    raise CropError(f"{path} is a crop model of format {version}, and this version reads {VERSION}. Train it again.")
