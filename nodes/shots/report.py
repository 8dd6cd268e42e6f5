"""`report.html`: one page that needs no other file and runs no script."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from engine.kit.words import counted
from nodes.display.page import html_table, page
from nodes.messages import Shot
from nodes.shots.chart import arcs_chart, offsets_chart, spots_chart, trend_chart
from nodes.shots.totals import made_share, mean_of, playback_note, score_of, spread_of

MAX_PICTURES = 300
"""About 10 MB. Earlier shots keep their rows."""
# Each figure's title, unit and decimals.
FIGURES = {
    "angle": ("Angle", "°", 0),
    "speed": ("Speed", " m/s", 1),
    "rise": ("Rise", " m", 1),
    "entry_angle": ("Entry", "°", 0),
    "distance": ("Distance", " m", 1),
}
COMPARED = FIGURES | {"release_height": ("Height", " m", 2)}
"""Those whose means are given for the makes and the misses."""
RANGES = {"At the basket": 1.8, "Up to 4.5 m": 4.5, "Up to 6.75 m": 6.75, "Further": math.inf}
"""Each range's title, and its end in metres. The lines of the free throw and of three points lie about there."""
_FOOTER = (
    "Angle and speed are at the release, rise is from there to the top, and entry is the angle at the hoop. Height is "
    "that of the release. A dash is a figure that this view cannot give. All are worked out from the video alone, and "
    "were checked against rendered throws only."
)


class Entry(NamedTuple):
    shot: Shot
    arc: list[list[float]]
    """Its side view in metres."""
    spot: list[float] | None
    """Where it was thrown from, in metres from the ring: to the camera's right, and towards the camera."""
    picture: str | None
    """A JPEG in base64."""


def report(clips: Mapping[str, Sequence[Entry]], absence: str = "") -> bytes:
    """The page for the shots of each clip, by its name. `absence` is shown if there are none."""
    entries = [entry for clip in clips.values() for entry in clip]
    shots = [entry.shot for entry in entries]
    left = len(entries)
    cards = []
    for name, clip in clips.items():
        if len(clips) > 1:
            cards.append(f"<h3>{escape(name)} <small>{score_of([entry.shot for entry in clip])}</small></h3>")
            cards.append(f'<div class="overview">{_spots(clip)}</div>')
        pictured = len(clip) - max(MAX_PICTURES - (left - len(clip)), 0)
        cards += ['<div class="cards">', *(_card(entry, at >= pictured) for at, entry in enumerate(clip)), "</div>"]
        left -= len(clip)
    overview = [
        # Spots are relative to the camera, which stands elsewhere in each clip.
        _spots(entries) if len(clips) == 1 else _trend(clips),
        _arcs(entries),
        _at_the_ring(shots),
        _by_range(shots),
        _makes_and_misses(shots),
        _consistency(shots),
    ]
    each_shot = f"<h2>Each shot</h2>{''.join(cards)}" if shots else ""
    body = f'{_totals(shots, absence)}<div class="overview">{"".join(overview)}</div>{each_shot}'
    return page(next(iter(clips)) if len(clips) == 1 else f"{len(clips)} clips", body, _FOOTER, "Shots")


def _totals(shots: Sequence[Shot], absence: str) -> str:
    if not shots:
        advice = "Film so that the shooter, the whole flight and the hoop are in view."
        return f'<p class="score">No shots</p><p>{escape(absence)}</p><p>{advice}</p>'
    made = sum(shot.outcome == "made" for shot in shots)
    judged = sum(shot.outcome != "unknown" for shot in shots)
    score = f'<p class="score">{made:,} of {judged:,} made <small>{made / judged:.0%}</small></p>' if judged else ""
    marks = "".join(f'<i class="{shot.outcome}" title="{shot.outcome}"></i>' for shot in shots)
    return f'{score}<p class="marks">{marks}</p><p>{score_of(shots)}. {playback_note(shots)}</p>'


def _arcs(entries: Sequence[Entry]) -> str:
    arcs = [(entry.shot.outcome, entry.arc) for entry in entries if entry.shot.angle is not None]
    key = " ".join(f'<i class="{outcome}"></i>{outcome}' for outcome in sorted({outcome for outcome, _ in arcs}))
    return _section("All arcs", arcs_chart(arcs), key) if arcs else ""


def _spots(entries: Sequence[Entry]) -> str:
    shots = [(entry.shot.outcome, entry.spot) for entry in entries if entry.spot]
    note = f"From above, with the camera at the bottom. It shows {len(shots)} of {counted(len(entries), 'shot')}."
    return _section("Shot chart", spots_chart(shots), note) if shots else ""


