"""The verifier: is this patch the chosen object, or something else?

It is kernel ridge regression onto 1 for views of the object and 0 for other things. The kernel is Gaussian, so a
patch that resembles nothing in its memory scores 0 too, and an unseen scene needs no examples of its own.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.object.embedding import NOISE_LEVEL, PATCH_SIDE, Embedder

MAX_POSITIVES = 32
"""Views of the object. Each is also used mirrored."""
MAX_NEGATIVES = 96
"""Views of other things."""
GAMMA = 2.0
"""The kernel is exp(GAMMA * (cosine - 1))."""
RIDGE = 0.1
"""The regularisation, against a kernel whose diagonal is 1."""
SWEEPS = 6
"""Gauss-Seidel sweeps after each change, starting from the last solution."""
MAX_NEGATIVE_SIMILARITY = 0.85
"""The kernel value above which another thing is the object's twin. As a negative it would only discredit the object."""
TINT_ANGLES = (18.0, 32.0)
"""Degrees between BGR colours, over which the score falls to 0. A change of lamp turns a colour by less."""

_FIRST_NEGATIVE = 2 * MAX_POSITIVES
_SLOTS = _FIRST_NEGATIVE + MAX_NEGATIVES


class Verifier:
    """It keeps the patches themselves, so that what it has learned serves any embedder.

    A full memory gives up the example with the least weight, which is the one that the others explain best.
    """

    def __init__(self, embedder: Embedder) -> None:
        self._positives: list[np.ndarray] = []
        self._negatives: list[np.ndarray] = []
        self.use(embedder)

    @property
    def is_trained(self) -> bool:
        return bool(self._positives)

    def use(self, embedder: Embedder) -> None:
        """Describe patches with this from now on, including those that are remembered."""
        self.embedder = embedder
        length = embedder(np.zeros((1, PATCH_SIDE, PATCH_SIDE, 3), np.uint8)).shape[1]
        self._vectors = np.zeros((_SLOTS, length), np.float32)
        self._tints = np.zeros((MAX_POSITIVES, 3))
        self._gram = np.zeros((_SLOTS, _SLOTS))
        self._weights = np.zeros(_SLOTS)
        self._is_filled = np.zeros(_SLOTS, bool)
        for index, patch in enumerate(self._positives):
            self._store_positive(index, patch)
        for index, patch in enumerate(self._negatives):
            self._store(_FIRST_NEGATIVE + index, embedder(patch[None])[0])
        self._fit(10 * SWEEPS)

    def score(self, patches: np.ndarray) -> np.ndarray:
        """Near 1 for the object as it has been seen, and near 0 for other things."""
        is_used = self._weights != 0
        similarities = _similarities(self.embedder(patches), self._vectors, is_used)
        cosines = (_tints(patches)[:, None] * self._tints[: len(self._positives)]).sum(axis=2)
        angles = np.degrees(np.arccos(np.minimum(cosines.max(axis=1), 1)))
        return np.asarray((similarities * self._weights).sum(axis=1) * np.interp(angles, TINT_ANGLES, (1, 0)))

    def add_positive(self, patch: np.ndarray) -> None:
        index = len(self._positives)
        if index == MAX_POSITIVES:
            # The first view stays, since the user chose it.
            index = 1 + int(self._weights[2:_FIRST_NEGATIVE].reshape(-1, 2).sum(axis=1).argmin())
        self._positives[index : index + 1] = [patch.copy()]
        self._store_positive(index, patch)
        self._fit(SWEEPS)

    def add_negatives(self, patches: np.ndarray) -> None:
        for patch, vector in zip(patches, self.embedder(patches), strict=True):
            similarities = _similarities(vector[None], self._vectors, self._is_filled)[0]
            if similarities[:_FIRST_NEGATIVE].max() > MAX_NEGATIVE_SIMILARITY:
                continue
            index = len(self._negatives)
            if index == MAX_NEGATIVES:
                index = int(self._weights[_FIRST_NEGATIVE:].argmax())
            self._negatives[index : index + 1] = [patch.copy()]
            self._store(_FIRST_NEGATIVE + index, vector, similarities)
            self._fit(1)
        self._fit(SWEEPS)

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the remembered patches, for `restore`."""
        shape = -1, PATCH_SIDE, PATCH_SIDE, 3
        return {
            "verifier_positives": np.array(self._positives, np.uint8).reshape(shape),
            "verifier_negatives": np.array(self._negatives, np.uint8).reshape(shape),
        }

    def restore(self, model: Mapping[str, np.ndarray]) -> None:
        """A model may hold no patches. Raises `ValueError` for unfit ones."""
        self._positives = _checked_patches(model, "verifier_positives", MAX_POSITIVES)
        self._negatives = _checked_patches(model, "verifier_negatives", MAX_NEGATIVES)
        self.use(self.embedder)

    def _store_positive(self, index: int, patch: np.ndarray) -> None:
        plain, mirrored = self.embedder(np.array([patch, patch[:, ::-1]]))
        self._tints[index] = _tints(patch[None])[0]
        self._store(2 * index, plain)
        self._store(2 * index + 1, mirrored)

    def _store(self, slot: int, vector: np.ndarray, similarities: np.ndarray | None = None) -> None:
        if similarities is None:
            similarities = _similarities(vector[None], self._vectors, self._is_filled)[0]
        self._vectors[slot] = vector
        self._gram[slot] = similarities
        self._gram[:, slot] = similarities
        self._gram[slot, slot] = 1.0
        self._weights[slot] = 0.0
        self._is_filled[slot] = True

    def _fit(self, sweeps: int) -> None:
        _gauss_seidel(self._gram, self._is_filled, self._weights, sweeps)


def _tints(patches: np.ndarray) -> np.ndarray:
    """The mean colour of each patch's middle, as a unit vector. The features alone take any ball for any other."""
    middle = slice(PATCH_SIDE // 4, -PATCH_SIDE // 4)
    colours = np.array([cv2.mean(patch[middle, middle])[:3] for patch in patches]) + NOISE_LEVEL
    return np.asarray(colours / np.sqrt(np.square(colours).sum(axis=1, keepdims=True)))


def _checked_patches(model: Mapping[str, np.ndarray], name: str, limit: int) -> list[np.ndarray]:
    if name not in model:
        return []
    patches = np.array(model[name], order="C")
    if patches.dtype != np.uint8 or patches.shape[1:] != (PATCH_SIDE, PATCH_SIDE, 3) or len(patches) > limit:
        raise ValueError(f"the model needs {name}: at most {limit} colour patches of {PATCH_SIDE} pixels square")
    return list(patches)


@fast_kernel
def _similarities(vectors: np.ndarray, memory: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
    """Plain loops, since a matrix product's rounding may depend on the number of threads."""
    similarities = np.zeros((len(vectors), len(memory)))
    for slot in range(len(memory)):
        if not is_wanted[slot]:
            continue
        for index in range(len(vectors)):
            cosine = np.float32(0)
            for at in range(memory.shape[1]):
                cosine += vectors[index, at] * memory[slot, at]
            similarities[index, slot] = np.exp(GAMMA * (cosine - 1.0))
    return similarities


@fast_kernel
def _gauss_seidel(gram: np.ndarray, is_filled: np.ndarray, weights: np.ndarray, sweeps: int) -> None:
    """Projected, so that an example which is already beyond its label gets no weight."""
    for _ in range(sweeps):
        for slot in range(len(weights)):
            if not is_filled[slot]:
                continue
            is_positive = slot < _FIRST_NEGATIVE
            residual = 1.0 * is_positive - RIDGE * weights[slot]
            for other in range(len(weights)):
                residual -= gram[slot, other] * weights[other]
            weight = weights[slot] + residual / (1 + RIDGE)
            weights[slot] = max(weight, 0.0) if is_positive else min(weight, 0.0)
