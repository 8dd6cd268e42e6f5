"""What the ball tracker passes to `hindsight`: the candidate that it chose, and those that it did not."""

import math

import numpy as np

from nodes.track import rivals
from nodes.track.ball.cues.speck import SpeckCue
from nodes.track.ball.filter import BallFilter, box_of

EVEN_SCORE = 5.0
"""A candidate with this score is passed on with log odds of zero."""
MIN_SCORE = -2.0
"""Candidates with a lower score are not passed on."""
MIN_TRUST = 1.5
"""Log odds. A path gains at least this from the tracker's choice, however that moves."""
UNAIDED_TRUST = 0.3
"""The same if the ball's appearance was not given, so that mainly its motion must justify the path."""
MIN_OUTLINE_RADIUS = 4.5
"""Pixels. For a smaller ball, a speck gives a better position than an outline."""


def chosen_candidate(ball: BallFilter, confidence: float, scale: np.ndarray, is_unaided: bool) -> np.ndarray:
    """The tracker's choice as a table of `rivals`, which is empty if the ball was not seen."""
    if not ball.sighting:
        return rivals.NO_RIVALS
    circle, evidence = ball.measured
    trust = min(max(evidence, MIN_TRUST), rivals.FULL_TRUST)
    if is_unaided:
        trust = UNAIDED_TRUST if ball.sighting.proven else rivals.UNTRUSTED
    return np.array([rivals.rival(box_of(circle, scale), evidence - EVEN_SCORE, trust, confidence)])


def with_other_candidates(
    choice: np.ndarray,
    ball: BallFilter,
    scale: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    specks: SpeckCue | None,
) -> np.ndarray:
    """That table, with the frame's other candidates and specks added."""
    seen = ball.sighting
    min_radius = MIN_OUTLINE_RADIUS if specks else 0.0
    tables = [
        np.array([rivals.rival(box_of((x, y, radius), scale), score - EVEN_SCORE, rivals.UNTRUSTED, 0.5)])
        for (x, y, radius), score in zip(candidates.tolist(), scores.tolist(), strict=True)
        if score > MIN_SCORE
        and radius >= min_radius
        and not (seen and math.hypot(x - seen.x, y - seen.y) < seen.radius)
    ]
    if specks:
        if seen and seen.radius < MIN_OUTLINE_RADIUS and (speck := specks.speck_at(seen)) is not None:
            trust = choice[0, rivals.TRUST]
            choice = rivals.NO_RIVALS
            speck[rivals.TRUST] = trust if trust >= MIN_TRUST else rivals.UNTRUSTED
        tables.append(rivals.scaled(specks.found, scale[0]))
    return np.concatenate([choice, *tables]) if tables else choice
