"""The speck cue: small foreground patches on a smooth, fast path.

It finds a ball whose appearance is unknown, or that is too small for the other cues.
"""

import math

import cv2
import numpy as np

from engine.kit.compiled import as_input, kernel
from engine.kit.picture import Picture
from nodes.track import rivals
from nodes.track.ball.foreground import SpeckForeground
from nodes.track.ball.heads import NO_HEADS, PathHeads
from nodes.track.ball.proposals import MIN_RADIUS
from nodes.track.ball.specks import Specks, best_apart, places_across
from nodes.track.cues.cue import UNCONFIRMED_SECONDS, Sighting
from nodes.track.rivals import ODDS, W, X, Y
from nodes.track.view import View
from nodes.vision.similarity import Similarity

MAX_SPECKS = 16
"""The likeliest specks of each frame that enter the path search."""
POSITION_STD = 0.7
"""Radii: the scale of a circle's distance from a path's head."""
CROWDING_WEIGHT = 30.0
"""Log odds lost per unit of foreground around a circle, as there is around a head."""
MAX_CROWDING_PENALTY = 8.0
"""Log odds."""
STILL_PENALTY = 5.0
"""Log odds lost by a circle that holds no foreground."""
COLOUR_SCALE = 18.0
"""The colour difference, in levels, that costs one unit of log odds."""
LOG_WIDTH_SCALE = 0.5
"""The difference in log width that costs the same."""
MAX_COLOUR_PENALTY = 8.0
"""Log odds."""
MAX_SIZE_PENALTY = 6.0
"""Log odds."""
LEARNING_SECONDS = 0.5
"""The time constant with which the colour and size follow a ball that is certain."""
FORGETTING_SECONDS = 5.0
"""The time constant with which their weight decays while no ball is seen."""
MAX_TRUST = 0.4
"""The most weight of the learned appearance if the user did not choose the ball, since it may be the wrong object."""
MAX_TINT_ANGLE = math.radians(25)
"""Between two BGR colours. Shade and blur turn a ball's colour less; yellow and white lie further apart."""
NOISE_LEVEL = 20.0
"""Levels that are added to each channel, so that a dark colour has no strong tint."""
MIN_TINTED_RADIUS = 4.5
"""Pixels of the view. A smaller ball's colour is too much mixed with what is behind it."""


