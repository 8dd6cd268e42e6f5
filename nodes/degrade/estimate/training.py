"""Adversarial training, which finds the kernel under which the halved image has the image's own patches."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.nn.functional import softplus

from nodes.degrade.estimate.constraints import penalty
from nodes.degrade.estimate.networks import Discriminator, Generator
from nodes.degrade.estimate.patches import Patches

BATCH_SIZE = 256
"""Patches in each step."""
GENERATOR_LEARNING_RATE = 5e-4
DISCRIMINATOR_LEARNING_RATE = 2e-3
ROUNDS = 10
"""Training is cut into this many parts, over each of which the kernel is averaged."""


def train(
    patches: Patches, iterations: int, seed: int, progress: Callable[[str], None]
) -> tuple[np.ndarray, np.ndarray]:
    """The best and the final raw kernel. Single steps circle the answer, so both are means over many."""
    threads = torch.get_num_threads()
    # The matrices are too small to share out, and the result then does not depend on the core count.
    torch.set_num_threads(1)
    rounds = []
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed % 2**64)
            steps = _steps(patches, iterations)
            for part in np.array_split(np.arange(iterations), min(ROUNDS, iterations)):
                kernel, judge, maker = (np.mean(v, axis=0) for v in zip(*(next(steps) for _ in part), strict=True))
                rounds.append((abs(judge - 0.5) + maker, kernel))
                progress(f"step {part[-1] + 1} of {iterations}: discriminator {judge:.3f}, generator {maker:.3f}")
    finally:
        torch.set_num_threads(threads)
    # An untrained discriminator also scores 0.5, so the early rounds do not compete.
    best = min(rounds[len(rounds) // 3 :], key=lambda entry: entry[0])
    return best[1], np.mean([kernel for _, kernel in rounds[len(rounds) // 2 :]], axis=0)


def _steps(patches: Patches, iterations: int) -> Iterator[tuple[np.ndarray, float, float]]:
    """Each step's kernel, the discriminator's error (0.5 when it can only guess) and the generator's loss."""
    generator = Generator()
    discriminator = Discriminator(torch.from_numpy(patches.real(16 * BATCH_SIZE)))
    making = list(generator.parameters())
    judging = list(discriminator.parameters())
    maker = torch.optim.Adam(making, GENERATOR_LEARNING_RATE, betas=(0.5, 0.999), fused=True)
    judge = torch.optim.Adam(judging, DISCRIMINATOR_LEARNING_RATE, betas=(0.5, 0.999), fused=True)
    for step in range(iterations):
        maker.param_groups[0]["lr"] = GENERATOR_LEARNING_RATE * min(1, 2 * (1 - step / iterations))
        kernel = generator()
        halved = generator.halve(torch.from_numpy(patches.sources(BATCH_SIZE)), kernel / kernel.sum())
        fake = discriminator(halved)
        real = discriminator(torch.from_numpy(patches.real(BATCH_SIZE)))
        loss = softplus(-fake).mean() + penalty(kernel)
        maker.zero_grad()
        judge.zero_grad()
        loss.backward(inputs=making, retain_graph=True)
        (softplus(fake).mean() + softplus(-real).mean()).backward(inputs=judging)
        maker.step()
        judge.step()
        error = (fake.detach().sigmoid().mean() + 1 - real.detach().sigmoid().mean()) / 2
        yield (kernel / kernel.sum()).detach().numpy(), error.item(), loss.item()
