"""What a set of shots adds up to."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from engine.kit.words import counted
from nodes.messages import Shot


class Spread(NamedTuple):
    """One figure over the shots that have it. `deviation` needs two of them."""

    mean: float
    deviation: float | None
    error: float
    """The usual error of one shot's figure."""


def spread_of(shots: Sequence[Shot], name: str) -> Spread | None:
    known = [shot for shot in shots if getattr(shot, name) is not None]
    if not known:
        return None
    values, errors = ([getattr(shot, each) for shot in known] for each in (name, f"{name}_error"))
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return Spread(statistics.fmean(values), deviation, statistics.median(errors))


def mean_of(shots: Sequence[Shot], name: str) -> float | None:
    """The mean of one figure over the shots that have it."""
    values = [getattr(shot, name) for shot in shots if getattr(shot, name) is not None]
    return statistics.fmean(values) if values else None


def made_share(shots: Sequence[Shot]) -> float | None:
    """Among those whose outcome is known."""
    known = [shot.outcome == "made" for shot in shots if shot.outcome != "unknown"]
    return statistics.fmean(known) if known else None


def score_of(shots: Sequence[Shot]) -> str:
    """Such as "4 shots: 2 made, 1 missed, 1 unknown"."""
    counts = Counter(shot.outcome for shot in shots)
    parts = [f"{counts[outcome]:,} {outcome}" for outcome in ("made", "missed", "unknown") if counts[outcome]]
    return f"{counted(len(shots), 'shot')}: {', '.join(parts)}" if shots else "No shots"


def playback_note(shots: Sequence[Shot]) -> str:
    """A sentence on the playback speed. It is empty if all shots play in real time."""
    speeds = sorted({shot.playback for shot in shots if shot.playback})
    words = [f"{speed:.2g} times" if speed > 0.6 else f"1/{1 / speed:.2g} of" for speed in speeds if speed != 1]
    which = " or ".join(dict.fromkeys(words[:1] + words[-1:]))
    return f"{'Some play' if 1 in speeds else 'Played'} at {which} the real speed, which the figures allow for." * bool(
        words
    )


def in_words(shots: Sequence[Shot]) -> str:
    angle = spread_of(shots, "angle")
    speed = spread_of(shots, "speed")
    release = [f"{angle.mean:.0f}°"] if angle else []
    release += [f"{speed.mean:.1f} m/s"] if speed else []
    how = f"Released at {' and '.join(release)}{' on average' * (len(shots) > 1)}." if release else ""
    return " ".join(filter(None, (f"{score_of(shots)}.", how, playback_note(shots))))
