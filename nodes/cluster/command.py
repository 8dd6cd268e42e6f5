"""`engine cluster`"""

import csv
import io
import itertools
import math
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from engine import Refused
from engine.kit.files import check_output_file, write_whole
from engine.kit.options import Overwrite
from engine.kit.words import cell_text, counted
from nodes.cluster.files import EdgeList, read_edges, read_points
from nodes.cluster.tree import spanning_tree
from nodes.tables import TableError

if TYPE_CHECKING:
    from nodes.cluster.graph import GraphClusters

_OUTLIER_SHARE = 0.01
"""A cluster with a smaller share of the points earns a hint about --min-size."""


class Algorithm(StrEnum):
    kruskal = "kruskal"
    prim = "prim"


def cluster(
    file: Annotated[Path, typer.Argument(help="Lines of 'u v weight', or of coordinates with --points.")],
    k: Annotated[int | None, typer.Option("-k", help="How many clusters.")] = None,
    gap: Annotated[float | None, typer.Option(help="Instead of -k: cut every edge that is longer than this.")] = None,
    min_size: Annotated[int, typer.Option(min=1, help="A smaller group is noise, with the label 0.")] = 1,
    algorithm: Annotated[
        Algorithm, typer.Option(case_sensitive=False, help="Both give the same clusters.")
    ] = Algorithm.kruskal,
    start: Annotated[str | None, typer.Option(metavar="VERTEX", help="Where Prim's algorithm starts.")] = None,
    points: Annotated[bool, typer.Option("--points", help="Read coordinates, one point a line.")] = False,
    columns: Annotated[str, typer.Option(help="With --points: the coordinates' columns, as x,y or 2,3.")] = "",
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the tree and its clusters.")] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv",
            help="Write each name and label here.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="As --labels for a .csv, and else as --plot.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Split a graph or a set of points into the clusters that lie furthest apart."""
    from nodes.cluster.graph import Disconnected, graph_clusters

    if (k is None) == (gap is None) or math.isnan(gap or 0):
        raise Refused("give either the number of clusters, as -k 3, or the widest step within one, as --gap 2.5.")
    if out:
        is_table = out.suffix.lower() == ".csv"
        if labels if is_table else plot:
            raise Refused(f"-o and --{'labels' if is_table else 'plot'} name the same result. Give one of them.")
        labels, plot = (out, plot) if is_table else (labels, out)
    if labels:
        check_output_file(labels, overwrite, [file], "--labels", ".csv")
    if plot:
        check_output_file(plot, overwrite, [file], "--plot", ".png")
    names: Sequence[str]
    try:
        if points:
            listed = read_points(file, columns.split(",") if columns else ())
            names = listed.names
            notes = listed.notes
            places = listed.points
            edges, weights = _tree_of(listed.points)
        else:
            graph = read_edges(file)
            names = graph.names
            notes = _notes(graph)
            places = None
            edges = graph.edges
            weights = graph.weights
        if start is not None and start not in names:
            raise Refused(f"--start: {file} has no vertex '{start}'. Its first is '{names[0]}'.")
        first = names.index(start) if start else 0
        found = graph_clusters(len(names), edges, weights, k, algorithm.value, first, gap=gap or 0.0, min_size=min_size)
    except Disconnected as error:
        line = graph.lines[int((edges == error.firsts[1]).any(axis=1).argmax())]
        raise Refused(
            f"{file}:{line}: {error}: nothing leads from '{names[error.firsts[0]]}' to '{names[error.firsts[1]]}'."
        ) from error
    except ValueError as error:
        raise Refused(str(error) if isinstance(error, TableError) else f"{file}: {error}.") from error
    width = f"{found.spacing:.12g}" if np.isfinite(found.spacing) else "none, as no edge joins two clusters"
    spacing = f"spacing: {width}"
    noise, *sizes = np.bincount(found.labels).tolist()
    if noise:
        notes = [*notes, f"noise, with the label 0: {noise}"]
    elif len(sizes) > 1 and min_size == 1 and min(sizes) < _OUTLIER_SHARE * len(names):
        notes = [
            *notes,
            f"the smallest cluster has only {min(sizes)} of {len(names)}; --min-size takes strays for noise",
        ]
    shown = names if "".join(names).isdecimal() else map(_shown, names)
    rows = zip(shown, found.labels.tolist(), strict=True)
    if labels:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(itertools.chain([("name", "label")], rows))
        write_whole(labels, text.getvalue().encode())
    if plot:
        _save_plot(plot, places, found, names, f"{counted(len(sizes), 'cluster')}, {spacing}")
    lines = [] if labels else [f"{name}\t{label}" for name, label in rows]
    print("\n".join([*lines, *(f"# {note}" for note in [*notes, spacing])]))


def _tree_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The only edges of the complete graph that matter: its tree, and one from each repeated point to its first."""
    tree = spanning_tree(points)
    firsts = np.unique(tree.vertex_of, return_index=True)[1]
    repeats = np.delete(np.column_stack([firsts[tree.vertex_of], np.arange(len(points))]), firsts, axis=0)
    return np.concatenate([firsts[tree.edges], repeats]), np.concatenate([tree.lengths, np.zeros(len(repeats))])


def _notes(graph: EdgeList) -> list[str]:
    from nodes.cluster.graph import uneven_pairs

    loops = int((graph.edges[:, 0] == graph.edges[:, 1]).sum())
    uneven = uneven_pairs(graph.edges, graph.weights)
    notes = {
        f"self-loops ignored: {loops}": loops,
        f"edges listed with different weights, of which the smaller counts: {uneven}": uneven,
    }
    return graph.notes + [note for note, applies in notes.items() if applies]


def _shown(name: str) -> str:
    """A name that neither a terminal nor a spreadsheet will act on."""
    name = name if name.isprintable() else ascii(name)[1:-1]
    return name if name[1:].isdecimal() else cell_text(name)


def _save_plot(path: Path, points: np.ndarray | None, found: "GraphClusters", names: Sequence[str], title: str) -> None:
    from nodes.cluster import picture
    from nodes.video.encoding import write_png

    places = picture.laid_out(len(names), found.tree) if points is None else picture.flattened(points)
    write_png(path, picture.draw(places, found.tree, found.labels, names, title))
