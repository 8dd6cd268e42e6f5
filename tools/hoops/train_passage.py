"""Train the model that tells a make from a miss, on simulated attempts alone: python -m tools.hoops.train_passage"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from nodes.shots import passage
from tools.hoops.export import export
from tools.hoops.observe import observe
from tools.hoops.physics import Equipment, random_attempt, random_bystander
from tools.hoops.view import View

BYSTANDER_SHARE = 0.15
HIDDEN_UNITS = 48
BATCH_SIZE = 192
LEARNING_RATE = 0.008
EPOCHS = 8

Batch = tuple[torch.Tensor, torch.Tensor]


class PassageNet(nn.Module):
    """A GRU over the sightings. Its last state gives the logits of `passage.Probabilities`."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(passage.FEATURES, HIDDEN_UNITS), nn.ReLU())
        self.recurrent = nn.GRU(HIDDEN_UNITS, HIDDEN_UNITS)
        self.head = nn.Linear(HIDDEN_UNITS, len(passage.Probabilities._fields))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """`features` is (sightings, attempts, features)."""
        return self.head(self.recurrent(self.embed(features))[1][0])


def simulated(count: int, random: np.random.Generator) -> list[Batch]:
    """Batches of features and outcomes. The attempts in one have equally many sightings, so that none is padded."""
    by_length: dict[int, list[tuple[np.ndarray, int]]] = {}
    for _ in range(count):
        equipment = Equipment.random(random)
        view = View.random(random)
        is_bystander = random.random() < BYSTANDER_SHARE
        path, is_made = (random_bystander(random, view), False) if is_bystander else random_attempt(random, equipment)
        sightings, openness, has_net, shows_arrival = observe(path, view, equipment, random)
        outcome = "passing" if is_bystander or not shows_arrival else "made" if is_made else "missed"
        if len(sightings) >= passage.MIN_SIGHTINGS:
            features = passage.features(sightings, openness, has_net)
            by_length.setdefault(len(features), []).append((features, passage.Probabilities._fields.index(outcome)))
    batches = []
    for attempts in by_length.values():
        for start in range(0, len(attempts), BATCH_SIZE):
            features, outcomes = zip(*attempts[start : start + BATCH_SIZE], strict=True)
            batches.append((torch.from_numpy(np.stack(features, axis=1)), torch.tensor(outcomes)))
    return batches


def train(count: int, seed: int) -> PassageNet:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    random = np.random.default_rng(seed)
    batches = simulated(count, random)
    held_out = simulated(count // 20, random)
    network = PassageNet()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, EPOCHS * len(batches), pct_start=0.1)
    for epoch in range(EPOCHS):
        for index in random.permutation(len(batches)):
            features, outcomes = batches[index]
            loss = nn.functional.cross_entropy(network(features), outcomes, reduction="sum")
            optimiser.zero_grad()
            (loss / BATCH_SIZE).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            right = torch.cat([network(features).argmax(1) == outcomes for features, outcomes in held_out])
        print(f"epoch {epoch + 1}: {right.float().mean():.1%} of unseen attempts right", flush=True)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=400_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=passage.WEIGHTS)
    options = parser.parse_args()
    export(train(options.attempts, options.seed), torch.zeros(9, 2, passage.FEATURES), [0], options.out)
