"""The `mot_writer` node."""

from typing import Annotated

from pydantic import Field

from engine import Node
from nodes.messages import Track
from nodes.write.formats.rows import MotFile


class MotWriter(Node):
    """Write the tracks that were seen as MOTChallenge text, which TrackEval and labelling tools read."""

    only_writes_files = is_quick = True

    file: Annotated[str, Field(min_length=1)] | None = "mot.txt"
    """The file's name in the output folder. With null, nothing is written."""

    def why_idle(self, name: str, live: bool) -> str | None:
        return None if self.file else ""

    def open(self) -> None:
        self._rows = MotFile(self.context.path(self.file, append=True), self.context.restarted) if self.file else None

    def process(self, tracks: tuple[Track, ...]) -> None:
        if self._rows:
            for track in tracks:
                if track.state == "tracking" and track.id is not None and track.box:
                    self._rows.add({}, vars(track))
            self._rows.flush()

    def close(self) -> None:
        if self._rows:
            self._rows.close()
