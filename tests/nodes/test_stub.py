"""What editors and type checkers see of the nodes."""

import re
import subprocess
import sys

import pytest

from tests.pipelines import ROOT
from tools.stubs import Stub

PROGRAM = """
import numpy as np
from nodes import Counter, CropScorer, Detector, HsvMask, MultiTracker, ParticleFilter, Video

image = np.zeros((9, 9, 3), np.uint8)
detector = Detector(classes=["person", 2], model="yolo.onnx")
counter = Counter(lines={"door": [[0.5, 0], [0.5, 1]]})
CropScorer(model="mine.npz")
mask = HsvMask(ranges=[{"hue": [1, 2]}])
tracker = ParticleFilter(box=[1, 2, 3, 4], method="object")
for frame in Video(uri=0):
    print(tracker(image, mask=mask(frame), time=0.5).track.box)
    print(counter(MultiTracker()(detector(frame), frame), frame).totals[0].name)
    tracker(frame).trakc  # wrong
    tracker(frame, maks=None)  # wrong
    tracker("shot.mp4")  # wrong
ParticleFilter(method="bal")  # wrong
Detector(treshold=0.5)  # wrong
"""


def test_the_stub_is_current():
    assert (ROOT / "nodes" / "__init__.pyi").read_text() == Stub().text(), "Run: make docs"


@pytest.mark.system
def test_mypy_accepts_what_the_manual_shows_and_finds_each_mistake():
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--config-file=", "-c", PROGRAM]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r":(\d+): error:", report))) == wrong, report
