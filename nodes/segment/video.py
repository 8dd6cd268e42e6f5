"""GrabCut on a moving object: each frame is cut on a small patch, guided by the masks before it."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Box, Segment
from nodes.segment import solve
from nodes.segment.detected import box_prior
from nodes.segment.settings import Settings
from nodes.segment.video_motion import MIN_SIDE, Parting, PatchMotion
from nodes.segment.video_outline import describe
from nodes.segment.video_patch import Patch, carry, cut_patch
from nodes.vision.boxes import widened
from nodes.vision.colour_signature import colour_signature

_COARSE_CELLS = 1000
_SAMPLES = 250
_CENTRE_WEIGHT = 3.0
_MEMORY_WEIGHT = 2.0  # Log odds for a cell that has always been object. More would keep mistakes for good.
_MEMORY = 0.6  # The earlier frames' share in the belief that is handed on.
_STEADYING = 0.5  # Their share in the mask that is shown. More lags behind moving limbs; less flickers.
_SMALLEST_PATCH = 4
_MAX_RECUTS = 2  # Frames in a row that start from the last answer.
_STEADY = 0.1  # Of its area: an object that changes by more is cut afresh.
_WITH_BACKGROUND = 4.0
_AGAINST_BACKGROUND = 1.2  # Log odds for how a cell moves. Water and shadows move too.
_SURELY_BACKGROUND = -0.2  # Such a cell counts as outside the box, so that the background's colours learn from it.


class Patching(NamedTuple):
    """How a patch is laid over a box. The `grabcut` node describes the fields."""

    margin: float
    cells: int
    tightness: float
    flow: bool


class _Past(NamedTuple):
    patch: Patch
    belief: np.ndarray
    """From -1 for background to 1 for object."""
    colours: solve.Colours | None
    recuts: int
    """The frames since those were learned."""
    parting: Parting | None


class Refiner:
    """Turns one target's boxes into segments, frame after frame."""

    def __init__(self, target: int | None = None) -> None:
        self._target = target
        self._past: _Past | None = None

    def refine(self, image: Pixels, box: Box, patching: Patching, settings: Settings) -> Segment | None:
        """The object in `box` widened by the margin on each side, or `None` if too little of that is in the picture.

        Without `flow`, the mask moves as the box does.
        """
        past = self._past
        self._past = None
        patch = cut_patch(Picture.of(image), widened(box, patching.margin), patching.cells)
        if patch is None or min(patch.image.shape[:2]) < _SMALLEST_PATCH:
            return None
        expected = None
        parting = None
        if past and patching.flow and min(patch.inside.shape) >= MIN_SIDE:
            motion = PatchMotion(past.patch, patch)
            expected = motion.carry(past.belief)
            parting = motion.parting(past.parting)
        elif past:
            expected = carry(past.belief, past.patch, patch)
        bias = None
        if patching.tightness:
            bias = patching.tightness * box_prior(box, patch.window, patch.inside.shape)
        found, colours, recuts = self._cut(patch, past, expected, parting, bias, settings)
        belief = shown = cv2.GaussianBlur(found.astype(np.float32) * 2 - 1, (3, 3), 0)
        if expected is not None:
            shown = cv2.addWeighted(expected, _STEADYING, belief, 1 - _STEADYING, 0)
            belief = cv2.addWeighted(expected, _MEMORY, belief, 1 - _MEMORY, 0)
        self._past = _Past(patch, belief, colours, recuts, parting)
        return describe(self._target, shown if shown.max() > 0 else found - np.float32(0.5), patch.window)

    def signature(self) -> np.ndarray | None:
        """The colour signature of the last frame's object, if there was one."""
        if self._past is None:
            return None
        return colour_signature(self._past.patch.image, self._past.belief > 0)

    def forget(self) -> None:
        """Cut the next frame afresh."""
        self._past = None

    @staticmethod
    def _cut(
        patch: Patch,
        past: _Past | None,
        expected: np.ndarray | None,
        parting: Parting | None,
        bias: np.ndarray | None,
        settings: Settings,
    ) -> tuple[np.ndarray, solve.Colours | None, int]:
        """A steady object starts from the last answer: its colours are kept, and only its outline is cut again."""
        if past is None or expected is None:
            return *solve.cut_and_learn(patch.image, patch.inside, None, settings, bias), 0
        prior = _MEMORY_WEIGHT * expected
        inside = patch.inside
        if bias is not None:
            prior += bias
        if parting:
            prior += np.minimum(_WITH_BACKGROUND * parting.sides, _AGAINST_BACKGROUND * parting.sides)
            left = inside & (parting.sides > _SURELY_BACKGROUND)
            inside = left if left.any() else inside
        if past.colours and past.recuts < _MAX_RECUTS:
            found = solve.recut(patch.image, inside, prior, past.colours, settings)
            if np.count_nonzero(found != (expected > 0)) < _STEADY * np.count_nonzero(found):
                return found, past.colours, past.recuts + 1
        return *solve.cut_and_learn(patch.image, inside, None, settings, prior), 0


@lru_cache(8)
def video_settings(components: int, gamma: float, iterations: int) -> Settings:
    """Settings that fit a frame's time."""
    grids = {"coarse_nodes": _COARSE_CELLS, "samples": _SAMPLES}
    return Settings(components=components, gamma=gamma, iterations=iterations, centre_weight=_CENTRE_WEIGHT, **grids)


def warm_up() -> None:
    """Compile or load every loop, so that the first frame does not wait."""
    solve.warm_up()
    image = np.zeros((64, 64, 3), np.uint8)
    refiner = Refiner()
    image[20:44, 20:44] = 200
    for _ in range(2):
        refiner.refine(image, Box(16, 16, 32, 32), Patching(0.1, 3600, 0.0, True), video_settings(2, 50.0, 2))
