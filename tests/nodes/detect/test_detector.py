import json
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

from engine import Refused
from nodes import Detector, ParticleFilter
from nodes.detect import files
from nodes.detect.layouts import cells
from nodes.detect.network import Network
from tests.nodes.detect.models import ULTRALYTICS, constant, red_finder, red_square, write, yolox_rows, yolox_with_stem

WIDE = np.zeros((64, 128, 3), np.uint8)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.onnx"


def seen(model, image=WIDE, **params):
    found = Detector(model=model, **params)(image)
    return [(*np.round(tuple(each.box), 2), round(each.score, 3), each.label) for each in found]


@pytest.mark.parametrize("size", [(640, 360), (360, 640), (480, 480)])
def test_boxes_come_back_in_the_pictures_pixels(file, size):
    (found,) = Detector(model=red_finder(file))(red_square(200, size=size))
    assert tuple(found.box) == pytest.approx((200, 100, 60, 60), abs=4)
    assert found.label == "red thing"


def test_yolox_is_told_raw_from_decoded_and_its_doubles_are_suppressed(file):
    rows = yolox_rows()
    grid = cells((64, 64))
    assert seen(constant(file, {"output": rows})) == [(40, 32, 32, 16, 0.72, "car")]
    assert len(seen(file, overlap=1)) == 2
    rows[:, :4] = np.hstack([rows[:, :2] + grid[:, :2], np.exp(rows[:, 2:4])]) * grid[:, 2:]
    assert seen(constant(file, {"output": rows})) == [(40, 32, 32, 16, 0.72, "car")]


@pytest.mark.parametrize("is_folded", [True, False])
@pytest.mark.parametrize("is_decoded", [True, False])
@pytest.mark.parametrize(("mean", "std"), [(0, 1), (114.5, 57.6)], ids=["later", "legacy"])
def test_yolox_is_fed_as_its_weights_were_trained(file, mean, std, is_decoded, is_folded):
    rows = yolox_rows()
    if is_decoded:
        grid = cells((64, 64))
        rows[:, :4] = np.hstack([rows[:, :2] + grid[:, :2], np.exp(rows[:, 2:4])]) * grid[:, 2:]
    model = yolox_with_stem(file, rows, mean, std, is_folded)
    assert seen(model, np.full((64, 64, 3), 128, np.uint8)) == [(20, 16, 16, 8, 0.72, "car")]


def test_yolox_weights_for_another_range_are_refused_unless_the_layout_is_given(file):
    model = yolox_with_stem(file, yolox_rows(), 0, 255 * 2)
    with pytest.raises(Refused, match="Set `layout` to one of yolox, yolox_legacy"):
        seen(model)
    assert Network(model, layout="yolox").layout == "yolox"


