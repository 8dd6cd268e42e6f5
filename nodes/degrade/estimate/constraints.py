"""The regularisation terms of KernelGAN's generator, which keep its kernel plausible."""

import torch

from nodes.degrade.estimate.patches import KERNEL_SIDE

WEIGHTS = {"sum": 1.0, "centre": 1.0, "sparse": 0.005, "border": 0.5, "negative": 0.5, "rough": 10.0}

_OFFSETS = torch.arange(KERNEL_SIDE) - (KERNEL_SIDE // 2 + 0.5)
_BORDER = ((_OFFSETS[:, None] ** 2 + _OFFSETS**2).sqrt() - 4).clamp(min=0)


def penalties(kernel: torch.Tensor) -> dict[str, torch.Tensor]:
    return {
        "sum": (1 - kernel.sum()).square(),
        "centre": (kernel.sum(0) @ _OFFSETS).square() + (kernel.sum(1) @ _OFFSETS).square(),
        # The offset keeps the root's slope finite at zero.
        "sparse": (kernel.abs() + 1e-3).sqrt().sum(),
        "border": (kernel.abs() * _BORDER).sum(),
        # Otherwise ringing passes for sharpness, and is then cut from the saved kernel.
        "negative": (-kernel).relu().sum(),
        # A blurred image has no fine detail with which to correct a spiky kernel.
        "rough": sum(kernel.diff(n=3, dim=axis).square().sum() for axis in (0, 1)),
    }


def penalty(kernel: torch.Tensor) -> torch.Tensor:
    return sum(WEIGHTS[name] * value for name, value in penalties(kernel).items())
