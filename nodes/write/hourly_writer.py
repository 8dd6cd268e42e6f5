"""The `hourly_writer` node."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Annotated

from pydantic import Field

from engine import Node
from engine.kit.words import cell_text
from nodes.messages import Event, Place
from nodes.write.formats.hourly_table import HourlyTable, RowKey
from nodes.write.formats.rows import utf8


class HourlyWriter(Node):
    """In a live run, keep a CSV table of a counter's events for each hour of local time. `--resume` continues it.

    With `totals`, an hour in which nothing happened has rows of 0, unlike one in which the camera was down.
    """

    only_writes_files = True
    is_quick = True
    read_at_start = ("file",)

    file: Annotated[str, Field(min_length=1)] = "hourly.csv"
    """The file's name in the output folder."""

    def why_idle(self, name: str, live: bool) -> str | None:
        return None if live else ""

    def open(self) -> None:
        context = self.context
        self._table = HourlyTable(context.path(self.file, append=True), context.restarted) if context.live else None
        self._by_object = defaultdict[tuple[str, int], Counter[RowKey]](Counter)
        """What each object has added at each place in this hour."""

    def process(self, events: tuple[Event, ...], totals: tuple[Place, ...] | None = None) -> None:
        if not self._table:  # A console keeps idle nodes.
            return
        now = datetime.fromtimestamp(self.context.stamp.captured).astimezone()
        hour = now.replace(minute=0).isoformat(timespec="minutes")
        if hour != self._table.hour:
            self._table.begin(hour)
            self._by_object.clear()
        for event in events:
            self._add(event, self._table.counts)
        self._table.save([(_as_written(place.name), kind) for place in totals or () for kind in place.kinds])

    def _add(self, event: Event, counts: Counter[RowKey]) -> None:
        added = self._by_object[event.place, event.id]
        label = _as_written(event.label or "")
        if event.event == "relabel":
            counts.subtract(added)
            keys = [key._replace(label=label) for key in added.elements()]
            added.clear()
        else:
            keys = [RowKey(_as_written(event.place), event.event, label)]
        added.update(keys)
        counts.update(keys)


def _as_written(name: str) -> str:
    """A name as it reads in the table, so that it matches its row after a restart."""
    return utf8(cell_text(name)).decode()
