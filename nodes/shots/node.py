"""The `shots` node."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from engine import EngineError, Frame, Node, PictureMark, ReviewItem
from engine.kit.words import counted
from nodes.keepsakes import Keepsake, lasting_path
from nodes.messages import Box, MarkHoop, Pan, Scoreboard, Shot, Track
from nodes.shots.totals import in_words
from nodes.vision.boxes import fault_of

if TYPE_CHECKING:
    from nodes.shots.scorer import Ended

_log = logging.getLogger(__name__)

DIAMETERS: dict[float, float] = {3: 0.178, 5: 0.22, 6: 0.23, 7: 0.238}
"""In metres, by the size that is printed on a basketball."""
MIN_HOOP_WIDTH = 4
"""Pixels. A smaller value was probably given as a fraction."""
MAX_HOOP_OVERHANG = 0.1
"""The share of a wide hoop that may lie beyond the picture's right edge. More suggests that corners were given."""
_NOT_CORNERS = "Give x, y, width and height, not two corners."


def _diameter(size: object) -> object:
    if not isinstance(size, int | float) or size <= 1:
        return size
    if size not in DIAMETERS:
        raise ValueError("give the diameter in metres, such as 0.24, or a basketball's size: 3, 5, 6 or 7")
    return DIAMETERS[size]


class Scored(NamedTuple):
    shot: Shot | None
    """One that has just ended."""
    board: Scoreboard
    """For the overlay."""


