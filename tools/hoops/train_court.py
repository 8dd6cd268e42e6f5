"""Train the network that finds rings and balls: python -m tools.hoops.train_court PHOTOS"""

import argparse
import multiprocessing
from collections.abc import Iterable
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from nodes.detect import court
from tools.hoops.export import export
from tools.hoops.photos import read_photos
from tools.hoops.samples import SIDE, SampleMaker

BATCH_SIZE = 32
NEW_PER_BATCH = 20
"""Drawing a sample costs more than learning from it, so the rest of a batch is replayed."""
REPLAY_SIZE = 4000
MUON_RATE = 0.015
ADAM_RATE = 0.004
WIDTH_WEIGHT = 4.0
"""The weight of the log width's error in the loss. The ball's width is what tells its distance."""


def _conv(inputs: int, outputs: int, stride: int = 1, dilation: int = 1, side: int = 3) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, side, stride, dilation * (side // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class CourtNet(nn.Module):
    """A small CenterNet (Zhou et al., 2019), with a branch at half its resolution for context."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_conv(6, 16, 2), _conv(16, 32, 2), _conv(32, 48, 2))
        self.residual = _conv(48, 48)
        self.context = nn.Sequential(_conv(48, 64, 2), _conv(64, 64), _conv(64, 64, dilation=2), _conv(64, 48, side=1))
        self.neck = _conv(48, 32)
        self.head = nn.Conv2d(32, court.CHANNELS, 1)
        nn.init.zeros_(self.head.bias)
        self.head.bias.data[[court.RING, court.BALL]] = -4.0

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        fine = self.stem(pictures)
        fine = fine + self.residual(fine)
        return self.head(self.neck(fine + functional.interpolate(self.context(fine), scale_factor=2.0)))


class Muon(torch.optim.Optimizer):
    """Momentum that is orthogonalised by Newton-Schulz iterations (Jordan et al., 2024), for convolutions."""

    def __init__(self, parameters: Iterable[torch.Tensor], rate: float) -> None:
        super().__init__(parameters, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.mul_(0.9).add_(weight.grad)
            update = (weight.grad + 0.9 * momentum).flatten(1).bfloat16()
            update /= update.norm() + 1e-7
            for _ in range(4):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - 0.03 * rate).sub_(update.reshape(weight.shape), alpha=rate)


def losses(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Each sample's loss in each channel: focal for the peaks, cross-entropy for the flags, and L1 for the rest."""
    is_known = ~targets.isnan()
    targets = targets.nan_to_num()
    each = (outputs - targets).abs() / 3
    each[:, [court.RING + court.WIDTH, court.BALL + court.WIDTH]] *= WIDTH_WEIGHT
    flags = [court.HAS_NET, court.COVERED]
    each[:, flags] = (
        functional.binary_cross_entropy_with_logits(outputs[:, flags], targets[:, flags], reduction="none") / 3
    )
    logits = outputs[:, [court.RING, court.BALL]]
    heat = targets[:, [court.RING, court.BALL]]
    missed = (-logits).sigmoid() ** 2 * functional.softplus(-logits)
    false = (1 - heat) ** 4 * logits.sigmoid() ** 2 * functional.softplus(logits)
    each[:, [court.RING, court.BALL]] = torch.where(heat == 1, missed, false)
    return (each * is_known).sum((2, 3))


def _make_samples(folder: Path, seed: int, pipe: Connection) -> None:
    cv2.setNumThreads(1)
    maker = SampleMaker(read_photos(folder), seed)
    while True:
        samples = [maker.sample() for _ in range(NEW_PER_BATCH)]
        pipe.send([np.stack(part) for part in zip(*samples, strict=True)])


def _mirrored(now: np.ndarray, before: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    targets = targets[..., ::-1].copy()
    targets[[court.RING + court.X, court.BALL + court.X]] *= -1
    return cv2.flip(now, 1), cv2.flip(before, 1), targets


def train(folder: Path, steps: int, seed: int) -> CourtNet:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    random = np.random.default_rng(seed)
    receiving, sending = multiprocessing.Pipe(duplex=False)
    maker = multiprocessing.get_context("spawn").Process(
        target=_make_samples, args=(folder, seed, sending), daemon=True
    )
    maker.start()
    network = CourtNet().to(memory_format=torch.channels_last)
    hidden = [weight for name, weight in network.named_parameters() if weight.ndim == 4 and name != "head.weight"]
    others = [weight for weight in network.parameters() if not any(weight is each for each in hidden)]
    optimisers = Muon(hidden, MUON_RATE), torch.optim.AdamW(others, ADAM_RATE, weight_decay=0)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1, 1.4 * (1 - step / steps)))
        for each in optimisers
    ]
    replay: list[tuple[np.ndarray, ...]] = []
    recent = torch.zeros(court.CHANNELS)
    for step in range(steps):
        batch = list(zip(*receiving.recv(), strict=True))
        batch += [replay[index] for index in random.integers(len(replay) or 1, size=BATCH_SIZE - len(batch)) if replay]
        pictures = torch.from_numpy(np.concatenate([court.network_input(now, before) for now, before, _ in batch]))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(pictures.to(torch.bfloat16, memory_format=torch.channels_last))
        each = losses(outputs.float(), torch.from_numpy(np.stack([targets for *_, targets in batch])))
        network.zero_grad()
        each.sum(1).mean().backward()
        for stepper in *optimisers, *schedules:
            stepper.step()
        # The samples whose peaks came out worst are replayed.
        hardest = each[:NEW_PER_BATCH, [court.RING, court.BALL]].sum(1).argsort(descending=True)[: NEW_PER_BATCH // 2]
        replay = [*replay[-REPLAY_SIZE:], *(_mirrored(*batch[index]) for index in hardest)]
        recent += (each[:NEW_PER_BATCH].detach().mean(0) - recent) / min(step + 1, 200)
        if (step + 1) % 500 == 0:
            print(step + 1, " ".join(f"{value:.3f}" for value in recent), flush=True)
    maker.terminate()
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with images/ and boxes.csv")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=court.WEIGHTS)
    options = parser.parse_args()
    trained = train(options.photos, options.steps, options.seed).to(memory_format=torch.contiguous_format)
    export(trained, torch.zeros(1, 6, SIDE, SIDE), [2, 3], options.out)
