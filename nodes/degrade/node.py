"""The `sr_degrader` node."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from engine import Frame, Node, Uri
from engine.kit.errors import refusing


@dataclass(frozen=True)
class Degradation:
    """With these, `nodes.degrade.apply.apply` makes the same picture again."""

    steps: list[dict[str, Any]]
    scale: int
    noise_seed: int


class Degraded(NamedTuple):
    low: Frame
    high: Frame
    """The input, reduced by `cleanup` and cropped to a multiple of the scale."""
    record: Degradation


class SrDegrader(Node):
    """Degrade video by a super-resolution recipe: one draw for the clip, and fresh noise for each frame."""

    read_at_start = ("scale", "cleanup")

    recipe: Uri = "centred"
    """A shipped recipe's name, or a recipe file."""
    scale: Annotated[int, Field(ge=1, le=16)] = 4
    """How many times smaller the result is."""
    cleanup: Annotated[int, Field(ge=1, le=16)] | None = None
    """How many times the input is first reduced, to clean it. Unset, it is the recipe's: 2 for `realsr`, else 1."""
    drift: Annotated[float, Field(ge=0.1)] | None = None
    """The seconds over which blur, noise and JPEG ease to another draw's strengths. Unset, they hold."""
    enlarge: bool = False
    """Resize `low` back to the size of `high`, so that positions in it compare with the input's."""
    kernels: Path | None = None
    """A kernel file, or a folder of them, for recipes that use your kernels."""
    noise: Path | None = None
    """A folder of noise patches, for recipes that use collected noise."""

    def open(self) -> None:
        from nodes.degrade.drift import Drift
        from nodes.degrade.recipe import load_recipe

        self._seed = int(self.context.random.integers(2**40))
        self._phase = 0.0
        self._time = 0.0
        with refusing(ValueError):
            recipe = load_recipe(self.recipe, kernels=self.kernels, noise=self.noise)
            self._drift = Drift(recipe, self.scale, self._seed)
        self._cleanup = self.cleanup or recipe.cleanup

    def process(self, frame: Frame) -> Degraded:
        import cv2

        from nodes.degrade.apply import apply, cleaned

        self._phase += max(frame.time - self._time, 0) / self.drift if self.drift else 0
        self._time = frame.time
        record = Degradation(self._drift.record(self._phase), self.scale, self._seed + int(frame.index))
        with refusing(ValueError):
            clean = cleaned(frame.image, self._cleanup)
            low = apply(clean, record.steps, record.scale, record.noise_seed)
        high = frame.with_image(clean[: low.shape[0] * self.scale, : low.shape[1] * self.scale])
        low = cv2.resize(low, high.size, interpolation=cv2.INTER_CUBIC) if self.enlarge else low
        return Degraded(frame.with_image(low), high, record)
