"""Small ONNX files with a detector's inputs and outputs."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

ULTRALYTICS = {"task": "detect", "names": "{0: 'red thing', 1: 'Other'}"}


def write(path, nodes, constants, inputs, outputs, metadata=None, kind=TensorProto.FLOAT):
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    path.parent.mkdir(parents=True, exist_ok=True)
    save(model, path)
    return str(path)


def constant(path, outputs, metadata=None, shape=(1, 3, 64, 64), name="images", kind=TensorProto.FLOAT):
    """Gives these outputs, for one picture, whatever it is shown."""
    nodes = [helper.make_node("Identity", [f"{port}_"], [port]) for port in outputs]
    constants = {f"{port}_": np.float32(value)[None] for port, value in outputs.items()}
    return write(path, nodes, constants, {name: shape}, outputs, metadata, kind)


def red_finder(path, side=160):
    """An end-to-end Ultralytics export that really looks: it gives the box round whatever is bright red."""
    nodes = []

    def step(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    red = step("Cast", step("Greater", step("Conv", "images", "redness"), "half"), to=TensorProto.FLOAT)
    across, down = (step("Reshape", step("ReduceMax", red, axes=[axis]), "flat") for axis in (2, 3))
    lows = [step("Sub", "side", step("ReduceMax", step("Mul", each, "falling"))) for each in (across, down)]
    highs = [step("ReduceMax", step("Mul", each, "rising")) for each in (across, down)]
    row = step("Concat", *lows, *highs, step("Mul", step("ReduceMax", across), "score"), "zero", axis=0)
    nodes.append(helper.make_node("Reshape", [row, "shape"], ["output0"]))
    rising = np.arange(1, side + 1)
    numbers = {"half": 0.5, "side": [side], "score": 0.9, "zero": [0], "rising": rising, "falling": rising[::-1]}
    constants = {name: np.float32(value) for name, value in numbers.items()}
    constants |= {"redness": np.float32([1, -1, 0]).reshape(1, 3, 1, 1), "flat": [-1], "shape": [1, 1, 6]}
    return write(path, nodes, constants, {"images": (1, 3, side, side)}, ["output0"], ULTRALYTICS | {"end2end": "True"})


def yolox_rows(classes=80):
    """Raw, for 64 by 64: class 2 in a box of 16 by 8 round (28, 20), from two cells."""
    rows = np.zeros((84, 5 + classes))
    rows[2 * 8 + 3, :5] = (0.5, 0.5, np.log(2), 0, 0.9)
    rows[2 * 8 + 3, 7] = 0.8
    rows[64 + 4 + 1, :5] = (0.75, 0.25, 0, np.log(0.5), 0.6)
    rows[64 + 4 + 1, 7] = 0.8
    return rows


def yolox_with_stem(path, rows, mean, std, is_folded=True):
    """Finds `rows` only in a mid-grey picture that is fed as (level - mean) / spread.

    Its first layer is normalised for such input, as training leaves it.
    """
    weights = np.random.default_rng(0).normal(0, 0.2, (8, 3, 3, 3))
    gain = np.full(8, std / 58)
    nodes = [
        helper.make_node("Conv", ["images", "weights"], ["stem" if is_folded else "convolved"]),
        *[helper.make_node("BatchNormalization", ["convolved", "gain", "zeros", "zeros", "ones"], ["stem"])]
        * (not is_folded),
        helper.make_node("Sigmoid", ["stem"], ["features"]),
        helper.make_node("ReduceMean", ["images"], ["level"], keepdims=0),
        helper.make_node("Sub", ["level", "grey"], ["error"]),
        helper.make_node("Abs", ["error"], ["distance"]),
        helper.make_node("Less", ["distance", "tolerance"], ["is_grey"]),
        helper.make_node("Where", ["is_grey", "rows", "blank"], ["output"]),
    ]
    blank = rows.copy()
    blank[:, 4] = 0
    numbers = {
        "weights": weights * gain[0] if is_folded else weights,
        "gain": gain,
        "zeros": np.zeros(8),
        "ones": np.ones(8),
        "grey": (128 - mean) / std,
        "tolerance": 10 / std,
        "rows": rows[None],
        "blank": blank[None],
    }
    constants = {name: np.float32(value) for name, value in numbers.items()}
    return write(path, nodes, constants, {"images": (1, 3, 64, 64)}, ["output"])


def red_square(x, y=100, side=60, size=(640, 360)):
    """On a wall with some texture, and with some of its own."""
    random = np.random.default_rng(0)
    image = random.integers(90, 130, (size[1] // 4, size[0] // 4, 1), np.uint8).repeat(4, 0).repeat(4, 1).repeat(3, 2)
    pattern = random.integers(0, 90, (side // 6, side // 6), np.uint8).repeat(6, 0).repeat(6, 1)
    image[y : y + side, x : x + side] = np.dstack([2 * pattern, pattern, np.full_like(pattern, 255)])
    return image
