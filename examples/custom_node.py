"""A node of your own, which `custom_node.yaml` adds to a shipped pipeline."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine import Frame, Node
from nodes.messages import Track


class Strobe(Node):
    """Leave a copy of the tracked object in the picture at regular intervals, as a stroboscope does."""

    interval: Annotated[float, Field(gt=0, le=2)] = 0.15
    """Seconds between copies."""
    copies: Annotated[int, Field(ge=1, le=100)] = 12
    """How many stay in the picture."""

    def open(self) -> None:
        self._patches: list[tuple[tuple[slice, slice], np.ndarray]] = []
        self._due = 0.0

    def process(self, frame: Frame, track: Track) -> Frame:
        if track.state == "tracking" and track.box and frame.time >= self._due:
            left, top, width, height = (round(value) for value in track.box)
            region = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
            self._patches = [*self._patches, (region, frame.image[region].copy())][-self.copies :]
            self._due = frame.time + self.interval
        image = frame.image.copy()  # Other nodes read the frame too, so it is read-only.
        for region, patch in self._patches:
            image[region] = patch
        return frame.with_image(image)
