"""Specks on a smooth, fast path, for a ball of which nothing is known or that is too small for the other cues."""

import math

import cv2
import numpy as np

from engine.kit.compiled import kernel
from engine.kit.picture import Picture
from nodes.track import rivals
from nodes.track.ball.heads import NO_HEADS, Heads
from nodes.track.ball.novelty import Novelty
from nodes.track.ball.proposals import MIN_RADIUS
from nodes.track.ball.specks import Specks, best_apart, places_across
from nodes.track.cues.cue import DOUBTING_SECONDS, Sighting
from nodes.track.rivals import ODDS, W, X, Y
from nodes.track.view import View
from nodes.vision.similarity import Similarity

KEPT = 16
TOLERANCE = 0.7
# What a circle loses if all round it is new, as round a head, and if nothing in it is. The first is capped.
CROWDED = 30.0
MAX_FOR_CROWDED = 8.0
STILL = 5.0
# Misfits that cost one unit of log odds, in levels of colour and in the log of the size, and the most that each costs.
COLOUR_MISFIT = 18.0
SIZE_MISFIT = 0.5
MAX_FOR_COLOUR = 8.0
MAX_FOR_SIZE = 6.0
LEARNING_SECONDS = 0.5
FORGETTING_SECONDS = 5.0
# A ball that was only found, and not chosen, may be the wrong thing.
MAX_TRUST = 0.4
MAX_TINT_ANGLE = math.radians(25)
"""Between two BGR colours. Shade and blur turn a ball's colour less; yellow and white lie further apart."""
NOISE_LEVEL = 20.0
"""Levels that are added to each channel, so that a dark colour has no strong tint."""
MIN_TINTED_RADIUS = 4.5
"""Pixels of the view. A smaller ball's colour is too much mixed with what is behind it."""