class Shots(Node):
    """Find the hoop and the shots at it, with each one's angle, speed and outcome. It takes `MarkHoop`."""

    only_writes_files = True
    is_quick = True
    # A hoop that is given for one run is in the first frame, whatever the pipeline's file says of its own.
    supersedes: ClassVar[dict[str, tuple[str, ...]]] = {"hoop": ("hoop_frame",)}
    kernel_modules = ("nodes.shots.arc", "nodes.shots.search", "nodes.vision.parabolas", "nodes.detect.court")
    read_at_start = ("ball_size", "ring_height", "fov", "playback", "size", "clips", "report")

    hoop: Annotated[tuple[float, float, float, float], "box"] | None = None
    """A box round the ring in the first frame: x, y, w, h in pixels. Unset, the hoops in view are found."""
    hoop_frame: Annotated[int, Field(ge=0)] | None = None
    """The number of the frame that `hoop` refers to, if not the first."""
    ball_size: Annotated[float, BeforeValidator(_diameter), Field(ge=0.02, le=1)] = DIAMETERS[7]
    """The ball's diameter in metres, or a basketball's size: 3, 5, 6 or 7."""
    ring_height: Annotated[float, Field(ge=1, le=5)] = 3.05
    """The ring's height above the floor in metres."""
    fov: Annotated[float, Field(ge=5, le=130)] = 67.0
    """The degrees that the picture's longer side spans; a phone's main camera has about 67."""
    playback: Annotated[float, Field(ge=0.01, le=16)] | None = None
    """How many times as fast as real time the clip plays, such as 0.25. Unset, it is measured."""
    size: Annotated[int, Field(ge=64, le=4096)] = 640
    """The longer side of the analysed picture at most. The tracker's `size` costs nothing more."""
    file: Annotated[str, Field(pattern=r"(?i)\.csv$")] | None = None
    """The table's name in the output folder."""
    report: Annotated[str, Field(pattern=r"(?i)\.html?$")] | None = None
    """The report's name in the output folder. Its data goes beside it, ending in `.json`."""
    clips: bool = False
    """Write a video of each shot, as `clips/shot_001.mp4` and so on."""

    def check(self) -> None:
        if self.hoop and (fault := _fault_of(Box(*self.hoop))):
            raise ValueError(fault)

    def check_picture(self, size: tuple[int, int]) -> None:
        if self.hoop and (fault := _fault_of(Box(*self.hoop), size)):
            raise ValueError(fault)

    def needs_sound(self) -> bool:
        return self.clips

    def params_for(self, message: MarkHoop) -> dict[str, Any]:
        if message.box.w < MIN_HOOP_WIDTH:
            raise ValueError("that is too narrow for a hoop. Drag from one side of the ring to the other.")
        return {"hoop": [round(side, 1) for side in message.box], "hoop_frame": message.frame}

    def marks(self) -> list[PictureMark]:
        return [PictureMark("hoop", self.hoop, self.hoop_frame)] if self.hoop else []

    def open(self) -> None:
        from nodes.shots.anchor import Dimensions
        from nodes.shots.clips import ClipWriter
        from nodes.shots.results import ShotFiles
        from nodes.shots.scorer import ShotScorer
        from nodes.shots.session import ShotSettings

        claim = partial(lasting_path, self.context)
        self._files = ShotFiles(claim, self.file, self.report, Keepsake(self.context.keepsake("shots")))
        settings = ShotSettings(Dimensions(self.ball_size / 2, self.ring_height), self.fov, self.playback, self.size)
        self._scorer = ShotScorer(settings, self._files.earlier_shots, self._files.last_number)
        self._report_score(self._scorer.score)
        self._clips = ClipWriter() if self.clips else None
        self._unsent: deque[Shot] = deque()
        self._given_hoop: object = None
        self._size: tuple[int, int] | None = None
        self._is_dragged = False
        self._early_mark: MarkHoop | None = None

    def on_control(self, message: MarkHoop) -> None:
        if self._size:
            self._is_dragged = self._mark(message.box, message.frame)
        else:  # It can only be checked against a picture.
            self._early_mark = message

    def process(self, frame: Frame, tracks: tuple[Track, ...], pan: Pan | None) -> Scored:
        if self.hoop and not self._size and (fault := _fault_of(Box(*self.hoop), frame.size)):
            raise EngineError(fault)
        is_typed = self.hoop_frame is None
        if self.hoop and is_typed and not self._size and _may_be_corners(Box(*self.hoop), frame.size):
            _log.warning("The hoop is taken to be %g pixels wide. %s", self.hoop[2], _NOT_CORNERS)
        is_first = not self._size
        self._size = frame.size
        if self.hoop and frame.index < (self.hoop_frame or 0):
            if is_first:
                self._mark_early(Box(*self.hoop), frame)
        elif self.hoop != self._given_hoop:
            self._given_hoop = self.hoop
            self._mark(Box(*self.hoop) if self.hoop else None, None)
        if self._early_mark:
            self.on_control(self._early_mark)
            self._early_mark = None
        ended = self._scorer.add(int(frame.index), float(frame.time), frame.picture, tracks, pan)
        if self._is_dragged and (hoop := self._scorer.hoop_at_start()):
            self._is_dragged = False
            self._adopt(hoop, frame.size)
        if self._clips:
            self._clips.add(frame.time, self._scorer.pose, frame.picture)
        self._keep(ended)
        return Scored(self._unsent.popleft() if self._unsent else None, self._scorer.board())

    def results(self) -> list[Shot]:
        """Every shot so far, each measured again with the help of the later ones. After `close`, one cut short too."""
        return self._files.earlier_shots + [judged.shot for judged in self._scorer.session.review()]

    def close(self) -> None:
        try:
            self._keep(self._scorer.finish())
        finally:
            judged = self._scorer.session.review()
            shots = self._files.close(judged, Path(self.context.source.path or "Shots").name, self._absence())
            if self._clips:
                self._clips.close()
        self._report_score(dict.fromkeys(self._scorer.score, 0) | Counter(shot.outcome for shot in shots))
        if self._size or shots:
            self.context.conclude(self._finding(shots))

    def combine(self, folders: Mapping[str, Path], path: Callable[[str], Path]) -> str | None:
        from nodes.shots.results import combine

        shots = combine(folders, path, self.file, self.report) if self.report else None
        return None if shots is None else f"{in_words(shots)} See {self.report}."

    def review_items(self, folder: Path) -> list[ReviewItem]:
        from nodes.shots.corrections import CHOICES, ShotIdentity, read_corrections
        from nodes.shots.results import found_in

        if not self.report:
            return []
        corrections = read_corrections((folder / self.report).parent)
        items = []
        for shot in (entry.shot for entry in found_in(folder / self.report)):
            outcome = corrections.get(ShotIdentity.of(shot), shot.outcome)
            title = ", ".join([f"Shot {shot.shot}", *_figures_of(shot)[:1]])
            items.append(ReviewItem(shot.shot, title, shot.release_time, shot.outcome, outcome, CHOICES))
        return items

    def correct(self, folder: Path, path: Callable[[str], Path], key: int, value: str) -> str:
        from nodes.shots import corrections, results

        assert self.report
        page = path(self.report)
        table = path(self.file) if self.file else None
        found = results.found_in(page)
        verdicts = corrections.read_corrections(page.parent)
        verdicts |= {corrections.ShotIdentity.of(entry.shot): value for entry in found if entry.shot.shot == key}
        corrections.write_corrections(page.parent, verdicts)
        entries = corrections.corrected(found, verdicts)
        results.write_results(entries, table, page, results.title_of(page), "Every shot was deleted by the user.")
        note = f" Your corrections are in {corrections.FILE}." if entries != found else ""
        return f"{in_words([entry.shot for entry in entries])}{note} See {page.name}."

    def _mark_early(self, hoop: Box, first: Frame) -> None:
        """Let a mark on a later frame of a file hold from the first, if that shows the same hoop."""
        from nodes.shots.backdate import backdated
        from nodes.video.survey import pictures_of

        later = pictures_of(self.context.source, np.array([(self.hoop_frame or 0) - first.index]))
        earlier = next((backdated(hoop, picture, first.picture) for picture in later), None)
        if earlier:
            self._mark(earlier, None)
        else:
            _log.info("The marked hoop holds from frame %d on. Before that, hoops are searched for.", self.hoop_frame)

    def _mark(self, hoop: Box | None, frame: int | None) -> bool:
        if hoop and (fault := _fault_of(hoop, self._size)):
            _log.warning("The hoop is ignored: %s", fault)
            return False
        self._scorer.mark(hoop, frame)
        return True

    def _adopt(self, hoop: Box, size: tuple[int, int]) -> None:
        if _fault_of(hoop, size):
            _log.warning("The hoop is marked for this run only, since the first frame does not show it.")
        else:
            self.hoop = self._given_hoop = round(hoop.x, 1), round(hoop.y, 1), round(hoop.w, 1), round(hoop.h, 1)
            self.hoop_frame = None
            self.context.adopt(hoop=self.hoop, hoop_frame=None)

    def _keep(self, ended: "list[Ended]") -> None:
        for each in ended:
            shot = each.judged.shot
            self._unsent.append(shot)
            self.context.announce(
                f"Shot {shot.shot}: {', '.join([shot.outcome, *_figures_of(shot)])}", shot.release_time
            )
            self._files.add(each)
            self._report_score(self._scorer.score)
            if self._clips:
                source = self.context.source
                file = self.context.path(f"clips/shot_{shot.shot:03}.mp4")
                self._clips.write(file, each, self._scorer.lens, source)

    def _report_score(self, score: Mapping[str, int]) -> None:
        for outcome, count in score.items():
            self.context.set_count("shots", count, outcome=outcome)

    def _finding(self, shots: list[Shot]) -> str:
        notes = [in_words(shots)]
        if wide := self._scorer.wide_throws:
            notes.append(
                f"{counted(wide, 'throw')} stayed far from the hoop: if wrongly, check {self.context.name}.hoop."
            )
        elif not shots:
            notes.append(self._absence())
        elif not self._scorer.has_seen_hoop and all(shot.outcome == "unknown" for shot in shots):
            notes.append(self._no_hoop())
        if shots and self._files.page:
            notes.append(f"See {self._files.page.name}.")
        return " ".join(notes)

    def _absence(self) -> str:
        """Why there may be no shots."""
        if not self._scorer.has_seen_ball:
            return "No ball was found. It should be at least 8 pixels wide once the picture is 640 long."
        if not self._scorer.has_seen_hoop:
            return f"No flight was high enough for a shot. {self._no_hoop()}"
        return "A ball and a hoop were found, but no flight to the hoop."

    def _no_hoop(self) -> str:
        return f'No hoop was found: if one is in view, give its ring as --set "{self.context.name}.hoop=[X,Y,W,H]".'


def _figures_of(shot: Shot) -> list[str]:
    figures = (shot.angle, 0, "°"), (shot.speed, 1, " m/s")
    return [f"{value:.{digits}f}{unit}" for value, digits, unit in figures if value is not None]


def _fault_of(hoop: Box, size: tuple[int, int] | None = None) -> str | None:
    if fault := fault_of(hoop, size):
        return f"the hoop's {fault}"
    if hoop.w < MIN_HOOP_WIDTH:
        return f"the hoop is {hoop.w:g} pixels wide. Give x, y, width and height in pixels, not fractions."
    if size and _may_be_corners(hoop, size) and hoop.x + (1 - MAX_HOOP_OVERHANG) * hoop.w > size[0]:
        return f"the hoop is {hoop.w:g} pixels wide, and leaves the picture. {_NOT_CORNERS}"
    return None


def _may_be_corners(hoop: Box, size: tuple[int, int]) -> bool:
    """Whether the box is wide for a hoop, and would also make sense as left, top, right and bottom."""
    return hoop.w > size[0] / 3 and hoop.x < hoop.w <= size[0] and hoop.y < hoop.h <= size[1]
