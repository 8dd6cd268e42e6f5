import contextlib
import heapq
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper

from nodes import Detector
from nodes.detect.admission import FairAdmission
from nodes.detect.batches import Batcher
from nodes.detect.network import Network
from nodes.vision.inference import OnnxSession
from tests.nodes.detect.models import ULTRALYTICS, red_finder, red_square, write
from tests.pipelines import wait_for


def noisy(image, random, sigma):
    return (image + random.normal(0, sigma, image.shape)).clip(0, 255).astype(np.uint8)


def inferences(detector):
    return detector.context._state.counts[("inferences",)]


@pytest.mark.parametrize("sigma", [0, 3, 10])
def test_a_still_scene_is_looked_at_every_ten_seconds_and_a_small_change_at_once(tmp_path, sigma):
    detector = Detector(model=red_finder(tmp_path / "model.onnx"), rate=2)
    random = np.random.default_rng(0)
    scene = red_square(200)
    found = [detector(noisy(scene, random, sigma), time=step / 2) for step in range(30)]
    assert (inferences(detector), found[:20]) == (2, 20 * found[:1])
    scene[300:312, 500:508] = 0, 0, 255
    (both,) = detector(noisy(scene, random, sigma), time=15)
    assert both.box.x + both.box.w == pytest.approx(508, abs=5)


def test_a_creeping_object_and_a_new_threshold_are_noticed_and_with_no_rate_every_frame_is(tmp_path):
    model = red_finder(tmp_path / "model.onnx")
    detector = Detector(model=model, rate=5)
    eager = Detector(model=model)
    for step in range(20):
        assert detector(red_square(200 + step), time=step / 5)[0].box.x == pytest.approx(200 + step, abs=5)
        eager(red_square(200))
    detector.threshold = 0.95
    assert (detector(red_square(219), time=4), inferences(eager)) == ((), 20)


def test_detectors_share_a_model_and_keep_their_own_classes(tmp_path):
    model = red_finder(tmp_path / "model.onnx")
    red = Network(model)
    other = Network(model, ["other"])
    assert red.model is other.model
    assert [len(each.detect(red_square(200), 0.5, 0.5)) for each in (red, other)] == [1, 0]


def brightness_model(path, batch, shape=(-1, 1, 1)):
    """Its one box has the picture's mean brightness for a score."""
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], axes=[1, 2, 3]),
        helper.make_node("Reshape", ["mean", "shape"], ["score"]),
        helper.make_node("Mul", ["score", "where"], ["placed"]),
        helper.make_node("Add", ["placed", "box"], ["output0"]),
    ]
    constants = {"shape": shape, "where": np.float32([0, 0, 0, 0, 1, 0]), "box": np.float32([1, 1, 9, 9, 0, 0])}
    return write(path, nodes, constants, {"images": (batch, 3, 32, 32)}, ["output0"], ULTRALYTICS | {"end2end": "True"})


@pytest.mark.parametrize(("batch", "shape", "most"), [("n", (-1, 1, 1), 16), (4, (-1, 1, 1), 4), ("n", (1, 1, 1), 1)])
def test_batches_are_made_where_they_work_and_each_picture_gets_its_own_answer(
    tmp_path, monkeypatch, batch, shape, most
):
    monkeypatch.setattr(OnnxSession, "provider", property(lambda _: "CUDA", lambda *_: None), raising=False)
    network = Network(brightness_model(tmp_path / "m.onnx", batch, shape), is_batched=True)
    levels = range(50, 250)
    with ThreadPoolExecutor(16) as threads:
        found = threads.map(lambda level: network.detect(np.full((32, 32, 3), level, np.uint8), 0.1, 0.5), levels)
    assert (network.model.batch, [round(255 * each.score) for (each,) in found]) == (most, list(levels))


def test_what_waits_is_run_together_by_shape_and_a_failure_reaches_all_of_its_batch():
    batcher = Batcher(1, 3)
    may_finish = threading.Event()
    sizes = []

    def model(tensors):
        sizes.append(tensors.shape)
        may_finish.wait()
        return [{"sum": 1 / int(tensor.sum())} for tensor in tensors]

    tensors = [np.full((1, width), value) for width, value in [(1, 1), (1, 2), (2, 0), (1, 4), (2, 1), (1, 5), (1, 8)]]
    with ThreadPoolExecutor(len(tensors)) as threads:
        results = []
        for tensor in tensors:
            results.append(threads.submit(batcher.run, tensor, model))
            wait_for(lambda: len(sizes) + len(batcher._waiting) == len(results))
        may_finish.set()
    assert sizes == [(1, 1), (3, 1), (2, 2), (1, 1)]
    assert [None if each.exception() else each.result()["sum"] for each in results] == [
        1,
        0.5,
        None,
        0.25,
        None,
        0.2,
        0.125,
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cost", [0.02, 0.3])
def test_under_load_cameras_get_equal_turns_and_no_picture_waits_long(seed, cost):
    """Sixteen cameras at 5 to 30 frames a second ask one model, which is kept busy."""
    random = np.random.default_rng(seed)
    now = 0.0
    free_at = 0.0
    admission = FairAdmission(1, lambda: now)
    served = Counter()
    refused = Counter()
    waits = []
    steps = 1 / random.choice([5, 10, 30], 16)
    stacks = [contextlib.ExitStack() for _ in range(16)]
    moments = [(random.random(), camera, False) for camera in range(16)]
    heapq.heapify(moments)
    while now < 100:
        now, camera, is_done = heapq.heappop(moments)
        if not is_done and stacks[camera].enter_context(admission.admit(camera)):
            waits.append(max(free_at - now, 0))
            free_at = max(free_at, now) + cost
            served[camera] = served[camera] + 1
            heapq.heappush(moments, (free_at, camera, True))
        else:
            refused[camera] += not is_done
            stacks[camera].close()
            heapq.heappush(moments, (now + steps[camera], camera, False))
    for camera in range(16):  # A slow one may ask for less than its share.
        assert served[camera] >= 0.9 * max(served.values()) or refused[camera] < 0.1 * served[camera]
    assert served.total() >= 0.9 * 100 / cost
    assert max(waits) < 0.31
