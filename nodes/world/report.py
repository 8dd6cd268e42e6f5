"""The arena's results as files: a page, a table, and the data from which several inputs are combined."""

import json
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from engine.kit.files import write_whole
from engine.kit.words import counted
from nodes.display import style
from nodes.display.page import html_table, page
from nodes.display.plot import time_label
from nodes.world.records import SPEED_SECONDS, ZONE_PREFIX
from nodes.write.formats.table import write_table

MAX_ROWS = 200
"""The page lists this many objects of each input, those that were followed longest. The table has all."""
MAX_PICTURED = 50
"""Inputs whose pictures are on a combined page. They take about 10 MB."""
COLUMNS = "id", "label", "first_time", "last_time", "seconds", "distance", "mean_speed", "top_speed", "unit"

Row = dict[str, Any]


class RunResult(NamedTuple):
    rows: list[Row]
    seconds: float
    paths: str
    heat_map: str
    """Both are JPEGs in base64."""


def write_results(title: str, result: RunResult, page_file: Path, table_file: Path, data_file: Path) -> None:
    write_table(table_file, result.rows, [*COLUMNS, *_zone_columns(result.rows)])
    write_whole(data_file, json.dumps(result._asdict()).encode())
    body = _headline(len(result.rows), result.seconds) + _pictures(result) + _objects({"": result.rows})
    write_whole(page_file, page(title, body, _footer(result.rows)))


def combine(data_files: Mapping[str, Path], page_file: Path, table_file: Path) -> int:
    """Write one table and one page for several inputs. Returns the number of objects."""
    inputs = {}
    pictures: list[str] = []
    seconds = 0.0
    for name, file in data_files.items():
        result = RunResult(**json.loads(file.read_bytes()))
        inputs[name] = result.rows
        seconds += result.seconds
        if len(pictures) < MAX_PICTURED:
            pictures.append(f"<h3>{escape(name)}</h3>{_pictures(result)}")
    rows = [{"input": name} | row for name, own in inputs.items() for row in own]
    write_table(table_file, rows, ["input", *COLUMNS, *_zone_columns(rows)])
    body = _headline(len(rows), seconds) + _objects(inputs) + "".join(pictures)
    write_whole(page_file, page(counted(len(inputs), "input"), body, _footer(rows)))
    return len(rows)


def _zone_columns(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row if name.startswith(ZONE_PREFIX)))


def _headline(count: int, seconds: float) -> str:
    found = counted(count, "object") if count else "Nothing moved"
    return f'<p class="score">{found} <small>in {time_label(seconds, seconds)}</small></p>'


def _pictures(result: RunResult) -> str:
    pictures = (
        ("Paths", result.paths, "Each object has its colour from the table."),
        ("Heat map", result.heat_map, "The brighter a place, the more time was spent there."),
    )
    sections = (
        f'<section><h2>{title}</h2><img src="data:image/jpeg;base64,{escape(jpeg)}" alt="{title}">'
        f'<p class="note">{note}</p></section>'
        for title, jpeg, note in pictures
        if jpeg
    )
    return f'<div class="overview">{"".join(sections)}</div>'


def _objects(inputs: Mapping[str, list[Row]]) -> str:
    zones = _zone_columns(row for rows in inputs.values() for row in rows)
    lines = []
    for name, rows in inputs.items():
        longest = sorted(rows, key=lambda row: -row["seconds"])[:MAX_ROWS]
        lines += [_cells(name, row, zones) for row in sorted(longest, key=lambda row: row["id"] or 0)]
    if not lines:
        return ""
    headings = (
        "Followed",
        "Distance",
        "Mean speed",
        "Top speed",
        *(escape(f"In {each.removeprefix(ZONE_PREFIX)}") for each in zones),
    )
    is_cut = len(lines) < sum(map(len, inputs.values()))
    note = f'<p class="note">These are the {MAX_ROWS} that were followed longest. The CSV table has all.</p>' * is_cut
    return f'<h2>Each object</h2><div class="wide">{html_table(headings, lines)}</div>{note}'


def _cells(input_name: str, row: Row, zones: list[str]) -> list[str]:
    blue, green, red = style.IDS[(row["id"] or 0) % len(style.IDS)]
    title = " ".join(str(part) for part in (input_name, row["label"], row["id"]) if part)
    unit = escape(row["unit"])
    return [
        f'<i class="swatch" style="--mark: rgb({red:.0f} {green:.0f} {blue:.0f})"></i>{escape(title)}',
        f"{row['seconds']:,.1f} s",
        f"{_figure(row['distance'])} {unit}",
        f"{_figure(row['mean_speed'])} {unit}/s",
        f"{_figure(row['top_speed'])} {unit}/s",
        *(f"{row[zone]:,.1f} s" if zone in row else "&ndash;" for zone in zones),
    ]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _footer(rows: list[Row]) -> str:
    text = f"The top speed is the mean over {SPEED_SECONDS:g} s. Jitter on the spot adds no distance."
    has_pixels = any(row["unit"] == "px" for row in rows)
    return text + " For metres in place of pixels, give world.points." * has_pixels
