"""The `flight_writer` node."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine import Node
from nodes.messages import Track
from nodes.write.formats.table import CsvFile

if TYPE_CHECKING:
    from nodes.vision.flights import Flight

FLIGHT_COLUMNS = ("id", *(f"{at}_{part}" for at in ("start", "apex", "end") for part in ("frame", "time", "x", "y")))


class FlightWriter(Node):
    """Write each flight's start, apex and end as a CSV row. A flight is a stretch of a track in free fall."""

    only_writes_files = True
    is_quick = True

    file: Annotated[str, Field(min_length=1)] = "flights.csv"
    """The file's name in the output folder."""

    def open(self) -> None:
        from nodes.vision.flights import FlightFinder

        path = self.context.path(self.file, append=True)
        self._rows = CsvFile(path, resume=self.context.restarted, columns=FLIGHT_COLUMNS)
        self._finder = FlightFinder()

    def process(self, tracks: tuple[Track, ...]) -> None:
        self._write(self._finder.add(tracks))

    def close(self) -> None:
        with closing(self._rows):
            self._write(self._finder.finish())

    def _write(self, flights: "list[Flight]") -> None:
        for flight in flights:
            moments = flight.path[0], flight.apex, flight.path[-1]
            cells = [cell for at in moments for cell in (at.frame, round(at.time, 4), round(at.x, 1), round(at.y, 1))]
            self._rows.add({}, dict(zip(FLIGHT_COLUMNS, (flight.id, *cells), strict=True)))
            self._rows.flush()
