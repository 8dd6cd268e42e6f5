"""A video's subject at full size, frame after frame, with a soft edge."""

import cv2
import numpy as np

from nodes.messages import Segment
from nodes.segment.inputs import box_window
from nodes.segment.matting import matte
from nodes.segment.settings import Settings
from nodes.segment.solve import sharpen
from nodes.vision.boxes import scaled_size, widened

_RING = 0.08
"""The background around the segment's box that colours are learned from, as a share of the box."""
_CELLS = 6000
"""The cells of the grid that holds the prior."""
_PRIOR_WEIGHT = 6.0
"""Log odds. The smoothed mask decides wherever the colours are ambiguous, or the outline would flicker."""
_SETTINGS = Settings(fine_nodes=600_000)


def cut_out(image: np.ndarray, segment: Segment | None, is_soft: bool) -> np.ndarray:
    """BGRA, which is all transparent with no segment."""
    mask = np.zeros(image.shape[:2], bool)
    if segment:
        window = box_window(widened(segment.box, _RING), image.shape)
        rough = segment.mask.preview(image.shape[1], image.shape[0])[window]
        scale = min((_CELLS / rough.size) ** 0.5, 1.0)
        shares = cv2.resize(rough, scaled_size(rough.shape[::-1], scale), interpolation=cv2.INTER_AREA)
        prior = _PRIOR_WEIGHT * cv2.GaussianBlur(shares.astype(np.float32) / 127.5 - 1, (3, 3), 0)
        mask[window] = sharpen(image[window], prior, _SETTINGS)
    return matte(image, mask) if is_soft else cv2.cvtColor(image, cv2.COLOR_BGR2BGRA) * mask[..., None]
