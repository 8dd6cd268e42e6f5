"""`report.html`: one page that needs no other file and runs no script."""

from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from nodes.messages import Shot
from nodes.shots.chart import arcs_chart
from nodes.shots.totals import playback_note, score_of, spread_of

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


class Entry(NamedTuple):
    shot: Shot
    arc: list[list[float]]
    """Its side view in metres."""
    picture: str | None
    """A JPEG in base64."""


def report(clips: Mapping[str, Sequence[Entry]]) -> bytes:
    """The page for the shots of each clip, by its name."""
    entries = [entry for clip in clips.values() for entry in clip]
    shots = [entry.shot for entry in entries]
    left = len(entries)
    cards = []
    for name, clip in clips.items():
        if len(clips) > 1:
            cards.append(f"<h3>{escape(name)} <small>{score_of([entry.shot for entry in clip])}</small></h3>")
        pictured = len(clip) - max(MAX_PICTURES - (left - len(clip)), 0)
        cards += ['<div class="cards">', *(_card(entry, at >= pictured) for at, entry in enumerate(clip)), "</div>"]
        left -= len(clip)
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        title=escape(next(iter(clips)) if len(clips) == 1 else f"{len(clips)} clips"),
        totals=_totals(shots),
        overview=_arcs(entries) + _consistency(shots),
        shots=f"<h2>Each shot</h2>{''.join(cards)}" if shots else "",
    )
    return page.encode(errors="xmlcharrefreplace")


def _totals(shots: Sequence[Shot]) -> str:
    if not shots:
        return (
            '<p class="score">No shots</p><p>Film so that the shooter, the whole flight and the hoop are in view.</p>'
        )
    made = sum(shot.outcome == "made" for shot in shots)
    judged = sum(shot.outcome != "unknown" for shot in shots)
    score = f'<p class="score">{made:,} of {judged:,} made <small>{made / judged:.0%}</small></p>' if judged else ""
    marks = "".join(f'<i class="{shot.outcome}" title="{shot.outcome}"></i>' for shot in shots)
    return f'{score}<p class="marks">{marks}</p><p>{score_of(shots)}. {playback_note(shots)}</p>'


def _arcs(entries: Sequence[Entry]) -> str:
    arcs = [(entry.shot.outcome, entry.arc) for entry in entries if entry.shot.angle is not None]
    key = " ".join(f'<i class="{outcome}"></i>{outcome}' for outcome in sorted({outcome for outcome, _ in arcs}))
    return f'<section><h2>All arcs</h2>{arcs_chart(arcs)}<p class="note">{key}</p></section>' if arcs else ""


def _consistency(shots: Sequence[Shot]) -> str:
    rows = []
    for name, (title, unit, decimals) in FIGURES.items():
        spread = spread_of(shots, name)
        if spread and spread.deviation is not None:
            cells = f"{spread.mean:.{decimals}f}{unit}", *(f"±{each:.{decimals + 1}f}" for each in spread[1:])
            rows.append(f"<tr><th>{title}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>")
    if not rows:
        return ""
    return (
        "<section><h2>Consistency</h2><table><tr><th></th><th>Mean</th><th>Spread</th><th>Error</th></tr>"
        f'{"".join(rows)}</table><p class="note">Two shots in three lie within the spread. Where it is no larger than '
        "the error of one measurement, the shots are as alike as this video can tell.</p></section>"
    )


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
    title = f'Shot {shot.shot} <small>{minutes}:{seconds:02}</small><b class="{shot.outcome}">{shot.outcome}</b>'
    reason = f'<p class="note">{escape(shot.reason.capitalize())}.</p>'
    return f"<article>{picture}<h4>{title}</h4><dl>{''.join(figures)}</dl>{reason}</article>"
