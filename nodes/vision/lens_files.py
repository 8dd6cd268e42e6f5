"""Lens files. They are written as ROS's camera_info YAML, and also read as OpenCV's `FileStorage` writes them."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from engine.kit.errors import Refused
from engine.kit.yaml import parse_document, read_limited
from nodes.vision.intrinsics import Intrinsics

_OPENCV_MARKS = re.compile(rb"%YAML:[\d.]+|!!opencv-matrix")
"""No YAML parser takes these."""
# The names that ROS's files and messages, and OpenCV's samples and tools, use. Case and underscores are ignored.
_MATRIX = "cameramatrix", "k"
_DISTORTION = "distortioncoefficients", "distcoeffs", "d"
_WIDTH = "imagewidth", "width"
_HEIGHT = "imageheight", "height"
_PINHOLE_MODELS = "plumb_bob", "rational_polynomial"
_FISHEYE_MODELS = "equidistant", "fisheye"
_PINHOLE_COUNTS = 4, 5, 8, 12, 14


def lens_text(lens: Intrinsics) -> str:
    def matrix(values: np.ndarray) -> str:
        # With no exponents, which YAML 1.1 parsers may take for text.
        data = ", ".join(np.format_float_positional(value, trim="0") for value in values.flat)
        return f"\n  rows: {len(values)}\n  cols: {values.shape[1]}\n  data: [{data}]"

    model = _FISHEYE_MODELS[0] if lens.is_fisheye else _PINHOLE_MODELS[len(lens.distortion) > 5]
    return (
        f"image_width: {lens.size[0]}\n"
        f"image_height: {lens.size[1]}\n"
        "camera_name: camera\n"
        f"camera_matrix:{matrix(lens.matrix)}\n"
        f"distortion_model: {model}\n"
        f"distortion_coefficients:{matrix(lens.distortion[None])}\n"
        f"rectification_matrix:{matrix(np.eye(3))}\n"
        f"projection_matrix:{matrix(lens.matrix @ np.eye(3, 4))}\n"
    )


def read_lens(path: Path) -> Intrinsics:
    """Raises `Refused`, with the cause, for a file that is no lens."""
    content = read_limited(path)
    try:
        if path.suffix.lower() == ".xml":
            fields = {each.tag: each.findtext("data", each.text or "").split() for each in ElementTree.XML(content)}
        else:
            fields = parse_document(_OPENCV_MARKS.sub(b"", content), str(path)).data
        if not isinstance(fields, dict):
            raise ValueError("it has no camera_matrix")
        return _lens_of({str(name).casefold().replace("_", ""): value for name, value in fields.items()})
    except Refused:
        raise
    except (ValueError, TypeError, ElementTree.ParseError) as error:
        raise Refused(f"{path} is no usable lens: {error}. `engine calibrate` makes one.") from error


def _lens_of(fields: dict[str, Any]) -> Intrinsics:
    matrix = _numbers(fields, _MATRIX, "camera_matrix", 9).reshape(3, 3)
    if min(matrix[0, 0], matrix[1, 1]) <= 0 or matrix[2].tolist() != [0, 0, 1]:
        raise ValueError("its camera_matrix is not fx, 0, cx, 0, fy, cy, 0, 0, 1")
    model = str(fields.get("distortionmodel") or _PINHOLE_MODELS[0]).casefold()
    if model not in _PINHOLE_MODELS + _FISHEYE_MODELS:
        raise ValueError(f"its distortion_model is none of {', '.join(_PINHOLE_MODELS + _FISHEYE_MODELS)}")
    is_fisheye = model in _FISHEYE_MODELS or bool(np.array(fields.get("fisheyemodel", 0), float).any())
    distortion = _numbers(fields, _DISTORTION, "distortion_coefficients", *((4,) if is_fisheye else _PINHOLE_COUNTS))
    if len(distortion) == 4 and not {"distortionmodel", "fisheyemodel"} & fields.keys():
        raise ValueError("four coefficients may be of either model. Add distortion_model: equidistant, or plumb_bob")
    if "cameraresolution" in fields:
        width, height = _numbers(fields, ("cameraresolution",), "cameraResolution", 2)
    else:
        (width,) = _numbers(fields, _WIDTH, "image_width", 1)
        (height,) = _numbers(fields, _HEIGHT, "image_height", 1)
    if min(width, height) < 1:
        raise ValueError("its picture has no size")
    return Intrinsics((int(width), int(height)), matrix, distortion, is_fisheye)


def _numbers(fields: dict[str, Any], names: tuple[str, ...], title: str, *counts: int) -> np.ndarray:
    value = next((fields[name] for name in names if name in fields), None)
    if value is None:
        raise ValueError(f"it has no {title}")
    numbers = np.array(value.get("data") if isinstance(value, dict) else value, float).ravel()
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise ValueError(f"its {title} should be {' or '.join(map(str, counts))} finite numbers")
    return numbers
