"""The `world` and `arena_report` nodes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field, FiniteFloat

from engine import EngineError, Frame, Node
from engine.kit.words import counted
from nodes.keepsakes import Keepsake, lasting_path
from nodes.messages import Event, Place, Position, Track
from nodes.shapes import check_fractions
from nodes.world.floor import Floor
from nodes.world.odometer import Odometer

if TYPE_CHECKING:
    from nodes.vision.intrinsics import Intrinsics

MIN_POINTS = 4
MAX_POINTS = 200

Metres = Annotated[FiniteFloat, Field(ge=-1e8, le=1e8)]
FloorPoints = tuple[tuple[float, float, Metres, Metres], ...]


def _enough(points: FloorPoints) -> FloorPoints:
    if 0 < len(points) < MIN_POINTS:
        raise ValueError(f"give {MIN_POINTS} or more, each as [x, y, X, Y]")
    check_fractions(tuple(point[:2] for point in points))
    return points


class World(Node):
    """Turn tracks into positions on a flat floor, with speed and distance travelled, in metres and seconds."""

    is_quick = True

    points: Annotated[Annotated[FloorPoints, Field(max_length=MAX_POINTS), AfterValidator(_enough)] | None, "floor"] = (
        None
    )
    """Four or more `[x, y, X, Y]`: a place on the floor in fractions of the picture, and the same in metres."""
    lens: Path | None = None
    """A file from `engine calibrate`, ROS or OpenCV. Without one, the lens is taken to have no distortion."""
    anchor: Literal["centre", "bottom"] = "centre"
    """The point of its box at which an object touches the floor. `bottom` suits people seen from the side."""

    def check(self) -> None:
        lens = self._read_lens()
        if self.points:
            Floor(self.points, lens)

    def why_idle(self, name: str, live: bool) -> str | None:
        return None if self.points else ""

    def open(self) -> None:
        from nodes.world.positions import positions_of

        self._positions_of = positions_of
        self._lens = self._read_lens()
        self._floor: Floor | None = None
        self._keepsake = Keepsake(self.context.keepsake("distances"))
        self._odometer = Odometer(self._keepsake.load())
        self._fitted: FloorPoints | None = None

    def process(self, tracks: tuple[Track, ...]) -> tuple[Position, ...] | None:
        """It gives nothing until it has `points`. An object beyond the horizon has no position."""
        if not self.points:
            return None
        size = self.context.picture_size()
        if self._lens and not self._lens.fits(size):
            raise EngineError(
                "the lens is for pictures of {}x{}, but these are {}x{}. ".format(*self._lens.size, *size)
                + "Calibrate the camera as it is set and held now."
            )
        if self._floor is None or self.points != self._fitted:
            if self._floor:  # Distances on two different floors do not add up.
                self._odometer = Odometer()
            self._floor = Floor(self.points, self._lens)
            self._fitted = self.points
        height = 1.0 if self.anchor == "bottom" else 0.5
        positions = self._positions_of(tracks, self._floor, size, height, self._odometer)
        if self._keepsake.is_due():
            self._keepsake.save(self._odometer.to_json())
        return positions

    def _read_lens(self) -> "Intrinsics | None":
        if self.lens is None:
            return None
        from nodes.vision.lens_files import read_lens

        return read_lens(self.lens)


class ArenaReport(Node):
    """Write a page with the paths, a heat map, and each object's distance, speed and time in each zone.

    Lengths are in metres if `positions` come, and otherwise in pixels. `events` and `places` are a counter's.
    """

    only_writes_files = True
    is_quick = True

    file: Annotated[str, Field(pattern=r"(?i)\.html$")] = "report.html"
    """The page's name in the output folder."""
    table: Annotated[str, Field(pattern=r"(?i)\.csv$")] = "objects.csv"
    """The name of the table, which has a row for each object."""

    def open(self) -> None:
        from nodes.world.arena_pictures import ArenaPictures
        from nodes.world.records import ObjectRecords

        self._paths = [lasting_path(self.context, name) for name in (self.file, self.table, self._data_name)]
        self._keepsake = Keepsake(self.context.keepsake("records"))
        self._records = ObjectRecords(self._keepsake.load())
        self._pictures = ArenaPictures()

    def process(
        self,
        frame: Frame,
        tracks: tuple[Track, ...],
        positions: tuple[Position, ...] | None = None,
        events: tuple[Event, ...] | None = None,
        places: tuple[Place, ...] | None = None,
    ) -> None:
        drawn = [place for place in places or () if not place.is_whole(frame.size)]
        step = self._records.add(frame.time, tracks, positions, events or (), drawn)
        self._pictures.add(frame.picture, frame.time, step, tracks, drawn)
        if self._keepsake.is_due() and self._records.is_worth_saving(frame.time):
            self._keepsake.save(self._records.to_json())

    def close(self) -> None:
        from nodes.world.report import RunResult, write_results

        self._keepsake.save(self._records.to_json())
        result = RunResult(self._records.rows(), self._records.seconds, *self._pictures.encoded())
        title = Path(self.context.source.path or self.context.input_name or "What moved").name
        write_results(title, result, *self._paths)
        self.context.conclude(f"see {self._paths[0].name}.")

    def combine(self, folders: Mapping[str, Path], path: Callable[[str], Path]) -> str | None:
        from nodes.world.report import combine

        files = {name: folder / self._data_name for name, folder in folders.items()}
        if not (files := {name: file for name, file in files.items() if file.exists()}):
            return None
        count = combine(files, path(self.file), path(self.table))
        return f"{counted(count, 'object')} in {counted(len(files), 'input')}. See {self.file} and {self.table}."

    @property
    def _data_name(self) -> str:
        return Path(self.file).with_suffix(".json").as_posix()
