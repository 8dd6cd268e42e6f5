"""The `mot_writer` node."""

from contextlib import closing
from typing import Annotated

from pydantic import Field

from engine import Node
from nodes.messages import Track
from nodes.write.formats.mot import LabelsFile, MotFile, labels_name


class MotWriter(Node):
    """Write the tracks that were seen as MOTChallenge text, which TrackEval and CVAT read, and list their labels."""

    only_writes_files = True
    is_quick = True

    file: Annotated[str, Field(min_length=1)] | None = "mot.txt"
    """The file's name in the output folder. With null, nothing is written."""

    def why_idle(self, name: str, live: bool) -> str | None:
        return None if self.file else ""

    def open(self) -> None:
        self._rows: MotFile | None = None
        if self.file:
            resume = self.context.restarted
            self._labels = LabelsFile(self.context.path(labels_name(self.file), append=True), resume)
            self._rows = MotFile(self.context.path(self.file, append=True), resume)

    def process(self, tracks: tuple[Track, ...]) -> None:
        if self._rows:
            for track in tracks:
                if track.state == "tracking" and track.id is not None and track.box:
                    self._rows.add({"class": self._labels.class_of(track.label)}, vars(track))
            self._rows.flush()

    def close(self) -> None:
        if self._rows:
            with closing(self._labels):
                self._rows.close()
