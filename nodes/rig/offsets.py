"""The time offset between two cameras: the shift at which their tracks obey one epipolar geometry.

Every shift is scored by eight-point RANSAC. The best are then refined, each together with its fundamental matrix and
the ratio of the clocks' rates. Points are homogeneous, and normalised by their track's centre and spread.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from nodes.rig.settings import OffsetSearch, RigSettings
from nodes.rig.tracks import TrackCurve

REFINED_SAMPLES = 400
MIN_MATCHES = 20
"""Fewer pairs of points say nothing about a matrix with seven degrees of freedom."""
PEAK_WIDTH = 5
"""Steps. Offsets that lie nearer to each other are the same peak."""
MIN_PEAK_SHARE = 0.2
"""Of the highest peak. A lower one is no rival, and is not refined."""
MISFIT_FLOOR = 0.02
"""An unexplained share this small is chance, and does not tell two fits apart."""
SHIFTS_AT_ONCE = 128
"""This keeps the scan's arrays in the processor's cache."""


class ClockMatch(NamedTuple):
    """The first camera's time `t` is `offset + rate * t` on the second camera's clock."""

    offset: float
    rate: float
    support: float
    """How much of the motion it explains, in the first track's spreads."""
    share: float
    """The same, as a share of the motion that both cameras saw."""
    middle: float
    """The first camera's time in the middle of that motion."""

    @property
    def score(self) -> float:
        """A long overlap that fits in parts must not beat a shorter one that fits throughout."""
        return self.support * self.share**2

    def second_time(self, first_time: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.offset + self.rate * first_time)


def match_clocks(first: TrackCurve, second: TrackCurve, settings: RigSettings) -> list[ClockMatch]:
    """The distinct offsets that fit best, best first."""
    search = settings.search
    step = search.step * min(first.time_scale, second.time_scale)
    found: list[ClockMatch] = []
    for window in busiest_windows(first, search):
        samples = first.spaced_by_travel(search.samples, *window)
        times = first.times[samples]
        shifts = np.arange(-times[-1], second.times[-1] - times[0], step)
        scores, matrices = _scan(first, second, samples, shifts, search)
        for peak in best_peaks(scores, search.peaks):
            found += _refined(first, second, window, float(shifts[peak]), matrices[peak], settings)
        if any(is_credible(match, search, first, search.min_pair_support) for match in found):
            break
    return distinct(found, step)


def distinct(matches: Sequence[ClockMatch], step: float) -> list[ClockMatch]:
    """The matches, best first, without those that belong to the peak of a better one."""
    seconds = PEAK_WIDTH * step / 2
    kept: list[ClockMatch] = []
    for match in sorted(matches, key=lambda match: -match.score):
        if all(abs(match.second_time(match.middle) - other.second_time(match.middle)) > seconds for other in kept):
            kept.append(match)
    return kept


def is_credible(match: ClockMatch, search: OffsetSearch, track: TrackCurve, min_support: float) -> bool:
    """Whether the match explains more of the track than chance would. A longer track offers more chances."""
    growth = np.clip(track.length / search.short_track, 1, search.max_support_growth)
    return match.share >= search.min_share and match.support >= min_support * growth


def rival_of(matches: Sequence[ClockMatch], search: OffsetSearch) -> ClockMatch | None:
    """Another of these ranked matches that could as well be the true one as the first."""
    best = matches[0]
    for other in matches[1:]:
        fits_as_well = 1 - other.share < search.max_rival_misfit * (1 - best.share) + MISFIT_FLOOR
        if fits_as_well and other.support > search.max_rival_support * best.support:
            return other
    return None


def busiest_windows(track: TrackCurve, search: OffsetSearch) -> list[tuple[float, float]]:
    """The stretches to search with: the whole track if it is short, and otherwise those that hold the most motion."""
    count = int(np.ceil(track.times[-1] / (search.window * track.time_scale)))
    edges = np.linspace(0, track.times[-1], count + 1)
    travels = np.diff(np.interp(edges, track.times, track.travel))
    # The best window of each part of the track is taken, since the other camera may have filmed only one part.
    parts = np.array_split(np.arange(count), min(count, search.windows))
    chosen = sorted((part[travels[part].argmax()] for part in parts), key=lambda index: -travels[index])
    return [(edges[index], edges[index + 1]) for index in chosen if travels[index] > 0]


