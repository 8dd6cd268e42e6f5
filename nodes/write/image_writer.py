"""The `image_writer` node."""

from typing import Annotated

from pydantic import Field

from engine import Frame, Node


class ImageWriter(Node):
    """Save each frame as a PNG, named by its number."""

    only_writes_files = True

    folder: Annotated[str, Field(min_length=1)] | None = None
    """The folder's name in the output folder. Unset, it is the node's name."""
    every: Annotated[int, Field(ge=1)] = 1
    """Save only the frames whose number this divides."""

    def open(self) -> None:
        from nodes.video.encoding import write_png

        self._write = write_png

    def process(self, frame: Frame) -> None:
        if frame.index % self.every == 0:
            self._write(self.context.path(f"{self.folder or self.context.name}/{frame.index:08d}.png"), frame.image)
