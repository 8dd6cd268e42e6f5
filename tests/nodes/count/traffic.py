"""Rendered traffic with exact detections five times a second, at the thresholds of count.yaml."""

import cv2
import numpy as np

from nodes import MultiTracker
from nodes.messages import Box, Detection

SIZE = 640, 360
GATE = {"gate": [[0.5, 0], [0.5, 1]]}
AWAY = -999, -999


def texture(width, height, seed):
    """With detail at two scales, as a real scene has."""
    random = np.random.default_rng(seed)
    coarse = random.integers(40, 200, (height // 24 + 2, width // 24 + 2, 3), np.uint8)
    fine = cv2.GaussianBlur(random.integers(0, 256, (height, width, 3), np.uint8), (0, 0), 2)
    return cv2.addWeighted(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), 0.6, fine, 1, -76)


ROAD = texture(*SIZE, 0)


def passing(places, size, score=0.85, wall=None, label=lambda frame: "car"):
    """Pictures and detections of one object at these places in turn. It passes behind a `wall` from left to right."""
    body = texture(*size, 1) // 2
    for frame, (x, y) in enumerate([*[AWAY] * 12, *places, *[AWAY] * 12]):
        image = ROAD.copy()
        found = [Detection(Box(5, 5, 20, 20), 0.9, "bench")]
        left = max(x, 0)
        top = max(y, 0)
        right = min(x + size[0], SIZE[0])
        bottom = min(y + size[1], SIZE[1])
        if wall:
            left, right = (left, min(right, wall[0])) if left < wall[0] else (max(left, wall[1]), right)
        if right > left and bottom > top:
            image[top:bottom, left:right] = body[top - y : bottom - y, left - x : right - x]
            if 4 * (right - left) * (bottom - top) >= size[0] * size[1]:
                found.append(Detection(Box(left, top, right - left, bottom - top), score, label(frame - 12)))
        yield image, found


def count(counter, scene, sees_frames=True):
    """The events of all but the bench, and the last totals."""
    tracker = MultiTracker(threshold=0.3)
    events = []
    for frame, (image, found) in enumerate(scene):
        tracks = tracker(None if frame % 6 else found, image)
        counted = counter(tracks, image) if sees_frames else counter(tracks, size=SIZE)
        events += [event for event in counted.events if event.label != "bench"]
    return events, counted.totals
