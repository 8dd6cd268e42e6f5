"""The `mask_writer` node."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine import Node
from nodes.messages import Mask, Segment


class MaskWriter(Node):
    """Save each frame's mask as a PNG of the picture's size, white on black and named by the frame's number."""

    only_writes_files = True

    folder: Annotated[str, Field(min_length=1)] = "masks"
    """The name of the folder in the output folder."""

    def open(self) -> None:
        from nodes.video.encoding import write_png

        self._write = write_png

    def process(self, segments: tuple[Segment, ...] | None, mask: Mask | None) -> None:
        """With both inputs, their union is saved."""
        picture = np.zeros(self.context.picture_size()[::-1], np.uint8)
        for each in [segment.mask for segment in segments or ()] + ([mask] if mask else []):
            each.paint_on(picture)
        self._write(self.context.path(f"{self.folder}/{self.context.stamp.frame:06d}.png"), picture)
