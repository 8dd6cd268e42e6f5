"""What the ball tracker hands to hindsight: its own choice, and the candidates and specks that it passed over."""

import math

import numpy as np

from nodes.track import rivals
from nodes.track.ball.cues.speck import SpeckCue
from nodes.track.ball.filter import BallFilter, box_of

# A candidate with this score has even odds as a rival, and one with less than the least is none.
EVEN_SCORE = 5.0
MIN_SCORE = -2.0
# The least trust in a ball that is seen. If nobody has said what it looks like, it must earn its path by moving.
MIN_TRUST = 1.5
UNAIDED_TRUST = 0.3
# Under this radius, a speck says more of where a ball is than an outline does.
ROUND_RADIUS = 4.5


def own_choice(ball: BallFilter, confidence: float, scale: np.ndarray, is_unaided: bool) -> np.ndarray:
    """As a table of rivals, which is empty if the ball was not seen."""
    if not ball.sighting:
        return rivals.NO_RIVALS
    circle, evidence = ball.measured
    trust = min(max(evidence, MIN_TRUST), rivals.FULL_TRUST)
    if is_unaided:
        trust = UNAIDED_TRUST if ball.sighting.proven else rivals.UNTRUSTED
    return np.array([rivals.rival(box_of(circle, scale), evidence - EVEN_SCORE, trust, confidence)])


def with_others(
    choice: np.ndarray,
    ball: BallFilter,
    scale: np.ndarray,
    candidates: np.ndarray,
    scores: np.ndarray,
    specks: SpeckCue | None,
) -> np.ndarray:
    seen = ball.sighting
    least = ROUND_RADIUS if specks else 0.0
    tables = [
        np.array([rivals.rival(box_of((x, y, radius), scale), score - EVEN_SCORE, rivals.UNTRUSTED, 0.5)])
        for (x, y, radius), score in zip(candidates.tolist(), scores.tolist(), strict=True)
        if score > MIN_SCORE and radius >= least and not (seen and math.hypot(x - seen.x, y - seen.y) < seen.radius)
    ]
    if specks:
        if seen and seen.radius < ROUND_RADIUS and (speck := specks.speck_at(seen)) is not None:
            trust = choice[0, rivals.TRUST]
            choice = rivals.NO_RIVALS
            speck[rivals.TRUST] = trust if trust >= MIN_TRUST else rivals.UNTRUSTED
        tables.append(rivals.scaled(specks.found, scale[0]))
    return np.concatenate([choice, *tables]) if tables else choice
