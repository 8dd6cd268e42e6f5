"""`multi_tracker` beside Roboflow's BoT-SORT, both without pictures, on the same detections."""

import time
from functools import partial

import numpy as np

from nodes.messages import Box, Detection
from nodes.track.node import MultiTracker
from tools.bench.footage import Footage
from tools.bench.rounds import interleave, ratios
from tools.bench.tables import table

FRAMES = 300
RATE = 30


def walkers(count: int) -> list[np.ndarray]:
    """Each frame's rows of x, y, w, h and score: people who are sometimes missed, and as many faint false boxes."""
    random = np.random.default_rng(0)
    side = 400 * count**0.5
    starts = random.uniform(0, side, (count, 2))
    speeds = random.normal(0, 2, (count, 2))
    sizes = random.uniform(0.7, 1.5, (count, 1)) * (50, 130)
    frames = []
    for number in range(FRAMES):
        people = np.column_stack([starts + number * speeds, sizes, random.beta(8, 2, count)])
        people[:, :4] += random.normal(0, 2, (count, 4))
        clutter = np.column_stack([random.uniform(0, side, (count, 2)), sizes, random.beta(1, 8, count)])
        frames.append(np.vstack([people[random.random(count) > 0.1], clutter]))
    return frames


def ours(frames: list[np.ndarray]) -> float:
    given = [tuple(Detection(Box(*row[:4]), row[4], "person") for row in rows.tolist()) for rows in frames]
    with MultiTracker() as tracker:
        began = time.perf_counter()
        for detections in given:
            tracker(detections)
        return 1000 * (time.perf_counter() - began) / len(frames)


def bot_sort(frames: list[np.ndarray]) -> float:
    from supervision import Detections
    from trackers import BoTSORTTracker

    corners = (np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]) for rows in frames)
    given = [Detections(xyxy, confidence=rows[:, 4]) for xyxy, rows in zip(corners, frames, strict=True)]
    tracker = BoTSORTTracker(frame_rate=RATE, enable_cmc=False)
    began = time.perf_counter()
    for detections in given:
        tracker.update(detections)
    return 1000 * (time.perf_counter() - began) / len(frames)


def measure(_: Footage, rounds: int) -> str:
    rows = []
    for count in (15, 150):
        trials = {side: partial(side, walkers(count)) for side in (ours, bot_sort)}
        mine, theirs = (samples[1:] for samples in interleave(trials, rounds + 1).values())
        rows.append([str(count), mine, theirs, ratios(theirs, mine)])
    return table(["Objects", "Ours, ms", "BoT-SORT, ms", "Times as fast"], rows)
