"""Fitting heads to examples with the pairwise hinge loss. The only module that needs PyTorch."""

import math
from collections.abc import Callable

import numpy as np
import torch

from nodes.crop import head
from nodes.crop.examples import Example, best_pairs, paper_pairs
from nodes.crop.model import CropModel

HEADS = 4
"""The heads in the ensemble."""
BATCH_SIZE = 32
"""Photographs in each step."""
LEARNING_RATE = 0.01
"""AdamW's first learning rate, which falls linearly to 0."""
MARGIN = 1.0
"""The margin of the hinge loss, in units of score."""
WEIGHT_DECAY = {"fine": 1.0, "coarse": 8.0, "fc1": 0.3}
"""For each layer. The coarse features are many, and overfit most."""
FEATURE_STD = {"fine": 0.5, "coarse": 0.05}
"""The standard deviation to which each kind of feature is standardised."""


def hinge(scores: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """`weights[..., i, j]` is that of the pair in which window i should beat window j by the margin."""
    return (weights * (MARGIN + scores[..., None, :] - scores[..., None]).relu()).sum((-1, -2)).mean()


def fit(
    examples: list[Example],
    pooling: str,
    paper: bool,
    epochs: int,
    seed: int,
    progress: Callable[[str], None],
    start: CropModel | None = None,
) -> CropModel:
    """`start` is a model to adjust gently, in place of random weights."""
    rng = np.random.default_rng(seed)
    threads = torch.get_num_threads()
    learned = {
        name: torch.tensor(rng.normal(0, 0.05, shape), dtype=torch.float32, requires_grad=True)
        for name, shape in head.shapes(pooling, len(start.weights["fc1"]) if start else HEADS).items()
    }
    standard = {name: _standardiser(examples, part, FEATURE_STD[name]) for part, name in enumerate(("fine", "coarse"))}
    if start:
        learned = {name: torch.zeros_like(value, requires_grad=True) for name, value in learned.items()}

    def weights() -> dict[str, torch.Tensor]:
        # Standardising the weights spares doing so to every feature map.
        raw = dict(learned)
        for name, (mean, scale) in standard.items():
            raw[name] = learned[name] * scale[:, None]
            raw["map_bias"] = raw["map_bias"] - mean @ raw[name]
        return {name: value + torch.tensor(start.weights[name]) for name, value in raw.items()} if start else raw

    groups = [{"params": [value], "weight_decay": WEIGHT_DECAY.get(name, 0)} for name, value in learned.items()]
    optimiser = torch.optim.AdamW(groups)
    batches = math.ceil(len(examples) / BATCH_SIZE)
    # More threads gain little on tensors this small, and would make the result depend on the machine's cores.
    torch.set_num_threads(1)
    try:
        for epoch in range(epochs):
            total = 0.0
            for step, chosen in enumerate(np.array_split(rng.permutation(len(examples)), batches), epoch * batches):
                for group in optimiser.param_groups:
                    group["lr"] = LEARNING_RATE * (0.1 if start else 1) * (1 - step / (epochs * batches))
                loss = _loss(weights(), [examples[index] for index in chosen], pooling, paper, rng)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total += loss.item() / batches
            if (epoch + 1) % math.ceil(epochs / 10) == 0:
                progress(f"Epoch {epoch + 1} of {epochs}: loss {total:.3f}")
    finally:
        torch.set_num_threads(threads)
    return CropModel({name: value.detach().numpy() for name, value in weights().items()}, pooling, not paper)


def _loss(
    weights: dict[str, torch.Tensor], batch: list[Example], pooling: str, paper: bool, rng: np.random.Generator
) -> torch.Tensor:
    rows = [(*one.features, one.aspect, *(paper_pairs if paper else best_pairs)(one, rng)) for one in batch]
    fine, coarse, aspect, boxes, pairs = (torch.from_numpy(np.stack(part)).float() for part in zip(*rows, strict=True))
    maps = head.project(weights, fine, coarse, torch)
    return hinge(head.score(weights, maps, boxes, aspect, pooling, not paper, torch), pairs)


def _standardiser(examples: list[Example], part: int, gain: float) -> tuple[torch.Tensor, torch.Tensor]:
    cells = np.vstack([one.features[part] for one in examples[:: len(examples) // 300 + 1]]).astype(np.float32)
    return torch.from_numpy(cells.mean(axis=0)), torch.from_numpy(gain / (cells.std(axis=0) + 0.05))