class SpeckCue:
    """Works on a larger picture than the view, but takes and gives circles in the view's pixels."""

    def __init__(self) -> None:
        self._foreground = SpeckForeground()
        self._paths = PathHeads()
        self._colour = np.zeros(3)
        self._log_width = 0.0
        self._is_chosen = False
        self._trust = 0.0
        self._min_trust = 0.0
        self._followed = np.empty((0, 3))
        self.found = rivals.NO_RIVALS
        """This frame's likeliest specks, in the pixels of the view."""
        self.heads = NO_HEADS

    def observe(self, picture: Picture, view: View) -> Similarity | None:
        """Find this frame's specks. Returns the camera's motion, in pixels of `view.fine`."""
        # A part is not kept with the picture, which may have long to wait for a look-ahead.
        image = picture.part(0, 0, *picture.size) if max(picture.size) <= rivals.SIZE else picture.reduced(rivals.SIZE)
        self._image = image = as_input(image)
        self._scale = scale = view.fine.shape[1] / image.shape[1]
        grey = cv2.cvtColor(image if min(image.shape[:2]) >= 16 else view.fine, cv2.COLOR_BGR2GRAY)
        self._specks = Specks(self._foreground.of(grey, view.step), grey)
        if self._trust:
            _penalise_unlike(self._specks.found, image, self._colour, self._log_width, self._trust)
        found = best_apart(self._specks.found, MAX_SPECKS)
        camera = self._foreground.movement
        self.heads = self._paths.after(found, camera, view.step, scale)
        self.found = rivals.scaled(found, scale)
        return camera.scaled(scale) if camera else None

    def weigh(self, circles: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The other cues' scores with penalties for still or crowded circles, or this cue's own score where that is
        higher.
        """
        return _weigh(
            circles, scores, self._specks.foreground_shares(circles / self._scale), self.heads, self._followed
        )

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
        self._min_trust = 1.0

    def learn(self, step: float, sightings: list[Sighting]) -> None:
        proven = [(each.x, each.y, each.radius) for each in sightings if each.proven]
        if proven or not self._is_chosen:
            self._followed = np.array(proven).reshape(-1, 3)
        if not sightings:
            forgetting = UNCONFIRMED_SECONDS if self._is_chosen else FORGETTING_SECONDS
            self._trust = max(self._trust * math.exp(-step / forgetting), self._min_trust)
        elif (ball := sightings[0]).certain:
            speck = self.speck_at(ball)
            x, y, radius = (ball.x, ball.y, ball.radius) if speck is None else (speck[X], speck[Y], speck[W] / 2)
            rate = 1 - math.exp(-step / LEARNING_SECONDS)
            max_trust = 1.0 if self._is_chosen else MAX_TRUST
            self._trust += rate * (max_trust - self._trust)
            self._min_trust = self._trust * self._is_chosen
            share = rate * max_trust / self._trust
            self._colour += share * (self._colour_at(x, y, radius) - self._colour)
            self._log_width += share * (self._log_of(2 * radius) - self._log_width)

    def is_another_ball(self, x: float, y: float, radius: float) -> bool:
        """Whether a circle's tint rules out that it is the chosen ball, once that has been seen to move."""
        if not self._min_trust or radius < MIN_TINTED_RADIUS:
            return False
        seen = self._colour_at(x, y, radius) + NOISE_LEVEL
        known = self._colour + NOISE_LEVEL
        cosine = (seen * known).sum() / (math.hypot(*seen) * math.hypot(*known))
        return bool(cosine < math.cos(MAX_TINT_ANGLE))

    def speck_at(self, ball: Sighting) -> np.ndarray | None:
        """The row of `found` that is this ball, if one is."""
        for speck in self.found:
            is_there = math.hypot(speck[X] - ball.x, speck[Y] - ball.y) < ball.radius
            if is_there and abs(math.log(max(speck[W] / 2, MIN_RADIUS) / ball.radius)) < LOG_WIDTH_SCALE:
                return np.asarray(speck)
        return None

    def _colour_at(self, x: float, y: float, radius: float) -> np.ndarray:
        side = max(round(radius / self._scale), 1)
        middle = (x / self._scale - 0.5, y / self._scale - 0.5)
        colours = np.sort(cv2.getRectSubPix(self._image, (side, side), middle).reshape(-1, 3), axis=0)
        return np.asarray(colours[len(colours) // 2], float)  # The median, in a fifth of NumPy's time.

    def _log_of(self, width: float) -> float:
        return math.log(width / self._scale)


@kernel
def _penalise_unlike(specks: np.ndarray, image: np.ndarray, colour: np.ndarray, log_width: float, trust: float) -> None:
    """Lower the odds of specks whose colour or size differs from the ball's. Any blend of the ball's colour with the
    background fits, since blur mixes them.
    """
    for speck in specks:
        middle, one, other = places_across(speck, image.shape)
        behind = (image[one].astype(np.float64) + image[other]) / 2
        seen = image[middle] - behind
        full = colour - behind
        share = min(max((seen * full).sum() / max((full**2).sum(), 1.0), 0.15), 1.5)
        off_colour = min(((seen - share * full) ** 2).mean() / COLOUR_SCALE**2, MAX_COLOUR_PENALTY)
        speck[ODDS] -= trust * (
            off_colour + min(((math.log(speck[W]) - log_width) / LOG_WIDTH_SCALE) ** 2, MAX_SIZE_PENALTY)
        )


@kernel
def _weigh(
    circles: np.ndarray, scores: np.ndarray, foreground_shares: np.ndarray, heads: np.ndarray, followed: np.ndarray
) -> np.ndarray:
    for at in range(len(circles)):
        x, y, radius = circles[at]
        is_followed = False
        for ball in followed:  # A proven ball may be picked up, or come to rest.
            is_followed |= math.hypot(x - ball[0], y - ball[1]) < 2 * ball[2]
        if not is_followed:
            scores[at] -= min(CROWDING_WEIGHT * foreground_shares[at, 1], MAX_CROWDING_PENALTY) + STILL_PENALTY * max(
                1 - 4 * foreground_shares[at, 0], 0.0
            )
        for head in heads:
            distance_sq = (x - head[0]) ** 2 + (y - head[1]) ** 2 + (radius - head[2]) ** 2
            scores[at] = max(scores[at], head[5] - 2 * distance_sq / (POSITION_STD * head[2]) ** 2)
    return scores
