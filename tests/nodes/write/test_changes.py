"""Every parameter that a recording or the console can change is safe to change between frames."""

import itertools

import numpy as np
import pytest

from engine.contract.spec import spec_of
from engine.testing import Harness, frames, run_source
from nodes.cluster.node import MstClusters
from nodes.colour.node import HsvMask
from nodes.display.node import Overlay
from nodes.messages import Box, Select
from nodes.segment.node import GrabCut
from nodes.track.node import ParticleFilter
from nodes.video.node import Video

VALUES = {
    HsvMask: {
        "colour": ["green", None],
        "hue": [(0, 180), (170, 10), None],
        "saturation": [(255, 255), None],
        "value": [(0, 0), None],
        "size": [16, None, 320],
        **{name: [50, 0] for name in ("blur", "opening", "closing", "min_area")},
        "max_blobs": [0, 8],
    },
    ParticleFilter: {
        "particles": [8, 3000, 256],
        "size": [64, 4096, 200, 640],
        "coast": [0.0, 10.0],
        "gravity": [0.0, 2000.0],
        "resample_below": [0.0, 1.0],
        "min_speed": [0.0],
        "max_speed": [0.0, 10_000.0],
        "spread": [0.1, 10_000.0],
        "targets": [3, 1],
        "network": [True, False],
        "method": ["centroid", "object", "colour", "evidence"],
        "box": [(9000, 9000, 10, 10), (100, 60, 30, 30), None],
        "point": [(9000, 9000), (115, 75), None],
        "box_frame": [10**6, 0, None],
        "show_mask": [True, False],
    },
    MstClusters: {"k": [1, 5000, None], "gap": [0.0, None], "most_clusters": [1, None]},
    GrabCut: {
        "components": [1, 10],
        "cells": [400, 40_000],
        "tightness": [30.0, 0.0],
        "gamma": [0.0, 1000.0],
        "iterations": [3, 1],
        "margin": [1.0, 0.0],
        "flow": [False, True],
    },
    Overlay: {name: [0.0, 60.0] if name == "trail" else [False, True] for name in spec_of(Overlay).tunables},
}


@pytest.mark.parametrize("method", ["evidence", "object", "colour", "centroid"])
def test_changing_each_parameter_in_turn(method):
    with (
        Harness(HsvMask) as masker,
        Harness(ParticleFilter, method=method, interactive=True) as tracker,
        Harness(MstClusters) as clusterer,
        Harness(GrabCut) as refiner,
        Harness(Overlay) as overlay,
    ):
        changes = []
        for node in (harness.node for harness in (tracker, masker, clusterer, refiner, overlay)):
            assert set(VALUES[type(node)]) == set(spec_of(type(node)).tunables)
            changes += [(node, name, value) for name, values in VALUES[type(node)].items() for value in values]
        if method == "object":
            tracker.control(Select(Box(140, 80, 40, 40)))
        clip = run_source(Video, len(changes) + 8, scale=0.25, start=0.5)
        for frame, change in zip(clip, itertools.chain([None] * 8, changes), strict=True):
            if change:
                setattr(*change)
            mask = masker.step(frame=frame)
            _, tracks, cloud, *_ = tracker.step(frame=frame, mask=mask)
            tree = clusterer.step(cloud=cloud).tree
            segments = refiner.step(frame=frame, tracks=tracks)
            overlay.step(frame=frame, tracks=tracks, cloud=cloud, tree=tree, mask=mask, segments=segments)
            assert len(tracks) == tracker.node.targets


def test_a_new_hue_replaces_that_of_the_named_colour():
    (frame,) = frames([np.uint8([[(0, 255, 0), (255, 0, 0)]])])
    with Harness(HsvMask, colour="green") as harness:
        for hue, marked in ((None, [True, False]), ((110, 130), [False, True]), (None, [True, False])):
            harness.node.hue = hue
            assert (harness.step(frame=frame).pixels[0] > 0).tolist() == marked