def _at_the_ring(shots: Sequence[Shot]) -> str:
    charts = []
    for name, negative, positive in ("depth", "short", "long"), ("side", "left", "right"):
        offsets = [(shot.outcome, getattr(shot, name)) for shot in shots if getattr(shot, name) is not None]
        mean = mean_of(shots, name)
        if mean is not None:
            tendency = f"{100 * abs(mean):.0f} cm {positive if mean > 0 else negative}"
            charts.append(f"{offsets_chart(offsets, negative, positive)}<p>On average {tendency}.</p>")
    note = "Short and long show from the side, and left and right from behind the shooter."
    return _section("At the ring", "".join(charts), note) if charts else ""


def _by_range(shots: Sequence[Shot]) -> str:
    groups: dict[str, list[Shot]] = {title: [] for title in RANGES}
    for shot in shots:
        distance = 0.0 if shot.kind == "layup" else shot.distance
        if distance is not None:
            groups[next(title for title, limit in RANGES.items() if distance < limit)].append(shot)
    rows = [(title, *_score_cells(group)) for title, group in groups.items() if group]
    return _section("By range", html_table(("Shots", "Made", "Share"), rows)) if len(rows) > 1 else ""


def _makes_and_misses(shots: Sequence[Shot]) -> str:
    groups = [[shot for shot in shots if shot.outcome == outcome] for outcome in ("made", "missed")]
    rows = []
    for name, (title, _, _) in COMPARED.items():
        if all(mean_of(group, name) is not None for group in groups):
            rows.append((title, *(_mean_cell(group, name) for group in groups)))
    headings = f"{len(groups[0]):,} made", f"{len(groups[1]):,} missed"
    return _section("Makes beside misses", html_table(headings, rows), "The means of each.") if rows else ""


def _trend(clips: Mapping[str, Sequence[Entry]]) -> str:
    sessions = {name: [entry.shot for entry in clip] for name, clip in clips.items()}
    shares = list(map(made_share, sessions.values()))
    if not any(sessions.values()):
        return ""
    rows = [
        (f"{number}. {escape(name)}", *_score_cells(shots), _mean_cell(shots, "angle"))
        for number, (name, shots) in enumerate(sessions.items(), 1)
    ]
    chart = trend_chart(shares) if any(share is not None for share in shares) else ""
    return _section(
        "Trend", chart + html_table(("Shots", "Made", "Share", "Angle"), rows), "In the order of the inputs."
    )


def _score_cells(shots: Sequence[Shot]) -> tuple[str, str, str]:
    share = made_share(shots)
    made = sum(shot.outcome == "made" for shot in shots)
    return f"{len(shots):,}", f"{made:,}", "&ndash;" if share is None else f"{share:.0%}"


def _mean_cell(shots: Sequence[Shot], name: str) -> str:
    _, unit, decimals = COMPARED[name]
    mean = mean_of(shots, name)
    return "&ndash;" if mean is None else f"{mean:.{decimals}f}{unit}"


def _section(title: str, content: str, note: str = "") -> str:
    return f'<section><h2>{title}</h2>{content}<p class="note">{note}</p></section>'


def _consistency(shots: Sequence[Shot]) -> str:
    rows = []
    for name, (title, _, decimals) in FIGURES.items():
        spread = spread_of(shots, name)
        if spread and spread.deviation is not None:
            rows.append((title, _mean_cell(shots, name), *(f"±{each:.{decimals + 1}f}" for each in spread[1:])))
    note = (
        "Two shots in three lie within the spread. Where it is no larger than the error of one measurement, the shots "
        "are as alike as this video can tell."
    )
    return _section("Consistency", html_table(("Mean", "Spread", "Error"), rows), note) if rows else ""


def _card(entry: Entry, with_picture: bool) -> str:
    shot = entry.shot
    minutes, seconds = divmod(int(entry.shot.release_time), 60)
    source = f"data:image/jpeg;base64,{escape(entry.picture)}" if entry.picture and with_picture else ""
    picture = source and f'<img src="{source}" alt="Shot {shot.shot} at its release, with its arc">'
    figures = []
    for name, (title, unit, decimals) in FIGURES.items():
        value = getattr(shot, name)
        error = getattr(shot, f"{name}_error")
        text = (
            "&ndash;"
            if value is None
            else f"{value:.{decimals}f}{unit}<small>±{max(error, 0.1**decimals):.{decimals}f}</small>"
        )
        figures.append(f"<div><dt>{title}</dt><dd>{text}</dd></div>")
    when = f"{minutes}:{seconds:02}{', lay-up' * (shot.kind == 'layup')}"
    title = f'Shot {shot.shot} <small>{when}</small><b class="{shot.outcome}">{shot.outcome}</b>'
    reason = f'<p class="note">{escape(shot.reason.capitalize())}.</p>'
    return f"<article>{picture}<h4>{title}</h4><dl>{''.join(figures)}</dl>{reason}</article>"
