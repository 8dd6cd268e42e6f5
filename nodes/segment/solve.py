"""GrabCut (Rother et al., 2004), coarse to fine. Colours are learned on a small grid, and on finer ones only a band
around the outline is cut again (Lombaert et al., 2005).
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from nodes.segment.cut import FlowGraph
from nodes.segment.graph import link
from nodes.segment.inputs import Slices, box_window, same_size, stroke_masks
from nodes.segment.mixture import Mixture, fit
from nodes.segment.pyramid import Level, above, pyramid
from nodes.segment.settings import Settings

_RING = 0.05
"""The background that is learned from, as a share of the box's mean side. Distant background dilutes the model."""
_SEED_SHARE = 1 / 3
"""The object's model starts from this share of the box: the cells that are least like the background."""
_SURE_PRIOR = 2.2
"""Log odds. A cell with a higher prior is among those seeds, whatever its colour."""
_VARIANCE_FLOOR = 5.0
"""Squared levels. It is added to each variance, so that flat colour has a finite density."""
_EM_STEPS = 2
"""The steps of expectation-maximisation in each round."""
_CONVERGED_SHARE = 0.003
"""When no more than this share of the cells change their labels, the rounds end."""
_COARSE_SMOOTHNESS = 0.15
"""The share of gamma on the coarse grid. A cell's evidence grows with its area, but its border only with its side."""
_MAX_LOG_ODDS = 30.0
"""The colour evidence of a cell is clipped to this."""
_STROKE_ODDS = 4.0
"""Log odds for a stroke's label right beside it."""
_STROKE_REACH = 0.05
"""The distance over which those decay, as a share of the grid's side."""
_BAND = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))


class Colours(NamedTuple):
    foreground: Mixture
    background: Mixture

    def log_odds(self, colours: np.ndarray) -> np.ndarray:
        odds = self.foreground.log_density(colours) - self.background.log_density(colours)
        return odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)


