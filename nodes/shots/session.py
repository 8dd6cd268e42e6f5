"""A clip's shots. Each is measured with the help of those around it, which tell how fast the clip plays."""

from typing import NamedTuple

from nodes.messages import Shot, ShotKind
from nodes.shots.anchor import Dimensions
from nodes.shots.attempt import Attempt
from nodes.shots.measures import DEFAULT_PLAYBACKS, Measures, Scale, common_playback, measure, playback_of

NEIGHBOURS = 8
"""On each side."""
MAX_LAYUP_DISTANCE = 1.8
"""Metres from the release to the ring."""
_WITH_ERRORS = "angle", "speed", "rise", "entry_angle", "distance"


class ShotSettings(NamedTuple):
    dimensions: Dimensions
    fov: float
    playback: float | None
    size: int


class JudgedShot(NamedTuple):
    shot: Shot
    measures: Measures


class ShotSession:
    """Shots are numbered from `first_number`."""

    def __init__(self, settings: ShotSettings, first_number: int = 1) -> None:
        self._first_number = first_number
        self._settings = settings
        self._attempts: list[Attempt] = []
        self._playbacks: list[float | None] = []

    def preview(self, attempt: Attempt) -> JudgedShot:
        """As the next shot, going by those before."""
        playbacks = [self._playback_of(attempt), *self._playbacks[: -NEIGHBOURS - 1 : -1]]
        return self._judge(attempt, len(self._attempts), playbacks)

    def add(self, attempt: Attempt) -> JudgedShot:
        self._attempts.append(attempt)
        self._playbacks.append(self._playback_of(attempt))
        return self._judge_among_neighbours(len(self._attempts) - 1)

    def review(self) -> list[JudgedShot]:
        """Every shot again, now with those after it too."""
        return list(map(self._judge_among_neighbours, range(len(self._attempts))))

    def _playback_of(self, attempt: Attempt) -> float | None:
        return attempt.throw and playback_of(attempt.throw, self._settings.dimensions)

    def _judge_among_neighbours(self, index: int) -> JudgedShot:
        around = range(max(index - NEIGHBOURS, 0), min(index + NEIGHBOURS + 1, len(self._attempts)))
        playbacks = [self._playbacks[other] for other in sorted(around, key=lambda other: abs(other - index))]
        return self._judge(self._attempts[index], index, playbacks)

    def _judge(self, attempt: Attempt, index: int, playbacks: list[float | None]) -> JudgedShot:
        """`playbacks` are those of the nearest shots first."""
        settings = self._settings
        playback = settings.playback or common_playback(list(filter(None, playbacks)))
        is_exact = bool(settings.playback) or playback in (None, *DEFAULT_PLAYBACKS)
        scale = Scale(settings.dimensions, playback or 1.0, is_exact)
        measures = measure(attempt.throw, scale) if attempt.throw else Measures()
        shot = Shot(
            shot=self._first_number + index,
            release_frame=attempt.release.frame,
            release_time=round(attempt.release.time, 4),
            outcome=attempt.outcome,
            playback=playback,
            end_frame=attempt.end.frame,
            end_time=round(attempt.end.time, 4),
            reason=attempt.reason,
            release_height=measures.release_height,
            depth=measures.depth,
            side=measures.side,
            kind=_kind_of(attempt, measures),
            **{name: getattr(measures, name).value for name in _WITH_ERRORS},
            **{f"{name}_error": getattr(measures, name).error for name in _WITH_ERRORS},
        )
        return JudgedShot(shot, measures)


def _kind_of(attempt: Attempt, measures: Measures) -> ShotKind:
    if measures.distance.value is not None:
        return "layup" if measures.distance.value < MAX_LAYUP_DISTANCE else "jump"
    if attempt.is_from_below:
        return "layup"
    return "jump" if measures.side_view and measures.side_view[-1][0] >= MAX_LAYUP_DISTANCE else "unknown"
