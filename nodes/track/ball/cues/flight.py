"""Flight: a lone patch of movement on a smooth, fast path, for a ball too dark or grey for its colour to tell."""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.ball.proposals import blob_seeds
from nodes.track.cues.cue import Sighting
from nodes.track.cues.sampling import contrast
from nodes.track.view import View

# A chain is a row: its last patch, its velocity, how many patches it has linked, and how many frames it has missed.
X, Y, RADIUS, VX, VY, LINKS, MISSED = range(7)
MOST_MISSED = 2
# How much movement a patch must hold, after these multiples of that around it and twice as far out.
LONE, AROUND, FURTHER = 0.3, -1.0, -2.0
# A thing whose channels differ by more levels than this has a colour, and is judged by that.
MOST_CHROMA = 40
# In radii per second.
SLOWEST, FASTEST = 10.0, 120.0
# How far a patch may lie from a chain's prediction: in radii, and as a share of the frame's travel.
SLACK, TRAVEL_SLACK = 0.5, 0.2
# Any two patches make a line. Each one after those adds log odds, up to a bound.
PER_LINK, BEST = 3.0, 7.0
TOLERANCE = 0.7
# Under this radius, in pixels, a patch is more likely a bird or a ball on another court.
AMPLE = 5.0
_NONE = np.empty((0, 7))


class FlightCue:
    """Links colourless moving patches into chains. It rests, and is shown nothing, while a ball is seen without it."""

    def __init__(self) -> None:
        self._chains = self.heads = _NONE
        self.is_resting = False

    def observe(self, view: View, change: np.ndarray, camera: np.ndarray | None) -> None:
        patches = np.ascontiguousarray(blob_seeds(change, least=LONE))
        further = contrast(change, patches * (1, 1, 2), 0.0, FURTHER, 0.0)
        patches = patches[contrast(change, patches, 1.0, AROUND, 0.0) + further > LONE]
        if camera is not None:
            self._chains[:, :2] = self._chains[:, X, None] * camera[:, 0] + self._chains[:, Y, None] * camera[:, 1]
            self._chains[:, :2] += 2 * camera[:, 2]
        self._chains = _link(self._chains, patches, view.coarse, view.step)
        self.heads = self._chains[self._chains[:, LINKS] > 2]

    def learn(self, sighting: Sighting | None) -> None:
        self.is_resting = bool(sighting and sighting.proven)
        if sighting and self.is_resting and len(self.heads):
            self.is_resting = _support(self.heads, sighting.x, sighting.y, sighting.radius) < 1
        if self.is_resting:
            self._chains = self.heads = _NONE


@kernel
def _link(chains: np.ndarray, patches: np.ndarray, coarse: np.ndarray, step: float) -> np.ndarray:
    """The chains one frame on: each colourless patch extends the longest that it fits, or starts one."""
    linked, used = np.zeros((len(patches) + len(chains), 7)), np.zeros(len(chains), np.bool_)
    count = 0
    for patch in patches:
        x, y, radius = patch[X], patch[Y], patch[RADIUS]
        pixel = coarse[int(y / 2), int(x / 2)]
        if max(pixel[0], pixel[1], pixel[2]) - min(pixel[0], pixel[1], pixel[2]) > MOST_CHROMA:
            continue
        head, best = linked[count], 0.0
        head[X], head[Y], head[RADIUS], head[LINKS] = x, y, radius, 1
        count += 1
        for number, chain in enumerate(chains):
            size = (radius + chain[RADIUS]) / 2
            vx, vy = (x - chain[X]) / step, (y - chain[Y]) / step
            speed, miss = math.hypot(vx, vy), math.hypot(vx - chain[VX], vy - chain[VY]) * step
            if abs(radius - chain[RADIUS]) > 0.6 * size or not SLOWEST * size < speed < FASTEST * size:
                continue
            follows = chain[LINKS] > 1 and miss < SLACK * size + TRAVEL_SLACK * speed * step
            links = chain[LINKS] + 1 if follows else 2.0
            merit = links - speed / (FASTEST * size)
            used[number] |= follows
            if merit > best:
                best, head[LINKS], head[RADIUS] = merit, links, size
                head[VX], head[VY] = ((vx + chain[VX]) / 2, (vy + chain[VY]) / 2) if follows else (vx, vy)
    for number, chain in enumerate(chains):
        if not used[number] and chain[LINKS] > 2 and chain[MISSED] < MOST_MISSED:
            head = linked[count]
            head[X], head[Y], head[RADIUS] = chain[X] + chain[VX] * step, chain[Y] + chain[VY] * step, chain[RADIUS]
            head[VX], head[VY], head[LINKS], head[MISSED] = chain[VX], chain[VY], chain[LINKS], chain[MISSED] + 1
            count += 1
    return linked[:count]


@kernel
def add_flight(scores: np.ndarray, circles: np.ndarray, heads: np.ndarray) -> None:
    """Favour circles at the head of a chain."""
    for index in range(len(circles) if len(heads) else 0):
        scores[index] += _support(heads, circles[index, 0], circles[index, 1], circles[index, 2])


@kernel
def _support(heads: np.ndarray, x: float, y: float, radius: float) -> float:
    best = 0.0
    for head in heads:
        weight = min(PER_LINK * (head[LINKS] - 2), BEST) / (1 + head[MISSED]) * min((head[RADIUS] / AMPLE) ** 2, 1.0)
        misfit = (x - head[X]) ** 2 + (y - head[Y]) ** 2 + (radius - head[RADIUS]) ** 2
        best = max(best, weight * math.exp(-misfit / (TOLERANCE * head[RADIUS]) ** 2 / 2))
    return best
