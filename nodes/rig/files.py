"""The rig file, `rig.yaml`. docs/rigs.md gives its format, which every later release must still read."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from engine.kit.errors import Refused, folded
from engine.kit.files import FreeNames
from engine.kit.yaml import Document, KeyPath, read_document
from nodes.rig.cameras import CameraClock, LeftOutCamera, Rig, RigCamera
from nodes.vision.intrinsics import Intrinsics

VERSION = 1
MAX_ROTATION_ERROR = 0.02
"""How far an entry may lie from the nearest rotation's. This admits a matrix that was typed with two decimals."""
_COEFFICIENT_COUNTS = {"pinhole": (4, 5, 8, 12, 14), "fisheye": (4,)}
_UNITS = "arbitrary", "metres"


def camera_names(sources: Sequence[str]) -> list[str]:
    """Distinct, plain names for these files or URIs: their stems, or their folders' names where stems repeat."""
    paths = [Path(source.removeprefix("demo:")).absolute() for source in sources]
    stems = [path.stem for path in paths]
    words = [path.parent.name if stems.count(path.stem) > 1 else path.stem for path in paths]
    names = FreeNames(fold=folded)
    return [names.take(re.sub(r"[^\w-]+", "_", word).strip("_-") or "camera") for word in words]


def rig_text(rig: Rig) -> str:
    lines = [
        "# Cameras that see one scene. A point X of the world is at rotation * (X - position) for a camera,",
        "# and the camera's time t is offset + rate * t on the rig's clock.",
        f"version: {VERSION}",
        f"units: {_UNITS[rig.is_metric]}",
        f"upright: {json.dumps(bool(rig.is_upright))}  # whether +z is known to be up",
        "cameras:",
    ]
    for camera in rig.slots:
        lines.append(f"  - name: {json.dumps(camera.name, ensure_ascii=False)}")
        if isinstance(camera, LeftOutCamera):
            lines.append(f"    left_out: {json.dumps(camera.reason, ensure_ascii=False)}")
        else:
            lines += [f"    {line}" for line in _camera_lines(camera)]
    return "\n".join(lines) + "\n"


def _camera_lines(camera: RigCamera) -> list[str]:
    lens = camera.lens
    clock = camera.clock
    return [
        f"position: {_text(camera.position, 6)}",
        "rotation:",
        *(f"  - {_text(row, 9)}" for row in camera.rotation),
        f"error: {_text(camera.error, 3)}  # pixels",
        "lens:",
        f"  model: {'fisheye' if lens.is_fisheye else 'pinhole'}",
        f"  size: [{lens.size[0]}, {lens.size[1]}]",
        f"  focal_length: {_text(lens.matrix.diagonal()[:2], 4)}",
        f"  principal_point: {_text(lens.matrix[:2, 2], 4)}",
        f"  distortion: {_text(lens.distortion, 9)}",
        "clock:",
        f"  offset: {_text(clock.offset, 6)}",
        f"  rate: {_text(clock.rate, 15)}",
        f"  readout: {_text(clock.readout, 6)}",
        *([f"  drift: {_text(clock.drift, 6)}"] if clock.drift else []),
    ]


def _text(value: ArrayLike, decimals: int) -> str:
    """A number or nested lists of them, with no exponents, which YAML 1.1 parsers may take for text."""
    array = np.asarray(value, float)
    if array.ndim:
        return f"[{', '.join(_text(item, decimals) for item in array)}]"
    return np.format_float_positional(round(float(array), decimals) + 0.0, trim="0")


def read_rig(path: Path) -> Rig:
    """Raises `Refused`, with the line and the cause, for a file that is no rig."""
    document = read_document(path)
    given = document.data if isinstance(document.data, dict) else {}
    version = next((value for key, value in given.items() if folded(key) == "version"), None)
    if version is None:
        raise Refused(f"{path} is no rig: it has no version. `engine triangulate` makes one.")
    if not str(version).strip().removesuffix(".0").isdecimal() or float(version) < 1:
        raise document.error(("version",), f"'version' must be a whole number, such as {VERSION}.")
    if float(version) > VERSION:
        cause = f"this rig is of version {version}, and this release reads up to version {VERSION}. Upgrade the engine."
        raise document.error(("version",), cause)
    top = _Section(document, (), given, "version", "units", "upright", "cameras")
    entries = top.required("cameras")
    if not isinstance(entries, list):
        raise top.error("cameras", "must be a list, with a '- name:' for each camera")
    slots = [_slot(document, place, entry) for place, entry in enumerate(entries)]
    names = [folded(slot.name) for slot in slots]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise document.error(("cameras", place), f"two cameras are named '{slots[place].name}'. Rename one.")
    cameras = tuple(slot for slot in slots if isinstance(slot, RigCamera))
    if len(cameras) < 2:
        raise top.error("cameras", "must hold two or more cameras that are not left out")
    is_metric = top.choice("units", (*_UNITS, "meters")) != "arbitrary"
    is_upright = top.choice("upright", ("false", "true", "no", "yes")) in ("true", "yes")
    return Rig(cameras, is_metric, is_upright, tuple(slot for slot in slots if isinstance(slot, LeftOutCamera)))


