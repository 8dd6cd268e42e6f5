import struct

import cv2
import numpy as np
import pytest

from engine import EngineError, Upload
from engine.testing import Harness, run_source
from nodes.video.node import Video


def jpeg(width, height, level):
    return cv2.imencode(".jpg", np.full((height, width, 3), level, np.uint8))[1].tobytes()


def test_without_a_console_it_is_refused():
    with pytest.raises(EngineError, match="--web"):
        run_source(Video, uri="browser:")


def test_bad_pictures_are_dropped_while_numbers_and_times_rise(caplog):
    good = jpeg(64, 48, 90)
    huge = good.replace(struct.pack(">HH", 48, 64), struct.pack(">HH", 60_000, 60_000), 1)
    png = cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    harness = Harness(Video, uri="browser:", live=True, scale=0.5)
    harness.node.context.has_console = True
    with harness:
        assert harness.node.is_live() and harness.node.takes_uploads()
        frames = harness.node.produce()
        results = []
        assert next(frames) is None
        for data in (good, huge, b"", png, good[:-20], good[:200] + good[-2:], jpeg(32, 80, 200)):
            harness.control(Upload(data))
            results.append(next(frames))
    first, second = filter(None, results)
    assert (first.index, first.time, first.size, first.image.mean()) == (0, 0, (32, 24), 90)
    assert (second.index, second.size, second.image.mean()) == (6, (16, 40), 200)
    assert second.time > 0
    assert caplog.text.count("is dropped") == 1
    assert "60000x60000" in caplog.text
