"""The `record` node."""

import json
import time
from typing import Annotated, Literal

from pydantic import Field

from engine import Action, Node
from nodes.video.recordings.layout import RunFacts, is_recording_name
from nodes.write.formats.mcap_channels import Recorder
from nodes.write.formats.retention import Megabytes
from nodes.write.formats.series import Series


class Record(Node):
    """Write any inputs, a channel each, and the user's actions to an MCAP file that `-i FILE.mcap` replays."""

    only_writes_files = True
    witness = True
    read_at_start = ("foxglove", "segment", "keep")

    file: Annotated[str, Field(min_length=1)] = "recording.mcap"
    """The file's name in the output folder."""
    codec: Literal["lossless", "jpeg"] = "lossless"
    """How frames are stored; `jpeg` is about a fifth of the size, but its replay may track differently."""
    quality: Annotated[int, Field(ge=1, le=100)] = 90
    """For `jpeg`: higher is better and larger."""
    foxglove: bool = True
    """Also write each frame as a JPEG, and any boxes, as JSON that Foxglove shows."""
    segment: Annotated[float, Field(ge=1)] | None = None
    """Write numbered files of this many seconds each."""
    keep: Megabytes | None = None
    """Write numbered files, and delete the oldest so that all take about this many megabytes at most."""

    def check(self) -> None:
        if not is_recording_name(self.file):
            raise ValueError(f"file '{self.file}' must end in .mcap to be replayed")

    def open(self) -> None:
        context = self.context
        rate = float(context.source.rate or 0) or None
        self._facts = RunFacts(rate, context.seed, context.interactive, context.source.adjustments)
        # The last change of each node and set of parameters, oldest first.
        self._changes: dict[tuple[str, ...], Action] = {}
        self._series = Series(context, self.file, self.segment, self.keep) if self.segment or self.keep else None
        self._recorder = Recorder(
            self._series.next_path() if self._series else context.path(self.file), self._facts, self.foxglove
        )

    def process(self, **edges: object) -> None:
        if self._series and self._series.is_over(self.context.stamp.time):
            self._recorder.close()
            self._recorder = Recorder(self._series.next_path(self.context.stamp.time), self._facts, self.foxglove)
            # Each part is replayed alone, and needs the parameters that are in force at its start.
            for change in self._changes.values():
                self._recorder.add_action(change, time.time())
        for name, message in edges.items():
            if message is not None:
                own = self.context.stamp_of(name)
                stamp = {"frame": own.frame, "time": own.time, "captured": own.captured}
                self._recorder.add(name, message, stamp, self.quality if self.codec == "jpeg" else None)

    def on_control(self, message: Action) -> None:
        self._recorder.add_action(message, time.time())
        if self._series and message.is_change:
            key = (message.node, *json.loads(message.text)["set"])
            self._changes.pop(key, None)
            self._changes[key] = message

    def close(self) -> None:
        self._recorder.close()
