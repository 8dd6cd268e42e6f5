"""Calibration boards: drawing them, and finding their corners in a grey picture."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

MAX_SEARCH_SIDE = 1280
"""Pixels. A chessboard is sought in a picture of at most this size, and its corners are refined in the full one."""
WINDOW_SHARE = 0.3
"""The radius of a corner's refinement window, as a share of the least distance between two corners."""
MIN_CHARUCO_CORNERS = 8
PRINTED_DICTIONARY = cv2.aruco.DICT_5X5_1000
PRINTED_MARKER_SHARE = 0.7
"""A printed marker's side, as a share of its square's."""
# The largest of each family. The smaller ones are its first markers.
_DICTIONARIES = (
    PRINTED_DICTIONARY,
    cv2.aruco.DICT_4X4_1000,
    cv2.aruco.DICT_6X6_1000,
    cv2.aruco.DICT_7X7_1000,
    cv2.aruco.DICT_ARUCO_ORIGINAL,
    cv2.aruco.DICT_APRILTAG_36h11,
)
_MAX_LAYOUT_ERROR = 0.15
"""Squares. The markers' centres fit the right layout at least this well."""
_UNTIL_STILL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3


class BoardView(NamedTuple):
    """The corners that one picture shows."""

    on_board: np.ndarray
    """(n, 3), in squares."""
    in_picture: np.ndarray
    """(n, 2), in pixels."""


@dataclass
class Chessboard:
    """`columns` and `rows` count its inner corners."""

    columns: int
    rows: int

    def draw(self, square: int) -> np.ndarray:
        """With squares of so many pixels, and no margin."""
        is_white = np.indices((self.rows + 1, self.columns + 1)).sum(axis=0) % 2
        return np.kron(255 * is_white, np.ones((square, square))).astype(np.uint8)

    def find(self, grey: np.ndarray) -> BoardView | None:
        """Only a whole board is found."""
        scale = min(MAX_SEARCH_SIDE / max(grey.shape), 1.0)
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
        is_found, corners = cv2.findChessboardCorners(small, (self.columns, self.rows), flags=flags)
        if not is_found:  # This one is slower, but copes better with blur and uneven light.
            is_found, corners = cv2.findChessboardCornersSB(small, (self.columns, self.rows))
        if not is_found:
            return None
        grid = (corners.reshape(self.rows, self.columns, 2) + 0.5) / scale - 0.5
        spacing = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        radius = max(round(WINDOW_SHARE * spacing), 2)
        refined = cv2.cornerSubPix(grey, grid.reshape(-1, 1, 2), (radius, radius), (-1, -1), _UNTIL_STILL)
        on_board = np.mgrid[: self.columns, : self.rows, :1].T.reshape(-1, 3)
        return BoardView(on_board.astype(np.float32), refined.reshape(-1, 2))


@dataclass
class Charuco:
    """`columns` and `rows` count its squares. Its dictionary, layout and marker size are found from the pictures."""

    columns: int
    rows: int
    _detector: "cv2.aruco.CharucoDetector | None" = None

    def draw(self, square: int) -> np.ndarray:
        board = _charuco_board((self.columns, self.rows), PRINTED_DICTIONARY, PRINTED_MARKER_SHARE)
        return board.generateImage((self.columns * square, self.rows * square))

    def find(self, grey: np.ndarray) -> BoardView | None:
        """A part of the board is enough."""
        self._detector = self._detector or self._recognise(grey)
        corners, ids = self._detector.detectBoard(grey)[:2] if self._detector else (None, None)
        if not self._detector or corners is None or ids is None or len(ids) < MIN_CHARUCO_CORNERS:
            return None
        board = self._detector.getBoard()
        if board.checkCharucoCornersCollinear(ids):
            return None
        on_board = np.array(board.getChessboardCorners(), np.float32).reshape(-1, 3)[np.asarray(ids, int).ravel()]
        return BoardView(on_board, corners.reshape(-1, 2))

    def _recognise(self, grey: np.ndarray) -> "cv2.aruco.CharucoDetector | None":
        """A detector for the layout whose markers fit a plane best, if any does."""
        fits = []
        for dictionary in _DICTIONARIES:
            found, ids, _ = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(dictionary)).detectMarkers(grey)
            if ids is None:
                continue
            numbers = np.asarray(ids, int).ravel()
            is_on_board = numbers < self.columns * self.rows // 2
            if is_on_board.sum() < MIN_CHARUCO_CORNERS:
                continue
            outlines = np.reshape(found, (-1, 4, 2))[is_on_board]
            # Before OpenCV 4.6, a board with an even number of rows began with a white square.
            for size, is_legacy in itertools.product(((self.columns, self.rows), (self.rows, self.columns)), (0, 1)):
                board = _charuco_board(size, dictionary, PRINTED_MARKER_SHARE, bool(is_legacy))
                centres = np.array(board.getObjPoints()).reshape(-1, 4, 3)[numbers[is_on_board], :, :2].mean(axis=1)
                homography, _ = cv2.findHomography(outlines.mean(axis=1), centres)
                if homography is not None:
                    flat = cv2.perspectiveTransform(outlines, homography)
                    error = float(np.median(np.linalg.norm(flat.mean(axis=1) - centres, axis=1)))
                    share = float(np.median(np.linalg.norm(np.diff(flat, axis=1), axis=2)))
                    fits.append((error, size, dictionary, min(share, 0.9), bool(is_legacy)))
        if not fits or min(fits)[0] > _MAX_LAYOUT_ERROR:
            return None
        return cv2.aruco.CharucoDetector(_charuco_board(*min(fits)[1:]))


def _charuco_board(
    size: tuple[int, int], dictionary: int, marker_share: float, is_legacy: bool = False
) -> "cv2.aruco.CharucoBoard":
    board = cv2.aruco.CharucoBoard(size, 1.0, marker_share, cv2.aruco.getPredefinedDictionary(dictionary))
    board.setLegacyPattern(is_legacy)
    return board
