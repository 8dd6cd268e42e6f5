"""Fitting a lens to views of a board, and judging whether they suffice."""

import contextlib
import math
from typing import NamedTuple

import cv2
import numpy as np

from engine.kit.errors import Refused
from engine.kit.words import counted
from nodes.vision.boxes import Size
from nodes.vision.intrinsics import Intrinsics
from nodes.world.calibration.boards import BoardView

MIN_VIEWS = 3
MAX_VIEWS = 40
"""More add time, but little accuracy."""
ADVISED_VIEWS = 10
MIN_DIFFERENCE = 0.02
"""Two views are alike if their outlines differ by less than this share of the picture's diagonal."""
MIN_DEPTH_RATIO = 1.05
"""Unless a board's far corner is this many times as far as its near one, distance and focal length are confounded."""
MIN_TILT = 10.0
"""Degrees between two views' boards. Boards in parallel planes do not fix the focal length either."""
FISHEYE_ERROR_SHARE = 0.85
"""The fisheye model is chosen if its error is under this share of the pinhole model's, which more programs take."""
OUTLIER_RATIO = 3.0
"""A view is left out if its error is this many times the median, as when it is blurred."""
MIN_OUTLIER_ERROR = 0.5
"""Pixels. A view with less error is never left out."""
_UNTIL_STILL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9
# OpenCV 5 moved the fisheye model's flags, and changed their values.
_FISHEYE_FLAGS = sum(
    getattr(cv2.fisheye, name, 0) or getattr(cv2, name)
    for name in ("CALIB_USE_INTRINSIC_GUESS", "CALIB_RECOMPUTE_EXTRINSIC", "CALIB_FIX_SKEW")
)


class Fit(NamedTuple):
    lens: Intrinsics
    views: list[BoardView]
    errors: np.ndarray
    """Each view's root mean square reprojection error, in pixels."""
    tilt: float
    """The greatest angle between two views' boards, in degrees."""
    depth_ratio: float
    """The greatest ratio of two corners' depths in one view."""

    @property
    def error(self) -> float:
        return math.sqrt(np.mean(self.errors**2))


def calibrate(views: list[BoardView], size: Size) -> tuple[Fit, Fit | None]:
    """The better model's fit, and the other's if it had one. Raises `Refused` if the views cannot fix a lens."""
    distinct = _distinct(views, size)
    if len(distinct) < MIN_VIEWS:
        cause = "too few" if len(views) < MIN_VIEWS else "too alike"
        raise Refused(
            f"the views are {cause}: {counted(len(distinct), 'different one')} of {len(views)}. "
            f"Show the board in {ADVISED_VIEWS} or more places, tilted in different ways."
        )
    pinhole, fisheye = (_without_outliers(distinct, size, is_fisheye) for is_fisheye in (False, True))
    # Medians, since the two may have left out different views.
    if fisheye and (not pinhole or np.median(fisheye.errors) < FISHEYE_ERROR_SHARE * np.median(pinhole.errors)):
        best, other = fisheye, pinhole
    elif pinhole:
        best, other = pinhole, fisheye
    else:
        raise Refused("no lens fits these views. Check the board's size, and show it tilted in different ways.")
    if best.depth_ratio < MIN_DEPTH_RATIO or best.tilt < MIN_TILT:
        raise Refused(
            "the views are too alike: the board has nearly the same tilt in all, which leaves the focal length open. "
            "Hold it close, and tilt it by about 30° to each side, and up and down."
        )
    return best, other


def _distinct(views: list[BoardView], size: Size) -> list[BoardView]:
    """At most `MAX_VIEWS` that differ, by farthest-point sampling on their outlines."""
    if not views:
        return []
    directions = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(8) * math.pi / 4])
    outlines = np.array([(view.in_picture @ directions.T).max(axis=0) for view in views]) / math.hypot(*size)
    chosen = [0]
    distances = np.full(len(views), np.inf)
    while len(chosen) < MAX_VIEWS:
        distances = np.minimum(distances, np.abs(outlines - outlines[chosen[-1]]).max(axis=1))
        if distances.max() < MIN_DIFFERENCE:
            break
        chosen.append(int(distances.argmax()))
    return [views[number] for number in sorted(chosen)]


def _without_outliers(views: list[BoardView], size: Size, is_fisheye: bool) -> Fit | None:
    with contextlib.suppress(cv2.error):  # OpenCV raises where a model does not converge.
        fit = _fit(views, size, is_fisheye)
        limit = max(OUTLIER_RATIO * float(np.median(fit.errors)), MIN_OUTLIER_ERROR)
        kept = [view for view, error in zip(views, fit.errors, strict=True) if error <= limit]
        fit = _fit(kept, size, is_fisheye) if MIN_VIEWS <= len(kept) < len(views) else fit
        return fit if math.isfinite(fit.error) else None
    return None


def _fit(views: list[BoardView], size: Size, is_fisheye: bool) -> Fit:
    if is_fisheye:
        # It needs a first guess: that of a lens which sees 180° across.
        focal = max(size) / math.pi
        guess = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        on_boards = [view.on_board[None].astype(float) for view in views]
        in_pictures = [view.in_picture[None].astype(float) for view in views]
        _, matrix, distortion, rotations, translations = cv2.fisheye.calibrate(
            on_boards, in_pictures, size, guess, np.zeros(4), flags=_FISHEYE_FLAGS, criteria=_UNTIL_STILL
        )
    else:
        # With few views the third radial term runs wild where no corner holds it.
        flags = cv2.CALIB_FIX_K3 if len(views) < ADVISED_VIEWS else 0
        on_boards = [view.on_board for view in views]
        in_pictures = [view.in_picture for view in views]
        _, matrix, distortion, rotations, translations = cv2.calibrateCamera(
            on_boards, in_pictures, size, np.eye(3), np.zeros(5), flags=flags, criteria=_UNTIL_STILL
        )
    lens = Intrinsics(size, matrix, distortion.ravel(), is_fisheye)
    poses = [cv2.Rodrigues(rotation)[0] for rotation in rotations]
    errors = []
    depth_ratios = []
    for view, pose, translation in zip(views, poses, translations, strict=True):
        rays = view.on_board @ pose.T + translation.ravel()
        depth_ratios.append(rays[:, 2].max() / rays[:, 2].min())
        pixels = lens.distort(rays[:, :2] / rays[:, 2:]) * size - 0.5
        errors.append(math.sqrt(np.mean(np.sum((pixels - view.in_picture) ** 2, axis=1))))
    normals = np.array([pose[:, 2] for pose in poses])
    tilt = math.degrees(math.acos(min(np.abs(normals @ normals.T).min(), 1.0)))
    return Fit(lens, views, np.array(errors), tilt, max(depth_ratios))
