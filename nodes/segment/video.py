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
from nodes.segment.video_motion import MIN_SIDE, PatchMotion, RelativeMotion
from nodes.segment.video_outline import describe
from nodes.segment.video_patch import Patch, carry, cut_patch
from nodes.vision.boxes import widened
from nodes.vision.colour_signature import colour_signature

_COARSE_CELLS = 1000
"""The cells of the grid that is cut whole. Photos get four times as many."""
_SAMPLES = 250
"""The colours that each model is fitted to."""
_CENTRE_WEIGHT = 3.0
"""Log odds for the box's centre. A tracker's box is well centred on its object."""
_MEMORY_WEIGHT = 2.0
"""Log odds for a cell that has always been object. More would keep mistakes for good."""
_MEMORY = 0.6
"""The earlier frames' share in the belief that is handed on."""
_SMOOTHING = 0.5
"""Their share in the mask that is shown. More lags behind moving limbs, and less flickers."""
_MIN_PATCH_SIDE = 4
"""Cells. A smaller patch gives no segment."""
_MAX_RECUTS = 2
"""The frames in a row that may reuse the last colour models."""
_MAX_AREA_CHANGE = 0.1
"""An object whose mask changes by a larger share is cut afresh."""
_WITH_BACKGROUND_ODDS = 4.0
"""Log odds against a cell that moves with the background."""
_AGAINST_BACKGROUND_ODDS = 1.2
"""Log odds for a cell that moves otherwise. They are lower, since water and shadows move too."""
_MIN_OBJECTNESS = -0.2
"""A cell under this counts as outside the box, so that the background model learns from it."""


class PatchSettings(NamedTuple):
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
    relative_motion: RelativeMotion | None


class Refiner:
    """Turns one target's boxes into segments, frame after frame."""

    def __init__(self, target: int | None = None) -> None:
        self._target = target
        self._past: _Past | None = None

    def refine(self, image: Pixels, box: Box, patch_settings: PatchSettings, settings: Settings) -> Segment | None:
        """The object in `box` widened by the margin on each side, or `None` if too little of that is in the picture.

        Without `flow`, the mask moves as the box does.
        """
        past = self._past
        self._past = None
        patch = cut_patch(Picture.of(image), widened(box, patch_settings.margin), patch_settings.cells)
        if patch is None or min(patch.image.shape[:2]) < _MIN_PATCH_SIDE:
            return None
        expected = None
        relative_motion = None
        if past and patch_settings.flow and min(patch.inside.shape) >= MIN_SIDE:
            motion = PatchMotion(past.patch, patch)
            expected = motion.carry(past.belief)
            relative_motion = motion.relative_motion(past.relative_motion)
        elif past:
            expected = carry(past.belief, past.patch, patch)
        bias = None
        if patch_settings.tightness:
            bias = patch_settings.tightness * box_prior(box, patch.window, patch.inside.shape)
        found, colours, recuts = self._cut(patch, past, expected, relative_motion, bias, settings)
        belief = shown = cv2.GaussianBlur(found.astype(np.float32) * 2 - 1, (3, 3), 0)
        if expected is not None:
            shown = cv2.addWeighted(expected, _SMOOTHING, belief, 1 - _SMOOTHING, 0)
            belief = cv2.addWeighted(expected, _MEMORY, belief, 1 - _MEMORY, 0)
        self._past = _Past(patch, belief, colours, recuts, relative_motion)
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
        relative_motion: RelativeMotion | None,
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
        if relative_motion:
            prior += np.minimum(
                _WITH_BACKGROUND_ODDS * relative_motion.objectness,
                _AGAINST_BACKGROUND_ODDS * relative_motion.objectness,
            )
            left = inside & (relative_motion.objectness > _MIN_OBJECTNESS)
            inside = left if left.any() else inside
        if past.colours and past.recuts < _MAX_RECUTS:
            found = solve.recut(patch.image, inside, prior, past.colours, settings)
            if np.count_nonzero(found != (expected > 0)) < _MAX_AREA_CHANGE * np.count_nonzero(found):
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
        refiner.refine(image, Box(16, 16, 32, 32), PatchSettings(0.1, 3600, 0.0, True), video_settings(2, 50.0, 2))