def best_peaks(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest local maxima, without those that are far below the best."""
    floor = MIN_PEAK_SHARE * scores.max(initial=0)
    peaks = np.flatnonzero((scores == maximum_filter1d(scores, 2 * PEAK_WIDTH + 1)) & (scores > floor))
    return peaks[np.argsort(-scores[peaks])[:count]]


def _scan(
    first: TrackCurve, second: TrackCurve, samples: np.ndarray, shifts: np.ndarray, search: OffsetSearch
) -> tuple[np.ndarray, np.ndarray]:
    """For each shift, the score and the fundamental matrix of its best hypothesis."""
    random = np.random.default_rng(0)
    points = first.normalised(first.rays[samples])
    scores = np.zeros(len(shifts))
    matrices = np.zeros((len(shifts), 3, 3))
    for start in range(0, len(shifts), SHIFTS_AT_ONCE):
        others = second.rays_at(first.times[samples] + shifts[start : start + SHIFTS_AT_ONCE, None])
        is_seen = np.isfinite(others[..., 0])
        tried = np.flatnonzero(is_seen.sum(axis=1) >= MIN_MATCHES)
        if len(tried):
            others = np.nan_to_num(second.normalised(others[tried]))
            scores[start + tried], matrices[start + tried] = _ransac(points, others, is_seen[tried], search, random)
    return scores, matrices


def _ransac(
    points: np.ndarray, others: np.ndarray, is_seen: np.ndarray, search: OffsetSearch, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a matrix to (n, 3) `points` and each of the (shifts, n, 3) `others`. Returns the scores and matrices."""
    shifts = np.arange(len(others))
    design = (others[..., None] * points[:, None]).reshape(len(others), -1, 9)
    # One point is drawn from each eighth of those seen, since neighbours on a curve determine no matrix.
    ranks = (np.arange(8) + random.random((len(others), search.hypotheses, 8))) / 8 * is_seen.sum(axis=1)[:, None, None]
    drawn = np.argsort(~is_seen, axis=1, kind="stable")[shifts[:, None, None], ranks.astype(int)]
    minimal = design[shifts[:, None, None], drawn]
    hypotheses = null_vectors(minimal.swapaxes(-1, -2) @ minimal, random.normal(size=9))
    weights, gradients = _inlier_weights(hypotheses, design, points, others, search.coarse_tolerance)
    best = np.einsum("shn,sn->sh", weights, is_seen.astype(np.float32)).argmax(axis=1)
    weighted = design * (weights[shifts, best] * is_seen / gradients[shifts, best])[..., None]
    refitted = null_vectors(weighted.swapaxes(-1, -2) @ design, hypotheses[shifts, best])
    weights, _ = _inlier_weights(refitted[:, None], design, points, others, search.coarse_tolerance)
    # Any matrix fits the eight points that it was drawn from. The score is otherwise that of a `ClockMatch`.
    support = (weights[:, 0] * is_seen).sum(axis=1) - 8
    return support * (support / (is_seen.sum(axis=1) - 8)) ** 2, refitted.reshape(-1, 3, 3)


def null_vectors(moments: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The least eigenvectors, by one step of inverse iteration. That is several times faster than a decomposition."""
    ridge = 1e-12 * (1 + np.trace(moments, axis1=-2, axis2=-1))[..., None, None] * np.eye(moments.shape[-1])
    vectors = np.linalg.solve(moments + ridge, guess[..., None])[..., 0]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _inlier_weights(
    vectors: np.ndarray, design: np.ndarray, points: np.ndarray, others: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """For (shifts, hypotheses, 9) matrices: weights that fall to 0 with the Sampson error, and squared gradients."""
    vectors = vectors.astype(np.float32)
    matrices = vectors.reshape(*vectors.shape[:2], 3, 3)
    first = points.T.astype(np.float32)
    second = others.swapaxes(1, 2).astype(np.float32)
    gradients = np.full((*vectors.shape[:2], len(points)), 1e-12, np.float32)
    for axis in range(2):
        gradients += (np.ascontiguousarray(matrices[..., axis, :]) @ first) ** 2
        gradients += (np.ascontiguousarray(matrices[..., axis]) @ second) ** 2
    errors = (vectors @ design.swapaxes(1, 2).astype(np.float32)) ** 2 / gradients
    return np.maximum(1 - errors / tolerance**2, 0), gradients


def _refined(
    first: TrackCurve,
    second: TrackCurve,
    window: tuple[float, float],
    shift: float,
    matrix: np.ndarray,
    settings: RigSettings,
) -> list[ClockMatch]:
    """The match that a peak leads to, if any. The window doubles until it holds the whole track."""
    fit = _EpipolarFit(first, second, shift, matrix, settings)
    middle = (window[0] + window[1]) / 2
    reach = (window[1] - window[0]) / 2
    while True:
        samples = first.spaced_by_travel(REFINED_SAMPLES, middle - reach, middle + reach)
        for loss_scale in np.repeat([4.0, 2.0, 1.0], 4):
            weights = fit.step(samples, loss_scale)
            if len(weights) < MIN_MATCHES:
                return []
        if reach >= max(middle, first.times[-1] - middle):
            break
        reach *= 2
    support = weights.sum() / len(samples) * first.length
    return [ClockMatch(fit.offset, fit.rate, float(support), float(weights.mean()), fit.middle)]


class _EpipolarFit:
    """Gauss-Newton on the Sampson error with a Cauchy loss, over a fundamental matrix, an offset and a rate."""

    def __init__(
        self, first: TrackCurve, second: TrackCurve, offset: float, matrix: np.ndarray, settings: RigSettings
    ) -> None:
        self.offset = offset
        self.rate = 1.0
        self.middle = 0.0
        self._tracks = first, second
        self._matrix = matrix
        self._rate_std = settings.calibrated.rate
        self._tolerances = [settings.search.tolerance * track.noise / track.spread_pixels for track in self._tracks]

    def step(self, samples: np.ndarray, loss_scale: float) -> np.ndarray:
        """Improve the fit. Returns how well it explained each sample that both cameras saw, from 0 to 1."""
        first, second = self._tracks
        lag = second.frame_seconds
        around = second.rays_at(self.offset + self.rate * first.times[samples] + lag * np.array([[-1], [0], [1]]))
        is_seen = np.isfinite(around).all(axis=(0, 2))
        if is_seen.sum() < MIN_MATCHES:
            return np.zeros(0)
        before, others, after = second.normalised(around[:, is_seen])
        points = first.normalised(first.rays[samples[is_seen]])
        times = first.times[samples[is_seen]]
        self.middle = float(times.mean())
        lines = points @ self._matrix.T
        gradients = np.hstack(
            [(others @ self._matrix)[:, :2] * self._tolerances[0], lines[:, :2] * self._tolerances[1]]
        )
        norms = np.linalg.norm(gradients, axis=1) + 1e-12
        errors = (others * lines).sum(axis=1) / norms
        by_time = ((after - before) * lines).sum(axis=1) / (2 * lag)
        by_matrix = (others[..., None] * points[:, None]).reshape(-1, 9)
        jacobian = np.column_stack([by_matrix, by_time, by_time * (times - self.middle)]) / norms[:, None]
        roots = (1 + (errors / loss_scale) ** 2) ** -0.5
        # Three further rows keep the matrix's norm, hold its determinant at zero, and hold the rate near 1.
        left, singular, right = np.linalg.svd(self._matrix)
        stiffness = 100 / min(self._tolerances)
        priors = np.zeros((3, 11))
        priors[0, :9] = stiffness * self._matrix.ravel()
        priors[1, :9] = stiffness * np.outer(left[:, 2], right[2]).ravel()
        priors[2, 10] = 1 / self._rate_std
        residuals = np.append(errors * roots, [0, stiffness * singular[2], (self.rate - 1) / self._rate_std])
        change = np.linalg.lstsq(np.vstack([jacobian * roots[:, None], priors]), -residuals)[0]
        self._matrix = self._matrix + change[:9].reshape(3, 3)
        self._matrix /= np.linalg.norm(self._matrix)
        self.offset += float(change[9] - change[10] * self.middle)
        self.rate += float(change[10])
        return np.asarray(np.exp(-(errors**2) / 2))
