"""Each layout against its makers' own handling, on models that they export here."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from nodes import Detector
from nodes.messages import Box
from nodes.vision.inference import hub_file
from tests.pipelines import ROOT

EXPORTERS = ROOT / ".venv-exporters"
CASES = {"ultralytics": 6, "yolox": 2, "transformers": 4, "rfdetr": 1, "detr": 1}
# They report their use and fetch what they lack, so they get no network at all.
OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}


def exported(family, folder):
    picture = next(EXPORTERS.glob("lib/*/site-packages/ultralytics/assets/bus.jpg"))
    if family == "detr":
        for file in ("config.json", "preprocessor_config.json", "model.safetensors"):
            hub_file("facebook/detr-resnet-50", file)
    script = Path(__file__).with_name("exporters.py")
    command = ["unshare", "--net", EXPORTERS / "bin/python", script, family, picture]
    variables = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": str(folder)}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-1500:]
    return {file.name: json.loads(file.read_text()) for file in folder.glob("*.case.json")}


def expected_in(case, width, height):
    """The makers may list one box under several classes, and need not cut it to the picture."""
    best = {}
    for *corners, score, label in case["found"]:
        left, top, right, bottom = np.clip(corners, 0, (width, height) * 2).tolist()
        if right > left and bottom > top:
            best.setdefault(tuple(corners), (Box(left, top, right - left, bottom - top), score, label))
    return list(best.values())


@pytest.mark.system
@pytest.mark.parametrize("family", CASES)
def test_boxes_are_those_of_the_makers_own_code(family, tmp_path):
    cases = exported(family, tmp_path)
    assert len(cases) == CASES[family]
    # DETR's picture is resized, which its makers now do with torchvision.
    least_overlap, tolerance = (0.9, 0.1) if family == "detr" else (0.99, 0.01)
    for name, case in cases.items():
        image = cv2.imread(case["picture"])
        found = Detector(**case["params"])(image)
        expected = expected_in(case, *image.shape[1::-1])
        assert len(found) == len(expected) > 0, name
        for box, score, label in expected:
            ours = max(found, key=lambda each: each.box.iou(box) + (each.label == label))
            assert ours.box.iou(box) > least_overlap, name
            assert (ours.score, ours.label) == (pytest.approx(score, rel=tolerance), label), name
    if family == "detr":
        assert {each.label for each in found} >= {"bus", "person"}
