"""KernelGAN's networks: a linear generator that halves patches, and a discriminator that tells them from real ones."""

import torch
from torch import nn
from torch.nn import functional

from nodes.degrade.estimate.patches import KERNEL_SIDE, PATCH_SIDE, SOURCE_SIDE
from nodes.degrade.estimate.shaping import bicubic

CHANNELS = 16
"""The channels of the generator's hidden layers."""
HIDDEN_UNITS = 64
"""The width of the discriminator's hidden layers."""
NOISE_STD = 1.0
"""Grey levels. The noise hides rounding, which only real patches have."""
MIN_CONTRAST = 2.0
"""Grey levels. A flatter patch is not amplified to full contrast."""
WHITENING_FLOOR = 0.1
"""This is added to each component's variance, so that whitening does not amplify mere noise."""


class Generator(nn.Module):
    """Convolutions of sizes 7, 5, 3 and 1 with no activation, which learn the difference from bicubic."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(1, CHANNELS, 1), (CHANNELS, CHANNELS, 3), (CHANNELS, CHANNELS, 5), (CHANNELS, 1, 7)]
        self.layers = nn.ParameterList(
            torch.randn(outputs, inputs, size, size) / (outputs * size * size) ** 0.5
            for outputs, inputs, size in shapes
        )
        self.layers[0].data /= CHANNELS**0.5
        self.layers[-1].data.zero_()
        self.start = torch.from_numpy(bicubic(KERNEL_SIDE, 2)).float()
        corners = 2 * (torch.arange(PATCH_SIDE)[:, None] * SOURCE_SIDE + torch.arange(PATCH_SIDE))
        taps = torch.arange(KERNEL_SIDE)[:, None] * SOURCE_SIDE + torch.arange(KERNEL_SIDE)
        self.reads = corners.reshape(-1, 1) + taps.reshape(1, -1)

    def forward(self) -> torch.Tensor:
        """The one kernel that the layers amount to, so that pixels are filtered once instead of per channel."""
        kernel, *earlier = self.layers
        for layer in earlier:
            kernel = functional.conv_transpose2d(kernel, layer)
        return self.start + 0.1 * kernel[0, 0]

    def halve(self, sources: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
        """Correlation with stride 2, as one matrix product: a CPU is slow at one-channel convolutions."""
        matrix = torch.zeros(PATCH_SIDE**2, SOURCE_SIDE**2).scatter(
            1, self.reads, kernel.reshape(1, -1).expand(PATCH_SIDE**2, -1)
        )
        return sources @ matrix.T


class Discriminator(nn.Module):
    """Gives each patch the logit of being real. `sample` holds real patches, which set the whitening."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        # Blur shows in the weak, fine components, which a network would otherwise learn last.
        variances, axes = torch.linalg.eigh(torch.cov(_standardise(sample).T))
        self.whitening = axes / (variances + WHITENING_FLOOR).sqrt()
        self.layers = nn.Sequential(
            nn.Linear(PATCH_SIDE**2, HIDDEN_UNITS),
            nn.LeakyReLU(0.1),
            nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS),
            nn.LeakyReLU(0.1),
            nn.Linear(HIDDEN_UNITS, 1),
        )

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        return self.layers(_standardise(patches) @ self.whitening)[:, 0]


def _standardise(patches: torch.Tensor) -> torch.Tensor:
    """Without brightness and contrast, which differ between scales whatever the kernel."""
    patches = patches + NOISE_STD * torch.randn_like(patches)
    patches = patches - patches.mean(1, keepdim=True)
    return patches * (patches.square().mean(1, keepdim=True) + MIN_CONTRAST**2).rsqrt()
