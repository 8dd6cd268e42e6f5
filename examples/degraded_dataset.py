"""A PyTorch data set for super-resolution that degrades each patch anew, so that no pairs need storing.

pip install torch
python examples/degraded_dataset.py photos
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from nodes.degrade import degrade


class DegradedPatches(Dataset):
    """Pairs of a low- and a high-resolution patch, as RGB from 0 to 1. Set `epoch` to draw other patches."""

    def __init__(self, folder: Path, recipe: str = "bsrgan", scale: int = 4, side: int = 256) -> None:
        self.files = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".png", ".jpg", ".jpeg"))
        self.recipe = recipe
        self.scale = scale
        self.side = side
        self.epoch = 0

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        # With a generator for each item, the pairs are the same for any number of workers.
        random = np.random.default_rng([self.epoch, index])
        photo = cv2.imread(str(self.files[index]))
        top, left = (random.integers(length - self.side + 1) for length in photo.shape[:2])
        sharp = photo[top : top + self.side, left : left + self.side]
        return as_tensor(degrade(sharp, self.recipe, self.scale, seed=random)), as_tensor(sharp)


def as_tensor(bgr: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)).permute(2, 0, 1) / 255


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for low, high in DataLoader(DegradedPatches(Path(sys.argv[1])), batch_size=4, shuffle=True, num_workers=2):
        print(tuple(low.shape), tuple(high.shape))