@pytest.mark.parametrize("kind", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_yolov5_is_padded_on_both_sides_and_counts_objectness(file, kind):
    rows = np.zeros((252, 7))
    rows[9] = 32, 32, 16, 8, 0.5, 0.1, 0.8
    model = constant(file, {"output0": rows}, {"names": "['a', 'b']"}, (2, 3, 64, 64), kind=kind)
    assert seen(model) == [(48, 24, 32, 16, 0.4, "b")]


def test_both_forms_of_ultralytics_rtdetr_with_two_classes(file):
    metadata = ULTRALYTICS | {"description": "Ultralytics best model"}
    for row in (0.5, 0.5, 0.25, 0.5, 0.3, 0.7), (0.5, 0.5, 0.25, 0.5, 0.7, 1):
        assert seen(constant(file, {"output0": [row]}, metadata)) == [(48, 16, 32, 32, 0.7, "Other")]


@pytest.mark.parametrize("head", [{}, {"head": "Detect"}])
@pytest.mark.parametrize("ending", [{"end2end": "True"}, {"args": "{'data': PosixPath('a'), 'nms': True}"}])
def test_free_text_does_not_make_a_yolo_an_rtdetr(tmp_path, head, ending):
    metadata = ULTRALYTICS | head | ending | {"description": "Ultralytics rtdetr-l model trained on /rt-detr/a.yaml"}
    model = constant(tmp_path / "rtdetr.onnx", {"output0": [(24, 28, 40, 36, 0.9, 1)]}, metadata)
    assert seen(model) == [(48, 24, 32, 16, 0.9, "Other")]


def test_free_text_does_not_change_a_raw_yolo(file):
    rows = np.zeros((6, 84))
    rows[:, 0] = 32, 32, 16, 8, 0, 0.9
    metadata = ULTRALYTICS | {"description": "rtdetr", "args": str({"data": "'nms': True", "nms": False})}
    assert seen(constant(file, {"output0": rows}, metadata)) == [(48, 24, 32, 16, 0.9, "Other")]


@pytest.mark.parametrize("head", [{}, {"head": "RTDETRDecoder"}])
def test_an_rtdetr_is_known_whatever_it_is_called(file, head):
    metadata = {"task": "detect", "names": "['a', 'b', 'c']", "description": "Ultralytics YOLO-rival model"} | head
    model = constant(file, {"output0": [(0.5, 0.5, 0.25, 0.5, 0.1, 0.2, 0.7)]}, metadata)
    assert seen(model) == [(48, 16, 32, 32, 0.7, "c")]


def rfdetr(file, shape=(1, 3, 64, 64), **about):
    """It finds class 1 of three."""
    outputs = {"dets": [(0.5, 0.5, 0.25, 0.5)], "labels": [(-9, 0, -9)]}
    return constant(file, outputs, {"rfdetr_inference": json.dumps(about)}, shape)


@pytest.mark.parametrize(
    ("about", "params", "label"),
    [
        ({"class_names": ["crate", "pallet"]}, {}, "pallet"),
        ({"class_names": ["crate", "pallet"], "class_id_to_name": {1: "crate", 2: "pallet"}}, {}, "crate"),
        ({"class_names": ["crate", "pallet"]}, {"names": ["a", "b", None]}, "b"),
    ],
)
def test_rfdetr_is_read_with_the_names_in_its_metadata(file, about, params, label):
    assert seen(rfdetr(file, **about), **params) == [(48, 16, 32, 32, 0.5, label)]


def test_rfdetr_is_fed_as_its_metadata_says(file):
    about = {"class_names": ["a"], "input_shape": [-1, 3, 32, 48], "means": [0.5, 0.25, 0], "stds": [0.5, 0.25, 2]}
    preprocessing = Network(rfdetr(file, ("batch", 3, "height", "width"), **about)).model.preprocessing
    tensor, _ = preprocessing.tensor(np.full((90, 160, 3), 255, np.uint8))
    assert tensor.shape == (1, 3, 32, 48) and not preprocessing.antialias
    assert tensor[0, :, 0, 0] == pytest.approx([1, 3, 0.5])


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"stds": [1, 0, 1]}, "rfdetr_inference.stds.1 cannot be followed"),
        ({"class_id_to_name": {7: "crate"}}, "has 3 classes, but its metadata names class 7"),
    ],
)
def test_rfdetr_metadata_that_cannot_be_right_is_refused(file, about, message):
    with pytest.raises(Refused, match=message):
        seen(rfdetr(file, **about))


def test_each_config_is_found_beside_the_file_or_above_its_onnx_folder(tmp_path, monkeypatch):
    constant(tmp_path / "onnx/model.onnx", {"output": yolox_rows()})
    (tmp_path / "onnx/config.json").write_text('{"place": "beside"}')
    for name in "config.json", "preprocessor_config.json":
        (tmp_path / name).write_text('{"place": "above"}')
    monkeypatch.chdir(tmp_path / "onnx")
    found = files.find_model("model.onnx")
    assert (found.config, found.processor) == ({"place": "beside"}, {"place": "above"})


def test_rfdetr_for_coco_has_gaps_in_its_numbers(file):
    logits = np.full((1, 91), -9.0)
    logits[0, 13] = 0
    model = constant(file, {"dets": [(0.5, 0.5, 0.25, 0.5)], "labels": logits})
    assert seen(model) == [(48, 16, 32, 32, 0.5, "stop sign")]


def test_the_config_settles_between_softmax_and_sigmoid(tmp_path):
    outputs = {"logits": [(0, -30, 0)], "pred_boxes": [(0.5, 0.5, 0.25, 0.5)]}
    constant(tmp_path / "onnx/model.onnx", outputs, name="pixel_values")
    with pytest.raises(Refused, match=r"no config.json.*Set `layout` to one of detr, rtdetr"):
        seen(tmp_path)
    config = {"model_type": "detr", "id2label": {"0": "motorbike", "1": "sofa"}}
    (tmp_path / "config.json").write_text(json.dumps(config), "utf-8-sig")
    assert seen(tmp_path, classes="Motorcycle") == [(48, 16, 32, 32, 0.5, "motorbike")]
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "rt_detr"}))
    with pytest.raises(Refused, match="has 3 classes, but its config lists 2"):
        seen(tmp_path)


@pytest.mark.parametrize(("classes", "count"), [("car", 1), ("Person, CAR", 1), ([2], 1), (["traffic_light"], 0)])
def test_classes_are_chosen_as_people_type_them(file, classes, count):
    assert len(seen(constant(file, {"output": yolox_rows()}), classes=classes)) == count