def solve(
    image: np.ndarray,
    box: np.ndarray | Iterable[float],
    strokes: np.ndarray | None,
    settings: Settings,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """The object in an 8-bit BGR image, as a bool mask.

    `box` is x, y, w, h, or a bool map of where the object may be. `prior` is a map of log odds for the object.
    """
    return cut_and_learn(image, box, strokes, settings, prior)[0]


def cut_and_learn(
    image: np.ndarray,
    box: np.ndarray | Iterable[float],
    strokes: np.ndarray | None,
    settings: Settings,
    prior: np.ndarray | None = None,
) -> tuple[np.ndarray, Colours | None]:
    """As `solve`, with the colour models too if they told an object from its background."""
    mask = np.zeros(image.shape[:2], bool)
    if isinstance(box, np.ndarray) and box.ndim == 2:
        inside = same_size("box", box, image.shape).astype(bool, order="C")
        if not inside.any():
            raise ValueError("the box covers no pixel of the image.")
    else:
        inside = np.zeros_like(mask)
        inside[box_window(box, image.shape)] = True
    kept, dropped = (None, None) if strokes is None else stroke_masks(strokes, image.shape)
    window = _with_ring(inside if kept is None else inside | kept)
    full = Level(
        np.require(image[window], requirements=("C", "W")),
        _as_bytes(inside[window]),
        None if kept is None else _as_bytes(kept[window]),
        None if dropped is None else _as_bytes(dropped[window]),
        None if prior is None else np.ascontiguousarray(same_size("prior", prior, image.shape)[window], np.float32),
    )
    coarse, *finer = pyramid(full, settings.coarse_nodes)
    labels, colours = _cut_whole(coarse, settings)
    for level in finer:
        labels = level.obey(above(cv2.resize(labels, level.size), 127))
        if colours is not None and level.inside.size <= settings.fine_nodes:
            _cut_band(level, labels, colours, _smoothness(level, coarse.inside.size, settings))
    mask[window] = labels > 0
    return mask, colours


def recut(image: np.ndarray, inside: np.ndarray, prior: np.ndarray, colours: Colours, settings: Settings) -> np.ndarray:
    """The mask of an object whose colours are known, and whose outline is near that of the positive `prior`."""
    level = Level(image, _as_bytes(inside), None, None, prior)
    labels = level.obey(_as_bytes(prior > 0))
    _cut_band(level, labels, colours, _smoothness(level, min(settings.coarse_nodes, inside.size), settings))
    return labels > 0


def sharpen(image: np.ndarray, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """The mask of an object whose outline is near that of the positive `prior`, a coarser map over the same image."""
    full = Level(np.require(image, requirements=("C", "W")), np.full(image.shape[:2], 255, np.uint8), None, None, None)
    coarse, *finer = pyramid(full, prior.size)
    labels = _as_bytes(cv2.resize(prior, coarse.size) > 0)
    if not 0 < np.count_nonzero(labels) < labels.size:
        return np.asarray(cv2.resize(prior, full.size) > 0)
    colours = Colours(_learn(coarse, settings, labels > 0), _learn(coarse, settings, labels == 0))
    for level in finer:
        labels = above(cv2.resize(labels, level.size), 127)
        if level.inside.size <= settings.fine_nodes:
            guided = replace(level, prior=cv2.resize(prior, level.size))
            _cut_band(guided, labels, colours, _smoothness(level, coarse.inside.size, settings))
    return labels > 0


def _learn(level: Level, settings: Settings, where: np.ndarray, start: Mixture | None = None) -> Mixture:
    found = np.flatnonzero(where)
    if len(found) > settings.samples:
        found = found[np.arange(settings.samples) * len(found) // settings.samples]
    return fit(level.colours(found), settings.components, _EM_STEPS, _VARIANCE_FLOOR, start)


def _smoothness(level: Level, coarse_cells: int, settings: Settings) -> float:
    return settings.gamma * min(_COARSE_SMOOTHNESS * math.sqrt(level.inside.size / coarse_cells), 1.0)


def warm_up() -> None:
    """Compile or load every loop, so that the first real picture does not wait."""
    image = np.zeros((24, 24, 3), np.uint8)
    image[8:16, 8:16] = 200
    solve(image, (4, 4, 16, 16), None, Settings(coarse_nodes=100))


def _as_bytes(mask: np.ndarray) -> np.ndarray:
    return np.multiply(mask.view(np.uint8), 255, order="C")


def _with_ring(region: np.ndarray) -> Slices:
    x, y, w, h = cv2.boundingRect(region.view(np.uint8))
    ring = max(round(_RING * (w + h) / 2), 2)
    return box_window((x - ring, y - ring, w + 2 * ring, h + 2 * ring), region.shape)


def _cut_whole(level: Level, settings: Settings) -> tuple[np.ndarray, Colours | None]:
    """Alternate between fitting the colour models and cutting the whole grid."""
    labels = level.obey(np.zeros_like(level.inside))
    pixels = np.flatnonzero(level.undecided() > 0)
    if not len(pixels):
        return labels, None

    learn = partial(_learn, level, settings)
    points = level.colours(pixels)
    bias = settings.centre_weight * _centrality(level, pixels)
    bias += _nearness(level.kept, pixels) - _nearness(level.dropped, pixels)
    if level.prior is not None:
        bias += level.prior.ravel()[pixels]
    known_background = _known_background(level)
    background = learn(known_background)
    unlike_background = bias - background.log_density(points)
    rank = int(len(pixels) * (1 - _SEED_SHARE))
    seeds = unlike_background >= np.partition(unlike_background, rank)[rank]
    if level.prior is not None:  # Some of a known object's colours may resemble the background.
        seeds |= level.prior.ravel()[pixels] > _SURE_PRIOR
    labels.ravel()[pixels] = 255 * seeds
    colours = Colours(learn(labels > 0), background)

    graph = link(level.image, labels, pixels, settings.gamma * _COARSE_SMOOTHNESS)
    flow = FlowGraph(graph.neighbours, graph.capacities)
    for iteration in range(settings.iterations):
        if iteration:
            colours = Colours(
                learn(labels > 0, colours.foreground), learn((labels == 0) | known_background, colours.background)
            )
        evidence = colours.log_odds(points) + bias
        chosen = flow.cut(evidence + graph.boundary_terms)
        if not chosen.any() and (level.kept is None or not level.obey(np.zeros_like(labels)).any()):
            # The box says that something is there, so the last guess is better than nothing.
            if not iteration:
                labels.ravel()[pixels] = 255 * (evidence >= min(0.0, evidence.max()))
            return labels, None
        has_converged = np.count_nonzero(chosen != (labels.ravel()[pixels] > 0)) <= _CONVERGED_SHARE * len(pixels)
        labels.ravel()[pixels] = 255 * chosen
        if has_converged:
            break
    return labels, colours


def _centrality(level: Level, pixels: np.ndarray) -> np.ndarray:
    """1 in the middle of the box, 0 on the ellipse inscribed in it, and -1 in its corners."""
    x, y, w, h = cv2.boundingRect(level.inside)
    across = np.arange(0.5 - x - w / 2, level.size[0] - x - w / 2) * (2 / w)
    down = np.arange(0.5 - y - h / 2, level.size[1] - y - h / 2) * (2 / h)
    return np.add.outer(1 - down * down, -across * across).take(pixels)


def _nearness(strokes: np.ndarray | None, pixels: np.ndarray) -> np.ndarray | float:
    """Log odds that decay with the distance from a stroke, so that it corrects its surroundings even where colours
    agree.
    """
    if strokes is None or not strokes.any():
        return 0.0
    distance = cv2.distanceTransform(~strokes, cv2.DIST_L2, 3).ravel()[pixels]
    return _STROKE_ODDS * np.exp(-distance / (_STROKE_REACH * math.sqrt(strokes.size)))


def _known_background(level: Level) -> np.ndarray:
    """The ring and the background strokes; and the picture's border where the box leaves too little of a ring."""
    known = level.obey(np.full_like(level.inside, 255)) == 0
    if np.count_nonzero(known) < sum(level.size):
        known[[0, -1], :] = True
        known[:, [0, -1]] = True
    return known


def _cut_band(level: Level, labels: np.ndarray, colours: Colours, gamma: float) -> None:
    """Cut again within two cells of the outline, in place."""
    pixels = np.flatnonzero(cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _BAND) & level.undecided() > 0)
    graph = link(level.image, labels, pixels, gamma)
    evidence = colours.log_odds(level.colours(pixels)) + graph.boundary_terms
    if level.prior is not None:
        evidence += level.prior.take(pixels)
    chosen = FlowGraph(graph.neighbours, graph.capacities).cut(evidence)
    if chosen.any():  # Smoothing must not erase an object that is thinner than the band.
        labels.ravel()[pixels] = 255 * chosen