class _Section:
    """One mapping of the file. Its errors name the line."""

    def __init__(self, document: Document, key: KeyPath, value: object, *valid: str) -> None:
        self._document = document
        self._key = key
        self.values = document.mapping(key, value, valid)

    def error(self, name: str, cause: str) -> Refused:
        return self._document.error((*self._key, name), f"'{name}' {cause}.")

    def required(self, name: str) -> object:
        if self.values.get(name) is None:
            raise self.error(name, "is missing")
        return self.values[name]

    def section(self, name: str, *valid: str) -> "_Section":
        return _Section(self._document, (*self._key, name), self.values.get(name), *valid)

    def choice(self, name: str, valid: Sequence[str]) -> str:
        """The first valid word is the default."""
        return self._document.choice((*self._key, name), self.values.get(name, valid[0]), valid, f"value of '{name}'")

    def numbers(self, name: str, shape: tuple[int, ...], wanted: str) -> np.ndarray:
        """A length of -1 in `shape` admits any."""
        value = self.required(name)
        try:
            array = np.array(value, float)
        except (ValueError, TypeError, OverflowError):
            raise self.error(name, f"must be {wanted}") from None
        fits = array.ndim == len(shape) and all(n in (-1, found) for n, found in zip(shape, array.shape, strict=True))
        if not fits or isinstance(value, bool) or not np.isfinite(array).all():
            raise self.error(name, f"must be {wanted}")
        return array

    def number(self, name: str, default: float) -> float:
        return default if self.values.get(name) is None else float(self.numbers(name, (), "a finite number"))


def _slot(document: Document, place: int, entry: object) -> RigCamera | LeftOutCamera:
    keys = "name", "left_out", "position", "rotation", "error", "lens", "clock"
    camera = _Section(document, ("cameras", place), entry, *keys)
    name = camera.required("name")
    if isinstance(name, dict | list) or not str(name).strip():
        raise camera.error("name", "must be a word")
    if reason := camera.values.get("left_out"):
        return LeftOutCamera(place, str(name).strip(), str(reason))
    camera.required("lens")
    error = camera.number("error", 0.0)
    if error < 0:
        raise camera.error("error", "must not be negative")
    return RigCamera(
        str(name).strip(),
        _lens(camera.section("lens", "model", "size", "focal_length", "principal_point", "distortion")),
        _rotation(camera),
        camera.numbers("position", (3,), "three finite numbers, [x, y, z]"),
        _clock(camera.section("clock", "offset", "rate", "readout", "drift")),
        error,
    )


def _rotation(camera: _Section) -> np.ndarray:
    matrix = camera.numbers("rotation", (3, 3), "three rows of three finite numbers")
    left, _, right = np.linalg.svd(matrix)
    nearest = left @ right
    if np.linalg.det(nearest) < 0 or np.abs(nearest - matrix).max() > MAX_ROTATION_ERROR:
        raise camera.error("rotation", "is no rotation: its rows must be right-handed, perpendicular unit vectors")
    return np.asarray(nearest)


def _lens(lens: _Section) -> Intrinsics:
    model = lens.choice("model", tuple(_COEFFICIENT_COUNTS))
    size = lens.numbers("size", (2,), "[width, height] in pixels")
    if size.min() < 1 or (size % 1).any():
        raise lens.error("size", "must be [width, height] in whole pixels")
    fx, fy = lens.numbers("focal_length", (2,), "[fx, fy] in pixels")
    if min(fx, fy) <= 0:
        raise lens.error("focal_length", "must be above zero")
    cx, cy = lens.numbers("principal_point", (2,), "[cx, cy] in pixels")
    counts = _COEFFICIENT_COUNTS[model]
    wanted = f"{' or '.join(map(str, counts))} finite numbers for a {model} lens"
    distortion = lens.numbers("distortion", (-1,), wanted) if "distortion" in lens.values else np.zeros(4)
    if len(distortion) not in counts:
        raise lens.error("distortion", f"must be {wanted}")
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return Intrinsics((int(size[0]), int(size[1])), matrix, distortion, model == "fisheye")


def _clock(clock: _Section) -> CameraClock:
    rate = clock.number("rate", 1.0)
    if rate <= 0:
        raise clock.error("rate", "must be above zero")
    drift = np.zeros((0, 2))
    if clock.values.get("drift"):
        drift = clock.numbers("drift", (-1, 2), "pairs of [time, seconds]")
    if (np.diff(drift[:, 0]) <= 0).any():
        raise clock.error("drift", "must be in rising time")
    pairs = tuple((time, seconds) for time, seconds in drift.tolist())
    return CameraClock(clock.number("offset", 0.0), rate, clock.number("readout", 0.0), pairs)