@pytest.mark.parametrize(
    ("outputs", "metadata", "params", "message"),
    [
        ({"output0": np.zeros((300, 6))}, None, {}, "Set `layout` to one of ultralytics_end_to_end"),
        ({"output": yolox_rows(3)}, None, {}, "does not name its 3 classes. Give `names`"),
        ({"output": yolox_rows(3)}, None, {"names": ["a", "b"]}, "has 3 classes, but `names` lists 2"),
        ({"dets": np.zeros((9, 4)), "labels": np.zeros((9, 4))}, None, {}, "null for a slot that stands for the"),
        ({"output": yolox_rows()}, None, {"classes": ["persn"]}, "no class 'persn'. Did you mean 'person'"),
        ({"output": yolox_rows()}, None, {"layout": "detr"}, "do not have the layout detr"),
        ({"output": yolox_rows()}, None, {"size": 640}, "takes only 64x64"),
        ({"output0": np.zeros((7, 84))}, ULTRALYTICS | {"task": "obb"}, {}, "for the task 'obb'"),
        ({"logits": np.zeros(1000)}, None, {}, r"logits \[1, 1000\]\) are those of no known detector"),
    ],
)
def test_what_is_not_certain_is_refused_with_the_parameter_that_settles_it(file, outputs, metadata, params, message):
    with pytest.raises(Refused, match=message):
        seen(constant(file, outputs, metadata), **params)


def test_a_model_that_is_missing_cut_short_or_something_else_is_named(file, tmp_path):
    with pytest.raises(Refused, match=r"model\.onnx does not exist"):
        seen(file)
    with pytest.raises(Refused, match="holds no ONNX file"):
        seen(tmp_path)
    whole = Path(red_finder(file)).read_bytes()
    for content in whole[: len(whole) // 2], b"", b"<html>Not found</html>", b"PK\3\4 a checkpoint":
        file.write_bytes(content)
        with pytest.raises(Refused, match="is cut short, damaged or no ONNX file"):
            seen(file)
    with pytest.raises(Refused, match=r"no detector of a known kind: it takes words \[1, 128\]"):
        seen(constant(file, {"output": [0]}, shape=(1, 128), name="words"))


@pytest.mark.parametrize(
    ("fps", "rate", "count"), [(30, 5, 10), (25, 5, 10), (29.97, 7, 14), (2, 5, 4), (30, None, 60)]
)
def test_rate_is_detections_per_second_of_video(file, fps, rate, count):
    detector = Detector(model=red_finder(file), rate=rate)
    results = [detector(WIDE, time=round(number / fps, 3)) for number in range(round(2 * fps))]
    assert results[0] == () and results.count(()) == count == len(results) - results.count(None)


def test_a_missing_provider_is_told_of(file, caplog):
    assert Detector(model=red_finder(file), device="directml")(red_square(200))
    assert "runs on CPU, since directml needs onnxruntime-directml" in caplog.text


def test_it_feeds_the_particle_filter(file):
    detector = Detector(model=red_finder(file))
    tracker = ParticleFilter()
    for x in range(100, 200, 10):
        track = tracker(red_square(x), detections=detector(red_square(x))).track
    assert track.box.centre == pytest.approx((220, 130), abs=8)


def test_the_environment_names_the_default(file, monkeypatch):
    monkeypatch.setenv(files.VARIABLE, str(constant(file, {"output": yolox_rows()})))
    assert files.cached_model() == "default"
    assert [each.label for each in Detector()(np.zeros((64, 64, 3), np.uint8))] == ["car"]


def red_cells(file):
    """A raw YOLOX for 128 by 128 pixels, which finds a box in each cell of its coarsest grid that is all red."""
    nodes = []
    constants = {"shape": [1, 85, -1]}
    for stride in 8, 16, 32:
        weights = np.zeros((85, 3, 1, 1), np.float32)
        weights[4:6, :, 0, 0] = np.array([-1, 0, 1]) / 255 * (stride == 32)
        constants[f"weights{stride}"] = weights
        window = {"kernel_shape": [stride] * 2, "strides": [stride] * 2}
        nodes.append(helper.make_node("AveragePool", ["images"], [f"cells{stride}"], **window))
        nodes.append(helper.make_node("Conv", [f"cells{stride}", f"weights{stride}"], [f"grid{stride}"]))
        nodes.append(helper.make_node("Reshape", [f"grid{stride}", "shape"], [f"rows{stride}"]))
    nodes.append(helper.make_node("Concat", ["rows8", "rows16", "rows32"], ["rows"], axis=2))
    nodes.append(helper.make_node("Transpose", ["rows"], ["output"], perm=[0, 2, 1]))
    return write(file, nodes, constants, {"images": (1, 3, 128, 128)}, ["output"])


@pytest.mark.parametrize(("shape", "fed"), [((72, 128), (96, 128)), ((128, 64), (128, 64)), ((128, 128), (128, 128))])
def test_yolox_gets_a_picture_in_its_own_shape(file, shape, fed):
    image = np.zeros((*shape, 3), np.uint8)
    image[32:64, 32:64, 2] = 255
    network = Network(red_cells(file), layout="yolox")
    assert network.model.preprocessing.tensor(image)[0].shape[2:] == fed
    assert [tuple(found.box) for found in network.detect(image, 0.9)] == [(16, 16, 32, 32)]
