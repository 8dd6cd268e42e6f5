"""The `hsv_mask` node."""

import logging
import operator
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from engine import Frame, Node
from engine.kit.picture import Picture
from nodes.colour.ranges import BASKETBALL, NAMED, ColourName, HsvRange, range_around, ranges_of
from nodes.messages import Box, Mask, PickColour

_log = logging.getLogger(__name__)


def _rising(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound comes first; only hue wraps")
    return bounds


def _named(colour: object) -> str | tuple[str, ...]:
    """One name, or several different ones. They may also be given as text with commas."""
    given = colour if isinstance(colour, list | tuple) else str(colour).split(",")
    names = tuple(dict.fromkeys(str(name).strip().lower() for name in given))
    for name in names or ("",):
        if name not in NAMED:
            raise ValueError(f"'{name}' is not a colour name. Use {', '.join(NAMED)}, or give hue instead")
    return names if len(names) > 1 else names[0]


Bounds = tuple[int, int]
Hue = Annotated[int, Field(ge=0, le=180)]
Byte = Annotated[int, Field(ge=0, le=255)]
Levels = Annotated[tuple[Byte, Byte], AfterValidator(_rising)]
Radius = Annotated[int, Field(ge=0, le=50)]


class FurtherRange(BaseModel):
    """One entry of `ranges`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    hue: tuple[Hue, Hue]
    saturation: Levels | None = None
    value: Levels | None = None


class HsvMask(Node):
    """Mark the pixels of a colour, and list their blobs."""

    is_quick = True
    is_stateless = True
    # A colour given for one run replaces the ranges in the pipeline's file.
    supersedes: ClassVar[dict[str, tuple[str, ...]]] = {"colour": HsvRange._fields}

    colour: Annotated[ColourName | tuple[ColourName, ...], BeforeValidator(_named)] | None = None
    """Red, orange, yellow, green, cyan, blue, purple, pink, white or black, or a list; null is a basketball's."""
    hue: tuple[Hue, Hue] | None = None
    """Lowest and highest hue, 0 to 179, in place of the colour's; low > high wraps through red."""
    saturation: Levels | None = None
    """Lowest and highest saturation, 0 to 255, in place of the colour's."""
    value: Levels | None = None
    """Lowest and highest value (brightness), 0 to 255, in place of the colour's."""
    ranges: tuple[FurtherRange, ...] = ()
    """Further colours, each `{hue: [low, high]}` with its own `saturation` and `value` if they differ."""
    size: Annotated[int, Field(ge=16)] | None = 320
    """The mask's longer side at most, in pixels; null keeps the picture's size."""
    blur: Radius = 0
    """Radius of the blur before the threshold, in mask pixels."""
    opening: Radius = 0
    """Remove specks up to this radius, in mask pixels."""
    closing: Radius = 0
    """Fill holes and gaps up to this radius, in mask pixels."""
    min_area: Annotated[float, Field(ge=0)] = 0
    """The smallest blob to mark and list, in picture pixels."""
    max_blobs: Annotated[int, Field(ge=0)] = 8
    """How many of the largest blobs to list."""

    def check(self) -> None:
        if isinstance(self.colour, tuple) and (self.hue or self.ranges):
            raise ValueError("hue and ranges are for one colour. Remove them, or name only one")

    def implied_values(self) -> dict[str, Bounds]:
        """The ranges of the named colour. Several colours have none in common."""
        return {} if isinstance(self.colour, tuple) else self._ranges(self.colour)[0]._asdict()

    def params_for(self, message: PickColour) -> dict[str, Any]:
        picked = range_around(message.red, message.green, message.blue)._asdict()
        return picked | ({"colour": None} if self.colour else {})

    def open(self) -> None:
        from nodes.colour import blobs, threshold

        Picture.warm_up()
        threshold.select(np.zeros((1, 1, 3), np.uint8), [BASKETBALL])
        self._threshold = threshold.threshold
        self._blobs = blobs
        if self.colour and self.saturation and self.value and self._own_ranges()[0]:
            _log.warning("The colour %s has no effect beside hue, saturation and value. Remove those.", self.colour)

    def process(self, frame: Frame) -> Mask:
        image = frame.reduced(self.size) if self.size else frame.image
        box = Box(0, 0, *frame.size)
        if isinstance(self.colour, tuple):
            layers = tuple((name, self._select(image, self._ranges(name), box)) for name in self.colour)
            pixels = np.bitwise_or.reduce([layer for _, layer in layers])
            return Mask(pixels, box, self._blobs.find_blobs(pixels, box, limit=self.max_blobs), _layers=layers)
        ranges = self._ranges(self.colour)
        pixels = self._select(image, ranges, box)
        return Mask(pixels, box, self._blobs.find_blobs(pixels, box, limit=self.max_blobs), ranges == [BASKETBALL])

    def _ranges(self, colour: str | None) -> list[HsvRange]:
        named = ranges_of(colour) if colour else [BASKETBALL]
        ranges = [_changed(bounds, *self._own_ranges()) for bounds in named]
        return ranges + [_changed(ranges[0], more.hue, more.saturation, more.value) for more in self.ranges]

    def _select(self, image: np.ndarray, ranges: list[HsvRange], box: Box) -> np.ndarray:
        pixels = self._threshold(image, ranges, self.blur, self.opening, self.closing)
        return self._blobs.without_small(pixels, box, self.min_area) if self.min_area else pixels

    def _own_ranges(self) -> list[Bounds | None]:
        """The hue, saturation and value that replace the colour's."""
        given = [self.hue, self.saturation, self.value]
        # Copies of an earlier basketball.yaml spell out all three defaults. Those are no choice against a name.
        if self.colour and all(given) and sum(map(operator.eq, given, BASKETBALL)) >= 2:
            return [None if own == default else own for own, default in zip(given, BASKETBALL, strict=True)]
        return given


def _changed(bounds: HsvRange, *given: Bounds | None) -> HsvRange:
    return HsvRange(*(own or default for own, default in zip(given, bounds, strict=True)))