class SpeckCue:
    """Works on a picture of its own, finer than the view. Its circles are in the view's pixels all the same."""

    def __init__(self) -> None:
        self._novelty = Novelty()
        self._paths = Heads()
        self._colour = np.zeros(3)
        self._log_width = 0.0
        self._is_chosen = False
        self._trust = 0.0
        self._least_trust = 0.0
        self._followed = np.empty((0, 3))
        self.found = rivals.NO_RIVALS
        """This frame's likeliest specks, in the pixels of the view."""
        self.heads = NO_HEADS

    def observe(self, picture: Picture, view: View) -> Similarity | None:
        """Find this frame's specks. Returns the camera's motion, in pixels of `view.fine`."""
        # A part is not kept with the picture, which may have long to wait for a look-ahead.
        image = picture.part(0, 0, *picture.size) if max(picture.size) <= rivals.SIZE else picture.reduced(rivals.SIZE)
        self._image = image = np.ascontiguousarray(image).view()
        image.flags.writeable = False  # One array type, so one compilation.
        self._scale = scale = view.fine.shape[1] / image.shape[1]
        grey = cv2.cvtColor(image if min(image.shape[:2]) >= 16 else view.fine, cv2.COLOR_BGR2GRAY)
        self._specks = Specks(self._novelty.of(grey, view.step), grey)
        if self._trust:
            _mark_down_unlike(self._specks.found, image, self._colour, self._log_width, self._trust)
        found = best_apart(self._specks.found, KEPT)
        camera = self._novelty.movement
        self.heads = self._paths.after(found, camera, view.step, scale)
        self.found = rivals.scaled(found, scale)
        return camera.scaled(scale) if camera else None

    def weigh(self, circles: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The other cues' scores, less for what is still or not alone, or else this cue's own where that is more."""
        return _weigh(circles, scores, self._specks.stir(circles / self._scale), self.heads, self._followed)

    def choose(self, ball: Sighting) -> None:
        self._is_chosen = True
        self._trust = 1.0
        self._followed = np.array([[ball.x, ball.y, ball.radius]])
        self._colour = self._colour_at(ball.x, ball.y, ball.radius)
        self._log_width = self._log_of(2 * ball.radius)

    def model(self) -> np.ndarray:
        """The ball's colour, and its width as a share of the picture's longer side."""
        return np.append(self._colour, math.exp(self._log_width) / max(self._image.shape))

    def recall(self, model: np.ndarray) -> None:
        self._colour = model[:3].astype(float)
        self._log_width = math.log(model[3] * max(self._image.shape))
        self._is_chosen = True
        self._trust = 1.0
        self._least_trust = 1.0

    def learn(self, step: float, sightings: list[Sighting]) -> None:
        proven = [(each.x, each.y, each.radius) for each in sightings if each.proven]
        if proven or not self._is_chosen:
            self._followed = np.array(proven).reshape(-1, 3)
        if not sightings:
            forgetting = DOUBTING_SECONDS if self._is_chosen else FORGETTING_SECONDS
            self._trust = max(self._trust * math.exp(-step / forgetting), self._least_trust)
        elif (ball := sightings[0]).certain:
            speck = self.speck_at(ball)
            x, y, radius = (ball.x, ball.y, ball.radius) if speck is None else (speck[X], speck[Y], speck[W] / 2)
            rate = 1 - math.exp(-step / LEARNING_SECONDS)
            most = 1.0 if self._is_chosen else MAX_TRUST
            self._trust += rate * (most - self._trust)
            self._least_trust = self._trust * self._is_chosen
            share = rate * most / self._trust
            self._colour += share * (self._colour_at(x, y, radius) - self._colour)
            self._log_width += share * (self._log_of(2 * radius) - self._log_width)

    def is_another_ball(self, x: float, y: float, radius: float) -> bool:
        """Whether a circle's tint rules out that it is the chosen ball, once that has been seen to move."""
        if not self._least_trust or radius < MIN_TINTED_RADIUS:
            return False
        seen = self._colour_at(x, y, radius) + NOISE_LEVEL
        known = self._colour + NOISE_LEVEL
        cosine = (seen * known).sum() / (math.hypot(*seen) * math.hypot(*known))
        return bool(cosine < math.cos(MAX_TINT_ANGLE))

    def speck_at(self, ball: Sighting) -> np.ndarray | None:
        """The row of `found` that is this ball, if one is."""
        for speck in self.found:
            is_there = math.hypot(speck[X] - ball.x, speck[Y] - ball.y) < ball.radius
            if is_there and abs(math.log(max(speck[W] / 2, MIN_RADIUS) / ball.radius)) < SIZE_MISFIT:
                return np.asarray(speck)
        return None

    def _colour_at(self, x: float, y: float, radius: float) -> np.ndarray:
        side = max(round(radius / self._scale), 1)
        middle = (x / self._scale - 0.5, y / self._scale - 0.5)
        return np.median(cv2.getRectSubPix(self._image, (side, side), middle).reshape(-1, 3), axis=0).astype(float)

    def _log_of(self, width: float) -> float:
        return math.log(width / self._scale)


@kernel
def _mark_down_unlike(
    specks: np.ndarray, image: np.ndarray, colour: np.ndarray, log_width: float, trust: float
) -> None:
    """Blur mixes a ball's colour with what is behind it, so any such mixture is alike."""
    for speck in specks:
        middle, one, other = places_across(speck, image.shape)
        behind = (image[one].astype(np.float64) + image[other]) / 2
        seen = image[middle] - behind
        full = colour - behind
        share = min(max((seen * full).sum() / max((full**2).sum(), 1.0), 0.15), 1.5)
        off_colour = min(((seen - share * full) ** 2).mean() / COLOUR_MISFIT**2, MAX_FOR_COLOUR)
        speck[ODDS] -= trust * (off_colour + min(((math.log(speck[W]) - log_width) / SIZE_MISFIT) ** 2, MAX_FOR_SIZE))


@kernel
def _weigh(
    circles: np.ndarray, scores: np.ndarray, stir: np.ndarray, heads: np.ndarray, followed: np.ndarray
) -> np.ndarray:
    for at in range(len(circles)):
        x, y, radius = circles[at]
        is_followed = False
        for ball in followed:  # One that has proved itself may be picked up, or come to rest.
            is_followed |= math.hypot(x - ball[0], y - ball[1]) < 2 * ball[2]
        if not is_followed:
            scores[at] -= min(CROWDED * stir[at, 1], MAX_FOR_CROWDED) + STILL * max(1 - 4 * stir[at, 0], 0.0)
        for head in heads:
            misfit = (x - head[0]) ** 2 + (y - head[1]) ** 2 + (radius - head[2]) ** 2
            scores[at] = max(scores[at], head[5] - 2 * misfit / (TOLERANCE * head[2]) ** 2)
    return scores
