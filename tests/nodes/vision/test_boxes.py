import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.crop.windows import iou
from nodes.messages import Box, Mask
from nodes.vision.boxes import moved_into, union

BOXES = st.builds(Box, st.integers(0, 20), st.integers(0, 20), st.integers(1, 20), st.integers(1, 20))


def pixels(box):
    return Mask(np.ones((3, 2), np.uint8), box).preview(40, 40) > 0


@settings(derandomize=True, deadline=None)
@given(BOXES, BOXES)
def test_boxes_agree_with_their_pixels(a, b):
    expected = (pixels(a) & pixels(b)).sum() / (pixels(a) | pixels(b)).sum()
    corners = [np.array([x, y, x + w, y + h]) for x, y, w, h in (a, b)]
    assert a.iou(b) == b.iou(a) == pytest.approx(expected) == iou(*corners)
    assert pixels(union([a, b]))[pixels(a) | pixels(b)].all()
    assert pixels(b)[pixels(moved_into(a, b))].all()
