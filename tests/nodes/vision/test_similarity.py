import cv2
import numpy as np
import pytest

from nodes.messages import Pan
from nodes.vision.similarity import Similarity


def as_3x3(transform):
    return np.vstack([transform.matrix, (0, 0, 1)])


@pytest.mark.parametrize("seed", range(5))
def test_it_composes_inverts_and_scales_as_its_matrix_does(seed):
    first, second = (
        Similarity(complex(*row[:2]), complex(*row[2:])) for row in np.random.default_rng(seed).normal(size=(2, 4))
    )
    doubling = np.diag([2, 2, 1])
    assert as_3x3(first.then(second)) == pytest.approx(as_3x3(second) @ as_3x3(first))
    assert as_3x3(first.inverse()) == pytest.approx(np.linalg.inv(as_3x3(first)))
    assert as_3x3(first.scaled(2)) == pytest.approx(doubling @ as_3x3(first) @ np.linalg.inv(doubling))
    assert Similarity.from_matrix(first.matrix) == first


def test_a_pan_turns_clockwise_about_the_middle():
    transform = Similarity.from_pan(Pan(3, 4, np.radians(10), 1.5), (640, 360))
    expected = cv2.getRotationMatrix2D((320, 180), -10, 1.5) + np.array([[0, 0, 3], [0, 0, 4]])
    assert transform.matrix == pytest.approx(expected)
    pan = transform.to_pan((640, 360))
    assert (pan.x, pan.y, pan.turn, pan.zoom) == pytest.approx((3, 4, np.radians(10), 1.5))
